"""The partitions assigned to one process: count their queries, and commit the counts with the offsets."""

import logging
from collections.abc import Collection, Sequence
from math import inf
from typing import NamedTuple

import neo4j
from neo4j.exceptions import Neo4jError, TransientError
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random

from consumer.kafka.cluster import Cluster, Topic
from consumer.pipeline.counting.source import QuerySource, Stretch
from consumer.pipeline.failures import Neo4jUnavailable, WriteFailed, blame
from consumer.runtime.clock import Clock
from consumer.runtime.deadline import Deadline
from consumer.settings import Settings
from consumer.store import query_offsets, readers
from consumer.store.query_offsets import QueryOffset
from consumer.store.read_cache import ReadCache
from lineage_core.graph.readers.counter import QueryCounter
from lineage_core.graph.readers.counts import QueryCounts
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver

log = logging.getLogger(__name__)

_CACHE_BYTES = 60_000_000
_RESOLVED_BYTES = 16_000_000  # few, since the counter itself keeps the links of most shapes
_MAX_ROWS = 100_000
_MAX_QUERIES = 500_000
_LINGER_SECONDS = 0.5
_BACKLOG_SECONDS = 15  # a commit costs the same however many queries it holds
_MAX_PAUSE_SECONDS = 60
_PAUSE_PER_SECOND_OF_COMMIT = 10  # so that counting takes little of Neo4j's time from the lineage writer
_NAP_SECONDS = 0.2


class OffsetsMoved(Exception):
    """By another process, or with the whole graph. What was counted since the last commit is void."""


class Committed(NamedTuple):
    queries: int
    unreadable: int


class Counting:
    """What outlives an assignment: the caches of schemas and of parsed queries."""

    def __init__(self, settings: Settings, driver: neo4j.Driver, options: Options, deadline: Deadline) -> None:
        self.options = options
        self._settings = settings
        self._driver = driver
        self._deadline = deadline
        self._cache = ReadCache(_CACHE_BYTES)
        self.counter: QueryCounter | None = None

    def count(self, stretches: Sequence[Stretch]) -> bool:
        """False, with nothing counted, while the writer is part of the way through a very large change."""
        with self.session() as session, session.begin_transaction() as tx:
            records = self._cache.on(tx)
            if self._cache.is_unfinished:
                return False
            if self.counter is None:
                resolver = Resolver(self.options, resolved_bytes=_RESOLVED_BYTES)
                self.counter = QueryCounter(records, self.options, resolver, self._deadline)
            self.counter.store = records
            for stretch in stretches:
                for time in stretch.times:
                    self.counter.watch(time)
            queries = [event for stretch in stretches for event in stretch.queries]
            self.counter.count(queries, readers.StoredQueries(tx).prepared)
        return True

    def take(self) -> QueryCounts:
        return self.counter.take() if self.counter else QueryCounts(self.options.max_readers)

    def interrupt(self) -> None:
        """Void what was counted. The next record does not continue the watched period."""
        if self.counter is not None:
            self.counter.take()
            self.counter.interrupt()

    def session(self) -> neo4j.Session:
        return self._driver.session(database=self._settings.neo4j_database)


