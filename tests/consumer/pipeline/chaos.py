"""The long form of test_faults.py: `python -m tests.consumer.pipeline.chaos [--faults 200] [--seed 1]`."""

import os
import random
import sys
import time
from collections import Counter
from contextlib import closing

import click

from consumer.demo.servers import KafkaServer, Neo4jServer
from consumer.kafka.dead_letters import letter_of
from tests.consumer.pipeline.proxy import Proxy
from tests.consumer.pipeline.records import read_all
from tests.consumer.pipeline.rig import POISON, Rig, audit_log, undisturbed

# Restarting a Java server takes longest, so those are fewer.
WEIGHTS = {
    Rig.kill_at_random: 8,
    Rig.kill_during_commit: 4,
    Rig.cut_before_commit: 5,
    Rig.cut_after_commit: 5,
    Rig.freeze_leader: 3,
    Rig.freeze_leader_holding_lock: 2,
    Rig.restart_neo4j: 2,
    Rig.restart_kafka: 2,
    Rig.deliver_twice: 3,
    Rig.leave_one_partition_far_behind: 2,
    Rig.recreate_topic: 2,
    Rig.poison: 2,
}


@click.command()
@click.option("--faults", "count", default=200, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(count, seed):
    """Strike one stream with many faults, and compare the graph with that of an undisturbed run."""
    deck = [fault for fault, weight in WEIGHTS.items() for _ in range(weight)]
    faults = deck * -(-count // len(deck))
    random.Random(seed).shuffle(faults)
    del faults[count:]
    log, started = audit_log(seed, 12 * count), time.monotonic()
    with KafkaServer() as kafka, Neo4jServer() as neo4j, neo4j.driver() as driver, closing(Proxy(neo4j.uri)) as proxy:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("LINEAGE_")} | {
            "LINEAGE_KAFKA_BROKERS": kafka.brokers,
            "LINEAGE_KAFKA_TOPIC": "chaos",
            "LINEAGE_NEO4J_URI": neo4j.uri,
            "LINEAGE_NEO4J_PASSWORD": neo4j.password,
            "LINEAGE_METRICS_PORT": "0",
        }
        expected, expected_outcomes = undisturbed(environment, driver, log)
        stretch = len(log) // (count + sum(fault in (Rig.freeze_leader, Rig.recreate_topic) for fault in faults))
        servers = {"proxy": proxy, "kafka": kafka, "neo4j": neo4j}
        with closing(Rig(environment, driver, log, stretch=stretch, seed=seed, **servers)) as rig:
            for number, fault in enumerate(faults, 1):
                click.echo(f"{time.monotonic() - started:5.0f} s  {number}/{count} {fault.__name__}", err=True)
                fault(rig)
            graph, outcomes = rig.finish()
        for letter in map(letter_of, read_all(kafka.brokers, "chaos-dead-letters")):
            if letter.value not in POISON:
                click.echo(f"A sound record was dead-lettered: {letter}")
    is_same = graph == expected and outcomes["applied"] == expected_outcomes["applied"]
    click.echo(f"Faults: {dict(Counter(fault.__name__ for fault in faults))}")
    click.echo(f"Records sent: {rig.sent:,}; counted: {outcomes.total():,} {dict(outcomes)}")
    click.echo(f"Undisturbed: {dict(expected_outcomes)}")
    click.echo(f"Graph: {len(graph['nodes']):,} nodes and {len(graph['relationships']):,} relationships")
    click.echo("The same as the undisturbed run's" if is_same else "DIFFERENT from the undisturbed run's")
    sys.exit(0 if is_same else 1)


if __name__ == "__main__":
    main()
