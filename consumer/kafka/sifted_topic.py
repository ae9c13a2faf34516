"""The audit topic, and the second topic that `sift` copies it to."""

from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewPartitions

from consumer.kafka.cluster import Cluster, Topic
from consumer.kafka.config import client_config
from consumer.kafka.errors import KafkaUnavailable, NoSuchTopic, new_client
from consumer.settings import Settings

_TIMEOUT_SECONDS = 5
_ROOM_FOR_KEY_AND_HEADERS = 64 * 1024


class TopicPair(NamedTuple):
    source: Topic
    target: Topic

    @property
    def stamp(self) -> str:
        """Kept with each committed offset, which means nothing once either topic has been made anew."""
        return f"{self.source.id} {self.target.id}"

    def counts(self, committed: TopicPartition) -> bool:
        """An offset without a stamp was set by an operator."""
        is_ours = committed.topic == self.source.name and (committed.metadata or self.stamp) == self.stamp
        return is_ours and committed.offset >= 0


def group_of(settings: Settings) -> str:
    return f"{settings.kafka_group}-sift"


def max_message_bytes(settings: Settings) -> int:
    return min(settings.max_record_bytes + _ROOM_FOR_KEY_AND_HEADERS, 1_000_000_000)  # librdkafka's limit


def find_topics(cluster: Cluster, settings: Settings) -> TopicPair:
    """Create the sifted topic, or add to it, so that it has a partition for each of the source's."""
    source, name = cluster.describe(settings.kafka_topic), settings.sifted_topic
    try:
        target = cluster.describe(name)
    except NoSuchTopic:
        target = _create(cluster, settings, source)
    if target.partitions < source.partitions:
        _widen(settings, source.partitions)
        raise KafkaUnavailable(f"the topic {name} is growing to {source.partitions} partitions")
    return TopicPair(source, target)


def _create(cluster: Cluster, settings: Settings, source: Topic) -> Topic:
    name = settings.sifted_topic
    # The copies keep their timestamps, which stand in for a record that holds no time. Kafka expires records by
    # those timestamps, so with a shorter retention than the source's, old copies would go as soon as they came.
    config = {"max.message.bytes": str(max_message_bytes(settings)), "message.timestamp.type": "CreateTime"}
    if retention := cluster.configuration(source.name).get("retention.ms"):
        config["retention.ms"] = retention
    cluster.ensure(name, source.partitions, config)
    try:
        return cluster.describe(name)
    except NoSuchTopic:
        raise KafkaUnavailable(f"the topic {name} is being created") from None


def _widen(settings: Settings, partitions: int) -> None:
    name, admin = settings.sifted_topic, new_client(AdminClient, client_config(settings))
    try:
        admin.create_partitions([NewPartitions(name, partitions)], request_timeout=_TIMEOUT_SECONDS)[name].result()
    except KafkaException as error:
        if error.args[0].code() != KafkaError.INVALID_PARTITIONS:  # another replica was first
            raise KafkaUnavailable(
                f"cannot add partitions to the topic {name} ({error.args[0].str()}): give it {partitions}"
            ) from None
