"""What a topic looks like right now."""

import logging
import time
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, OffsetSpec, ResourceType  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from consumer.errors import UserError
from consumer.kafka.config import client_config
from consumer.kafka.errors import KafkaUnavailable, NoSuchTopic, new_client, refusal
from consumer.settings.kafka import KafkaSettings

_TIMEOUT_SECONDS = 5
_SIZE_LIMIT = "max.message.bytes"
_HOSTED_SIZE_LIMITS = (8 * 1024 * 1024, 2 * 1024 * 1024, 1024 * 1024)

log = logging.getLogger(__name__)


class Topic(NamedTuple):
    """Equal only while it is the very same topic, with the same partitions."""

    cluster: str
    id: str
    """All zeros before Kafka 2.8."""
    name: str
    partitions: int


class Cluster:
    """Each call asks the brokers, blocks for a few seconds at most, and raises KafkaUnavailable when it gets no answer.

    A refused password or certificate is a plain UserError, unless these settings have worked before.
    """

    def __init__(self, settings: KafkaSettings) -> None:
        self._brokers = settings.kafka_brokers
        self._refusal: str | None = None
        self._has_answered = False
        self._cluster_ids: dict[str, str] = {}
        # Consumers stop at an open transaction, so an end beyond it would look like lag.
        is_uncommitted = settings.kafka_properties.get("isolation.level", "").lower() == "read_uncommitted"
        self._isolation = IsolationLevel.READ_UNCOMMITTED if is_uncommitted else IsolationLevel.READ_COMMITTED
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
        """Return the offset of each partition's first record from that time on, or else its end."""
        ends = self.ends(topic)
        found = self._offsets(topic, OffsetSpec.for_timestamp(timestamp))
        return [end if offset < 0 else offset for offset, end in zip(found, ends, strict=True)]

    def configuration(self, name: str) -> dict[str, str]:
        """The topic's settings, or none if this user may not see them."""
        resource = ConfigResource(ResourceType.TOPIC, name)
        try:
            entries = self._admin.describe_configs([resource], request_timeout=_TIMEOUT_SECONDS)[resource].result()
        except KafkaException as error:
            if error.args[0].code() in (KafkaError._TIMED_OUT, KafkaError._TRANSPORT):
                raise self._failure(error.args[0], name) from None
            return {}
        return {key: entry.value for key, entry in entries.items() if entry.value is not None}

    def ensure(self, name: str, partitions: int, config: dict[str, str]) -> None:
        """Create the topic unless it exists."""
        try:
            self.describe(name)
        except NoSuchTopic:
            self._create(name, partitions, config)

    def _create(self, name: str, partitions: int, config: dict[str, str]) -> None:
        """A hosted Kafka caps the size of messages without saying where, so lower limits are tried in turn."""
        request = self._admin.create_topics(
            [NewTopic(name, partitions, config=config)], request_timeout=_TIMEOUT_SECONDS
        )
        try:
            request[name].result()
        except KafkaException as exception:
            error = exception.args[0]
            lower = next((limit for limit in _HOSTED_SIZE_LIMITS if limit < int(config.get(_SIZE_LIMIT, 0))), None)
            if error.code() == KafkaError.POLICY_VIOLATION and lower:
                log.warning("Kafka's policy refuses the topic %s; trying %s=%d", name, _SIZE_LIMIT, lower)
                self._create(name, partitions, config | {_SIZE_LIMIT: str(lower)})
            elif error.code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise KafkaUnavailable(f"cannot create the topic {name} ({error.str()}): create it") from None

    def _offsets(self, topic: Topic, spec: Any) -> list[int]:
        wanted = [TopicPartition(topic.name, number) for number in range(topic.partitions)]
        requests = self._admin.list_offsets(
            dict.fromkeys(wanted, spec), isolation_level=self._isolation, request_timeout=_TIMEOUT_SECONDS
        )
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
