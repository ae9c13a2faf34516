"""A whole trace, from a name to the text to print."""

from collections.abc import Sequence

from consumer.render.diagram import Diagram
from consumer.render.formats import render
from consumer.trace.ask import Ask
from consumer.trace.lookup import find_start
from consumer.trace.subgraph import Subgraph
from consumer.trace.tree import trace_tree
from consumer.trace.walk import Direction, Walker

FORMATS = ("tree", "json", "mermaid", "html")


def trace(
    ask: Ask,
    name: str,
    directions: Sequence[Direction] = ("upstream", "downstream"),
    *,
    depth: int | None = None,
    history: bool = False,
    format: str = "tree",
) -> str:
    start = find_start(ask, name)
    walks = [Walker(ask, start, direction, history=history).walk(depth) for direction in directions]
    graph = Subgraph(ask, start, walks, history=history).to_dict(depth, detailed=format in ("json", "html"))
    return trace_tree(Diagram(graph), start, walks) if format == "tree" else render(graph, format)
