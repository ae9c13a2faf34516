"""`trace`: what feeds a table or column, and what it feeds."""

from pathlib import Path

import click

from consumer.commands.asking import graph_of, with_parameters
from consumer.commands.options import output_options
from consumer.commands.output import deliver, format_for
from consumer.query.page_graphs import of_trace
from consumer.query.questions import TraceQuestion
from consumer.render.formats import render
from consumer.render.trace_tree import trace_tree
from consumer.settings import Settings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings


@click.command("trace")
@click.option("--upstream", is_flag=True, help="What feeds it. With neither direction, both are shown.")
@click.option("--downstream", is_flag=True, help="What it feeds.")
@with_parameters(TraceQuestion, argument="name", without=["direction"])
@output_options("tree", "json", "mermaid", "html", default="tree")
@with_settings(Neo4jSettings)
def command(
    settings: Settings,
    question: TraceQuestion,
    upstream: bool,
    downstream: bool,
    format: str | None,
    output: Path | None,
) -> None:
    """Show what feeds a table, view or column, and what it feeds.

    NAME is a whole id, such as default_catalog.shop.orders.total, or as many of its last parts as make it unique.
    """
    if upstream != downstream:
        question = question.model_copy(update={"direction": "upstream" if upstream else "downstream"})
    format = format or format_for(output, "tree")
    with graph_of(settings) as read:
        found = question.trace(read, detailed=format in ("json", "html"))
        graph = of_trace(read, found) if format == "html" else found.graph
    text = trace_tree(found) if format == "tree" else render(graph, format)
    deliver(text, format, output)
