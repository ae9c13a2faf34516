"""`ingest`: old audit logs and DDL dumps into Neo4j."""

import click
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from consumer.files.inputs import open_files
from consumer.files.logs import Fault
from consumer.pipeline.ingest import Ingestion
from consumer.settings import Settings
from consumer.settings.audit import AuditSettings
from consumer.settings.lineage import LineageSettings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store.connection import connect, explained
from consumer.store.writer import GraphWriter
from consumer.text import counted, printable
from lineage_core.model.events import Status

_MAX_SHOWN = 50


@click.command("ingest")
@click.argument("names", nargs=-1, required=True, metavar="FILE...")
@click.option("--database", default="db", show_default=True, metavar="NAME", help="Where each script starts.")
@with_settings(Neo4jSettings, LineageSettings, AuditSettings)
def command(settings: Settings, names: tuple[str, ...], database: str) -> None:
    """Load old audit logs and DDL dumps into Neo4j. Safe beside a running consumer, and safe to repeat.

    A FILE may be gzipped, a folder, or - for standard input. Scripts are applied in the order given, and then the
    logs in time order. The exit status is 1 if a record or statement could not be read, and 2 if it could not run.
    """
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (BarColumn(), TaskProgressColumn(), DownloadColumn(), TimeRemainingColumn())
    faults = 0

    def show(fault: Fault) -> None:
        nonlocal faults
        faults += 1
        if faults <= _MAX_SHOWN:
            console.print(printable(f"{fault.place}: {fault.problem.code}: {fault.problem.message}"))

    with open_files(names, settings) as files, explained(settings), connect(settings) as driver:
        if note := files.note():
            console.print(printable(note))
        writer = GraphWriter(driver, settings)
        writer.prepare()
        ingestion = Ingestion(writer, show)
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("", total=files.size)
            ingestion.take(files.read(database, lambda count: progress.advance(task, count)))
    click.echo(f"Applied {counted(ingestion.applied, 'statement')} from {counted(files.count, 'file')}.")
    for label, count in (
        ("Repeated, or already in the graph", ingestion.statuses[Status.DUPLICATE]),
        ("Older than what the graph holds", ingestion.statuses[Status.LATE]),
        ("Applied with a schema or column unknown", ingestion.unresolved_jobs),
        ("Unreadable" if faults <= _MAX_SHOWN else f"Unreadable (the first {_MAX_SHOWN} are shown)", faults),
    ):
        if count:
            click.echo(f"{label}: {count:,}")
    if faults:
        raise click.exceptions.Exit(1)
