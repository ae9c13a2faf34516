"""The partitions assigned to one process: count their queries, and commit the counts with the offsets."""

import logging
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Collection, Sequence
from math import inf
from typing import NamedTuple

import neo4j
from neo4j.exceptions import Neo4jError, TransientError
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random

from consumer.kafka.cluster import Cluster, Topic
from consumer.pipeline.counting.source import QuerySource, Stretch
from consumer.pipeline.counting.suspect import Suspect
from consumer.pipeline.failures import Neo4jUnavailable, WriteFailed, blame
from consumer.runtime.clock import Clock
from consumer.runtime.deadline import Deadline
from consumer.settings import Settings
from consumer.store import query_offsets, readers
from consumer.store.query_offsets import QueryOffset
from consumer.store.read_cache import ReadCache
from lineage_core.graph.readers.counter import QueryCounter
from lineage_core.graph.readers.counts import MAX_COMMIT_ROWS, QueryCounts
from lineage_core.graph.state.store import MemoryStore
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver

log = logging.getLogger(__name__)

_CACHE_BYTES = 60_000_000
# These two are small, since the counter itself keeps the text and the links of most shapes.
_RESOLVED_BYTES = 4_000_000
_PARSED_CHARACTERS = 4_000_000
_MIN_ROWS = 500
_MAX_QUERIES = 500_000
_LINGER_SECONDS = 0.5
_BACKLOG_SECONDS = 15  # a commit costs the same however many queries it holds
_MAX_PAUSE_SECONDS = 60
_PAUSE_PER_SECOND_OF_COMMIT = 10  # so that counting takes little of Neo4j's time from the lineage writer
_TURN_SECONDS = 2
_NAP_SECONDS = 0.2


class OffsetsMoved(Exception):
    """Another process moved the offsets, or the graph was emptied. What was counted since the last commit is void."""


class Committed(NamedTuple):
    queries: int
    unreadable: int


class Counting:
    """What outlives an assignment: the caches of schemas and of parsed queries, and how large a commit may be."""

    def __init__(
        self, settings: Settings, driver: neo4j.Driver, options: Options, deadline: Deadline, suspect: Suspect
    ) -> None:
        self._settings = settings
        self._driver = driver
        self._suspect = suspect
        self._cache = ReadCache(_CACHE_BYTES)
        self._version = -1
        """That of the cache when queries were last counted."""
        resolver = Resolver(options, resolved_bytes=_RESOLVED_BYTES, parsed_characters=_PARSED_CHARACTERS)
        self.counter = QueryCounter(MemoryStore(), options, resolver, deadline)
        self.counter.may_analyse = suspect.may_analyse
        self.max_rows = MAX_COMMIT_ROWS

    @property
    def is_full(self) -> bool:
        return self.counter.counts.size >= self.max_rows

    def count(self, stretch: Stretch, is_enough: Callable[[], bool]) -> int | None:
        """Count the queries of whole messages until it `is_enough`, and return how many.

        None, with nothing counted, while the writer is part of the way through a very large change.
        """
        with self.session() as session, session.begin_transaction() as tx:
            self.counter.store = self._cache.on(tx)
            if self._cache.is_unfinished:
                return None
            prepared = readers.StoredQueries(tx).prepared
            is_unchanged, self._version = self._version == self._cache.version, self._cache.version
            count = self.counter.count_some(stretch.queries, prepared, is_enough, is_unchanged=is_unchanged)
            whole = bisect_right(stretch.offsets, stretch.offsets[count - 1])
            self.counter.count_some(stretch.queries[count:whole], prepared, is_unchanged=True)
        self._suspect.clear()
        return whole

    def session(self) -> neo4j.Session:
        return self._driver.session(database=self._settings.neo4j_database)


