"""The time that each event of a partition or a file is given, so that no single wrong time does lasting harm."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from consumer.audit.times import EARLIEST
from lineage_core.model.events import Event
from lineage_core.model.options import DAY

SKEW_TOLERANCE = 60_000
"""How far a frontend's clock may be ahead of ours or Kafka's."""
NEIGHBOURS = 3
"""How many later events an event is compared with."""

_SLACK = 2000
_LIVE = 300_000  # a record that reaches Kafka later than this is part of a backlog
_MAX_LOOKAHEAD = 10_000

_Other = TypeVar("_Other")


class PartitionClock:
    """Corrects the times of one partition's events, which it must be given in the partition's order.

    - A time under two seconds before its predecessor's counts as after it, since some formats give whole seconds.
    - A statement cannot end after its record arrived. Such a time is replaced.
    - So is a time that is over a day ahead of all events before it and of the next one.
    """

    def __init__(self, newest: int = 0, previous: int = 0, arrived: int = 0) -> None:
        self._newest = newest
        self._previous = previous or newest
        self._arrived = arrived
        """When the previous event arrived."""
        self.corrected = 0
        """How many times were replaced for being ahead."""

    @property
    def state(self) -> tuple[int, int, int]:
        """The arguments to carry on with after a restart."""
        return self._newest, self._previous, self._arrived

    def arrival(self, kafka_time: int, now: int) -> int:
        """When a record arrived at the latest. A producer chooses Kafka's timestamp, so that can be wrong too."""
        is_plausible = EARLIEST <= kafka_time < now and self._previous - SKEW_TOLERANCE <= kafka_time
        return kafka_time if is_plausible else now

    def is_suspect(self, time: int, arrived: int | None) -> bool:
        """Whether `place` would look at the times that follow."""
        return 0 < self._newest < time - DAY or _is_ahead(time, arrived)

    def place(
        self, time: int, arrived: int | None = None, following: Sequence[int] = (), *, is_passive: bool = False
    ) -> int:
        """`following` holds the times of the next few events, as far as they are known.

        A passive event, which is a query or a failed statement, leaves the clock as it is. Otherwise the lineage
        would depend on whether queries are tracked.
        """
        holds_arrival = False
        if self.is_suspect(time, arrived) and (better := self._correction(time, arrived, following)) is not None:
            holds_arrival = better == self._previous
            time = better
            self.corrected += 1
        # One late straggler must not separate the two records around it, so the newest time counts as well.
        if 0 < self._newest - time < _SLACK:
            time = self._newest
        elif 0 < self._previous - time < _SLACK:
            time = self._previous
        if not is_passive:
            self._previous = time
            if time > self._newest:
                self._newest = time
            if arrived is not None and not holds_arrival:
                self._arrived = arrived
        return time

    def _correction(self, time: int, arrived: int | None, following: Sequence[int]) -> int | None:
        previous = self._previous
        if arrived is not None and _is_ahead(time, arrived):
            later = next(
                (each for each in following if previous - SKEW_TOLERANCE <= each <= arrived + SKEW_TOLERANCE), None
            )
            if later is not None and later < arrived - _LIVE:
                return later
            # In a backlog, the time of arrival is ahead of the next records too.
            is_backlog = 0 < previous < self._arrived - _LIVE and abs(arrived - self._arrived) < _LIVE
            return previous if is_backlog and later is None else min(arrived, later or arrived)
        if arrived is not None and time > arrived - _LIVE:
            return None  # its arrival bears it out
        # A log that goes back to about where it was has skipped nothing. One that goes back further is a backfill.
        later = next((each for each in following if each != time), None)
        if later is not None and time - later > DAY and -SKEW_TOLERANCE <= later - self._newest < time - later:
            return max(self._newest, later)
        return None


def not_after_arrival(time: int, kafka_time: int, now: int) -> int:
    """Correct the time of a record that has no neighbours to be compared with."""
    arrived = kafka_time if EARLIEST <= kafka_time < now else now
    return arrived if time > arrived + SKEW_TOLERANCE else time


def in_order(
    items: Iterable[Event | _Other], now: int, *, is_lasting: bool = False, clock: PartitionClock | None = None
) -> Iterator[Event | _Other]:
    """One file's items in their order, with the events' times corrected. `now` is the wall clock, in milliseconds.

    A file that is dated after `now` to its end keeps its times, since they agree with each other. Say `is_lasting`
    if they go into a stored graph, where they would make later events late.
    """
    clock = clock or PartitionClock()
    source = iter(items)
    ahead: deque[Event | _Other] = deque()
    times: deque[int] = deque()  # of the events in `ahead` that are not passive
    while ahead or _read_one(source, ahead, times):
        item = ahead.popleft()
        if isinstance(item, Event):
            is_passive = item.failed or item.is_query
            if not is_passive:
                times.popleft()
            following: Sequence[int] = ()
            arrived: int | None = now
            if clock.is_suspect(item.time, now):
                while len(times) < NEIGHBOURS and len(ahead) < _MAX_LOOKAHEAD and _read_one(source, ahead, times):
                    pass
                following = list(times)
                if not is_lasting and all(_is_ahead(each, now) or each > item.time - DAY for each in following):
                    arrived = None
            item.time = clock.place(item.time, arrived, following, is_passive=is_passive)
        yield item


def _read_one(source: Iterator[Event | _Other], ahead: deque[Event | _Other], times: deque[int]) -> bool:
    for item in source:
        ahead.append(item)
        if isinstance(item, Event) and not (item.failed or item.is_query):
            times.append(item.time)
        return True
    return False


def _is_ahead(time: int, arrived: int | None) -> bool:
    return arrived is not None and time > arrived + SKEW_TOLERANCE