class Assignment:
    """After any exception it must be closed, and a new one goes on from the stored offsets."""

    def __init__(
        self,
        settings: Settings,
        counting: Counting,
        cluster: Cluster,
        topic: Topic,
        partitions: Collection[int],
        clock: Clock,
    ) -> None:
        self.partitions = frozenset(partitions)
        self._settings = settings
        self._counting = counting
        self._topic = topic
        self._clock = clock
        counting.interrupt()
        with counting.session() as session:
            self._stored = {n: at for n, at in query_offsets.read(session, topic).items() if n in self.partitions}
        starts, ends = cluster.starts(topic), cluster.ends(topic)
        places = {number: self._resume(number, starts[number], ends[number]) for number in self.partitions}
        if lost := {number: places[number] for number, at in self._stored.items() if places[number] != at}:
            # The other partitions keep the watched period unbroken, so a gap alone would not show it.
            self._write(counting.take(), lost, is_loss=True)
            self._stored |= lost
        self.committed = {number: place.offset for number, place in places.items()}
        self._source = QuerySource(settings, topic.name, places, clock)
        self._waiting: list[Stretch] = []
        self._queries = 0
        self._uncommitted_since = inf
        self._pause = 0.0

    def step(self, limits: Sequence[int], goal: Sequence[int]) -> Committed | None:
        """Count a little more, and commit if that is due or `goal` is reached. Raises OutOfRange and OffsetsMoved."""
        self._waiting = self._waiting or self._source.read(limits)
        if self._waiting and not self._counting.count(self._waiting):
            self._clock.sleep(_NAP_SECONDS)
            return None
        self._queries += sum(len(stretch.queries) for stretch in self._waiting)
        self._waiting = []
        if not self._moved():
            return None
        now = self._clock.monotonic()
        self._uncommitted_since = min(self._uncommitted_since, now)
        pause = max(self._pause, _LINGER_SECONDS if self._has_reached(limits) else _BACKLOG_SECONDS)
        is_due = now - self._uncommitted_since >= pause
        return self.commit() if is_due or self._is_full() or self._has_reached(goal) else None

    def commit(self) -> Committed | None:
        moved = self._moved()
        if self._waiting or not moved:
            return None
        counts, started = self._counting.take(), self._clock.monotonic()
        try:
            self._write(counts, moved)
        except Neo4jError as error:
            failure = blame(error, self._settings)
            if not isinstance(failure, WriteFailed):
                raise failure from None
            if failure.may_pass:
                raise Neo4jUnavailable(str(failure)) from None
            # Reading them again would fail again. The stretch counts as lost.
            self._counting.interrupt()
            counts = self._counting.take()
            counts.unreadable = self._queries
            self._write(counts, moved, is_loss=True)
            log.error("The counts of %d queries were left out: %s", self._queries, failure)
        self._stored |= moved
        self.committed |= {number: place.offset for number, place in moved.items()}
        self._queries, self._uncommitted_since = 0, inf
        self._pause = min(_MAX_PAUSE_SECONDS, _PAUSE_PER_SECOND_OF_COMMIT * (self._clock.monotonic() - started))
        return Committed(counts.counted + counts.unreadable, counts.unreadable)

    def check(self, stored: dict[int, QueryOffset]) -> None:
        if any(stored.get(number) != self._stored.get(number) for number in self.partitions):
            raise OffsetsMoved

    def close(self) -> None:
        self._source.close()

    def _resume(self, partition: int, start: int, end: int) -> QueryOffset:
        stored = self._stored.get(partition)
        if stored is not None and start <= stored.offset <= end:
            return stored
        if stored is not None:
            log.error("Kafka lost records of %s partition %d before they were counted", self._topic.name, partition)
        return QueryOffset(start)

    def _moved(self) -> dict[int, QueryOffset]:
        return {number: at for number, at in self._source.places.items() if at.offset != self.committed[number]}

    def _has_reached(self, offsets: Sequence[int]) -> bool:
        return all(place.offset >= offsets[number] for number, place in self._source.places.items())

    def _is_full(self) -> bool:
        counter = self._counting.counter
        return self._queries >= _MAX_QUERIES or (counter is not None and counter.counts.size >= _MAX_ROWS)

    def _write(self, counts: QueryCounts, moved: dict[int, QueryOffset], *, is_loss: bool = False) -> None:
        """A deadlock with the lineage writer is tried again at once."""
        retry = retry_if_exception_type(TransientError)
        for attempt in Retrying(retry=retry, wait=wait_random(0, 0.5), stop=stop_after_attempt(4), reraise=True):
            with (
                attempt,
                self._counting.session() as session,
                session.begin_transaction(timeout=self._settings.neo4j_transaction_seconds) as tx,
            ):
                readers.write(tx, counts)
                if is_loss:
                    readers.note_loss(tx, self._clock.now())
                if not query_offsets.move(tx, self._topic, self._stored, moved):
                    raise OffsetsMoved
