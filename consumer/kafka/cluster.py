"""What a topic looks like right now."""

import time
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from consumer.errors import UserError
from consumer.kafka.config import client_config
from consumer.kafka.errors import KafkaUnavailable, NoSuchTopic, new_client, refusal
from consumer.settings.kafka import KafkaSettings

_TIMEOUT_SECONDS = 5


class Topic(NamedTuple):
    """Equal only while it is the very same topic, with the same partitions."""

    cluster: str
    id: str
    """All zeros before Kafka 2.8."""
    name: str
    partitions: int


class Cluster:
    """Each call asks the brokers, blocks for a few seconds at most, and raises KafkaAway when it gets no answer.

    A refused password or certificate is a plain UserError, unless these settings have worked before.
    """

    def __init__(self, settings: KafkaSettings) -> None:
        self._brokers = settings.kafka_brokers
        self._refusal: str | None = None
        self._has_answered = False
        self._cluster_ids: dict[str, str] = {}
        self._admin = new_client(AdminClient, client_config(settings) | {"error_cb": self._note})

    def describe(self, name: str) -> Topic:
        request = self._admin.describe_topics(TopicCollection([name]), request_timeout=_TIMEOUT_SECONDS)
        found = self._result(request[name], name)
        topic_id = str(found.topic_id)
        if topic_id not in self._cluster_ids:
            cluster = self._result(self._admin.describe_cluster(request_timeout=_TIMEOUT_SECONDS), name)
            self._cluster_ids[topic_id] = cluster.cluster_id or ""
        return Topic(self._cluster_ids[topic_id], topic_id, name, len(found.partitions))

    def starts(self, topic: Topic) -> list[int]:
        return self._offsets(topic, OffsetSpec.earliest())  # type: ignore[no-untyped-call]

    def ends(self, topic: Topic) -> list[int]:
        return self._offsets(topic, OffsetSpec.latest())  # type: ignore[no-untyped-call]

    def offsets_at(self, topic: Topic, timestamp: int) -> list[int]:
        """Of each partition's first record from that time on, or else its end."""
        ends = self.ends(topic)
        found = self._offsets(topic, OffsetSpec.for_timestamp(timestamp))
        return [end if offset < 0 else offset for offset, end in zip(found, ends, strict=True)]

    def ensure(self, name: str, partitions: int, config: dict[str, str]) -> None:
        """Create the topic unless it exists."""
        try:
            self.describe(name)
        except NoSuchTopic:
            request = self._admin.create_topics(
                [NewTopic(name, partitions, config=config)], request_timeout=_TIMEOUT_SECONDS
            )[name]
            try:
                request.result()
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise KafkaUnavailable(
                        f"cannot create the topic {name} ({error.args[0].str()}): create it"
                    ) from None

    def _offsets(self, topic: Topic, spec: Any) -> list[int]:
        wanted = [TopicPartition(topic.name, number) for number in range(topic.partitions)]
        requests = self._admin.list_offsets(dict.fromkeys(wanted, spec), request_timeout=_TIMEOUT_SECONDS)
        return [self._result(requests[partition], topic.name).offset for partition in wanted]

    def _result(self, request: Future[Any], topic: str) -> Any:
        self._admin.poll(0)
        give_up = time.monotonic() + 2 * _TIMEOUT_SECONDS
        while not wait([request], timeout=0.1).done and time.monotonic() < give_up:
            self._admin.poll(0)
            if self._refusal and not self._has_answered:
                raise UserError(self._refusal)
        try:
            result = request.result(0)
        except TimeoutError:
            raise self._failure(KafkaError(KafkaError._TIMED_OUT), topic) from None
        except KafkaException as error:
            raise self._failure(error.args[0], topic) from None
        self._has_answered, self._refusal = True, None
        return result

    def _failure(self, error: KafkaError, topic: str) -> KafkaUnavailable:
        if error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            return NoSuchTopic(topic)
        if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            return KafkaUnavailable(
                f"Kafka denies access to the topic {topic}: grant this user Describe and Read on it"
            )
        if error.code() in (KafkaError._TIMED_OUT, KafkaError._TRANSPORT, KafkaError._ALL_BROKERS_DOWN):
            advice = "check LINEAGE_KAFKA_BROKERS and LINEAGE_KAFKA_SECURITY_PROTOCOL"
            return KafkaUnavailable(self._refusal or f"cannot reach Kafka at {self._brokers}: {advice}")
        return KafkaUnavailable(f"Kafka cannot serve the topic {topic}: {error.str()}")

    def _note(self, error: KafkaError) -> None:
        self._refusal = refusal(error, self._brokers) or self._refusal
