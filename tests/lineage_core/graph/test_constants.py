"""Which literals formulas show, and which changes of a literal make a new version."""

import random

import pytest

from consumer.store import codec
from lineage_core.analysis import Analysis
from lineage_core.graph.state.history import job_versions, table_versions
from lineage_core.model.constants import formulas_agree
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver
from tests.lineage_core.graph.describing import event, played

TABLES = "CREATE TABLE s (id INT, a INT, d DATE, tag VARCHAR(9)); CREATE TABLE t (id INT, x INT)"
DBT = '/* {"node_id": "model.shop.t"} */ '
T = "default_catalog.db.t"


def daily(*statements, per_day=1):
    runs = (event(sql, 1 + number / per_day, connection="c") for number, sql in enumerate(statements))
    return played(event(TABLES, 0), *runs)


def formula(analysis):
    (edge,) = (edge for edge in analysis.to_dict()["column_edges"] if edge["target"] == f"{T}.x")
    return edge["expression"]


def stored(analysis):
    versions = [repr(version.lineage) for version in job_versions(analysis.store, T)]
    return " ".join([*versions, *map(codec.job_facts, analysis.store.all_jobs(T))])


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("a * 0.19", "a * 0.19"),
        ("-2 * a + (3)", "-2 * a + (3)"),
        ("a DIV 999999 + .5", "a DIV 999999 + .5"),
        ("a + 1234567", "a + ?"),
        ("round(a / 100, 2)", "round(a / 100, ?)"),
        ("if(a > 5, a * 2, -1)", "if(a > ?, a * 2, -?)"),
        ("a + '7'", "a + ?"),
        ("coalesce(a, 5) * 3", "coalesce(a, ?) * 3"),
    ],
)
def test_a_script_shows_short_numbers_that_are_operands_of_arithmetic(written, shown):
    assert formula(played(event(f"{TABLES}; INSERT INTO t SELECT id, {written} FROM s", logged=False))) == shown


def test_a_logged_number_shows_once_it_has_held_on_three_days_and_that_is_no_new_version():
    sql = "INSERT INTO t SELECT id, a * 0.19 FROM s"
    assert formula(daily(*[sql] * 40, per_day=24)) == "a * ?"
    analysis = daily(*[sql] * 3)
    assert (formula(analysis), len(job_versions(analysis.store, T))) == ("a * 0.19", 1)


@pytest.mark.parametrize(
    "statements",
    [
        [f"{DBT}INSERT INTO t SELECT id, a * 0.19 FROM s"],
        [f"BEGIN; {DBT}INSERT INTO t SELECT id, a * 0.19 FROM s; COMMIT"],
        ["BEGIN; INSERT INTO t SELECT id, a * 0.19 FROM s; COMMIT"] * 3,
        ["CREATE VIEW v AS SELECT id, a * 0.19 AS x FROM s; INSERT INTO t SELECT * FROM v"],
        [
            f"CREATE TABLE tmp_2026010{day} AS SELECT id, a * 0.19 AS x FROM s; "
            f"INSERT INTO t SELECT * FROM tmp_2026010{day}; DROP TABLE tmp_2026010{day}"
            for day in range(3)
        ],
    ],
)
def test_constants_show_through_views_scratch_tables_and_transactions(statements):
    assert formula(daily(*statements)) == "a * 0.19"


@pytest.mark.parametrize("per_day", [1, 24])
def test_an_applications_amounts_are_never_stored(per_day):
    amounts = [str(731_001 + 7 * number) for number in range(100)]
    analysis = daily(*(f"UPDATE t SET x = s.a - {one} FROM s WHERE s.id = t.id" for one in amounts), per_day=per_day)
    assert formula(analysis) == "s.a - ?"
    assert [one for one in amounts if one in stored(analysis)] == []
    assert len(job_versions(analysis.store, T)) == 1


