"""`run` with a StarRocks connection, on the real Kafka and Neo4j."""

import time
from contextlib import ExitStack

import pytest

from tests.consumer.catalog.asking import column_edges, problems
from tests.consumer.pipeline.records import create_topic, records, send
from tests.consumer.pipeline.running import Replica
from tests.consumer.store.writing import values

JOB = "INSERT INTO t SELECT * FROM s"


@pytest.fixture
def run(frontend, kafka, topic, environment):
    create_topic(kafka.brokers, topic)
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(Replica(environment | frontend.environment(), *arguments))


def declare_tables(frontend):
    frontend.table("db.s", "a b")
    frontend.table("db.t", "x y")


def test_until_caught_up_waits_for_the_first_sync(frontend, kafka, topic, driver, run):
    declare_tables(frontend)
    send(kafka.brokers, topic, records(JOB))
    assert run("--until-caught-up").process.wait(120) == 0
    assert (column_edges(driver), problems(driver)) == ({"s.a -> t.x", "s.b -> t.y"}, [])


def test_a_job_on_tables_unknown_to_the_last_sync_is_repaired_by_look_ups(frontend, kafka, topic, driver, run):
    service = run()
    service.wait_for(lambda: service.metric("catalog_last_sync_timestamp_seconds"))
    declare_tables(frontend)
    send(kafka.brokers, topic, records(JOB))
    service.wait_for(lambda: service.metric("catalog_changes_total") == 2)
    assert (column_edges(driver), problems(driver)) == ({"s.a -> t.x", "s.b -> t.y"}, [])
    assert len(frontend.asked("SHOW DATABASES")) == 1


def test_stream_loads_are_followed_while_it_runs(frontend, driver, run):
    def runs():
        return values(driver, "MATCH (job:Job {kind: 'stream_load'}) RETURN job.runs")

    declare_tables(frontend)
    frontend.keep_loads()
    service = run("--starrocks-loads-seconds", "0.2")
    for count in (1, 2):
        frontend.load("db.s", "flink", int(time.time()) - 60 + count)
        service.wait_for(lambda count=count: runs() == [count])


def test_a_starrocks_that_never_answers_holds_up_neither_the_log_nor_the_stop(frontend, kafka, topic, driver, run):
    frontend.hangs = "."
    service = run("--starrocks-timeout-seconds", "3600")
    for count, sql in enumerate([JOB, "INSERT INTO u SELECT * FROM t"], 1):
        send(kafka.brokers, topic, records(sql))
        service.wait_for(lambda count=count: service.metric("records_total", outcome="applied") == count)
    assert service.get("/readyz")[0] == 200
    service.stop()


def test_jobs_met_while_starrocks_was_down_are_repaired_when_it_is_back(frontend, kafka, topic, driver, run):
    declare_tables(frontend)
    frontend.stop()
    send(kafka.brokers, topic, records(JOB))
    service = run()
    service.wait_for(lambda: problems(driver) == ["unknown_schema"] and service.metric("catalog_errors_total"))
    frontend.start()
    service.wait_for(lambda: problems(driver) == [])
    assert column_edges(driver) == {"s.a -> t.x", "s.b -> t.y"}
