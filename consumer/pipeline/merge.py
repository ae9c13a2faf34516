"""Putting the partitions' records into one order. Nothing here reads a clock or a socket."""

from collections import deque
from collections.abc import Mapping, Sequence
from heapq import heapify, heappop, heapreplace
from itertools import islice
from math import inf
from typing import NamedTuple

import msgspec

from consumer.audit.ordering import NEIGHBOURS, PartitionClock
from consumer.pipeline.decode import ITEM_BYTES, DecodedMessage, count_outcome
from consumer.runtime.metrics import RecordOutcome


class EndOffsets(NamedTuple):
    """The partitions' end offsets at some moment between two readings of the monotonic clock."""

    ends: list[int]
    asked: float
    answered: float


class BatchItem(msgspec.Struct, gc=False):
    """A stretch of one partition: records that are only counted, and then at most one that needs work."""

    partition: int
    next_offset: int
    clock: tuple[int, ...]
    passed: dict[RecordOutcome, int]
    record: DecodedMessage | None = None
    time: float = -inf
    """Of the record's first event. An item without events need not wait its turn."""
    known_since: float = -inf
    """A moment when the record was in Kafka already."""
    size: int = ITEM_BYTES
    lost_at: int | None = None
    """When it was found that Kafka had deleted records before this stretch, unread."""


class PartitionBuffer:
    """What has been read from one partition and not yet released."""

    def __init__(self, partition: int, offset: int, clock: tuple[int, ...] = ()) -> None:
        self.partition = partition
        self.next_offset = offset
        self.passed: dict[RecordOutcome, int] = {}
        self.items: deque[BatchItem] = deque()
        self.size = 0
        self.watermark = -inf
        """Whatever reached the partition before this moment has been read."""
        self._itemized_to = offset
        self.lost_at: int | None = None
        self.clock = PartitionClock(*clock)
        self._chased: EndOffsets | None = None
        self._known: EndOffsets | None = None

    def skip(self, passed: Mapping[RecordOutcome, int], next_offset: int) -> None:
        for outcome, count in passed.items():
            count_outcome(self.passed, outcome, count)
        self.next_offset = max(self.next_offset, next_offset)

    def correct_times(self, records: Sequence[DecodedMessage], number: int, now: int) -> None:
        """Correct the times of one of the records that have been read, by those around it."""
        record, clock, corrected = records[number], self.clock, self.clock.corrected
        arrived = clock.arrival(record.timestamp, now)
        after: list[int] | None = None
        for place, event in enumerate(record.events):
            following: Sequence[int] = ()
            if clock.is_suspect(event.time, arrived):
                if after is None:
                    later = (records[at] for at in range(number + 1, len(records)))
                    times = (each.time for message in later for each in message.events if not each.failed)
                    after = list(islice(times, NEIGHBOURS))
                following = [each.time for each in record.events[place + 1 :][:NEIGHBOURS]] + after
            event.time = clock.place(event.time, arrived, following, is_passive=event.failed)
        record.corrected_times = clock.corrected - corrected

    def add(self, offset: int, record: DecodedMessage, end_offsets: EndOffsets, moment: float, now: int) -> None:
        """`moment` is by the monotonic clock, and `now` by the wall clock."""
        self.next_offset = offset + 1
        item = self._item()
        item.record, item.size = record, record.size
        if record.events:
            # A backlog was all there at one look at the end offsets, and so waits for idle partitions only once.
            if self._known is None or offset >= self._known.ends[self.partition]:
                self._known = end_offsets
            time = record.events[0].time
            item.time = time if time < now else now  # a clock a little ahead must not hold its partition back
            item.known_since = self._known.answered if offset < self._known.ends[self.partition] else moment
        self.items.append(item)
        self.size += item.size

    def tail(self) -> BatchItem | None:
        """What was read after the last item, once all items are released."""
        return self._item() if self.has_tail else None

    @property
    def has_tail(self) -> bool:
        return not self.items and self.next_offset != self._itemized_to

    def advance_watermark(self, end_offsets: EndOffsets) -> None:
        """A busy partition's end offset keeps moving, so remember one end offset and when it was requested.

        Once reading reaches that offset, the watermark becomes that time.
        """
        for candidate in (self._chased, end_offsets):
            if candidate is not None and self.next_offset >= candidate.ends[self.partition]:
                self.watermark, self._chased = candidate.asked, None
        self._chased = self._chased or end_offsets

    def _item(self) -> BatchItem:
        item = BatchItem(self.partition, self.next_offset, self.clock.state, self.passed)
        item.lost_at, self.lost_at, self.passed = self.lost_at, None, {}
        self._itemized_to = self.next_offset
        return item


def release(buffers: Sequence[PartitionBuffer], wait_seconds: float, room: int, room_bytes: int) -> list[BatchItem]:
    """Take items from the heads of the buffers, earliest first, while no empty one may yet bring an earlier item.

    An empty buffer is waited for until its watermark is `wait_seconds` past the moment when the item came.
    """
    released: list[BatchItem] = []
    heads = [(buffer.items[0].time, place) for place, buffer in enumerate(buffers) if buffer.items]
    heapify(heads)
    horizon = min((buffer.watermark for buffer in buffers if not buffer.items), default=inf)
    while heads and len(released) < room and room_bytes > 0:
        place = heads[0][1]
        buffer = buffers[place]
        if buffer.items[0].known_since + wait_seconds > horizon:
            break
        released.append(item := buffer.items.popleft())
        buffer.size -= item.size
        room_bytes -= item.size
        if buffer.items:
            heapreplace(heads, (buffer.items[0].time, place))
        else:
            heappop(heads)
            if len(buffers) > 1:
                horizon = min(horizon, buffer.watermark)
    return released
