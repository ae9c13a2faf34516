"""Kafka's failures, in words that name the fix."""

from collections.abc import Callable
from typing import TypeVar

from confluent_kafka import KafkaError, KafkaException

from consumer.errors import UserError
from consumer.kafka.config import Properties
from lineage_core.model.credentials import redact

_Client = TypeVar("_Client")
_MISSING_MECHANISMS = {
    "GSSAPI": "Kerberos needs confluent-kafka built from source, against a librdkafka with Cyrus SASL",
    "AWS_MSK_IAM": "Amazon MSK's IAM cannot be used, so use SCRAM-SHA-512 or a client certificate there",
}


class KafkaUnavailable(UserError):
    """The same call can succeed later. A service waits; a short command prints it and ends."""


class NoSuchTopic(KafkaUnavailable):
    def __init__(self, topic: str) -> None:
        super().__init__(f"Kafka has no topic {topic}: create it, or check LINEAGE_KAFKA_TOPIC")


def new_client(kind: Callable[[Properties], _Client], config: Properties) -> _Client:
    try:
        return kind(config)
    except KafkaException as error:
        reason = str(error.args[0].str())
    except (TypeError, ValueError) as error:
        reason = str(error)
    advice = next((f"; {advice}" for name, advice in _MISSING_MECHANISMS.items() if name in reason), "")
    raise UserError(f"Kafka's client refused its settings: {redact(reason).rstrip('.')}{advice}")


def refusal(error: KafkaError, brokers: str) -> str | None:
    """What to change, if a connection failed in a way that waiting will not cure."""
    text = error.str()
    if error.code() == KafkaError._AUTHENTICATION and "Disconnected" not in text and "transport failure" not in text:
        if "mechanism" in text.lower() and "credentials" not in text:
            return f"Kafka at {brokers} refused the SASL mechanism: check LINEAGE_KAFKA_SASL_MECHANISM"
        return f"Kafka at {brokers} refused the user or password: check LINEAGE_KAFKA_USER and LINEAGE_KAFKA_PASSWORD"
    if error.code() == KafkaError._SSL and "certificate verify failed" in text:
        return f"the certificate of Kafka at {brokers} is not trusted: check LINEAGE_KAFKA_CA_FILE"
    return None
