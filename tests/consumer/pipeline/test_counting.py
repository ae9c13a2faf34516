"""Counting queries between a real Kafka and a real Neo4j. Every query must count exactly once."""

import json
import os
import signal
from contextlib import ExitStack, closing, nullcontext

from click.testing import CliRunner
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient

from consumer.cli import cli
from consumer.demo import sample
from consumer.kafka.cluster import Cluster
from consumer.pipeline import ingest
from consumer.pipeline.counting import assignment, process
from consumer.pipeline.counting.gate import WriterGate
from consumer.pipeline.counting.suspect import Suspect
from consumer.runtime.clock import Clock
from consumer.runtime.health import Health
from consumer.settings import Settings
from consumer.store import query_offsets
from consumer.store.query_offsets import QueryOffset, counted_period
from consumer.store.readers import StoredQueries
from lineage_core.model.options import HOUR, Options
from tests.consumer.pipeline.records import START, create_topic, record, records, send
from tests.consumer.pipeline.rig import Rig
from tests.consumer.pipeline.running import BRISK, Replica, catch_up, command, wait_for
from tests.consumer.pipeline.stored import counted_queries
from tests.consumer.pipeline.stream_log import audit_log, query
from tests.lineage_core.graph.readers.counting import new_counter
from tests.lineage_core.graph.readers.counting import query as queried
from tests.lineage_core.graph.readers.interleaved import interleaved

TABLE = record("CREATE TABLE dashboard.sales (day DATE, amount INT)")


def queries(count, first=0):
    return [query(number, START + 1000 + number) for number in range(first, first + count)]


def history(driver, ask):
    with driver.session() as session:
        return session.execute_read(lambda tx: ask(StoredQueries(tx)))


def test_the_gate_opens_only_after_the_wait_and_the_writer():
    gate = WriterGate(2, wait_seconds=3)
    gate.advance(0, ends=[5, 0], written=[5, 0])
    gate.advance(3, ends=[5, 1], written=[5, 0])  # another frontend's earlier DDL has come meanwhile
    assert gate.limits == [0, 0]
    gate.advance(4, ends=[9, 1], written=[5, 1])
    assert gate.limits == [5, 0]
    gate.advance(5, ends=[9, 1], written=[0, 0])
    assert gate.limits == [0, 0]


def test_behind_sift_the_gate_waits_for_the_copies_and_then_for_the_writer():
    gate = WriterGate(2, wait_seconds=0)
    for copied, written, limits in [([50, 0], [2, 0], [0, 0]), ([50, 7], [2, 0], [0, 0]), ([50, 7], [2, 1], [50, 7])]:
        gate.advance(0, [50, 7], written, (copied, lambda copied=copied: [2, min(copied[1], 1)]))
        assert gate.limits == limits


def test_only_one_of_two_processes_can_move_an_offset(driver):
    topic, place = type("Topic", (), {"cluster": "c", "id": "i", "name": "n"}), {0: QueryOffset(5, START, "k", START)}
    with driver.session() as session, session.begin_transaction() as tx:
        assert [query_offsets.move(tx, topic, {}, place) for _ in range(2)] == [True, False]
        assert query_offsets.read(tx, topic) == place


def test_the_readers_are_those_of_analyze_and_a_restart_adds_none(environment, driver, kafka, audit_topic):
    sample.send(kafka.brokers, audit_topic)
    analysed = json.loads(command(environment, "analyze", "--format=json", "--track-queries", str(sample.LOG)).stdout)
    expected = {(one["user"], one["app"], one["name"]): one["queries"] for one in analysed["readers"]}
    assert len(expected) > 2
    for _ in range(2):
        catch_up(environment, "--track-queries")
        stored = driver.execute_query("MATCH (r:Reader) RETURN r.user, r.app, r.name, r.queries").records
        assert {tuple(row[:3]): row[3] for row in stored} == expected


def test_links_are_those_of_analyze_when_counting_is_held_back(environment, driver, kafka, topic, tmp_path):
    create_topic(kafka.brokers, topic, 3)
    log = [
        (connection, record(sql, START + place * 120_000, user=f"u{place % 40}", port=connection))
        for place, (sql, connection) in enumerate(interleaved(seed=1, length=300))
    ]
    (path := tmp_path / "fe.audit.log").write_bytes(b"\n".join(value for _, value in log))
    for partition in range(3):
        send(kafka.brokers, topic, [value for connection, value in log if connection == partition], partition)
    # The writer takes in all ten hours, before the first query is counted.
    catch_up(environment, "--track-queries")
    analysed = json.loads(command(environment, "analyze", "--format=json", "--track-queries", str(path)).stdout)
    expected = {one["user"]: (one["queries"], sorted(one["tables"] + one["columns"])) for one in analysed["readers"]}
    stored = "MATCH (r:Reader) RETURN r.user, r.queries, COLLECT { MATCH (n)-[:QUERIED_BY]->(r) RETURN n.id }"
    assert {user: (count, sorted(ids)) for user, count, ids in driver.execute_query(stored).records} == expected
    assert len(expected) > 30


