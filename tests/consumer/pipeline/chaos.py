"""The long form of test_faults.py: `python -m tests.consumer.pipeline.chaos [--faults 100] [--seed 1] [--parts 1]`.

It starts three Kafka brokers and a Neo4j. Each part has a log, a topic and an emptied graph of its own.
"""

import os
import random
import sys
import time
from collections import Counter
from contextlib import closing

import click

from consumer.kafka.dead_letters import letter_of
from tests.consumer.pipeline.proxy import Proxy
from tests.consumer.pipeline.records import read_all
from tests.consumer.pipeline.rig import Rig
from tests.consumer.pipeline.stored import annotated, undisturbed
from tests.consumer.pipeline.stream_log import POISON, audit_log
from tests.servers.controlled import KafkaCluster, Neo4jServer

# The faults that start a process or wait for a time-out take longest, so they are fewer.
WEIGHTS = {
    Rig.skew_clock: 20,
    Rig.deliver_twice: 15,
    Rig.poison: 6,
    Rig.cut_before_commit: 6,
    Rig.cut_after_commit: 6,
    Rig.ingest_beside: 7,
    Rig.prune_beside: 5,
    Rig.annotate_beside: 5,
    Rig.restore_preferred_leaders: 5,
    Rig.pause_children: 6,
    Rig.kill_reader: 6,
    Rig.kill_counter: 4,
    Rig.cut_counter_during_commit: 4,
    Rig.kill_counter_during_commit: 2,
    Rig.kill_at_random: 4,
    Rig.kill_during_commit: 3,
    Rig.freeze_broker: 2,
    Rig.freeze_leader: 1,
    Rig.freeze_leader_holding_lock: 1,
    Rig.kill_broker: 1,
    Rig.restart_neo4j: 1,
    Rig.restart_kafka: 1,
    Rig.leave_one_partition_far_behind: 1,
    Rig.recreate_topic: 1,
}
FEEDING_TWICE = (Rig.freeze_leader, Rig.recreate_topic, Rig.freeze_broker, Rig.kill_broker, Rig.pause_children)


def deal(count, seed):
    """Every kind once if there is room, and the rest by weight."""
    rng = random.Random(seed)
    faults = [*WEIGHTS, *rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=max(0, count - len(WEIGHTS)))]
    rng.shuffle(faults)
    return faults[:count]


def run_part(count, seed, environment, driver, **servers):
    """Return whether the graph, its annotations and the counts of queries are those of an undisturbed run."""
    faults, log, topic = deal(count, seed), audit_log(seed, 8 * count), f"chaos-{seed}"
    environment = environment | {"LINEAGE_KAFKA_TOPIC": topic, "LINEAGE_KAFKA_GROUP": topic}
    expected, expected_outcomes = undisturbed(environment, driver, log, annotates=True)
    stretch, seconds = len(log) // (count + sum(fault in FEEDING_TWICE for fault in faults)), Counter()
    with closing(
        Rig(environment, driver, log, stretch=stretch, seed=seed, counts_queries=True, transaction_seconds=8, **servers)
    ) as rig:
        for number, fault in enumerate(faults, 1):
            click.echo(f"{seconds.total():5.0f} s  {number}/{count} {fault.__name__}", err=True)
            started = time.monotonic()
            fault(rig)
            seconds[fault] += time.monotonic() - started
        graph, outcomes = rig.finish()
    graph["annotations"] = annotated(environment, driver)
    letters = map(letter_of, read_all(rig.brokers, f"{topic}-dead-letters"))
    wronged = [letter for letter in letters if letter.value not in POISON]
    is_same = graph == expected and outcomes["applied"] == expected_outcomes["applied"] and not wronged
    click.echo(f"Seed {seed}: {count} faults in {seconds.total():.0f} s")
    for fault, times in Counter(faults).most_common():
        click.echo(f"  {times:4} {fault.__name__}, {seconds[fault] / times:.1f} s each")
    click.echo(f"Records sent: {rig.sent:,}; counted: {outcomes.total():,} {dict(outcomes)}")
    click.echo(f"Undisturbed: {dict(expected_outcomes)}")
    click.echo(f"Queries sent, and counted once each: {rig.queries_sent:,}")
    click.echo(f"Graph: {len(graph['nodes']):,} nodes and {len(graph['relationships']):,} relationships")
    values = [row[-1]["runs"] for row in graph["nodes"] if row[-1].get("kind") == "values"]
    click.echo(f"{len(values)} `values` jobs with {sum(values)} runs; {len(graph['annotations'])} annotation links")
    for letter in wronged:
        click.echo(f"A sound record was dead-lettered: {letter}")
    for part in graph:
        for sign, rows, others in (("+", graph[part], expected[part]), ("-", expected[part], graph[part])):
            for row in [] if is_same else [row for row in rows if row not in others][:5]:
                click.echo(f"{sign} {row}")
    click.echo("The same as the undisturbed run's" if is_same else "DIFFERENT from the undisturbed run's")
    return is_same


@click.command()
@click.option("--faults", "count", default=100, show_default=True, help="In each part.")
@click.option("--seed", default=1, show_default=True, help="Of the first part; each later one has the next.")
@click.option("--parts", default=1, show_default=True)
def main(count, seed, parts):
    """Strike one stream with many faults, and compare the graph with that of an undisturbed run."""
    with closing(KafkaCluster(3)) as kafka, closing(Neo4jServer()) as neo4j:
        neo4j.launch()
        kafka.start()
        neo4j.wait_until_ready()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("LINEAGE_")} | {
            "LINEAGE_KAFKA_BROKERS": kafka.brokers,
            "LINEAGE_NEO4J_URI": neo4j.uri,
            "LINEAGE_NEO4J_PASSWORD": neo4j.password,
            "LINEAGE_METRICS_PORT": "0",
        }
        with neo4j.driver() as driver, closing(Proxy(neo4j.uri)) as proxy:
            servers = {"proxy": proxy, "kafka": kafka, "neo4j": neo4j}
            results = [run_part(count, seed + part, environment, driver, **servers) for part in range(parts)]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
