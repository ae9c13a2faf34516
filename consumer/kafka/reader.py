"""Reading partitions of a topic from given offsets, outside any group."""

import logging
from collections.abc import Mapping
from threading import Thread

from confluent_kafka import Consumer, Message, TopicPartition

from consumer.kafka.config import consumer_config
from consumer.kafka.errors import new_client
from consumer.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

BATCH = 2000
_WAIT_SECONDS = 0.05
_CLOSE_SECONDS = 5


class Reader:
    def __init__(self, settings: KafkaSettings, topic: str, offsets: Mapping[int, int]) -> None:
        self._topic = topic
        self._paused: set[int] = set()
        # A partition can end in transaction markers, which only the end-of-partition event steps over.
        fixed = {"enable.partition.eof": True, "auto.offset.reset": "error"}
        self._consumer = new_client(Consumer, consumer_config(settings) | fixed)
        self._consumer.assign([TopicPartition(topic, number, offset) for number, offset in offsets.items()])

    def read(self) -> list[Message]:
        """Records and error events, after a short wait at most. librdkafka buffers a bounded amount between calls."""
        return self._consumer.consume(BATCH, _WAIT_SECONDS)

    def restart(self, partition: int, offset: int) -> None:
        """An offset out of range stops a partition's fetching until this is called."""
        self.hold(partition, False)
        self._consumer.incremental_unassign([TopicPartition(self._topic, partition)])
        self._consumer.incremental_assign([TopicPartition(self._topic, partition, offset)])

    def is_held(self, partition: int) -> bool:
        return partition in self._paused

    def hold(self, partition: int, held: bool) -> None:
        """Stop or resume fetching one partition."""
        if held != self.is_held(partition):
            self._paused ^= {partition}
            (self._consumer.pause if held else self._consumer.resume)([TopicPartition(self._topic, partition)])

    def close(self) -> None:
        """Gives up waiting, since librdkafka can hang while closing after its topic was deleted."""
        closing = Thread(target=self._consumer.close, daemon=True)
        closing.start()
        closing.join(_CLOSE_SECONDS)
        if closing.is_alive():
            log.warning("A Kafka client for %s did not close, and is left behind", self._topic)


def arrival(message: Message, now: int) -> int:
    """Return the message's timestamp, or `now` if it has none."""
    timestamp = message.timestamp()[1]
    return timestamp if timestamp > 0 else now
