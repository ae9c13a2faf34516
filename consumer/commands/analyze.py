"""`analyze`: the lineage of files, with no server."""

from pathlib import Path

import click

from consumer.commands.options import database_option, output_options, var_option
from consumer.commands.output import deliver, format_for, print_note
from consumer.files.analyzing import analyze_files
from consumer.render.formats import FORMATS, render
from consumer.settings import Settings
from consumer.settings.audit import AuditSettings
from consumer.settings.lineage import LineageSettings
from consumer.settings.loading import with_settings


@click.command("analyze")
@click.argument("names", nargs=-1, required=True, metavar="FILE...")
@database_option
@var_option
@output_options(*FORMATS)
@with_settings(LineageSettings, AuditSettings)
def command(
    settings: Settings,
    names: tuple[str, ...],
    database: str,
    variables: dict[str, str],
    format: str | None,
    output: Path | None,
) -> None:
    """Show the lineage of SQL scripts or audit logs, with no server.

    A FILE may be gzipped, a folder, or - for standard input. Scripts are applied in the order given, and then the
    logs in time order. The exit status is 0 for a clean run, 1 if there were problems, and 2 if it could not run.
    """
    analysis = analyze_files(names, settings, database, variables, print_note)
    format = format or format_for(output, "text")
    if format == "html":
        from consumer.query.page_graphs import of_analysis  # it brings Neo4j's driver, which is slow to import

        graph = of_analysis(analysis)
    else:
        graph = analysis.to_dict()
    deliver(render(graph, format), format, output)
    if graph["problems"]:
        if output or format == "mermaid":
            click.echo(f"Problems: {len(graph['problems']):,}. The text format lists them.", err=True)
        raise click.exceptions.Exit(1)
