"""`offsets show` and `offsets reset`."""

import pytest

from tests.consumer.pipeline.records import create_topic, records, send
from tests.consumer.pipeline.running import Replica, command
from tests.consumer.pipeline.stored import outcomes
from tests.dump import dump

LOG = records("CREATE TABLE t AS SELECT a FROM s", "CREATE TABLE u AS SELECT b FROM r", "ALTER TABLE t SWAP WITH u")


def rows(environment):
    return [line.split() for line in command(environment, "offsets", "show").stdout.splitlines() if line[:1].isdigit()]


def test_a_running_consumer_follows_a_reset_and_the_replay_changes_nothing(environment, driver, kafka, audit_topic):
    send(kafka.brokers, audit_topic, LOG)
    assert rows(environment) == [["0", "0", "-", "3", "3"]]
    with Replica(environment) as replica:
        replica.wait_until_consumed(3)
        before = dump(driver)
        assert "would move from 3 to 0" in command(environment, "offsets", "reset", "--to=earliest", "--dry-run").stdout
        assert rows(environment) == [["0", "0", "3", "3", "0"]]
        assert command(environment, "offsets", "reset", "--to=1").stdout == "partition 0: moved from 3 to 1\n"
        replica.wait_until_consumed(5)
    assert dump(driver) == before
    assert outcomes(driver) == {"applied": 3, "duplicate": 2}
    assert "Records: 2 duplicate, 3 applied" in command(environment, "offsets", "show").stdout


def test_reset_to_the_end_or_to_a_time(environment, kafka, topic):
    create_topic(kafka.brokers, topic, 2)
    for partition in (0, 1):
        send(kafka.brokers, topic, LOG, partition)
    command(environment, "offsets", "reset", "--to=latest")
    command(environment, "offsets", "reset", "--to=2001-01-01", "--partition=1")
    assert [row[2] for row in rows(environment)] == ["3", "0"]
    command(environment, "offsets", "reset", "--to=2999-01-01T00:00+08:00")
    assert [row[2] for row in rows(environment)] == ["3", "3"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--to=yesterday"], "--to takes earliest"),
        (["--to=0"], "name it with --partition"),
        (["--to=9", "--partition=1"], "offsets from 0 to 0, and not 9"),
        (["--to=latest", "--partition=2"], "no partition 2"),
    ],
)
def test_a_place_that_does_not_exist_is_refused(environment, kafka, topic, arguments, message):
    create_topic(kafka.brokers, topic, 2)
    assert message in command(environment, "offsets", "reset", *arguments, status=2).stderr
