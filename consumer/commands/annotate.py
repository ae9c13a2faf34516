"""`annotate`: owners, tags and exposures into the graph."""

import click

from consumer.commands.output import print_note
from consumer.files.annotations import read_annotations
from consumer.query.annotated import StoredMatcher, unmatched
from consumer.settings import Settings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store import annotations, schema
from consumer.store.connection import connected
from consumer.text import counted


@click.command("annotate")
@click.argument("names", nargs=-1, required=True, metavar="FILE...")
@with_settings(Neo4jSettings)
def command(settings: Settings, names: tuple[str, ...]) -> None:
    """Replace the graph's owners, tags and exposures by those in these files.

    A FILE is TOML or a dbt manifest.json; - is standard input. Give all of them every time. If one has a fault, nothing
    changes. Safe beside a running consumer.
    """
    files = read_annotations(names)
    with connected(settings) as driver, driver.session(database=settings.neo4j_database) as session:
        schema.require_current(session)
        schema.create_schema(session)
        annotations.replace(session, files.rules)
        applied = annotations.link(session)
        for warning in unmatched(StoredMatcher(session), applied, files.places):
            print_note(warning)
    rules = applied.rules
    nouns = ("owner pattern", "account", "tag", "exposure")
    counts = len(rules.owners), len(rules.account_owners), len(rules.tags), len(rules.exposures)
    click.echo(f"Stored {', '.join(map(counted, counts, nouns))}.")
