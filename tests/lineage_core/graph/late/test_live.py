"""The partitions of a live stream make statements slightly late. That costs no edge, then or in a later backfill."""

import pytest

from lineage_core.model.options import DAY
from tests.lineage_core.graph.backfills import graph_of
from tests.lineage_core.graph.describing import event
from tests.lineage_core.graph.late.logs import FROM_R, FROM_S, VIEW_ON_S, R, S, T, edges, log

ELSEWHERE = "DROP TABLE IF EXISTS elsewhere"


def overtaken(events):
    """Put a statement about another table, a millisecond newer, before each."""
    start = event(ELSEWHERE).time
    return [one for late in events for one in (event(ELSEWHERE, (late.time - start + 1.5) / DAY), late)]


@pytest.mark.parametrize(
    "statements",
    [
        [S, T, FROM_S, "ALTER TABLE s RENAME COLUMN a TO c"],
        [S, VIEW_ON_S, "CREATE TABLE t AS SELECT a FROM v", "ALTER TABLE s RENAME COLUMN a TO c"],
        ["CREATE VIEW v AS SELECT * FROM s", "CREATE TABLE IF NOT EXISTS s (a INT)"],
    ],
)
def test_being_overtaken_by_another_table_changes_nothing(statements):
    events = log(statements, 0)

    assert edges(graph_of(overtaken(events))) == edges(graph_of(events))


def test_a_column_renamed_in_a_gap_keeps_the_edges_of_older_jobs():
    before, gap, after = log([S, T, FROM_S], 0), log(["ALTER TABLE s RENAME COLUMN a TO c"], 1), log([R], 2)

    assert edges(graph_of(before, after, gap)) == edges(graph_of(before, gap, after))


@pytest.mark.parametrize(("arrival", "in_gap"), [(overtaken, "INSERT INTO t (y) SELECT b FROM r"), (list, FROM_S)])
def test_a_backfill_asks_no_proof_of_a_job_that_the_stream_brought(arrival, in_gap):
    before, gap = log([R, T, FROM_S], 0), log([in_gap, "ALTER TABLE t ADD COLUMN z INT"], 1)
    after = log(["CREATE TABLE s AS SELECT * FROM unknown", FROM_R], 2)

    assert "s -> t" in edges(graph_of(before, gap, after))
    assert "s -> t" in edges(graph_of(arrival(before), after, gap))


@pytest.mark.parametrize(
    "in_gap", ["INSERT OVERWRITE t SELECT a, b FROM s", "CREATE TABLE t AS SELECT a x, b y FROM s"]
)
def test_a_job_in_a_gap_keeps_the_edges_that_it_takes_over_and_gains_no_unproved_one(in_gap):
    before, gap = log([T, FROM_S], 0), log([in_gap, in_gap, "ALTER TABLE t ADD COLUMN z INT"], 1)
    after = log(["CREATE TABLE s AS SELECT * FROM unknown"], 2)

    had = edges(graph_of(before, after))

    assert "s.a -> t.x" in had
    assert edges(graph_of(before, after, gap)) == had
