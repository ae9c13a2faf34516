"""librdkafka properties for each kind of client. The user's own win, but for the few that delivery rests on."""

import logging
from typing import Any

from consumer.errors import UserError
from consumer.settings.fields import password_from
from consumer.settings.kafka import KafkaSettings

Properties = dict[str, Any]

FETCHING: Properties = {
    "fetch.wait.max.ms": 100,
    # By default a full queue stops fetching for a second, far longer than it takes to empty it.
    "fetch.queue.backoff.ms": 5,
    "queued.max.messages.kbytes": 16 * 1024,
    "fetch.max.bytes": 8 * 1024 * 1024,
    "max.partition.fetch.bytes": 2 * 1024 * 1024,
}


def client_config(settings: KafkaSettings, defaults: Properties | None = None) -> Properties:
    """Enough for an admin client. Raises UserError when the security settings do not fit together."""
    config = {
        "bootstrap.servers": settings.kafka_brokers,
        "client.id": "starrocks-lineage",
        "reconnect.backoff.max.ms": 2000,
        "socket.keepalive.enable": True,
        "allow.auto.create.topics": False,
        "logger": logging.getLogger("librdkafka"),
        **_security(settings),
        **(defaults or {}),
        **settings.kafka_properties,
    }
    if settings.kafka_user and not config["security.protocol"].upper().startswith("SASL"):
        raise UserError("a Kafka user needs SASL: set LINEAGE_KAFKA_SECURITY_PROTOCOL to SASL_SSL or SASL_PLAINTEXT")
    return config


def consumer_config(settings: KafkaSettings, defaults: Properties | None = None) -> Properties:
    """Return the properties of a consumer that commits only when told to."""
    ours: Properties = {
        "group.id": settings.kafka_group,
        "session.timeout.ms": 10_000,
        "heartbeat.interval.ms": 1000,
        **FETCHING,
    }
    ours |= defaults or {}
    # librdkafka refuses a consumer whose fetches are smaller than the largest message.
    if (largest := settings.kafka_properties.get("message.max.bytes", "").strip()).isdecimal():
        ours["fetch.max.bytes"] = max(ours["fetch.max.bytes"], int(largest))
    return client_config(settings, ours) | {
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
        "group.protocol": "classic",
    }


def producer_config(settings: KafkaSettings, defaults: Properties | None = None) -> Properties:
    """Return the properties of a producer that keeps each partition's order through retries."""
    ours = {"enable.idempotence": True, "compression.type": "lz4"}
    return client_config(settings, ours | (defaults or {})) | {"acks": "all"}


def _security(settings: KafkaSettings) -> Properties:
    if settings.kafka_ca_file and not settings.kafka_ca_file.exists():
        raise UserError(f"the Kafka CA file {settings.kafka_ca_file} does not exist")
    properties = {
        "security.protocol": settings.kafka_security_protocol,
        "sasl.mechanism": settings.kafka_sasl_mechanism if "SASL" in settings.kafka_security_protocol else None,
        "sasl.username": settings.kafka_user,
        "sasl.password": password_from(settings.kafka_password, settings.kafka_password_file),
        "ssl.ca.location": settings.kafka_ca_file,
    }
    return {name: str(value) for name, value in properties.items() if value is not None}
