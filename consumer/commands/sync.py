"""`sync`: StarRocks' own catalog into the graph."""

from contextlib import closing

import click
from rich.console import Console

from consumer.catalog.batches import SnapshotBatch
from consumer.catalog.connection import CatalogError, Connection
from consumer.catalog.scan import GRANT_ADVICE, CatalogScan
from consumer.catalog.stream_loads import LoadReader
from consumer.settings import Settings
from consumer.settings.lineage import LineageSettings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.settings.starrocks import StarRocksSettings
from consumer.store import annotations
from consumer.store.connection import connected
from consumer.store.writer import GraphWriter


@click.command("sync")
@click.option(
    "--only-unknown", is_flag=True, help="Correct nothing that the graph knows. Use it while `run` is behind."
)
@with_settings(StarRocksSettings, Neo4jSettings, LineageSettings, also=["exclude_users"])
def command(settings: Settings, only_unknown: bool) -> None:
    """Load tables, views, their columns and comments, and Stream Loads from StarRocks into Neo4j.

    Jobs that lacked a schema are resolved again. Safe beside a running consumer. Exits with 1 if a part could not
    be read.
    """
    connection = Connection(settings)
    scan, loads = CatalogScan(connection, settings), LoadReader(connection, settings)
    changes = loaded = 0
    with connected(settings) as driver, Console(stderr=True).status("Reading the catalog") as status:
        writer = GraphWriter(driver, settings)
        writer.prepare()
        for batch in scan.batches():
            changes += _learn(writer, batch, repair_drift=not only_unknown)
            loaded += sum(snapshot.definition is None for snapshot in batch.snapshots)
            status.update(f"Loaded {loaded:,} of {scan.found.total():,} schemas")
        try:
            with closing(connection):
                batches = loads.read() if settings.starrocks_loads_seconds else ()
            for batch in batches:
                changes += _learn(writer, batch, repair_drift=False)
        except CatalogError as error:
            scan.failures.append(f"Stream Loads: {error}")
        annotations.refresh(driver, settings.neo4j_database)

    for kind in ("table", "view", "materialized_view"):
        click.echo(f"{kind.replace('_', ' ')}s: {scan.found[kind]:,}")
    if loads.found:
        click.echo(f"stream loads: {loads.found:,}")
    click.echo(f"changes to the graph: {changes:,}")
    if not (scan.found or scan.failures):
        scan.failures.append(f"StarRocks shows the user {settings.starrocks_user} no table: {GRANT_ADVICE}")
    for failure in scan.failures:
        click.echo(f"Not read: {failure}", err=True)
    if scan.failures:
        raise SystemExit(1)


def _learn(writer: GraphWriter, batch: SnapshotBatch, *, repair_drift: bool) -> int:
    return writer.run(
        lambda transaction: transaction.graph.learn(batch.snapshots, batch.time, repair_drift=repair_drift)
    )
