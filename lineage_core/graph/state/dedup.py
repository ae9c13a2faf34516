"""The keys of the statements applied most recently, so that a replay is recognised exactly."""

from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import islice

KEY_BYTES = 8
SEGMENT_KEYS = 2048
SEGMENTS = 512
_TIME_MARGIN = 60_000  # two copies of one record can be logged a little apart
_SEARCHES_PER_INDEXED_SEGMENT = 100  # indexing a segment costs about as much as searching it so many times


@dataclass(slots=True)
class Segment:
    number: int
    oldest: int
    newest: int
    keys: bytearray = field(default_factory=bytearray)

    def each_key(self) -> list[bytes]:
        keys = bytes(self.keys)
        return [keys[start : start + KEY_BYTES] for start in range(0, len(keys), KEY_BYTES)]


def statement_key(event_key: str, place: int) -> bytes:
    return blake2b(f"{event_key}\0{place}".encode(errors="replace"), digest_size=KEY_BYTES).digest()


class _KeyIndex:
    """Says in a microsecond that a key is new, whatever its time. It may still hold keys that the window has lost."""

    def __init__(self, segments: list[Segment]) -> None:
        self._buckets = [bytearray() for _ in range(4096)]
        for segment in segments:
            self.add(segment)

    def add(self, segment: Segment) -> None:
        for key in segment.each_key():
            self._buckets[key[0] << 4 | key[1] >> 4] += key

    def may_hold(self, key: bytes) -> bool:
        return key in self._buckets[key[0] << 4 | key[1] >> 4]


class DedupWindow:
    """About a million keys in 8 MB. Only the last segment ever changes, so saving it is cheap.

    A search passes over the segments of other times. When times overlap too much for that, as in a backfill or on a
    busy cluster, an index is built. It is not built at once, since most writers would never earn back its cost.
    """

    def __init__(self, segments: list[Segment] | None = None) -> None:
        self.segments = sorted(segments or [], key=lambda segment: segment.number)
        self._latest = set(self.segments[-1].each_key()) if self.segments else set()
        """The last segment's, which every statement is checked against."""
        self.newest = self.segments[-1].newest if self.segments else 0
        """The time of the newest logged statement."""
        self._index: _KeyIndex | None = None
        self._searches = 0

    def holds(self, key: bytes, time: int | None) -> bool:
        """Return whether the key has been seen. With no time, every segment is searched."""
        if key in self._latest:
            return True
        if self._index is None and self._searches > _SEARCHES_PER_INDEXED_SEGMENT * len(self.segments):
            self._index = _KeyIndex(self.segments[:-1])
        if self._index is not None and not self._index.may_hold(key):
            return False
        for segment in islice(reversed(self.segments), 1, None):
            if time is not None and segment.newest + _TIME_MARGIN < time:
                return False
            self._searches += 1
            if (time is None or segment.oldest - _TIME_MARGIN <= time) and key in segment.keys:
                return True
        return False

    def covers(self, time: int) -> bool:
        """Whether no key of that time can have been forgotten."""
        return not self.segments or self.segments[0].number == 0 or self.segments[0].newest + _TIME_MARGIN < time

    def add(self, key: bytes, time: int) -> None:
        if not self.segments:
            self.segments.append(Segment(0, time, time))
        last = self.segments[-1]
        if len(last.keys) >= SEGMENT_KEYS * KEY_BYTES:
            last = self._start_segment(last, time)
        self._latest.add(key)
        last.keys += key
        if time > last.newest:
            last.newest = time
        elif time < last.oldest:
            last.oldest = time
        self.newest = last.newest

    def _start_segment(self, full: Segment, time: int) -> Segment:
        if full.number % SEGMENTS == SEGMENTS - 1:
            self._index, self._searches = None, 0  # so that forgotten keys leave it
        elif self._index is not None:
            self._index.add(full)
        # `newest` never falls from one segment to the next, which lets a search stop early.
        self.segments = [*self.segments[1 - SEGMENTS :], Segment(full.number + 1, time, full.newest)]
        self._latest = set()
        return self.segments[-1]
