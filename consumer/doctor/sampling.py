"""A topic's newest records, read without joining a group or moving an offset."""

import time
from contextlib import closing
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, TopicPartition

from consumer.errors import UserError
from consumer.kafka.cluster import Cluster
from consumer.kafka.config import consumer_config
from consumer.kafka.errors import new_client
from consumer.kafka.sift_progress import origin_of
from consumer.settings.kafka import KafkaSettings

_MAX_BYTES = 256 * 1024 * 1024
_MAX_SECONDS = 30


class SampledMessage(NamedTuple):
    partition: int
    offset: int
    timestamp: int
    value: bytes
    sifted_from: str | None = None
    """The topic that `sift` copied it from."""


def newest_records(settings: KafkaSettings, cluster: Cluster, count: int) -> list[SampledMessage]:
    """About `count` of them, shared evenly among the partitions that hold any, each partition in its order."""
    topic = cluster.describe(settings.kafka_topic)
    starts, ends = cluster.starts(topic), cluster.ends(topic)
    unread = {number for number in range(topic.partitions) if starts[number] < ends[number]}
    if not unread:
        return []
    share = max(1, count // len(unread))
    config = consumer_config(settings) | {"enable.partition.eof": True, "auto.offset.reset": "earliest"}
    records: list[SampledMessage] = []
    size, give_up = 0, time.monotonic() + _MAX_SECONDS
    with closing(new_client(Consumer, config)) as consumer:
        consumer.assign([TopicPartition(topic.name, n, max(starts[n], ends[n] - share)) for n in unread])
        while unread and size < _MAX_BYTES and time.monotonic() < give_up:
            if (message := consumer.poll(0.5)) is None:
                continue
            partition, offset, error = message.partition() or 0, message.offset() or 0, message.error()
            if error is not None and error.code() != KafkaError._PARTITION_EOF:
                raise UserError(f"cannot read {topic.name} ({error.str()}): check the user's rights and Kafka's log")
            if error is None and offset < ends[partition]:
                origin, value = origin_of(message), message.value() or b""
                records.append(
                    SampledMessage(partition, offset, message.timestamp()[1], value, origin[0] if origin else None)
                )
                size += len(records[-1].value)
            if error is not None or offset + 1 >= ends[partition]:
                unread.discard(partition)
    if unread and not records:
        raise UserError(f"Kafka sent no record of {topic.name} in time: check Kafka's log and any fetch properties")
    return records
