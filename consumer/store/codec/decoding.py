"""From stored JSON, of this format or an earlier one, to records."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import starmap
from sys import intern
from typing import Any

import msgspec
import orjson

from consumer.store.codec.keys import (
    JOB_FACTS,
    JOB_RUNS,
    JOB_VERSION,
    LAYOUT,
    TABLE_FACTS,
    TABLE_RUNS,
    usual_form,
)
from lineage_core.model.contents import (
    contents_from_json,
    copy_from_json,
)
from lineage_core.model.effects import Session
from lineage_core.model.job_lineage import ColumnRename, InlinedTable, JobLineage, ResolutionInputs, StoredStatement
from lineage_core.model.layout import TableLayout
from lineage_core.model.lineage import KINDS, ColumnSpec, Dataflow, Derivation, Form, Origin, Schema
from lineage_core.model.names import TableName
from lineage_core.model.problems import Code, Problem
from lineage_core.model.records import Baseline, BeforeDrop, Job, OffSchemaColumn, Overruled, Table
from lineage_core.model.runs import RunStats
from lineage_core.model.versions import JobVersion, Stamp, TableVersion

_SHARED = 4096
"""How many columns are remembered while decoding. The records that are loaded together have many in common."""
_NO_NAMES: frozenset[str] = frozenset()
_TABLE_ATTRIBUTES = TABLE_FACTS.attributes | TABLE_RUNS.attributes
_JOB_ATTRIBUTES = JOB_FACTS.attributes | JOB_RUNS.attributes


def decode_table(key: str, facts: str, runs: str) -> Table:
    data = orjson.loads(facts) | orjson.loads(runs)
    data["name"], data["schema"] = TableName(*data["name"]), _schema(data["schema"])
    data["loose"] = {column: OffSchemaColumn(*values) for column, values in data["loose"].items()}
    if overruled := data.get("overruled"):
        version, job = overruled
        data["overruled"] = Overruled(decode_table_version(version), job and decode_job(*job))
    if before_drop := data.get("before_drop"):
        data["before_drop"] = BeforeDrop(*before_drop)
    data["heirs"] = tuple(data.get("heirs", ()))
    if absence := data.get("last_absence"):
        data["last_absence"] = tuple(absence)
    data["earlier_readers"] = tuple(data.get("earlier_readers", ()))
    data["began"], data["dropped_by"] = _stamp(data.get("began")), _stamp(data.get("dropped_by"))
    data["layout"] = _layout(data.get("layout"))
    if "contents" in data:
        data["copies"] = {name: copy_from_json(copy) for name, copy in data.get("copies", {}).items()}
        data["contents"] = contents_from_json(data["contents"])
    return Table(intern(key), **_attributes(data, _TABLE_ATTRIBUTES))


def decode_job(job_id: str, facts: str, runs: str, days: str | None = None) -> Job:
    """Build a job. Without `days`, the property of that name, it lacks its earlier days and must not be stored."""
    data = orjson.loads(facts) | orjson.loads(runs)
    data["work"], stats = _job_lineage(data["work"]), RunStats.from_json(data, days or "")
    data["began"] = _stamp(data.get("began"))
    if baseline := data.get("baseline"):
        backfill, lineage, is_kept = baseline
        data["baseline"] = Baseline(backfill, lineage and _job_lineage(lineage), is_kept)
    return Job(job_id, stats=stats, **_attributes(data, _JOB_ATTRIBUTES))


def decode_table_version(text: str) -> TableVersion:
    data = orjson.loads(text)
    data["began"], data["schema"] = _stamp(data["began"]), _schema(data["schema"])
    data["definition"] = data["definition"] and _job_lineage(data["definition"])
    data["layout"] = _layout(data.get("layout"))
    return TableVersion(**data)


def decode_job_version(text: str) -> JobVersion:
    data = JOB_VERSION.defaults | orjson.loads(text)
    data["began"], data["lineage"] = _stamp(data["began"]), _job_lineage(data["lineage"])
    return JobVersion(**data)


def names(values: Iterable[str] | None) -> frozenset[str]:
    """Return a set of interned names. The empty one is shared, since each would take as much memory as an edge."""
    return frozenset(map(intern, values)) if values else _NO_NAMES


def _attributes(data: Mapping[str, Any], keys: Mapping[str, str]) -> dict[str, Any]:
    return {keys[key]: value for key, value in data.items() if key in keys}


def _derivation(
    kind: str, expression: str, guessed: bool, via: list[str], columns: Iterable[str] = (), form: int = 0
) -> Derivation:
    shown = Form(form) if form else usual_form(KINDS[kind])
    return Derivation(KINDS[kind], intern(expression), guessed, names(via), names(columns), shown)


def _stamp(values: list[Any] | None) -> Stamp | None:
    if values is None:
        return None
    stamp = Stamp(*values)
    return stamp._replace(
        columns=tuple((old, new) for old, new in stamp.columns),
        made_from=tuple(stamp.made_from),
        statement=stamp.statement and _statement(*values[7]),
    )


def _layout(data: dict[str, Any] | None) -> TableLayout | None:
    if data is None:
        return None
    values = LAYOUT.defaults | data
    return msgspec.convert([values[name] for name in TableLayout._fields], TableLayout)


def _schema(columns: list[list[Any]] | None) -> Schema | None:
    if columns is None:
        return None
    return tuple([_column(*values[:5], tuple(values[5]), tuple(values[6]), *values[7:]) for values in columns])


@lru_cache(maxsize=_SHARED)
def _column(name: str, type_: str | None, *rest: Any) -> ColumnSpec:
    return ColumnSpec(intern(name), type_ and intern(type_), *rest)


@lru_cache(maxsize=_SHARED)
def _origin(table: str, column: str) -> Origin:
    return Origin(intern(table), intern(column))


def _job_lineage(data: dict[str, Any]) -> JobLineage:
    return JobLineage(
        tuple(map(intern, data["reads"])),
        _dataflow(data["lineage"]),
        data["flows"],
        tuple(Problem(Code(code), message) for code, message in data["problems"]),
        tuple(starmap(TableName, data["missing"])),
        data["recipe"] and _inputs(*data["recipe"]),
        data["definition"] and _job_lineage(data["definition"]),
        frozenset(starmap(_origin, data.get("uses", ()))),
        tuple(_statement(*values) for values in data.get("statements", ())),
        {key: _job_lineage(received) for key, received in data.get("earlier_fillings", {}).items()},
        frozenset(data.get("tolerated", ())),
    )


def _statement(sql: str, session: list[Any], place: int, target: str, schemas: dict[str, Any]) -> StoredStatement:
    scratch_schemas = {key: _schema(columns) for key, columns in schemas.items()}
    return StoredStatement(sql, Session(*session), place, intern(target), scratch_schemas)


def _dataflow(data: dict[str, Any]) -> Dataflow:
    return Dataflow(
        {
            intern(target): {_origin(table, column): _derivation(*values) for table, column, *values in origins}
            for target, origins in data["columns"].items()
        },
        {_origin(table, column): names(kinds) for table, column, kinds in data["influences"]},
        {intern(table): names(via) for table, via in data["tables"].items()},
        names(data["rows"]),
        data["passes_on"],
        data.get("formulas", {}),
        frozenset(starmap(_origin, data.get("compared", ()))),
    )


def _inputs(
    sql: str,
    session: list[Any],
    place: int,
    target: str,
    schemas: dict[str, Any],
    scratch: dict[str, Any],
    views: dict[str, Any],
    renames: list[list[Any]],
    provisional: bool = False,
    gave: Iterable[str] = (),
) -> ResolutionInputs:
    return ResolutionInputs(
        sql=sql,
        session=Session(*session),
        place=place,
        target=target,
        schemas={key: _schema(columns) or () for key, columns in schemas.items()},
        scratch=_inlined_tables(scratch),
        views=_inlined_tables(views),
        renames=tuple(starmap(ColumnRename, renames)),
        provisional=provisional,
        gave=tuple(gave),
    )


def _inlined_tables(data: dict[str, Any]) -> dict[str, InlinedTable]:
    return {
        key: InlinedTable(_schema(schema), tuple(map(_job_lineage, lineages)))
        for key, (schema, lineages) in data.items()
    }
