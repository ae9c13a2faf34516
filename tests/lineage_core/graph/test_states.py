"""Which jobs will run again, seen through what `impact` says of dropping a column that only they read."""

import pytest

from lineage_core.graph.impact import assess
from lineage_core.model.options import DAY, Options
from lineage_core.model.states import Period
from tests.lineage_core.graph.describing import START, event, played, short

TABLES = "CREATE TABLE s (id INT, a INT, b INT); CREATE TABLE t (x INT); CREATE TABLE u (x INT)"
ADD_A, ADD_B = "INSERT INTO t SELECT a FROM s", "INSERT INTO t SELECT b FROM s"
PUT_A, PUT_B = "INSERT OVERWRITE t SELECT a FROM s", "INSERT OVERWRITE t SELECT b FROM s"
MAKE_A, MAKE_B = "CREATE TABLE r AS SELECT a AS x FROM s", "CREATE TABLE r AS SELECT b AS x FROM s"
REMAKE = "DROP TABLE t", "CREATE TABLE t (x INT)"
MODEL = '/* {"app": "dbt", "node_id": "model.p.m"} */ '
TASK = f"SUBMIT TASK k SCHEDULE EVERY(INTERVAL 1 DAY) AS {ADD_B}"


def runs(days, *statements, at=0.1, user="etl", **fields):
    """The statements a quarter of an hour apart, from the time `at` of each day."""
    steps = list(enumerate(statements))
    return [event(sql, day + at + step / 96, user=user, **fields) for day in days for step, sql in steps]


def states(log, now, change="ALTER TABLE s DROP COLUMN b"):
    analysis = played(event(TABLES), *sorted(log, key=lambda one: one.time))
    answer = assess(analysis.store, Options(), None, [event(change)], Period(START + int(now * DAY)))
    assert answer.unchecked == []
    return {short(one.target): answer.states[one.job.id] for one in answer.breaks}


TEN = range(1, 11)
CURRENT = {
    "a silence within the period": (runs(TEN, ADD_B), 40, "active"),
    "a silence beyond it": (runs(TEN, ADD_B), 50, "dormant"),
    "a quarterly job": (runs([1, 92], ADD_B), 220, "active"),
    "a quarterly job that missed a run": (runs([1, 92], ADD_B), 240, "dormant"),
    "a yearly job beside a daily one": (
        runs([1, 366], ADD_B) + runs(range(300, 600, 9), ADD_A, user="x"),
        600,
        "active",
    ),
    "a job that keeps failing": (runs(TEN, ADD_B) + runs(range(11, 60), ADD_B, failed=True), 60, "active"),
    "a successor": (runs(TEN, ADD_B) + runs([11, 12], ADD_A), 12.5, "stopped"),
    "a successor since yesterday": (runs(TEN, ADD_B) + runs([11], ADD_A), 11.5, "active"),
    "a successor of a job that ran twice": (runs([1, 2], ADD_B) + runs(range(3, 9), ADD_A), 9, "active"),
    "another user's job": (runs(TEN, ADD_B) + runs(range(11, 20), ADD_A, user="ann"), 20, "active"),
    "a scheduled task that has not run again yet": (runs([1], TASK), 80, "active"),
    "a task with no schedule": (runs([1], f"SUBMIT TASK k AS {ADD_B}"), 80, "dormant"),
    "a companion": (runs(TEN, ADD_B) + runs(range(1, 20), ADD_A, at=0.2), 20, "active"),
    "a DELETE by the same user": (runs(TEN, ADD_B) + runs([15], "DELETE FROM t WHERE x < 0"), 20, "active"),
    "a model that moved": (
        runs(TEN, MODEL + ADD_B) + runs(range(11, 15), MODEL + "INSERT INTO u SELECT a FROM s"),
        15,
        "stopped",
    ),
}
RETIRED = {
    "an append under an overwrite": (runs(TEN, ADD_B, PUT_A), 11, "active"),
    "the same after two gaps": (runs(TEN, ADD_B) + runs(range(1, 14), PUT_A, at=0.2), 13.5, None),
    "an append that ran once": (runs([10], ADD_B, PUT_A), 10.5, None),
    "an edited overwrite": (runs(TEN, PUT_B) + runs([11], PUT_A), 11.2, None),
    "an edit after a TRUNCATE": (
        runs(TEN, "TRUNCATE TABLE t", ADD_B) + runs([11], "TRUNCATE TABLE t", ADD_A),
        11.2,
        None,
    ),
    "an edit that is undone": (runs([*TEN, 14], PUT_A) + runs([11, 12, 13], PUT_B), 14.2, None),
    "a new job between two runs of a weekly one": (
        runs([1, 8, 15, 22], PUT_A, at=0.2) + runs(range(17, 23), PUT_B),
        22.5,
        "active",
    ),
    "a repair by hand": (runs(TEN, PUT_B) + runs([10], PUT_A, at=0.5, user="ann"), 10.6, "active"),
    "overwrites that take turns": (runs(TEN, PUT_B, PUT_A), 11, "active"),
    "the same when the other is edited": (
        runs(TEN, PUT_B, PUT_A) + runs([11], PUT_B, f"{PUT_A} LIMIT 5"),
        12,
        "active",
    ),
    "a new version of a model": (runs(TEN, MODEL + ADD_B) + runs([11], MODEL + ADD_A), 11.2, None),
    "a model's full refresh": (
        runs(TEN, MODEL + ADD_B)
        + runs([10], MODEL + "DROP TABLE t", MODEL + "CREATE TABLE t AS SELECT a AS x FROM s", at=0.5),
        10.6,
        None,
    ),
    "a dropped target": (runs(TEN, ADD_B) + runs([10], "DROP TABLE t", at=0.5), 10.6, None),
    "a target that is made again": (runs(TEN, ADD_B) + runs([10], *REMAKE, at=0.5), 10.6, "active"),
    "the same, and refilled by hand": (
        runs(TEN, ADD_B) + runs([10], *REMAKE, ADD_A, at=0.5, user="ann"),
        10.6,
        "active",
    ),
    "the same, and given a first row": (
        runs(TEN, ADD_B) + runs([10], *REMAKE, "INSERT INTO t VALUES (1)", at=0.5),
        10.6,
        "active",
    ),
    "the same, with a companion that runs first": (
        runs(TEN, ADD_B) + runs(TEN, ADD_A, at=0.6) + runs([10], *REMAKE, at=0.5),
        10.7,
        "active",
    ),
    "the same for a new job": (runs(TEN, ADD_B) + runs([10], *REMAKE, ADD_A, at=0.5), 10.6, None),
    "a dropped task": (
        runs([1], TASK) + runs(TEN, ADD_B, at=0.2, source="TASK") + runs([10], "DROP TASK k", at=0.5),
        10.6,
        None,
    ),
    "a task dropped after an overwrite": (
        runs([1], TASK) + runs(TEN, ADD_B, at=0.2, source="TASK") + runs([10], PUT_A, "DROP TASK k", at=0.5),
        10.6,
        None,
    ),
    "a task that each run drops": (runs(TEN, TASK, "DROP TASK k"), 10.6, "active"),
}


