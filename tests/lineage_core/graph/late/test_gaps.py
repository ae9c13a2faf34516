"""Filling a gap changes the jobs from before it only as far as that is proved."""

import pytest

from tests.lineage_core.graph.backfills import backfill, graph_of, logs_of
from tests.lineage_core.graph.late.logs import FROM_S, VIEW_ON_S, R, S, T, edges, log, noted

ELSEWHERE = "CREATE TABLE elsewhere (a INT)"
RENAME = "ALTER TABLE s RENAME COLUMN a TO c"


def parts(before, gap, after):
    return log(before, 0), log(gap, 1), log(after, 2)


def test_an_older_job_keeps_an_edge_that_a_statement_which_is_set_aside_may_repeat():
    before, gap, after = parts(
        [S, R, T, FROM_S],
        ["INSERT OVERWRITE t SELECT s.a, r.b FROM s JOIN r ON s.a = r.a"],
        ["INSERT OVERWRITE r SELECT a, b FROM other"],
    )
    before += log(["INSERT INTO r SELECT a, b FROM s"], 0.5)

    filled = graph_of(before, after, gap)

    assert "s.a -> t.x" in edges(graph_of(before, gap, after)) & edges(filled)
    assert "t" in noted(filled)


def test_an_older_job_retires_if_nothing_is_in_doubt():
    before, gap, after = parts([S, R, T, FROM_S], ["INSERT OVERWRITE t SELECT a, b FROM r"], [ELSEWHERE])

    filled = graph_of(before, after, gap)

    assert edges(filled) == edges(graph_of(before, gap, after))
    assert not noted(filled)


def test_an_older_job_follows_no_renamed_column_that_may_have_left_since():
    before, gap, after = parts(
        [S, T, FROM_S], [RENAME, "CREATE TABLE r (b INT)"], ["CREATE TABLE s AS SELECT * FROM r"]
    )

    filled = graph_of(before, after, gap)

    assert "s.c -> t.x" not in edges(graph_of(before, gap, after)) | edges(filled)
    assert "t" in noted(filled)


@pytest.mark.parametrize("seed", [9744, 8926], ids=["a star view made again", "a load swapped twice"])
def test_a_definition_gains_no_edge_that_a_later_statement_may_have_ended(seed):
    assert not any(backfill(*logs_of("half", seed))[:3])


@pytest.mark.parametrize("then", [ELSEWHERE, "ALTER TABLE s ADD COLUMN z INT"])
def test_columns_that_a_newer_table_copied_from_before_the_gap_prove_no_edge(then):
    before, gap, after = parts(
        ["CREATE TABLE s (a INT)", R],
        ["CREATE VIEW v AS SELECT a FROM s", "ALTER TABLE r DROP COLUMN a"],
        ["DROP TABLE s", "CREATE TABLE s AS SELECT * FROM r", then],
    )

    filled = graph_of(before, after, gap)

    assert "s.a -> v.a" not in edges(graph_of(before, gap, after)) | edges(filled)
    assert "s" in noted(filled)


def test_a_view_redefined_in_a_gap_keeps_the_edges_that_it_takes_over():
    before, gap, after = parts(
        [VIEW_ON_S],
        ["CREATE OR REPLACE VIEW v AS SELECT a, b FROM s"],
        ["CREATE TABLE s AS SELECT * FROM unknown"],
    )

    assert "s.a -> v.a" in edges(graph_of(before, gap, after)) & edges(graph_of(before, after, gap))
