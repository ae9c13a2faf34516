"""One Kafka node and one Neo4j Community server, each on free loopback ports."""

import base64
import secrets
import socket
import subprocess
import uuid
from collections.abc import Mapping

import neo4j
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient
from neo4j.exceptions import AuthError, DriverError, Neo4jError

from consumer.demo import jars
from consumer.demo.java import HOST, JavaServer, free_port, write_properties


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class KafkaServer(JavaServer):
    name = "Kafka"
    artifacts = jars.KAFKA

    def __init__(
        self, *, properties: Mapping[str, object] | None = None, heap: str = "512m", quick_start: bool = True
    ) -> None:
        super().__init__(heap, quick_start)
        self.port = free_port()
        self.brokers = f"{HOST}:{self.port}"
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self._config = self.folder / "server.properties"
        write_properties(self._config, {**self._defaults(), **(properties or {})})

    def _defaults(self) -> dict[str, object]:
        controller = f"{HOST}:{free_port()}"
        listeners = f"PLAINTEXT://{self.brokers}"
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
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
        }

    def _prepare(self) -> list[str]:
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        if not (self.folder / "data").exists():
            tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={self.cluster_id}", f"--config={self._config}"]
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
    name = "Neo4j"
    artifacts = jars.NEO4J
    user = "neo4j"

    def __init__(
        self,
        *,
        properties: Mapping[str, object] | None = None,
        heap: str = "1g",
        page_cache: str = "128m",
        quick_start: bool = True,
    ) -> None:
        super().__init__(heap, quick_start)
        self.port = free_port()
        self.uri = f"bolt://{HOST}:{self.port}"
        self.password = secrets.token_hex(12)
        write_properties(self.folder / "neo4j.conf", {**self._defaults(page_cache), **(properties or {})})

    def _defaults(self, page_cache: str) -> dict[str, object]:
        return {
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

    def driver(self, password: str | None = None) -> neo4j.Driver:
        return neo4j.GraphDatabase.driver(self.uri, auth=(self.user, password or self.password))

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
