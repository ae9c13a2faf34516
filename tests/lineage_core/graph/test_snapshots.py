from dataclasses import replace

import pytest

from lineage_core.model.events import Snapshot
from lineage_core.model.lineage import ColumnSpec
from lineage_core.model.options import DAY
from tests.lineage_core.graph.describing import START, arrows, event, played


def snapshot(name, columns, kind="table", definition=None):
    schema = tuple(ColumnSpec(column, "int") for column in columns.split())
    return Snapshot(
        catalog="default_catalog", database="db", name=name, kind=kind, schema=schema, definition=definition
    )


def learn(analysis, *snapshots, day=10, repair_drift=True):
    return analysis.graph.learn(snapshots, START + day * DAY, repair_drift=repair_drift)


def columns(analysis):
    return arrows(analysis.to_dict(), "column_edges")


def test_it_resolves_the_jobs_that_lacked_it_and_deletes_wrong_guesses():
    analysis = played(event("INSERT INTO t SELECT a, b FROM s"))
    learn(analysis, snapshot("s", "a b"), snapshot("t", "b c"))

    assert columns(analysis) == {"s.a -> t.b", "s.b -> t.c"}
    assert analysis.to_dict()["problems"] == []
    assert all(edge.retired_at is None for edge in analysis.store.incoming("default_catalog.db.t").edges.values())
    assert analysis.store.table("default_catalog.db.t").off_schema_columns == {}


def test_learning_the_same_again_changes_nothing():
    snapshots = [snapshot("s", "a"), snapshot("v", "x", "view", "SELECT a FROM db.s")]
    analysis = played()
    assert [learn(analysis, *snapshots), learn(analysis, *snapshots, day=11)] == [2, 0]


def test_a_table_that_was_a_view_all_along_is_looked_through():
    analysis = played(event("INSERT INTO t (y) SELECT x FROM v"))
    learn(analysis, snapshot("v", "x", "view", "SELECT `db`.`s`.`a` FROM `db`.`s`"))
    assert columns(analysis) == {"s.a -> v.x", "s.a -> t.y"}


def test_unqualified_names_in_a_definition_are_a_guess_and_must_exist():
    view = snapshot("v", "x", "view", "SELECT a FROM s")
    analysis = played(event("CREATE TABLE t AS SELECT x FROM v"))
    learn(analysis, view)
    assert columns(analysis) == {"v.x -> t.x"}
    assert any("definition" in problem["message"] for problem in analysis.to_dict()["problems"])

    learn(analysis, view, snapshot("s", "a"))
    assert columns(analysis) == {"s.a -> v.x", "s.a -> t.x"}
    assert all(edge["guessed"] for edge in analysis.to_dict()["column_edges"])


def test_a_guess_does_not_replace_a_logged_definition():
    analysis = played(event("CREATE TABLE other.s (a INT); USE other; CREATE VIEW db.v AS SELECT a FROM s"))
    learn(analysis, snapshot("s", "a"), snapshot("v", "a", "view", "SELECT a FROM s"))
    assert columns(analysis) == {"other.s.a -> v.a"}


def test_a_materialized_view_maps_by_its_definition_not_its_stored_order():
    definition = "CREATE MATERIALIZED VIEW `m` (`total`, `b`) REFRESH MANUAL AS SELECT sum(a), b FROM db.s GROUP BY b"
    analysis = played()
    learn(analysis, snapshot("s", "a b"), snapshot("m", "b total", "materialized_view", definition))
    analysis.apply([event("insert overwrite `m` SELECT sum(a), b FROM db.s GROUP BY b", 11, source="MV")])
    assert columns(analysis) == {"s.a -> m.total", "s.b -> m.b"}


def test_drift_is_repaired_only_on_request_and_never_from_an_older_snapshot():
    analysis = played(event("CREATE TABLE s (a INT); CREATE TABLE t (x INT, y INT); INSERT INTO t SELECT * FROM s", 5))
    learn(analysis, snapshot("s", "a b"), repair_drift=False)
    learn(analysis, snapshot("s", "a b"), day=4)
    assert columns(analysis) == set()

    learn(analysis, snapshot("s", "a b"))
    assert columns(analysis) == {"s.a -> t.x", "s.b -> t.y"}


