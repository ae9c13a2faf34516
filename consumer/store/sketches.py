"""Sketches: the little that a question about the whole graph needs of each record, stored beside it as JSON.

Reading the records themselves takes ten times as long. A sketch is written with its record's facts, and made anew by
every upgrade, so its form may change whenever `RESOLVER_VERSION` rises.
"""

from collections.abc import Collection
from typing import NamedTuple

import neo4j
import orjson
from msgspec.structs import fields

from consumer.store import codec
from lineage_core.model import needs
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.records import Job, Table
from lineage_core.model.runs import RunStats
from lineage_core.model.states import expected_until, moved_in_at
from lineage_core.model.versions import Stamp

_NO_LINEAGE = JobLineage(())
_ATTRIBUTES = codec.JOB_FACTS.attributes | codec.JOB_RUNS.attributes
_DEFAULTS = {field.name: field.default for field in fields(Job) if not field.required}
_NOT_SKETCHED = ("sql", "work", "began", "signature", "baseline")
_SKETCHED = {key: name for key, name in codec.JOB_FACTS.attributes.items() if key not in _NOT_SKETCHED}
_ROWS = """WITH record WHERE record.sketch IS NOT NULL RETURN collect([record.sketch, record.runs,
    CASE WHEN $with_days THEN record.days END, CASE WHEN $with_needs THEN record.needs END])"""
_WRITERS = f"""
    CALL () {{
        UNWIND $keys AS key MATCH (record:LineageJob {{live_target: key}}) RETURN record
      UNION
        UNWIND $with_retired AS key MATCH (:Table {{id: key}})<-[:WROTE]-(j)
        WHERE j.expected_until > datetime({{epochMillis: $now}})
        MATCH (record:LineageJob {{id: j.id}}) RETURN record
    }} {_ROWS}"""
_NAMED = f"""
    UNWIND $names AS name MATCH (j:Job {{name: name}}) WHERE j.retired_at IS NULL
    MATCH (record:LineageJob {{id: j.id}}) {_ROWS}"""
_WITH_RETIRED = """
    MATCH (j:Job) WHERE j.expected_until > datetime({epochMillis: $now})
    MATCH (j)-[:WROTE]->(t) RETURN collect(DISTINCT t.id)"""
_TABLES = """
    MATCH (t:Table) WHERE t.id > $after WITH t ORDER BY t.id LIMIT $size
    OPTIONAL MATCH (record:LineageTable {id: t.id})
    RETURN max(t.id), collect(CASE WHEN record IS NOT NULL THEN [t.id, t.dropped_at IS NOT NULL,
        coalesce(t.catalog IN $catalogs, false), EXISTS { (t)-[:QUERIED_BY]->() }, record.since,
        CASE WHEN $with_columns THEN record.sketch END] END)"""


class JobSketch(NamedTuple):
    job: Job
    """It has no lineage and seldom its SQL, and must never be saved. Its `began` holds only `moved_in_at`."""
    target: str
    sources: list[str]
    """The tables that it reads, also those behind views."""
    also_required: list[str]
    """The other tables that must exist for it to run."""
    fills_by_position: bool
    needs: str | None
    """The JSON of its `column_needs`, if that was asked for."""


class TableSketch(NamedTuple):
    key: str
    is_dropped: bool
    is_built_in: bool
    """It is in StarRocks' own catalog."""
    was_queried: bool
    since: int | None
    """When its present version began, if a logged statement began it."""
    columns: str | None
    """The JSON of `table_sketch`, if that was asked for."""


def job_sketch(job: Job, target: str) -> list[str | None]:
    """Return the properties `sketch` and `needs` of a job's record. One that is surely over has neither."""
    if job.retired_at is not None and expected_until(job) is None:
        return [None, None]
    sources = needs.sources(job.lineage, target)
    others = needs.required_tables(job.lineage, target) - sources
    facts = {key: value for key, name in _SKETCHED.items() if (value := getattr(job, name)) != _DEFAULTS.get(name, ())}
    if job.kind == "view" and "__" in job.sql:
        facts["sql"] = job.sql  # it may say which of SQLMesh's versions is promoted
    if (came := moved_in_at(job, target)) is not None:
        facts["began"] = came
    sketch = [target, job.id, facts, sorted(sources), sorted(others), needs.fills_by_position(job, target)]
    return [orjson.dumps(sketch).decode(), orjson.dumps(needs.column_needs(job, target)).decode()]


def table_sketch(table: Table) -> str | None:
    """Return the property `sketch` of a table's record: the columns that could go, and those that must stay."""
    if not table.is_node or table.schema is None:
        return None
    fixed = needs.fixed_columns(table)
    return orjson.dumps([[column.name for column in table.schema if column.name not in fixed], sorted(fixed)]).decode()


def tables(
    tx: neo4j.Transaction, after: str, size: int, catalogs: Collection[str], *, with_columns: bool
) -> tuple[str | None, list[TableSketch]]:
    """Load the next tables in order of id, with the last id looked at. That is None at the end."""
    result = tx.run(_TABLES, after=after, size=size, catalogs=list(catalogs), with_columns=with_columns)
    last, rows = result.single(strict=True)
    return last, list(map(TableSketch._make, rows))


def with_retired_writers(tx: neo4j.Transaction, now: int) -> set[str]:
    """Find the tables that have a retired job which may run again."""
    return set(tx.run(_WITH_RETIRED, now=now).single(strict=True)[0])


def writers(
    tx: neo4j.Transaction,
    keys: Collection[str],
    with_retired: Collection[str],
    now: int,
    *,
    with_days: bool,
    with_needs: bool,
) -> list[JobSketch]:
    """Load the tables' current jobs, and for those `with_retired` at least the retired ones that may run again."""
    parts = {"with_days": with_days, "with_needs": with_needs}
    return _sketches(tx.run(_WRITERS, parts, keys=list(keys), with_retired=list(with_retired), now=now))


def named(tx: neo4j.Transaction, names: Collection[str]) -> list[JobSketch]:
    """Load the current jobs of these names."""
    return _sketches(tx.run(_NAMED, names=list(names), with_days=False, with_needs=False))


def _sketches(result: neo4j.Result) -> list[JobSketch]:
    return [_decoded(*row) for row in result.single(strict=True)[0]]


def _decoded(sketch: str, runs: str, days: str | None, column_needs: str | None) -> JobSketch:
    target, job_id, facts, sources, others, by_position = orjson.loads(sketch)
    data = orjson.loads(runs)
    values = {_ATTRIBUTES[key]: value for key, value in (facts | data).items() if key in _ATTRIBUTES}
    values.setdefault("sql", "")
    if "began" in values:
        values["began"] = Stamp(values["began"])
    job = Job(id=job_id, signature="", lineage=_NO_LINEAGE, stats=RunStats.from_json(data, days or ""), **values)
    return JobSketch(job, target, sources, others, by_position, column_needs)
