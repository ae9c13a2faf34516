"""`ingest`: old audit logs and DDL dumps into Neo4j."""

from functools import partial

import click
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from consumer.commands.variables import var_option
from consumer.files.inputs import open_files
from consumer.files.logs import Fault
from consumer.pipeline.ingest import Ingestion
from consumer.runtime.deadline import Deadline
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
@var_option
@with_settings(Neo4jSettings, LineageSettings, AuditSettings, also=["analysis_seconds"])
def command(settings: Settings, names: tuple[str, ...], database: str, variables: dict[str, str]) -> None:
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

    with open_files(names, settings, is_lasting=True) as files, explained(settings), connect(settings) as driver:
        deadline = Deadline(settings.analysis_seconds)
        writer = GraphWriter(driver, settings, deadline)
        writer.prepare()
        ingestion = Ingestion(writer, show, deadline)
        with (
            Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
            deadline.ticking(),
        ):
            advance = partial(progress.advance, progress.add_task("", total=files.size))
            ingestion.take_scripts(files.scripts(database, variables, advance))
            ingestion.take_logs(files.logs(advance))
        for note in files.notes():
            console.print(printable(note))
    click.echo(f"Applied {counted(ingestion.applied, 'statement')} from {counted(files.count, 'file')}.")
    for label, count in (
        ("Repeated, or already in the graph", ingestion.statuses[Status.DUPLICATE]),
        ("Older than what the graph holds", ingestion.statuses[Status.LATE]),
        ("Applied with a schema or column unknown", ingestion.unresolved_jobs),
        ("Queries counted", ingestion.new_queries),
        ("Queries of a period that was counted before", ingestion.known_queries),
        ("Unreadable" if faults <= _MAX_SHOWN else f"Unreadable (the first {_MAX_SHOWN} are shown)", faults),
    ):
        if count:
            click.echo(f"{label}: {count:,}")
    if ingestion.statuses[Status.LATE]:
        click.echo("The older ones were set aside. To apply them in order, rebuild the graph: see docs/upgrading.md.")
    if faults:
        raise click.exceptions.Exit(1)
