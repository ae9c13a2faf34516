"""The loop of one replica: read, copy, and only then commit."""

import time
from collections.abc import Callable
from contextlib import closing

from consumer.errors import UserError
from consumer.kafka.cluster import Cluster
from consumer.kafka.dead_letters import DeadLetters
from consumer.kafka.errors import KafkaAway
from consumer.kafka.sifted_topic import Route, find_route
from consumer.runtime import metrics
from consumer.runtime.health import Health
from consumer.settings import Settings
from consumer.sift.filter import Sieve
from consumer.sift.producer import Outbox
from consumer.sift.source import Share

_COMMIT_SECONDS = 0.25
_CHECK_SECONDS = 3
_RETRY_SECONDS = 1


class Replica:
    def __init__(self, settings: Settings, health: Health, stopping: Callable[[], bool]) -> None:
        if settings.sifted_topic in (settings.kafka_topic, settings.dead_letter_topic):
            raise UserError("LINEAGE_KAFKA_SIFTED_TOPIC must differ from LINEAGE_KAFKA_TOPIC and its dead-letter topic")
        self._settings = settings
        self._health = health
        self._stopping = stopping
        self._cluster = Cluster(settings)
        self._dead_letters = DeadLetters(settings, self._cluster)
        self._sieve = Sieve(settings)

    def run(self) -> None:
        """Until asked to stop. An outage is waited out."""
        while not self._stopping():
            self._health.beat()
            try:
                self._follow(find_route(self._cluster, self._settings))
            except KafkaAway as error:
                self._wait_out(str(error))

    def _follow(self, route: Route) -> None:
        """Until either topic changes, or the place in the source is lost."""
        outbox = Outbox(self._settings, self._dead_letters)
        check_at = commit_at = 0.0
        with closing(Share(self._settings, self._cluster, route)) as share:
            while not (self._stopping() or share.is_broken):
                self._health.beat()
                try:
                    if is_check_due := time.monotonic() >= check_at:
                        if find_route(self._cluster, self._settings) != route:
                            return
                        check_at = time.monotonic() + _CHECK_SECONDS
                    self._copy(share, outbox)
                except KafkaAway as error:
                    check_at = 0
                    self._wait_out(str(error))
                    continue
                if time.monotonic() >= commit_at:
                    share.commit()
                    commit_at = time.monotonic() + _COMMIT_SECONDS
                if share.fault:
                    self._wait_out(share.fault)
                    share.fault, check_at = None, time.monotonic() + _CHECK_SECONDS
                elif is_check_due:
                    self._health.up("kafka")

    def _copy(self, share: Share, outbox: Outbox) -> None:
        if not outbox.waiting:
            messages = share.read()
            outbox.waiting = self._sieve.kept(messages)
            metrics.SIFTED.labels("dropped").inc(len(messages) - len(outbox.waiting))
        outbox.flush()
        share.mark_copied()

    def _wait_out(self, reason: str) -> None:
        metrics.RETRIES.labels("kafka").inc()
        self._health.down("kafka", reason)
        time.sleep(_RETRY_SECONDS)
