"""Choosing one replica to lead: whichever the consumer group gives partition 0."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from confluent_kafka import OFFSET_END, Consumer, KafkaError, KafkaException, TopicPartition

from consumer.errors import UserError
from consumer.kafka.config import consumer_config
from consumer.kafka.errors import new_client
from consumer.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)


class Election:
    """A member of the group that reads nothing. Two may both think they lead for a while; the offsets settle that."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.is_leader = False
        self.has_joined = False
        self._topic = settings.kafka_topic
        self._group = settings.kafka_group
        # The refresh is how the group learns that a deleted topic is back.
        config = consumer_config(settings, {"topic.metadata.refresh.interval.ms": 3000})
        self._consumer = new_client(Consumer, config | {"partition.assignment.strategy": "cooperative-sticky"})
        self._consumer.subscribe([self._topic], on_assign=self._gain, on_revoke=self._lose, on_lost=self._lose)

    def poll(self) -> None:
        """Brings `is_leader` up to date. A replica that does not call it for five minutes loses its place."""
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

    def publish(self, offsets: Sequence[int]) -> None:
        """Copy each partition's offset to the group, for lag tools. Nothing of ours reads them back."""
        partitions = [TopicPartition(self._topic, number, offset) for number, offset in enumerate(offsets)]
        with suppress(KafkaException):
            self._consumer.commit(offsets=partitions, asynchronous=True)

    def close(self) -> None:
        """Leave the group, so that a standby takes over at once."""
        with suppress(KafkaException):
            self._consumer.close()

    def _gain(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.incremental_assign([TopicPartition(p.topic, p.partition, OFFSET_END) for p in partitions])
        consumer.pause(partitions)
        self.has_joined = True
        self.is_leader |= any(p.partition == 0 for p in partitions)

    def _lose(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.is_leader &= all(p.partition != 0 for p in partitions)
