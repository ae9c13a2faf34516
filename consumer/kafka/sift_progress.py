"""How far `sift` has got, for `run`.

A sifted partition that has gone quiet may only have lost its replica. Were `run` to take it as caught up,
the other partitions' records would overtake its own.
"""

import logging
from math import inf
from typing import NamedTuple

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException, Message
from confluent_kafka.admin import AdminClient

from consumer.kafka.cluster import Cluster, Topic
from consumer.kafka.config import client_config
from consumer.kafka.errors import KafkaUnavailable, NoSuchTopic, new_client
from consumer.kafka.sifted_topic import TopicPair, group_of
from consumer.runtime.clock import Clock
from consumer.settings import Settings

log = logging.getLogger(__name__)

_TOPIC_HEADER = "sifted_from"
_GROUP_HEADER = "sifted_by"
LOSS_HEADER = "sifted_after_loss"
_TIMEOUT_SECONDS = 5
_PATIENCE_SECONDS = 60


def origin_headers(settings: Settings) -> list[tuple[str, str | bytes | None]]:
    """Return the headers of every copy, by which `run` needs no setting to know where it came from."""
    return [(_TOPIC_HEADER, settings.kafka_topic), (_GROUP_HEADER, group_of(settings))]


class _Goal(NamedTuple):
    end: int
    asked: float


class SiftProgress:
    """Asks Kafka nothing until a record shows that the topic is a sifted one. Moments are monotonic."""

    def __init__(self, settings: Settings, cluster: Cluster, topic: Topic, clock: Clock) -> None:
        self._clock = clock
        self._cluster = cluster
        self._topic = topic
        self._offsets = SiftOffsets(settings)
        self._origin: tuple[str, str] | None = None
        self._goals: dict[int, _Goal] = {}
        self._reached = [-inf] * topic.partitions
        self._answer: tuple[float, list[float]] = (-inf, [])
        self._warned_at = -inf

    def note(self, origin: tuple[str, str] | None) -> None:
        """Note the `origin_of` records that are to be merged."""
        if self._topic.partitions > 1 and origin:
            self._origin = origin

    def complete_until(self, asked: float) -> list[float]:
        """Return, by partition, up to when its source's records lie within the end offsets that were `asked` for.

        Each new `asked` must be later than the previous call. Raises KafkaUnavailable.
        """
        if asked != self._answer[0]:
            # Only what was known before those offsets were asked for says anything about them.
            moments = [min(asked, reached) if self._origin else asked for reached in self._reached]
            if self._origin:
                self._measure(*self._origin)
            self._answer = (asked, moments)
        return self._answer[1]

    def _measure(self, source_name: str, group: str) -> None:
        asked = self._clock.monotonic()
        try:
            source = self._cluster.describe(source_name)
        except NoSuchTopic:  # nothing more can come
            self._reached, self._goals = [asked] * self._topic.partitions, {}
            return
        ends = dict(enumerate(self._cluster.ends(source)))
        copied = self._offsets.copied(group, TopicPair(source, self._topic))
        for partition in range(self._topic.partitions):
            # A busy partition is never at its newest end, so an older one is chased until it is reached.
            newest = _Goal(ends.get(partition, 0), asked)
            chased = self._goals.pop(partition, newest)
            for goal in (chased, newest):
                if copied.get(partition, 0) >= goal.end:
                    self._reached[partition] = goal.asked
            if self._reached[partition] < asked:
                self._goals[partition] = chased if self._reached[partition] < chased.asked else newest
        late = sorted(partition for partition, goal in self._goals.items() if asked - goal.asked > _PATIENCE_SECONDS)
        if late and asked - self._warned_at > _PATIENCE_SECONDS:
            self._warned_at = asked
            log.warning("sift is over a minute behind on partitions %s of %s; the others wait", late, source_name)


class SiftOffsets:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._admin: AdminClient | None = None

    def copied(self, group: str, topics: TopicPair) -> dict[int, int]:
        """Return each source partition's first offset that `sift` has not passed. Raises KafkaUnavailable."""
        self._admin = self._admin or new_client(AdminClient, client_config(self._settings))
        wanted = [ConsumerGroupTopicPartitions(group)]
        try:
            found = self._admin.list_consumer_group_offsets(wanted, request_timeout=_TIMEOUT_SECONDS)[group].result()
        except KafkaException as error:
            raise KafkaUnavailable(
                f"cannot see how far sift has got ({error.args[0].str()}): is Describe granted on the group {group}?"
            ) from None
        return {at.partition: at.offset for at in found.topic_partitions if topics.counts(at)}


def reports_loss(message: Message) -> bool:
    """Whether Kafka deleted records before `sift` had read them, some time before this copy was made."""
    return LOSS_HEADER in _headers(message)


def origin_of(message: Message) -> tuple[str, str] | None:
    """The topic that `sift` copied the message from, and its group."""
    if not (headers := _headers(message)):
        return None
    topic, group = headers.get(_TOPIC_HEADER), headers.get(_GROUP_HEADER)
    try:
        return (topic.decode(), group.decode()) if isinstance(topic, bytes) and isinstance(group, bytes) else None
    except UnicodeError:
        return None


def _headers(message: Message) -> dict[str, str | bytes | None]:
    try:
        return dict(message.headers() or ())
    except (UnicodeError, SystemError):  # another producer's headers, whose names need not be text
        return {}
