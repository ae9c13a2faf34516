"""The stored graph as plain data."""

from collections.abc import Iterable
from typing import Any

import neo4j

from consumer.store import codec
from lineage_core.report.current import Report, report_edges

_CURRENT = {
    "table_edges": """
        MATCH (s:Table)-[r:FEEDS]->(t:Table)
        RETURN r {.direct, .via, .jobs, source: s.id, target: t.id} AS item""",
    "column_edges": """
        MATCH (s:Column)-[r:FEEDS]->(t:Column)
        RETURN r {.kind, .guessed, .expression, .via, .jobs, source: s.id, target: t.id} AS item""",
    "influences": """
        MATCH (s:Column)-[r:INFLUENCES]->(t:Table)
        RETURN r {.kinds, .jobs, source: s.id, target: t.id} AS item""",
    "jobs": """
        MATCH (j:Job)-[:WRITES]->(t:Table)
        RETURN j {.id, .kind, .name, .sql, .problems, .problem_details, writes: [t.id],
                  reads: [(s)-[:READ_BY]->(j) | s.id]} AS item""",
    "tables": """
        MATCH (t:Table)
        RETURN t {.id, .catalog, .database, .name, .kind, dropped: t.dropped_at IS NOT NULL,
                  columns: COLLECT { MATCH (t)-[:HAS_COLUMN]->(c) WITH c ORDER BY c.position, c.name
                                     RETURN c {.id, .name, .type} }} AS item""",
}
_NODES = "MATCH (n:Table|Column|Job) RETURN labels(n)[0], n.id, properties(n)"
_RELATIONSHIPS = "MATCH (a:Table|Column|Job)-[r]->(b) RETURN type(r), a.id, b.id, properties(r)"
_JOB_RECORDS = "UNWIND $ids AS id MATCH (j:LineageJob {id: id}) RETURN j.id, j.target, j.facts, j.runs"


def current_graph(driver: neo4j.Driver, database: str = "neo4j") -> Report:
    """What `analyze` reports, read from the public nodes. It holds the whole graph in memory."""
    with driver.session(database=database) as session:
        graph: Report = session.execute_read(lambda tx: {name: tx.run(q).value() for name, q in _CURRENT.items()})
    for name in ("table_edges", "column_edges", "influences"):
        graph[name].sort(key=lambda edge: (edge["source"], edge["target"]))
    graph["tables"].sort(key=lambda table: table["id"])
    graph["jobs"].sort(key=lambda job: (job["writes"], job["id"]))
    problems: dict[tuple[str, str], None] = {}
    for job in graph["jobs"]:
        job["reads"].sort()
        problems.update(((detail, job["writes"][0]), None) for detail in job.pop("problem_details"))
    graph["problems"] = [
        {"code": detail.partition(": ")[0], "message": detail.partition(": ")[2], "place": place}
        for detail, place in problems
    ]
    return graph


def dump(driver: neo4j.Driver, database: str = "neo4j") -> dict[str, list[list[Any]]]:
    """Every public node and relationship, history included, in a fixed order."""
    with driver.session(database=database) as session:
        nodes, relationships = session.execute_read(lambda tx: [tx.run(q).values() for q in (_NODES, _RELATIONSHIPS)])
    return {
        "nodes": sorted(nodes, key=lambda row: row[:-1]),
        "relationships": sorted(relationships, key=lambda row: row[:-1]),
    }


def job_edges(driver: neo4j.Driver, database: str, job_ids: Iterable[str]) -> dict[str, Report]:
    """Each job's own edges, which an edge of the graph sums up."""
    with driver.session(database=database) as session:
        rows = session.execute_read(lambda tx, ids: tx.run(_JOB_RECORDS, ids=ids).values(), list(job_ids))
    return {
        job_id: report_edges(target, codec.decode_job(job_id, facts, runs).lineage.edge_properties)
        for job_id, target, facts, runs in rows
    }
