"""Records that cannot be used, and `retry`."""

import pytest
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from consumer.pipeline.stats import LIMIT_WINDOW
from consumer.query.graph import current_graph
from consumer.store import journal
from tests.consumer.pipeline.records import START, create_topic, read_all, record, records, send
from tests.consumer.pipeline.running import Replica, catch_up, command
from tests.consumer.pipeline.stored import marker_keys, outcomes
from tests.consumer.store.writing import new_writer, write
from tests.dump import dump
from tests.lineage_core.graph.describing import event

UNDECODABLE = record("INSERT INTO t SELECT a FROM s", state="MAYBE")


def targets(driver):
    return {edge["target"].rpartition(".")[2] for edge in current_graph(driver)["table_edges"]}


def letters(kafka, topic):
    messages = read_all(kafka.brokers, f"{topic}-dead-letters")
    return [{name: value.decode() for name, value in m.headers()} | {"value": m.value()} for m in messages]


@pytest.fixture
def drop_constraint(driver):
    yield
    driver.execute_query("DROP CONSTRAINT one_name IF EXISTS")


def test_each_letter_says_why_and_where_from(environment, driver, kafka, audit_topic):
    bad_sql, good = records("INSERT INTO t SELEKT a FROM s", "INSERT INTO good SELECT a FROM s")
    huge = record(f"INSERT INTO t SELECT '{'x' * 6000}', a FROM s")
    send(kafka.brokers, audit_topic, [UNDECODABLE, bad_sql, huge, good])
    catch_up(environment, "--max-record-bytes=5000")
    found = letters(kafka, audit_topic)
    assert [(each["reason"], each["source_offset"], each["value"]) for each in found] == [
        ("undecodable", "0", UNDECODABLE),
        ("syntax_error", "1", bad_sql),
        ("too_large", "2", None),
    ]
    assert {(each["source_topic"], each["source_partition"]) for each in found} == {(audit_topic, "0")}
    assert "line 1, column" in found[1]["detail"]
    assert targets(driver) == {"good"}
    assert len(marker_keys(driver, "db.t")) == 3


