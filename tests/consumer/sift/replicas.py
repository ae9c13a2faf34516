"""`sift` and `run` as processes."""

import signal
import subprocess
import sys
import time
from urllib.error import HTTPError
from urllib.request import urlopen

from confluent_kafka import ConsumerGroupTopicPartitions
from confluent_kafka.admin import AdminClient
from prometheus_client.parser import text_string_to_metric_families

from consumer.demo.java import free_port
from consumer.metrics import PREFIX


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


class Process:
    """Its log goes to the test's standard error."""

    def __init__(self, environment, *arguments):
        self._port = free_port()
        command = [sys.executable, "-m", "consumer", *arguments, "--metrics-port", str(self._port)]
        self.process = subprocess.Popen(command, env=environment)

    def get(self, path):
        assert self.process.poll() is None, "the process has ended"
        try:
            with urlopen(f"http://127.0.0.1:{self._port}{path}", timeout=30) as reply:
                return reply.status, reply.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [sample for family in families for sample in family.samples if sample.name == f"{PREFIX}_{name}"]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def sifted(self, **labels):
        return self.metric("sifted_records_total", **labels)

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Group:
    """`sift`'s consumer group, as lag tools see it."""

    def __init__(self, environment):
        self._name = environment["LINEAGE_KAFKA_GROUP"] + "-sift"
        self.admin = AdminClient({"bootstrap.servers": environment["LINEAGE_KAFKA_BROKERS"], "log_level": 0})

    def committed(self):
        found = self.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(self._name)])[self._name].result()
        return sum(max(at.offset, 0) for at in found.topic_partitions)

    def working_members(self):
        members = self.admin.describe_consumer_groups([self._name])[self._name].result().members
        return sum(bool(member.assignment.topic_partitions) for member in members)
