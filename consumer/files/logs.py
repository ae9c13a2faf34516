"""Audit logs as partitions: each keeps its own order, and their heads are merged by time."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import IO, NamedTuple

from consumer.audit.decoder import Decoder
from consumer.audit.encoding import to_text
from consumer.audit.framing import frames
from consumer.audit.ordering import PartitionClock
from consumer.audit.prefilter import is_plain_query
from consumer.files.sources import DAMAGED_GZIP, Source, opened, without_colours
from lineage_core.model.events import Event
from lineage_core.model.problems import Code, Problem

_FRAMES_TO_FIRST_RECORD = 5000
_FRAMES_PER_ADVANCE = 1000

Advance = Callable[[int], None]
"""Is told how many more bytes have been read."""


class Fault(NamedTuple):
    problem: Problem
    place: str


def first_time(source: Source, decoder: Decoder) -> int | None:
    """The time of the first audit record, if the file starts like an audit log at all."""
    with opened(source) as (text, _):
        for frame in islice(frames(_lines(text, [])), _FRAMES_TO_FIRST_RECORD):
            for decoded in decoder.decode_frame(to_text(_as_bytes(frame.text)), source.modified):
                if decoded.format:
                    return decoded.time
    return None


def merged(logs: Sequence[tuple[int, Source]], decoder: Decoder, advance: Advance) -> Iterator[Event | Fault]:
    """A log is opened only when its first time is reached, so years of rotated files need few descriptors."""
    heads: list[tuple[int, int, Event | None, Iterator[Event | Fault]]] = [
        (time, rank, None, _read(source, decoder, advance))
        for rank, (time, source) in enumerate(sorted(logs, key=lambda log: log[0]))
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


def _read(source: Source, decoder: Decoder, advance: Advance) -> Iterator[Event | Fault]:
    clock = PartitionClock()
    faults: list[Problem] = []
    counted = 0
    with opened(source) as (text, position):
        for count, frame in enumerate(frames(_lines(text, faults)), 1):
            if count % _FRAMES_PER_ADVANCE == 0:
                advance(position() - counted)
                counted = position()
            data = _as_bytes(frame.text)
            if is_plain_query(data):
                continue
            place = f"{source.name}:{frame.line}"
            for decoded in decoder.decode_frame(to_text(data), source.modified):
                if decoded.problem is not None:
                    yield Fault(decoded.problem, place)
                elif (event := decoded.event) is not None:
                    event.time, event.place = clock.place(event.time), place
                    yield event
    advance(source.size - counted)
    yield from (Fault(problem, source.name) for problem in faults)


def _lines(text: IO[str], faults: list[Problem]) -> Iterator[str]:
    try:
        for line in text:
            yield without_colours(line.removesuffix("\n"))
    except DAMAGED_GZIP:
        faults.append(Problem(Code.TRUNCATED, "the gzip data is cut off or damaged, so the rest was not read"))


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
