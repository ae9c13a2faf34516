"""Which of a file's queries the graph has counted already, so that `ingest` counts none twice.

There are too many queries to remember their keys, so it goes by time. `ingest` stores the period that it read of
each frontend. Any other period that the graph has watched was counted by `run`, for all frontends.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import inf

from lineage_core.graph.readers.records import Period, joined
from lineage_core.model.events import Event
from lineage_core.model.markers import Marker

MARKER_KEY = "ingested_queries"


class CountedPeriods:
    def __init__(self, marker: Marker | None, watched: Sequence[Period]) -> None:
        """Take what the graph has counted, before anything is read."""
        self._by_frontend, ingested = _stored(marker)
        self._streamed = list(_without(watched, ingested))
        self._read: dict[tuple[str, str], Period] = {}

    def is_new(self, query: Event) -> bool:
        return not (_holds(self._streamed, query.time) or _holds(self._by_frontend[query.frontend], query.time))

    def note_read(self, queries: Iterable[Event]) -> None:
        for query in queries:
            source = query.frontend, query.place.rpartition(":")[0]
            start, end = self._read.get(source, (query.time, query.time))
            self._read[source] = min(start, query.time), max(end, query.time)

    def updated(self, marker: Marker | None, before: Sequence[Period], after: Sequence[Period]) -> Marker:
        """Return the marker with all that has been read, given the watched periods before and after a batch."""
        by_frontend, ingested = _stored(marker)
        for (frontend, _), period in self._read.items():
            by_frontend[frontend].append(period)
        data = {
            "frontends": {name: _as_lists(periods) for name, periods in by_frontend.items()},
            "ingested": _as_lists([*ingested, *_without(after, before)]),
        }
        return Marker(MARKER_KEY, data)


def _stored(marker: Marker | None) -> tuple[defaultdict[str, list[Period]], list[Period]]:
    data = marker.data if marker else {}
    by_frontend = defaultdict(list, {name: _as_periods(each) for name, each in data.get("frontends", {}).items()})
    return by_frontend, _as_periods(data.get("ingested", ()))


def _as_periods(pairs: Sequence[Sequence[int]]) -> list[Period]:
    return [(start, end) for start, end in pairs]


def _as_lists(periods: Sequence[Period]) -> list[list[int]]:
    """Join only the periods that touch: a file from the gap between two others may yet be ingested."""
    return [list(period) for period in joined(periods, within=1)]


def _holds(periods: Sequence[Period], time: int) -> bool:
    place = bisect_right(periods, (time, inf))
    return place > 0 and time <= periods[place - 1][1]


def _without(periods: Sequence[Period], others: Sequence[Period]) -> Iterator[Period]:
    for start, end in periods:
        for other_start, other_end in others:
            if other_start <= end and start <= other_end:
                if start < other_start:
                    yield start, other_start - 1
                start = other_end + 1
        if start <= end:
            yield start, end
