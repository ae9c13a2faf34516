"""Failed runs, broken jobs, and the notes that unreadable statements leave."""

import pytest

from lineage_core.graph.handlers.unreadable import MAX_COPIES
from lineage_core.model.events import Snapshot, Status
from lineage_core.model.lineage import ColumnSpec
from lineage_core.model.options import DAY
from lineage_core.model.problems import Code, Problem
from tests.lineage_core.graph.describing import START, arrows, event, played, short

TABLES = "CREATE TABLE s (id INT, a INT, b INT); CREATE TABLE r (id INT, c INT); CREATE TABLE t (x INT, y INT)"
FILL = "INSERT INTO t SELECT a, b FROM s WHERE id > 5"
MODEL = '/* {"app": "dbt", "node_id": "model.shop.m"} */ '
BUILD = f"{MODEL}CREATE TABLE m__dbt_tmp AS SELECT a FROM s; {MODEL}ALTER TABLE m__dbt_tmp RENAME m"


def after(*steps):
    return played(*(event(sql, day) for day, sql in enumerate((TABLES, *steps))))


def jobs(analysis):
    store = analysis.store
    return {short(key): job for key in list(store.tables) for job in store.incoming(key).current_jobs()}


def broken(analysis):
    return {target for target, job in jobs(analysis).items() if job.broken_reason}


def failure(sql, day=50, **fields):
    return event(sql, day, failed=True, error="ANALYSIS_ERR", **fields)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([FILL, "ALTER TABLE s DROP COLUMN id"], {"t"}),
        ([FILL, "ALTER TABLE s RENAME COLUMN b TO z"], {"t"}),
        ([FILL, "ALTER TABLE t ADD COLUMN z INT"], {"t"}),
        ([FILL, "ALTER TABLE t RENAME COLUMN y TO z"], set()),
        ([FILL, "ALTER TABLE s RENAME s2"], {"t"}),
        ([FILL, "ALTER TABLE s SWAP WITH r"], {"t"}),
        ([FILL, "DROP TABLE s"], {"t"}),
        ([FILL, "DROP TABLE s", "RECOVER TABLE s"], set()),
        ([FILL, "DROP TABLE s", "CREATE TABLE s (id INT, a INT, b INT)"], set()),
        ([FILL, "DROP TABLE s", "CREATE TABLE s (id INT, a INT)"], {"t"}),
        ([FILL, "DROP TABLE s", "INSERT INTO s SELECT 1, 2, c FROM r"], set()),
        ([FILL, "ALTER TABLE s DROP COLUMN b", "INSERT OVERWRITE t SELECT a, a FROM s"], set()),
        ([FILL, "ALTER TABLE s DROP COLUMN b", FILL], set()),
        (["CREATE TABLE mart.m AS SELECT a FROM s", "DROP DATABASE db"], {"mart.m"}),
        (["INSERT INTO t SELECT a, c FROM s JOIN r USING (id)", "ALTER TABLE r ADD COLUMN a INT"], {"t"}),
        (["INSERT INTO t WITH idle AS (SELECT * FROM r) SELECT a, b FROM s", "DROP TABLE r"], {"t"}),
        (["CREATE TABLE m AS WITH w AS (SELECT * FROM s) SELECT a FROM w", "ALTER TABLE s DROP COLUMN b"], set()),
        (["CREATE VIEW v AS WITH w AS (SELECT * FROM s) SELECT a FROM w", "ALTER TABLE s DROP COLUMN b"], {"v"}),
        (["CREATE VIEW v AS SELECT * FROM r UNION SELECT * FROM t", "ALTER TABLE r ADD COLUMN z INT"], set()),
        (["INSERT INTO t SELECT a, b FROM unseen", "ALTER TABLE unseen DROP COLUMN b"], {"t"}),
        (["INSERT INTO t SELECT a, z FROM s", "ALTER TABLE s DROP COLUMN b"], set()),
        ([BUILD, "ALTER TABLE s DROP COLUMN a"], {"m"}),
        ([BUILD, "ALTER TABLE s DROP COLUMN b"], set()),
        ([BUILD, "CREATE TABLE n AS SELECT a FROM m", "ALTER TABLE m RENAME m__dbt_backup", BUILD], set()),
        (
            [
                "CREATE TEMPORARY TABLE w AS SELECT * FROM r; INSERT INTO t SELECT * FROM w",
                "ALTER TABLE r ADD COLUMN z INT",
            ],
            {"t"},
        ),
    ],
)
def test_which_jobs_a_change_breaks(steps, expected):
    assert broken(after(*steps)) == expected


def test_a_break_passes_through_views_and_so_does_its_mend():
    views = "CREATE VIEW v AS SELECT a, b FROM s; CREATE VIEW w AS SELECT a FROM v; CREATE TABLE m AS SELECT a FROM w"
    analysis = after(views, "CREATE TABLE n AS SELECT a FROM m", "ALTER TABLE s DROP COLUMN b")
    assert broken(analysis) == {"v", "w", "m"}
    assert (jobs(analysis)["m"].broken_at, jobs(analysis)["v"].broken_reason) == (
        START + 3 * DAY,
        "db.s has no column `b`",
    )
    analysis.apply([event("ALTER VIEW v AS SELECT a FROM s", 9)])
    assert not broken(analysis)


def test_the_reason_names_the_table_that_lost_the_column():
    analysis = after("INSERT INTO t SELECT a, c FROM s JOIN r USING (id)", "ALTER TABLE r DROP COLUMN c")
    assert jobs(analysis)["t"].broken_reason == "db.r has no column `c`"


