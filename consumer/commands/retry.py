"""`retry`: dead letters, played again."""

import sys
from collections import Counter

import click

from consumer.kafka.cluster import Cluster
from consumer.kafka.errors import NoSuchTopic
from consumer.pipeline.retry import letters_in, replay
from consumer.runtime import logs
from consumer.runtime.clock import Clock
from consumer.runtime.deadline import Deadline
from consumer.runtime.metrics import RecordOutcome
from consumer.settings import Settings
from consumer.settings.audit import AuditSettings
from consumer.settings.kafka import KafkaSettings
from consumer.settings.lineage import LineageSettings
from consumer.settings.loading import with_settings
from consumer.settings.neo4j import Neo4jSettings
from consumer.store.connection import connected
from consumer.store.working_set import LOADING_MODULES
from consumer.store.writer import GraphWriter

_SHOWN = 20


@click.command("retry")
@with_settings(KafkaSettings, Neo4jSettings, AuditSettings, LineageSettings)
def command(settings: Settings) -> None:
    """Play every dead letter again, as after an upgrade. Ends with status 1 if some still fail.

    The letters stay in their topic. It is safe to repeat, and safe beside a running consumer.
    """
    logs.configure(settings)
    clock = Clock()
    cluster, deadline = Cluster(settings), Deadline(settings.analysis_seconds, LOADING_MODULES)
    try:
        topic = cluster.describe(settings.dead_letter_topic)
    except NoSuchTopic:
        cluster.describe(settings.kafka_topic)  # a misspelt topic must not read as good news
        click.echo(f"No dead letters: there is no topic {settings.dead_letter_topic}")
        return
    outcomes: Counter[RecordOutcome] = Counter()
    with connected(settings) as driver, deadline.ticking():
        writer = GraphWriter(driver, settings, deadline)
        writer.prepare()
        letters = letters_in(settings, cluster, topic)
        for letter, (outcome, fault) in replay(settings, writer, letters, clock):
            outcomes[outcome] += 1
            if fault is not None and outcomes[outcome] <= _SHOWN:
                line = f"{letter.topic} partition {letter.partition}, offset {letter.offset}: {fault[0]}: {fault[1]}"
                click.echo(logs.redacted_line(line))
    words = {RecordOutcome.DEAD_LETTER: "still failing", RecordOutcome.DUPLICATE: "applied before"}
    counts = ", ".join(
        f"{outcomes[outcome]:,} {words.get(outcome, outcome)}" for outcome in RecordOutcome if outcomes[outcome]
    )
    click.echo(f"Dead letters in {topic.name}: {counts or 'none'}")
    sys.exit(1 if outcomes[RecordOutcome.DEAD_LETTER] else 0)
