"""Whether Kafka lets us in, and if not, at which step."""

import json
import socket
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import Any
from urllib.parse import urlsplit

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AclOperation, AdminClient, ClusterMetadata  # type: ignore[attr-defined]

from consumer.doctor.findings import Finding, failed, ok
from consumer.errors import UserError
from consumer.kafka.config import client_config
from consumer.kafka.errors import new_client, refusal
from consumer.settings.kafka import KafkaSettings
from consumer.text import counted

TIMEOUT_SECONDS = 15
_CONNECT_SECONDS = 5
# Short tries first, since a refused password shows only between them.
_TRIES_SECONDS = (1, 2, 5)


class Brokers:
    """Raises UserError unless a bootstrap server answers."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._errors: list[KafkaError] = []
        self._config = client_config(settings)
        self._advertised: set[str] = set()
        reports = {"error_cb": self._errors.append, "stats_cb": self._note_brokers, "statistics.interval.ms": 200}
        self.admin = new_client(AdminClient, self._config | reports)
        self.metadata = self._first_answer()

    def check(self) -> Iterator[Finding]:
        _require_reachable(f"{broker.host}:{broker.port}" for broker in self.metadata.brokers.values())
        yield ok(f"{counted(len(self.metadata.brokers), 'broker')} at {self._config['bootstrap.servers']}")

    def check_group(self, group: str) -> Iterator[Finding]:
        request = self.admin.describe_consumer_groups(
            [group], include_authorized_operations=True, request_timeout=TIMEOUT_SECONDS
        )
        if denies(request[group], AclOperation.READ):
            yield failed(
                f"this user may not join the consumer group {group}",
                "grant it Read on the group, or set LINEAGE_KAFKA_GROUP to one that it may use",
            )

    def _note_brokers(self, statistics: str) -> None:
        """The client turns to the advertised addresses at once. If they are closed, only its statistics name them."""
        known = json.loads(statistics)["brokers"].values()
        self._advertised.update(broker["nodename"] for broker in known if broker["source"] == "learned")

    def _first_answer(self) -> ClusterMetadata:
        servers = self._config["bootstrap.servers"]
        faults = []
        for server in servers.split(","):
            if (fault := _fault_of(*_address(server))) is None:
                break
            faults.append(fault)
        else:
            raise UserError(f"cannot connect to {servers} ({faults[0]}): check LINEAGE_KAFKA_BROKERS")
        for seconds in _TRIES_SECONDS:
            try:
                return self.admin.list_topics(timeout=seconds)
            except KafkaException:
                self.admin.poll(0)
            if refused := next(filter(None, (refusal(error, servers) for error in self._errors)), None):
                raise UserError(refused)
            _require_reachable(self._advertised)
        raise UserError(
            f"{servers} takes connections, but does not answer as Kafka over {self._config['security.protocol']}: "
            "check LINEAGE_KAFKA_SECURITY_PROTOCOL, and the port in LINEAGE_KAFKA_BROKERS"
        )


def denies(description: Future[Any], operation: AclOperation) -> bool:
    """Whether Kafka's answer about a topic or group rules the operation out. Some brokers do not say."""
    try:
        allowed = description.result().authorized_operations
    except KafkaException as error:
        return error.args[0].code() in (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.GROUP_AUTHORIZATION_FAILED)
    return bool(allowed) and not {operation, AclOperation.ALL} & set(allowed)


def _require_reachable(advertised: Iterable[str]) -> None:
    places = {address: address.rpartition(":") for address in advertised}
    if closed := [address for address, (host, _, port) in places.items() if _fault_of(host.strip("[]"), int(port))]:
        raise UserError(
            f"Kafka answers, but sends its clients to {', '.join(sorted(closed))}, which cannot be reached from here: "
            "set the brokers' advertised.listeners to addresses that this machine can reach"
        )


def _address(server: str) -> tuple[str, int]:
    try:
        parts = urlsplit("//" + server.strip().rpartition("://")[2])
        if parts.hostname:
            return parts.hostname, parts.port or 9092
    except ValueError:
        pass
    raise UserError("LINEAGE_KAFKA_BROKERS should look like host:9092,other-host:9092")


def _fault_of(host: str, port: int) -> str | None:
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        return str(getattr(error, "strerror", None) or error)
    return None
