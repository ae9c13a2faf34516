"""`prune`: the only command that deletes history."""

from itertools import chain

import click

from consumer.commands.options import as_duration
from consumer.query.session import ReadQuery
from consumer.query.spread import tables_with_tagged_values
from consumer.runtime.clock import wall_time
from consumer.settings import Settings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store import readers
from consumer.store import schema as stored_format
from consumer.store.connection import connected
from consumer.store.prune import count_history, delete_history
from consumer.store.writer import GraphWriter


@click.command("prune")
@click.option(
    "--older-than", "age", required=True, metavar="AGE", callback=as_duration, help="Such as 36h, 90d, 26w or 2y."
)
@click.option("--dry-run", is_flag=True, help="Count, and delete nothing.")
@with_settings(Neo4jSettings)
def command(settings: Settings, age: int, dry_run: bool) -> None:
    """Delete the edges and jobs that retired, and the tables and columns that were dropped, longer ago than AGE.

    Readers that have not queried since then go too. A dropped table stays while anything current or more recent
    still refers to it, and so does any table that tagged values have passed through. Safe beside a running consumer.
    """
    cutoff = wall_time() - age
    with connected(settings) as driver, driver.session(database=settings.neo4j_database) as session:
        stored_format.refuse_newer(stored_format.stored_version(session))
        writer = GraphWriter(driver, settings, applies_sql=False)
        if not dry_run:
            writer.prepare()
        with session.begin_transaction() as tx:
            spared = tables_with_tagged_values(ReadQuery(tx))
        counts = count_history(session, cutoff, spared) if dry_run else delete_history(writer, cutoff, spared=spared)
        for name, count in chain(counts, readers.prune(session, cutoff, dry_run=dry_run)):
            click.echo(f"{name}: {count:,} {'would be deleted' if dry_run else 'deleted'}")
