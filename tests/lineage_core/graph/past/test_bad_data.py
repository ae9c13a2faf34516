"""Where bad data goes. `s` is bad on day 10 from 02:00 to 09:00."""

import pytest

from lineage_core.graph.past.bad_data import follow
from lineage_core.graph.past.repair import repairs
from lineage_core.graph.past.spans import Spans
from lineage_core.model.lineage import ROWS, Origin
from lineage_core.model.options import DAY, HOUR
from tests.lineage_core.graph.describing import START, short
from tests.lineage_core.graph.past.logs import graph

U = "0 0 admin: CREATE TABLE u (id INT, x INT)"
CASES = {
    "a source that is renamed while it is bad": (
        ROWS,
        f"""{U}
        10 3 ann: ALTER TABLE s RENAME q
        10 4 etl: INSERT INTO t SELECT id, a FROM q
        10 12 etl: INSERT INTO u SELECT id, a FROM q""",
        ["t"],
        [],
    ),
    "a scheduled task whose runs are not logged": (
        ROWS,
        f"""{U}
        1 3 etl: SUBMIT TASK often SCHEDULE EVERY (INTERVAL 1 HOUR) AS INSERT INTO t SELECT id, a FROM s
        1 3 etl: SUBMIT TASK once AS INSERT INTO u SELECT id, a FROM s""",
        ["t"],
        [],
    ),
    "a bad key": (
        "a",
        """0 1 admin: CREATE TABLE p (id INT, x INT) PRIMARY KEY (id)
        10 3 etl: INSERT INTO p SELECT a, b FROM s
        10 4 etl: INSERT INTO t SELECT x, x FROM p""",
        ["p", "t"],
        [],
    ),
    "a materialized view of which only the REFRESH statements are logged": (
        ROWS,
        """1 1 admin: CREATE MATERIALIZED VIEW m REFRESH MANUAL AS SELECT id, a FROM s
        2-30 3 etl: REFRESH MATERIALIZED VIEW m""",
        [],
        ["m"],
    ),
    "a REFRESH that no run follows": (
        ROWS,
        """1 1 admin: CREATE MATERIALIZED VIEW m REFRESH MANUAL AS SELECT id, a FROM s
        2-10 3 root: INSERT OVERWRITE m SELECT id, a FROM s
        11 3 etl: REFRESH MATERIALIZED VIEW m""",
        ["m"],
        [],
    ),
    "a step that read before the mend, and an insert after it": (
        ROWS,
        """10 8 etl: CREATE TABLE __temp_p AS SELECT id, a FROM s
        10 11 etl: INSERT INTO t SELECT * FROM __temp_p""",
        ["t"],
        [],
    ),
    "a refreshed materialized view": (
        ROWS,
        """1 1 admin: CREATE MATERIALIZED VIEW m AS SELECT id, a FROM s
        2-30 3 root: INSERT OVERWRITE m SELECT id, a FROM s
        12 12 etl: INSERT INTO t SELECT id, a FROM m""",
        [],
        ["m"],
    ),
    "a column that is renamed on the way": (
        "a",
        f"""{U}
        10 3 etl: INSERT INTO t SELECT id, a FROM s
        11 3 ann: ALTER TABLE t RENAME COLUMN x TO y; ALTER TABLE s RENAME COLUMN a TO net
        12 3 etl: INSERT INTO u SELECT id, y FROM t""",
        ["t.y", "u.x"],
        [],
    ),
    "a column that is dropped afterwards": (
        "a",
        """10 3 etl: INSERT INTO t SELECT id, a FROM s
        11 3 ann: ALTER TABLE s DROP COLUMN a""",
        ["t.x"],
        [],
    ),
    "a bad column that is itself dropped": (
        "a",
        """10 3 etl: INSERT INTO r (id, a) SELECT id, a FROM s
        11 3 ann: ALTER TABLE r DROP COLUMN a""",
        [],
        ["r"],
    ),
    "the job of that time, and not today's": (
        ROWS,
        f"""{U}
        1-11 3 etl: INSERT INTO t SELECT id, a FROM s
        1-11 3 etl: INSERT INTO u SELECT id, a FROM r
        12-30 3 etl: INSERT INTO t SELECT id, a FROM r; INSERT INTO u SELECT id, a FROM s""",
        ["t"],
        [],
    ),
    "the view of that time": (
        ROWS,
        """0 1 admin: CREATE VIEW v AS SELECT id, a FROM s
        1-30 3 etl: INSERT OVERWRITE t SELECT id, a FROM v
        10 12 ann: ALTER VIEW v AS SELECT id, a FROM r""",
        [],
        ["t"],
    ),
    "a view that reads it only later": (
        ROWS,
        """0 1 admin: CREATE VIEW v AS SELECT id, a FROM r
        1-30 3 etl: INSERT INTO t SELECT id, a FROM v
        10 12 ann: ALTER VIEW v AS SELECT id, a FROM s""",
        [],
        [],
    ),
    "a cycle": (
        ROWS,
        f"""{U}
        10 3 etl: INSERT INTO t SELECT id, a FROM s
        1-30 4 etl: INSERT OVERWRITE u SELECT id, x FROM t; INSERT OVERWRITE t SELECT id, x FROM u""",
        ["t", "u"],
        [],
    ),
    "a delete that goes by it": ("b", "10 3 etl: DELETE FROM t WHERE id IN (SELECT b FROM s)", ["t"], []),
    "an update of its own table": ("a", "10 3 etl: UPDATE s SET b = a + 1 WHERE true", ["s.b"], []),
    "a count of its rows": (ROWS, "10 3 etl: INSERT INTO t SELECT 1, count(*) FROM s", ["t"], []),
    "a count that no column bears on": ("a", "10 3 etl: INSERT INTO t SELECT 1, count(*) FROM s", [], []),
    "a column under DISTINCT that is not kept": (
        "b",
        "10 3 etl: INSERT INTO t SELECT id, a FROM (SELECT DISTINCT id, a, b FROM s) q",
        ["t"],
        [],
    ),
    "an overwrite with constants": (
        ROWS,
        """10 3 etl: INSERT INTO t SELECT id, a FROM s
        11 3 etl: INSERT OVERWRITE t VALUES (1, 2)""",
        [],
        ["t"],
    ),
    "a table that is recovered": (
        ROWS,
        """10 3 etl: INSERT INTO t SELECT id, a FROM s
        11 3 ann: DROP TABLE t; RECOVER TABLE t""",
        ["t"],
        [],
    ),
    "a swap that is taken back": (
        ROWS,
        f"""{U}
        10 3 etl: INSERT INTO t SELECT id, a FROM s
        11 3 etl: INSERT OVERWRITE u SELECT id, a FROM r; ALTER TABLE t SWAP WITH u
        14 3 etl: ALTER TABLE t SWAP WITH u
        15-20 3 etl: INSERT INTO t SELECT id, a FROM s""",
        ["t"],
        ["u"],
    ),
    "two tables that are swapped each night": (
        ROWS,
        f"""{U}
        1-30 3 etl: INSERT OVERWRITE u SELECT id, a FROM s; ALTER TABLE t SWAP WITH u""",
        [],
        ["t", "u"],
    ),
    "loaded rows that are swapped in, and on": (
        ROWS,
        f"""{U}
        0 0 admin: CREATE TABLE live LIKE s; CREATE TABLE old LIKE s
        10 1 etl: DROP TABLE s; CREATE TABLE s LIKE live
        10 6 etl: ALTER TABLE live SWAP WITH s
        11 3 etl: INSERT INTO t SELECT id, a FROM live
        12 6 etl: ALTER TABLE live SWAP WITH old
        13 3 etl: INSERT INTO u SELECT id, a FROM live""",
        ["t", "old"],
        ["live"],
    ),
    "a swap after the table was mended": (
        ROWS,
        """0 0 admin: CREATE TABLE live LIKE s
        11 6 etl: ALTER TABLE live SWAP WITH s
        12 3 etl: INSERT INTO t SELECT id, a FROM live""",
        [],
        [],
    ),
    "files that are loaded again": (
        ROWS,
        """10 3 etl: INSERT INTO FILES('path' = 's3://b/o/', 'format' = 'parquet') SELECT id, a FROM s
        20 3 etl: INSERT INTO t SELECT * FROM FILES('path' = 's3://b/o/', 'format' = 'parquet')""",
        ["t"],
        [],
    ),
}


