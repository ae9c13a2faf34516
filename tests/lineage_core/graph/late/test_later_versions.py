"""What was worked out without a late definition proves no edge."""

import pytest

from tests.lineage_core.graph.backfills import backfill, graph_of
from tests.lineage_core.graph.describing import event, played
from tests.lineage_core.graph.late.logs import FROM_S, FROM_VIEW, LOAD, VIEW_ON_R, VIEW_ON_S, R, S, T, edges, log, noted

ELSEWHERE = "CREATE TABLE elsewhere (a INT)"

# The steps are in order of time, each with the turn in which it is read.
HISTORIES = {
    "a copy of a guess that an older log overrules": [
        (2, S),
        (2, "CREATE TABLE m AS SELECT a AS x, a AS y FROM s"),
        (1, "CREATE TABLE IF NOT EXISTS m AS SELECT a AS x, a AS z FROM s"),
        (1, "CREATE TABLE c AS SELECT * FROM m"),
        (0, "INSERT OVERWRITE m (x, y) SELECT * FROM c"),
    ],
    "a star view on a column that had been renamed": [
        (0, S),
        (1, "ALTER TABLE s RENAME COLUMN b TO c"),
        (0, "CREATE VIEW v AS SELECT * FROM s"),
    ],
    "a late ALTER of columns that are learnt later still": [
        (2, S),
        (1, "ALTER TABLE s DROP COLUMN b"),
        (0, "CREATE TABLE c AS SELECT * FROM s"),
        (0, "ALTER TABLE s RENAME COLUMN a TO z"),
    ],
    "a load on a table that was swapped and overwritten": [
        (2, "CREATE TABLE t (d INT, a INT)"),
        (1, "CREATE ROUTINE LOAD feed ON t FROM KAFKA ('kafka_topic' = 'taps')"),
        (1, S),
        (1, "ALTER TABLE t SWAP WITH s"),
        (0, "INSERT OVERWRITE t (a, b) SELECT a, b FROM r"),
    ],
    "a table that was made between two drops": [
        (0, "CREATE TABLE d.m (a INT, b INT)"),
        (0, "DROP TABLE d.m"),
        (1, "CREATE TABLE d.m (c INT, d INT)"),
        (1, R),
        (0, "CREATE TABLE t AS SELECT * FROM d.m"),
        (0, "DROP DATABASE d"),
        (0, "INSERT INTO t SELECT * FROM r"),
    ],
    "a copy whose job an overwrite has retired": [
        (0, S),
        (0, VIEW_ON_S),
        (1, "CREATE OR REPLACE VIEW v AS SELECT b FROM s"),
        (1, R),
        (0, "CREATE TABLE t AS SELECT * FROM v"),
        (0, "INSERT OVERWRITE t SELECT a FROM r"),
    ],
    "a temporary copy of a table that had been swapped": [
        (0, S),
        (0, "CREATE TABLE r (c INT, d INT)"),
        (1, "ALTER TABLE s SWAP WITH r"),
        (1, T),
        (0, "CREATE TEMPORARY TABLE pad AS SELECT * FROM s; INSERT INTO t SELECT * FROM pad; DROP TABLE pad"),
    ],
    "IF NOT EXISTS after a late drop of a table that was only written": [
        (2, T),
        (1, S),
        (1, "DROP TABLE IF EXISTS t"),
        (1, "CREATE TABLE IF NOT EXISTS t AS SELECT a AS c, b AS d FROM s"),
        (0, "INSERT INTO t SELECT a, b FROM s"),
    ],
    "an overwrite that was set aside because of a guess": [
        (2, S),
        (2, T),
        (2, FROM_S),
        (1, "INSERT OVERWRITE t (x) SELECT a FROM r"),
        (0, "CREATE TABLE IF NOT EXISTS t AS SELECT * FROM q"),
    ],
    "a column that was copied within its table and dropped": [
        (0, "CREATE TABLE t (d INT, b INT, a INT)"),
        (1, "INSERT INTO t SELECT a, d, a FROM t"),
        (0, "ALTER TABLE t DROP COLUMN d"),
    ],
    "a table that was emptied before it was renamed": [
        (0, S),
        (0, "CREATE TABLE m AS SELECT a AS x FROM s"),
        (1, "TRUNCATE TABLE m"),
        (0, "ALTER TABLE m RENAME t"),
        (0, "INSERT INTO t (x) SELECT a FROM r"),
    ],
    "an overwrite that rebuilt its table from a copy which has gone": [
        (0, S),
        (0, "CREATE TABLE t AS SELECT a AS x FROM s"),
        (0, "CREATE TABLE c AS SELECT * FROM t"),
        (1, "INSERT OVERWRITE t (x) SELECT x FROM c"),
        (0, "INSERT OVERWRITE c (x) SELECT a FROM r"),
    ],
    "a view that lost a column to a copy whose source has changed again": [
        (0, S),
        (0, VIEW_ON_S),
        (0, "CREATE TABLE m (b INT, c INT)"),
        (1, "DROP TABLE m; CREATE TABLE m (a INT, b INT)"),
        (0, "DROP TABLE s; CREATE TABLE s AS SELECT * FROM m"),
        (0, "DROP TABLE m; CREATE TABLE m (b INT)"),
    ],
    "a load that a gap moved to another table before it was stopped": [
        (0, f"{S}; {T}; {LOAD}"),
        (1, "STOP ROUTINE LOAD FOR feed; " + LOAD.replace("ON t", "ON s")),
        (0, "STOP ROUTINE LOAD FOR feed"),
    ],
    "IF NOT EXISTS that seemed to do nothing": [
        (0, S),
        (0, R),
        (0, VIEW_ON_S),
        (1, "DROP VIEW v"),
        (0, "CREATE VIEW IF NOT EXISTS v AS SELECT a FROM r"),
    ],
}


