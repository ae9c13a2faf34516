"""The loop of one replica: read, copy, and only then commit."""

from collections.abc import Callable
from contextlib import closing

from consumer.errors import UserError
from consumer.kafka.cluster import Cluster
from consumer.kafka.dead_letters import DeadLetters
from consumer.kafka.errors import KafkaUnavailable
from consumer.kafka.sifted_topic import TopicPair, find_topics
from consumer.runtime import metrics
from consumer.runtime.clock import Clock
from consumer.runtime.health import Health
from consumer.settings import Settings
from consumer.sift.filter import RecordFilter
from consumer.sift.producer import OrderedProducer
from consumer.sift.source import SourceConsumer

_COMMIT_SECONDS = 0.25
_CHECK_SECONDS = 3
_RETRY_SECONDS = 1


class Replica:
    def __init__(self, settings: Settings, health: Health, stopping: Callable[[], bool], clock: Clock) -> None:
        if settings.sifted_topic in (settings.kafka_topic, settings.dead_letter_topic):
            raise UserError("LINEAGE_KAFKA_SIFTED_TOPIC must differ from LINEAGE_KAFKA_TOPIC and its dead-letter topic")
        self._settings = settings
        self._health = health
        self._clock = clock
        self._stopping = stopping
        self._cluster = Cluster(settings)
        self._dead_letters = DeadLetters(settings, self._cluster)
        self._filter = RecordFilter(settings)

    def run(self) -> None:
        """Sift until asked to stop. An outage is waited out."""
        while not self._stopping():
            self._health.beat()
            try:
                self._follow(find_topics(self._cluster, self._settings))
            except KafkaUnavailable as error:
                self._wait_out(str(error))

    def _follow(self, topics: TopicPair) -> None:
        """Copy records until either topic changes, or the place in the source is lost."""
        producer = OrderedProducer(self._settings, self._dead_letters)
        check_at = commit_at = 0.0
        with closing(SourceConsumer(self._settings, self._cluster, topics)) as source:
            while not (self._stopping() or source.is_broken):
                self._health.beat()
                try:
                    if is_check_due := self._clock.monotonic() >= check_at:
                        if find_topics(self._cluster, self._settings) != topics:
                            return
                        check_at = self._clock.monotonic() + _CHECK_SECONDS
                    self._read(source, producer)
                    # A client reads a topic made anew from its old offset. If it is still the same, this came from it.
                    if producer.waiting and self._cluster.describe(topics.source.name) != topics.source:
                        return
                    producer.flush()
                    source.mark_copied()
                except KafkaUnavailable as error:
                    check_at = 0
                    self._wait_out(str(error))
                    continue
                if self._clock.monotonic() >= commit_at:
                    source.commit()
                    commit_at = self._clock.monotonic() + _COMMIT_SECONDS
                if source.fault:
                    self._wait_out(source.fault)
                    source.fault, check_at = None, self._clock.monotonic() + _CHECK_SECONDS
                elif is_check_due:
                    self._health.up("kafka")

    def _read(self, source: SourceConsumer, producer: OrderedProducer) -> None:
        if not producer.waiting:
            messages = source.read()
            producer.has_loss_to_report |= source.has_lost_records
            source.has_lost_records = False
            producer.waiting = self._filter.kept(messages)
            metrics.SIFTED.labels("dropped").inc(len(messages) - len(producer.waiting))

    def _wait_out(self, reason: str) -> None:
        metrics.RETRIES.labels("kafka").inc()
        self._health.down("kafka", reason)
        self._clock.sleep(_RETRY_SECONDS)
