"""The stored graph as plain data."""

from collections.abc import Iterable
from typing import cast

import neo4j

from consumer.query.session import reading
from consumer.store import codec
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.lineage import Form
from lineage_core.model.names import column_id
from lineage_core.report.current import formulas_of, report_edges, sort_edges
from lineage_core.report.rows import ProblemRow, Record, Report

_CURRENT = {
    "table_edges": """
        MATCH (s:Table)-[r:FEEDS]->(t:Table)
        RETURN r {.direct, .via, .jobs, source: s.id, target: t.id} AS item""",
    "column_edges": """
        MATCH (s:Column)-[r:FEEDS]->(t:Column)
        RETURN r {.kind, .guessed, .expression, .via, .jobs, .via_columns,
                  source: s.id, target: t.id} AS item""",
    "influences": """
        MATCH (s:Column)-[r:INFLUENCES]->(t:Table)
        RETURN r {.kinds, .jobs, source: s.id, target: t.id} AS item""",
    "jobs": """
        MATCH (j:Job)-[:WRITES]->(t:Table) MATCH (stored:LineageJob {id: j.id})
        RETURN j {.id, .kind, .name, .sql, .problems, .problem_details, .runs, .failures, .broken_reason,
                  record: [stored.facts, stored.runs],
                  writes: [t.id], reads: [(s)-[:READ_BY]->(j) | s.id], uses: [(c)-[:USED_BY]->(j) | c.id]} AS item""",
    "tables": """
        MATCH (t:Table)
        RETURN t {.id, .catalog, .database, .name, .kind, .comment, dropped: t.dropped_at IS NOT NULL,
                  columns: COLLECT { MATCH (t)-[:HAS_COLUMN]->(c) WITH c ORDER BY c.position, c.name
                                     RETURN c {.id, .name, .type, .comment} }} AS item""",
}
_JOB_RECORDS = "UNWIND $ids AS id MATCH (j:LineageJob {id: id}) RETURN j.id, j.target, j.facts, j.runs"


def current_graph(driver: neo4j.Driver, database: str = "neo4j") -> Report:
    """What `analyze` reports, without readers. It holds the whole graph in memory."""
    with reading(driver, database) as read:
        rows = {name: [row["item"] for row in read(query)] for name, query in _CURRENT.items()}
    rows["tables"].sort(key=lambda table: table["id"])
    rows["jobs"].sort(key=lambda job: (job["writes"], job["id"]))
    details: dict[tuple[str, str], None] = {}
    for job in rows["jobs"]:
        job["reads"].sort()
        job["uses"].sort()
        if formulas := formulas_of(codec.decode_job(job["id"], *job.pop("record")), job["writes"][0]):
            job["formulas"] = formulas
        details.update(((detail, job["writes"][0]), None) for detail in job.pop("problem_details"))
    graph = cast("Report", {**rows, "problems": [problem_row(detail, place) for detail, place in details]})
    sort_edges(graph)
    return graph


def problem_row(detail: str, place: str) -> ProblemRow:
    """Make a row from an entry of a job's `problem_details`."""
    code, _, message = detail.partition(": ")
    return {"code": code, "message": message, "place": place}


def job_edges(driver: neo4j.Driver, database: str, job_ids: Iterable[str]) -> dict[str, Record]:
    """Give each job's own edges, which an edge of the graph sums up, and the ends of those that are `masked`."""
    with driver.session(database=database) as session:
        rows = session.execute_read(lambda tx, ids: tx.run(_JOB_RECORDS, ids=ids).values(), list(job_ids))
    return {
        job_id: _edges(target, codec.decode_job(job_id, facts, runs).lineage) for job_id, target, facts, runs in rows
    }


def _edges(target: str, lineage: JobLineage) -> Record:
    masked = {
        (column_id(*origin), column_id(target, name))
        for name, origins in lineage.dataflow.columns.items()
        for origin, step in origins.items()
        if step.form < Form.CLEAR
    }
    return {**report_edges(target, lineage.edge_properties), "masked": masked}
