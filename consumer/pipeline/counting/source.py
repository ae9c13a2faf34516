"""The queries of some partitions, read from given offsets and never past the limits that the caller sets."""

import logging
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from confluent_kafka import KafkaError, Message

from consumer.audit.decoder import Decoder
from consumer.audit.ordering import not_after_arrival
from consumer.audit.prefilter import is_lone_insert
from consumer.kafka.reader import BATCH, Reader
from consumer.runtime.clock import Clock
from consumer.settings import Settings
from consumer.store.query_offsets import QueryOffset
from lineage_core.model.events import Event

log = logging.getLogger(__name__)

_HELD_BYTES = 16_000_000
_STRETCH = 10_000
_NAP_SECONDS = 0.05


class OutOfRange(Exception):
    """Kafka no longer holds a partition's next record."""


class Stretch(NamedTuple):
    """Consecutive records of one partition."""

    partition: int
    queries: list[Event]
    offsets: list[int]
    """The offset of each query's message. One message can hold several."""
    end: QueryOffset

    def split(self, count: int) -> tuple[QueryOffset, "Stretch"]:
        """Return the place after the first `count` queries, which must end a message, and the rest."""
        last = self.queries[count - 1]
        place = self.end._replace(offset=self.offsets[count - 1] + 1, time=last.time, last_key=last.key)
        return place, self._replace(queries=self.queries[count:], offsets=self.offsets[count:])


class QuerySource:
    def __init__(self, settings: Settings, topic: str, places: Mapping[int, QueryOffset], clock: Clock) -> None:
        self._places = dict(places)
        """By partition, the place after all that `read` has given."""
        self._clock = clock
        self._decoder = Decoder(settings, track_queries=True)
        self._held: dict[int, list[Message]] = {number: [] for number in places}
        self._held_bytes = 0
        self._ends_seen = dict.fromkeys(places, 0)
        """A partition can end in transaction markers, which only the end-of-partition event steps over."""
        self._reader = Reader(settings, topic, {number: place.offset for number, place in places.items()})

    def read(self, limits: Sequence[int]) -> list[Stretch]:
        """Return the next records, waiting only briefly. Raises OutOfRange."""
        if not any(held and _offset(held[0]) < limits[number] for number, held in self._held.items()):
            if self._held_bytes >= _HELD_BYTES:
                self._clock.sleep(_NAP_SECONDS)
            # Much of the cost of counting is for each shape in a stretch, so long stretches are cheaper.
            for _ in range(_STRETCH // BATCH):
                if self._held_bytes >= _HELD_BYTES or self._fetch() < BATCH:
                    break
        return self._release(limits)

    def close(self) -> None:
        self._reader.close()

    def _fetch(self) -> int:
        messages = self._reader.read()
        if any(map(Message.error, messages)):
            messages = [message for message in messages if self._is_record(message)]
        self._held_bytes += sum(map(len, messages))
        for partition, run in groupby(messages, Message.partition):
            self._held[partition or 0].extend(run)
        return len(messages)

    def _is_record(self, message: Message) -> bool:
        error = message.error()
        if error is None:
            return True
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            raise OutOfRange
        if error.code() == KafkaError._PARTITION_EOF:
            self._ends_seen[message.partition() or 0] = message.offset() or 0
        else:
            log.debug("While reading queries: %s", error.str())
        return False

    def _release(self, limits: Sequence[int]) -> list[Stretch]:
        stretches = []
        for number, held in self._held.items():
            count = min(_STRETCH, bisect_left(held, limits[number], key=_offset))
            run = held[:count]
            del held[:count]
            self._held_bytes -= sum(map(len, run))
            passed = min(limits[number], _offset(held[0]) if held else self._ends_seen[number])
            passed = max(passed, _offset(run[-1]) + 1) if run else passed
            if passed > self._places[number].offset:
                stretches.append(self._decode(number, run, passed))
                self._places[number] = stretches[-1].end
        return stretches

    def _decode(self, partition: int, run: list[Message], end: int) -> Stretch:
        _, newest, last_key, since, is_cut = self._places[partition]
        queries, offsets, now, decode = [], [], self._clock.now(), self._decoder.decode
        for message in run:
            value = message.value() or b""
            if is_lone_insert(value) and message is not run[-1] and since:
                continue  # only the times of the first and the last record count
            kafka_time = message.timestamp()[1]
            try:
                parts = decode(value, kafka_time if kafka_time > 0 else now)
            except Exception:
                continue  # the lineage writer reports it
            for part in parts:
                if not part.format:
                    continue
                time, event = not_after_arrival(part.time, kafka_time, now), part.event
                if newest is None or time > newest:
                    newest, since = time, since or time
                if event is not None and event.is_query and event.key != last_key:
                    event.time, last_key = time, event.key
                    queries.append(event)
                    offsets.append(message.offset() or 0)
        return Stretch(partition, queries, offsets, QueryOffset(end, newest, last_key, since, is_cut))


def _offset(message: Message) -> int:
    return message.offset() or 0
