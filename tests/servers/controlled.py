"""The demo's servers, with what only tests need: TLS, SASL, restarts and a cluster of brokers."""

import secrets
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import neo4j
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from consumer.demo import servers
from consumer.demo.java import HOST, free_port

_STOP_SECONDS = 30
_ELECTION_SECONDS = 120


class Certificate(NamedTuple):
    """PEM files for a server at 127.0.0.1. Clients trust `file` itself."""

    file: Path
    key: Path


class _Controlled:
    def signal(self, number):
        self._running[0].send_signal(number)

    def stop(self):
        """Shut down in good order."""
        if self._running:
            self.signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._running[0].wait(_STOP_SECONDS)
        self.kill()

    def restart(self):
        self.stop()
        self.start()


class KafkaServer(_Controlled, servers.KafkaServer):
    """With a certificate, `secure_brokers` also takes SASL PLAIN over TLS from `user` with `password`."""

    user = "lineage"

    def __init__(self, *, certificate=None, **options):
        self.secure_brokers = f"{HOST}:{free_port()}"
        self.password = secrets.token_hex(12)
        self._certificate = certificate
        super().__init__(**options)

    def _defaults(self):
        return self._properties(self._certificate)

    def _properties(self, certificate):
        properties = super()._defaults()
        if certificate is None:
            return properties
        for name in ("listeners", "advertised.listeners"):
            properties[name] += f",SASL_SSL://{self.secure_brokers}"
        properties["listener.security.protocol.map"] += ",SASL_SSL:SASL_SSL"
        (self.folder / "keystore.pem").write_text(certificate.key.read_text() + certificate.file.read_text())
        login = "org.apache.kafka.common.security.plain.PlainLoginModule"
        return properties | {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "keystore.pem",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{login} required user_{self.user}="{self.password}";',
        }


class Neo4jServer(_Controlled, servers.Neo4jServer):
    """With a certificate it takes only TLS, and `uri` starts `bolt+s://`."""

    def __init__(self, *, certificate=None, **options):
        self._certificate = certificate
        super().__init__(**options)
        if certificate:
            self.uri = self.uri.replace("bolt:", "bolt+s:")

    def _defaults(self, page_cache):
        # Each test empties the graph, which would have Neo4j plan every query anew, at far more cost than running it.
        defaults = super()._defaults(page_cache) | {"dbms.cypher.min_replan_interval": "1h"}
        if self._certificate is None:
            return defaults
        folder = self.folder / "certificates" / "bolt"
        folder.mkdir(parents=True)
        shutil.copy(self._certificate.file, folder / "public.crt")
        shutil.copy(self._certificate.key, folder / "private.key")
        return defaults | {
            "server.bolt.tls_level": "REQUIRED",
            "dbms.ssl.policy.bolt.enabled": "true",
            "dbms.ssl.policy.bolt.client_auth": "NONE",
        }

    def driver(self, password=None):
        if self._certificate is None:
            return super().driver(password)
        tls = {"encrypted": True, "trusted_certificates": neo4j.TrustCustomCAs(str(self._certificate.file))}
        auth = (self.user, password or self.password)
        return neo4j.GraphDatabase.driver(f"bolt://{HOST}:{self.port}", auth=auth, **tls)


class _Node(KafkaServer):
    def __init__(self, number, controllers):
        self.number, self._controllers = number, controllers
        super().__init__(heap="384m")

    def _defaults(self):
        return super()._defaults() | {
            "node.id": self.number,
            "controller.quorum.voters": ",".join(f"{number}@{at}" for number, at in self._controllers.items()),
            "listeners": f"PLAINTEXT://{self.brokers},CONTROLLER://{self._controllers[self.number]}",
            "default.replication.factor": len(self._controllers),
            "offsets.topic.replication.factor": len(self._controllers),
            "min.insync.replicas": len(self._controllers) - 1,
            "broker.heartbeat.interval.ms": 400,
            "broker.session.timeout.ms": 2500,
        }


class KafkaCluster:
    """Every topic has a replica on each broker, and takes writes while one broker is away."""

    def __init__(self, size):
        controllers = {number: f"{HOST}:{free_port()}" for number in range(1, size + 1)}
        self._nodes = {number: _Node(number, controllers) for number in controllers}
        for node in self._nodes.values():
            node.cluster_id = self._nodes[1].cluster_id
        self.brokers = ",".join(node.brokers for node in self._nodes.values())

    def start(self):
        for node in self._nodes.values():
            node.launch()
        for node in self._nodes.values():
            node.wait_until_ready()
        self._wait(self._nodes[1], lambda metadata: len(metadata.brokers) == len(self._nodes))

    def kill(self):
        for node in self._nodes.values():
            node.kill()

    stop = kill  # without a quorum, the last brokers cannot shut down in good order

    def close(self):
        for node in self._nodes.values():
            node.close()

    def leader_of(self, topic, partition):
        """Waits until all replicas are in step, so that the leader can be taken away."""

        def is_whole(metadata):
            partitions = metadata.topics[topic].partitions.values() if topic in metadata.topics else ()
            return partitions and all(len(each.isrs) == len(self._nodes) and each.leader > 0 for each in partitions)

        return self._nodes[self._wait(self._nodes[1], is_whole).topics[topic].partitions[partition].leader]

    @contextmanager
    def frozen(self, node):
        node.signal(signal.SIGSTOP)
        try:
            self._wait_until_gone(node)
            yield
        finally:
            node.signal(signal.SIGCONT)

    @contextmanager
    def killed(self, node):
        node.kill()
        self._wait_until_gone(node)
        yield
        node.launch()

    def _wait_until_gone(self, node):
        witness = next(other for other in self._nodes.values() if other is not node)
        self._wait(witness, lambda metadata: node.number not in metadata.brokers)

    def _wait(self, witness, condition):
        give_up = time.monotonic() + _ELECTION_SECONDS
        while time.monotonic() < give_up:
            with suppress(KafkaException):
                metadata = AdminClient({"bootstrap.servers": witness.brokers, "log_level": 0}).list_topics(timeout=1)
                if condition(metadata):
                    return metadata
            time.sleep(0.2)
        raise AssertionError(f"the brokers did not agree in {_ELECTION_SECONDS} seconds")
