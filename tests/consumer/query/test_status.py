import json

import pytest

from tests.consumer.query.shop import invoke
from tests.consumer.query.warehouse import answer_of, codes, daily, ingest, record, script

SCHEMAS = script(
    0,
    """CREATE TABLE raw (id INT, price INT)
    CREATE TABLE orders (id INT, price INT)
    CREATE TABLE revenue (total INT)
    CREATE TABLE copy (id INT)
    CREATE VIEW paid AS SELECT id, price FROM orders WHERE price > 0""",
)
ORDERS = "INSERT OVERWRITE orders SELECT id, price FROM raw"
REVENUE = "INSERT OVERWRITE revenue SELECT sum(price) FROM paid"
COPY = daily(range(1, 11), "INSERT OVERWRITE copy SELECT id FROM raw", hour=3)


@pytest.fixture
def status(neo4j_server, driver, tmp_path):
    def ask(records, *arguments):
        if records:
            ingest(neo4j_server, tmp_path, SCHEMAS + records)
        return invoke(neo4j_server, "status", *arguments)

    return ask


def test_a_healthy_graph_says_so(status):
    result = status(COPY + daily(range(1, 11), ORDERS) + daily(range(1, 11), REVENUE, hour=2))
    assert result.stdout.startswith("No job is broken or failing, and no table is overdue.")
    assert "4 of 4 jobs (100%)" in result.stdout
    assert status([], "revenue").stdout.startswith("On time: shop.revenue (last written 2026-03-11T02:00Z, usually")


def test_a_stale_table_leads_through_a_view_to_the_failing_job(status):
    failures = daily(range(7, 11), ORDERS, error="MEM_LIMIT_EXCEEDED")
    log = COPY + daily(range(1, 7), ORDERS) + failures + daily(range(1, 7), REVENUE, hour=2)
    answer = answer_of(status(log, "--format=json"))
    assert [(job["writes"], job["failures"], job["reason"]) for job in answer["failing"]] == [
        (["orders"], 4, "MEM_LIMIT_EXCEEDED")
    ]
    causes = {table["id"]: table["cause"] for table in answer["overdue"]}
    assert list(causes) == ["orders", "revenue"]
    assert causes["revenue"]["job"] == answer["failing"][0]
    assert (causes["revenue"]["path"][0], causes["revenue"]["path"][-1]) == ("revenue", "orders")
    for format in ("text", "markdown"):
        text = status([], "revenue", "--format", format).stdout
        assert "Overdue" in text.splitlines()[0]
        assert "MEM_LIMIT_EXCEEDED" in text


def test_a_table_that_is_written_on_time_from_a_stale_one_may_be_stale(status):
    log = daily(range(1, 7), ORDERS) + daily(range(7, 11), ORDERS, error="X") + daily(range(1, 11), REVENUE, hour=2)
    assert status(log, "revenue").stdout.startswith("May be stale")


def test_a_job_that_just_stopped_is_the_cause_with_no_error(status):
    log = COPY + daily(range(1, 7), ORDERS) + daily(range(1, 7), REVENUE, hour=2)
    cause = answer_of(status(log, "revenue", "--format=json"))["table"]["cause"]
    assert (cause["path"][-1], cause["job"]) == ("orders", None)


def test_a_broken_job_is_listed_with_its_reason_and_only_upstream_of_a_name(status):
    log = [*COPY, *daily(range(1, 7), ORDERS), record(6.5, "ALTER TABLE raw DROP COLUMN price")]
    [job] = answer_of(status(log, "--format=json"))["broken"]
    assert (job["writes"], job["state"], job["dormant"]) == (["orders"], "broken", False)
    assert "price" in job["reason"]
    assert answer_of(status([], "copy", "--format=json"))["broken"] == []


def test_a_broken_job_is_no_longer_listed_once_its_successor_has_taken_over(status):
    log = daily(range(1, 7), "INSERT INTO copy SELECT price FROM raw")
    log.append(record(6.5, "ALTER TABLE raw DROP COLUMN price"))
    assert answer_of(status(log + daily([7], "INSERT INTO copy SELECT id FROM raw"), "--format=json"))["broken"]
    assert answer_of(status(daily([8, 9], "INSERT INTO copy SELECT id FROM raw"), "--format=json"))["broken"] == []


def test_missing_schemas_are_ranked_by_the_jobs_that_they_would_repair(status):
    log = script(1, "INSERT INTO copy SELECT * FROM x\nINSERT INTO revenue SELECT * FROM x")
    log += script(2, "INSERT INTO orders SELECT * FROM y")
    answer = answer_of(status(log, "--format=json"))
    assert answer["missing_schemas"] == [{"table": "x", "jobs": 2}, {"table": "y", "jobs": 1}]
    assert (answer["jobs"], answer["resolved_jobs"], answer["resolved_share"]) == (4, 1, 0.25)


