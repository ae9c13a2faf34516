"""The topic's partitions read like log files, so that `rebuild` can merge them with files by time."""

from collections.abc import Iterator

from confluent_kafka import Message

from consumer.audit.decoder import Decoded, Decoder
from consumer.audit.ordering import in_order
from consumer.audit.prefilter import is_plain_query
from consumer.files.logs import Fault
from consumer.kafka.cluster import Cluster
from consumer.kafka.ranges import messages_between
from consumer.kafka.reader import arrival
from consumer.runtime.clock import wall_time
from consumer.settings import Settings
from lineage_core.model.events import Event


class TopicLog:
    """Holds the records that the topic had when this object was made. Any call may raise KafkaUnavailable."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._decoder = Decoder(settings)
        cluster = Cluster(settings)
        self.topic = cluster.describe(settings.kafka_topic)
        self._starts, self._ends = cluster.starts(self.topic), cluster.ends(self.topic)
        self.offsets = dict(enumerate(self._starts))
        """By partition, where `run` should go on after `events`."""

    def whole_since(self) -> int | None:
        """Find the time from which Kafka has deleted nothing. None if the topic holds no audit record."""
        firsts = {number: first for number in self.offsets if (first := self._first_time(number)) is not None}
        trimmed = [first for number, first in firsts.items() if self._starts[number]]
        if not trimmed and any(self._starts):
            trimmed = list(firsts.values())  # a partition has lost all of its records
        return max(trimmed) if trimmed else min(firsts.values(), default=None)

    def events(self, partition: int, until: int) -> Iterator[Event | Fault]:
        """Yield the partition's statements up to the first one that is later than `until`."""
        for item in in_order(self._items(partition), wall_time(), is_lasting=True):
            if isinstance(item, int):
                self.offsets[partition] = item
            elif isinstance(item, Event) and item.time > until:
                return
            else:
                yield item

    def _items(self, partition: int) -> Iterator[Event | Fault | int]:
        """Yield what each message holds, with its offset before that and the next offset after it."""
        for message in self._messages(partition):
            value, offset = message.value() or b"", message.offset() or 0
            if is_plain_query(value):
                continue
            yield offset
            place = f"{self.topic.name} partition {partition}:{offset}"
            for decoded in self._decode(message):
                if decoded.problem is not None:
                    yield Fault(decoded.problem, place)
                elif decoded.event is not None:
                    decoded.event.place = place
                    yield decoded.event
            yield offset + 1

    def _first_time(self, partition: int) -> int | None:
        parts = map(self._decode, self._messages(partition))
        return next((decoded.time for found in parts for decoded in found if decoded.format), None)

    def _decode(self, message: Message) -> list[Decoded]:
        return self._decoder.decode(message.value() or b"", arrival(message, wall_time()))

    def _messages(self, partition: int) -> Iterator[Message]:
        return messages_between(self._settings, self.topic.name, {partition: self._starts[partition]}, self._ends)
