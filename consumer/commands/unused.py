"""`unused`: the tables, views and columns that no reader needs."""

from pathlib import Path

import click

from consumer.commands.options import answer_options, as_duration
from consumer.commands.output import deliver, format_for
from consumer.query.session import reading
from consumer.query.unused import unused
from consumer.render.answers import render_answer, unused_outline
from consumer.settings import Settings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store.connection import connect, explained


@click.command("unused")
@click.option(
    "--since",
    default="30d",
    show_default=True,
    metavar="AGE",
    callback=as_duration,
    help="How far back from the graph's newest event to look for readers.",
)
@click.option("--tables-only", is_flag=True, help="Leave out columns, which take longer on a large graph.")
@click.option("--limit", type=click.IntRange(min=1), default=1000, show_default=True, metavar="N", help="Of each list.")
@click.option("--offset", type=click.IntRange(min=0), default=0, metavar="N", help="Skip this many of each list.")
@answer_options
@with_settings(Neo4jSettings)
def command(
    settings: Settings, since: int, tables_only: bool, limit: int, offset: int, format: str | None, output: Path | None
) -> None:
    """List the tables, views and columns that no reader needs, directly or through any chain.

    It lists nothing unless queries were tracked over the whole period.
    """
    with explained(settings), connect(settings) as driver, reading(driver, settings.neo4j_database) as read:
        answer = unused(read, since, columns=not tables_only, limit=limit, offset=offset)
    format = format or format_for(output, "text", markdown=True)
    deliver(render_answer(answer, unused_outline(answer), format), format, output)