def test_a_period_is_watched_only_as_far_as_every_partition_is_counted():
    fast, slow = QueryOffset(9, 900, since=100), QueryOffset(4, 400, since=200)
    assert counted_period({0: fast, 1: slow}, limits=[9, 8], starts=[0, 0]) == (100, 400)
    assert counted_period({0: fast, 1: slow}, limits=[9, 4], starts=[0, 0]) == (100, 900)
    assert counted_period({0: fast, 1: slow._replace(is_cut=True)}, limits=[9, 4], starts=[0, 2]) == (200, 900)
    assert counted_period({0: fast}, limits=[9, 8], starts=[0, 0]) == (100, 100)
    assert counted_period({0: fast}, limits=[9, 0], starts=[0, 0]) == (100, 900)


def test_many_wide_readers_are_committed_in_parts(environment, driver, kafka, audit_topic, monkeypatch):
    columns = ", ".join(f"c{number} INT" for number in range(50))
    reads = [f"SELECT /* Query Hash: 0, query_id: {number} */ * FROM wide" for number in range(40)]
    send(kafka.brokers, audit_topic, records(f"CREATE TABLE wide ({columns})", *reads))
    catch_up(environment)
    monkeypatch.setattr(assignment, "MAX_COMMIT_ROWS", 500)
    settings, commits = Settings(kafka_brokers=kafka.brokers, kafka_topic=audit_topic), []
    counting, cluster = assignment.Counting(settings, driver, Options(), nullcontext, Suspect()), Cluster(settings)
    with closing(
        assignment.Assignment(settings, counting, cluster, cluster.describe(audit_topic), [0], Clock())
    ) as one:
        while one.committed[0] < 41:
            commits += filter(None, [one.step([41], [41])])
    assert [commit.queries for commit in commits] == [10] * 4
    assert driver.execute_query("MATCH ()-[q:QUERIED_BY]->() RETURN sum(q.queries)").records[0][0] == 40 * 51


def test_ingest_commits_them_in_parts_too(environment, driver, tmp_path, monkeypatch):
    columns = ", ".join(f"c{number} INT" for number in range(50))
    reads = [f"SELECT /* Query Hash: 0, query_id: {number} */ * FROM wide" for number in range(40)]
    (path := tmp_path / "fe.audit.log").write_bytes(b"\n".join(records(f"CREATE TABLE wide ({columns})", *reads)))
    sizes, write = [], ingest.readers.write
    monkeypatch.setattr(ingest, "MAX_COMMIT_ROWS", 700)
    monkeypatch.setattr(ingest.readers, "write", lambda tx, counts: sizes.append(counts.size) or write(tx, counts))
    for _ in range(2):
        assert CliRunner().invoke(cli, ["ingest", "--track-queries", str(path)], env=environment).exit_code == 0
        assert driver.execute_query("MATCH ()-[q:QUERIED_BY]->() RETURN sum(q.queries)").records[0][0] == 40 * 51
    assert 0 < max(sizes) <= 700


def test_a_query_on_which_the_process_dies_twice_is_given_up():
    suspect, fatal, counter = Suspect(), queried("SELECT town FROM shop"), new_counter()
    for _ in range(2):
        assert suspect.may_analyse(fatal) and suspect.blame()
    assert not suspect.blame()
    counter.may_analyse = suspect.may_analyse
    counter.count([fatal, queried("SELECT id FROM sale")])
    assert (counter.counts.counted, [code for _, code in counter.counts.notes]) == (1, ["too_large"])


def test_a_frozen_counter_is_reported_and_replaced(environment, driver, kafka, audit_topic, monkeypatch):
    send(kafka.brokers, audit_topic, [TABLE, *queries(2)])
    catch_up(environment)
    monkeypatch.setattr(process, "_RESTART_SECONDS", 0)
    health, settings = (
        Health(),
        Settings(
            kafka_brokers=kafka.brokers,
            kafka_topic=audit_topic,
            kafka_group=environment["LINEAGE_KAFKA_GROUP"],
            kafka_properties={"session.timeout.ms": "2000", "heartbeat.interval.ms": "300"},
            neo4j_uri=environment["LINEAGE_NEO4J_URI"],
            neo4j_password=environment["LINEAGE_NEO4J_PASSWORD"],
            merge_wait_seconds=0,
        ),
    )
    with closing(process.CountingProcess(settings, health, Clock(), False)) as counting:
        wait_for(lambda: counting.poll() or counted_queries(driver) == (2, 2))
        os.kill(counting._child.pid, signal.SIGSTOP)
        with monkeypatch.context() as impatient:
            impatient.setattr(process, "_FROZEN_SECONDS", 2)
            impatient.setattr(process, "_BEHIND_SECONDS", 1)
            wait_for(lambda: counting.poll() or health.why_unready())
        assert "stopped answering" in health.why_unready() and "seconds late" in health.all_well()
        send(kafka.brokers, audit_topic, queries(3, 2))
        catch_up(environment)
        wait_for(lambda: counting.poll() or (counted_queries(driver) == (5, 5) and not health.why_unready()))


