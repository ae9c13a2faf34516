"""Nightly pipelines whose log is read with a part of it last."""

import pytest

from tests.lineage_core.graph.backfills import graph_of
from tests.lineage_core.graph.describing import event, played
from tests.lineage_core.graph.late.logs import (
    FROM_R,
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

U = "CREATE TABLE u (x INT, y INT)"
FILL = "INSERT INTO t SELECT a, b FROM s"


def graphs(*steps, late, days_apart=1):
    """Return the graph of the ordered log, and that of the log with the steps at the places `late` read last."""
    events = [event(sql, 1 + place * days_apart) for place, sql in enumerate(steps)]
    first = [one for place, one in enumerate(events) if place not in late]
    return graph_of(events), graph_of(first, [events[place] for place in late])


def test_a_newer_refresh_does_not_keep_a_materialized_views_old_definition():
    old, new = (f"CREATE MATERIALIZED VIEW m REFRESH ASYNC AS SELECT a FROM {source}" for source in "sr")
    steps = [S, R, old, "DROP MATERIALIZED VIEW m", new, "REFRESH MATERIALIZED VIEW m"]
    for days_apart in (1, 0.001):
        ordered, found = graphs(*steps, late=[3, 4], days_apart=days_apart)
        assert edges(found) == edges(ordered)


def test_a_truncate_that_is_minutes_late_shows_a_work_table_to_be_shared():
    readers = [f"CREATE TABLE {name} AS SELECT x FROM t" for name in ("one", "two")]
    ordered, found = graphs(
        S, R, T, FROM_S, readers[0], "TRUNCATE TABLE t", FROM_R, readers[1], late=[5], days_apart=0.001
    )
    assert edges(found) == edges(ordered)


def test_a_missing_night_of_swaps_costs_no_edge():
    night = ["INSERT OVERWRITE t SELECT a, b FROM s", "ALTER TABLE u SWAP WITH t"]
    ordered, found = graphs(S, T, U, *night * 3, late=[5, 6])
    assert edges(found) == edges(ordered)


def test_a_late_view_follows_a_view_that_was_redefined_with_the_same_columns():
    outer = "CREATE OR REPLACE VIEW w AS SELECT a{} FROM v"
    ordered, found = graphs(S, R, VIEW_ON_S, outer.format(""), outer.format(", a AS b"), VIEW_ON_R, late=[4])
    assert edges(found) == edges(ordered)
    assert not noted(found)


def test_an_append_warns_of_the_rows_that_it_wrote_before_its_view_was_redefined():
    steps = [S, R, T, VIEW_ON_S, FROM_VIEW, VIEW_ON_R, FROM_VIEW]
    for late, days_apart in ((6, 1), (6, 0.001), (4, 1)):
        _, found = graphs(*steps, late=range(late), days_apart=days_apart)
        assert "t" in noted(found)


def test_the_caveat_on_swapped_tables_goes_once_both_have_been_filled_again():
    night = ["INSERT OVERWRITE t SELECT a, b FROM s", "ALTER TABLE u SWAP WITH t"]
    _, found = graphs(S, T, U, *night * 3, late=[5, 6])
    assert noted(found)
    found.apply([event(sql, 20 + place) for place, sql in enumerate(night * 2)])
    assert not noted(found)


def test_a_late_alter_is_taken_through_a_newer_one():
    alters = ["ALTER TABLE t RENAME COLUMN x TO z", "ALTER TABLE t DROP COLUMN y"]
    ordered, found = graphs(S, T, *alters, "INSERT INTO t SELECT a FROM s", late=[2])
    assert edges(found) == edges(ordered) == {"s -> t", "s.a -> t.z"}


def through_scratch(column):
    fill = f"CREATE TEMPORARY TABLE pad AS SELECT {column} AS z FROM s"
    return f"{fill}; INSERT INTO t (x) SELECT * FROM pad; DROP TABLE pad"


def through_view(column):
    return f"CREATE OR REPLACE VIEW v AS SELECT {column} AS a FROM s; INSERT INTO t (x) SELECT a FROM v"


@pytest.mark.parametrize("run", [through_scratch, through_view])
def test_a_late_run_in_which_the_same_sql_read_another_column_is_a_job_of_its_own(run):
    ordered, found = graphs(S, T, run("b"), run("a"), late=[2])
    for graph in (ordered, found):
        graph.apply([event(run("a"), 20)])

    assert "s.b -> t.x" in edges(ordered) == edges(found)


def test_a_dump_repairs_an_earlier_run_that_read_another_column():
    runs = [through_scratch(column).replace("(x) SELECT *", "SELECT z, z") for column in "ba"]

    found = played(*log(runs, 1), event(f"{S}; {T}", 50, logged=False))

    assert {"s.a -> t.x", "s.b -> t.x"} <= edges(found)


def test_an_archive_is_noted_if_its_job_has_since_run_again_under_the_old_name():
    _, found = graphs(S, T, FROM_S, "ALTER TABLE t RENAME archive", FROM_S, late=[3])

    assert "archive" in noted(found)


def test_a_job_follows_a_column_that_a_gap_renamed():
    ordered, found = graphs(S, T, FILL, "ALTER TABLE t RENAME COLUMN x TO z", FILL, late=[3])

    assert edges(found) == edges(ordered) == {"s -> t", "s.a -> t.z", "s.b -> t.y"}
    assert not noted(found)


def test_a_job_follows_a_view_that_a_gap_redefined_below_its_own():
    outer = "CREATE OR REPLACE VIEW w AS SELECT a + 1 AS a FROM v"
    steps = [S, R, T, VIEW_ON_S, VIEW_ON_R, outer, "INSERT OVERWRITE t (x) SELECT a FROM w"]

    ordered, found = graphs(*steps, late=[4])

    assert "r.a -> t.x" in edges(found) == edges(ordered)


def runs(analysis):
    return {job.id: job.runs for job in analysis.store.all_jobs("default_catalog.db.t")}


def test_late_runs_of_an_earlier_meaning_are_counted_as_in_order():
    events = [event(sql, day) for day, sql in enumerate([S, T, *[through_view("b")] * 6, through_view("a")])]

    assert runs(graph_of([*events[:2], *events[6:]], events[2:6])) == runs(graph_of(events))


def test_an_unused_column_that_leaves_a_scratch_table_makes_no_second_job():
    run = "CREATE TEMPORARY TABLE pad AS SELECT {} FROM s; INSERT INTO t (x) SELECT a FROM pad; DROP TABLE pad"
    steps = ["CREATE TABLE IF NOT EXISTS s (a INT, b INT)", T, run.format("a, b"), run.format("a")]

    assert list(runs(played(*log(steps, 1))).values()) == [2]


def test_an_append_whose_source_changed_between_its_runs_is_noted():
    star = "INSERT INTO t SELECT * FROM s"
    remade = ["DROP TABLE s; CREATE TABLE s (b INT, a INT)", star, f"DROP TABLE s; {S}", star]

    _, found = graphs(S, T, *remade, late=[2])

    assert "t" in noted(found)


def test_a_table_that_is_made_like_another_each_night_is_noted_after_a_late_rename():
    night = "CREATE TABLE u LIKE t; INSERT INTO u SELECT a, b FROM s; ALTER TABLE t SWAP WITH u; DROP TABLE u"
    _, found = graphs(S, T, night, "ALTER TABLE t RENAME COLUMN x TO z", night, late=[3], days_apart=0.4)

    found.apply([event(night, 3)])

    assert "t" in noted(found)


def test_an_append_keeps_what_it_wrote_while_a_gap_had_changed_its_view():
    ordered, found = graphs(S, T, *map(through_view, "abaa"), late=[3, 4])
    for graph in (ordered, found):
        graph.apply([event(through_view("a"), 20)])

    assert "s.b -> t.x" in edges(ordered) == edges(found)
