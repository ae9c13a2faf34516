"""`trace`: what feeds a table or column, and what it feeds."""

from pathlib import Path

import click

from consumer.commands.output import deliver, format_for
from consumer.query.picture import for_page
from consumer.query.session import reading
from consumer.query.trace import trace
from consumer.query.walk import Direction
from consumer.render.formats import render
from consumer.render.trace_tree import trace_tree
from consumer.settings import Settings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store.connection import connect, explained

FORMATS = ("tree", "json", "mermaid", "html")


@click.command("trace")
@click.argument("name")
@click.option("--upstream", is_flag=True, help="What feeds it. With neither direction, both are shown.")
@click.option("--downstream", is_flag=True, help="What it feeds.")
@click.option("--depth", type=click.IntRange(min=1), metavar="N", help="Stop after this many steps.")
@click.option("--history", is_flag=True, help="Follow retired edges too.")
@click.option("--format", type=click.Choice(FORMATS), help="[default: by the suffix of --output, else tree]")
@click.option("--output", type=Path, metavar="PATH", help="Write to this file instead of printing.")
@with_settings(Neo4jSettings)
def command(
    settings: Settings,
    name: str,
    upstream: bool,
    downstream: bool,
    depth: int | None,
    history: bool,
    format: str | None,
    output: Path | None,
) -> None:
    """Show what feeds a table, view or column, and what it feeds.

    NAME is a whole id, such as default_catalog.shop.orders.total, or as many of its last parts as make it unique.
    """
    asked: dict[Direction, bool] = {"upstream": upstream, "downstream": downstream}
    directions = [direction for direction in asked if asked[direction]] or list(asked)
    format = format or format_for(output, "tree")
    with explained(settings), connect(settings) as driver, reading(driver, settings.neo4j_database) as read:
        found = trace(read, name, directions, depth=depth, history=history, detailed=format in ("json", "html"))
        graph = for_page(read, found.graph) if format == "html" else found.graph
    text = trace_tree(found) if format == "tree" else render(graph, format)
    deliver(text, format, output)