def test_counts_are_exact_after_kills_with_two_processes_on_three_partitions(environment, driver, proxy):
    log = audit_log(seed=3, length=100)
    with closing(Rig(environment, driver, log, stretch=30, proxy=proxy, counts_queries=True)) as rig:
        rig.replicas.append(Replica(rig.environment))
        rig.feed()
        rig.replicas[0].wait_for(lambda: all(len(_shares(replica)) in (1, 2) for replica in rig.replicas))
        assert sorted(_shares(rig.replicas[0]) + _shares(rig.replicas[1])) == ["0", "1", "2"]
        for deliver in (True, False):
            sprung = proxy.at_next_commit(deliver=deliver, answer=False, after=b"MERGE (o:LineageQueryOffset")
            rig.feed()
            rig.replicas[0].wait_for(sprung.is_set)
        rig.kill_at_random()
        rig.finish()
        assert rig.queries_sent > 100


def _shares(replica):
    return [each.labels["partition"] for each in replica.samples() if each.name.endswith("query_lag_records")]


def test_a_query_waits_for_earlier_ddl_and_a_dead_counter_is_replaced(environment, driver, kafka, topic):
    create_topic(kafka.brokers, topic, 2)
    # Counted before the view is known, the query would not reach the column behind it.
    send(
        kafka.brokers, topic, [record("SELECT total FROM v", START + 9000), record("SELECT FROM v (", START + 9001)], 1
    )
    view = record("CREATE VIEW v AS SELECT amount AS total FROM dashboard.sales", START + 5000)
    send(kafka.brokers, topic, [TABLE, view], 0)
    with Replica(environment | BRISK, "--track-queries", "--merge-wait-seconds=1") as replica:
        replica.wait_for(lambda: replica.metric("counted_queries_total") == 2)
        assert (counted_queries(driver), replica.metric("unreadable_queries_total")) == ((1, 1), 1)
        assert [note.code for note in history(driver, lambda h: h.notes_on(["default_catalog.db.v"]))] == [
            "syntax_error"
        ]
        os.kill(replica.child("counting"), signal.SIGKILL)
        replica.wait_for(lambda: "counts queries" in replica.get("/readyz")[1])
        send(kafka.brokers, topic, queries(3))
        replica.wait_for(lambda: counted_queries(driver) == (4, 4) and replica.metric("query_lag_records") == 0)
        assert replica.metric("dead_letters_total") == 0
        replica.stop()


def test_behind_sift_queries_are_counted_in_the_source_topic(environment, driver, kafka, topic):
    create_topic(kafka.brokers, topic, 3)
    send(kafka.brokers, topic, [TABLE])
    for partition in range(3):
        send(kafka.brokers, topic, queries(100, 100 * partition), partition)
    copies, environment = f"{topic}-copies", environment | BRISK
    with ExitStack() as stack:
        sift = stack.enter_context(Replica(environment, f"--kafka-sifted-topic={copies}", subcommand="sift"))
        arguments = (f"--kafka-topic={copies}", "--track-queries", "--merge-wait-seconds=0.2")
        run = stack.enter_context(Replica(environment, *arguments))
        run.wait_for(lambda: counted_queries(driver) == (300, 300))
        assert (sift.metric("sifted_records_total", outcome="copied"), run.metric("consumed_records_total")) == (1, 1)


def test_lost_offsets_are_a_gap_and_a_console_copy_counts_once(environment, driver, kafka, audit_topic):
    first = queries(1)
    send(kafka.brokers, audit_topic, [TABLE, *first])
    catch_up(environment, "--track-queries")
    send(kafka.brokers, audit_topic, first)
    catch_up(environment, "--track-queries")
    send(
        kafka.brokers,
        audit_topic,
        [*queries(5, 1), *records("SHOW TABLES", start=START + HOUR), query(0, START + 2 * HOUR)],
    )
    admin = AdminClient({"bootstrap.servers": kafka.brokers})
    for request in admin.delete_records([TopicPartition(audit_topic, 0, 8)]).values():
        request.result()
    catch_up(environment, "--track-queries")
    assert counted_queries(driver) == (2, 2)
    assert history(driver, StoredQueries.watched) == [(START, START + 1000), (START + HOUR, START + 2 * HOUR)]
