"""`forget`: delete what was recorded about one user's queries."""

import click

from consumer.settings import Settings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store import readers, schema
from consumer.store.connection import connected


@click.command("forget")
@click.argument("user")
@click.option("--dry-run", is_flag=True, help="Count, and delete nothing.")
@with_settings(Neo4jSettings)
def command(settings: Settings, user: str, dry_run: bool) -> None:
    """Delete USER's readers, with their SQL and their links to tables and columns.

    USER is the account's name without its host, in its exact case. To keep the user's later queries out of the graph,
    add the name to LINEAGE_EXCLUDE_USERS. Safe beside a running consumer.
    """
    with connected(settings) as driver, driver.session(database=settings.neo4j_database) as session:
        schema.require_current(session)
        count = readers.forget(session, user, dry_run=dry_run)
        jobs = session.run("MATCH (job:Job {user: $user}) RETURN count(job)", user=user).single(strict=True)[0]
    click.echo(f"readers: {count:,} {'would be deleted' if dry_run else 'deleted'}")
    if jobs:
        click.echo(f"jobs that this user ran last: {jobs:,} kept, since they are lineage")
