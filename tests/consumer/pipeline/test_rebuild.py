"""`rebuild` gives the graph of the ordered logs. REBUILD_HISTORIES=1000 makes the seeded test a long one."""

import gzip
import json
import os

import pytest
from click.testing import CliRunner
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient

from consumer.cli import cli
from consumer.pipeline.ingest import Ingestion
from consumer.store import journal, rebuild
from lineage_core.model.options import DAY
from tests.consumer.pipeline.records import START, record, records, send
from tests.consumer.pipeline.running import BRISK, Replica, catch_up
from tests.consumer.store.saved_graphs import HISTORY, empty, restore
from tests.consumer.store.writing import Killed, values
from tests.dump import dump
from tests.lineage_core.graph.histories import history

HISTORIES = int(os.environ.get("REBUILD_HISTORIES", "8"))
TOGETHER = 50  # histories share one log and one graph, since a command costs far more than a history
OLD = records("CREATE TABLE s (a INT, b INT)", "CREATE TABLE r (a INT)", "CREATE TABLE t AS SELECT a FROM s")
MIDDLE = records("ALTER TABLE s ADD COLUMN c INT FIRST", "CREATE TABLE u AS SELECT * FROM s", start=START + DAY)
NEW = records(
    "CREATE TABLE IF NOT EXISTS t AS SELECT a FROM r",
    "INSERT INTO u SELECT * FROM s",
    "SELECT c FROM u",
    start=START + 2 * DAY,
)


@pytest.fixture
def run(environment):
    def run(*words, status=0):
        result = CliRunner().invoke(cli, list(map(str, words)), env=environment, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def log(tmp_path):
    def log(name, lines):
        path = tmp_path / name
        path.write_bytes(b"".join(line + b"\n" for line in lines))
        return path

    return log


@pytest.fixture
def fresh(run, driver, log):
    def fresh(lines, *flags):
        run("ingest", *flags, log("whole.log", lines))
        expected = dump(driver)
        empty(driver)
        return expected

    return fresh


def caveats(run):
    return [caveat["code"] for caveat in json.loads(run("status", "--format=json"))["caveats"]]


@pytest.mark.parametrize("first", range(0, HISTORIES, TOGETHER))
def test_seeded_histories_are_rebuilt_exactly(run, driver, log, fresh, first):
    older, newer = [], []
    for seed in range(first, min(first + TOGETHER, HISTORIES)):
        for step, one in enumerate(history(seed, 50)):
            sql, port = one.sql.replace("lab", f"lab_{seed}_"), 2 * seed + (one.connection == "one")
            time = START + step * DAY + seed
            (older if step < 25 else newer).append((time, record(sql, time, database=f"db{seed}", port=port)))
    older, newer = ([line for _, line in sorted(half)] for half in (older, newer))
    expected = fresh(older + newer)
    run("ingest", log("new.log", newer))
    assert values(driver, "MATCH (n:Table|Column|Job) RETURN count(n)") != [len(expected["nodes"])]

    run("rebuild", log("new.log", newer), log("old.log", older))

    assert dump(driver) == expected
    assert "rebuilding" not in caveats(run)


def test_readers_and_a_users_additions_stay(run, driver, log):
    whole = log("whole.log", OLD + MIDDLE + NEW)
    run("ingest", "--track-queries", whole)
    driver.execute_query(
        "MATCH (t:Table {name: 'r'}), (c:Column {id: 'default_catalog.db.s.c'}), "
        "(b:Column {id: 'default_catalog.db.s.b'}) "
        "SET t.steward = 'ana', c:Sensitive CREATE (:Term {name: 'net'})-[:DESCRIBES]->(b)"
    )
    own = "MATCH (n)-[r:QUERIED_BY|DESCRIBES]->(m) RETURN [n.id, m.id, properties(r), properties(m)] ORDER BY n.id"
    before = dump(driver), values(driver, own)
    assert len(before[1]) == 3

    run("rebuild", "--track-queries", whole)

    assert (dump(driver), values(driver, own)) == before
    assert values(driver, "MATCH (n:Sensitive|LineageKept) RETURN labels(n)") == [["Column", "Sensitive"]]


def test_an_overruled_guess_is_not_taken_for_a_script(run, driver, log, fresh):
    expected = fresh(OLD + MIDDLE + NEW)
    run("ingest", new := log("new.log", NEW))
    run("ingest", old := log("old.log", OLD + MIDDLE))

    run("rebuild", old, new)

    assert dump(driver) == expected


def test_a_changed_setting_reaches_the_past(run, driver, log, fresh):
    expected = fresh(OLD + MIDDLE, "--scratch-tables=t")
    run("ingest", whole := log("whole.log", OLD + MIDDLE))
    assert "rebuild" in run("ingest", "--scratch-tables=t", whole, status=2)
    run("rebuild", "--scratch-tables=t", whole)
    assert dump(driver) == expected


@pytest.mark.parametrize(("old", "new"), [([], ["--default-catalog-name=prod"]), (["--exclude-tables=r"], [])])
def test_readers_that_a_changed_setting_would_miss_are_counted_again_or_reported(run, driver, log, old, new):
    whole = log("whole.log", OLD + records("SELECT a FROM r", start=START + DAY))

    def answer_after_rebuild(*flags):
        empty(driver)
        run("ingest", "--track-queries", *old, whole)
        run("rebuild", *flags, *new, whole)
        return run("impact", "--strict", "--active-within=1h", "--sql=DROP TABLE r", status=1)

    assert "breaks 1 reader" in answer_after_rebuild("--track-queries")
    assert "Queries are not tracked" in answer_after_rebuild()


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        (["old.log", "middle.log", "dump.sql"], "statements from 2026-01-07"),
        (["old.log", "new.log", "dump.sql"], "statements from 2026-01-06"),
        (["holed.log", "dump.sql"], "statements from 2026-01-06"),
        (["old.log", "middle.log", "new.log"], "came from scripts"),
        (["old.log", "middle.log", "new.log", "dump.sql", "cut.log.gz"], "gzip"),
        (["old.log", "middle.log", "new.log", "dump.sql", "notes.sql"], "Cannot read"),
        (["old.log", "middle.log", "new.log", "dump.sql", "absent.log"], "absent.log"),
        ([], "name files"),
    ],
)
def test_input_that_would_lose_lineage_changes_nothing(run, driver, log, tmp_path, names, reason):
    files = [log("old.log", OLD), log("middle.log", MIDDLE), log("new.log", NEW)]
    run("ingest", log("dump.sql", [b"CREATE TABLE ancient (a INT);"]), *files)
    log("holed.log", OLD + NEW)
    log("notes.sql", [b"CREATE TABLE ( oops"])
    many = records(*(f"CREATE TABLE t{number} (a INT)" for number in range(9000)))
    (tmp_path / "cut.log.gz").write_bytes(gzip.compress(b"\n".join(many))[:-2000])
    before = dump(driver)

    assert reason in run("rebuild", *(tmp_path / name for name in names), status=2)

    assert dump(driver) == before
    assert "rebuilding" not in caveats(run)


