"""What an old log fills in when it is read after a newer one."""

import pytest

from tests.lineage_core.graph.describing import event, played
from tests.lineage_core.graph.late.logs import (
    FROM_R,
    FROM_S,
    FROM_VIEW,
    LOAD,
    TASK,
    VIEW_ON_R,
    VIEW_ON_S,
    R,
    S,
    T,
    edges,
    log,
)

IN_FULL = {
    "a TRUNCATE of a table not yet known": ([FROM_S], ["TRUNCATE TABLE t", FROM_R]),
    "a TRUNCATE in each log": ([FROM_S, "TRUNCATE TABLE t", FROM_R], ["TRUNCATE TABLE t"]),
    "a dropped database": ([S, "CREATE TABLE d.t AS SELECT a FROM s"], ["DROP DATABASE d"]),
    "a recovered database": ([S, "CREATE TABLE d.t AS SELECT a FROM s"], ["DROP DATABASE d", "RECOVER DATABASE d"]),
    "a chain through a dropped database": (
        [S, "CREATE TABLE d.m AS SELECT a FROM s", "CREATE TABLE t AS SELECT a FROM d.m"],
        ["DROP DATABASE d"],
    ),
    "a view replaced before its reader": ([S, R, T, VIEW_ON_S, VIEW_ON_R], [FROM_VIEW]),
    "a source made again in another order": (
        [S, T, "INSERT INTO t SELECT * FROM s"],
        ["DROP TABLE s", "CREATE TABLE s (b INT, a INT)"],
    ),
    "the same, with the reader in the new log": (
        [S, T],
        ["INSERT INTO t SELECT * FROM s", "DROP TABLE s", "CREATE TABLE s (b INT, a INT)"],
    ),
    "a target made again in another order": (
        [S, T, "DROP TABLE t", "CREATE TABLE t (y INT, x INT)"],
        ["INSERT INTO t SELECT a, b FROM s"],
    ),
    "a column added before a star": (
        ["CREATE TABLE s (a INT)", "ALTER TABLE s ADD COLUMN b INT"],
        ["CREATE TABLE t AS SELECT * FROM s", "CREATE TABLE u AS SELECT * FROM t"],
    ),
    "a column that left and came back": (
        [S, T, "INSERT INTO t SELECT * FROM s"],
        ["ALTER TABLE s DROP COLUMN b", "ALTER TABLE s ADD COLUMN b INT"],
    ),
    "a renamed column": ([S, T, FROM_S], ["ALTER TABLE s RENAME COLUMN a TO z"]),
    "a table that has only been altered": (
        [S, "CREATE TABLE t AS SELECT a FROM s"],
        ["ALTER TABLE t ADD COLUMN z INT"],
    ),
    "a chain through a dropped table": (
        [S, "CREATE TABLE m AS SELECT a FROM s", "CREATE TABLE t AS SELECT a FROM m"],
        ["DROP TABLE m"],
    ),
    "a DROP IF EXISTS long before the backfill": (
        [S, "CREATE TABLE m AS SELECT a FROM s", "CREATE TABLE m_20250101 AS SELECT a FROM s"],
        ["DROP TABLE IF EXISTS m", "DROP TABLE IF EXISTS m_20250101", (90, "DROP TABLE IF EXISTS m_20250301")],
    ),
    "a renamed table": ([S, T, FROM_S, "ALTER TABLE t ADD COLUMN z INT"], ["ALTER TABLE t RENAME u"]),
    "a dropped task": ([S, T, TASK], ["DROP TASK nightly"]),
    "a dropped task that ran in the new log": ([S, T, TASK], [FROM_S, "DROP TASK nightly"]),
    "a stopped load": ([T, LOAD], ["STOP ROUTINE LOAD FOR feed"]),
    "a load outlasts an overwrite": ([S, T, LOAD], ["INSERT OVERWRITE t SELECT a, b FROM s"]),
    "a job outlived by others": ([FROM_S], [(10, FROM_R), (150, FROM_R)]),
    "a job not yet outlived": ([FROM_S], [(200, FROM_R), (250, FROM_R)]),
    "a job outlived by one that is set aside": (
        [S, R, VIEW_ON_R, FROM_S, FROM_VIEW],
        [(150, "INSERT INTO t (x) SELECT a FROM r"), (151, VIEW_ON_S)],
    ),
    "a view replaced after its reader": ([S, R, T, VIEW_ON_S], [FROM_VIEW, VIEW_ON_R]),
    "a view dropped after its reader": ([S, R, T, VIEW_ON_S], [FROM_VIEW, "DROP VIEW v", VIEW_ON_R]),
    "a view replaced before and after its reader": ([S, R, T, VIEW_ON_R, VIEW_ON_S], [FROM_VIEW, VIEW_ON_R]),
    "a view replaced after it filled a scratch table": (
        [S, R, VIEW_ON_S],
        ["CREATE TABLE t__dbt_tmp AS SELECT a FROM v", "ALTER TABLE t__dbt_tmp RENAME t", VIEW_ON_R],
    ),
    "a source made again after it filled a temporary table": (
        [S, T],
        [
            "CREATE TEMPORARY TABLE pad AS SELECT * FROM s; INSERT INTO t SELECT * FROM pad; DROP TABLE pad",
            "DROP TABLE s",
            "CREATE TABLE s (b INT, a INT)",
        ],
    ),
    "a column dropped under a view, from a table that has only been altered": (
        [S, "CREATE VIEW v AS SELECT * FROM s", "ALTER TABLE s DROP COLUMN b"],
        ["ALTER TABLE s ADD COLUMN c INT"],
    ),
    "a source made again by a star": (
        ["CREATE TABLE r (b INT, c INT)"],
        [S, "CREATE TABLE t AS SELECT * FROM s", "DROP TABLE s", "CREATE TABLE s AS SELECT * FROM r"],
    ),
    "a column dropped from a table that awaits a repair": (
        [S],
        [
            "CREATE TABLE t AS SELECT a AS x, b AS y FROM s JOIN (SELECT 1 AS n) one",
            "CREATE VIEW v AS SELECT * FROM t",
            "ALTER TABLE t DROP COLUMN y",
        ],
    ),
    "a write through a view that was replaced since": ([S, R, VIEW_ON_S, FROM_VIEW], [VIEW_ON_R]),
    "a view on a view, replaced after its reader": (
        [S, R, T, "CREATE VIEW inner_view AS SELECT a FROM s", "CREATE VIEW v AS SELECT a FROM inner_view"],
        [FROM_VIEW, VIEW_ON_R],
    ),
    "a column renamed twice": (
        [S, T, FROM_S, "ALTER TABLE s RENAME COLUMN a TO y"],
        ["ALTER TABLE s RENAME COLUMN y TO z"],
    ),
    "IF NOT EXISTS of a table that was there": (
        [S, R, "CREATE TABLE t AS SELECT a FROM s"],
        ["CREATE TABLE IF NOT EXISTS t AS SELECT a FROM r"],
    ),
    "IF NOT EXISTS of a view that was there": (
        [S, R, T, VIEW_ON_S],
        ["CREATE VIEW IF NOT EXISTS v AS SELECT a FROM r", FROM_VIEW],
    ),
    "IF NOT EXISTS with the columns in another order": (
        [T],
        [S, "CREATE TABLE IF NOT EXISTS t (y INT, x INT)", "INSERT INTO t SELECT a, b FROM s"],
    ),
    "IF NOT EXISTS of a table that had been dropped": (
        [S, "CREATE TABLE t AS SELECT a FROM s", "DROP TABLE t"],
        [R, "CREATE TABLE IF NOT EXISTS t AS SELECT b FROM r"],
    ),
    "a shared work table": (
        [
            S,
            R,
            "CREATE TABLE w AS SELECT a FROM s",
            "CREATE TABLE t AS SELECT a FROM w",
            "INSERT OVERWRITE w SELECT a FROM r",
        ],
        ["CREATE TABLE u AS SELECT a FROM w"],
    ),
}


@pytest.mark.parametrize(("old", "new"), IN_FULL.values(), ids=IN_FULL)
def test_it_gives_what_the_logs_in_order_give(old, new):
    old, new = log(old, 1), log(new, 10)
    assert edges(played(*new, *old)) == edges(played(*old, *new))


@pytest.mark.parametrize("verb", ["INSERT INTO", "INSERT OVERWRITE"])
def test_earlier_runs_of_a_current_job_count_once(verb):
    runs = [event(f"{verb} t (x) SELECT a FROM s", day) for day in (5, 1, 2, 3)]
    (job,) = played(*runs, *runs).to_dict()["jobs"]
    assert job["runs"] == 4


def test_columns_taken_from_a_later_definition_are_corrected_down_a_chain():
    new = ["CREATE TABLE m AS SELECT * FROM s", "CREATE TABLE t AS SELECT * FROM m", "DROP TABLE s"]
    old, new = log([S], 1), log([*new, "CREATE TABLE s (b INT, c INT)"], 10)
    assert edges(played(*new, *old)) == edges(played(*old, *new))
