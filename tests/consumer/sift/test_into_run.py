"""Replicas in front of `run`, on the real Kafka and Neo4j."""

import random

from tests.consumer.pipeline.records import START, create_topic, read_all, record, send
from tests.consumer.pipeline.running import Replica, catch_up
from tests.consumer.pipeline.stored import empty
from tests.consumer.store.writing import values
from tests.dump import dump

PARTITIONS = 4
QUERIES_PER_CHANGE = 49


def history(changes, seed=7):
    """As (partition, record). Each change builds on the last, on another partition, so any reordering shows."""
    chance, statements = random.Random(seed), ["CREATE TABLE t0 (a INT)", "CREATE TABLE t1 (b INT)"]
    while len(statements) < changes:
        number = len(statements)
        statements += [
            f"CREATE TABLE copy{number} AS SELECT * FROM t0",
            chance.choice(["ALTER TABLE t0 SWAP WITH t1", f"ALTER TABLE t0 ADD COLUMN c{number} INT"]),
        ]
    for number, sql in enumerate(statements):
        time, partition = START + number * 5000, number % PARTITIONS
        yield partition, record(sql, time, frontend=f"192.0.2.{partition}")
        for query in range(1, QUERIES_PER_CHANGE + 1):
            yield partition, record(f"SELECT * FROM t0 LIMIT {query}", time + query, frontend=f"192.0.2.{partition}")


def play(brokers, topic, stream):
    for number in range(PARTITIONS):
        send(brokers, topic, [value for partition, value in stream if partition == number], number)


def graph_of(topic, environment, driver):
    empty(driver)
    catch_up(environment, f"--kafka-topic={topic}", f"--kafka-group={topic}-once")
    return dump(driver)


def test_two_replicas_one_killed_midway_feed_run_the_graph_of_the_raw_topic(
    kafka, topic, environment, driver, start, group
):
    stream = list(history(120))
    half, sifted = len(stream) // 2, f"{topic}-sifted"
    create_topic(kafka.brokers, topic, PARTITIONS)
    play(kafka.brokers, topic, stream[:half])
    doomed, survivor = (start("--kafka-property=session.timeout.ms=8000") for _ in range(2))
    # It reads while they work, and waits for an idle partition far less long than the group takes to notice a death.
    with Replica(environment, f"--kafka-topic={sifted}", "--merge-wait-seconds=2") as run:
        survivor.wait_for(lambda: group.committed() == half and group.working_members() == 2)
        run.wait_for(lambda: run.metric("records_total", outcome="applied") == 60)

        doomed.close()
        play(kafka.brokers, topic, stream[half:])
        survivor.wait_for(lambda: group.committed() == len(stream))
        copies = [[message.value() for message in read_all(kafka.brokers, sifted, n)] for n in range(PARTITIONS)]
        run.wait_until_consumed(sum(map(len, copies)))
    for number, copied in enumerate(copies):
        assert list(dict.fromkeys(copied)) == [v for n, v in stream if n == number and b"Stmt=SELECT" not in v]
    assert values(driver, "MATCH (t:Table) RETURN count(t)") == [61]
    assert dump(driver) == graph_of(topic, environment, driver)


def test_copies_made_twice_change_nothing(kafka, topic, environment, driver, start):
    """A replica that dies between copying and committing, at its worst: every record comes again."""
    create_topic(kafka.brokers, topic, PARTITIONS)
    play(kafka.brokers, topic, list(history(40)))
    for sift in [start(), start(f"--kafka-group={topic}-again")]:
        sift.wait_for(lambda sift=sift: sift.sifted(outcome="copied") == 40)

    assert graph_of(f"{topic}-sifted", environment, driver) == graph_of(topic, environment, driver)
    assert values(driver, "MATCH (t:Table) RETURN count(t)") == [21]
