"""Each fault ends in the graph of an undisturbed run, history included, with every record counted once."""

from contextlib import closing

import pytest

from tests.consumer.pipeline.records import read_all
from tests.consumer.pipeline.rig import Rig
from tests.consumer.pipeline.stored import undisturbed
from tests.consumer.pipeline.stream_log import POISON, audit_log

LOG = audit_log(seed=5, length=200)


@pytest.fixture(scope="module")
def reference():
    return []


@pytest.fixture
def expected(reference, environment, driver):
    if not reference:
        reference += undisturbed(environment, driver, LOG)
        assert len(reference[0]["relationships"]) > 100
    return tuple(reference)


@pytest.fixture
def rig(expected, environment, driver, proxy):
    with closing(Rig(environment, driver, LOG, stretch=60, proxy=proxy)) as rig:
        yield rig


def test_kill_9(rig, expected):
    for fault in (rig.kill_at_random, rig.kill_during_commit, rig.kill_during_commit):
        fault()
    assert rig.finish() == expected


def test_connection_cut_during_a_commit(rig, expected):
    for fault in (rig.cut_after_commit, rig.cut_before_commit, rig.cut_after_commit):
        fault()
    assert rig.finish() == expected
    leader = rig.leader()
    leader.wait_until_consumed(len(LOG))
    assert leader.metric("retries_total", server="neo4j") >= 3
    assert leader.metric("records_total", outcome="applied") == expected[1]["applied"]


def test_leader_frozen_until_a_standby_takes_over(expected, environment, driver, proxy):
    with closing(Rig(environment, driver, LOG, stretch=60, proxy=proxy, transaction_seconds=6)) as rig:
        rig.freeze_leader_holding_lock()
        rig.freeze_leader()
        assert rig.finish() == expected
        assert all("Leading" in replica.log for replica in rig.replicas)


@pytest.mark.parametrize("fault", [Rig.restart_neo4j, Rig.restart_kafka], ids=lambda fault: fault.__name__)
def test_server_restarted(own, expected, fault):
    with closing(Rig(own.environment, own.driver, LOG, stretch=200, kafka=own.kafka, neo4j=own.neo4j)) as rig:
        fault(rig)
        assert rig.finish() == expected
        rig.leader().wait_until_consumed(len(LOG))


def test_every_record_delivered_twice(rig, expected):
    for _ in range(0, len(LOG), 60):
        rig.deliver_twice()
    graph, outcomes = rig.finish()
    assert graph == expected[0]
    assert outcomes.total() == 2 * len(LOG)
    assert outcomes["applied"] == expected[1]["applied"] <= outcomes["duplicate"]


def test_backlog_with_one_partition_far_behind(rig, expected):
    rig.leader()
    rig.leave_one_partition_far_behind()
    graph, outcomes = rig.finish()
    assert graph == expected[0]
    assert outcomes - expected[1] == {"irrelevant": 60_000}


def test_topic_deleted_and_made_again(rig, expected):
    rig.recreate_topic()
    graph, outcomes = rig.finish()
    assert graph == expected[0]
    assert outcomes["applied"] == expected[1]["applied"]
    assert rig.leader().metric("lost_records_total") == 0


def test_skewed_clocks_and_other_writers(rig, expected):
    rig.feed()
    rig.settle()
    for fault in (rig.skew_clock, rig.ingest_beside, rig.skew_clock, rig.prune_beside):
        fault()
    assert rig.finish() == expected
    assert rig.leader().metric("corrected_times_total") > 20


def test_poison_records(rig, expected):
    rig.feed()
    rig.poison()
    graph, outcomes = rig.finish()
    assert graph == expected[0]
    extra = outcomes - expected[1]
    assert extra["dead_letter"] + extra["not_audit"] == extra.total() == len(POISON)
    assert len(read_all(rig.brokers, f"{rig.topic}-dead-letters")) == outcomes["dead_letter"] >= 4
