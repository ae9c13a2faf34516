"""`incident`, on logs played into real Neo4j."""

import pytest

from tests.consumer.query.shop import day, invoke
from tests.consumer.query.warehouse import answer_of, codes, daily, ingest, record, script

WEEK = range(1, 8)
TABLES = """
    CREATE TABLE raw (id INT, net INT, tax INT)
    CREATE VIEW cheap AS SELECT id, net, tax FROM raw WHERE net < 100
    CREATE TABLE ledger (id INT, net INT)
    CREATE TABLE totals (id INT, net INT)
    CREATE TABLE nightly (id INT, tax INT)
    CREATE TABLE evening (id INT, net INT)"""
LOG = [
    *script(0, TABLES),
    *daily(WEEK, "INSERT INTO ledger SELECT id, net FROM cheap", 3),
    *daily(WEEK, "INSERT OVERWRITE totals SELECT id, sum(net) FROM ledger GROUP BY id", 2),
    *daily(WEEK, "INSERT OVERWRITE nightly SELECT id, tax FROM raw", 4),
    *daily(WEEK, "INSERT OVERWRITE evening SELECT id, net FROM raw", 20),
    *daily(WEEK, "INSERT INTO FILES('path' = 's3://tax/out/', 'format' = 'csv') SELECT tax FROM nightly", 5),
    record(4.5, "SELECT sum(tax) FROM nightly", "auditor"),
    record(2.5, "SELECT sum(tax) FROM nightly", "early"),
    record(6.5, "SELECT net FROM totals", "board"),
]


def at(days, hour=0):
    return f"{day(days + hour / 24):%Y-%m-%dT%H:%MZ}"


@pytest.fixture
def ask(neo4j_server, driver, tmp_path):
    def ask(records, name, *flags, start=None, end=None):
        if records:
            ingest(neo4j_server, tmp_path, records, "--track-queries")
        period = ["--from", start or at(4, 1), "--to", end or at(4, 9)]
        return answer_of(invoke(neo4j_server, "incident", name, *period, *flags, "--format=json"))

    return ask


def tables(answer, key="rerun"):
    return [row["table"] for row in answer[key]]


def test_bad_data_is_followed_through_time_and_columns(ask, neo4j_server):
    whole = ask(LOG, "raw")
    assert [(row["table"], row["appends"]) for row in whole["rerun"]] == [("ledger", True), ("totals", False)]
    assert whole["rerun"][0]["first_run"] == whole["rerun"][0]["last_run"] == day(4 + 3 / 24).isoformat()
    assert whole["rerun"][1]["first_run"] == day(5 + 2 / 24).isoformat()
    assert whole["healed"] == [
        {"table": "nightly", "from": day(4 + 4 / 24).isoformat(), "to": day(5 + 4 / 24).isoformat(), "dropped": False}
    ]
    assert (whole["clean"], [row["id"] for row in whole["exports"]]) == (["evening"], ["s3://tax/out/"])
    assert [(row["user"], row["tables"]) for row in whole["readers"]] == [
        ("auditor", ["nightly"]),
        ("board", ["totals"]),
    ]
    assert whole["caveats"] == []

    tax = ask([], "raw.tax")
    assert (tables(tax), tables(tax, "healed"), tax["clean"]) == ([], ["nightly"], ["evening", "ledger", "totals"])
    assert [row["columns"] for row in ask([], "raw.id")["rerun"]] == [["id"], None]
    assert tables(ask([], "cheap")) == tables(ask([], "cheap.net")) == ["ledger", "totals"]
    assert tables(ask([], "cheap.tax")) == []

    text = invoke(neo4j_server, "incident", "raw", "--from", at(4, 1)).stdout
    assert "First mend shop.raw itself" in text
    assert "first delete the rows written from 2026-03-05T03:00Z to 2026-03-08T03:00Z" in text
    assert (
        "**Run again, in this order (4)**"
        in invoke(neo4j_server, "incident", "raw", "--from=5d", "--format=markdown").stdout
    )


