"""One transaction: a batch's changes to the graph, its dead letters and its offsets."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple
from uuid import uuid4

import neo4j

from consumer.catalog.batches import SnapshotBatch
from consumer.kafka.cluster import Topic
from consumer.kafka.dead_letters import DeadLetters
from consumer.pipeline.failures import blame
from consumer.pipeline.merge import BatchItem
from consumer.pipeline.stats import BatchStats, DeadLetterLimit
from consumer.pipeline.unread import note_unread
from consumer.runtime import metrics
from consumer.runtime.clock import Clock
from consumer.settings import Settings
from consumer.store import offsets
from consumer.store.offsets import Checkpoint
from consumer.store.writer import GraphWriter, WriteTransaction
from lineage_core.graph.engine import LineageEngine
from lineage_core.model.events import Event
from lineage_core.model.markers import Marker

_ANALYSIS_SECONDS = 4  # then the batch is cut short, so that other writers get their turn
_CHUNK_BYTES = 500_000
_VALUES_BYTES = 50  # like INSERTs of constants are applied as one, so a chunk can take many


class OffsetsMoved(Exception):
    """By another leader, by `offsets reset` or with the whole graph. What has been read is void."""


class _Attempt(NamedTuple):
    checkpoints: dict[int, Checkpoint]
    stats: BatchStats


class Committer:
    """After any exception from here the graph is as it was, or holds the whole transaction."""

    def __init__(
        self,
        settings: Settings,
        driver: neo4j.Driver,
        writer: GraphWriter,
        letters: DeadLetters,
        topic: Topic,
        clock: Clock,
    ) -> None:
        self._clock = clock
        self._settings = settings
        self._driver = driver
        self._writer = writer
        self._letters = letters
        self._topic = topic
        self._dead_letter_limit = DeadLetterLimit(settings.max_dead_letter_share)
        self._in_doubt: _Attempt | None = None
        self._may_have_moved = True
        """Another writer has had a turn since the stored offsets were last compared with ours."""
        self.checkpoints = self._stored()

    def commit(self, items: Sequence[BatchItem]) -> BatchStats:
        """Commit some of the first items, one at least; the result says how many."""
        attempt = None

        def work(transaction: WriteTransaction) -> float:
            nonlocal attempt
            if self._may_have_moved and (attempt := self._recognise(offsets.read(transaction.tx, self._topic))):
                return 0
            self._may_have_moved = False
            started = self._clock.monotonic()
            stats = self._apply(transaction.graph, items)
            seconds = self._clock.monotonic() - started
            self._dead_letter_limit.check(stats)
            _note_gaps(transaction, items[: stats.items], stats)
            moved = self._advanced(items[: stats.items], stats)
            transaction.defer(*offsets.update(self._topic, moved))
            self._letters.send([letter for record, letter in stats.letters if not record.is_dead_lettered])
            for record, _ in stats.letters:
                record.is_dead_lettered = True
            attempt = self._in_doubt = _Attempt(self.checkpoints | moved, stats)
            return seconds

        self._transact(work)
        assert attempt is not None
        return self._settle(attempt)

    def learn(self, fetched: Sequence[SnapshotBatch], *, repair_drift: bool) -> None:
        changes = 0

        def work(transaction: WriteTransaction) -> float:
            nonlocal changes
            started = self._clock.monotonic()
            changes = sum(
                transaction.graph.learn(each.snapshots, each.time, repair_drift=repair_drift) for each in fetched
            )
            return self._clock.monotonic() - started

        self._transact(work)
        metrics.CATALOG_CHANGES.inc(changes)

    def check(self) -> BatchStats | None:
        """Return the counts of a commit that went through without our hearing, if any. Raises OffsetsMoved."""
        attempt = self._recognise(self._stored())
        return attempt and self._settle(attempt)

    def prove_writable(self) -> None:
        """Raise unless Neo4j commits a write that owes nothing to any record."""
        with self._writer.transaction(bypasses_records=True):
            pass

    def _transact(self, work: Callable[[WriteTransaction], float]) -> None:
        """Run `work` under the lock, and time it. It returns the seconds that it spent on analysis."""
        started, is_locked = self._clock.monotonic(), False
        resolver = self._writer.resolver
        hits, misses = resolver.hits, resolver.misses

        def locked(transaction: WriteTransaction) -> float:
            nonlocal is_locked
            is_locked = True
            self._may_have_moved |= not transaction.is_undisturbed
            return work(transaction)

        try:
            analysis = self._writer.run(locked)
        except Exception as error:
            if not is_locked or isinstance(error, OffsetsMoved):
                raise
            raise blame(error, self._settings)  # noqa: B904 - it may be the same error
        metrics.ANALYSIS_TIME.observe(analysis)
        metrics.COMMIT_TIME.observe(self._clock.monotonic() - started - analysis)
        metrics.CACHE_HITS.inc(resolver.hits - hits)
        metrics.CACHE_MISSES.inc(resolver.misses - misses)

    def _stored(self) -> dict[int, Checkpoint]:
        with self._driver.session(database=self._settings.neo4j_database) as session:
            return offsets.read(session, self._topic)

    def _recognise(self, stored: dict[int, Checkpoint]) -> _Attempt | None:
        if stored == self.checkpoints:
            return None
        if self._in_doubt is not None and stored == self._in_doubt.checkpoints:
            return self._in_doubt
        raise OffsetsMoved

    def _settle(self, attempt: _Attempt) -> BatchStats:
        self.checkpoints, self._in_doubt = attempt.checkpoints, None
        self._dead_letter_limit.note(attempt.stats)
        return attempt.stats

    def _apply(self, graph: LineageEngine, items: Sequence[BatchItem]) -> BatchStats:
        stats = BatchStats(self._topic.name)
        give_up = self._clock.monotonic() + min(_ANALYSIS_SECONDS, self._settings.neo4j_transaction_seconds / 8)
        for chunk in _chunks(items):
            events = list(map(_events, chunk))
            outcomes, end = graph.apply(list(chain.from_iterable(events))), 0
            for item, its_events in zip(chunk, events, strict=True):
                stats.add(item, outcomes[end : (end := end + len(its_events))])
            if self._clock.monotonic() > give_up:
                break
        return stats

    def _advanced(self, items: Sequence[BatchItem], stats: BatchStats) -> dict[int, Checkpoint]:
        moved, stamp = {}, uuid4().hex
        for number, item in {item.partition: item for item in items}.items():
            before = Counter(self.checkpoints[number].outcomes if number in self.checkpoints else {})
            moved[number] = Checkpoint(
                item.next_offset, item.clock, dict(before + stats.record_outcomes[number]), stamp
            )
        return moved


def _note_gaps(transaction: WriteTransaction, items: Sequence[BatchItem], stats: BatchStats) -> None:
    """Leave in the graph what it is missing, so that answers can say so."""
    for record, letter in stats.letters:
        note_unread(transaction.graph, record, letter)
    if losses := [item.lost_at for item in items if item.lost_at is not None]:
        transaction.records.put_marker(Marker("lost_offsets", {"at": max(losses)}))


def _events(item: BatchItem) -> Sequence[Event]:
    return item.record.events if item.record and item.record.unstorable is None else ()


def _chunks(items: Sequence[BatchItem]) -> Iterator[Sequence[BatchItem]]:
    """Yield runs that are large enough to load their tables in few queries, and small enough to watch the time."""
    first = size = 0
    for end, item in enumerate(items, 1):
        is_light = item.record is not None and len(events := item.record.events) == 1 and events[0].is_values
        size += _VALUES_BYTES if is_light else item.size
        if size >= _CHUNK_BYTES or end == len(items):
            yield items[first:end]
            first, size = end, 0
