"""No shipper is run here. Their patterns are, by Python, and their Kafka properties by librdkafka."""

import re
from fnmatch import fnmatchcase

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from consumer.settings import Settings
from tests.deploy.files import read_yaml

(FILEBEAT_INPUT,) = (FILEBEAT := read_yaml("shippers/filebeat.yml"))["filebeat.inputs"]
(FLUENT_BIT_OUTPUT,) = (FLUENT_BIT := read_yaml("shippers/fluent-bit.yaml"))["pipeline"]["outputs"]
VECTOR = read_yaml("shippers/vector.yaml")

PREFIXES = [
    "2023-10-26 14:45:41,430 [query] ",
    "2026-01-05 10:00:01.250+08:00 [slow_query] ",
    "2026-01-05 10:00:01.250Z [query] ",
    "2026-01-05 10:00:01.250Z INFO (AuditEventProcessor|73) [AuditLog.log():68] ",
]
STATEMENTS = [
    "INSERT INTO t SELECT a FROM s",
    "INSERT INTO t -- daily\n SELECT a FROM s -- end\n",
    "INSERT INTO t SELECT '\n\n2026-01-05 10:00:01.250 is a time\n{\"a\": 1}' FROM s",
]
RECORDS = [
    *(f"{prefix}|State=OK|Stmt={sql}|Digest=" for prefix in PREFIXES for sql in STATEMENTS),
    f'{PREFIXES[2]}{{"State":"OK","Stmt":"SELECT 1"}}',
    '{"@timestamp":"2026-01-05 02:00:01.250Z","level":"INFO","message":"|State=OK|Stmt=SELECT 1|Digest="}',
]


def filebeat(line):
    rule = FILEBEAT_INPUT["parsers"][0]["multiline"]
    assert rule["match"] == "after"
    return bool(re.search(rule["pattern"], line)) == rule["negate"]


def fluent_bit(line):
    start, more = (bool(re.search(rule["regex"][1:-1], line)) for rule in FLUENT_BIT["multiline_parsers"][0]["rules"])
    assert start != more
    return start


def vector(line):
    rule = VECTOR["sources"]["audit_log"]["multiline"]
    assert (rule["mode"], rule["start_pattern"]) == ("halt_before", rule["condition_pattern"])
    return re.search(rule["condition_pattern"], line)


@pytest.mark.parametrize("starts_a_record", [filebeat, fluent_bit, vector])
def test_the_pattern_joins_lines_into_the_records_that_were_written(starts_a_record):
    joined = []
    for line in "\n".join(RECORDS).split("\n"):
        joined.append(line if starts_a_record(line) else f"{joined.pop()}\n{line}")
    assert joined == RECORDS


def test_a_rotated_file_is_read_to_its_end_and_only_once():
    log = "/opt/starrocks/fe/log/fe.audit.log"
    files = [log, f"{log}.20260105-1", f"{log}.20260104-1.gz", "/opt/starrocks/fe/log/fe.log"]

    def matching(patterns):
        return {file for file in files for pattern in patterns if fnmatchcase(file, pattern)}

    [compressed] = FILEBEAT_INPUT["prospector.scanner.exclude_files"]
    source, [tail] = VECTOR["sources"]["audit_log"], FLUENT_BIT["pipeline"]["inputs"]
    assert {file for file in matching(FILEBEAT_INPUT["paths"]) if not re.search(compressed, file)} == set(files[:2])
    assert matching(source["include"]) - matching(source["exclude"]) == set(files[:2])
    assert matching([tail["path"]]) == {log}
    assert tail["rotate_wait"] >= 3600


def test_each_writes_to_the_default_topic_and_sends_nothing_too_large_to_read():
    settings, sink = Settings(), VECTOR["sinks"]["kafka"]
    assert FILEBEAT["output.kafka"]["topic"] == FLUENT_BIT_OUTPUT["topics"] == sink["topic"] == settings.kafka_topic
    limits = (
        FILEBEAT["output.kafka"]["max_message_bytes"],
        FLUENT_BIT_OUTPUT["rdkafka.message.max.bytes"],
        int(sink["librdkafka_options"]["message.max.bytes"]),
    )
    assert set(limits) == {settings.max_record_bytes}


@pytest.mark.parametrize(
    "properties",
    [
        {key.removeprefix("rdkafka."): value for key, value in FLUENT_BIT_OUTPUT.items() if key.startswith("rdkafka.")},
        VECTOR["sinks"]["kafka"]["librdkafka_options"],
    ],
    ids=["fluent-bit", "vector"],
)
def test_librdkafka_delivers_a_ten_megabyte_record_with_their_properties(kafka, topic, properties):
    client = {"bootstrap.servers": kafka.brokers}
    admin = AdminClient(client)
    admin.create_topics([NewTopic(topic, 1, config={"max.message.bytes": "16777216"})])[topic].result(60)
    producer = Producer(client | properties)
    producer.produce(topic, record := b"x" * 10_000_000)
    assert producer.flush(60) == 0
    with Consumer(client | {"group.id": topic}) as consumer:
        consumer.assign([TopicPartition(topic, 0, 0)])
        assert consumer.poll(60).value() == record
