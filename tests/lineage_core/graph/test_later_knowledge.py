"""What a log in order may conclude about earlier jobs from later statements."""

import pytest

from tests.lineage_core.graph.describing import arrows, event, played
from tests.lineage_core.graph.late.logs import (
    R,
    S,
    T,
    log,
)


def test_a_table_that_is_filled_nightly_from_a_shared_work_table_is_not_taken_for_one():
    night = [
        "INSERT OVERWRITE w (x) SELECT a FROM s",
        "INSERT OVERWRITE t (x) SELECT x FROM w",
        "INSERT OVERWRITE w (x) SELECT a FROM r",
        "INSERT OVERWRITE u (x) SELECT x FROM w",
    ]
    weekly, first_read = (f"INSERT OVERWRITE {name} (x) SELECT x FROM t" for name in ("weekly", "newcomer"))
    analysis = played(*log([S, R, *night, weekly, *night, first_read], 1))
    assert {"t -> weekly", "t -> newcomer"} <= arrows(analysis.to_dict())


def test_readers_that_hold_an_earlier_filling_do_not_hide_that_a_work_table_is_shared():
    from_s, from_r = (f"INSERT OVERWRITE w (x) SELECT a FROM {source}" for source in "sr")
    into_t, into_u = (f"INSERT OVERWRITE {target} (x) SELECT x FROM w" for target in "tu")
    analysis = played(*log([S, R, from_s, into_t, into_u, from_r, into_u, from_s, into_t], 1))

    assert arrows(analysis.to_dict()) == {"s -> w", "w -> t", "r -> u"}


@pytest.mark.parametrize("verb", ["CREATE OR REPLACE VIEW", "CREATE VIEW IF NOT EXISTS"])
@pytest.mark.parametrize(
    "reading",
    [
        ["INSERT INTO t SELECT * FROM v"],
        ["CREATE VIEW outer_view AS SELECT * FROM v", "INSERT INTO t SELECT * FROM outer_view"],
        ["CREATE TABLE t__dbt_tmp AS SELECT * FROM v", "INSERT INTO t SELECT * FROM t__dbt_tmp"],
    ],
    ids=["directly", "through a view", "through a scratch table"],
)
def test_a_job_that_read_an_unknown_view_takes_no_edge_from_its_later_definition(reading, verb):
    def sources(analysis):
        return {edge for edge in arrows(analysis.to_dict()) if edge.endswith("> t")}

    analysis = played(*log([S, R, T, *reading, f"{verb} v AS SELECT a, b FROM r"], 1))
    assert sources(analysis) == {"v -> t"}

    analysis.apply([event("CREATE TABLE v2 (a INT); CREATE TABLE t (x INT, y INT)", 50, logged=False)])
    assert sources(analysis) == {"v -> t"}


def test_if_not_exists_does_nothing_to_a_table_that_was_renamed_into_place():
    analysis = played(*log([S, "ALTER TABLE m RENAME t", "CREATE TABLE IF NOT EXISTS t AS SELECT a FROM s"], 1))
    assert arrows(analysis.to_dict()) == set()
