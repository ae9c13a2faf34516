"""Audit logs as partitions: each keeps its own order, and their heads are merged by time."""

import heapq
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import IO, NamedTuple

from consumer.audit import table_rows
from consumer.audit.decoder import Decoded, Decoder
from consumer.audit.encoding import to_text
from consumer.audit.envelopes import unwrap_frame
from consumer.audit.framing import SLICE_CHARACTERS, Frame, RestOfLine, frames
from consumer.audit.line_prefixes import find_prefix, without_prefix
from consumer.audit.ordering import NEIGHBOURS, PartitionClock, in_order
from consumer.audit.prefilter import is_plain_query
from consumer.audit.records import AuditRecord, Found
from consumer.audit.salvage import salvaged
from consumer.errors import UserError
from consumer.files.audit_table import AuditTable
from consumer.files.sources import DAMAGED_GZIP, Source, as_bytes, opened, start_of, without_colours
from consumer.runtime.clock import wall_time
from consumer.settings.audit import AuditSettings
from lineage_core.graph.engine import LineageEngine
from lineage_core.model.events import Event
from lineage_core.model.names import digest
from lineage_core.model.problems import Code, Problem

_FRAMES_TO_FIRST_RECORD = 5000
_CHARACTERS_PER_ADVANCE = 256 * 1024
_WRAPPED_ROWS = re.compile(r"\s*+\{[^\[{]{0,1000}+\[ *+\n")
_CUT_GZIP = Problem(Code.TRUNCATED, "the gzip data is cut off or damaged, so the rest was not read")

Advance = Callable[[int], None]
"""Is told how many more bytes have been read."""


class Fault(NamedTuple):
    problem: Problem
    place: str
    unread: Event | None = None
    """What can be made out of the input. It must not be applied."""

    def note_in(self, graph: LineageEngine) -> None:
        """Leave a note in the graph, so that answers which the lost input bears on have a caveat."""
        if (event := self.unread) is not None:
            key = event.key or digest(event.sql)
            graph.note_unreadable(key, event.sql, self.problem, event.time, event.catalog, event.database)


class _Form(NamedTuple):
    header: table_rows.Header | None
    prefix: re.Pattern[str] | None
    is_wrapped: bool
    """Its rows are inside a JSON object, as DBeaver has them. Indented further, none passes for a record's start."""


