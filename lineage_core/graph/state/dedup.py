"""The keys of the statements applied most recently, so that a replay is recognised exactly."""

from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import islice

KEY_BYTES = 8
SEGMENT_KEYS = 2048
SEGMENTS = 512
_TIME_MARGIN = 60_000  # two copies of one record can be logged a little apart


@dataclass(slots=True)
class Segment:
    number: int
    oldest: int
    newest: int
    keys: bytearray = field(default_factory=bytearray)

    def each_key(self) -> list[bytes]:
        return [bytes(self.keys[start : start + KEY_BYTES]) for start in range(0, len(self.keys), KEY_BYTES)]


def statement_key(event_key: str, place: int) -> bytes:
    return blake2b(f"{event_key}\0{place}".encode(errors="replace"), digest_size=KEY_BYTES).digest()


class DedupWindow:
    """About a million keys in 8 MB. Only the last segment ever changes, so saving it is cheap."""

    def __init__(self, segments: list[Segment] | None = None) -> None:
        self.segments = sorted(segments or [], key=lambda segment: segment.number)
        self._latest = set(self.segments[-1].each_key()) if self.segments else set()
        """The last segment's, which every statement is checked against."""

    def holds(self, key: bytes, time: int | None) -> bool:
        """With no time, every segment is searched."""
        if key in self._latest:
            return True
        for segment in islice(reversed(self.segments), 1, None):
            if time is not None and segment.newest + _TIME_MARGIN < time:
                return False
            if (time is None or segment.oldest - _TIME_MARGIN <= time) and key in segment.keys:
                return True
        return False

    def add(self, key: bytes, time: int) -> None:
        if not self.segments:
            self.segments.append(Segment(0, time, time))
        last = self.segments[-1]
        if len(last.keys) >= SEGMENT_KEYS * KEY_BYTES:
            # `newest` never falls from one segment to the next, which lets a search stop early.
            last = Segment(last.number + 1, time, last.newest)
            self.segments = [*self.segments[1 - SEGMENTS :], last]
            self._latest = set()
        self._latest.add(key)
        last.keys += key
        last.oldest = min(last.oldest, time)
        last.newest = max(last.newest, time)
