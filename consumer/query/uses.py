"""The jobs that name a table or column, and the readers that query it: the leaves of a downstream trace."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from consumer.query.answers import Query, Use
from consumer.query.session import ReadQuery, with_nulls
from lineage_core.report.rows import grouped

MAX_PER_NODE = 200
MAX_IN_ALL = 5000

HAS_RUN = """(j.query_id IS NOT NULL
    OR NOT EXISTS { (record:LineageJob {id: j.id}) WHERE record.facts CONTAINS '"logged":false' })"""
"""Whether the times of the job `j` are those of runs. One known only from a script has the time of its file."""
JOB_SUMMARY = f"""job: j.id, .kind, .name, .user, last_seen: CASE WHEN {HAS_RUN} THEN j.last_seen END,
    writes: [(j)-[:WRITES|WROTE]->(written) | written.id]"""
"""The keys of a `JobSummary`, for a map projection of the job `j`."""
READER_SUMMARY = ".user, .app, .name, last_seen: q.last_seen"
"""The keys of a `ReaderSummary`, for a map projection of a reader reached by the relationship `q`."""

_JOBS = {
    "Column": "MATCH (n)-[:USED_BY]->(j) RETURN j",
    # A DELETE's own WHERE reads no table, and an unused CTE has no READ_BY either.
    "Table": """MATCH (n)-[:READ_BY]->(j) RETURN j LIMIT $most
        UNION MATCH (n)-[:HAS_COLUMN|HAD_COLUMN]->()-[:USED_BY]->(j)
        WHERE j.kind IN ['update', 'delete'] OR NOT (j)-[:WRITES]->(n) RETURN DISTINCT j""",
}


class Dependents(NamedTuple):
    used_by: list[Use]
    queried_by: list[Query]
    is_cut: bool
    """Some were left out."""


def dependents(read: ReadQuery, label: str, nodes: Sequence[str]) -> Dependents:
    """`nodes` have the label Table or Column, and come nearest first."""
    jobs, more_jobs = _capped(read, label, nodes, _JOBS[label], f"j {{{JOB_SUMMARY}, .broken_reason, source: id}}")
    queries, more_queries = _capped(
        read,
        label,
        nodes,
        "MATCH (n)-[q:QUERIED_BY]->(r) RETURN q, r",
        f"""r {{{READER_SUMMARY}, source: id, queries: q.queries, named: coalesce(q.named, true),
                via: coalesce(q.via, [])}}""",
    )
    jobs.sort(key=lambda use: (use["source"], use["writes"], use["job"]))
    queries.sort(key=lambda query: (query["source"], -query["queries"], str(query)))
    return Dependents(jobs, queries, more_jobs or more_queries)


def _capped(read: ReadQuery, label: str, nodes: Sequence[str], match: str, item: str) -> tuple[list[Any], bool]:
    query = f"""
        UNWIND $ids AS id MATCH (n:{label} {{id: id}})
        CALL (n) {{ {match} LIMIT $most }}
        RETURN {item} AS item LIMIT $limit"""
    rows = [with_nulls(row["item"]) for row in read(query, ids=nodes, most=MAX_PER_NODE + 1, limit=MAX_IN_ALL + 1)]
    kept = [row for group in grouped(rows[:MAX_IN_ALL], "source").values() for row in group[:MAX_PER_NODE]]
    return kept, len(kept) < len(rows)