class LogReader:
    def __init__(self, settings: AuditSettings, *, track_queries: bool, is_lasting: bool) -> None:
        """`is_lasting` says that the events go into a stored graph, where no time may lie in the future."""
        self._decoder = Decoder(settings, track_queries=track_queries)
        self._zone = settings.zone()
        self._max_characters = 2 * settings.max_record_bytes  # the limit is on the SQL, which JSON escapes
        self._track_queries = track_queries
        self._is_lasting = is_lasting
        self._forms: dict[Source, _Form] = {}
        self.corrected_times = 0
        self.tables: dict[Source, AuditTable] = {}
        """The sources that are exports of the audit table."""

    def first_time(self, source: Source) -> int | None:
        """Return when the log starts, or None if it is no audit log. Several records are read, as one may be misdated.

        An export starts at 0, since any of its rows may be the oldest.
        """
        self._forms[source] = form = _form(source)
        is_export = form.header is not None
        with opened(source) as (text, _):
            records = (
                decoded
                for frame in islice(self._frames(source, text, []), 0 if is_export else _FRAMES_TO_FIRST_RECORD)
                for decoded in self._decoder.decode_frame(to_text(as_bytes(frame.text)), source.modified)
                if decoded.format
            )
            first = list(islice(records, NEIGHBOURS + 1))
        if is_export or (first and all(decoded.format.endswith("auditloader") for decoded in first)):
            self.tables[source] = AuditTable(source.name, self._zone)
            return 0
        return min((decoded.time for decoded in first), default=None)

    def merged(self, logs: Sequence[tuple[int, Source]], advance: Advance) -> Iterator[Event | Fault]:
        """Merge the logs by time. Each is opened when its first time is reached, so many need few descriptors."""
        heads: list[tuple[int, int, Event | None, Iterator[Event | Fault]]] = [
            (first, rank, None, self._corrected(source, advance))
            for rank, (first, source) in enumerate(sorted(logs, key=lambda log: log[0]))
        ]
        while heads:
            _, rank, head, items = heapq.heappop(heads)
            if head is not None:
                yield head
            for item in items:
                if heads and isinstance(item, Event):
                    heapq.heappush(heads, (item.time, rank, item, items))
                    break
                yield item

    def _corrected(self, source: Source, advance: Advance) -> Iterator[Event | Fault]:
        clock, now = PartitionClock(), wall_time()
        yield from in_order(self._read(source, advance), now, is_lasting=self._is_lasting, clock=clock)
        self.corrected_times += clock.corrected

    def _read(self, source: Source, advance: Advance) -> Iterator[Event | Fault]:
        faults: list[Problem] = []
        counted = uncounted = latest = 0
        read = self._table_records if source in self.tables else self._log_records
        with opened(source) as (text, position):
            for frame, records in read(source, text, faults):
                if (uncounted := uncounted + len(frame.text)) > _CHARACTERS_PER_ADVANCE:
                    advance(position() - counted)
                    counted, uncounted = position(), 0
                for decoded in records:
                    place = f"{source.name}:{frame.line}"
                    latest = decoded.time if decoded.format else latest
                    if decoded.problem is not None:
                        unread = decoded.unread or salvaged(to_text(as_bytes(frame.text)), latest or decoded.time)
                        yield Fault(decoded.problem, place, unread)
                    elif (event := decoded.event) is not None:
                        event.place, event.frontend = place, decoded.frontend
                        yield event
        advance(source.size - counted)
        yield from (Fault(problem, source.name, salvaged("", latest or source.modified)) for problem in faults)

    def _log_records(
        self, source: Source, text: IO[str], faults: list[Problem]
    ) -> Iterator[tuple[Frame, list[Decoded]]]:
        for frame in self._frames(source, text, faults):
            data = as_bytes(frame.text)
            is_skipped = not self._track_queries and is_plain_query(data)
            yield frame, [] if is_skipped else self._decoder.decode_frame(to_text(data), source.modified)

    def _table_records(
        self, source: Source, text: IO[str], faults: list[Problem]
    ) -> Iterator[tuple[Frame, list[Decoded]]]:
        rows: Iterator[tuple[int, Found]]
        if (header := self._forms[source].header) is not None:
            rows = table_rows.rows((to_text(as_bytes(line)) for line in islice(text, header.line, None)), header)
        else:
            found = self._frames(source, text, faults)
            rows = ((frame.line, row) for frame in found for row in unwrap_frame(to_text(as_bytes(frame.text))))
        for line, row in self.tables[source].in_order(rows):
            sql = row.fields.stmt or "" if isinstance(row, AuditRecord) else ""
            yield Frame(line, sql), self._decoder.judge(row, source.modified)

    def _frames(self, source: Source, text: IO[str], faults: list[Problem]) -> Iterator[Frame]:
        lines, prefix = _lines(text, faults), self._forms[source].prefix
        if self._forms[source].is_wrapped:
            lines = (
                f"   {line}" if line[:1].isspace() and not isinstance(line, RestOfLine) else line for line in lines
            )
        return frames(lines if prefix is None else without_prefix(lines, prefix), self._max_characters)


def _form(source: Source) -> _Form:
    """Tell how a log's lines are laid out. Raises UserError for an export whose rows could not be read rightly."""
    start = start_of(source)
    header = table_rows.find_header(start)
    if header is not None and header.delimiter == "|" and not header.names[0]:
        raise UserError(f"cannot read {source.name}: it is a drawn table; export it with mysql --batch, or as CSV")
    if header is not None and (missing := [name for name in table_rows.NEEDED if name not in header.names]):
        raise UserError(f"cannot read {source.name}: the export has no column {missing[0]}; select every column")
    return _Form(header, find_prefix(start), _WRAPPED_ROWS.match(start) is not None)


def _lines(text: IO[str], faults: list[Problem]) -> Iterator[str]:
    is_start = True
    try:
        while piece := text.readline(SLICE_CHARACTERS):
            line = without_colours(piece.removesuffix("\n"))
            yield line if is_start else RestOfLine(line)
            is_start = piece[-1] == "\n"
    except DAMAGED_GZIP:
        faults.append(_CUT_GZIP)
