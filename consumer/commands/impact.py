"""`impact`: what a change would break, before it is made."""

from pathlib import Path

import click

from consumer.commands.asking import print_answer, with_parameters
from consumer.commands.options import answer_options, var_option
from consumer.commands.output import print_note
from consumer.files.analyzing import analyze_files
from consumer.files.annotations import AnnotationFiles, read_annotations
from consumer.files.changes import in_production, read_changes
from consumer.files.dbt.manifest import Manifest
from consumer.files.dbt.statements import manifest_events
from consumer.query.annotated import Matcher, MemoryMatcher, StoredMatcher, unmatched
from consumer.query.dbt_builds import FileBuilds, StoredBuilds
from consumer.query.impact import change_of, impact, impact_on_files
from consumer.query.questions import ImpactParameters
from consumer.query.session import reading
from consumer.query.verdict import fails
from consumer.render.impact import impact_outline
from consumer.settings import Settings
from consumer.settings.audit import AuditSettings
from consumer.settings.lineage import LineageSettings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store.connection import connected
from consumer.text import duration
from lineage_core.syntax.client import fill_placeholders


@click.command("impact")
@click.argument("names", nargs=-1, metavar="[FILE]...")
@click.option("--sql", metavar="TEXT", help="The change itself. It is applied after any FILE.")
@click.option(
    "--against",
    multiple=True,
    metavar="FILE",
    help="Judge against these scripts, logs and dbt manifests instead of Neo4j. Repeatable.",
)
@click.option(
    "--applied",
    multiple=True,
    metavar="FOLDER",
    help="The migrations that have run, as on the main branch, or its dbt manifest. They are no change. Repeatable.",
)
@click.option(
    "--dbt-production",
    multiple=True,
    metavar="DATABASE",
    help="A database, or a pattern, in which production builds dbt's models, if the log leaves a doubt. Repeatable.",
)
@click.option(
    "--annotations",
    multiple=True,
    metavar="FILE",
    help="Take owners and tags from these TOML files and dbt manifests instead of Neo4j. Repeatable.",
)
@click.option("--strict", is_flag=True, help="Exit with 1 if there is a caveat or a target that is too narrow, too.")
@with_parameters(ImpactParameters)
@var_option
@answer_options
@with_settings(Neo4jSettings, LineageSettings, AuditSettings)
def command(
    settings: Settings,
    names: tuple[str, ...],
    sql: str | None,
    against: tuple[str, ...],
    applied: tuple[str, ...],
    dbt_production: tuple[str, ...],
    annotations: tuple[str, ...],
    strict: bool,
    question: ImpactParameters,
    variables: dict[str, str],
    format: str | None,
    output: Path | None,
) -> None:
    """Give a verdict on a change: refused, breaks, unknown, review or safe. Nothing is written.

    A FILE holds DDL or new definitions of views and jobs, or is a dbt manifest.json; - is standard input.
    The exit status is 1 for refused and breaks, 2 if the question could not be answered, and otherwise 0.
    """
    if not names and sql is None:
        raise click.UsageError("give the change as a FILE or with --sql")
    database, active_within = question.database or "db", duration(question.active_within)
    files = read_annotations(annotations)
    changes = read_changes(names, database, variables, applied, print_note)
    if sql is not None:
        changes.append(change_of(fill_placeholders(sql, variables), database))
    if against:
        # No SQL is printed or stored, and with its literals a change of a value alone can be seen.
        settings = settings.model_copy(update={"keep_literals": True})
        manifests: list[Manifest] = []
        analysis = analyze_files(against, settings, database, variables, print_note, manifests.append)
        for manifest in manifests:
            analysis.expect_queries(manifest_events(manifest))
        events = in_production(changes, FileBuilds(analysis.store), dbt_production, manifests)
        _warn(MemoryMatcher(analysis.store, settings.default_catalog_name), files)
        answer = impact_on_files(analysis, settings.options(), events, active_within, files.rules)
    else:
        with connected(settings) as driver:
            with reading(driver, settings.neo4j_database) as read:
                events = in_production(changes, StoredBuilds(read), dbt_production)
                _warn(StoredMatcher(read.tx), files)
            answer = impact(
                driver, settings, events, active_within=active_within, rules=files.rules if annotations else None
            )
    print_answer(answer, impact_outline, format, output)
    if fails(answer, strict=strict):
        raise click.exceptions.Exit(1)


def _warn(matcher: Matcher, files: AnnotationFiles) -> None:
    for warning in unmatched(matcher, matcher.bound(files.rules), files.places) if files.places else ():
        print_note(warning)
