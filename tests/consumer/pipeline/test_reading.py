"""The process that reads the topic for the leader."""

import os
import signal
from contextlib import closing

import pytest

from consumer.pipeline.reading import process
from consumer.pipeline.reading.process import ReaderEnded, ReadingProcess
from consumer.runtime.clock import Clock
from consumer.settings import Settings
from tests.consumer.pipeline.records import create_topic, record, records, send
from tests.consumer.pipeline.running import Replica, wait_for
from tests.consumer.pipeline.stored import outcomes


def test_a_killed_reader_is_replaced_and_none_outlives_run(environment, driver, kafka, audit_topic):
    log = records(*(f"CREATE TABLE t{number} (a INT)" for number in range(4)), "SELECT 1")
    send(kafka.brokers, audit_topic, log[:2])
    with Replica(environment) as replica:
        replica.wait_until_consumed(2)
        os.kill(replica.child("reading"), signal.SIGKILL)
        send(kafka.brokers, audit_topic, log[2:])
        replica.wait_until_consumed(5)
        assert outcomes(driver) == {"applied": 4, "irrelevant": 1}
        assert "the process that reads the topic ended with status -9" in replica.log
        reader = replica.child("reading")
        replica.process.kill()
        wait_for(lambda: has_ended(reader))


def has_ended(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_a_frozen_reader_is_noticed(kafka, audit_topic, monkeypatch):
    send(kafka.brokers, audit_topic, records("SELECT 1"))
    with closing(ReadingProcess(Settings(kafka_brokers=kafka.brokers), audit_topic, [0], Clock())) as reader:
        wait_for(reader.read)
        monkeypatch.setattr(process, "FROZEN_SECONDS", 1)
        os.kill(reader._child.pid, signal.SIGSTOP)
        with pytest.raises(ReaderEnded, match="stopped answering"):
            wait_for(lambda: reader.read() is None)


def test_a_partition_is_read_no_further_than_its_share_until_room_is_made(kafka, audit_topic):
    topic, partitions, count = f"{audit_topic}-wide", 48, 5000
    create_topic(kafka.brokers, topic, partitions)
    send(kafka.brokers, topic, [record("DROP TABLE t")] * count, partition=0)
    settings, offsets = Settings(kafka_brokers=kafka.brokers), []
    with closing(ReadingProcess(settings, topic, [0] * partitions, Clock())) as reader:

        def take():
            offsets.extend(kept.offset for stretch in reader.read() for kept in stretch.kept)
            return len(offsets)

        wait_for(take)
        assert max(take() for _ in range(20)) < count
        wait_for(lambda: reader.note_held([0] * partitions) or take() >= count)
    assert offsets == list(range(count))
