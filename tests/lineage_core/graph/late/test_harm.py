"""A backfill adds no false edge, removes no true one, and warns of what still differs."""

import pytest

from tests.lineage_core.graph.backfills import ORDERS, backfill, logs_of
from tests.lineage_core.graph.late.logs import (
    FROM_R,
    FROM_S,
    FROM_VIEW,
    LOAD,
    VIEW_ON_S,
    R,
    S,
    T,
    log,
)

EASILY_HARMED = {
    "a guess whose edge a statement that is set aside also made": (
        [S, "CREATE TABLE w AS SELECT a FROM s", T, "INSERT INTO t (x) SELECT a FROM w"],
        ["CREATE TABLE IF NOT EXISTS t AS SELECT a AS x FROM w", "INSERT OVERWRITE w (a) SELECT x FROM t"],
    ),
    "a guessed view that the older log confirms": (
        [S, "CREATE TABLE u (c INT)", VIEW_ON_S, "ALTER TABLE s SWAP WITH u", "ALTER TABLE u SWAP WITH s"],
        ["CREATE VIEW IF NOT EXISTS v AS SELECT a FROM s"],
    ),
    "a dropped table that feeds itself through a view": (
        ["CREATE TABLE IF NOT EXISTS t (x INT, y INT)", "CREATE VIEW v AS SELECT * FROM t"],
        ["INSERT INTO t (x, y) SELECT y, x FROM v", "DROP TABLE t"],
    ),
    "a job outlived by a load that has stopped": (
        [S, "CREATE TABLE t AS SELECT a AS x FROM s"],
        [LOAD, (120, FROM_R), (121, "STOP ROUTINE LOAD FOR feed")],
    ),
    "a view whose source is made again with columns that cannot be proved": (
        [
            "CREATE TABLE IF NOT EXISTS r (c INT, a INT)",
            S,
            "CREATE VIEW v AS SELECT * FROM s",
            "DROP TABLE s",
            "CREATE TABLE s AS SELECT * FROM r",
        ],
        ["DROP TABLE r", "CREATE TABLE r (b INT)"],
    ),
    "a column whose name another has taken": (
        [S, T, FROM_S, "DROP TABLE s", "CREATE TABLE s (b INT)"],
        ["ALTER TABLE s RENAME COLUMN b TO a"],
    ),
    "a work table that the older log emptied": (
        [S, R, "CREATE TABLE w AS SELECT a FROM s", "CREATE TABLE t AS SELECT a FROM w", "TRUNCATE TABLE w"],
        ["INSERT INTO w (a) SELECT a FROM r", "CREATE TABLE u AS SELECT a FROM w"],
    ),
    "a view that regains a column": (
        [S, VIEW_ON_S, "DROP TABLE s", "CREATE TABLE s (b INT)", "DROP TABLE s", S],
        [R],
    ),
    "a view whose columns have left the view below it": (
        [R, "CREATE VIEW inner_view AS SELECT * FROM r"],
        [
            "CREATE VIEW v AS SELECT c FROM u",
            "CREATE VIEW outer_view AS SELECT * FROM v",
            "CREATE OR REPLACE VIEW v AS SELECT * FROM inner_view",
        ],
    ),
    "a target made again with none of the columns that were written": (
        [S],
        [
            "CREATE TABLE IF NOT EXISTS t (a INT, e INT)",
            "CREATE OR REPLACE VIEW v AS SELECT l.a AS a, l.a AS c FROM s l",
            "CREATE TABLE IF NOT EXISTS u AS SELECT l.a AS d, l.a AS a FROM t l",
            "INSERT INTO t SELECT l.a AS d, l.a AS c FROM v l",
            "DROP TABLE t",
            "CREATE TABLE t (d INT, c INT, b INT)",
        ],
    ),
    "a view on one that is replaced by a star of unproved columns": (
        [
            "CREATE TABLE r (c INT)",
            S,
            VIEW_ON_S,
            "CREATE VIEW outer_view AS SELECT a FROM v",
            "CREATE TABLE IF NOT EXISTS m AS SELECT * FROM r",
            "CREATE TABLE t AS SELECT * FROM m",
            "CREATE OR REPLACE VIEW v AS SELECT * FROM t",
        ],
        ["DROP TABLE m", "CREATE TABLE m (b INT)"],
    ),
    "a job that began to age before its table was renamed": (
        [S, R, "CREATE TABLE m AS SELECT a AS x FROM s", "INSERT INTO m (x) SELECT a FROM r"],
        ["ALTER TABLE m RENAME t", (120, "INSERT INTO t (x) SELECT a FROM q")],
    ),
    "a temporary table filled through views that were replaced since": (
        [S, T, "CREATE VIEW v AS SELECT * FROM s", "CREATE VIEW inner_view AS SELECT * FROM s"],
        [
            "CREATE OR REPLACE VIEW v AS SELECT l.a AS d FROM inner_view l",
            R,
            "CREATE TEMPORARY TABLE pad AS SELECT l.d, l.d AS e FROM v l; INSERT INTO t SELECT * FROM pad",
            "DROP VIEW v",
            "CREATE OR REPLACE VIEW inner_view AS SELECT b FROM r",
            "CREATE VIEW IF NOT EXISTS v AS SELECT l.b FROM inner_view l",
        ],
    ),
    "a column that comes back behind a dropped view": (
        [S, VIEW_ON_S, "CREATE VIEW outer_view AS SELECT a FROM v"],
        ["DROP VIEW v", "DROP TABLE s", "CREATE TABLE s (b INT)", "DROP TABLE s", S],
    ),
    "a column that left while the job that read it was retired": (
        [
            "CREATE TABLE t (a INT, b INT)",
            "CREATE TABLE r AS SELECT a FROM t",
            "CREATE TABLE s AS SELECT a, b FROM t",
        ],
        [
            "DROP TABLE IF EXISTS t",
            "CREATE TABLE t AS SELECT * FROM s",
            "INSERT OVERWRITE t (a, b) SELECT l.b, l.a FROM s l",
            "ALTER TABLE t RENAME u",
            "DROP TABLE IF EXISTS s",
            "CREATE TABLE s AS SELECT a AS b FROM r",
        ],
    ),
    "a swapped column whose name a newer job has guessed": (
        [
            "CREATE TABLE IF NOT EXISTS s (a INT, b INT)",
            "CREATE TABLE t AS SELECT a AS x, a AS y FROM s",
            "ALTER TABLE t SWAP WITH s",
        ],
        ["INSERT INTO s SELECT l.a AS b, l.b AS a FROM r l", "CREATE TABLE IF NOT EXISTS r (a INT, b INT)"],
    ),
    "a guess of a table that has been dropped since": (
        [
            "CREATE TABLE IF NOT EXISTS s (a INT, e INT, c INT)",
            "CREATE TABLE m AS SELECT * FROM s",
            "DROP TABLE IF EXISTS s",
            "CREATE TABLE s AS SELECT l.e, l.c FROM m l",
            "CREATE TABLE IF NOT EXISTS m (c INT, e INT)",
            "CREATE TABLE r (e INT, c INT)",
            "CREATE TABLE t AS SELECT * FROM r",
            "INSERT OVERWRITE t SELECT l.e AS c, l.e AS b FROM s l JOIN r ON l.c = r.e",
        ],
        [
            "CREATE TEMPORARY TABLE pad AS SELECT * FROM t; INSERT INTO s SELECT * FROM pad; DROP TABLE pad",
            "CREATE TABLE IF NOT EXISTS t AS SELECT * FROM s",
            "ALTER TABLE s RENAME COLUMN e TO d",
            "DROP TABLE t",
        ],
    ),
    "a table that fed itself before its database was dropped twice": (
        [
            "CREATE TABLE d.s (a INT, b INT)",
            "CREATE VIEW v AS SELECT * FROM d.s",
            "INSERT INTO d.s SELECT b, a FROM d.s",
            "DROP DATABASE d; CREATE DATABASE d",
        ],
        [
            R,
            "CREATE TABLE IF NOT EXISTS d.s AS SELECT a FROM r",
            "CREATE TABLE t AS SELECT a FROM d.s",
            "DROP DATABASE d",
        ],
    ),
    "a view that regains a column of a table that is dropped later": (
        [S, VIEW_ON_S, "DROP TABLE s", "CREATE TABLE s (b INT)", "ALTER TABLE s RENAME COLUMN b TO a"],
        ["DROP TABLE IF EXISTS s"],
    ),
    "a view on a copy of a table whose columns were learnt too late": (
        ["CREATE TABLE s (a INT, c INT)"],
        [
            "CREATE TABLE t AS SELECT * FROM s",
            "CREATE VIEW v AS SELECT * FROM t",
            "DROP TABLE s",
            S,
            "DROP TABLE t",
            "CREATE TABLE t AS SELECT a AS c FROM s",
        ],
    ),
    "a rebuild through a statement that is set aside": (
        ["CREATE TABLE q (a INT)", "CREATE TABLE w AS SELECT a FROM q", "CREATE TABLE s AS SELECT a FROM w"],
        [
            "CREATE TABLE m AS SELECT a FROM s",
            "CREATE TABLE n AS SELECT a FROM m",
            "CREATE TABLE t AS SELECT a FROM r",
            "INSERT OVERWRITE w (a) SELECT a FROM t",
            "INSERT OVERWRITE t (a) SELECT a FROM n",
        ],
    ),
    "an emptied work table whose filling is set aside": (
        [S, R, "CREATE TABLE w AS SELECT a FROM s", "TRUNCATE TABLE w", "CREATE TABLE t AS SELECT a FROM w"],
        [
            "INSERT INTO w (a) SELECT a FROM r",
            "CREATE TABLE u AS SELECT a FROM w",
            "INSERT OVERWRITE s (a) SELECT a FROM p",
            "INSERT OVERWRITE s (a) SELECT a FROM q",
        ],
    ),
    "a job that was outlived while its table was dropped": (
        [
            (-200, S),
            (-199, "CREATE TABLE t AS SELECT * FROM s"),
            (-198, "INSERT OVERWRITE t SELECT * FROM t"),
            (-197, "INSERT INTO t SELECT * FROM s"),
            (-196, "INSERT INTO s SELECT * FROM t"),
            (-195, "DROP TABLE t"),
            (-194, "CREATE TABLE t (a INT, c INT)"),
            "INSERT INTO t (c) SELECT a FROM t",
        ],
        ["DROP TABLE s", "CREATE TABLE s AS SELECT * FROM r"],
    ),
    "IF NOT EXISTS of a table that was made after its database was dropped": (
        [S, R],
        [
            "DROP DATABASE d",
            "CREATE TABLE d.t AS SELECT * FROM s",
            "CREATE TABLE IF NOT EXISTS d.t (b INT, a INT)",
            "INSERT INTO d.t SELECT * FROM r",
        ],
    ),
    "a guess whose edge a table that was renamed into its place also has": (
        [S, "CREATE TABLE t (z INT)", "DROP TABLE t", "CREATE TABLE m AS SELECT a, b FROM s"],
        ["ALTER TABLE m RENAME t", "ALTER TABLE t DROP COLUMN b", "CREATE TABLE IF NOT EXISTS t AS SELECT * FROM s"],
    ),
    "a write through a view that has lost its columns still ages other jobs": (
        [S, R, T, FROM_R, VIEW_ON_S, FROM_VIEW],
        ["DROP TABLE s", "CREATE TABLE s (c INT)", (110, "INSERT INTO t (y) SELECT c FROM s")],
    ),
    "a dbt model whose CREATE and RENAME are in different logs": (
        [S, "CREATE TABLE m AS SELECT a FROM s", "CREATE TABLE t__dbt_tmp AS SELECT a FROM m"],
        ["ALTER TABLE t__dbt_tmp RENAME t", "DROP TABLE m"],
    ),
}


