"""What a record puts on its nodes and relationships, in the order of the rows that `cypher.py` takes."""

from typing import Any

from consumer.store import cypher
from consumer.store.cypher import Link
from lineage_core.model.incoming import Edge
from lineage_core.model.job_lineage import STAND_INS, EdgeKey, JobLineage
from lineage_core.model.lineage import KIND_NAMES, Origin
from lineage_core.model.records import Job, Table
from lineage_core.model.states import expected_until, is_failing


def column_values(table: Table) -> dict[str, tuple[int | None, str | None, str | None, int | None]]:
    """Return each column's position, type, comment and dropped_at."""
    others = {name: (None, each.type, None, each.dropped_at) for name, each in table.off_schema_columns.items()}
    return others | {
        each.name: (place, each.type, each.comment, None) for place, each in enumerate(table.schema or (), 1)
    }


def run_values(job: Job) -> list[Any]:
    interval = None if job.usual_interval is None else round(job.usual_interval / 1000)
    cost = job.stats.kept_cost()
    return [job.last_seen, job.user, job.query_id, job.runs, interval, cost.cpu_seconds, cost.seconds, cost.scan_bytes]


def job_values(job: Job) -> list[Any]:
    """Return what a mere run leaves alone. A flag is true or absent, so that its index holds only the jobs with it."""
    lineage, is_current = job.lineage, job.retired_at is None
    details = [f"{code}: {message}" for code, message in lineage.problems]
    is_incomplete = (is_current and bool(details)) or None
    missing = sorted(name.id for name in lineage.missing)
    return [
        *(job.kind, job.name, job.owner, job.sql, job.first_seen, job.retired_at, expected_until(job)),
        *(job.problem_codes, details, is_incomplete, missing, job.uses_unknown or None),
        *(job.failures, job.last_failed_at, job.last_error, is_failing(job) or None, job.broken_at, job.broken_reason),
    ]


def uses_of(job: Job | None, is_retired: bool) -> frozenset[Origin]:
    return job.lineage.uses if job is not None and (job.retired_at is not None) == is_retired else frozenset()


def job_links(target: str, job: Job) -> set[tuple[Link, str, str]]:
    is_retired = job.retired_at is not None
    reads = {(cypher.READ_BY[is_retired], source, job.id) for source in job.lineage.reads}
    needs = set() if is_retired else {(cypher.NEEDED_BY, source, job.id) for source in _unlinked_sources(job.lineage)}
    return reads | needs | {(cypher.WRITES[is_retired], job.id, target)}


def _unlinked_sources(lineage: JobLineage) -> set[str]:
    """Return the tables from which neither READ_BY, USED_BY nor FEEDS leads to the job.

    These are a table that an unused CTE names, one behind a view if the job writes only constants, a work table that
    has lost its edge to the job but may yet turn out to be shared, and a view behind another that may be dropped.
    """
    sources = {use.table for use in lineage.uses if use.column in STAND_INS}
    if lineage.inputs is not None:  # a repair must use the views as they were
        sources.update(*lineage.dataflow.tables.values())
    sources.update(lineage.earlier_fillings.keys() - lineage.dataflow.tables.keys())
    if not lineage.flows:
        sources.update(lineage.dataflow.tables)
    return sources.difference(lineage.reads)


def edge_values(key: EdgeKey, edge: Edge) -> list[Any]:
    properties = edge.properties
    away = map(list, zip(*edge.away, strict=True)) if edge.away else (None, None)
    common = [list(edge.jobs), edge.first_seen, edge.last_seen, edge.retired_at, *away]
    if key.source_column is None:
        return [*common, properties.direct, sorted(properties.via)]
    if key.target_column is None:
        return [*common, sorted(properties.kinds)]
    return [
        *common,
        KIND_NAMES[properties.kind],
        properties.expression,
        properties.guessed,
        sorted(properties.via),
        sorted(properties.via_columns),
    ]


def idle_since(table: Table) -> int | None:
    """Return when a scratch table was last used, so that `prune` can remove one that nobody dropped."""
    return None if table.is_node or table.name.is_dictionary else max(table.defined_rank, table.written_at or 0)
