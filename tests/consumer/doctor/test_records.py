"""Each thing that can happen to records on their way, read from a real topic."""

import json
import re
import time

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from consumer.kafka.sift_progress import origin_headers
from consumer.settings import Settings
from lineage_core.model.options import HOUR
from tests.consumer.doctor.visiting import Visit
from tests.consumer.pipeline.records import create_topic, record, records, send

JOB = "INSERT INTO t SELECT a FROM s"
COMMENTED = record("INSERT INTO t SELECT a FROM s -- and the archive\n UNION ALL SELECT a FROM old")


@pytest.fixture
def visit(environment, kafka, topic):
    create_topic(kafka.brokers, topic, 2)

    def after_sending(values, *flags, **settings):
        send(kafka.brokers, topic, values)
        return Visit(environment, *flags, **settings)

    return after_sending


def test_it_names_the_formats_and_the_share_that_yields_lineage(visit):
    wrapped = [json.dumps({"@metadata": {}, "message": value.decode()}) for value in records(JOB, *["SELECT 1"] * 2)]
    seen = visit([*wrapped, record(JOB, state="ERR"), record("SHOW TABLES")])
    assert seen.said("ok", "Records") == [
        "the newest 5 messages: filebeat/file/text (3), file/text (2)",
        "1 of 5 records (20.0%) would yield lineage",
    ]
    assert not seen.said("warning", "Records") + seen.said("failed", "Records")


def test_it_reads_only_the_newest_and_moves_no_offset(visit, environment, kafka, topic):
    with Consumer({"bootstrap.servers": kafka.brokers, "group.id": environment["LINEAGE_KAFKA_GROUP"]}) as member:
        member.commit(offsets=[TopicPartition(topic, 0, 1)], asynchronous=False)
        seen = visit([b"junk"] * 5 + records(JOB, JOB), "--sample=2")
        seen.expect("ok", "Records", "2 of 2 records")
        assert member.committed([TopicPartition(topic, 0)], timeout=60)[0].offset == 1


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([record(JOB).partition(b" FROM")[0]], ["1 record cut off", "offset 0", "size limits"]),
        (COMMENTED.split(b"\n"), ["cannot be decoded", "join multi-line records", "offset 1"]),
        ([COMMENTED.replace(b"\n", b" ")], ["flattened", "keep line breaks"]),
        (records("?", "?"), ["2 records with the SQL withheld", "enable_audit_sql"]),
        (records("", ""), ["2 records with empty SQL", "one statement in each request"]),
        (records("INSERT INTO t SELECT replace(b, '\\\\', '#') FROM s\n"), ["StarRocks damaged", "backslash"]),
        ([record("INSERT INTO t SELECT 'private' FROM FROM")], ["not understood", "line 1", "upgrade"]),
        ([b"\x92\xd7\x00\x01\x02\x81\xa3log\x00"], ["cannot be decoded", "msgpack"]),
        ([b'{"order": 1}', None], ["no StarRocks audit record", "LINEAGE_KAFKA_TOPIC"]),
        ([record(JOB + " WHERE a > 0" + " + 1" * 1000)], ["too large", "LINEAGE_MAX_RECORD_BYTES"]),
    ],
    ids=["cut", "split", "flattened", "withheld", "empty", "damaged", "unreadable", "binary", "foreign", "large"],
)
def test_lost_lineage_is_a_failure_with_its_fix(visit, values, words):
    seen = visit(values, max_record_bytes=4000)
    seen.expect("failed", "Records", *words)
    assert "private" not in seen.output


def test_a_rare_loss_is_only_a_warning(visit):
    seen = visit(records(*[JOB] * 20, "?"))
    seen.expect("warning", "Records", "1 record with the SQL withheld")
    assert seen.status == 0


def test_an_empty_topic(visit):
    visit([]).expect("warning", "Records", "is empty", "start a shipper")


def test_nothing_but_queries_or_excluded_users(visit):
    visit([record("SELECT 1")]).expect("warning", "Records", "0 of 1", "--sample")
    visit([record(JOB)], exclude_users="e*").expect("warning", "Records", "0 of 2", "LINEAGE_EXCLUDE_USERS")


def test_a_frontend_spread_over_partitions(visit, kafka, topic):
    send(kafka.brokers, topic, [record("SELECT 1", frontend="192.0.2.2")], partition=1)
    assert not visit([record(JOB)]).said("warning", "Records")
    visit([record("SELECT 2", frontend="192.0.2.2")]).expect("warning", "Records", "192.0.2.2", "key the messages")


@pytest.mark.parametrize(("hours", "zone", "words"), [(8, "+08:00", "8.0 h ahead"), (-5, "-05:00", "5.0 h behind")])
def test_local_times_that_are_taken_for_utc(visit, hours, zone, words):
    local = record(JOB, int(time.time() * 1000) + hours * HOUR)
    without_zone = re.sub(rb"Z \[query\] \|Timestamp=\d+", b" [query] ", local)
    visit([without_zone]).expect("warning", "Records", words, "LINEAGE_TIME_ZONE")
    assert not visit([], time_zone=zone).said("warning", "Records")


def test_one_frontend_whose_clock_is_ahead(visit):
    now = int(time.time() * 1000)
    seen = visit([record(JOB, now), record(JOB, now), record(JOB, now + HOUR, frontend="192.0.2.2")])
    [said] = seen.said("warning", "Records")
    assert said.startswith("the clock of the frontend 192.0.2.2 is 60 min ahead")


def test_queries_are_checked_only_when_they_are_tracked(visit):
    assert not visit([record(JOB)]).said("warning", "Queries")
    visit([], "--track-queries").expect("warning", "Queries", "no query")
    good, bad = (record(sql, state="EOF") for sql in ("SELECT a FROM s", "SELECT 'private' FROM s WHERE WHERE"))
    seen = visit([good, bad], "--track-queries")
    seen.expect("ok", "Queries", "1 reader")
    seen.expect("warning", "Queries", "1 of them cannot be read", "WHERE")
    assert "private" not in seen.output


def test_behind_sift_the_queries_are_looked_for_in_its_source(visit, kafka, topic):
    create_topic(kafka.brokers, f"{topic}-jobs")
    producer = Producer({"bootstrap.servers": kafka.brokers})
    producer.produce(f"{topic}-jobs", record(JOB), headers=origin_headers(Settings(kafka_topic=topic)))
    assert producer.flush(60) == 0
    seen = visit([record("SELECT a FROM s", state="EOF")], "--track-queries", kafka_topic=f"{topic}-jobs")
    seen.expect("ok", "Queries", "1, from 1 reader")


def test_a_topic_that_has_gone_quiet(visit, kafka, topic):
    then = int(time.time() * 1000) - 3 * HOUR
    producer = Producer({"bootstrap.servers": kafka.brokers})
    producer.produce(topic, record(JOB, then), timestamp=then)
    assert producer.flush(60) == 0
    visit([]).expect("warning", "Records", "3 h ago", "shippers are running")
