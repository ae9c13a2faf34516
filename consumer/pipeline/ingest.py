"""Writes what files hold into Neo4j, in transactions short enough that a running consumer gets its turn."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from consumer.files.logs import Fault
from consumer.store.connection import is_outage
from consumer.store.writer import GraphWriter, WriteTransaction
from lineage_core.graph.engine import Deadline
from lineage_core.model.events import Event, Status

_BATCH_RECORDS = 200
_BATCH_CHARACTERS = 500_000

_Result = TypeVar("_Result")


class Ingestion:
    def __init__(
        self, writer: GraphWriter, on_fault: Callable[[Fault], None], deadline: Deadline = nullcontext
    ) -> None:
        self._writer = writer
        self._on_fault = on_fault
        self.applied = 0
        """Statements."""
        self.statuses = Counter[Status]()
        """Of the records, and of the parts of scripts."""
        self.unresolved_jobs = 0
        self.new_queries = 0
        self.known_queries = 0
        """Those of a period that the graph had counted already."""

    def take_scripts(self, items: Iterable[Event | Fault]) -> None:
        last: Event | None = None
        for item in items:
            if isinstance(item, Fault):
                self._on_fault(item)
            else:
                self._write([last := item])
        if last is not None:
            self._commit(lambda transaction: transaction.graph.end_scripts(last.time))

    def take_logs(self, items: Iterable[Event | Fault]) -> None:
        batch: list[Event] = []
        records = characters = 0
        for item in items:
            if isinstance(item, Fault):
                self._on_fault(item)
                continue
            # Queries are remembered by their time, so those of one moment must commit together.
            is_full = records >= _BATCH_RECORDS or characters >= _BATCH_CHARACTERS
            if is_full and not (item.is_query and item.time == batch[-1].time and characters < 20 * _BATCH_CHARACTERS):
                self._write(batch)
                batch, records, characters = [], 0, 0
            batch.append(item)
            records, characters = records + (not item.is_query), characters + len(item.sql)
        if batch:
            self._write(batch)

    def _write(self, events: list[Event]) -> None:
        outcomes = self._commit(lambda transaction: transaction.graph.apply([e for e in events if not e.is_query]))
        for event, outcome in zip((event for event in events if not event.is_query), outcomes, strict=True):
            self.applied += len(outcome.kinds)
            self.statuses[outcome.status] += 1
            self.unresolved_jobs += outcome.jobs - outcome.resolved_jobs
            for problem in outcome.unreadable:
                self._on_fault(Fault(problem, event.place))

    def _commit(self, work: Callable[[WriteTransaction], _Result]) -> _Result:
        """A commit whose answer was lost is safe to repeat: its statements are then known by their keys."""

        retrying = Retrying(
            retry=retry_if_exception(is_outage), wait=wait_exponential(max=15), stop=stop_after_attempt(8), reraise=True
        )
        return retrying(lambda: self._writer.run(work))