def test_an_application_that_sent_one_amount_for_days_does_not_give_the_next_away():
    analysis = daily(*(f"UPDATE t SET x = id - {amount} WHERE id = 1" for amount in [100] * 5 + [731001, 731002]))
    assert "73100" not in stored(analysis)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a * 0.19 FROM s", "a * 0.21 FROM s"),
        ("a FROM s WHERE tag IN ('x', 'paid')", "a FROM s WHERE tag IN ('x', 'open')"),
    ],
)
def test_a_changed_constant_is_a_new_version_of_the_same_job_and_so_is_its_undoing(before, after):
    analysis = daily(*(f"INSERT INTO t SELECT id, {rest}" for rest in [before] * 5 + [after] + [before] * 5))
    versions = job_versions(analysis.store, T)
    assert (len(versions), len({version.job_id for version in versions})) == (3, 1)
    assert "paid" not in stored(analysis)


@pytest.mark.parametrize(
    "condition", ["d = '2026-02-{:02}'", "id > 202602{:02}", "id < {}", "tag IN ('a', 'b', 'c{}')"]
)
def test_parameters_make_no_version(condition):
    analysis = daily(*(f"INSERT INTO t SELECT id, a FROM s WHERE {condition.format(day)}" for day in range(1, 28)))
    assert len(job_versions(analysis.store, T)) == 1


def test_a_date_that_moves_once_a_month_is_a_parameter():
    months = (f"INSERT INTO t SELECT id, a FROM s WHERE d >= '2026-0{1 + day // 10}-01'" for day in range(30))
    assert len(job_versions(daily(*months).store, T)) == 1


@pytest.mark.parametrize(
    ("values", "versions"), [("'a', 'b'", 1), ('"b", "a"', 1), ("'a', 'c'", 2), ("'a', 'b', 'c'", 2)]
)
def test_a_view_changes_with_the_values_of_its_list(values, versions):
    view = "CREATE OR REPLACE VIEW v AS SELECT id FROM s WHERE tag IN ({})"
    analysis = daily(view.format("'a', 'b'"), view.format(values))
    assert len(table_versions(analysis.store, "default_catalog.db.v")) == versions


def test_a_generated_column_shows_its_constants():
    analysis = played(event("CREATE TABLE g (a INT, b BIGINT AS a * 12)"))
    assert analysis.store.table("default_catalog.db.g").schema[1].generated == "a * 12"


@pytest.mark.parametrize(
    ("one", "other", "agree"),
    [
        ("a * ? + b + c…", "a * 0.19 + b…", True),
        ("a * ? + b * ? + c…", "a * 0.19 + b * 0.…", True),
        ("a + b + c…", "a - b + c…", False),
        ("a * ? + b + c…", "a * 0.19 - b…", False),
        ("a * 2 + b + c…", "a * 3 + b + c…", False),
    ],
)
def test_formulas_that_were_cut_are_compared_as_far_as_both_go(one, other, agree):
    assert formulas_agree(one, other) is agree


@pytest.mark.parametrize("seed", range(30))
def test_marks_kept_from_the_last_run_are_those_that_a_fresh_look_gives(seed):
    rng = random.Random(seed)
    form = rng.choice(
        [
            "INSERT INTO t SELECT a * {} FROM s WHERE b > {} AND c IN ({})",
            "UPDATE t SET a = a * {} WHERE a > {} AND a IN ({})",
            "CREATE OR REPLACE VIEW v AS SELECT a * {} AS a FROM s WHERE b > {} AND c IN ({})",
        ]
    )
    choices = ["19", "21", "7"], ["19", "21", "20260105", "20260106"], ["1, 2", "2, 1", "1, 3", "1", "20260105, 2"]
    analyses = [Analysis(Options(), Resolver(Options(), cache=cache)) for cache in (True, False)]
    values, day, changing = [one[0] for one in choices], 1.0, [rng.choice([0, 0.05, 0.5]) for _ in choices]
    for analysis in analyses:
        analysis.apply([event("CREATE TABLE s (a INT, b INT, c INT); CREATE TABLE t (a INT)")])
    for _ in range(40):
        values = [rng.choice(choices[at]) if rng.random() < changing[at] else old for at, old in enumerate(values)]
        day += rng.choice([0.01, 0.01, 0.01, 0.01, 1, 1, 8, -0.9])
        run = event('/* {"node_id": "model.a.t"} */ ' * (rng.random() < 0.1) + form.format(*values), day=day)
        for analysis in analyses:
            analysis.apply([run])
        kept, fresh = ((vars(one.store)["_literals"], vars(one.store)["_incoming"]) for one in analyses)
        assert kept == fresh
