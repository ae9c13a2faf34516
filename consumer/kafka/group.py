"""Membership of a consumer group, which shares a topic's partitions among the replicas."""

import logging
from collections.abc import Mapping
from contextlib import suppress

from confluent_kafka import OFFSET_END, Consumer, KafkaError, KafkaException, TopicPartition

from consumer.errors import UserError
from consumer.kafka.config import consumer_config
from consumer.kafka.errors import new_client
from consumer.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)


class GroupMember:
    """It reads nothing. Two members may both claim a partition for a while; the offsets in Neo4j settle that."""

    def __init__(self, settings: KafkaSettings, topic: str, group: str) -> None:
        self.partitions: set[int] = set()
        self.has_joined = False
        self._topic = topic
        self._group = group
        # The refresh is how the group learns that a deleted topic is back.
        config = consumer_config(settings, {"topic.metadata.refresh.interval.ms": 3000})
        self._consumer = new_client(
            Consumer, config | {"group.id": group, "partition.assignment.strategy": "cooperative-sticky"}
        )
        self._consumer.subscribe([self._topic], on_assign=self._gain, on_revoke=self._lose, on_lost=self._lose)

    def poll(self) -> None:
        """Brings `partitions` up to date. A replica that does not call it for five minutes loses its place."""
        message = self._consumer.poll(0)
        if message is None or (error := message.error()) is None:
            return
        if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
            raise UserError(f"Kafka denies access to the group {self._group}: grant this user Read on it")
        if error.code() == KafkaError.INCONSISTENT_GROUP_PROTOCOL:
            raise UserError(f"another program uses the Kafka group {self._group}: set LINEAGE_KAFKA_GROUP")
        if error.fatal() or error.code() == KafkaError._FATAL:
            raise UserError(f"Kafka put this replica out of the group {self._group}: {error.str()}")
        if error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
            log.warning("In the Kafka group %s: %s", self._group, error.str())

    def publish(self, offsets: Mapping[int, int]) -> None:
        """Copy each partition's offset to the group, for lag tools. Nothing of ours reads them back."""
        partitions = [TopicPartition(self._topic, number, offset) for number, offset in offsets.items()]
        with suppress(KafkaException):
            self._consumer.commit(offsets=partitions, asynchronous=True)

    def close(self) -> None:
        """Leave the group, so that another member takes over at once."""
        with suppress(KafkaException):
            self._consumer.close()

    def _gain(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.incremental_assign([TopicPartition(p.topic, p.partition, OFFSET_END) for p in partitions])
        consumer.pause(partitions)
        self.has_joined = True
        self.partitions |= {p.partition for p in partitions}

    def _lose(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.partitions -= {p.partition for p in partitions}
