"""`status`: what is broken, failing or overdue, and why."""

from pathlib import Path

import click

from consumer.commands.options import answer_options
from consumer.commands.output import deliver, format_for
from consumer.query.session import reading
from consumer.query.status import status
from consumer.render.answers import render_answer, status_outline
from consumer.settings import Settings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store.connection import connect, explained


@click.command("status")
@click.argument("name", required=False)
@click.option("--limit", type=click.IntRange(min=1), default=200, show_default=True, metavar="N", help="Of each list.")
@answer_options
@with_settings(Neo4jSettings)
def command(settings: Settings, name: str | None, limit: int, format: str | None, output: Path | None) -> None:
    """Show the jobs that are broken or failing, and the tables that are overdue, with the first cause upstream.

    With a table's NAME, it looks at that table and everything upstream of it.
    """
    with explained(settings), connect(settings) as driver, reading(driver, settings.neo4j_database) as read:
        answer = status(read, name, limit=limit)
    format = format or format_for(output, "text", markdown=True)
    deliver(render_answer(answer, status_outline(answer), format), format, output)
