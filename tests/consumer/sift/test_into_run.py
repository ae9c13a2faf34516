"""Replicas in front of `run`, on the real Kafka and Neo4j."""

import random

from tests.consumer.service.records import START, create_topic, read_all, record, send
from tests.consumer.sift.replicas import eventually
from tests.consumer.store.writing import values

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


def graph(driver):
    """Everything but the bookkeeping, times included."""
    nodes = values(driver, "MATCH (n:Table|Column|Job) RETURN properties(n) ORDER BY n.id")
    edges = (
        "MATCH (a:Table|Column|Job)-[r]->(b) RETURN [a.id, type(r), b.id, properties(r)] ORDER BY a.id, b.id, type(r)"
    )
    return nodes, values(driver, edges)


def test_two_replicas_one_killed_midway_feed_run_the_graph_of_the_raw_topic(
    kafka, topic, environment, driver, start, group
):
    stream = list(history(120))
    half, sifted = len(stream) // 2, f"{topic}-sifted"
    create_topic(kafka.brokers, topic, PARTITIONS)
    play(kafka.brokers, topic, stream[:half])
    doomed, _ = start("sift"), start("sift")
    # It reads while they work, and waits for an idle partition far less long than the group takes to notice a death.
    run = start("run", "--kafka-topic", sifted, "--merge-wait-seconds", "2", environment=environment)
    eventually(lambda: group.committed() == half and group.working_members() == 2)
    eventually(lambda: run.metric("records_total", outcome="applied") == 60)

    doomed.kill()
    play(kafka.brokers, topic, stream[half:])
    eventually(lambda: group.committed() == len(stream))
    copies = [[message.value() for message in read_all(kafka.brokers, sifted, n)] for n in range(PARTITIONS)]
    eventually(lambda: run.metric("consumed_records_total") == sum(map(len, copies)))
    assert run.terminate() == 0
    for number, copied in enumerate(copies):
        assert list(dict.fromkeys(copied)) == [v for n, v in stream if n == number and b"Stmt=SELECT" not in v]
    through_sift = graph(driver)

    driver.execute_query("MATCH (n) DETACH DELETE n", database_="neo4j")
    assert start("run", "--until-caught-up", environment=environment).process.wait(120) == 0
    assert sum(node.get("kind") == "table" for node in through_sift[0]) == 61
    assert through_sift == graph(driver)


def test_copies_made_twice_change_nothing(kafka, topic, environment, driver, start, group):
    """A replica that dies between copying and committing, at its worst: every record comes again."""
    stream, sifted = list(history(40)), f"{topic}-sifted"
    create_topic(kafka.brokers, topic, PARTITIONS)
    play(kafka.brokers, topic, stream)
    for replica in [start("sift"), start("sift", "--kafka-group", f"{topic}-again")]:
        eventually(lambda replica=replica: replica.sifted(outcome="copied") == 40)

    graphs = []
    for name in (sifted, topic):
        driver.execute_query("MATCH (n) DETACH DELETE n", database_="neo4j")
        assert start("run", "--until-caught-up", "--kafka-topic", name, environment=environment).process.wait(120) == 0
        graphs.append(graph(driver))
    assert graphs[0][1]
    assert graphs[0] == graphs[1]
