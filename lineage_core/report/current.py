"""The current graph as plain data: what `analyze --format json` prints."""

from collections.abc import Iterable, Mapping

from lineage_core.model.incoming import IncomingLineage
from lineage_core.model.job_lineage import STAND_INS, EdgeKey, EdgeProperties
from lineage_core.model.lineage import KIND_NAMES
from lineage_core.model.names import column_id
from lineage_core.model.records import Job, Table
from lineage_core.report.rows import EdgeRow, Edges, JobRow, ProblemRow, Report, TableRow

__all__ = ["Report", "formulas_of", "report", "report_edges", "sort_edges"]


def report(tables: Iterable[tuple[Table, IncomingLineage]]) -> Report:
    result = Report(table_edges=[], column_edges=[], influences=[], jobs=[], problems=[], tables=[])
    for table, incoming in sorted(tables, key=lambda pair: pair[0].key):
        if not table.is_node:
            continue
        result["tables"].append(_table(table))
        for key, edge in incoming.edges.items():
            if edge.retired_at is None:
                _add_edge(result, table.key, key, edge.properties)["jobs"] = list(edge.jobs)
        jobs = sorted(incoming.current_jobs())
        result["jobs"] += [_job(job, table.key) for job in jobs]
        problems = dict.fromkeys(problem for job in jobs for problem in job.lineage.problems)
        result["problems"] += [ProblemRow(code=code.value, message=text, place=table.key) for code, text in problems]
    sort_edges(result)
    return result


def report_edges(target: str, edge_properties: Mapping[EdgeKey, EdgeProperties]) -> Edges:
    """Return one job's own edges as plain data."""
    result = Edges(table_edges=[], column_edges=[], influences=[])
    for key, properties in edge_properties.items():
        _add_edge(result, target, key, properties)
    sort_edges(result)
    return result


def formulas_of(job: Job, target: str) -> dict[str, str]:
    """Return, by column id, the formulas of the columns that no source column feeds."""
    return {column_id(target, name): text for name, text in sorted(job.lineage.dataflow.formulas.items())}


def sort_edges(edges: Edges) -> None:
    for rows in (edges["table_edges"], edges["column_edges"], edges["influences"]):
        rows.sort(key=lambda edge: (edge["source"], edge["target"]))


def _add_edge(edges: Edges, target: str, key: EdgeKey, properties: EdgeProperties) -> EdgeRow:
    if key.source_column is None:
        row = EdgeRow(source=key.source, target=target, direct=properties.direct, via=sorted(properties.via))
        edges["table_edges"].append(row)
    elif key.target_column is None:
        row = EdgeRow(source=column_id(key.source, key.source_column), target=target, kinds=sorted(properties.kinds))
        edges["influences"].append(row)
    else:
        row = EdgeRow(
            source=column_id(key.source, key.source_column),
            target=column_id(target, key.target_column),
            kind=KIND_NAMES[properties.kind],
            guessed=properties.guessed,
            expression=properties.expression,
            via=sorted(properties.via),
            via_columns=sorted(properties.via_columns),
        )
        edges["column_edges"].append(row)
    return row


def _job(job: Job, target: str) -> JobRow:
    row: JobRow = {
        "id": job.id,
        "kind": job.kind,
        "name": job.name,
        "sql": job.sql,
        "reads": list(job.lineage.reads),
        "writes": [target],
        "uses": sorted(column_id(table, column) for table, column in job.lineage.uses if column not in STAND_INS),
        "problems": job.problem_codes,
        "runs": job.runs,
        "failures": job.failures,
        "broken_reason": job.broken_reason,
    }
    if formulas := formulas_of(job, target):
        row["formulas"] = formulas
    return row


def _table(table: Table) -> TableRow:
    columns = [(column.name, column.type, column.comment) for column in table.schema or ()]
    columns += [
        (name, column.type, None)
        for name, column in sorted(table.off_schema_columns.items())
        if column.dropped_at is None
    ]
    return {
        "id": table.key,
        "catalog": table.name.catalog or None,
        "database": table.name.database or None,
        "name": table.name.name,
        "kind": table.kind,
        "dropped": table.dropped_at is not None,
        "comment": table.comment,
        "columns": [
            {"id": column_id(table.key, name), "name": name, "type": type_, "comment": comment}
            for name, type_, comment in columns
        ],
    }
