"""`ingest`: old audit logs and DDL dumps into Neo4j."""

import shlex

import click

from consumer.commands.loading import Loading
from consumer.commands.options import database_option, var_option
from consumer.files.inputs import open_files
from consumer.pipeline.ingest import Ingestion
from consumer.runtime.deadline import Deadline
from consumer.settings import Settings
from consumer.settings.audit import AuditSettings
from consumer.settings.lineage import LineageSettings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store import annotations
from consumer.store.connection import connected
from consumer.store.markers import markers_starting
from consumer.store.writer import GraphWriter
from consumer.text import printable
from lineage_core.graph.jobs import late_notes
from lineage_core.model.events import Status


@click.command("ingest")
@click.argument("names", nargs=-1, required=True, metavar="FILE...")
@database_option
@var_option
@with_settings(Neo4jSettings, LineageSettings, AuditSettings, also=["analysis_seconds"])
def command(settings: Settings, names: tuple[str, ...], database: str, variables: dict[str, str]) -> None:
    """Load old audit logs and DDL dumps into Neo4j. Safe beside a running consumer, and safe to repeat.

    A FILE may be gzipped, a folder, or - for standard input. Scripts are applied in the order given, and then the
    logs in time order. The exit status is 1 if a record or statement could not be read, and 2 if it could not run.
    """
    loading = Loading()
    with open_files(names, settings, is_lasting=True) as files, connected(settings) as driver:
        deadline = Deadline(settings.analysis_seconds)
        writer = GraphWriter(driver, settings, deadline)
        writer.prepare()
        ingestion = Ingestion(writer, loading.show, deadline)
        with loading.progress(files.size) as advance, deadline.ticking():
            ingestion.take_scripts(files.scripts(database, variables, advance))
            ingestion.take_logs(files.logs(advance))
        loading.say(*files.notes())
        has_doubts = writer.run(lambda change: markers_starting(change.tx, late_notes.KEY_PREFIX))
        annotations.refresh(driver, settings.neo4j_database)
    loading.summarize(ingestion, files.count)
    if ingestion.statuses[Status.LATE] or has_doubts:
        options = [] if database == "db" else ["--database", database]
        options += [word for pair in variables.items() for word in ("--var", "=".join(pair))]
        click.echo(
            "What came out of order and could not be proved was set aside. For the exact graph run this, "
            "with any other dumps and logs that the graph was made from:\n"
            f"  {printable(shlex.join(['starrocks-lineage', 'rebuild', *options, *names]))}"
        )
    loading.exit()
