"""A whole trace, from a name to the text to print."""

from collections.abc import Sequence

from consumer.query.lookup import find_start
from consumer.query.session import ReadQuery
from consumer.query.subgraph import Subgraph
from consumer.query.walk import Direction, Walker
from consumer.render.diagram import Diagram
from consumer.render.formats import render
from consumer.render.trace_tree import trace_tree

FORMATS = ("tree", "json", "mermaid", "html")


def trace(
    read: ReadQuery,
    name: str,
    directions: Sequence[Direction] = ("upstream", "downstream"),
    *,
    depth: int | None = None,
    history: bool = False,
    format: str = "tree",
) -> str:
    start = find_start(read, name)
    walks = [Walker(read, start, direction, history=history).walk(depth) for direction in directions]
    graph = Subgraph(read, start, walks, history=history).to_dict(depth, detailed=format in ("json", "html"))
    return trace_tree(Diagram(graph), start, walks) if format == "tree" else render(graph, format)