def test_an_unreadable_statement_and_a_cut_list_are_caveats(status):
    log = [*COPY, record(2, "INSERT INTO orders SELECT id FROM raw WHERE ((")]
    assert status(log).stdout.startswith("No trouble was found, but the answer has 1 caveat")
    assert codes(answer_of(status([], "paid", "--format=json"))) == ["unreadable_statement"]
    log = daily(range(11, 17), ORDERS) + daily(range(11, 17), REVENUE, hour=2) + [record(30, "CREATE TABLE z (a INT)")]
    answer = answer_of(status(log, "--limit=1", "--format=json"))
    assert ([table["id"] for table in answer["overdue"]], codes(answer)[-1]) == (["copy"], "left_out")
    assert (answer["overdue_count"], status([], "--limit=1").stdout.splitlines()[0]) == (3, "Found 3 overdue tables.")


def test_a_failure_stays_the_cause_when_its_job_has_become_dormant(status):
    log = daily(range(1, 7), ORDERS) + daily(range(7, 9), ORDERS, error="X") + daily(range(50, 56), REVENUE)
    answer = answer_of(status([*log, record(60, "CREATE TABLE z (a INT)")], "--format=json"))
    assert [(table["id"], table["dormant"]) for table in answer["overdue"]] == [("revenue", False), ("orders", True)]
    assert {table["cause"]["job"]["reason"] for table in answer["overdue"]} == {"X"}


@pytest.mark.parametrize(("now", "overdue"), [(20.9, []), (21.02, []), (21.3, ["orders"])])
def test_a_job_that_pauses_each_weekend_is_not_overdue_until_monday(status, now, overdue):
    log = daily([day for day in range(1, 19) if day % 7 < 5], ORDERS)
    answer = answer_of(status([*log, record(now, "CREATE TABLE z (a INT)")], "--format=json"))
    assert [table["id"] for table in answer["overdue"]] == overdue


def test_the_absence_of_a_table_between_its_drop_and_its_rebuild_breaks_nothing(status):
    log = daily(range(1, 8), "DROP TABLE raw", hour=3) + daily(range(1, 8), ORDERS, hour=1)
    log += daily(range(1, 7), "CREATE TABLE raw AS SELECT id, id AS price FROM copy", hour=4)
    assert answer_of(status(log, "--format=json"))["broken"] == []
    later = answer_of(status([record(10, "CREATE TABLE z (a INT)")], "--format=json"))
    assert [job["writes"] for job in later["broken"]] == [["orders"]]


@pytest.mark.parametrize(
    ("sql", "target"),
    [
        ("INSERT OVERWRITE orders SELECT id, prize FROM raw", "orders"),
        ("INSERT OVERWRITE orders SELEC id, price FROM raw", "orders"),
        ("INSERT INTO orders (id, prize) VALUES (1, 2)", "orders"),
        ("CREATE TABLE orders__dbt_tmp AS SELECT prize FROM raw", "orders"),
        ("CREATE TABLE fresh AS SELECT prize FROM raw", "fresh"),
    ],
)
def test_a_bad_edit_is_failing_until_its_target_is_next_written(status, sql, target):
    answer = answer_of(status(daily(range(1, 7), ORDERS) + daily(range(7, 11), sql, error="X"), "--format=json"))
    assert [(job["writes"], job["failures"], job["dormant"]) for job in answer["failing"]] == [([target], 4, False)]
    assert answer["overdue"][0]["cause"]["job"] == (answer["failing"][0] if target == "orders" else None)
    mended = [record(11, f"INSERT INTO {target} SELECT id, price FROM raw")]
    assert answer_of(status(mended, "--format=json"))["failing"] == []


def test_an_empty_graph_gives_no_comfort(status):
    result = status([])
    assert (result.exit_code, "no tables yet" in result.stderr) == (2, True)


def test_a_finished_backfill_does_not_set_the_usual_interval(status):
    backfill = script(0.5, "INSERT INTO copy SELECT id + 1 FROM raw\n" * 6)
    log = [*backfill, *daily(range(1, 11), "INSERT INTO copy SELECT id FROM raw"), record(10.5, ORDERS)]
    assert answer_of(status(log, "--format=json"))["overdue"] == []
    assert answer_of(status([], "copy", "--format=json"))["table"]["usual_interval_seconds"] == 86_400


