"""`run` between a real Kafka and a real Neo4j."""

import json
import socket
import time

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions

from consumer.demo import sample
from consumer.query.graph import current_graph
from consumer.store import progress
from lineage_core.model.options import DAY, HOUR
from tests.consumer.pipeline.records import START, create_topic, record, records, send
from tests.consumer.pipeline.running import Replica, catch_up, command
from tests.consumer.pipeline.stored import empty, marker_keys, outcomes
from tests.dump import dump

TABLES = ["CREATE TABLE s (a INT, b INT)", "CREATE TABLE t (x INT, y INT)"]
JOB = "INSERT INTO t SELECT a, b + 1 FROM s"


def edges(driver):
    return {
        (e["source"].rpartition(".")[2], e["target"].rpartition(".")[2]) for e in current_graph(driver)["table_edges"]
    }


def test_the_graph_is_that_of_analyze_and_a_restart_changes_nothing(environment, driver, kafka, audit_topic):
    count = sample.send(kafka.brokers, audit_topic)
    catch_up(environment)
    analysed = json.loads(command(environment, "analyze", "--format=json", str(sample.LOG)).stdout)
    assert len(analysed["column_edges"]) > 20
    assert current_graph(driver) == analysed

    before = dump(driver)
    catch_up(environment)
    assert dump(driver) == before
    assert outcomes(driver).total() == count