def test_only_a_replacement_from_clean_sources_heals(ask):
    names = ("emptied", "once", "parts", "itself", "gone", "moved", "swapped", "swapped_next")
    records = [
        *script(0, TABLES),
        *(record(0.1, f"CREATE TABLE {name} (id INT, net INT)") for name in names),
        *daily(WEEK, "TRUNCATE TABLE emptied", 2.9),
        *daily(WEEK, "INSERT INTO emptied SELECT id, net FROM raw", 3),
        *daily(WEEK, "INSERT INTO once SELECT id, net FROM raw", 3),
        record(6, "TRUNCATE TABLE once"),
        *daily(WEEK, "INSERT OVERWRITE parts PARTITION (p1) SELECT id, net FROM raw", 3),
        *daily([4], "INSERT INTO itself SELECT id, net FROM raw", 3),
        *daily(WEEK, "INSERT OVERWRITE itself SELECT id, max(net) FROM itself GROUP BY id", 12),
        *daily([4], "INSERT INTO gone SELECT id, net FROM raw", 3),
        record(5, "DROP TABLE gone"),
        *daily(WEEK, "CREATE TABLE step AS SELECT id, net FROM raw", 3),
        *daily(WEEK, "DROP TABLE step", 4),
        *daily([4], "INSERT INTO moved SELECT id, net FROM raw", 3),
        record(5, "ALTER TABLE moved RENAME kept"),
        *daily(WEEK, "INSERT OVERWRITE swapped_next SELECT id, net FROM raw", 3),
        *daily(WEEK, "ALTER TABLE swapped SWAP WITH swapped_next", 6),
        *daily([5], "INSERT INTO ledger SELECT id, net FROM swapped", 5),
    ]
    answer = ask(records, "raw")
    assert sorted(tables(answer)) == ["itself", "kept", "ledger", "parts"]
    healed = {row["table"]: row["to"][5:16] for row in answer["healed"] if row["table"] != "swapped_next"}
    assert healed == {
        "emptied": "03-06T03:00",
        "once": "03-07T03:00",
        "gone": "03-06T00:00",
        "swapped": "03-06T06:00",
    }


@pytest.mark.parametrize("days", [[4], WEEK], ids=["once", "nightly"])
@pytest.mark.parametrize("load", [[], ["INSERT INTO staged VALUES (1, 2)"]], ids=["stream_load", "values"])
def test_a_swap_takes_along_bad_rows_that_came_from_no_table(ask, days, load):
    records = [
        *script(0, f"{TABLES}\nCREATE TABLE staged (id INT, net INT)"),
        *daily(days, "TRUNCATE TABLE staged", 2),
        *(line for sql in load for line in daily(days, sql, 3)),
        *daily(days, "ALTER TABLE totals SWAP WITH staged", 6),
        *daily(WEEK, "INSERT INTO ledger SELECT id, net FROM totals", 12),
    ]
    answer = ask(records, "staged")
    expected = (["totals", "ledger"], []) if len(days) == 1 else (["ledger"], ["totals"])
    assert (tables(answer), tables(answer, "healed")) == expected


@pytest.mark.parametrize("days", [[4], WEEK], ids=["once", "nightly"])
def test_a_swap_takes_the_bad_rows_of_a_staging_table_along(ask, days):
    records = [
        *script(0, f"{TABLES}\nCREATE TABLE staged (id INT, net INT)"),
        *daily(days, "INSERT OVERWRITE staged SELECT id, net FROM raw", 3),
        *daily(days, "ALTER TABLE totals SWAP WITH staged", 6),
        *daily(WEEK, "INSERT INTO ledger SELECT id, net FROM totals", 12),
    ]
    expected = (["totals", "ledger"], []) if len(days) == 1 else (["ledger"], ["totals"])
    for answer in ask(records, "staged"), ask([], "staged.net", start=at(4, 5)):
        assert (tables(answer), tables(answer, "healed")) == expected
    assert tables(ask([], "staged", start=at(4, 7), end=at(4, 9))) == []


def test_a_work_table_is_filled_again_before_the_job_that_read_it(ask):
    records = [
        *script(0, TABLES),
        *daily(WEEK, "CREATE TABLE step AS SELECT id, net FROM raw", 2),
        *daily(WEEK, "INSERT INTO ledger SELECT id, net FROM step", 3),
        *daily(WEEK, "DROP TABLE step", 4),
    ]
    (row,) = ask(records, "raw")["rerun"]
    assert [job["writes"] for job in row["jobs"]] == [["step"], ["ledger"]]


def test_jobs_whose_run_times_are_not_known_are_counted_in(ask):
    records = [
        *script(0, f"{TABLES}\nCREATE MATERIALIZED VIEW quiet REFRESH ASYNC AS SELECT id, net FROM raw"),
        *daily(range(1, 120, 2), "INSERT INTO ledger SELECT id, net FROM raw", 20),
        record(0.5, "SELECT 1 FROM raw"),
    ]
    answer = ask(records, "raw")
    assert sorted(tables(answer)) == ["ledger", "quiet"]
    assert codes(answer) == ["history_unknown", "history_unknown"]
    assert tables(ask([], "raw", start=at(100, 1), end=at(100, 9))) == ["quiet"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--from", "2026-03-05 01:00"], "ambiguous without a time zone"),
        (["--from", "2026-03-05"], "ambiguous without a time zone"),
        (["--from", "03/05/2026"], "such as 2026-02-08T01:30Z"),
        (["--from", "2026-03-05T09:00Z", "--to", "2026-03-05T09:00+08:00"], "must end after it starts"),
        ([], "--from"),
    ],
)
def test_a_time_that_is_ambiguous_or_reversed_is_refused(neo4j_server, driver, tmp_path, flags, message):
    ingest(neo4j_server, tmp_path, script(0, "CREATE TABLE raw (id INT)"))
    result = invoke(neo4j_server, "incident", "raw", *flags)
    assert (result.exit_code, message in result.stderr) == (2, True)
