"""`offsets`: the place in the topic, as the graph has it."""

from collections import Counter
from datetime import datetime
from uuid import uuid4

import click

from consumer.errors import UserError
from consumer.kafka.cluster import Cluster, Topic
from consumer.runtime import logs
from consumer.runtime.metrics import RecordOutcome
from consumer.settings import Settings
from consumer.settings.kafka import KafkaSettings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store import offsets
from consumer.store.connection import connected
from consumer.store.offsets import Checkpoint
from consumer.store.writer import GraphWriter


@click.group("offsets")
def command() -> None:
    """Show or move the place in the topic. It is kept in Neo4j; the Kafka group's offsets are only a copy."""


@command.command()
@with_settings(KafkaSettings, Neo4jSettings)
def show(settings: Settings) -> None:
    """Show each partition's next offset and lag, and what became of the records before it."""
    logs.configure(settings)
    cluster = Cluster(settings)
    topic = cluster.describe(settings.kafka_topic)
    with connected(settings) as driver, driver.session(database=settings.neo4j_database) as session:
        checkpoints = offsets.read(session, topic)
    click.echo(f"Topic {topic.name} (id {topic.id}) in cluster {topic.cluster}\n")
    click.echo(_row("partition", "earliest", "next", "end", "lag"))
    for number, (start, end) in enumerate(zip(cluster.starts(topic), cluster.ends(topic), strict=True)):
        offset = checkpoints[number].offset if number in checkpoints else None
        is_readable = offset is not None and start <= offset <= end
        lag = end - offset if offset is not None and is_readable else end - start
        note = "" if offset is None or is_readable else "  out of range: `run` resumes from the earliest"
        click.echo(_row(number, start, "-" if offset is None else offset, end, lag) + note)
    outcomes = sum((Counter(checkpoint.outcomes) for checkpoint in checkpoints.values()), Counter[str]())
    if outcomes:
        click.echo(
            "\nRecords: "
            + ", ".join(f"{outcomes[outcome]:,} {outcome}" for outcome in RecordOutcome if outcomes[outcome])
        )


@command.command()
@click.option(
    "--to", "place", required=True, metavar="PLACE", help="earliest, latest, an offset, or a time: 2026-01-05T09:00Z."
)
@click.option(
    "--partition", "chosen", type=click.IntRange(0), multiple=True, metavar="N", help="Only this; repeatable."
)
@click.option("--dry-run", is_flag=True, help="Show the moves, and make none.")
@with_settings(KafkaSettings, Neo4jSettings)
def reset(settings: Settings, place: str, chosen: tuple[int, ...], dry_run: bool) -> None:
    """Move the place in the topic. A running consumer follows within seconds.

    Going back is harmless. Going forward leaves the lineage of the skipped records out of the graph.
    """
    logs.configure(settings)
    target = _parsed(place, settings)
    cluster = Cluster(settings)
    topic = cluster.describe(settings.kafka_topic)
    wanted = _targets(cluster, topic, target, sorted(set(chosen)) or list(range(topic.partitions)))
    with connected(settings) as driver:
        if dry_run:
            with driver.session(database=settings.neo4j_database) as session:
                before = offsets.read(session, topic)
        else:
            writer = GraphWriter(driver, settings, applies_sql=False)
            writer.prepare()
            with writer.transaction() as transaction:
                before = offsets.read(transaction.tx, topic)
                after = {
                    number: Checkpoint(offset, (0, 0), before[number].outcomes if number in before else {}, uuid4().hex)
                    for number, offset in wanted.items()
                }
                transaction.defer(*offsets.update(topic, after))
    for number, offset in wanted.items():
        old = before[number].offset if number in before else "the earliest"
        click.echo(f"partition {number}: {'would move' if dry_run else 'moved'} from {old} to {offset}")


def _row(*cells: object) -> str:
    return f"{cells[0]!s:<9}" + "".join(f"{cell!s:>14}" for cell in cells[1:])


def _parsed(place: str, settings: Settings) -> str | int | datetime:
    if place.lower() in ("earliest", "latest"):
        return place.lower()
    try:
        if place.isdecimal():
            return int(place)
        moment = datetime.fromisoformat(place)
    except ValueError:
        raise UserError("--to takes earliest, latest, an offset, or a time such as 2026-01-05T09:00Z") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=settings.zone())


def _targets(cluster: Cluster, topic: Topic, target: str | int | datetime, numbers: list[int]) -> dict[int, int]:
    if numbers[-1] >= topic.partitions:
        raise UserError(f"the topic {topic.name} has no partition {numbers[-1]}; its last is {topic.partitions - 1}")
    starts, ends = cluster.starts(topic), cluster.ends(topic)
    if isinstance(target, int):
        if len(numbers) > 1:
            raise UserError("an offset belongs to one partition: name it with --partition")
        start, end = starts[numbers[0]], ends[numbers[0]]
        if not start <= target <= end:
            raise UserError(f"partition {numbers[0]} has offsets from {start} to {end}, and not {target}")
        return {numbers[0]: target}
    if isinstance(target, datetime):
        found = cluster.offsets_at(topic, max(0, int(target.timestamp() * 1000)))
    else:
        found = starts if target == "earliest" else ends
    return {number: found[number] for number in numbers}
