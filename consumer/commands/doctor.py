"""`doctor`: what stands between these settings and good lineage."""

import logging
from collections import Counter

import click

from consumer.doctor.checks import examine
from consumer.doctor.findings import Finding
from consumer.settings import Settings
from consumer.settings.loading import with_settings
from consumer.text import counted, printable

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command()
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    default=2000,
    show_default=True,
    metavar="N",
    help="How many of the topic's newest records to read.",
)
@with_settings(Settings)
def command(settings: Settings, sample: int) -> None:
    """Check the settings, Kafka, the topic and its records and queries, the dead-letter topic, Neo4j and StarRocks.

    It takes the settings of `run`, changes nothing and moves no offset. The exit status is 1 if a check failed.
    """
    logging.basicConfig(handlers=[logging.NullHandler()])  # the clients' own lines would only repeat the findings
    levels: Counter[str] = Counter()
    for subject, finding in examine(settings, sample):
        levels[finding.level] += 1
        _show(subject, finding)
    click.echo(f"\n{counted(levels['failed'], 'failure')}, {counted(levels['warning'], 'warning')}")
    if levels["failed"]:
        raise click.exceptions.Exit(1)


def _show(subject: str, finding: Finding) -> None:
    level = click.style(f"{finding.level:<8}", fg=_COLOURS[finding.level])
    click.echo(f"{level} {subject:<13} {printable(finding.text)}")
    if finding.fix:
        click.echo(f"{'':<22} Fix: {printable(finding.fix)}")
