from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.consumer.pipeline.proxy import Proxy
from tests.consumer.pipeline.records import create_topic
from tests.consumer.pipeline.stored import empty
from tests.servers.controlled import KafkaServer, Neo4jServer


@pytest.fixture
def audit_topic(kafka, topic):
    create_topic(kafka.brokers, topic)
    return topic


@pytest.fixture
def proxy(neo4j_server):
    with closing(Proxy(neo4j_server.uri)) as proxy:
        yield proxy


@pytest.fixture(scope="package")
def own_servers(launcher, certificate):
    """They take TLS, and may be restarted."""
    with (
        closing(KafkaServer(certificate=certificate)) as kafka,
        closing(Neo4jServer(certificate=certificate)) as neo4j,
    ):
        neo4j.launch()
        kafka.start()
        neo4j.wait_until_ready()
        yield kafka, neo4j


@pytest.fixture
def own(own_servers, certificate, environment):
    kafka, neo4j = own_servers
    settings = {
        "LINEAGE_KAFKA_BROKERS": kafka.brokers,
        "LINEAGE_NEO4J_URI": neo4j.uri,
        "LINEAGE_NEO4J_PASSWORD": neo4j.password,
        "LINEAGE_NEO4J_CA_FILE": str(certificate.file),
    }
    with neo4j.driver() as driver:
        empty(driver)
        yield SimpleNamespace(kafka=kafka, neo4j=neo4j, driver=driver, environment=environment | settings)
