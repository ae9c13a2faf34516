"""One period as the leader of one topic: read, merge, commit."""

import logging
from math import inf

from consumer.catalog.watcher import CatalogWatcher, SnapshotBatch
from consumer.kafka.cluster import Cluster, Topic
from consumer.pipeline.committer import Committer
from consumer.pipeline.failures import Neo4jUnavailable, WriteFailed
from consumer.pipeline.merge import BatchItem, EndOffsets
from consumer.pipeline.source import OrderedSource
from consumer.pipeline.stats import BatchStats
from consumer.runtime import metrics
from consumer.runtime.clock import Clock
from consumer.settings import Settings
from consumer.store.progress import Progress

log = logging.getLogger(__name__)

_BATCH_ITEMS = 25_000
_BATCH_BYTES = 48_000_000
_LINGER_SECONDS = 0.4  # between commits, so that a busy stream makes large ones
_BACKLOG_SECONDS = 4  # the same while far behind: a job that runs many times in a batch is written once
_BACKLOG_RECORDS = 10_000
_CURRENT_SECONDS = 10  # how far behind the log may be and still count as caught up
_STRIKES = 3
_PATIENCE_TRANSACTIONS = 5
_NAP_SECONDS = 0.05


class TopicReplaced(Exception):
    """It was deleted and made again, or given more partitions."""


