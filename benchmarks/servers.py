"""A new Kafka and a new Neo4j for the benchmarks of `run`."""

import os
import re
import signal
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import neo4j
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient

from consumer.demo.servers import KafkaServer, Neo4jServer
from consumer.kafka.cluster import Cluster
from consumer.settings import Settings
from tests.consumer.pipeline.records import create_topic
from tests.consumer.pipeline.running import Replica
from tests.consumer.pipeline.stored import empty


class Servers(NamedTuple):
    brokers: str
    uri: str
    password: str

    def driver(self) -> neo4j.Driver:
        return neo4j.GraphDatabase.driver(self.uri, auth=("neo4j", self.password), notifications_min_severity="OFF")


class Pipeline:
    """One `run` on a topic of its own."""

    def __init__(self, servers: Servers, topic: str, *arguments: str) -> None:
        self.servers, self.topic = servers, topic
        self._environment = {
            "LINEAGE_KAFKA_BROKERS": servers.brokers,
            "LINEAGE_KAFKA_TOPIC": topic,
            "LINEAGE_KAFKA_GROUP": topic,
            "LINEAGE_KAFKA_PROPERTY_SESSION_TIMEOUT_MS": "290000",  # it is held still while a backlog is made
            "LINEAGE_NEO4J_URI": servers.uri,
            "LINEAGE_NEO4J_PASSWORD": servers.password,
        }
        self.replica = Replica(self._environment, *arguments)
        self.sent = 0
        """Since `run` last started."""
        self._producer = Producer({"bootstrap.servers": servers.brokers, "enable.idempotence": True, "log_level": 3})
        self._producer.list_topics(topic, timeout=60)

    def restart(self, *arguments: str) -> None:
        """Once all that was sent has been consumed."""
        self.replica.stop()
        self.replica.close()
        self.replica, self.sent = Replica(self._environment, *arguments), 0

    def ends(self) -> list[int]:
        cluster = Cluster(Settings(kafka_brokers=self.servers.brokers))
        return cluster.ends(cluster.describe(self.topic))

    def send(self, records: Iterable[tuple[int, bytes]]) -> None:
        producer = self._producer
        for partition, value in records:
            producer.produce(self.topic, value, partition=partition)
            self.sent += 1
            if self.sent % 20_000 == 0:
                producer.flush()
        if producer.flush(120):
            raise AssertionError("Kafka did not take the records")

    def wait_until(self, metric: str, count: int) -> None:
        """It reads the one line, since parsing the whole page would take time from what is measured."""
        pattern = re.compile(rf"^starrocks_lineage_{metric} (.+)$", re.MULTILINE)

        def is_reached() -> bool:
            found = pattern.search(self.replica.get("/metrics")[1])
            return found is not None and float(found[1]) >= count

        self.replica.wait_for(is_reached, seconds=1800, interval=0.1)

    def megabytes(self, figure: str = "VmRSS") -> list[float]:
        """Return the resident memory of `run` and then of each of its child processes, or with VmHWM its peak."""
        return [_megabytes(pid, figure) for pid in self._processes()]

    def signal(self, number: int) -> None:
        for pid in self._processes():
            os.kill(pid, number)

    def _processes(self) -> list[int]:
        return [self.replica.process.pid, *self.replica.children()]


def _megabytes(pid: int, figure: str) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status[figure].split()[0]) * 1024 / 1e6


@contextmanager
def servers() -> Iterator[Servers]:
    """As in the tests, TEST_KAFKA_BROKERS, TEST_NEO4J_URI and TEST_NEO4J_PASSWORD name running ones, to be emptied."""
    if "TEST_KAFKA_BROKERS" in os.environ:
        yield Servers(*(os.environ[f"TEST_{name}"] for name in ("KAFKA_BROKERS", "NEO4J_URI", "NEO4J_PASSWORD")))
        return
    with (
        closing(KafkaServer(heap="1g", quick_start=False)) as kafka,
        closing(Neo4jServer(heap="2g", page_cache="1g", quick_start=False)) as graph,
    ):
        graph.launch()
        kafka.start()
        graph.wait_until_ready()
        yield Servers(kafka.brokers, graph.uri, graph.password)


@contextmanager
def pipeline(where: Servers, partitions: int, *arguments: str, **topic_config: object) -> Iterator[Pipeline]:
    topic = f"audit-{uuid.uuid4().hex[:12]}"
    create_topic(where.brokers, topic, partitions, **topic_config)
    with where.driver() as driver:
        empty(driver)
    line = Pipeline(where, topic, *arguments)
    try:
        yield line
    finally:
        with suppress(OSError):
            line.signal(signal.SIGKILL)
        line.replica.close()
        admin = AdminClient({"bootstrap.servers": where.brokers, "log_level": 0})
        admin.delete_topics([topic])[topic].result()