@pytest.mark.parametrize(("column", "log", "still_bad", "healed"), CASES.values(), ids=list(CASES))
def test_bad_data_goes_where_the_runs_took_it(column, log, still_bad, healed):
    store, _ = graph(log)
    start, nodes = START + 10 * DAY + 2 * HOUR, [key for key, table in store.tables.items() if table.is_node]
    bad = follow(store, Origin("default_catalog.db.s", column), start, start + 7 * HOUR, nodes)
    tables = [key for key in bad.intakes if "://" not in key]
    found = repairs(store, bad, tables)
    assert [".".join([short(one.table), *(one.columns or ())]) for one in found] == still_bad
    assert sorted(map(short, set(tables) - {one.table for one in found})) == healed


def test_a_table_is_followed_under_the_name_that_it_had_then():
    store, _ = graph("10 3 etl: INSERT INTO t SELECT id, a FROM s\n12 9 ann: ALTER TABLE s RENAME q")
    start = START + 10 * DAY
    bad = follow(store, Origin("default_catalog.db.q", "a"), start, start + DAY, list(store.tables))
    assert list(map(short, bad.intakes)) == ["t"]


def test_a_renamed_table_is_not_filled_again_under_its_old_name():
    store, _ = graph(
        f"""{U}
        1-12 3 etl: INSERT INTO t SELECT id, a FROM s; INSERT INTO u SELECT id, x FROM t
        13 9 ann: ALTER TABLE t RENAME q"""
    )
    bad = follow(store, Origin("default_catalog.db.s", ROWS), START, START + 2 * DAY, list(store.tables))
    assert [short(key) for one in repairs(store, bad, list(bad.intakes)) for key, _ in one.jobs] == ["q", "u"]


def test_spans_join_where_they_touch():
    spans = Spans()
    for start, end in [(10, 20), (40, 50), (20, 25), (5, 12), (60, 70), (45, 65)]:
        spans.add(start, end)
    assert list(spans) == [(5, 25), (40, 70)]
    assert [spans.first_within(start, start + 5) for start in (0, 24, 25, 36, 70)] == [5, 24, None, 40, None]
