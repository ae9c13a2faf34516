"""Writes what files hold into Neo4j, in transactions short enough that a running consumer gets its turn."""

from collections import Counter
from collections.abc import Callable, Iterable

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from consumer.files.logs import Fault
from consumer.files.scripts import in_parts, moved_down
from consumer.store.connection import is_outage
from consumer.store.writer import GraphWriter
from lineage_core.model.events import Event, Outcome, Status

_BATCH_STATEMENTS = 200
_BATCH_CHARACTERS = 500_000


class Ingestion:
    def __init__(self, writer: GraphWriter, on_fault: Callable[[Fault], None]) -> None:
        self._writer = writer
        self._on_fault = on_fault
        self._batch: list[Event] = []
        self._characters = 0
        self.applied = 0
        """Statements."""
        self.statuses = Counter[Status]()
        """Of the records, and of the parts of scripts."""
        self.unresolved_jobs = 0

    def take(self, items: Iterable[Event | Fault]) -> None:
        for item in items:
            if isinstance(item, Fault):
                self._on_fault(item)
            elif item.logged:
                self._batch.append(item)
                self._characters += len(item.sql)
                if len(self._batch) >= _BATCH_STATEMENTS or self._characters >= _BATCH_CHARACTERS:
                    self._flush()
            else:
                for part, lines_before in in_parts(item, _BATCH_STATEMENTS):
                    self._write([part], lines_before)
        self._flush()

    def _flush(self) -> None:
        if self._batch:
            self._write(self._batch, 0)
        self._batch, self._characters = [], 0

    def _write(self, events: list[Event], lines_before: int) -> None:
        # A commit whose answer was lost is safe to repeat: its statements are then known by their keys.
        retrying = Retrying(
            retry=retry_if_exception(is_outage), wait=wait_exponential(max=15), stop=stop_after_attempt(8), reraise=True
        )
        for event, outcome in zip(events, retrying(self._commit, events), strict=True):
            self.applied += len(outcome.kinds)
            self.statuses[outcome.status] += 1
            self.unresolved_jobs += outcome.jobs - outcome.resolved_jobs
            for problem in outcome.unreadable:
                self._on_fault(Fault(moved_down(problem, lines_before), event.place))

    def _commit(self, events: list[Event]) -> list[Outcome]:
        with self._writer.transaction() as transaction:
            return transaction.graph.apply(events)
