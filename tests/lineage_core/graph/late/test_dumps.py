"""A dump or snapshot that is read after a log."""

import pytest

from lineage_core.model.events import Snapshot
from lineage_core.model.lineage import ColumnSpec
from lineage_core.model.options import DAY
from tests.lineage_core.graph.describing import START, arrows, event, played
from tests.lineage_core.graph.late.logs import (
    FROM_S,
    FROM_VIEW,
    VIEW_ON_R,
    VIEW_ON_S,
    R,
    S,
    T,
    edges,
    log,
    noted,
)

STAR = "INSERT INTO t SELECT * FROM s"
AFTER_A_DUMP = {
    "columns added": [FROM_S, "ALTER TABLE s ADD COLUMN c INT FIRST", "ALTER TABLE t ADD COLUMN z DECIMAL(9, 2)", STAR],
    "a column that the dump already has": [FROM_S, "ALTER TABLE s ADD COLUMN b INT", STAR],
    "a column renamed and one dropped": [STAR, "ALTER TABLE s RENAME COLUMN b TO z", "ALTER TABLE t DROP COLUMN x"],
    "a job from before a column was added": ["INSERT INTO t SELECT a FROM s", "ALTER TABLE t ADD COLUMN y INT"],
    "a table renamed": [STAR, "ALTER TABLE t RENAME u", "INSERT INTO u SELECT b, a FROM r"],
    "a swap": [
        STAR,
        "ALTER TABLE t SWAP WITH r",
        "ALTER TABLE t ADD COLUMN c INT",
        "CREATE TABLE u AS SELECT * FROM t",
    ],
    "staging tables made LIKE their target": [
        "CREATE TABLE stage LIKE t",
        "INSERT INTO stage SELECT a, b FROM s",
        "ALTER TABLE t SWAP WITH stage",
        "DROP TABLE stage",
    ]
    * 4,
    "a table made LIKE its archive": [STAR, "ALTER TABLE t RENAME old", "CREATE TABLE t LIKE old", STAR],
    "a view replaced": [FROM_VIEW, VIEW_ON_R],
    "a source made again": [STAR, "DROP TABLE s", "CREATE TABLE s (b INT, a INT)"],
    "IF NOT EXISTS": ["CREATE TABLE IF NOT EXISTS t (y INT, x INT)", STAR],
    "IF NOT EXISTS with a query": ["CREATE TABLE IF NOT EXISTS t AS SELECT a FROM r", STAR],
}


@pytest.mark.parametrize("statements", AFTER_A_DUMP.values(), ids=AFTER_A_DUMP)
def test_a_dump_and_a_log_give_the_same_graph_in_either_order(statements):
    def outline(analysis):
        tables = {key: table for key, table in analysis.store.tables.items() if table.dropped_at is None}
        return edges(analysis), {key: table.schema for key, table in tables.items()}, analysis.to_dict()["problems"]

    dump, events = event(f"{S}; {R}; {T}; {VIEW_ON_S}", 50, logged=False), log(statements, 1)
    assert outline(played(*events, dump)) == outline(played(dump, *events))


def test_a_dump_taken_after_a_column_was_renamed_keeps_its_columns():
    dump, events = event(f"{S}; {T}", 50, logged=False), log(["ALTER TABLE s RENAME COLUMN c TO b", STAR], 1)
    for analysis in played(dump, *events), played(*events, dump):
        assert arrows(analysis.to_dict(), "column_edges") == {"s.a -> t.x", "s.b -> t.y"}


def test_a_snapshot_overrules_a_guess():
    analysis = played(*log([S, "CREATE TABLE IF NOT EXISTS t (y INT, x INT)", STAR], 1))
    schema = (ColumnSpec("x", "int"), ColumnSpec("y", "int"))
    found = Snapshot(catalog="default_catalog", database="db", name="t", kind="table", schema=schema)
    analysis.graph.learn([found], START + 9 * DAY, repair_drift=False)

    assert arrows(analysis.to_dict(), "column_edges") == {"s.a -> t.x", "s.b -> t.y"}


LOGGED_BETWEEN_DUMPS = {
    "a swap": (
        ["CREATE TABLE n (b INT, a INT)", "ALTER TABLE s SWAP WITH n"],
        "CREATE TABLE s (b INT, a INT); CREATE TABLE n (a INT, b INT)",
    ),
    "a name used again": (
        ["INSERT INTO s SELECT * FROM r", "ALTER TABLE s RENAME old", "CREATE TABLE s (c INT, d INT)"],
        "CREATE TABLE s (c INT, d INT); CREATE TABLE old (a INT, b INT)",
    ),
    "a column added after a copy": (
        ["CREATE TABLE c AS SELECT * FROM s", "ALTER TABLE s ADD COLUMN z INT"],
        "CREATE TABLE s (a INT, b INT, z INT); CREATE TABLE c (a INT, b INT)",
    ),
}


@pytest.mark.parametrize(("statements", "newer"), LOGGED_BETWEEN_DUMPS.values(), ids=LOGGED_BETWEEN_DUMPS)
def test_a_second_dump_that_shows_what_the_log_did_changes_nothing(statements, newer):
    events = [event(f"{S}; {R}", 0, logged=False), *log(statements, 1)]

    assert played(*events, event(newer, 50, logged=False)).to_dict() == played(*events).to_dict()


def test_a_script_drops_a_table_after_a_logged_if_not_exists_that_did_nothing():
    script = event("DROP TABLE s; CREATE TABLE IF NOT EXISTS s (x INT)", 50, logged=False)

    analysis = played(event(S, 0, logged=False), event("CREATE TABLE IF NOT EXISTS s (a INT, b INT)", 1), script)

    assert [column.name for column in analysis.store.table("default_catalog.db.s").schema] == ["x"]


def test_a_dump_taken_after_a_renamed_column_was_added_again_keeps_its_columns():
    dump = event("CREATE TABLE s (a INT, y INT, b INT)", 50, logged=False)
    events = log(["ALTER TABLE s RENAME COLUMN b TO y", "ALTER TABLE s ADD COLUMN b INT"], 1)
    for analysis in played(dump, *events), played(*events, dump):
        assert [column.name for column in analysis.store.table("default_catalog.db.s").schema] == ["a", "y", "b"]


def test_a_dumped_view_that_stands_in_for_a_renamed_table_is_not_renamed():
    dump = event(f"{S}; CREATE TABLE u (x INT, y INT); CREATE VIEW t AS SELECT * FROM u", 50, logged=False)
    events = log([FROM_S, "ALTER TABLE t RENAME u", "CREATE VIEW t AS SELECT * FROM u"], 1)

    assert arrows(played(dump, *events).to_dict()) == {"s -> u", "u -> t"}


def test_a_job_that_was_resolved_with_such_a_views_columns_does_not_move():
    dump = event(f"{S}; CREATE TABLE u (x INT, y INT); CREATE VIEW t AS SELECT y, x FROM u", 50, logged=False)

    analysis = played(dump, *log([STAR, "ALTER TABLE t RENAME u"], 1))

    assert "s.a -> u.y" not in edges(analysis)
    assert "u" in noted(analysis)