def logs(steps):
    turns = sorted({turn for turn, _ in steps})
    return [[event(sql, day) for day, (turn, sql) in enumerate(steps) if turn == wanted] for wanted in turns]


@pytest.mark.parametrize("steps", HISTORIES.values(), ids=HISTORIES)
def test_the_last_log_does_no_harm_and_warns_of_what_still_differs(steps):
    assert not any(backfill(*logs(steps))[:3])


def test_a_newer_alter_is_worked_out_again_with_the_columns_of_a_gap():
    steps = [(0, S), (1, "ALTER TABLE s ADD COLUMN c INT"), (0, "ALTER TABLE s ADD COLUMN d INT")]

    (table,) = graph_of(*logs(steps)).to_dict()["tables"]

    assert [column["name"] for column in table["columns"]] == ["a", "b", "c", "d"]


def test_a_view_that_a_gap_drops_keeps_no_edge():
    steps = [(0, S), (0, VIEW_ON_S), (1, "DROP VIEW v"), (0, "INSERT OVERWRITE s SELECT a, b FROM r")]

    assert "s -> v" not in edges(graph_of(*logs(steps)))


def test_no_backfill_undoes_what_the_live_log_has_done_meanwhile():
    analysis = graph_of(*logs([(0, S), (0, T), (0, "INSERT INTO t SELECT a, b FROM s"), (0, R), (0, ELSEWHERE)]))

    analysis.apply([event("ALTER TABLE s RENAME COLUMN b TO c", 2.5)])
    analysis.apply(
        log(["DROP TABLE s", "CREATE TABLE s (c INT)", "DROP TABLE s", "CREATE TABLE s AS SELECT * FROM q"], 4.5)
    )
    analysis.apply([event("INSERT INTO t SELECT * FROM unknown", 3.5)])

    assert "s.a -> t.x" not in edges(analysis)


