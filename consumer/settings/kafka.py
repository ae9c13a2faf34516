"""Where the audit log comes from."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, SecretStr

from consumer.settings.fields import Address, Group

_TopicName = Annotated[str, Field(pattern=r"^[a-zA-Z0-9._-]{1,249}$")]
_ANY_CASE = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)


class KafkaSettings(Group):
    kafka_brokers: Address = Field("localhost:9092", min_length=1)
    """Kafka's bootstrap servers, separated by commas."""
    kafka_topic: _TopicName = "starrocks-audit"
    """The topic to read."""
    kafka_group: str = Field("starrocks-lineage", min_length=1)
    """The consumer group in which replicas of `run` choose a leader. `sift` adds `-sift` to it."""
    kafka_dead_letter_topic: _TopicName | None = None
    """Where unreadable records go. By default, the topic's name with `-dead-letters` added."""
    kafka_sifted_topic: _TopicName | None = None
    """Where `sift` writes. By default, the topic's name with `-sifted` added."""
    kafka_security_protocol: Annotated[Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], _ANY_CASE] = (
        "PLAINTEXT"
    )
    """How to connect to Kafka."""
    kafka_sasl_mechanism: Annotated[str, _ANY_CASE] = "PLAIN"
    """The SASL mechanism, such as `PLAIN` or `SCRAM-SHA-512`."""
    kafka_user: str | None = None
    """The SASL user."""
    kafka_password: SecretStr | None = None
    """Its password."""
    kafka_password_file: Path | None = None
    """A file that holds the password instead."""
    kafka_ca_file: Path | None = None
    """Certificates to trust for TLS, in place of the system's."""
    kafka_properties: dict[str, str] = Field(default_factory=dict, repr=False)
    """Any librdkafka properties. They win over the settings above."""

    @property
    def dead_letter_topic(self) -> str:
        return self.kafka_dead_letter_topic or f"{self.kafka_topic}-dead-letters"

    @property
    def sifted_topic(self) -> str:
        return self.kafka_sifted_topic or f"{self.kafka_topic}-sifted"
