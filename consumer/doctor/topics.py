"""Whether the audit topic and the dead-letter topic exist, may be used, and keep what they are given."""

from collections.abc import Iterator
from difflib import get_close_matches

from confluent_kafka import KafkaException, TopicCollection
from confluent_kafka.admin import AclOperation  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from consumer.doctor.brokers import TIMEOUT_SECONDS, Brokers, denies
from consumer.doctor.findings import Finding, failed, ok, warning
from consumer.kafka.cluster import Cluster
from consumer.kafka.dead_letters import DeadLetters
from consumer.settings import Settings
from consumer.text import counted

_HOUR_MS = 3_600_000
_SHORT_RETENTION_MS = 24 * _HOUR_MS
_SMALL_MESSAGE_BYTES = 2 * 1024 * 1024


def check_access(settings: Settings, brokers: Brokers, cluster: Cluster) -> Iterator[Finding]:
    name = settings.kafka_topic
    if is_denied(brokers, name, AclOperation.READ):
        yield failed(f"this user may not read the topic {name}", "grant it Describe and Read on the topic")
    elif name not in brokers.metadata.topics:
        near = get_close_matches(name, brokers.metadata.topics, n=1, cutoff=0.8)
        fix = f"did you mean LINEAGE_KAFKA_TOPIC={near[0]}?" if near else "create it, or set LINEAGE_KAFKA_TOPIC"
        yield failed(f"Kafka has no topic {name}", fix)
    else:
        partitions = counted(cluster.describe(name).partitions, "partition")
        yield ok(f"{name} holds {counted(_size(cluster, name), 'record')} in {partitions}")


def check_configuration(settings: Settings, cluster: Cluster) -> Iterator[Finding]:
    config = cluster.configuration(settings.kafka_topic)
    if not config:
        yield warning("its retention and size limit cannot be seen", "grant this user DescribeConfigs on the topic")
    if "compact" in config.get("cleanup.policy", ""):
        yield failed("it is compacted, so Kafka keeps only each key's last record", "set its cleanup.policy to delete")
    if 0 <= (retention := int(config.get("retention.ms", -1))) < _SHORT_RETENTION_MS:
        yield warning(
            f"it keeps records for {retention / _HOUR_MS:.2g} h, and a longer outage would lose lineage",
            "raise its retention.ms to several days",
        )
    if 0 <= (limit := int(config.get("max.message.bytes", -1))) < min(_SMALL_MESSAGE_BYTES, settings.max_record_bytes):
        yield warning(
            f"it refuses messages over {limit:,} bytes, so the longest statements may never arrive",
            f"set its max.message.bytes to {settings.max_record_bytes}",
        )


def check_sifted(settings: Settings, brokers: Brokers, cluster: Cluster) -> Iterator[Finding]:
    """Check a pair of topics, given the settings of `sift` or of a `run` that reads its topic."""
    name = settings.kafka_topic
    for pair in ((name, settings.sifted_topic), (name.removesuffix("-sifted"), name)):
        if pair[0] != pair[1] and all(topic in brokers.metadata.topics for topic in pair):
            source, sifted = (cluster.configuration(topic).get("retention.ms") for topic in pair)
            if source and sifted and int(sifted) >= 0 and not 0 <= int(source) <= int(sifted):
                yield warning(
                    f"{pair[1]} keeps records for less time than {pair[0]}, so old copies can expire unread",
                    f"set its retention.ms to {source}",
                )


def check_dead_letters(settings: Settings, brokers: Brokers, cluster: Cluster) -> Iterator[Finding]:
    name = DeadLetters(settings, cluster).topic
    if is_denied(brokers, name, AclOperation.WRITE):
        yield failed(
            f"this user may not write to {name}, so `run` would halt at the first bad record",
            "grant it Describe and Write on that topic, or set LINEAGE_KAFKA_DEAD_LETTER_TOPIC",
        )
    elif name not in brokers.metadata.topics:
        yield _check_creation(brokers, name)
    elif size := _size(cluster, name):
        yield warning(
            f"{name} holds {counted(size, 'record')} that could not be used when first read",
            "see their `reason` and `detail` headers; after an upgrade, `starrocks-lineage retry` plays them again",
        )
    else:
        yield ok(f"{name} is empty")


def _check_creation(brokers: Brokers, name: str) -> Finding:
    request = brokers.admin.create_topics([NewTopic(name, 1)], validate_only=True, request_timeout=TIMEOUT_SECONDS)
    try:
        request[name].result()
    except KafkaException as error:
        return failed(
            f"{name} does not exist, and `run` could not create it ({error.args[0].str().rstrip('.')})",
            "create it, or grant this user Create on it",
        )
    return ok(f"`run` will create {name}")


def is_denied(brokers: Brokers, name: str, operation: AclOperation) -> bool:
    request = brokers.admin.describe_topics(
        TopicCollection([name]), include_authorized_operations=True, request_timeout=TIMEOUT_SECONDS
    )
    return denies(request[name], operation)


def _size(cluster: Cluster, name: str) -> int:
    topic = cluster.describe(name)
    return sum(cluster.ends(topic)) - sum(cluster.starts(topic))