@pytest.mark.parametrize(("old", "new"), EASILY_HARMED.values(), ids=EASILY_HARMED)
def test_it_adds_no_false_edge_and_removes_no_true_one(old, new):
    assert not any(backfill(log(new, 10), log(old, 1))[:3])


@pytest.mark.parametrize(
    "seed",
    [
        121,
        550,
        1082,
        1488,
        1605,
        1712,
        1734,
        2613,
        2825,
        2829,
        3221,
        3234,
        3545,
        4095,
        4128,
        5096,
        5401,
        5864,
        7051,
        7332,
        7589,
        7597,
        7882,
        40558,
    ],
)
def test_histories_with_rebuilds_and_guesses_that_are_hard_to_judge(seed):
    assert not any(backfill(*logs_of("half", seed))[:3])


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "histories", "share_filled"), [(50, 50, 0.1), (16, 150, 0.3)])
@pytest.mark.parametrize("order", ORDERS)
def test_a_random_backfill_does_no_harm_and_warns_of_what_still_differs(order, steps, histories, share_filled):
    results = {seed: backfill(*logs_of(order, seed, steps)) for seed in range(histories)}

    assert {seed: result for seed, result in results.items() if any(result[:3])} == {}
    assert sum(one.filled for one in results.values()) > share_filled * sum(one.absent for one in results.values())
