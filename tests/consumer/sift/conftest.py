import os
from contextlib import ExitStack

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException
from confluent_kafka.admin import AdminClient

from tests.consumer.pipeline.running import BRISK, Replica


class Group:
    """`sift`'s consumer group, as lag tools see it."""

    def __init__(self, brokers, name):
        self._name = name
        self.admin = AdminClient({"bootstrap.servers": brokers, "log_level": 0})

    def committed(self):
        """Return the sum of its offsets, or -1 while a new broker is still loading its groups."""
        asked = self.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(self._name)])[self._name]
        try:
            return sum(max(at.offset, 0) for at in asked.result().topic_partitions)
        except KafkaException as error:
            if "COORDINATOR" not in error.args[0].name():
                raise
            return -1

    def working_members(self):
        members = self.admin.describe_consumer_groups([self._name])[self._name].result().members
        return sum(bool(member.assignment.topic_partitions) for member in members)


class Sift(Replica):
    def sifted(self, **labels):
        return self.metric("sifted_records_total", **labels)


@pytest.fixture
def kafka_environment(kafka, topic):
    names = {"LINEAGE_KAFKA_TOPIC": topic, "LINEAGE_KAFKA_GROUP": f"{topic}-group"}
    return os.environ | BRISK | names | {"LINEAGE_KAFKA_BROKERS": kafka.brokers}


@pytest.fixture
def group(kafka, topic):
    return Group(kafka.brokers, f"{topic}-group-sift")


@pytest.fixture
def start(kafka_environment):
    """Starts a replica of `sift`."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(Sift(kafka_environment, *arguments, subcommand="sift"))
