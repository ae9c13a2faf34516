"""Real servers for the tests. Each starts when a test first asks for it.

To save the start-up, name running ones in TEST_KAFKA_BROKERS, TEST_NEO4J_URI and TEST_NEO4J_PASSWORD.
The tests delete everything in that Neo4j.
"""

import os
import uuid

import neo4j
import pytest

from consumer.demo.java import free_port
from tests.servers.certificates import make_certificate
from tests.servers.sources import require_launcher, shared_kafka, shared_neo4j
from tests.servers.tools import require_tool

_SERVER_FIXTURES = {"kafka", "neo4j_server", "launcher", "browser"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _SERVER_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_outside():
    """A developer's own LINEAGE_* variables may name servers that matter."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("LINEAGE_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def kafka():
    with shared_kafka() as server:
        yield server


@pytest.fixture(scope="session")
def neo4j_server():
    with shared_neo4j() as server:
        yield server


@pytest.fixture(scope="session")
def launcher():
    """For tests that start a KafkaServer or Neo4jServer of their own, to break or secure it."""
    require_launcher()


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    require_tool("openssl")
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def driver(neo4j_server):
    """A driver on an emptied graph. Constraints and indexes stay."""
    auth = (neo4j_server.user, neo4j_server.password)
    with neo4j.GraphDatabase.driver(neo4j_server.uri, auth=auth) as driver:
        with driver.session(database="neo4j") as session:
            session.run("MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 2000 ROWS").consume()
        yield driver


@pytest.fixture
def topic():
    """A name no topic has yet. The brokers do not create topics by themselves."""
    return f"audit-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def environment(kafka, neo4j_server, driver, topic):
    """The whole environment for a subprocess: this one's, and settings for `topic` and an emptied graph."""
    return {
        **os.environ,
        "LINEAGE_KAFKA_BROKERS": kafka.brokers,
        "LINEAGE_KAFKA_TOPIC": topic,
        "LINEAGE_KAFKA_GROUP": f"{topic}-group",
        "LINEAGE_NEO4J_URI": neo4j_server.uri,
        "LINEAGE_NEO4J_USER": neo4j_server.user,
        "LINEAGE_NEO4J_PASSWORD": neo4j_server.password,
        "LINEAGE_METRICS_PORT": str(free_port()),
    }
