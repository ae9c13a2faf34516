"""One replica's share of the topic, and its place in it."""

import logging

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from consumer.kafka.cluster import Cluster
from consumer.kafka.config import consumer_config
from consumer.kafka.errors import KafkaUnavailable, new_client
from consumer.kafka.sifted_topic import TopicPair, group_of
from consumer.runtime import metrics
from consumer.settings import Settings

log = logging.getLogger(__name__)

_BATCH = 2000
_POLL_SECONDS = 0.05
_TIMEOUT_SECONDS = 5
_FIXED = {
    # `_assigned` chooses every offset itself, which needs an assignor that hands over whole shares.
    "auto.offset.reset": "error",
    "partition.assignment.strategy": "range",
    # A partition can end in transaction markers, which only this event steps over.
    "enable.partition.eof": True,
}


class SourceConsumer:
    """What `read` gave counts as copied from the next call of `mark_copied`, and only that is ever committed."""

    def __init__(self, settings: Settings, cluster: Cluster, topics: TopicPair) -> None:
        self._cluster = cluster
        self._topics = topics
        self._read: dict[int, int] = {}
        self._copied: dict[int, int] = {}
        """For each partition held, the first offset not yet copied."""
        self._committed: dict[int, int] = {}
        self.has_lost_records = False
        """Kafka deleted some unread; the caller clears it."""
        self.is_broken = False
        """It has lost its place, and a new one must take over."""
        self.fault: str | None = None
        """The last error that the client reported; the caller clears it."""
        self._consumer = new_client(Consumer, consumer_config(settings) | _FIXED | {"group.id": group_of(settings)})
        self._consumer.subscribe([topics.source.name], on_assign=self._assigned, on_revoke=self._revoked)

    def read(self) -> list[Message]:
        """Waits only briefly. Partitions change hands inside this call, so all that it gave before must be copied."""
        try:
            messages = self._consumer.consume(_BATCH, _POLL_SECONDS)
        except KafkaException as error:
            self.is_broken, self.fault = True, f"cannot read {self._topics.source.name}: {error.args[0].str()}"
            return []
        records = []
        for message in messages:
            failure, partition = message.error(), message.partition()
            if failure is not None and failure.code() != KafkaError._PARTITION_EOF:
                self._note(failure)
            elif partition in self._copied:
                self._read[partition] = (message.offset() or 0) + (failure is None)
                if failure is None:
                    records.append(message)
        return records

    def mark_copied(self) -> None:
        self._copied.update(self._read)
        self._read.clear()

    def commit(self) -> None:
        """A failure costs only duplicates, and the next call tries again."""
        if self._copied == self._committed:
            return
        topic, stamp = self._topics.source.name, self._topics.stamp
        offsets = [TopicPartition(topic, partition, offset, stamp) for partition, offset in self._copied.items()]
        try:
            results = self._consumer.commit(offsets=offsets, asynchronous=False)
            self._committed.update({result.partition: result.offset for result in results if result.error is None})
        except KafkaException as error:
            log.info("Offsets were not committed, so some records may be copied twice: %s", error.args[0].str())

    def close(self) -> None:
        """Commit, and hand the partitions to the other replicas at once."""
        self._consumer.close()

    def _note(self, error: KafkaError) -> None:
        if error.code() == KafkaError._AUTO_OFFSET_RESET or error.fatal():
            self.is_broken = True
        self.fault = f"cannot read {self._topics.source.name}: {error.str()}"

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        """Never raises: `consume` would drop the records that it had gathered."""
        source = self._topics.source
        try:
            stored = consumer.committed(partitions, timeout=_TIMEOUT_SECONDS) if partitions else []
            starts, ends = self._cluster.starts(source), self._cluster.ends(source)
            self._copied = {at.partition: self._resume(at, starts[at.partition], ends[at.partition]) for at in stored}
        except (KafkaException, KafkaUnavailable, IndexError) as error:  # IndexError: the topic has just grown
            self._copied, self.is_broken = {}, True
            self.fault = f"cannot find the place in {source.name}: {error}"
        consumer.assign([TopicPartition(source.name, *place) for place in self._copied.items()])
        log.info("Sifting partitions %s of %s", sorted(self._copied), source.name)

    def _resume(self, stored: TopicPartition, start: int, end: int) -> int:
        if stored.error is not None:
            raise KafkaException(stored.error)
        if not self._topics.counts(stored) or stored.offset > end:
            return start
        if stored.offset < start:
            lost = start - stored.offset
            log.error("Kafka deleted %d records of partition %d before they were sifted", lost, stored.partition)
            metrics.LOST.inc(lost)
            metrics.LAST_LOSS.set_to_current_time()
            self.has_lost_records = True
        return max(stored.offset, start)

    def _revoked(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.commit()
        self._read, self._copied, self._committed = {}, {}, {}
