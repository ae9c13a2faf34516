"""The current graph as plain data: what `analyze --format json` prints."""

from collections.abc import Iterable, Mapping
from typing import Any

from lineage_core.model.incoming import IncomingLineage
from lineage_core.model.job_lineage import EdgeKey, EdgeProperties
from lineage_core.model.names import column_id
from lineage_core.model.records import Table

Report = dict[str, list[dict[str, Any]]]
EDGE_LISTS = ("table_edges", "column_edges", "influences")


def report(tables: Iterable[tuple[Table, IncomingLineage]]) -> Report:
    result: Report = {name: [] for name in (*EDGE_LISTS, "jobs", "problems", "tables")}
    for table, incoming in sorted(tables, key=lambda pair: pair[0].key):
        if not table.is_node:
            continue
        result["tables"].append(_table(table))
        for key, edge in incoming.edges.items():
            if edge.retired_at is None:
                name, described = describe_edge(table.key, key, edge.properties)
                result[name].append({**described, "jobs": list(edge.jobs)})
        for job in sorted(incoming.current_jobs()):
            result["jobs"].append(
                {
                    "id": job.id,
                    "kind": job.kind,
                    "name": job.name,
                    "sql": job.sql,
                    "reads": list(job.lineage.reads),
                    "writes": [table.key],
                    "problems": job.problem_codes,
                }
            )
            result["problems"] += [
                {"code": code.value, "message": message, "place": table.key} for code, message in job.lineage.problems
            ]
    result["problems"] = list({tuple(problem.values()): problem for problem in result["problems"]}.values())
    return _with_sorted_edges(result)


def report_edges(target: str, edge_properties: Mapping[EdgeKey, EdgeProperties]) -> Report:
    result: Report = {name: [] for name in EDGE_LISTS}
    for key, properties in edge_properties.items():
        name, described = describe_edge(target, key, properties)
        result[name].append(described)
    return _with_sorted_edges(result)


def describe_edge(target: str, key: EdgeKey, properties: EdgeProperties) -> tuple[str, dict[str, Any]]:
    """The list that the edge belongs in, and its ends and properties."""
    if key.source_column is None:
        return "table_edges", {
            "source": key.source,
            "target": target,
            "direct": properties.direct,
            "via": sorted(properties.via),
        }
    source = column_id(key.source, key.source_column)
    if key.target_column is None:
        return "influences", {"source": source, "target": target, "kinds": sorted(properties.kinds)}
    return "column_edges", {
        "source": source,
        "target": column_id(target, key.target_column),
        "kind": properties.kind.name.lower(),
        "guessed": properties.guessed,
        "expression": properties.expression,
        "via": sorted(properties.via),
    }


def _table(table: Table) -> dict[str, Any]:
    columns = [(column.name, column.type) for column in table.schema or ()]
    columns += sorted(
        (name, loose.type) for name, loose in table.off_schema_columns.items() if loose.dropped_at is None
    )
    return {
        "id": table.key,
        "catalog": table.name.catalog or None,
        "database": table.name.database or None,
        "name": table.name.name,
        "kind": table.kind,
        "dropped": table.dropped_at is not None,
        "columns": [{"id": column_id(table.key, name), "name": name, "type": type_} for name, type_ in columns],
    }


def _with_sorted_edges(result: Report) -> Report:
    for name in EDGE_LISTS:
        result[name].sort(key=lambda edge: (edge["source"], edge["target"]))
    return result
