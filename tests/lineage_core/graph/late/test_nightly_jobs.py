"""Nightly pipelines whose log is read with a part of it last."""

from tests.lineage_core.graph.backfills import graph_of
from tests.lineage_core.graph.describing import event
from tests.lineage_core.graph.late.logs import FROM_R, FROM_S, FROM_VIEW, VIEW_ON_R, VIEW_ON_S, R, S, T, edges, noted

U = "CREATE TABLE u (x INT, y INT)"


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


def test_a_late_alter_makes_the_columns_that_a_newer_alter_left_unknown():
    alters = ["ALTER TABLE t RENAME COLUMN x TO z", "ALTER TABLE t DROP COLUMN y"]
    ordered, found = graphs(S, T, *alters, "INSERT INTO t SELECT a FROM s", late=[2])
    assert "t" in noted(found)
    for graph in (ordered, found):
        graph.apply([event("INSERT OVERWRITE t SELECT b FROM s", 20)])
    assert edges(found) <= edges(ordered)