def test_a_running_service_reports_what_it_did(environment, driver, kafka, audit_topic):
    log = records(*TABLES, JOB, JOB.replace("1", "2"), "INSERT INTO t SELECT * FROM unknown", "SELECT 1", "INSERT INTO")
    log += [
        log[2],
        b"2026-01-05 08:00:00.000Z INFO (main|1) [StarRocksFE.start():129] started",
        record(JOB, state="ERR"),
        record("?"),
        record(JOB, user="robot"),
        None,
    ]
    with Replica(environment, "--log-format=json", "--exclude-users=robot", "--metrics-tables=db.t,db.none") as replica:
        replica.wait_for(lambda: replica.get("/readyz") == (200, "ok\n"))
        send(kafka.brokers, audit_topic, log)
        replica.wait_until_consumed(len(log))
        counted = {s.labels["outcome"]: s.value for s in replica.samples() if "outcome" in s.labels and s.value}
        assert counted == outcomes(driver)
        once = dict.fromkeys(["irrelevant", "dead_letter", "duplicate", "failed", "withheld", "excluded"], 1)
        assert counted == once | {"applied": 5, "not_audit": 2}
        replica.wait_for(lambda: replica.metric("graph_nodes", label="Table") == 3)
        assert replica.metric("graph_edges", kind="table") == 2
        assert replica.metric("statements_total", kind="insert") == replica.metric("job_runs_total") == 3
        assert replica.metric("resolved_job_runs_total") == 2
        assert replica.metric("problems_total", code="unknown_schema") >= 1
        assert replica.metric("dead_letters_total", reason="syntax_error") == 1
        assert replica.metric("newest_event_timestamp_seconds", frontend="192.0.2.1") == START // 1000 + 6
        assert (replica.metric("leader"), replica.metric("ready"), replica.metric("lag_records")) == (1, 1, 0)
        for name in ("cache_hits_total", "cache_misses_total", "last_commit_timestamp_seconds"):
            assert replica.metric(name) > 0
        assert replica.metric("analysis_duration_seconds_count") == replica.metric("commit_duration_seconds_count") > 0
        replica.wait_for(lambda: any(s.value for s in replica.samples() if "table" in s.labels))
        written = {s.labels["table"]: s.value for s in replica.samples() if "table" in s.labels}
        assert written == {"default_catalog.db.t": START // 1000 + 4, "default_catalog.db.none": 0}
        replica.stop()
        with driver.session() as session:
            [last] = progress.read(session)
        assert (last.topic, last.records_behind, last.newest_event) == (audit_topic, 0, START + 6000)
        assert last.checked_at - 60_000 < last.caught_up_at <= last.checked_at <= time.time() * 1000
        assert json.loads(replica.log.splitlines()[-1])["message"] == "Stopped"

    group = Consumer({"bootstrap.servers": kafka.brokers, "group.id": environment["LINEAGE_KAFKA_GROUP"]})
    assert group.committed([TopicPartition(audit_topic, 0)], timeout=60)[0].offset == len(log)
    group.close()


def test_a_record_waits_for_an_earlier_one_on_an_idle_partition(environment, driver, kafka, topic):
    create_topic(kafka.brokers, topic, 2)
    create, rename = records("CREATE TABLE t AS SELECT a FROM s", "ALTER TABLE t RENAME u")
    with Replica(environment, "--merge-wait-seconds=600") as replica:
        send(kafka.brokers, topic, [rename], partition=0)
        replica.wait_for(lambda: replica.metric("newest_event_timestamp_seconds"))
        send(kafka.brokers, topic, [create, record("DROP TABLE other", START + 9000)], partition=1)
        replica.wait_until_consumed(2)
    assert edges(driver) == {("s", "u")}


def test_a_future_record_neither_stalls_its_partition_nor_freezes_its_table(environment, driver, kafka, topic):
    create_topic(kafka.brokers, topic, 3)

    def now():
        return round(time.time() * 1000)

    def keep_busy():
        send(kafka.brokers, topic, [record("TRUNCATE TABLE busy", now(), frontend="192.0.2.2")], partition=1)
        return ("sound", "t") in edges(driver)

    with Replica(environment, "--merge-wait-seconds=1") as replica:
        replica.wait_for(lambda: "Leading" in replica.log)
        ahead = now() + 3650 * DAY  # the shipper has the same wrong clock
        send(
            kafka.brokers, topic, [record("INSERT OVERWRITE t SELECT a FROM wrong", ahead)], timestamp=now() + HOUR // 2
        )
        replica.wait_for(lambda: replica.metric("clock_skew_seconds", frontend="192.0.2.1") > 3e8)
        send(kafka.brokers, topic, [record("INSERT OVERWRITE t SELECT a FROM sound", now())])
        replica.wait_for(keep_busy, interval=0.2)
        assert edges(driver) == {("sound", "t")}
        replica.wait_for(lambda: replica.metric("corrected_times_total") == 1)
        assert replica.metric("newest_event_timestamp_seconds", frontend="192.0.2.1") <= time.time()


def test_broken_and_failing_jobs_are_counted(environment, kafka, audit_topic):
    once, failing = "INSERT INTO backup SELECT b FROM s", "INSERT INTO u SELECT a FROM s"
    log = records(*TABLES, JOB, JOB, once, failing, "ALTER TABLE s DROP COLUMN b")
    send(kafka.brokers, audit_topic, [*log, record(failing, START + 9000, state="ERR")])
    with Replica(environment) as replica:
        replica.wait_for(lambda: replica.metric("failing_jobs") == 1)
        assert (replica.metric("broken_jobs"), replica.metric("records_total", outcome="failed")) == (1, 1)


def test_a_standby_takes_over_from_a_leader_that_stops(environment, driver, kafka, audit_topic):
    with Replica(environment) as first, Replica(environment) as second:
        first.wait_for(lambda: "Standing by" in first.log + second.log and "Leading" in first.log + second.log)
        send(kafka.brokers, audit_topic, records(*TABLES))
        catch_up(environment)  # as a third replica, it waits for whichever leads
        assert outcomes(driver).total() == 2
        first.wait_for(lambda: first.metric("leader") + second.metric("leader") == 1)
        leader, standby = (first, second) if first.metric("leader") else (second, first)
        assert standby.get("/readyz")[0] == 200
        leader.stop()
        send(kafka.brokers, audit_topic, [record(JOB, START + 9000)])
        standby.wait_for(lambda: edges(driver) == {("s", "t")})


def test_without_neo4j_it_reads_a_bounded_amount_and_resumes(environment, driver, kafka, topic, proxy):
    create_topic(kafka.brokers, topic)
    padding = b"|Unknown=" + b"x" * 200_000
    with Replica(environment, f"--neo4j-uri={proxy.uri}") as replica:
        replica.wait_for(lambda: "Leading" in replica.log)
        proxy.is_open = False
        replica.wait_for(lambda: replica.get("/readyz")[0] == 503)
        assert "cannot reach Neo4j" in replica.get("/readyz")[1]
        before = replica.metric("process_resident_memory_bytes")
        send(kafka.brokers, topic, (record("DROP TABLE t", START + n * 1000) + padding for n in range(2000)))
        retries = replica.metric("retries_total", server="neo4j")
        replica.wait_for(lambda: replica.metric("retries_total", server="neo4j") > retries + 2)
        assert replica.metric("process_resident_memory_bytes") - before < 250e6  # reading it all would take 400 MB
        assert (replica.get("/healthz")[0], replica.metric("leader"), replica.metric("lag_records")) == (200, 1, 2000)
        proxy.is_open = True
        replica.wait_until_consumed(2000)
        assert replica.metric("dead_letters_total") == 0
        replica.wait_for(lambda: replica.get("/readyz")[0] == 200)


def test_it_follows_a_late_topic_new_partitions_and_an_emptied_graph(environment, driver, kafka, topic):
    with Replica(environment, "--merge-wait-seconds=0") as replica:
        replica.wait_for(lambda: f"no topic {topic}" in replica.get("/readyz")[1])
        create_topic(kafka.brokers, topic)
        send(kafka.brokers, topic, records(*TABLES))
        replica.wait_until_consumed(2)
        admin = AdminClient({"bootstrap.servers": kafka.brokers})
        admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
        replica.wait_for(lambda: len(admin.list_topics(topic).topics[topic].partitions) == 2)
        send(kafka.brokers, topic, [record(JOB, START + 9000)], partition=1)
        replica.wait_until_consumed(3)
        before = dump(driver)
        empty(driver)
        replica.wait_until_consumed(6)
    assert dump(driver) == before


def test_offsets_lost_to_retention_are_reported_and_passed(environment, driver, kafka, audit_topic):
    send(kafka.brokers, audit_topic, records(*TABLES))
    catch_up(environment)
    send(kafka.brokers, audit_topic, records("SELECT 1", "SELECT 2", "SELECT 3", JOB, start=START + 9000))
    admin = AdminClient({"bootstrap.servers": kafka.brokers})
    for request in admin.delete_records([TopicPartition(audit_topic, 0, 5)]).values():
        request.result()
    assert "out of range" in command(environment, "offsets", "show").stdout
    with Replica(environment) as replica:
        replica.wait_until_consumed(1)
        assert replica.metric("lost_records_total") == 3
        assert replica.metric("last_loss_timestamp_seconds") > 0
        assert "deleted offsets 2 to 4" in replica.log
    assert marker_keys(driver) == ["lost_offsets"]
    assert edges(driver) == {("s", "t")}


def test_a_transactional_producer_s_aborted_records_and_markers_are_passed(environment, driver, kafka, audit_topic):
    producer = Producer({"bootstrap.servers": kafka.brokers, "transactional.id": audit_topic, "log_level": 0})
    producer.init_transactions(60)
    for sql, end in ((JOB, producer.commit_transaction), ("INSERT INTO u SELECT a FROM s", producer.abort_transaction)):
        producer.begin_transaction()
        producer.produce(audit_topic, record(sql))
        producer.flush()
        end(60)
    catch_up(environment)
    assert edges(driver) == {("s", "t")}


def test_an_open_kafka_transaction_holds_back_no_other_partition(environment, driver, kafka, topic):
    create_topic(kafka.brokers, topic, 2)
    producer = Producer({"bootstrap.servers": kafka.brokers, "transactional.id": topic, "log_level": 0})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(topic, record("INSERT INTO u SELECT a FROM s"), partition=0)
    producer.flush()
    send(kafka.brokers, topic, [record(JOB)], partition=1)
    catch_up(environment)
    producer.commit_transaction(60)  # which fails if the run ended only because the transaction timed out
    assert edges(driver) == {("s", "t")}


def test_mistakes_in_the_settings_are_one_line_each(environment, kafka, topic):
    def refusal(*arguments):
        (line,) = command(environment, "run", "--until-caught-up", *arguments, status=2).stderr.splitlines()
        return line

    assert f"no topic {topic}" in refusal()
    create_topic(kafka.brokers, topic)
    assert "no.such" in refusal("--kafka-property=no.such=1")
    assert "must differ" in refusal(f"--kafka-dead-letter-topic={topic}")
    assert "LINEAGE_NEO4J_PASSWORD" in refusal("--neo4j-password=wrong")
    assert "LINEAGE_NEO4J_DATABASE" in refusal("--neo4j-database=absent")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "LINEAGE_METRICS_PORT" in refusal(f"--metrics-port={taken.getsockname()[1]}")
