"""The shared servers: those that the environment names, else containers if TEST_CONTAINERS=1, else the demo's."""

import os
import secrets
from contextlib import contextmanager
from types import SimpleNamespace

from consumer.demo import jars
from consumer.demo.java import find_java
from tests.servers.controlled import KafkaServer, Neo4jServer
from tests.servers.tools import require_tool, unavailable


def wants_containers():
    return os.environ.get("TEST_CONTAINERS") == "1"


def require_launcher():
    try:
        find_java()
    except jars.MissingToolError as error:
        unavailable(str(error))
    if not all(jars.folder_of(artifacts).is_dir() for artifacts in (jars.KAFKA, jars.NEO4J)):
        require_tool("mvn")


@contextmanager
def shared_kafka():
    if brokers := os.environ.get("TEST_KAFKA_BROKERS"):
        yield SimpleNamespace(brokers=brokers)
    elif wants_containers():
        from testcontainers.community.kafka import KafkaContainer

        container = KafkaContainer().with_kraft()
        container.with_env("KAFKA_AUTO_CREATE_TOPICS_ENABLE", "false")
        container.with_env("KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS", "1000")
        container.with_env("KAFKA_LOG_RETENTION_MS", "-1")
        with container:
            yield SimpleNamespace(brokers=container.get_bootstrap_server())
    else:
        require_launcher()
        with KafkaServer() as server:
            yield server


@contextmanager
def shared_neo4j():
    if uri := os.environ.get("TEST_NEO4J_URI"):
        yield SimpleNamespace(uri=uri, user="neo4j", password=os.environ["TEST_NEO4J_PASSWORD"])
    elif wants_containers():
        from testcontainers.community.neo4j import Neo4jContainer

        container = Neo4jContainer(f"neo4j:{jars.NEO4J_VERSION}", username="neo4j", password=secrets.token_hex(12))
        container.with_env("NEO4J_dbms_cypher_min__replan__interval", "1h")
        container.with_env("NEO4J_dbms_usage__report_enabled", "false")
        container.with_env("NEO4J_dbms_security_auth__max__failed__attempts", "0")
        with container:
            yield SimpleNamespace(uri=container.get_connection_url(), user="neo4j", password=container.password)
    else:
        require_launcher()
        with Neo4jServer() as server:
            yield server
