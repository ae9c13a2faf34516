"""How often and when a job or a query has run, and what that cost. The JSON and `earlier_days` are stored format."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby, islice, pairwise
from typing import Any, NamedTuple

from msgspec import json

from lineage_core.model.options import DAY, HOUR
from lineage_core.model.record import Record

DAYS_KEPT = 90
GAP_MEMORY = 400 * DAY
_INTERVALS_KEPT = 7

_Gaps = tuple[tuple[int, int], ...]


class Cost(NamedTuple):
    """The log's own figures. One that the log does not give is None, never zero."""

    cpu_microseconds: int | None = None
    milliseconds: int | None = None
    scan_bytes: int | None = None

    @property
    def cpu_seconds(self) -> float | None:
        return None if self.cpu_microseconds is None else self.cpu_microseconds / 1_000_000

    @property
    def seconds(self) -> float | None:
        return None if self.milliseconds is None else self.milliseconds / 1000

    def plus(self, other: "Cost") -> "Cost":
        """Add what is known. A figure stays unknown only if both lack it."""
        (a, b, c), (x, y, z) = self, other
        return Cost(
            x if a is None else a + (x or 0), y if b is None else b + (y or 0), z if c is None else c + (z or 0)
        )

    def share(self, parts: int) -> "Cost":
        return Cost(*(None if figure is None else figure // parts for figure in self))


UNKNOWN_COST = Cost()


class Day(Record):
    """The runs of one day, in UTC."""

    number: int
    """Days since 1970."""
    runs: int
    hours: int
    """Bit `n` is set if a run ended in hour `n`."""
    first: int
    last: int
    """When the first and the last run ended, in milliseconds since midnight."""
    longest: int
    """The most milliseconds that one run took, from the start of its first step, or 0."""
    cost: Cost
    replaced: int = 0
    """Bit `n` is set if a run that ended in hour `n` replaced its target's rows."""
    delay: int = 0
    """The most milliseconds from a run's end until a RENAME or SWAP put its rows in place."""

    def spans(self) -> Iterator[tuple[int, int]]:
        """Yield, for each hour with runs, the earliest and the latest time at which one can have ended."""
        for hour in range(24):
            if self.hours >> hour & 1:
                start, end = max(hour * HOUR, self.first), min((hour + 1) * HOUR - 1, self.last)
                if self.runs == self.hours.bit_count():  # one run in each hour, so the first and the last are exact
                    start, end = (
                        (start, start) if start == self.first else (end, end) if end == self.last else (start, end)
                    )
                yield self.number * DAY + start, self.number * DAY + end


class RunStats(Record):
    """The runs that succeeded. The order in which they are added makes no difference, except to `intervals`."""

    total: int = 0
    """All of them, also those with no time, as in a script."""
    first: int = 0
    last: int = 0
    """The exact times of the first and last run, or 0."""
    day_count: int = 0
    """On how many different days it has run."""
    intervals: tuple[int, ...] = ()
    """The times between its latest runs."""
    gaps: _Gaps = ()
    """The silences that no later one has matched, oldest and so longest first, as hours since 1970: from and to."""
    last_day: Day | None = None
    earlier_days: str = ""
    """The 90 days before `last_day`, packed, so that a run touches none of them and they take little memory."""

    @classmethod
    def of(cls, runs: Iterable[tuple[int, Cost]]) -> "RunStats":
        """Count many runs, given in order of time. It is the same as adding them one by one, and much faster."""
        stats = cls()
        for hour, group in groupby(runs, lambda run: run[0] // HOUR):
            times, costs = zip(*group, strict=True)
            if len(times) == 1:
                stats = stats.add(times[0], costs[0])
                continue
            cost, longest = total_cost(costs), max([one.milliseconds or 0 for one in costs])
            day = Day(hour // 24, len(times), 1 << hour % 24, times[0] % DAY, times[-1] % DAY, longest, cost)
            latest = list(islice(dict.fromkeys(reversed(times)), _INTERVALS_KEPT + 1))[::-1]
            intervals = tuple(later - earlier for earlier, later in pairwise(latest))
            stats = stats.merge(cls(len(times), times[0], times[-1], 1, intervals, (), day))
        return stats

    @property
    def usual_interval(self) -> int | None:
        return sorted(self.intervals)[len(self.intervals) // 2] if self.intervals else None

    def gap(self, now: int) -> int | None:
        """Return the longest time between two runs, to the hour, of those that ended in the 400 days before `now`."""
        if self.first == self.last or self.last < now - GAP_MEMORY:
            return None
        if not self.gaps:
            return min(self.last - self.first, HOUR)
        recent = (end - start for start, end in self.gaps if end * HOUR >= now - GAP_MEMORY)
        return min(next(recent, 0) * HOUR, self.last - self.first) or None

    def days(self, since: int = 0) -> list[Day]:
        """Return the kept days on which it ran, from the one that holds the time `since`, oldest first."""
        if self.last_day is None:
            return []
        packed, most = self.earlier_days, max(self.last_day.number - since // DAY, 0)
        if most < DAYS_KEPT:
            packed = packed[len(packed.rsplit(",[", most)[0]) :]
        days = [*_unpacked(packed), self.last_day]
        return [day for day in days if day.number >= since // DAY]

    def hours(self, since: int = 0) -> list[int]:
        """Return the start of each hour of `days` in which a run ended, oldest first."""
        return [hour * HOUR for hour in _hours(self.days(since))]

    def spans(self) -> list[tuple[int, int]]:
        """Return `Day.spans` of all the kept days, oldest first."""
        return [span for day in self.days() for span in day.spans()]

    def kept_cost(self) -> Cost:
        """Sum the costs of all the kept days, at little expense while the day is the same."""
        return _earlier_cost(self.earlier_days).plus(self.last_day.cost) if self.last_day else UNKNOWN_COST

    def add(self, time: int, cost: Cost = UNKNOWN_COST, runs: int = 1) -> "RunStats":
        """Count runs that ended at `time`. With no `runs`, note the time and cost of one counted before."""
        number, clock = divmod(time, DAY)
        day = Day(number, runs, 1 << clock // HOUR, clock, clock, cost.milliseconds or 0, cost)
        run = RunStats(runs, time, time, 1, (), (), day)
        return self.merge(run) if self.total or self.last else run

    def merge(self, other: "RunStats", *, overlapping: bool = False) -> "RunStats":
        """Join two records of one job or query. If they may be `overlapping`, each count is the larger of the two."""
        total = max(self.total, other.total) if overlapping else self.total + other.total
        if self.last_day is None or other.last_day is None:
            timed = self if other.last_day is None else other
            return timed._replace(total=total, intervals=self.intervals or other.intervals)
        older, newer = (self, other) if self.last <= other.last else (other, self)
        if newer.first >= older.last - older.last % HOUR and newer.day_count == 1 and not overlapping:
            return older._followed_by(newer)
        ours, theirs = older.days(), newer.days()
        by_number = {day.number: day for day in ours}
        for day in theirs:
            known = by_number.get(day.number)
            by_number[day.number] = day if known is None else _joined(known, day, overlapping=overlapping)
        days = [by_number[number] for number in sorted(by_number)]
        shared_days = len(ours) + len(theirs) - len(days)
        day_count = older.day_count + newer.day_count - shared_days
        return RunStats(
            total,
            min(older.first, newer.first),
            newer.last,
            max(len(days), older.day_count, newer.day_count) if overlapping else day_count,
            _intervals(older, newer),
            _longest(sorted(_shared_silences(older._silences(ours), newer._silences(theirs)))),
            days[-1],
            _without_old_days(_packed(days[:-1]), days[-1].number),
        )

    def noting(self, *, replaced: bool = False, started: int | None = None, moved: int = 0) -> "RunStats":
        """Add facts about the last run: that it `replaced` the rows, when it `started`, and when they were `moved`."""
        if (day := self.last_day) is None:
            return self
        if replaced:
            day = day._replace(replaced=day.replaced | 1 << day.last // HOUR)
        if started and self.last - started > day.longest:
            day = day._replace(longest=self.last - started)
        if moved - self.last > day.delay:
            day = day._replace(delay=moved - self.last)
        return self._replace(last_day=day)

    def undone_after(self, time: int) -> "RunStats":
        """Forget that its runs after `time` replaced anything, since the rows that they replaced are back."""
        if self.last <= time:
            return self
        first_hour = time // HOUR
        days = [
            day._replace(replaced=day.replaced & ((1 << min(max(first_hour - day.number * 24, 0), 24)) - 1))
            for day in self.days()
        ]
        return self._replace(last_day=days[-1], earlier_days=_packed(days[:-1]))

    def without_cost(self) -> "RunStats":
        days = [day._replace(cost=UNKNOWN_COST) for day in self.days()]
        return self._replace(last_day=days[-1], earlier_days=_packed(days[:-1])) if days else self

    def to_json(self) -> dict[str, Any]:
        """Return all but `earlier_days`, which changes only once a day and so is best stored apart."""
        data: dict[str, Any] = {} if self.total == 1 else {"runs": self.total}
        if self.intervals:
            data["intervals"] = self.intervals
        if day := self.last_day:
            data["times"] = [self.first, self.last, self.day_count, self.gaps, _values(day)]
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any], earlier_days: str = "") -> "RunStats":
        """Read what `to_json` gave. Without `earlier_days` it serves for a state, but must not be stored again."""
        total, intervals = data.get("runs", 1), tuple(data.get("intervals", ()))
        if "times" not in data:
            return cls(total, intervals=intervals)
        first, last, day_count, gaps, day = data["times"]
        return cls(total, first, last, day_count, intervals, tuple(map(tuple, gaps)), _day(day), earlier_days)

    def _followed_by(self, newer: "RunStats") -> "RunStats":
        """Merge a day's runs that begin no earlier than this record's last hour, without unpacking any day."""
        assert self.last_day is not None and newer.last_day is not None
        day, earlier, day_count = newer.last_day, self.earlier_days, self.day_count
        if day.number == self.last_day.number:
            day = _joined(self.last_day, day)
        else:
            earlier, day_count = _without_old_days(earlier + _packed([self.last_day]), day.number), day_count + 1
        gaps = self.gaps
        if newer.last // HOUR != self.last // HOUR:
            gaps = _longest([*gaps, (self.last // HOUR, newer.first // HOUR), *newer.gaps])
        first, total = min(self.first, newer.first), self.total + newer.total
        return RunStats(total, first, newer.last, day_count, _intervals(self, newer), gaps, day, earlier)

    def _silences(self, days: list[Day]) -> list[tuple[float, float]]:
        """List the spans of hours in which it is known not to have run, oldest first."""
        hours = list(_hours(days))
        known = [gap for gap in self.gaps if gap[0] < hours[0]]
        return [(-_EVER, self.first // HOUR), *known, *pairwise(hours), (hours[-1], _EVER)]


_EVER = float("inf")


def total_cost(costs: Iterable[Cost]) -> Cost:
    """Add what is known. A figure stays unknown only if all lack it."""
    figures = ([figure for figure in column if figure is not None] for column in zip(*costs, strict=True))
    return Cost(*[sum(known) if known else None for known in figures])


@lru_cache(maxsize=2048)
def _earlier_cost(days: str) -> Cost:
    return total_cost(day.cost for day in _unpacked(days))


def _joined(one: Day, other: Day, *, overlapping: bool = False) -> Day:
    if overlapping:
        runs, cost = (one.runs, one.cost) if one.runs >= other.runs else (other.runs, other.cost)
    else:
        runs, cost = one.runs + other.runs, one.cost.plus(other.cost)
    return Day(  # `min` and `max` would take as long as all the rest of a run's count
        one.number,
        runs,
        one.hours | other.hours,
        one.first if one.first < other.first else other.first,
        one.last if one.last > other.last else other.last,
        one.longest if one.longest > other.longest else other.longest,
        cost,
        one.replaced | other.replaced,
        one.delay if one.delay > other.delay else other.delay,
    )


def _intervals(older: RunStats, newer: RunStats) -> tuple[int, ...]:
    if newer.first > older.last and newer.total:
        return (*older.intervals, newer.first - older.last, *newer.intervals)[-_INTERVALS_KEPT:]
    if newer.first == older.last:
        return (*older.intervals, *newer.intervals)[-_INTERVALS_KEPT:]
    if newer.first < older.last < newer.last and len(older.intervals) >= len(newer.intervals):
        return (*older.intervals, newer.last - older.last)[-_INTERVALS_KEPT:]
    return newer.intervals or older.intervals


def _hours(days: Iterable[Day]) -> Iterator[int]:
    return (day.number * 24 + hour for day in days for hour in _bits(day.hours))


@lru_cache(maxsize=1024)
def _bits(hours: int) -> list[int]:
    return [hour for hour in range(24) if hours >> hour & 1]


def _shared_silences(ours: list[tuple[float, float]], theirs: list[tuple[float, float]]) -> Iterator[tuple[int, int]]:
    """Yield the spans between two runs in which neither record has one. Both lists are used up."""
    while ours and theirs:
        start, end = max(ours[-1][0], theirs[-1][0]), min(ours[-1][1], theirs[-1][1])
        if -_EVER < start < end < _EVER:
            yield int(start), int(end)
        (ours if ours[-1][0] > theirs[-1][0] else theirs).pop()


def _longest(gaps: list[tuple[int, int]]) -> _Gaps:
    """Keep the gaps that can still become the longest of 400 days: those that are longer than every later one."""
    kept: list[tuple[int, int]] = []
    longest, memory = 0, GAP_MEMORY // HOUR
    for start, end in gaps[::-1]:
        if longest < end - start <= memory and end >= gaps[-1][1] - memory:
            kept.append((start, end))
            longest = end - start
    return tuple(kept[::-1])


def _packed(days: Iterable[Day]) -> str:
    return "".join([f",{json.encode(_values(day)).decode()}" for day in days])


def _unpacked(text: str) -> list[Day]:
    return [_day(values) for values in json.decode(f"[{text[1:]}]")] if text else []


def _day(values: list[Any]) -> Day:
    number, runs, hours, first, last, longest, *rest = values
    return Day(number, runs, hours, first, last, longest, Cost(*rest[:3]), *rest[3:])


def _values(day: Day) -> list[object]:
    values: list[object] = [day.number, day.runs, day.hours, day.first, day.last, day.longest, *day.cost]
    return [*values, day.replaced, day.delay] if day.replaced or day.delay else values


def _without_old_days(text: str, today: int) -> str:
    while text and int(text[2 : text.index(",", 2)]) < today - DAYS_KEPT:
        text = text[text.index("]") + 1 :]
    return text
