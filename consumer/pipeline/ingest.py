"""Writes what files hold into Neo4j, in transactions short enough that a running consumer gets its turn."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, groupby, islice
from typing import TypeVar
from uuid import uuid4

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from consumer.files.logs import Fault
from consumer.pipeline.counted_periods import MARKER_KEY, CountedPeriods
from consumer.store import readers
from consumer.store.connection import is_outage
from consumer.store.writer import GraphWriter, WriteTransaction
from lineage_core.graph.engine import Deadline
from lineage_core.graph.readers.counter import QueryCounter
from lineage_core.graph.readers.counts import MAX_COMMIT_ROWS
from lineage_core.graph.readers.periods import added
from lineage_core.model.events import Event, Outcome, Status

_CHUNK_RECORDS = 1000
_CHUNK_CHARACTERS = 500_000
_EVENT_CHARACTERS = 500  # what an event takes besides its SQL
_BATCH_CHUNKS = 100  # a job that runs many times in a batch is written once
_ANALYSIS_SECONDS = 8  # then the batch is cut short, so that other writers get their turn
_SECONDS_IN_TURNS = 2  # once one of them has had a turn

_Result = TypeVar("_Result")


class _TooManyRows(Exception):
    """The counts of a batch are too large for one transaction."""

    def __init__(self, chunks: int) -> None:
        self.chunks = chunks


class Ingestion:
    def __init__(
        self, writer: GraphWriter, on_fault: Callable[[Fault], None], deadline: Deadline = nullcontext
    ) -> None:
        self._writer = writer
        self._on_fault = on_fault
        self._queries = _Queries(writer, deadline) if writer.options.track_queries else None
        self._faults: list[Fault] = []
        self.applied = 0
        """Statements."""
        self.statuses = Counter[Status]()
        """How the records, and the parts of scripts, fared."""
        self.unresolved_jobs = 0
        self.new_queries = 0
        self.known_queries = 0
        """Those of a period that the graph had counted already."""

    def take_scripts(self, items: Iterable[Event | Fault]) -> None:
        last: Event | None = None
        for item in items:
            if isinstance(item, Fault):
                self._report(item)
            else:
                self._write([[last := item]])
        if last is not None:
            self._commit(lambda transaction: transaction.graph.end_scripts(last.time))
        self._note_faults()

    def take_logs(self, items: Iterable[Event | Fault]) -> None:
        self._commit(lambda transaction: transaction.graph.end_backfill())  # one that was killed
        chunks, waiting = self._chunks(items), list[list[Event]]()
        while waiting := [*waiting, *islice(chunks, max(0, _BATCH_CHUNKS - len(waiting)))]:
            waiting = self._write(waiting)
        self._commit(lambda transaction: transaction.graph.end_backfill())
        self._note_faults()

    def _chunks(self, items: Iterable[Event | Fault]) -> Iterator[list[Event]]:
        """Cut the events into runs, after any of which a transaction may end."""
        chunk: list[Event] = []
        records = characters = 0
        for item in items:
            if isinstance(item, Fault):
                self._report(item)
                continue
            # Queries are remembered by their time, so those of one moment must commit together.
            is_full = records >= _CHUNK_RECORDS or characters >= _CHUNK_CHARACTERS
            if is_full and not (item.is_query and item.time == chunk[-1].time and characters < 20 * _CHUNK_CHARACTERS):
                yield chunk
                chunk, records, characters = [], 0, 0
            chunk.append(item)
            records, characters = records + (not item.is_query), characters + len(item.sql) + _EVENT_CHARACTERS
        if chunk:
            yield chunk

    def _report(self, fault: Fault) -> None:
        self._on_fault(fault)
        self._faults.append(fault)
        if len(self._faults) >= _CHUNK_RECORDS:
            self._note_faults()

    def _note_faults(self) -> None:
        def note(transaction: WriteTransaction) -> None:
            for fault in self._faults:
                fault.note_in(transaction.graph)

        if self._faults:
            self._commit(note)
            self._faults.clear()

    def _write(self, chunks: list[list[Event]]) -> list[list[Event]]:
        """Commit the first chunks, as many as there is time for, and return the others."""
        queries = self._queries if chunks[0][0].logged else None
        if queries is not None and queries.periods is None:
            self._commit(queries.load_periods)
        batch = _Batch(chunks, queries, min(_ANALYSIS_SECONDS, self._writer.transaction_seconds / 8))
        try:
            outcomes = self._commit(batch.apply)
        except _TooManyRows as error:
            if error.chunks > 1:
                return self._write(chunks[: error.chunks - 1]) + chunks[error.chunks - 1 :]
            middle = _middle(chunks[0])
            return [*self._write([chunks[0][:middle]]), chunks[0][middle:], *chunks[1:]]
        events = list(chain(*chunks[: batch.taken]))
        for event, outcome in zip((event for event in events if not event.is_query), outcomes, strict=True):
            self.applied += len(outcome.kinds)
            self.statuses[outcome.status] += 1
            self.unresolved_jobs += outcome.jobs - outcome.resolved_jobs
            for problem in outcome.unreadable:
                self._on_fault(Fault(problem, event.place))
        if queries is not None:
            self.known_queries += sum(event.is_query and not queries.is_new(event) for event in events)
            new = sum(event.is_query and not event.is_prepare and queries.is_new(event) for event in events)
            copies = queries.committed()
            self.new_queries += new - copies
            self.statuses[Status.DUPLICATE] += copies
        return chunks[batch.taken :]

    def _commit(self, work: Callable[[WriteTransaction], _Result]) -> _Result:
        """A commit whose answer was lost is safe to repeat: its statements are then known by their keys."""

        retrying = Retrying(
            retry=retry_if_exception(is_outage), wait=wait_exponential(max=15), stop=stop_after_attempt(8), reraise=True
        )
        return retrying(lambda: self._writer.run(work))


class _Batch:
    """The work of one transaction. Its length is settled by the first attempt that gets as far as committing."""

    def __init__(self, chunks: Sequence[list[Event]], queries: "_Queries | None", seconds: float) -> None:
        self._chunks = chunks
        self._queries = queries
        self._seconds = seconds
        self._id = uuid4().hex
        self.taken = 0

    def apply(self, transaction: WriteTransaction) -> list[Outcome]:
        seconds = self._seconds if transaction.is_undisturbed else min(self._seconds, _SECONDS_IN_TURNS)
        queries, give_up = self._queries, time.monotonic() + seconds
        apply = transaction.graph.apply if queries is None else queries.begin(transaction)
        outcomes: list[Outcome] = []
        for taken, chunk in enumerate(self._chunks, 1):
            outcomes += apply(chunk)
            is_enough = time.monotonic() > give_up or (queries is not None and 2 * queries.rows > MAX_COMMIT_ROWS)
            if taken == self.taken or (is_enough and not self.taken):
                break
        if queries is not None:
            if queries.rows > MAX_COMMIT_ROWS and not self.taken and (taken > 1 or _middle(chunk)):
                raise _TooManyRows(taken)
            queries.write(chain(*self._chunks[:taken]), self._id, transaction)
        self.taken = taken
        return outcomes


class _Queries:
    """Counts a batch's queries between its other statements, so that each sees the schemas of its own time."""

    def __init__(self, writer: GraphWriter, deadline: Deadline) -> None:
        self._writer = writer
        self._deadline = deadline
        self._counter: QueryCounter | None = None
        self._is_committed = True
        self.periods: CountedPeriods | None = None

    @property
    def rows(self) -> int:
        return self._counter.counts.size if self._counter else 0

    def load_periods(self, transaction: WriteTransaction) -> None:
        watched = readers.StoredQueries(transaction.tx).watched()
        self.periods = CountedPeriods(transaction.records.marker(MARKER_KEY), watched)

    def is_new(self, query: Event) -> bool:
        return self.periods is None or self.periods.is_new(query)

    def begin(self, transaction: WriteTransaction) -> Callable[[Sequence[Event]], list[Outcome]]:
        """Return the function that applies and counts events in this transaction."""
        records, writer = transaction.records, self._writer
        counter = self._counter = self._counter or QueryCounter(
            records, writer.options, writer.resolver, self._deadline
        )
        if not self._is_committed:
            counter.discard()  # what a failed attempt left
        counter.store, counter.copies, self._is_committed = records, 0, False

        def apply(events: Sequence[Event]) -> list[Outcome]:
            outcomes: list[Outcome] = []
            new = (event for event in events if not event.is_query or self.is_new(event))
            for is_query, group in groupby(new, lambda event: event.is_query):
                run = list(group)
                if not is_query:
                    outcomes += transaction.graph.apply(run)
                counter.count(run)
            return outcomes

        return apply

    def committed(self) -> int:
        """Note that the batch is stored, and return how many of its queries were copies of earlier ones."""
        self._is_committed = True
        return self._counter.copies if self._counter else 0

    def write(self, events: Iterable[Event], batch_id: str, transaction: WriteTransaction) -> None:
        assert self.periods is not None and self._counter is not None
        self.periods.note_read(event for event in events if event.is_query)
        counts, marker = self._counter.take(), transaction.records.marker(MARKER_KEY)
        recent = marker.data["batches"] if marker else []
        if batch_id not in recent:  # else an earlier attempt was committed after all
            watched = readers.StoredQueries(transaction.tx).watched()
            readers.write(transaction.tx, counts)
            marker = self.periods.updated(marker, watched, added(watched, counts))
            transaction.records.put_marker(marker._replace(data={**marker.data, "batches": [*recent[-99:], batch_id]}))


def _middle(events: Sequence[Event]) -> int:
    """Find the place nearest the middle at which the time changes, or 0 if there is none."""
    places = (place for place in range(1, len(events)) if events[place].time != events[place - 1].time)
    return min(places, key=lambda place: abs(2 * place - len(events)), default=0)