INCREMENT = f"{MODEL}CREATE TABLE m__dbt_tmp AS SELECT a FROM s; {MODEL}INSERT INTO m SELECT a FROM m__dbt_tmp"
MENDED = f"DROP TABLE IF EXISTS m__dbt_tmp; {INCREMENT.replace('SELECT a FROM s', 'SELECT b AS a FROM s')}"


@pytest.mark.parametrize(
    ("steps", "kinds"),
    [
        ([BUILD, INCREMENT, "ALTER TABLE s DROP COLUMN a"], ["insert"]),
        ([BUILD, "ALTER TABLE s DROP COLUMN a"], ["ctas"]),
        ([BUILD, "ALTER TABLE s DROP COLUMN a", MENDED], []),
    ],
)
def test_an_incremental_model_is_broken_once_and_mended_by_any_run(steps, kinds):
    assert [job["kind"] for job in after(*steps).to_dict()["jobs"] if job["broken_reason"]] == kinds


def test_a_late_change_does_not_break_a_job_that_has_run_since():
    assert not broken(played(event(TABLES), event(FILL, 5), event("ALTER TABLE t ADD COLUMN z INT", 2)))


def test_a_snapshot_mends_a_job_when_the_log_missed_the_column_coming_back():
    analysis = after(FILL, "ALTER TABLE s DROP COLUMN b")
    schema = tuple(map(ColumnSpec, ["id", "a", "b"]))
    snapshot = Snapshot(catalog="default_catalog", database="db", name="s", kind="table", schema=schema)
    analysis.graph.learn([snapshot], START + 9 * DAY, repair_drift=True)
    assert not broken(analysis)


def test_a_failure_counts_once_and_changes_nothing_else():
    analysis, failed = after(FILL), failure(FILL.replace("5", "6"))
    analysis.apply([failed, failed, failure("INSERT OVERWRITE t SELECT id, c FROM r"), failure("INSERT INTO t SELEC")])
    job, graph = jobs(analysis)["t"], analysis.to_dict()
    assert (job.runs, job.failures, job.last_failed_at, job.last_error) == (1, 1, failed.time, "ANALYSIS_ERR")
    assert (arrows(graph), len(graph["jobs"]), graph["problems"]) == ({"s -> t"}, 1, [])


def test_a_failure_before_the_job_was_known_is_not_counted_by_a_replay():
    log = [event(TABLES), failure(FILL, 1), event(FILL, 1)]
    assert jobs(played(*log, *log))["t"].failures == 0


@pytest.mark.parametrize(
    ("steps", "failed", "expected"),
    [
        ([FILL, "ALTER TABLE s DROP COLUMN b"], failure(FILL), {"t"}),
        ([FILL], failure(FILL, database="staging"), set()),
        ([FILL], failure(f"USE db; {FILL}", database="staging"), {"t"}),
        ([BUILD], failure(f"{MODEL}CREATE TABLE m__dbt_tmp AS SELECT edited FROM s"), {"m"}),
        (
            ["CREATE TABLE new AS SELECT a, b FROM s; ALTER TABLE t SWAP WITH new; DROP TABLE new"],
            failure("CREATE TABLE new AS SELECT a, b FROM s"),
            {"t"},
        ),
        (
            ["CREATE MATERIALIZED VIEW mv REFRESH ASYNC AS SELECT a FROM s"],
            failure("insert overwrite `mv` SELECT `db`.`s`.`a` FROM `db`.`s`", source="MV"),
            {"mv"},
        ),
        ([FILL, "DELETE FROM r WHERE c < 0"], failure(f"{FILL}; DELETE FROM r WHERE c < 0"), {"r"}),
        (
            [FILL, "DELETE FROM r WHERE c < 0", "ALTER TABLE s DROP COLUMN b"],
            failure(f"{FILL}; DELETE FROM r WHERE c < 0"),
            {"t"},
        ),
    ],
)
def test_which_job_a_failure_belongs_to(steps, failed, expected):
    analysis = after(*steps)
    analysis.apply([failed])
    assert {target for target, job in jobs(analysis).items() if job.failures} == expected


BAD = "INSERT INTO t SELECT a, 'private' FROM other.s WHERE (((b"


def test_an_unreadable_statement_is_noted_on_the_tables_that_it_names_until_it_is_retried():
    analysis = after()
    [outcome] = analysis.apply([event(BAD, 3, key="k", user="etl")])
    [note] = analysis.store.markers_on("default_catalog.other.s")
    assert outcome.status is Status.UNREADABLE
    assert {short(key) for key in note.tables} == {"t", "other.s"}
    assert (note.data["code"], note.data["user"], note.data["at"]) == ("syntax_error", "etl", START + 3 * DAY)
    assert "private" not in str(note)
    analysis.graph.forget_unreadable("k")
    assert not analysis.store.markers_on("default_catalog.db.t")


def test_a_job_that_is_never_readable_leaves_only_its_newest_notes():
    analysis = after()
    analysis.graph.note_unreadable("cut", FILL, Problem(Code.TRUNCATED, "cut"), START, "default_catalog", "db")
    analysis.apply([event(BAD, day) for day in range(1, 30)])
    times = sorted(note.data["at"] for note in analysis.store.markers_on("default_catalog.db.t"))
    assert times == [START + day * DAY for day in (0, *range(30 - MAX_COPIES, 30))]