@pytest.mark.parametrize(("log", "now", "state"), [*CURRENT.values(), *RETIRED.values()], ids=[*CURRENT, *RETIRED])
def test_the_state_of_a_job(log, now, state):
    assert states(log, now) == ({"t": state} if state else {})


@pytest.mark.parametrize(
    ("log", "now", "expected"),
    [
        (runs(TEN, MAKE_B, "DROP TABLE r"), 11, {"r": "active"}),
        (runs(TEN, MAKE_B, "DROP TABLE r"), 13, {}),
        (runs(TEN, MAKE_B, "DROP TABLE r") + runs([11], MAKE_A, "DROP TABLE r"), 11.5, {}),
        (runs(TEN, MAKE_A, "DROP TABLE r") + runs([11], MAKE_B, "DROP TABLE r"), 11.5, {"r": "active"}),
        (
            runs([1], MAKE_B) + runs(range(2, 11), "DROP TABLE r", MAKE_B) + runs([11], "DROP TABLE r"),
            11.11,
            {"r": "active"},
        ),
        (
            runs(TEN, "CREATE VIEW v AS SELECT b FROM s", "INSERT INTO u SELECT b FROM v", "DROP VIEW v"),
            11,
            {"v": "active", "u": "active"},
        ),
    ],
    ids=["a report", "one that has ended", "an edited one", "its edit", "between its DROP and its CREATE", "a view"],
)
def test_what_each_run_makes_anew(log, now, expected):
    assert states(log, now) == expected


def test_the_reader_of_a_table_that_is_being_rebuilt_is_checked():
    rebuilds = runs([1], "CREATE TABLE r AS SELECT * FROM s") + runs(
        range(2, 11), "DROP TABLE r", "CREATE TABLE r AS SELECT * FROM s"
    )
    log = rebuilds + runs(TEN, "INSERT INTO u SELECT b FROM r", at=0.5) + runs([11], "DROP TABLE r")
    assert states(log, 11.11) == {"u": "active"}


