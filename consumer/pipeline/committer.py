"""One transaction: a batch's changes to the graph, its dead letters and its offsets."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple
from uuid import uuid4

import neo4j

from consumer.catalog.batches import Fetched
from consumer.kafka.cluster import Topic
from consumer.kafka.dead_letters import DeadLetters
from consumer.pipeline.failures import blame
from consumer.pipeline.merge import Step
from consumer.pipeline.stats import Guard, Tally
from consumer.runtime import metrics
from consumer.settings import Settings
from consumer.store import offsets
from consumer.store.offsets import Position
from consumer.store.writer import Change, GraphWriter
from lineage_core.graph.engine import Graph
from lineage_core.model.events import Event

_ANALYSIS_SECONDS = 4  # then the batch is cut short, so that other writers get their turn
_CHUNK_BYTES = 500_000


class OffsetsMoved(Exception):
    """By another leader, by `offsets reset` or with the whole graph. What has been read is void."""


class _Attempt(NamedTuple):
    positions: dict[int, Position]
    tally: Tally


class Committer:
    """After any exception from here the graph is as it was, or holds the whole transaction."""

    def __init__(
        self, settings: Settings, driver: neo4j.Driver, writer: GraphWriter, letters: DeadLetters, topic: Topic
    ) -> None:
        self._settings = settings
        self._driver = driver
        self._writer = writer
        self._letters = letters
        self._topic = topic
        self._guard = Guard(settings.max_dead_letter_share)
        self._in_doubt: _Attempt | None = None
        writer.prepare()
        self.positions = self._stored()

    def commit(self, steps: Sequence[Step]) -> Tally:
        """Commit some of the first steps, one at least. The tally says how many."""
        attempt = None

        def work(change: Change) -> float:
            nonlocal attempt
            if attempt := self._recognise(offsets.read(change.tx, self._topic)):
                return 0
            started = time.perf_counter()
            tally = self._apply(change.graph, steps)
            seconds = time.perf_counter() - started
            self._guard.check(tally)
            moved = self._advanced(steps[: tally.steps], tally)
            offsets.write(change.tx, self._topic, moved)
            self._letters.send([letter for record, letter in tally.letters if not record.is_dead_lettered])
            for record, _ in tally.letters:
                record.is_dead_lettered = True
            attempt = self._in_doubt = _Attempt(self.positions | moved, tally)
            return seconds

        self._transact(work)
        assert attempt is not None
        return self._settle(attempt)

    def learn(self, fetched: Sequence[Fetched], *, repair_drift: bool) -> None:
        changes = 0

        def work(change: Change) -> float:
            nonlocal changes
            started = time.perf_counter()
            changes = sum(change.graph.learn(each.snapshots, each.time, repair_drift=repair_drift) for each in fetched)
            return time.perf_counter() - started

        self._transact(work)
        metrics.CATALOG_CHANGES.inc(changes)

    def check(self) -> Tally | None:
        """Raises OffsetsMoved if they have. Returns the tally of a commit that went through without our hearing."""
        attempt = self._recognise(self._stored())
        return attempt and self._settle(attempt)

    def prove_writable(self) -> None:
        """Raises unless Neo4j commits a write that owes nothing to any record."""
        with self._writer.transaction(bypasses_records=True):
            pass

    def _transact(self, work: Callable[[Change], float]) -> None:
        """`work` returns the seconds it spent on analysis."""
        started, is_locked = time.perf_counter(), False
        resolver = self._writer.resolver
        hits, misses = resolver.hits, resolver.misses
        try:
            with self._writer.transaction() as change:
                is_locked = True
                analysis = work(change)
        except Exception as error:
            if not is_locked or isinstance(error, OffsetsMoved):
                raise
            raise blame(error, self._settings)  # noqa: B904 - it may be the same error
        metrics.ANALYSIS_TIME.observe(analysis)
        metrics.COMMIT_TIME.observe(time.perf_counter() - started - analysis)
        metrics.CACHE_HITS.inc(resolver.hits - hits)
        metrics.CACHE_MISSES.inc(resolver.misses - misses)

    def _stored(self) -> dict[int, Position]:
        with self._driver.session(database=self._settings.neo4j_database) as session:
            return offsets.read(session, self._topic)

    def _recognise(self, stored: dict[int, Position]) -> _Attempt | None:
        if stored == self.positions:
            return None
        if self._in_doubt is not None and stored == self._in_doubt.positions:
            return self._in_doubt
        raise OffsetsMoved

    def _settle(self, attempt: _Attempt) -> Tally:
        self.positions, self._in_doubt = attempt.positions, None
        self._guard.note(attempt.tally)
        return attempt.tally

    def _apply(self, graph: Graph, steps: Sequence[Step]) -> Tally:
        tally, give_up = (
            Tally(self._topic.name),
            time.monotonic() + min(_ANALYSIS_SECONDS, self._settings.neo4j_transaction_seconds / 8),
        )
        for chunk in _chunks(steps):
            outcomes = iter(graph.apply([event for step in chunk for event in _events(step)]))
            for step in chunk:
                tally.add(step, list(islice(outcomes, len(_events(step)))))
            if time.monotonic() > give_up:
                break
        return tally

    def _advanced(self, steps: Sequence[Step], tally: Tally) -> dict[int, Position]:
        moved, stamp = {}, uuid4().hex
        for number, step in {step.partition: step for step in steps}.items():
            before = Counter(self.positions[number].outcomes if number in self.positions else {})
            moved[number] = Position(step.next_offset, step.clock, dict(before + tally.fates[number]), stamp)
        return moved


def _events(step: Step) -> Sequence[Event]:
    return step.record.events if step.record and step.record.unstorable is None else ()


def _chunks(steps: Sequence[Step]) -> Iterator[Sequence[Step]]:
    """Large enough that their tables load in few queries, small enough to keep an eye on the time."""
    first = size = 0
    for end, step in enumerate(steps, 1):
        size += step.size
        if size >= _CHUNK_BYTES or end == len(steps):
            yield steps[first:end]
            first, size = end, 0
