"""What a backfill sets aside, and the notes that warn of it."""

import pytest

from lineage_core.model.events import Status
from tests.lineage_core.graph.backfills import backfill
from tests.lineage_core.graph.describing import arrows, event, played
from tests.lineage_core.graph.late.logs import (
    FROM_S,
    FROM_VIEW,
    VIEW_ON_R,
    R,
    S,
    T,
    edges,
    log,
    noted,
)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([S, R, FROM_VIEW], [VIEW_ON_R], {"r -> v"}),
        ([S, T, FROM_S], ["ALTER TABLE t SWAP WITH u"], set()),
        (
            [S, "CREATE TABLE w AS SELECT a FROM s", "CREATE TABLE t AS SELECT a FROM w"],
            ["INSERT OVERWRITE w SELECT a FROM r", "CREATE TABLE u AS SELECT a FROM w"],
            {"r -> w", "w -> u"},
        ),
    ],
    ids=["a view of unknown past", "a SWAP", "a work table refilled since"],
)
def test_what_cannot_be_proved_is_set_aside_as_late(old, new, expected):
    analysis = played(*log(new, 10))
    assert analysis.apply(log(old, 1))[-1].status is Status.LATE
    assert arrows(analysis.to_dict()) == expected
    assert "t" in noted(analysis)


def test_a_note_names_the_sources_too_and_goes_when_the_job_next_runs():
    analysis = played(*log([S, R, T, "INSERT OVERWRITE t SELECT a, b FROM r"], 10), event(FROM_S, 9))
    analysis.apply([event("INSERT OVERWRITE t SELECT a, b FROM r", 11)])
    assert noted(analysis) == {"s", "t"}

    analysis.apply([event(FROM_S, 12)])
    assert noted(analysis) == set()


def test_earlier_runs_of_a_nightly_pipeline_leave_no_note():
    night = [
        "CREATE TABLE m__dbt_tmp AS SELECT a FROM s",
        "ALTER TABLE m RENAME m__dbt_backup",
        "ALTER TABLE m__dbt_tmp RENAME m",
        "DROP TABLE m__dbt_backup",
        "DROP TABLE IF EXISTS t",
        "CREATE TABLE t AS SELECT a FROM m",
        "INSERT OVERWRITE u (x) SELECT a FROM t",
    ]
    old, new = ([step for day in days for step in log(night, day)] for days in ((1, 2, 3), (4, 5)))
    analysis = played(event(f"{S}; CREATE TABLE u (x INT)", logged=False), *new, *old)

    assert noted(analysis) == set()
    assert [job["runs"] for job in analysis.to_dict()["jobs"]] == [5, 5, 5]


DECIDED_TOO_EARLY = {
    "a rebuild": (
        ["CREATE TABLE t (d INT, a INT)"],
        [
            "CREATE TABLE m AS SELECT d AS e, d AS b FROM t",
            "CREATE TABLE t AS SELECT e, b AS a FROM m",
            "CREATE TABLE t AS SELECT e AS d, e AS a FROM m",
        ],
    ),
    "a shared work table": (
        [S, "CREATE TABLE r AS SELECT * FROM s"],
        [
            "CREATE TABLE w AS SELECT * FROM r",
            "CREATE TABLE t AS SELECT b AS c, b AS e FROM w",
            "CREATE TABLE w AS SELECT e AS d, c AS a FROM t",
        ],
    ),
    "a view that joins a table made again": (
        [S, "CREATE VIEW v AS SELECT a FROM s", "CREATE TABLE t (d INT, a INT)"],
        [
            "CREATE TABLE r (e INT, d INT)",
            "CREATE VIEW joined AS SELECT v.a FROM v JOIN t ON v.a = t.d",
            "CREATE TABLE t AS SELECT * FROM r",
            "CREATE OR REPLACE VIEW v AS SELECT * FROM t",
        ],
    ),
}


@pytest.mark.parametrize(("old", "new"), DECIDED_TOO_EARLY.values(), ids=DECIDED_TOO_EARLY)
def test_an_edge_that_the_newer_log_kept_for_lack_of_the_past_goes_or_has_a_caveat(old, new):
    old, new = log(old, 1), log(new, 10)
    assert edges(played(*new)) - edges(played(*old, *new))
    assert not any(backfill(new, old)[:3])
