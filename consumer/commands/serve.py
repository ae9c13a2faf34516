"""`serve`: the explorer and the HTTP API."""

import time

import click

from consumer.runtime import logs
from consumer.runtime.shutdown import stop_requests
from consumer.settings import Settings
from consumer.settings.audit import AuditSettings
from consumer.settings.lineage import LineageSettings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.settings.serve import ServeSettings
from consumer.web.server import running


@click.command("serve")
@with_settings(ServeSettings, Neo4jSettings, LineageSettings, AuditSettings)
def command(settings: Settings) -> None:
    """Serve the lineage explorer and a read-only HTTP API, until Ctrl-C or SIGTERM.

    The API is described at /openapi.json.
    """
    logs.configure(settings)
    with stop_requests() as stopping, running(settings) as url:
        click.echo(f"The explorer is at {url}")
        while not stopping():
            time.sleep(0.1)
