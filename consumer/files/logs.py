"""Audit logs as partitions: each keeps its own order, and their heads are merged by time."""

import heapq
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import IO, NamedTuple

from consumer.audit.decoder import Decoder
from consumer.audit.encoding import to_text
from consumer.audit.framing import SLICE_CHARACTERS, Frame, RestOfLine, frames
from consumer.audit.ordering import NEIGHBOURS, PartitionClock, in_order
from consumer.audit.prefilter import is_plain_query
from consumer.files.sources import DAMAGED_GZIP, Source, as_bytes, opened, without_colours
from consumer.settings.audit import AuditSettings
from lineage_core.model.events import Event
from lineage_core.model.problems import Code, Problem

_FRAMES_TO_FIRST_RECORD = 5000
_CHARACTERS_PER_ADVANCE = 256 * 1024

Advance = Callable[[int], None]
"""Is told how many more bytes have been read."""


class Fault(NamedTuple):
    problem: Problem
    place: str


class LogReader:
    def __init__(self, settings: AuditSettings, *, track_queries: bool, is_lasting: bool) -> None:
        """`is_lasting` says that the events go into a stored graph, where no time may lie in the future."""
        self._decoder = Decoder(settings, track_queries=track_queries)
        self._max_characters = 2 * settings.max_record_bytes  # the limit is on the SQL, which JSON escapes
        self._track_queries = track_queries
        self._is_lasting = is_lasting
        self.corrected_times = 0

    def first_time(self, source: Source) -> int | None:
        """When the log starts, or None if it is no audit log. Several records are read, as one may be misdated."""
        with opened(source) as (text, _):
            times = (
                decoded.time
                for frame in islice(self._frames(text, []), _FRAMES_TO_FIRST_RECORD)
                for decoded in self._decoder.decode_frame(to_text(as_bytes(frame.text)), source.modified)
                if decoded.format
            )
            return min(islice(times, NEIGHBOURS + 1), default=None)

    def merged(self, logs: Sequence[tuple[int, Source]], advance: Advance) -> Iterator[Event | Fault]:
        """A log is opened only when its first time is reached, so years of rotated files need few descriptors."""
        heads: list[tuple[int, int, Event | None, Iterator[Event | Fault]]] = [
            (first, rank, None, self._corrected(source, advance))
            for rank, (first, source) in enumerate(sorted(logs, key=lambda log: log[0]))
        ]
        while heads:
            _, rank, head, items = heapq.heappop(heads)
            if head is not None:
                yield head
            for item in items:
                if isinstance(item, Event):
                    heapq.heappush(heads, (item.time, rank, item, items))
                    break
                yield item

    def _corrected(self, source: Source, advance: Advance) -> Iterator[Event | Fault]:
        clock, now = PartitionClock(), int(time.time() * 1000)
        yield from in_order(self._read(source, advance), now, is_lasting=self._is_lasting, clock=clock)
        self.corrected_times += clock.corrected

    def _read(self, source: Source, advance: Advance) -> Iterator[Event | Fault]:
        faults: list[Problem] = []
        counted = uncounted = 0
        with opened(source) as (text, position):
            for frame in self._frames(text, faults):
                if (uncounted := uncounted + len(frame.text)) > _CHARACTERS_PER_ADVANCE:
                    advance(position() - counted)
                    counted, uncounted = position(), 0
                data = as_bytes(frame.text)
                if not self._track_queries and is_plain_query(data):
                    continue
                place = f"{source.name}:{frame.line}"
                for decoded in self._decoder.decode_frame(to_text(data), source.modified):
                    if decoded.problem is not None:
                        yield Fault(decoded.problem, place)
                    elif (event := decoded.event) is not None:
                        event.place, event.frontend = place, decoded.frontend
                        yield event
        advance(source.size - counted)
        yield from (Fault(problem, source.name) for problem in faults)

    def _frames(self, text: IO[str], faults: list[Problem]) -> Iterator[Frame]:
        return frames(_lines(text, faults), self._max_characters)


def _lines(text: IO[str], faults: list[Problem]) -> Iterator[str]:
    is_start = True
    try:
        while piece := text.readline(SLICE_CHARACTERS):
            line = without_colours(piece.removesuffix("\n"))
            yield line if is_start else RestOfLine(line)
            is_start = piece[-1] == "\n"
    except DAMAGED_GZIP:
        faults.append(Problem(Code.TRUNCATED, "the gzip data is cut off or damaged, so the rest was not read"))
