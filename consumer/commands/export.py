"""`export`: the current jobs as OpenLineage events."""

import click

from consumer.openlineage.events import EventBuilder
from consumer.openlineage.transport import send
from consumer.query.jobs import job_pages
from consumer.settings import Settings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store.connection import connect, explained
from consumer.text import counted


@click.command("export")
@click.option(
    "--format", type=click.Choice(["openlineage"]), default="openlineage", expose_value=False, help="The only one."
)
@click.option(
    "--namespace",
    metavar="URI",
    help="Of the jobs and tables.  [default: starrocks://HOST:PORT if LINEAGE_STARROCKS_HOST is set, else starrocks]",
)
@with_settings(Neo4jSettings)
def command(settings: Settings, namespace: str | None) -> None:
    """Send the current jobs out as OpenLineage events.

    They go to standard output, one a line, unless OpenLineage's own settings name a transport:
    OPENLINEAGE_URL, OPENLINEAGE__TRANSPORT__* or an openlineage.yml.
    """
    namespace = namespace or _cluster_namespace(settings)
    with explained(settings), connect(settings) as driver:
        pages = job_pages(driver, settings.neo4j_database)
        builders = (EventBuilder(page, namespace, settings.starrocks_version) for page in pages)
        sent, transport = send(event for builder in builders for event in builder.events())
    click.echo(f"Exported {counted(sent // 2, 'job')} as {counted(sent, 'event')} by {transport}.", err=True)


def _cluster_namespace(settings: Settings) -> str:
    host = settings.starrocks_host
    if not host:
        return "starrocks"
    return f"starrocks://{f'[{host}]' if ':' in host else host}:{settings.starrocks_port}"