def test_an_offset_does_not_move_until_its_letter_is_written(environment, driver, kafka, audit_topic):
    name = f"{audit_topic}-dead-letters"
    create_topic(kafka.brokers, name, cleanup_policy="compact")  # which refuses records without a key
    send(kafka.brokers, audit_topic, [UNDECODABLE])
    with Replica(environment) as replica:
        replica.wait_for(lambda: "cannot write to the dead-letter topic" in replica.get("/readyz")[1])
        assert not outcomes(driver)
        admin = AdminClient({"bootstrap.servers": kafka.brokers})
        entry = ConfigEntry("cleanup.policy", "delete", incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", name, incremental_configs=[entry])
        admin.incremental_alter_configs([resource])[resource].result()
        replica.wait_until_consumed(1)
    assert len(letters(kafka, audit_topic)) == 1


def test_a_write_that_neo4j_refuses_is_narrowed_and_can_be_retried(
    environment, driver, kafka, audit_topic, drop_constraint
):
    assert "No dead letters" in command(environment, "retry").stdout
    driver.execute_query("CREATE CONSTRAINT one_name FOR (t:Table) REQUIRE (t.name, t.kind) IS UNIQUE")
    statements = [f"CREATE TABLE t{number} AS SELECT a FROM s" for number in range(40)]
    statements[23] = "CREATE TABLE other.t1 AS SELECT a FROM s"
    send(kafka.brokers, audit_topic, records(*statements))
    catch_up(environment)
    assert outcomes(driver) == {"applied": 39, "dead_letter": 1}
    assert [(each["reason"], each["source_offset"]) for each in letters(kafka, audit_topic)] == [("unstorable", "23")]
    assert "offset 23: unstorable" in command(environment, "retry", status=1).stdout
    assert len(marker_keys(driver, "other.t1")) == 1

    driver.execute_query("DROP CONSTRAINT one_name")
    assert command(environment, "retry").stdout.endswith(": 1 applied\n")
    assert marker_keys(driver, "other.t1") == []
    graph = dump(driver)
    assert ["FEEDS", "default_catalog.db.s", "default_catalog.other.t1"] in [r[:3] for r in graph["relationships"]]
    assert command(environment, "retry").stdout.endswith(": 1 applied before\n")
    assert dump(driver) == graph


def test_a_large_change_that_neo4j_refuses_holds_up_the_stream_until_the_cause_is_gone(
    environment, driver, kafka, audit_topic, drop_constraint, monkeypatch
):
    monkeypatch.setattr(journal, "MAX_WEIGHT", 1)
    driver.execute_query("CREATE CONSTRAINT one_name FOR (t:Table) REQUIRE (t.name, t.kind) IS UNIQUE")
    with pytest.raises(journal.JournalRefused):
        write(new_writer(driver), event("CREATE TABLE t AS SELECT a FROM s; CREATE TABLE other.t AS SELECT a FROM s"))
    send(kafka.brokers, audit_topic, records("INSERT INTO good SELECT a FROM s"))
    with Replica(environment) as replica:
        replica.wait_for(lambda: "already exists with label `Table`" in replica.get("/readyz")[1])
        driver.execute_query("DROP CONSTRAINT one_name")
        replica.wait_until_consumed(1)
    assert targets(driver) == {"t", "good"}


def test_a_slow_statement_is_given_up_and_a_longer_deadline_takes_it(environment, driver, kafka, audit_topic):
    slow = "INSERT INTO slow " + " UNION ALL ".join(f"SELECT a + b{n % 50} * (c - d) AS x FROM s" for n in range(3000))
    send(kafka.brokers, audit_topic, records(slow, "INSERT INTO quick SELECT a FROM s"))
    catch_up(environment, "--analysis-seconds=0.05")
    (letter,) = letters(kafka, audit_topic)
    assert letter["reason"] == "too_large"
    assert "deadline" in letter["detail"]
    assert targets(driver) == {"quick"}
    command(environment, "retry")
    assert targets(driver) == {"quick", "slow"}
    assert marker_keys(driver, "db.slow") == []


def test_it_stops_when_nearly_everything_is_undecodable(environment, driver, kafka, audit_topic):
    count = 10 * LIMIT_WINDOW
    send(kafka.brokers, audit_topic, [UNDECODABLE] * count + [record("INSERT INTO t SELECT a FROM s", START + 1)])
    error = command(environment, "run", "--until-caught-up", status=2).stderr.splitlines()[-1]
    assert "format looks wrong" in error
    assert outcomes(driver).total() < LIMIT_WINDOW

    log = catch_up(environment, "--max-dead-letter-share=1").stderr
    assert outcomes(driver) == {"dead_letter": count, "applied": 1}
    assert len(letters(kafka, audit_topic)) == count
    assert len(log.splitlines()) < 20


def test_the_lines_of_one_long_statement_do_not_stop_it(environment, driver, kafka, audit_topic):
    lines = record("SELEC " + "a,\n" * 2 * LIMIT_WINDOW + "b", START, state="ERR").split(b"\n")
    send(kafka.brokers, audit_topic, [*lines, record("INSERT INTO t SELECT a FROM s", START + 1)])
    catch_up(environment)
    assert outcomes(driver)["applied"] == 1


def test_a_record_that_times_out_for_a_while_is_not_given_up(environment, driver, kafka, audit_topic):
    send(kafka.brokers, audit_topic, records("CREATE TABLE t (x INT)"))
    catch_up(environment)
    with driver.session() as session, session.begin_transaction() as blocker:
        blocker.run("MATCH (t:Table {name: 't'}) SET t.note = 'locked'").consume()
        send(kafka.brokers, audit_topic, [record("DROP TABLE t", START + 5000)])
        with Replica({**environment, "LINEAGE_NEO4J_TRANSACTION_SECONDS": "2"}) as replica:
            replica.wait_for(lambda: replica.metric("retries_total") >= 2)
            blocker.rollback()
            replica.wait_until_consumed(1)
    assert outcomes(driver) == {"applied": 2}
