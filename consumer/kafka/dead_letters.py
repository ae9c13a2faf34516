"""The topic that keeps the records we could not use."""

from collections.abc import Sequence
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from consumer.audit.encoding import wide_encoding
from consumer.errors import UserError
from consumer.kafka.cluster import Cluster
from consumer.kafka.config import producer_config
from consumer.kafka.errors import KafkaUnavailable, new_client
from consumer.settings.kafka import KafkaSettings
from lineage_core.model.credentials import redact

_RETENTION = {"retention.ms": str(90 * 24 * 3600 * 1000)}  # long enough to wait for an upgrade
_TIMEOUT_SECONDS = 10
_MAX_DETAIL = 1000
# gzip, zstd, LZ4 and Snappy: such a value cannot be redacted, so it is not kept.
_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18", b"\xff\x06\x00\x00sNaPpY")
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)


class DeadLetter(NamedTuple):
    reason: str
    detail: str
    topic: str
    partition: int
    offset: int
    timestamp: int
    """The source record's, in milliseconds."""
    value: bytes | None
    """None when it is too large to keep."""

    @property
    def key(self) -> str:
        """Names the source record, and is the same for the letter when it is read back."""
        return f"{self.topic}:{self.partition}:{self.offset}:{self.timestamp}"


def letter_of(message: Message) -> DeadLetter | None:
    """Read a dead letter back. None for a record that something else put in the topic."""
    raw = dict(message.headers() or ())
    headers = {name: value.decode(errors="replace") for name, value in raw.items() if isinstance(value, bytes)}
    try:
        partition, offset, timestamp = (int(headers[f"source_{name}"]) for name in ("partition", "offset", "timestamp"))
        reason, detail, topic = headers["reason"], headers["detail"], headers["source_topic"]
    except (KeyError, ValueError):
        return None
    return DeadLetter(reason, detail, topic, partition, offset, timestamp, message.value() or None)


class DeadLetters:
    def __init__(self, settings: KafkaSettings, cluster: Cluster) -> None:
        self.topic = settings.dead_letter_topic
        if self.topic == settings.kafka_topic:
            raise UserError("LINEAGE_KAFKA_DEAD_LETTER_TOPIC must differ from LINEAGE_KAFKA_TOPIC")
        self._cluster = cluster
        # Letters are few, and some hosted Kafkas take no compressed ones.
        defaults = {"message.timeout.ms": _TIMEOUT_SECONDS * 1000, "compression.type": "none"}
        self._config = producer_config(settings, defaults)
        self._producer: Producer | None = None

    def create_topic(self) -> None:
        self._cluster.ensure(self.topic, 1, _RETENTION)

    def send(self, letters: Sequence[DeadLetter]) -> None:
        """Redact them and return once Kafka holds them all. After KafkaUnavailable it may hold some."""
        if not letters:
            return
        if self._producer is None:
            self.create_topic()
            self._producer = new_client(Producer, self._config)
        producer, self._producer = self._producer, None  # one that has failed may be beyond use
        refused = self._deliver(producer, letters)
        # The broker refuses a whole batch for its size, so each gets a try alone.
        too_large = [letter for letter in refused if len(refused) == 1 or self._deliver(producer, [letter])]
        if any(self._deliver(producer, [letter._replace(value=None)]) for letter in too_large):
            raise KafkaUnavailable(
                f"the topic {self.topic} refuses even a letter's headers: raise its max.message.bytes"
            )
        self._producer = producer

    def _deliver(self, producer: Producer, letters: Sequence[DeadLetter]) -> list[DeadLetter]:
        """Returns those refused for their size."""
        failed: list[tuple[DeadLetter, KafkaError]] = []

        def produce(letter: DeadLetter) -> None:
            def report(error: KafkaError | None, _: Message) -> None:
                if error is not None:
                    failed.append((letter, error))

            try:
                producer.produce(self.topic, _redacted(letter.value), headers=_headers(letter), on_delivery=report)
            except KafkaException as error:
                failed.append((letter, error.args[0]))
            except BufferError:
                failed.append((letter, KafkaError(KafkaError._QUEUE_FULL)))

        for letter in letters:
            produce(letter)
        unsent = producer.flush(_TIMEOUT_SECONDS + 2)
        reasons = [error.str() for _, error in failed if error.code() not in _TOO_LARGE]
        if unsent or reasons:
            producer.purge()
            raise KafkaUnavailable(
                f"cannot write to the dead-letter topic {self.topic}: {(reasons or ['timed out'])[0]}"
            )
        return [letter for letter, _ in failed]


def _headers(letter: DeadLetter) -> list[tuple[str, str | bytes | None]]:
    return [
        ("reason", str(letter.reason)),
        ("detail", redact(letter.detail)[:_MAX_DETAIL].encode(errors="replace")),
        ("source_topic", letter.topic),
        ("source_partition", str(letter.partition)),
        ("source_offset", str(letter.offset)),
        ("source_timestamp", str(letter.timestamp)),
    ]


def _redacted(value: bytes | None) -> bytes | None:
    if value is None or value.startswith(_COMPRESSED):
        return None
    # Binary data can pass for UTF-16, so a value is converted only if that shows a secret.
    text = value.decode(wide, errors="replace") if (wide := wide_encoding(value)) else ""
    if (redacted := redact(text)) == text:
        redacted = redact(value.decode(errors="surrogateescape"))
    return redacted.encode(errors="surrogateescape")
