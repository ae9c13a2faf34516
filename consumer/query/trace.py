"""What feeds a table or column, and what it feeds."""

from collections.abc import Sequence
from typing import NamedTuple

from consumer.query.lookup import Start, find_start
from consumer.query.session import ReadQuery
from consumer.query.subgraph import Subgraph
from consumer.query.walk import Direction, Walk, Walker
from lineage_core.report.rows import Graph


class Trace(NamedTuple):
    start: Start
    walks: list[Walk]
    graph: Graph
    """What `trace --format json` prints."""


def trace(
    read: ReadQuery,
    name: str,
    directions: Sequence[Direction] = ("upstream", "downstream"),
    *,
    depth: int | None = None,
    history: bool = False,
    detailed: bool = True,
) -> Trace:
    """`detailed` adds the jobs, and the columns of a table's trace. Raises UserError for an unknown name."""
    start = find_start(read, name)
    walks = [Walker(read, start, direction, history=history).walk(depth) for direction in directions]
    return Trace(start, walks, Subgraph(read, start, walks, history=history).to_dict(depth, detailed=detailed))
