"""Putting the partitions' records into one order. Nothing here reads a clock or a socket."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from consumer.audit.ordering import PartitionClock
from consumer.pipeline.decode import DecodedMessage
from consumer.runtime.metrics import RecordOutcome

_ITEM_BYTES = 1500  # the objects around a record's text


class EndOffsets(NamedTuple):
    """The partitions' end offsets at some moment between two readings of the monotonic clock."""

    ends: list[int]
    asked: float
    answered: float


@dataclass(slots=True)
class BatchItem:
    """A stretch of one partition: records that are only counted, and then at most one that needs work."""

    partition: int
    next_offset: int
    clock: tuple[int, int]
    passed: dict[RecordOutcome, int]
    record: DecodedMessage | None = None
    time: float = -inf
    """Of the record's first event. A step without events need not wait its turn."""
    known_since: float = -inf
    """A moment when the record was in Kafka already."""
    size: int = _ITEM_BYTES


class PartitionBuffer:
    """What has been read from one partition and not yet released."""

    def __init__(self, partition: int, offset: int, clock: tuple[int, int] = (0, 0)) -> None:
        self.partition = partition
        self.next_offset = offset
        self.passed: Counter[RecordOutcome] = Counter()
        self.items: deque[BatchItem] = deque()
        self.size = 0
        self.watermark = -inf
        """Whatever reached the partition before this moment has been read."""
        self._itemized_to = offset
        self._clock = PartitionClock(*clock)
        self._chased: EndOffsets | None = None
        self._known: EndOffsets | None = None

    def add(self, offset: int, record: DecodedMessage, end_offsets: EndOffsets, now: float) -> None:
        self.next_offset = offset + 1
        for event in record.events:
            event.time = self._clock.place(event.time, is_passive=event.failed)
        item = self._item()
        item.record = record
        item.size += 2 * len(record.value or b"")
        if record.events:
            # A backlog was all there at one survey, and so waits for idle partitions only once.
            if self._known is None or offset >= self._known.ends[self.partition]:
                self._known = end_offsets
            item.time = record.events[0].time
            item.known_since = self._known.answered if offset < self._known.ends[self.partition] else now
        self.items.append(item)
        self.size += item.size

    def pop(self) -> BatchItem:
        self.size -= self.items[0].size
        return self.items.popleft()

    def tail(self) -> BatchItem | None:
        """What was read after the last step, once all steps are released."""
        return self._item() if self.has_tail else None

    @property
    def has_tail(self) -> bool:
        return not self.items and self.next_offset != self._itemized_to

    def advance_watermark(self, end_offsets: EndOffsets) -> None:
        """A busy partition is never at its newest end, so an older one is chased until it is reached."""
        for candidate in (self._chased, end_offsets):
            if candidate is not None and self.next_offset >= candidate.ends[self.partition]:
                self.watermark, self._chased = candidate.asked, None
        self._chased = self._chased or end_offsets

    def _item(self) -> BatchItem:
        item = BatchItem(self.partition, self.next_offset, self._clock.state[:2], dict(self.passed))
        self.passed.clear()
        self._itemized_to = self.next_offset
        return item


def release(buffers: Sequence[PartitionBuffer], wait_seconds: float, room: int, room_bytes: int) -> list[BatchItem]:
    """Take steps from the heads of the lanes, earliest first, while no empty lane may yet bring an earlier one.

    An empty lane is waited for until it has been read through `wait_seconds` after the step came.
    """
    released: list[BatchItem] = []
    filled = [buffer for buffer in buffers if buffer.items]
    horizon = min((buffer.watermark for buffer in buffers if not buffer.items), default=inf)
    while filled and len(released) < room and room_bytes > 0:
        buffer = min(filled, key=lambda buffer: buffer.items[0].time)
        if buffer.items[0].known_since + wait_seconds > horizon:
            break
        released.append(buffer.pop())
        room_bytes -= released[-1].size
        if not buffer.items:
            filled.remove(buffer)
            if len(buffers) > 1:
                horizon = min(horizon, buffer.watermark)
    return released
