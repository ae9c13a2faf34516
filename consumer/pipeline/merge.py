"""Putting the partitions' records into one order. Nothing here reads a clock or a socket."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from consumer.audit.ordering import PartitionClock
from consumer.pipeline.decode import Record
from consumer.runtime.metrics import Fate

_STEP_BYTES = 1500  # the objects around a record's text


class Survey(NamedTuple):
    """The partitions' end offsets at some moment between two readings of the monotonic clock."""

    ends: list[int]
    asked: float
    answered: float


@dataclass(slots=True)
class Step:
    """A stretch of one partition: records that are only counted, and then at most one that needs work."""

    partition: int
    next_offset: int
    clock: tuple[int, int]
    passed: dict[Fate, int]
    record: Record | None = None
    time: float = -inf
    """Of the record's first event. A step without events need not wait its turn."""
    known_since: float = -inf
    """A moment when the record was in Kafka already."""
    size: int = _STEP_BYTES


class Lane:
    """What has been read from one partition and not yet released."""

    def __init__(self, partition: int, offset: int, clock: tuple[int, int] = (0, 0)) -> None:
        self.partition = partition
        self.next_offset = offset
        self.passed: Counter[Fate] = Counter()
        self.steps: deque[Step] = deque()
        self.size = 0
        self.read_through = -inf
        """Whatever reached the partition before this moment has been read."""
        self._stepped_to = offset
        self._clock = PartitionClock(clock[0])
        self._last_time = self._clock.place(clock[1])
        self._chased: Survey | None = None
        self._known: Survey | None = None

    def add(self, offset: int, record: Record, survey: Survey, now: float) -> None:
        self.next_offset = offset + 1
        for event in record.events:
            event.time = self._last_time = self._clock.place(event.time)
        step = self._step()
        step.record = record
        step.size += 2 * len(record.value or b"")
        if record.events:
            # A backlog was all there at one survey, and so waits for idle partitions only once.
            if self._known is None or offset >= self._known.ends[self.partition]:
                self._known = survey
            step.time = record.events[0].time
            step.known_since = self._known.answered if offset < self._known.ends[self.partition] else now
        self.steps.append(step)
        self.size += step.size

    def pop(self) -> Step:
        self.size -= self.steps[0].size
        return self.steps.popleft()

    def tail(self) -> Step | None:
        """What was read after the last step, once all steps are released."""
        return self._step() if self.has_tail else None

    @property
    def has_tail(self) -> bool:
        return not self.steps and self.next_offset != self._stepped_to

    def measure(self, survey: Survey) -> None:
        """A busy partition is never at its newest end, so an older one is chased until it is reached."""
        for candidate in (self._chased, survey):
            if candidate is not None and self.next_offset >= candidate.ends[self.partition]:
                self.read_through, self._chased = candidate.asked, None
        self._chased = self._chased or survey

    def _step(self) -> Step:
        step = Step(self.partition, self.next_offset, (self._clock.newest, self._last_time), dict(self.passed))
        self.passed.clear()
        self._stepped_to = self.next_offset
        return step


def release(lanes: Sequence[Lane], wait_seconds: float, room: int, room_bytes: int) -> list[Step]:
    """Take steps from the heads of the lanes, earliest first, while no empty lane may yet bring an earlier one.

    An empty lane is waited for until it has been read through `wait_seconds` after the step came.
    """
    released: list[Step] = []
    filled = [lane for lane in lanes if lane.steps]
    horizon = min((lane.read_through for lane in lanes if not lane.steps), default=inf)
    while filled and len(released) < room and room_bytes > 0:
        lane = min(filled, key=lambda lane: lane.steps[0].time)
        if lane.steps[0].known_since + wait_seconds > horizon:
            break
        released.append(lane.pop())
        room_bytes -= released[-1].size
        if not lane.steps:
            filled.remove(lane)
            if len(lanes) > 1:
                horizon = min(horizon, lane.read_through)
    return released
