"""The figures about the graph that `run` shows as metrics. None of them scans the graph."""

from collections.abc import Sequence
from typing import NamedTuple

import neo4j

# Neo4j keeps these counts.
_NODES = {label: f"MATCH (n:{label}) RETURN count(n)" for label in ("Table", "Column", "Job")}
_EDGES = {
    "table": "MATCH (:Table)-[r:FEEDS]->() RETURN count(r)",
    "column": "MATCH (:Column)-[r:FEEDS]->() RETURN count(r)",
    "influence": "MATCH ()-[r:INFLUENCES]->() RETURN count(r)",
}
# These have an index. A job that ran once, such as a backup, is expected to break one day.
_JOBS = (
    "MATCH (j:Job) WHERE j.broken_at IS NOT NULL AND j.runs > 1 AND j.retired_at IS NULL RETURN count(j)",
    "MATCH (j:Job {failing: true}) RETURN count(j)",
)
_SIZES = " UNION ALL ".join(
    f"CALL () {{ {query} AS size }} RETURN size" for query in (*_NODES.values(), *_EDGES.values(), *_JOBS)
)
_WRITTEN = """
UNWIND $ids AS id OPTIONAL MATCH (t:Table {id: id}) RETURN id, coalesce(t.written_at.epochSeconds, 0)
"""


class Sizes(NamedTuple):
    nodes: dict[str, int]
    """By label."""
    edges: dict[str, int]
    """Current ones, by kind."""
    broken_jobs: int
    failing_jobs: int


def sizes(session: neo4j.Session) -> Sizes:
    counts = iter(session.run(_SIZES).value())
    return Sizes({label: next(counts) for label in _NODES}, {kind: next(counts) for kind in _EDGES}, *counts)


def written_times(session: neo4j.Session, table_ids: Sequence[str]) -> dict[str, int]:
    """In seconds since 1970; 0 for a table that is unknown or was never written."""
    return dict(session.run(_WRITTEN, ids=list(table_ids)).values()) if table_ids else {}