def test_it_never_makes_a_logged_event_late():
    analysis = played()
    learn(analysis, snapshot("s", "a b"), snapshot("v", "x", "view", "SELECT a FROM db.s"), day=100)
    analysis.apply([event("CREATE OR REPLACE VIEW v AS SELECT b AS x FROM s", 1)])
    assert columns(analysis) == {"s.b -> v.x"}


def test_a_generated_column_takes_no_slot_and_is_fed():
    table = snapshot("t", "x")
    generated = ColumnSpec("g", "int", generated="`x` * 2")
    analysis = played(event("INSERT INTO t SELECT a FROM s"))
    learn(
        analysis,
        Snapshot(catalog=table.catalog, database="db", name="t", kind="table", schema=(*table.schema, generated)),
    )
    assert columns(analysis) == {"s.a -> t.x", "s.a -> t.g"}


def with_columns(found, **changes):
    return replace(found, schema=tuple(column._replace(**changes.get(column.name, {})) for column in found.schema))


def test_a_release_that_shows_no_expression_leaves_a_column_generated():
    analysis = played(event("CREATE TABLE t (a INT, g INT AS a + 1)"))
    learn(analysis, snapshot("t", "a g"))
    analysis.apply([event("INSERT INTO t SELECT x FROM u", 11)])
    assert columns(analysis) == {"u.x -> t.a", "u.x -> t.g"}


def test_an_expression_with_a_renamed_columns_first_name_is_not_believed():
    analysis = played(event("CREATE TABLE t (a INT, g INT AS a + 1); ALTER TABLE t RENAME COLUMN a TO b"))
    learn(analysis, with_columns(snapshot("t", "b g"), g={"generated": "a + 1"}))
    analysis.apply([event("INSERT INTO t SELECT x FROM u", 11)])
    assert columns(analysis) == {"u.x -> t.b", "u.x -> t.g"}


@pytest.mark.parametrize(
    ("listed", "query"),
    [
        ('`__ROW_ID__`, `y` COMMENT "known as y", `x`, `__AGG_STATE_sum(s.a)`', "SELECT b, a FROM db.s"),
        ("`x`, `y`", "SELECT * FROM (SELECT b AS y, a AS x, added_later FROM db.s) q"),
    ],
    ids=["incremental", "a star that has grown"],
)
def test_a_materialized_view_whose_column_list_does_not_fit_its_query(listed, query):
    definition = f"CREATE MATERIALIZED VIEW `m` ({listed})\nREFRESH MANUAL\nAS {query};"
    analysis = played()
    learn(analysis, snapshot("s", "a b added_later"), snapshot("m", "x y", "materialized_view", definition))
    assert columns(analysis) == {"s.a -> m.x", "s.b -> m.y"}
    assert analysis.to_dict()["problems"] == []


def test_a_view_of_an_external_catalog_stays_a_view():
    analysis = played(event("CREATE TABLE s (a INT); CREATE VIEW lake.db.v AS SELECT a FROM s"))
    learn(analysis, replace(snapshot("v", "a"), catalog="lake"))
    analysis.apply([event("CREATE TABLE t AS SELECT a FROM lake.db.v", 11)])
    assert "s.a -> t.a" in columns(analysis)


@pytest.mark.parametrize(("repair_drift", "expected"), [(False, "logged"), (True, "shown")])
def test_comments_fill_gaps_and_replace_others_only_when_drift_is_repaired(repair_drift, expected):
    analysis = played(event("CREATE TABLE t (a INT COMMENT 'logged', b INT, c INT COMMENT 'kept')"))
    found = with_columns(snapshot("t", "a b c"), a={"comment": "shown"}, b={"comment": "new"})
    learn(analysis, replace(found, comment="from s3://id:Hunter2@b/x"), repair_drift=repair_drift)
    table = analysis.store.table("default_catalog.db.t")
    assert [table.comment, *(column.comment for column in table.schema)] == [
        "from s3://***@b/x",
        expected,
        "new",
        "kept",
    ]
