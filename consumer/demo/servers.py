"""One Kafka node and one Neo4j Community server, each on free loopback ports."""

import base64
import secrets
import shutil
import socket
import subprocess
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import neo4j
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient
from neo4j.exceptions import AuthError, DriverError, Neo4jError

from consumer.demo import jars
from consumer.demo.java import HOST, JavaServer, free_port, write_properties


class Certificate(NamedTuple):
    """PEM files for a server at 127.0.0.1. Clients trust `file` itself."""

    file: Path
    key: Path


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class KafkaServer(JavaServer):
    """With a certificate, `secure_brokers` also takes SASL PLAIN over TLS from `user` with `password`."""

    name = "Kafka"
    artifacts = jars.KAFKA
    user = "lineage"

    def __init__(
        self,
        *,
        certificate: Certificate | None = None,
        properties: Mapping[str, object] | None = None,
        heap: str = "512m",
        quick_start: bool = True,
    ) -> None:
        super().__init__(heap, quick_start)
        self.port = free_port()
        self.brokers = f"{HOST}:{self.port}"
        self.secure_brokers = f"{HOST}:{free_port()}"
        self.password = secrets.token_hex(12)
        self._config = self.folder / "server.properties"
        write_properties(self._config, {**self._properties(certificate), **(properties or {})})

    def _properties(self, certificate: Certificate | None) -> dict[str, object]:
        controller = f"{HOST}:{free_port()}"
        listeners = f"PLAINTEXT://{self.brokers}" + (f",SASL_SSL://{self.secure_brokers}" if certificate else "")
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
            # Sample records carry old times.
            "log.retention.ms": -1,
            **(self._security(certificate) if certificate else {}),
        }

    def _security(self, certificate: Certificate) -> dict[str, object]:
        (self.folder / "keystore.pem").write_text(certificate.key.read_text() + certificate.file.read_text())
        login = "org.apache.kafka.common.security.plain.PlainLoginModule"
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "keystore.pem",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{login} required user_{self.user}="{self.password}";',
        }

    def _prepare(self) -> list[str]:
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        if not (self.folder / "data").exists():
            cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", f"--config={self._config}"]
            with self.log.open("ab") as log:
                if subprocess.run(self._command(quiet, *tool), cwd=self.folder, stdout=log, stderr=log).returncode:
                    raise self._failure("could not format its storage")
        return [quiet, "kafka.Kafka", str(self._config)]

    def _answers(self) -> bool:
        if not _listening(self.port):
            return False
        client = AdminClient({"bootstrap.servers": self.brokers, "log_level": 0})
        try:
            return bool(client.list_topics(timeout=2).brokers)
        except KafkaException:
            return False


class Neo4jServer(JavaServer):
    """With a certificate it takes only TLS, and `uri` starts `bolt+s://`."""

    name = "Neo4j"
    artifacts = jars.NEO4J
    user = "neo4j"

    def __init__(
        self,
        *,
        certificate: Certificate | None = None,
        properties: Mapping[str, object] | None = None,
        heap: str = "1g",
        page_cache: str = "128m",
        quick_start: bool = True,
    ) -> None:
        super().__init__(heap, quick_start)
        self.port = free_port()
        self.uri = f"{'bolt+s' if certificate else 'bolt'}://{HOST}:{self.port}"
        self.password = secrets.token_hex(12)
        self._certificate = certificate
        defaults = {
            "server.bolt.enabled": "true",
            "server.bolt.listen_address": f"{HOST}:{self.port}",
            "server.bolt.advertised_address": f"{HOST}:{self.port}",
            "server.bolt.telemetry.enabled": "false",
            "server.http.enabled": "false",
            "server.memory.pagecache.size": page_cache,
            "dbms.security.auth_enabled": "true",
            "dbms.security.auth_max_failed_attempts": 0,
            "dbms.usage_report.enabled": "false",
            "db.tx_log.preallocate": "false",
            "db.tx_log.rotation.retention_policy": "false",
        }
        security = self._security(certificate) if certificate else {}
        write_properties(self.folder / "neo4j.conf", {**defaults, **security, **(properties or {})})

    def _security(self, certificate: Certificate) -> dict[str, object]:
        folder = self.folder / "certificates" / "bolt"
        folder.mkdir(parents=True)
        shutil.copy(certificate.file, folder / "public.crt")
        shutil.copy(certificate.key, folder / "private.key")
        return {
            "server.bolt.tls_level": "REQUIRED",
            "dbms.ssl.policy.bolt.enabled": "true",
            "dbms.ssl.policy.bolt.client_auth": "NONE",
        }

    def driver(self, password: str | None = None) -> neo4j.Driver:
        address, auth = f"bolt://{HOST}:{self.port}", (self.user, password or self.password)
        if self._certificate is None:
            return neo4j.GraphDatabase.driver(address, auth=auth)
        trusted = neo4j.TrustCustomCAs(str(self._certificate.file))
        return neo4j.GraphDatabase.driver(address, auth=auth, encrypted=True, trusted_certificates=trusted)

    def _prepare(self) -> list[str]:
        opened = [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("java.nio", "java.io", "sun.nio.ch")]
        folders = [f"--home-dir={self.folder}", f"--config-dir={self.folder}"]
        return [*opened, "-Dfile.encoding=UTF-8", "org.neo4j.server.CommunityEntryPoint", *folders]

    def _answers(self) -> bool:
        if not _listening(self.port):
            return False
        try:
            try:
                with self.driver() as driver, driver.session(database="neo4j") as session:
                    session.run("RETURN 1").consume()
                return True
            except AuthError:
                self._replace_first_password()
        except (DriverError, Neo4jError):
            pass
        return False

    def _replace_first_password(self) -> None:
        with self.driver("neo4j") as driver, driver.session(database="system") as session:
            session.run("ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new", new=self.password).consume()