class Assignment:
    """Counts some partitions. After any exception it must be closed, and a new one goes on from the stored offsets."""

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
        counting.counter.discard()
        with counting.session() as session:
            self._stored = {n: at for n, at in query_offsets.read(session, topic).items() if n in self.partitions}
        self._starts, ends = cluster.starts(topic), cluster.ends(topic)
        self._limits: Sequence[int] = ends
        self._places = {number: self._resume(number, self._starts[number], ends[number]) for number in partitions}
        """By partition, the place after all that has been counted."""
        if lost := {number: self._places[number] for number, at in self._stored.items() if self._places[number] != at}:
            self._write(counting.counter.take(), lost, is_loss=True)
            self._stored |= lost
        self.committed = {number: place.offset for number, place in self._places.items()}
        self._source = QuerySource(settings, topic.name, self._places, clock)
        self._waiting: deque[Stretch] = deque()
        self._queries = 0
        self._uncommitted_since = inf
        self._pause = 0.0

    def step(self, limits: Sequence[int], goal: Sequence[int]) -> Committed | None:
        """Count a little more, and commit if that is due or `goal` is reached. Raises OutOfRange and OffsetsMoved."""
        self._limits = limits
        if not self._waiting:
            self._waiting += self._source.read(limits)
        if self._waiting:
            self._count_next()
        if not self._moved():
            return None
        now = self._clock.monotonic()
        self._uncommitted_since = min(self._uncommitted_since, now)
        pause = max(self._pause, _LINGER_SECONDS if self._has_reached(limits) else _BACKLOG_SECONDS)
        is_due = now - self._uncommitted_since >= pause or self._queries >= _MAX_QUERIES
        return self.commit() if is_due or self._counting.is_full or self._has_reached(goal) else None

    def commit(self) -> Committed | None:
        moved, counting = self._moved(), self._counting
        if not moved:
            return None
        counts, started = counting.counter.take(), self._clock.monotonic()
        try:
            self._write(counts, moved)
        except Neo4jError as error:
            failure = blame(error, self._settings)
            if not isinstance(failure, WriteFailed):
                raise failure from None
            if failure.may_pass:
                counting.max_rows = max(_MIN_ROWS, min(counting.max_rows, counts.size) // 4)
                raise Neo4jUnavailable(str(failure)) from None
            # Reading them again would fail again. The stretch counts as lost.
            counts = counting.counter.take()
            counts.unreadable = self._queries
            self._write(counts, moved, is_loss=True)
            log.error("The counts of %d queries were left out: %s", self._queries, failure)
        self._stored |= moved
        self.committed |= {number: place.offset for number, place in moved.items()}
        self._queries, self._uncommitted_since = 0, inf
        seconds = self._clock.monotonic() - started
        self._pause = min(_MAX_PAUSE_SECONDS, _PAUSE_PER_SECOND_OF_COMMIT * seconds)
        if seconds * 10 < self._settings.neo4j_transaction_seconds:
            counting.max_rows = min(MAX_COMMIT_ROWS, counting.max_rows * 5 // 4)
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
        return QueryOffset(start, is_cut=stored is not None or 0 < start < end)

    def _count_next(self) -> None:
        """Count as much of the next stretch as fits into the commit and into one turn of the worker's loop."""
        stretch, counting, now = self._waiting[0], self._counting, self._clock.monotonic
        end = now() + _TURN_SECONDS
        count = counting.count(stretch, lambda: counting.is_full or now() > end) if stretch.queries else 0
        if count is None:
            self._clock.sleep(_NAP_SECONDS)
            return
        self._queries += count
        self._waiting.popleft()
        if count == len(stretch.queries):
            self._places[stretch.partition] = stretch.end
        else:
            self._places[stretch.partition], rest = stretch.split(count)
            self._waiting.append(rest)  # the watched period goes only as far as the slowest partition

    def _moved(self) -> dict[int, QueryOffset]:
        return {number: at for number, at in self._places.items() if at.offset != self.committed[number]}

    def _has_reached(self, offsets: Sequence[int]) -> bool:
        return all(place.offset >= offsets[number] for number, place in self._places.items())

    def _write(self, counts: QueryCounts, moved: dict[int, QueryOffset], *, is_loss: bool = False) -> None:
        """Commit the counts with their offsets. A deadlock with the lineage writer is tried again at once."""
        retry = retry_if_exception_type(TransientError)
        for attempt in Retrying(retry=retry, wait=wait_random(0, 0.5), stop=stop_after_attempt(4), reraise=True):
            with (
                attempt,
                self._counting.session() as session,
                session.begin_transaction(timeout=self._settings.neo4j_transaction_seconds) as tx,
            ):
                readers.lock(tx)
                if not query_offsets.move(tx, self._topic, self._stored, moved):
                    raise OffsetsMoved
                period = query_offsets.newly_watched(tx, self._topic, self._limits, self._starts)
                counts.periods = [period] if period else []
                readers.write(tx, counts)
                if is_loss:
                    readers.note_loss(tx, self._clock.now())
