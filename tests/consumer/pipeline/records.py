"""Audit records as a frontend writes them, and a way into Kafka for them."""

import uuid
from datetime import UTC, datetime

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

START = 1_767_600_000_000  # 2026-01-05 08:00 UTC


def record(sql, time=START, *, query_id=None, database="db", user="etl", state=None, frontend="192.0.2.1", port=50407):
    """One fe.audit.log record, as bytes, of a statement that ended at `time` (milliseconds)."""
    is_query = sql.lstrip()[:6].upper() == "SELECT"
    query_id = query_id or uuid.uuid5(uuid.NAMESPACE_OID, f"{frontend} {time} {sql}")
    written = datetime.fromtimestamp(time // 1000, UTC)
    return (
        f"{written:%Y-%m-%d %H:%M:%S}.{time % 1000:03}Z [query] |Timestamp={time - 20}|Client=192.0.2.11:{port}"
        f"|User={user}|AuthorizedUser='{user}'@'%'|ResourceGroup=default_wg|Catalog=default_catalog|Db={database}"
        f"|State={state or ('EOF' if is_query else 'OK')}|ErrorCode=|Time=20|ScanBytes=4096|ScanRows=100|ReturnRows=0"
        f"|StmtId=1|QueryId={query_id}|IsQuery={str(is_query).lower()}|feIp={frontend}|Stmt={sql}|Digest="
        "|Warehouse=default_warehouse|IsForwardToLeader=false"
    ).encode()


def records(*statements, start=START, step=1000, **fields):
    return [record(sql, start + step * number, **fields) for number, sql in enumerate(statements)]


def create_topic(brokers, topic, partitions=1, replicas=-1, **config):
    """Write `max_message_bytes` for max.message.bytes."""
    admin = AdminClient({"bootstrap.servers": brokers, "log_level": 0})
    config = {name.replace("_", "."): str(value) for name, value in config.items()}
    admin.create_topics([NewTopic(topic, partitions, replicas, config=config)])[topic].result()


def send(brokers, topic, values, partition=0, timestamp=0):
    """Returns once Kafka holds them all, in order."""
    errors = []
    config = {"bootstrap.servers": brokers, "enable.idempotence": True, "message.max.bytes": 1 << 26, "log_level": 0}
    producer = Producer(config | {"on_delivery": lambda error, _: error and errors.append(error)})
    for number, value in enumerate(values, 1):
        producer.produce(topic, value, partition=partition, timestamp=timestamp)
        if number % 20_000 == 0:
            producer.flush()
    assert producer.flush(120) == 0
    assert not errors, errors[0]


def read_all(brokers, topic, partition=0):
    """The messages that a partition holds now."""
    config = {"bootstrap.servers": brokers, "group.id": "unused", "enable.auto.commit": False, "log_level": 0}
    consumer = Consumer(config | {"enable.partition.eof": True, "fetch.wait.max.ms": 10})
    try:
        consumer.assign([TopicPartition(topic, partition, -2)])
        messages = []
        while (message := consumer.poll(60)).error() is None:
            messages.append(message)
        assert message.error().name() == "_PARTITION_EOF", message.error()
        return messages
    finally:
        consumer.close()
