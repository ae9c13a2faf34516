import os

import pytest

from tests.consumer.sift.replicas import Group, Process


@pytest.fixture
def kafka_environment(kafka, topic):
    return os.environ | {
        "LINEAGE_KAFKA_BROKERS": kafka.brokers,
        "LINEAGE_KAFKA_TOPIC": topic,
        "LINEAGE_KAFKA_GROUP": f"{topic}-group",
        "LINEAGE_KAFKA_PROPERTY_SESSION_TIMEOUT_MS": "6000",
    }


@pytest.fixture
def group(kafka_environment):
    return Group(kafka_environment)


@pytest.fixture
def start(kafka_environment):
    started = []

    def start(*arguments, environment=kafka_environment):
        started.append(Process(environment, *arguments))
        return started[-1]

    yield start
    for process in started:
        process.kill()
