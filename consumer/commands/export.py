"""`export`: the current jobs as OpenLineage events."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count

import click

from consumer.errors import UserError
from consumer.openlineage.exporter import Exporter
from consumer.openlineage.naming import Namespaces
from consumer.openlineage.transport import Delivery
from consumer.runtime.clock import wall_time
from consumer.runtime.shutdown import stop_requests
from consumer.settings import Settings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store.connection import connected, explained
from consumer.text import counted, duration, printable

THOROUGH_EVERY = 15
"""How often a look of `--follow` compares every job's events with what was sent."""


def _milliseconds(context: click.Context, option: click.Parameter, text: str | None) -> int:
    if text is None:
        return 0
    with suppress(ValueError):
        return wall_time() - duration(text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(
            "give a length of time, such as 2h or 7d, or a time, such as 2026-03-01T12:00Z"
        ) from None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)


def _by_catalog(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    namespaces = dict(pair.partition("=")[::2] for pair in pairs)
    if not all(map(all, namespaces.items())):
        raise click.BadParameter("it takes CATALOG=URI, such as default_catalog=mysql://fe:9030")
    return namespaces


@click.command("export")
@click.option(
    "--format", type=click.Choice(["openlineage"]), default="openlineage", expose_value=False, help="The only one."
)
@click.option(
    "--namespace",
    metavar="URI",
    help="Of the jobs and tables.  [default: starrocks://HOST:PORT if LINEAGE_STARROCKS_HOST is set, else starrocks]",
)
@click.option(
    "--catalog-namespace",
    "catalogs",
    multiple=True,
    metavar="CATALOG=URI",
    callback=_by_catalog,
    help="Name this catalog's tables DATABASE.TABLE in this namespace, as Airflow or Spark does. Repeatable.",
)
@click.option("--schemas", is_flag=True, help="Send tables' columns too. Marquez needs them; DataHub's own are lost.")
@click.option(
    "--since",
    metavar="TIME",
    callback=_milliseconds,
    help="Only jobs that have run since then: 2h, 7d, or a time such as 2026-03-01T12:00 (UTC unless it says).",
)
@click.option("--follow", is_flag=True, help="Keep running, and send each job when it is new, has run or has changed.")
@click.option(
    "--interval",
    type=click.FloatRange(min=0.1),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How often --follow looks.",
)
@with_settings(Neo4jSettings)
def command(
    settings: Settings,
    namespace: str | None,
    catalogs: dict[str, str],
    schemas: bool,
    since: int,
    follow: bool,
    interval: float,
) -> None:
    """Send the current jobs out as OpenLineage events.

    They go to standard output, one a line, unless OpenLineage's own settings name a transport:
    OPENLINEAGE_URL, OPENLINEAGE__TRANSPORT__* or an openlineage.yml.
    """
    with connected(settings) as driver:
        namespaces = Namespaces(namespace or _cluster_namespace(settings), catalogs)
        exporter = Exporter(driver, settings, namespaces, since, with_schemas=schemas)
        if follow:
            _follow(exporter, settings, interval)
            return
        delivery = exporter.send_once()
    _report(delivery)
    if delivery.refused:
        raise UserError(f"the receiver refused {counted(len(delivery.refused), 'job')}")


def _follow(exporter: Exporter, settings: Settings, interval: float) -> None:
    """A failure of the first look ends it, since the settings may be wrong. Later ones are waited out."""
    with stop_requests() as stopping:
        _report(exporter.send_changes(thorough=True))
        for look in count(1):
            due = time.monotonic() + interval
            while time.monotonic() < due:
                if stopping():
                    return
                time.sleep(0.1)
            try:
                with explained(settings):
                    delivery = exporter.send_changes(thorough=look % THOROUGH_EVERY == 0)
            except UserError as error:
                click.echo(f"Not exported, and will be tried again: {error}", err=True)
            else:
                if delivery.jobs or delivery.refused:
                    _report(delivery)


def _report(delivery: Delivery) -> None:
    for name, reason in delivery.refused.items():
        click.echo(printable(f"Refused with {reason}: {name}"), err=True)
    sent = f"{counted(delivery.jobs, 'job')} as {counted(delivery.events, 'event')}"
    click.echo(f"Exported {sent} by {delivery.transport}.", err=True)


def _cluster_namespace(settings: Settings) -> str:
    host = settings.starrocks_host
    if not host:
        return "starrocks"
    return f"starrocks://{f'[{host}]' if ':' in host else host}:{settings.starrocks_port}"