class LeaderSession:
    """Any call may raise KafkaUnavailable or an error of Neo4j's, and be made again later."""

    def __init__(
        self,
        settings: Settings,
        cluster: Cluster,
        topic: Topic,
        committer: Committer,
        catalog: CatalogWatcher,
        wait_seconds: float,
        clock: Clock,
    ) -> None:
        self._clock = clock
        self._catalog_name = settings.default_catalog_name
        self.topic = topic
        self._cluster = cluster
        self._committer = committer
        self._catalog = catalog
        self._wait_seconds = wait_seconds
        self._patience = _PATIENCE_TRANSACTIONS * settings.neo4j_transaction_seconds
        self._source = OrderedSource(settings, cluster, topic, committer.checkpoints, clock)
        self.offsets = [buffer.next_offset for buffer in self._source.buffers]
        """By partition, the first record that the graph does not hold."""
        self._ready: list[BatchItem] = []
        self._ready_bytes = 0
        self._limit = _BATCH_ITEMS
        self._last_commit = -inf
        self._in_backlog = False
        self._fetched: list[SnapshotBatch] = []
        self._fetched_strikes = 0
        self._chased: EndOffsets | None = None
        self._caught_up_at = -inf

    @property
    def awaits_catalog(self) -> bool:
        return bool(self._fetched) or self._catalog.is_busy

    def read(self, end_offsets: EndOffsets, *, can_write: bool) -> None:
        """Reads nothing while a whole batch is waiting, which is what bounds memory in an outage."""
        self._release(end_offsets)
        if not self._is_full():
            self._source.read(end_offsets)
            self._release(end_offsets)
        elif not can_write:
            self._clock.sleep(_NAP_SECONDS)
        unread = sum(end_offsets.ends) - sum(buffer.next_offset for buffer in self._source.buffers)
        self._in_backlog = unread > (0 if self._in_backlog else _BACKLOG_RECORDS)  # its end needs no commit of its own
        self._note_caught_up(end_offsets)

    def write(self) -> bool:
        """Commit what is due, and say whether offsets moved."""
        self._learn()
        since = self._clock.monotonic() - self._last_commit
        if not self._is_full() and since < (_BACKLOG_SECONDS if self._in_backlog else _LINGER_SECONDS):
            return False
        if not self._is_full():
            self._extend(self._source.tails())
        batch = self._ready[: self._limit]
        if not batch:
            return False
        # If it is still the same topic now, then all that was read came from it.
        if self._cluster.describe(self.topic.name) != self.topic:
            raise TopicReplaced
        try:
            self._note(self._committer.commit(batch))
        except WriteFailed as failure:
            self._narrow(batch, failure)
            return False
        self._limit = min(2 * self._limit, _BATCH_ITEMS)
        return True

    def check(self) -> None:
        if stats := self._committer.check():
            self._note(stats)

    def progress(self, end_offsets: EndOffsets) -> Progress:
        self._note_caught_up(end_offsets)
        now, behind = self._clock.now(), self._clock.monotonic() - self._caught_up_at
        return Progress(
            catalog=self._catalog_name,
            topic=self.topic.name,
            records_behind=sum(max(0, end - at) for at, end in zip(self.offsets, end_offsets.ends, strict=True)),
            checked_at=now,
            caught_up_at=None if behind == inf else now - round(behind * 1000),
            newest_event=self._source.frontends.newest,
        )

    def close(self) -> None:
        self._source.close()

    def _note_caught_up(self, end_offsets: EndOffsets) -> None:
        """The end offsets of a busy topic keep moving, so one set of them is remembered until it is reached."""
        for candidate in (self._chased, end_offsets):
            if candidate and all(at >= end for at, end in zip(self.offsets, candidate.ends, strict=True)):
                self._caught_up_at, self._chased = candidate.asked, None
        self._chased = self._chased or end_offsets

    def _is_full(self) -> bool:
        return len(self._ready) >= self._limit or self._ready_bytes >= _BATCH_BYTES

    def _release(self, end_offsets: EndOffsets) -> None:
        room = (_BATCH_ITEMS - len(self._ready), _BATCH_BYTES - self._ready_bytes)
        self._extend(self._source.release(end_offsets, self._wait_seconds, *room))

    def _extend(self, items: list[BatchItem]) -> None:
        self._ready += items
        self._ready_bytes += sum(item.size for item in items)

    def _note(self, stats: BatchStats) -> None:
        for item in self._ready[: stats.items]:
            self.offsets[item.partition] = item.next_offset
            self._ready_bytes -= item.size
        del self._ready[: stats.items]
        self._last_commit = self._clock.monotonic()
        stats.publish()
        self._catalog.want(dict.fromkeys(stats.missing))
        for _, letter in stats.letters:
            place = (letter.partition, letter.offset)
            log.warning("Dead letter from partition %d, offset %d: %s: %s", *place, letter.reason, letter.detail)

    def _narrow(self, batch: list[BatchItem], failure: WriteFailed) -> None:
        """Halve the batch until one record is left, and blame that only while other writes succeed."""
        self._limit = max(1, len(batch) // 2)
        if len(batch) > 1:
            log.warning("A batch of %d failed and is halved: %s", len(batch), failure)
            return
        record = batch[0].record
        if record is None or not record.events or record.unstorable is not None:
            raise Neo4jUnavailable(str(failure))
        self._committer.prove_writable()
        if failure.may_pass:
            record.failing_since = record.failing_since or self._clock.monotonic()
            if self._clock.monotonic() - record.failing_since < self._patience:
                raise Neo4jUnavailable(str(failure))
        record.strikes += 1
        if record.strikes < _STRIKES:
            self._clock.sleep(record.strikes / 2)
            return
        record.unstorable = str(failure)
        place = (batch[0].partition, batch[0].next_offset - 1)
        log.error("Cannot store partition %d, offset %d: %s", *place, failure, exc_info=_if_ours(failure))

    def _learn(self) -> None:
        self._fetched = self._fetched or self._catalog.take()
        if not self._fetched:
            return
        is_current = self._clock.monotonic() - self._caught_up_at < self._wait_seconds + _CURRENT_SECONDS
        try:
            self._committer.learn(self._fetched, repair_drift=is_current)
        except WriteFailed as failure:
            self._committer.prove_writable()
            self._fetched_strikes += 1
            if self._fetched_strikes < _STRIKES:
                return
            metrics.CATALOG_ERRORS.inc()
            log.error("Cannot store part of StarRocks' catalog: %s", failure, exc_info=_if_ours(failure))
        self._fetched, self._fetched_strikes = [], 0


def _if_ours(failure: WriteFailed) -> BaseException | None:
    """A traceback helps only with a fault in this program."""
    return None if type(failure.__cause__).__module__.startswith("neo4j") else failure.__cause__