def test_an_alter_of_a_dropped_name_brings_the_table_back_with_unknown_columns():
    analysis = played(*log([S, "DROP TABLE s", "ALTER TABLE s ADD COLUMN c INT"], 1))

    table = analysis.store.table("default_catalog.db.s")
    assert (table.dropped_at, table.schema) == (None, None)
    assert not noted(analysis)


def test_a_column_that_is_renamed_to_a_guessed_name_is_listed_once():
    steps = ["CREATE TABLE IF NOT EXISTS t (x INT, y INT)", "ALTER TABLE t RENAME COLUMN old TO y"]

    (table,) = played(*log(steps, 1)).to_dict()["tables"]

    assert [column["name"] for column in table["columns"]] == ["x", "y"]


def columns(analysis, name):
    return [(column.name, column.comment) for column in analysis.store.table(f"default_catalog.db.{name}").schema]


def test_an_alter_that_is_worked_out_again_keeps_its_comment():
    steps = [(0, S), (1, "ALTER TABLE s DROP COLUMN a"), (0, "ALTER TABLE s ADD COLUMN p INT COMMENT 'phone'")]

    assert columns(graph_of(*logs(steps)), "s") == [("b", None), ("p", "phone")]


def test_a_plain_copy_gets_the_column_of_a_late_alter():
    steps = [(0, S), (1, "ALTER TABLE s ADD COLUMN z INT"), (0, "CREATE TABLE c AS SELECT * FROM s")]

    filled = graph_of(*logs(steps))

    assert columns(filled, "c") == [("a", None), ("b", None), ("z", None)]
    assert "c" in noted(filled)


def test_a_late_alter_that_a_newer_one_hides_is_noted():
    steps = [(0, S), (1, "ALTER TABLE s ADD COLUMN z INT"), (0, "ALTER TABLE s MODIFY COLUMN b COMMENT 'x'")]

    assert "s" in noted(graph_of(*logs(steps)))


def test_if_not_exists_does_not_define_a_table_that_has_been_altered():
    analysis = played(*log(["ALTER TABLE t ADD COLUMN z INT", "CREATE TABLE IF NOT EXISTS t (x INT)"], 1))

    assert analysis.store.table("default_catalog.db.t").schema is None


@pytest.mark.parametrize(
    ("first", "live", "then"),
    [
        (VIEW_ON_S, FROM_VIEW, [VIEW_ON_R]),
        (
            "CREATE TABLE m (a INT, b INT)",
            "INSERT INTO t SELECT * FROM m",
            ["DROP TABLE m", "CREATE TABLE m (b INT, a INT)"],
        ),
    ],
    ids=["a view", "a table"],
)
def test_a_live_job_follows_a_definition_that_a_backfill_had_only_half_read(first, live, then):
    before, old, live = log([T], 10), log([S, R, first, *then], 1), log([live], 10.01)

    assert edges(graph_of(before, [*old[:3], *live, *old[3:]])) == edges(graph_of(old, before, live))


@pytest.mark.parametrize("ending", [VIEW_ON_R, "DROP VIEW v"])
def test_a_view_keeps_its_note_until_it_is_replaced_or_dropped(ending):
    analysis = graph_of(*logs(HISTORIES["IF NOT EXISTS that seemed to do nothing"]))
    (note,) = analysis.store.markers_on("default_catalog.db.v")
    assert note.expires_at > event(ending, 5000).time

    analysis.apply([event(ending, 20)])

    assert "v" not in noted(analysis)


def test_the_note_of_a_view_that_a_backfill_drops_expires():
    steps = [(0, S), (1, "ALTER TABLE s RENAME COLUMN b TO c"), (0, "CREATE VIEW v AS SELECT * FROM s")]

    analysis = graph_of(*logs([*steps, (1, "DROP VIEW v"), (0, ELSEWHERE)]))

    (note,) = analysis.store.markers_on("default_catalog.db.v")
    assert note.expires_at < event(ELSEWHERE, 200).time
