"""What a job keeps of its runs and its statements."""

from dataclasses import replace

import pytest

from consumer.store.migrations.resolving.jobs import JobUpgrader
from lineage_core.model.options import DAY, Options
from lineage_core.model.runs import UNKNOWN_COST, Cost, total_cost
from lineage_core.resolution.resolver import Resolver
from tests.lineage_core.graph.describing import START, arrows, event, played, short

TABLES = "CREATE TABLE s (a INT, b INT); CREATE TABLE t (x INT); CREATE TABLE spare (x INT)"
ADD = "INSERT INTO t SELECT a FROM s WHERE b > 7"
DBT_RUN = (
    "CREATE TABLE t__dbt_tmp AS SELECT a AS x FROM s; ALTER TABLE t RENAME t__dbt_backup;"
    "ALTER TABLE t__dbt_tmp RENAME t; DROP TABLE t__dbt_backup"
)
THROUGH_SCRATCH = (
    "CREATE TEMPORARY TABLE pad AS SELECT a FROM s WHERE b > 7; INSERT INTO t SELECT a FROM pad; DROP TABLE pad"
)


def only_job(analysis, table="t"):
    (job,) = analysis.store.incoming(f"default_catalog.db.{table}").current_jobs()
    return job


def daily(sql, days):
    return played(event(TABLES), *(event(sql, day) for day in days))


@pytest.mark.parametrize(
    "sql",
    [
        ADD,
        DBT_RUN,
        THROUGH_SCRATCH,
        "DROP TABLE t; CREATE TABLE t AS SELECT a FROM s",
        "INSERT OVERWRITE spare SELECT a FROM s; ALTER TABLE t SWAP WITH spare",
        "DELETE FROM t WHERE x < 7",
    ],
)
def test_each_run_counts_once(sql):
    job = only_job(daily(sql, range(1, 7)))
    assert (job.runs, job.usual_interval) == (6, DAY)


def test_a_submitted_task_and_its_run_are_one_run():
    assert only_job(played(event(TABLES), event(f"SUBMIT TASK AS {ADD}", 1), event(ADD, 1.1, source="TASK"))).runs == 1


def test_an_outage_and_a_retry_do_not_move_the_usual_interval():
    assert only_job(daily(ADD, [1, 2, 3, 30, 30.01, 31.01, 32.01])).usual_interval == pytest.approx(DAY)


def test_a_job_keeps_the_statements_that_fill_its_scratch_tables_without_their_literals():
    filling, own = only_job(daily(THROUGH_SCRATCH, [1, 2])).lineage.statements
    assert (short(filling.target), short(own.target)) == ("pad", "t")
    assert "7" not in filling.sql
    assert [column.name for column in own.scratch_schemas[filling.target]] == ["a"]


@pytest.mark.parametrize("change", ["DROP COLUMN b", "RENAME COLUMN b TO z"])
def test_a_job_still_uses_a_column_that_has_gone(change):
    job = only_job(played(event(TABLES), event(ADD, 1), event(f"ALTER TABLE s {change}", 2)))
    assert {column for _, column in job.lineage.uses} == {"a", "b"}


def test_a_constant_variable_does_not_change_a_jobs_id():
    sql = "INSERT INTO t SELECT a * @rate FROM s"
    assert only_job(daily(f"SET @rate = 2; SET @other = @rate; {sql}", [1])).id == only_job(daily(sql, [1])).id


def test_work_tables_named_for_their_run_make_one_job_unless_the_graph_has_the_old_default():
    run = "CREATE TABLE db.{0} AS SELECT a FROM s; INSERT INTO t SELECT a FROM db.{0}; DROP TABLE db.{0}"
    log = [event(TABLES), *(event(run.format(f"tmp_t_2026010{day}"), day) for day in (1, 2))]
    assert only_job(played(*log)).runs == 2
    assert "tmp_t_20260101 -> t" in arrows(played(*log, scratch_tables=("*__dbt_tmp*",)).to_dict())


def test_an_excluded_table_does_not_hide_the_problems_of_one_with_a_longer_name():
    sql = "CREATE TABLE u AS SELECT o.a, n.b FROM orders o, orders_v2 n"
    (problem,) = played(event(sql), exclude_tables=("orders",)).to_dict()["problems"]
    assert "orders_v2" in problem["message"]