APPEND, LIKE = "INSERT INTO copy SELECT id FROM raw", "CREATE TABLE archive LIKE copy"
RENAME, SWAP = "ALTER TABLE copy RENAME archive\nCREATE TABLE copy (id INT)", "ALTER TABLE copy SWAP WITH archive"
SWAPPED_IN = "CREATE TABLE n LIKE copy\nINSERT INTO n SELECT id FROM raw\nALTER TABLE copy SWAP WITH n\nDROP TABLE n"
ROTATIONS = {
    "a new name": (APPEND, script(5.5, RENAME)),
    "constants": ("INSERT INTO copy VALUES (1)", script(5.5, RENAME)),
    "a name that was used before": (APPEND, script(0.5, f"{LIKE}\nDROP TABLE archive") + script(5.5, RENAME)),
    "a swap": (APPEND, script(5.5, f"{LIKE}\n{SWAP}")),
    "a swap with an old table": (APPEND, script(0.5, LIKE) + script(5.5, SWAP)),
    "a swap with a copy": (APPEND, script(5.5, f"{LIKE}\nINSERT INTO archive SELECT * FROM copy\n{SWAP}")),
    "a swap of what a pipeline swaps in": (SWAPPED_IN, script(5.5, f"{LIKE}\n{SWAP}")),
}


@pytest.mark.parametrize(("sql", "rotation"), ROTATIONS.values(), ids=ROTATIONS)
def test_an_archive_is_not_overdue_and_its_drop_stops_no_job(status, neo4j_server, tmp_path, sql, rotation):
    reading = daily(range(11), "SELECT id FROM copy", user="bi", hour=9)
    runs = [line for day in range(1, 11) for line in script(day, sql)]
    ingest(neo4j_server, tmp_path, SCHEMAS + runs + rotation + reading, "--track-queries")
    assert answer_of(status([], "--format=json"))["overdue"] == []
    unused = answer_of(invoke(neo4j_server, "unused", "--since=3d", "--format=json"))
    assert [table["jobs"] for table in unused["tables"] if table["id"] == "archive"] == [[]]
    drop = invoke(neo4j_server, "impact", "--active-within=8d", "--sql=DROP TABLE shop.archive", "--format=json")
    assert answer_of(drop)["verdict"] == "safe"
    drop = invoke(neo4j_server, "impact", "--sql=DROP TABLE shop.raw", "--format=json")
    active = [job["writes"] for job in json.loads(drop.stdout)["breaks"] if job["state"] == "active"]
    assert active == ([["default_catalog.shop.copy"]] if "raw" in sql else [])


def test_a_table_that_is_swapped_in_each_night_is_overdue_once_the_swap_ends(status):
    filling = daily(range(1, 11), "INSERT OVERWRITE next SELECT id FROM raw")
    swaps = daily(range(1, 6), "ALTER TABLE copy SWAP WITH next", hour=2)
    answer = answer_of(status([record(0.5, "CREATE TABLE next (id INT)"), *filling, *swaps], "--format=json"))
    assert [table["id"] for table in answer["overdue"]] == ["copy"]


def test_an_edited_pipeline_that_swaps_its_table_in_puts_nothing_aside(status):
    log = [line for day in range(1, 6) for line in script(day, SWAPPED_IN.replace("id FROM", f"id + {day // 5} FROM"))]
    answer = answer_of(status([*log, *daily(range(1, 11), ORDERS)], "--format=json"))
    assert [table["id"] for table in answer["overdue"]] == ["copy"]


def test_a_database_that_is_put_aside_is_not_overdue(status):
    log = [*COPY[:5], record(5.5, "ALTER DATABASE shop RENAME old"), record(10, "CREATE TABLE new.z (a INT)")]
    assert answer_of(status(log, "--format=json"))["overdue"] == []


def test_a_job_is_still_expected_after_a_swap_that_was_undone(status):
    swaps = script(5.5, "CREATE TABLE next (id INT)" + "\nALTER TABLE copy SWAP WITH next" * 2)
    answer = answer_of(status([*COPY[:5], *swaps, *daily(range(1, 11), ORDERS)], "--format=json"))
    assert [table["id"] for table in answer["overdue"]] == ["copy"]


def test_a_job_known_only_from_a_script_has_no_last_run_in_any_answer(neo4j_server, driver, tmp_path):
    (tmp_path / "jobs.sql").write_text(
        "CREATE TABLE s (a INT, b INT); CREATE TABLE t (a INT, b INT); INSERT INTO t SELECT a, b FROM s"
    )
    assert invoke(neo4j_server, "ingest", "--database=shop", str(tmp_path / "jobs.sql")).exit_code == 0
    reading = daily(range(9), "SELECT a FROM s", user="bi")
    ingest(neo4j_server, tmp_path, [*reading, record(1, "ALTER TABLE s DROP COLUMN b")], "--track-queries")

    def ask(*arguments):
        return json.loads(invoke(neo4j_server, *arguments, "--format=json").stdout)

    trace = ask("trace", "s", "--downstream")
    jobs = [*ask("status")["broken"], *ask("unused", "--since=3d")["tables"][0]["jobs"], *trace["used_by"]]
    jobs += ask("impact", "--sql=DROP TABLE shop.t")["ends"]
    assert [job["last_seen"] for job in jobs] == [None] * 4
    assert [job.keys() & {"first_seen", "last_seen"} for job in trace["jobs"]] == [set()]