def test_force_accepts_the_loss(run, driver, log, fresh):
    expected = fresh(OLD)
    run("ingest", log("whole.log", OLD + MIDDLE))
    run("rebuild", "--force", log("old.log", OLD))
    assert dump(driver) == expected


@pytest.mark.parametrize("victim", [(rebuild, "clear"), (Ingestion, "take_logs"), (rebuild, "finish")])
def test_a_killed_rebuild_is_finished_by_running_it_again(run, driver, log, fresh, monkeypatch, victim):
    expected = fresh(OLD + MIDDLE + NEW)
    run("ingest", new := log("new.log", NEW))
    old = log("old.log", OLD + MIDDLE)
    real = getattr(*victim)

    def killed(*arguments, **options):
        real(*arguments, **options)
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(*victim, killed)
        run("rebuild", old, new)

    assert "rebuild has not finished" in run("status", status=0 if values(driver, "MATCH (t:Table) RETURN t") else 2)
    assert "run `rebuild` again" in run("ingest", new, status=2)
    assert "statements from 2026-01-07" in run("rebuild", old, status=2)
    run("rebuild", old, new)
    assert dump(driver) == expected


def test_it_is_the_way_out_of_a_large_change_that_neo4j_refuses(run, driver, log, fresh, monkeypatch):
    flag, whole = "--exclude-tables=r,t", log("old.log", OLD)
    expected = fresh(OLD, flag)
    monkeypatch.setattr(journal, "MAX_WEIGHT", 6)
    driver.execute_query("CREATE CONSTRAINT one_name FOR (c:Column) REQUIRE (c.name, c.position) IS UNIQUE")
    try:
        assert "run `rebuild`" in run("ingest", whole, status=2)
        run("rebuild", flag, whole)
    finally:
        driver.execute_query("DROP CONSTRAINT one_name")
    assert dump(driver) == expected


def test_a_graph_of_an_earlier_release_can_be_rebuilt(run, driver, log, fresh):
    lines = [record(one.sql, one.time, query_id=one.query_id) for one in HISTORY]
    expected = fresh(lines)
    restore(driver, "history-2")
    run("rebuild", "--no-topic", log("whole.log", lines))
    assert dump(driver) == expected


def test_a_file_fills_a_gap_in_the_topic_while_run_goes_on(run, driver, log, fresh, environment, kafka, audit_topic):
    expected = fresh(OLD + MIDDLE + NEW)
    send(kafka.brokers, audit_topic, OLD + NEW)
    with Replica(environment | BRISK) as replica:
        replica.wait_until_consumed(len(OLD + NEW))
        assert dump(driver) != expected
        run("rebuild", log("gap.log", MIDDLE))
        replica.wait_for(lambda: dump(driver) == expected, interval=0.5)


def test_the_topic_must_reach_back_to_the_files(run, driver, log, fresh, environment, kafka, audit_topic):
    expected = fresh(OLD + MIDDLE + NEW)
    send(kafka.brokers, audit_topic, OLD + MIDDLE + NEW)
    catch_up(environment)
    admin = AdminClient({"bootstrap.servers": kafka.brokers})
    (deleted,) = admin.delete_records([TopicPartition(audit_topic, 0, len(OLD))]).values()
    deleted.result()
    assert "statements from 2026-01-05" in run("rebuild", status=2)

    run("rebuild", log("old.log", OLD))

    assert "rebuilding" in caveats(run)
    catch_up(environment)
    assert dump(driver) == expected
    assert not {"rebuilding", "lost_offsets"} & set(caveats(run))