def test_a_stop_does_not_reach_a_later_create():
    load = "CREATE ROUTINE LOAD feed ON t FROM KAFKA ('kafka_topic' = 'taps')"
    analysis = played(event(TABLES), event("STOP ROUTINE LOAD FOR feed", 1), event(load, 2))
    assert arrows(analysis.to_dict()) == {"kafka://taps -> t"}


@pytest.mark.parametrize(
    ("sql", "table", "is_filled"),
    [
        (ADD, "t", True),
        (DBT_RUN, "t", True),
        ("CREATE VIEW v AS SELECT a + 1 AS x FROM s", "v", True),
        ("INSERT INTO t SELECT a FROM unknown", "t", True),
        (THROUGH_SCRATCH, "t", False),
        ("CREATE TABLE u AS SELECT * FROM s; ALTER TABLE s ADD COLUMN c INT", "u", False),
    ],
)
def test_a_job_from_format_1_is_filled_in_only_where_its_sql_gives_the_same_edges(sql, table, is_filled):
    analysis = daily(sql, [1])
    job, store = only_job(analysis, table), analysis.store
    key = f"default_catalog.db.{table}"
    store.incoming(key).put_job(job._replace(lineage=replace(job.lineage, uses=frozenset(), statements=())))

    JobUpgrader(store, Resolver(Options()))(store.table(key))

    filled = only_job(analysis, table)
    assert filled.uses_unknown == (not is_filled)
    assert filled.lineage.uses == (job.lineage.uses if is_filled else frozenset())


@pytest.mark.parametrize(
    "steps",
    [
        [ADD, "SELECT 1"],
        [THROUGH_SCRATCH],
        THROUGH_SCRATCH.split(";"),
        DBT_RUN.split(";"),
        ["BEGIN", ADD, "COMMIT"],
        [
            "CREATE TABLE one__dbt_tmp AS SELECT a FROM s",
            "CREATE TABLE two__dbt_tmp AS SELECT a FROM one__dbt_tmp",
            "INSERT INTO t SELECT a FROM two__dbt_tmp",
            "INSERT INTO spare SELECT a FROM two__dbt_tmp",
            "DROP TABLE one__dbt_tmp; DROP TABLE two__dbt_tmp",
        ],
    ],
)
def test_a_job_pays_once_for_each_of_its_steps(steps):
    paid = [sql for sql in steps if "FROM" in sql and "spare" not in sql]
    cost = {True: Cost(2_000_000, 10), False: UNKNOWN_COST}
    runs = [event(sql, day + at / 100, cost=cost[sql in paid]) for day in (1, 2, 3) for at, sql in enumerate(steps)]
    analysis = played(event(TABLES), *runs)
    days = only_job(analysis).stats.days(START + 2 * DAY)
    assert total_cost(day.cost for day in days) == Cost(4_000_000 * len(paid), 20 * len(paid), None)
    for job in analysis.store.incoming("default_catalog.db.spare").current_jobs():
        assert job.stats.kept_cost() == UNKNOWN_COST


def test_a_day_says_in_which_hours_a_run_replaced_the_rows():
    analysis = played(event(TABLES), event(ADD, 1), event(ADD, 2), event(f"TRUNCATE TABLE t; {ADD}", 3), event(ADD, 4))
    assert [day.replaced == day.hours for day in only_job(analysis).stats.days()] == [True, False, True, False]


def test_a_run_lasts_from_its_first_step_until_its_rows_are_in_place():
    steps = ["CREATE TABLE __temp_a AS SELECT a FROM s", "CREATE TABLE t__dbt_tmp AS SELECT a FROM __temp_a"]
    steps.append("ALTER TABLE t SWAP WITH t__dbt_tmp")
    analysis = played(event(TABLES), *(event(sql, day) for sql, day in zip(steps, (1, 2, 4), strict=True)))
    (day,) = only_job(analysis).stats.days()
    assert (day.longest, day.delay) == (DAY, 2 * DAY)


def test_a_statement_of_a_batch_may_have_run_at_any_time_within_it():
    batch = event(f"{ADD}; INSERT INTO spare SELECT b FROM s", 1, cost=Cost(milliseconds=9000))
    (day,) = only_job(played(event(TABLES), batch)).stats.days()
    assert (day.longest, day.cost.milliseconds) == (9000, 4500)
