"""Which topic holds the queries. `sift` copies none, so behind it they are counted in the topic that it reads."""

from contextlib import closing, suppress
from typing import NamedTuple

from confluent_kafka import KafkaError

from consumer.kafka.cluster import Cluster, Topic
from consumer.kafka.errors import KafkaUnavailable, NoSuchTopic
from consumer.kafka.reader import Reader
from consumer.kafka.sift_progress import origin_of
from consumer.kafka.sifted_topic import group_of
from consumer.runtime.clock import Clock
from consumer.settings import Settings

_SIFTED_SUFFIX = "-sifted"
_TIMEOUT_SECONDS = 10


class CountedTopics(NamedTuple):
    queries: Topic
    lineage: Topic
    """What the lineage writer reads. Without `sift` it is the same."""
    sift_group: str | None = None


def find_topics(settings: Settings, cluster: Cluster, clock: Clock) -> CountedTopics | None:
    """Find the topics, or None while nothing tells whether an empty one is sifted. Raises KafkaUnavailable."""
    topic = cluster.describe(settings.kafka_topic)
    for number, (start, end) in enumerate(zip(cluster.starts(topic), cluster.ends(topic), strict=True)):
        if end > start:
            origin = _origin_at(settings, topic, number, end - 1, clock)
            return (
                CountedTopics(cluster.describe(origin[0]), topic, origin[1]) if origin else CountedTopics(topic, topic)
            )
    if topic.name.endswith(_SIFTED_SUFFIX):
        with suppress(NoSuchTopic):
            return CountedTopics(cluster.describe(topic.name.removesuffix(_SIFTED_SUFFIX)), topic, group_of(settings))
    return None


def _origin_at(settings: Settings, topic: Topic, partition: int, offset: int, clock: Clock) -> tuple[str, str] | None:
    give_up = clock.monotonic() + _TIMEOUT_SECONDS
    with closing(Reader(settings, topic.name, {partition: offset})) as reader:
        while clock.monotonic() < give_up:
            for message in reader.read():
                error = message.error()
                if error is None or error.code() == KafkaError._PARTITION_EOF:
                    return origin_of(message)
    raise KafkaUnavailable(f"cannot read the topic {topic.name}")