def test_a_staging_table_of_constants_breaks_nothing_by_its_absence():
    steps = ("CREATE TABLE r (x INT)", "INSERT INTO r VALUES (1)", "INSERT INTO u SELECT x FROM r", "DROP TABLE r")
    assert [job["broken_reason"] for job in played(event(TABLES), *runs(TEN, *steps)).to_dict()["jobs"]] == [None] * 2


def test_the_same_insert_of_constants_breaks_for_each_of_its_users():
    log = [event("INSERT INTO s (id, b) VALUES (1, 2)", day, user=user) for day, user in ((1, "ann"), (2, "bob"))]
    store, change = played(event(TABLES), *log).store, [event("ALTER TABLE s DROP COLUMN b")]
    answer = assess(store, Options(), None, change, Period(START + 2 * DAY))
    assert sorted(one.job.user for one in answer.breaks) == ["ann", "bob"]


def swaps(days, column):
    fill = f"INSERT INTO n SELECT {column} FROM s"
    return runs(days, "CREATE TABLE n LIKE t", fill, "ALTER TABLE t SWAP WITH n", "DROP TABLE n")


def test_a_pipeline_that_swaps_its_table_in_is_one_job_and_its_edit_ends_the_old_one():
    assert states(swaps(TEN, "b"), 10.5) == {"t": "active"}
    assert states(swaps(TEN, "b") + swaps([11], "a"), 11.5) == {}


def test_a_job_goes_on_after_a_single_swap_of_its_target():
    migration = ("CREATE TABLE n LIKE t", "INSERT INTO n SELECT * FROM t", "ALTER TABLE t SWAP WITH n", "DROP TABLE n")
    assert states(runs(TEN, ADD_B) + runs([10], *migration, at=0.5, user="ann"), 10.6) == {"t": "active"}


def test_a_table_that_each_run_makes_like_another_gets_its_new_columns():
    assert states(swaps(TEN, "b"), 10.5, "ALTER TABLE t ADD COLUMN y INT") == {"t": "active"}
    assert states(swaps(TEN, "b"), 10.5, "DROP TABLE t") == {}


@pytest.mark.parametrize(("days", "now", "reasons"), [(TEN, 11, ["template"]), ([10], 11, []), (TEN, 60, [])])
def test_the_drop_of_a_template_in_regular_use_is_not_safe(days, now, reasons):
    log = [event(f"CREATE TABLE events_202601{day:02} LIKE t", day) for day in days]
    store, period = played(event(TABLES), *log).store, Period(START + now * DAY)
    answer = assess(store, Options(), None, [event("DROP TABLE t")], period)
    assert [one.reason for one in answer.unchecked] == reasons


def dated_reports(days, column):
    made = ((day, f"r_202601{day:02}") for day in days)
    steps = (runs([day], f"CREATE TABLE {name} AS SELECT {column} FROM s", f"DROP TABLE {name}") for day, name in made)
    return [one for step in steps for one in step]


def test_the_latest_of_the_reports_with_a_date_in_their_name_stands_for_the_next():
    assert states(dated_reports(TEN, "b"), 11) == {"r_20260110": "active"}
    assert states(dated_reports(TEN, "b"), 13) == {}
    assert states(dated_reports([10], "b"), 11) == {}
    assert states(dated_reports(TEN, "b") + dated_reports([11], "a"), 11.5) == {}


HOOK_A, HOOK_B = (f"{MODEL}DELETE FROM t WHERE x IN (SELECT {column} FROM s)" for column in "ab")
HOOKS = {
    "two hooks": (runs(TEN, HOOK_B, HOOK_A), {"t": "active"}),
    "a weekly hook and a daily one": (runs([1, 8], HOOK_B) + runs(TEN, HOOK_A, at=0.2), {"t": "active"}),
    "an edited hook": (runs(range(1, 10), HOOK_B) + runs([10], HOOK_A), {}),
    "a model and its hook": (runs([10], MODEL + MAKE_B, f"{MODEL}DELETE FROM r WHERE x < 0"), {"r": "active"}),
}


@pytest.mark.parametrize(("log", "expected"), HOOKS.values(), ids=HOOKS)
def test_a_dbt_hook_takes_the_place_of_neither_its_model_nor_another_hook(log, expected):
    assert states(log, 10.5) == expected


@pytest.mark.parametrize("change", ["INSERT INTO u SELECT x + 1 FROM r", "INSERT INTO r SELECT a FROM s; DROP TABLE r"])
def test_a_change_may_use_a_table_that_is_absent_between_two_runs(change):
    assert states(runs(TEN, MAKE_B, "INSERT INTO u SELECT x FROM r", "DROP TABLE r"), 11, change) == {}
