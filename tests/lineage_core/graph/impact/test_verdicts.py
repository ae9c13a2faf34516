"""What StarRocks accepts: the jobs that no longer fit, the hazards, and what the change redefines."""

import pytest

from consumer.render.answers import render_answer
from consumer.render.impact import impact_outline
from lineage_core.graph.jobs.recheck import Recheck
from tests.lineage_core.graph.describing import event, short
from tests.lineage_core.graph.impact.asking import ask, broken, changed, hazards

S = "CREATE TABLE s (id INT, a INT, b INT, w VARCHAR(9)) DUPLICATE KEY (id)"
T = "CREATE TABLE t (id INT, x INT, y INT) DUPLICATE KEY (id)"
FED = ["INSERT INTO s (id) VALUES (1)"]
REMAKE = "DROP TABLE t; CREATE TABLE t (id INT, {})"
MOVE_X, MOVE_A = "ALTER TABLE t MODIFY COLUMN x INT AFTER y", "ALTER TABLE s MODIFY COLUMN a INT AFTER b"
COPY = "CREATE TABLE n (id INT, a INT, b INT, {}; INSERT INTO n SELECT * FROM k; ALTER TABLE k SWAP WITH n"
WIDEN = "ALTER TABLE s MODIFY COLUMN a BIGINT"
FILES = "INSERT INTO FILES ('path' = 's3://out/', 'format' = '{}') SELECT * FROM s"
BY_DAY = """CREATE TABLE p (id INT, day DATE) DUPLICATE KEY (id) PARTITION BY RANGE (day) (
    PARTITION p25 VALUES LESS THAN ('2026-01-01'), PARTITION p20260101 VALUES LESS THAN ('2026-01-02'))"""
RANKED = "SELECT id, rank() OVER (PARTITION BY day ORDER BY id), 2 FROM p"
VIEWS = [
    "CREATE MATERIALIZED VIEW m PARTITION BY day REFRESH ASYNC AS SELECT day, id FROM p",
    "CREATE MATERIALIZED VIEW top REFRESH ASYNC AS SELECT count(*) AS n FROM m",
]


@pytest.mark.parametrize(
    ("job", "change", "found"),
    [
        ("INSERT INTO t SELECT id, a, b FROM s", MOVE_X, "misplaced:t"),
        ("INSERT INTO t (id, x, y) SELECT id, a, b FROM s", MOVE_X, ""),
        ("INSERT INTO t VALUES (1, 2, 3)", MOVE_X, "misplaced:t"),
        ("INSERT INTO t SELECT id, a, b FROM s", "ALTER TABLE t RENAME COLUMN x TO z", ""),
        (
            "INSERT INTO t SELECT id, a, b FROM s",
            "ALTER TABLE t DROP COLUMN x; ALTER TABLE t ADD COLUMN x INT",
            "misplaced:t",
        ),
        ("INSERT INTO t SELECT * EXCLUDE (w) FROM s", MOVE_A, "misplaced:t"),
        ("CREATE TABLE c AS SELECT * FROM s", MOVE_A, ""),
        (FILES.format("csv"), MOVE_A, "misplaced:s3://out/"),
        (FILES.format("parquet"), MOVE_A, ""),
        (FILES.format("csv"), "ALTER TABLE s ADD COLUMN z INT", ""),
        ("INSERT INTO t SELECT id, a, b FROM s", WIDEN, "narrower:t.x"),
        ("CREATE VIEW v AS SELECT id, a FROM s; INSERT INTO t SELECT id, 0, a FROM v", WIDEN, "narrower:t.y"),
        ("INSERT INTO t SELECT id, a + 1, count(a) FROM s GROUP BY 1, 2", WIDEN, ""),
        ("INSERT INTO t SELECT id, a, b FROM s", f"{WIDEN}; ALTER TABLE t MODIFY COLUMN x BIGINT", ""),
        (
            "INSERT INTO t SELECT id, a, b FROM s",
            REMAKE.format("x ARRAY<INT>, y SMALLINT"),
            "uncastable:t.x narrower:t.y",
        ),
        ("INSERT INTO t SELECT id, a, b FROM s", "INSERT INTO t SELECT id, a / 2, b FROM s", "narrower:t.x"),
    ],
)
def test_hazards(job, change, found):
    answer = ask(change, S, T, *FED, job)
    assert (hazards(answer), broken(answer)) == (found, "")
    assert (answer["verdict"] == "breaks") == any(kind in found for kind in ("misplaced", "uncastable"))


def test_a_table_that_is_made_each_night_passes_a_wider_type_on():
    pipeline = [
        "DROP TABLE IF EXISTS c",
        "CREATE TABLE c AS SELECT id, a FROM s",
        "INSERT INTO t SELECT id, a, 0 FROM c",
    ]
    nights = [event(sql, night + step / 100) for night in (-2, -1, 0) for step, sql in enumerate(pipeline)]
    assert hazards(ask(WIDEN, event(S, -3), event(T, -3), *nights, *FED)) == "narrower:t.x"


def test_a_new_type_that_cannot_be_followed_is_a_caveat():
    answer = ask(WIDEN, S, T, *FED, "INSERT INTO t SELECT id, ours(a), b FROM s")
    assert [(caveat["code"], short(caveat["table"])) for caveat in answer["caveats"]] == [("types_not_checked", "t")]


@pytest.mark.parametrize(
    ("jobs", "change", "breaks"),
    [
        (["INSERT INTO t (id, x) VALUES (1, 2)"], REMAKE.format("x INT, y INT NOT NULL"), "t"),
        (["INSERT INTO t (id, x) VALUES (1, 2)"], REMAKE.format("x INT, y INT NOT NULL DEFAULT '0'"), ""),
        (["INSERT INTO t VALUES (1, 2, 3)"], REMAKE.format("x MAP<INT, INT>, y INT"), "t"),
        (["CREATE TABLE c DISTRIBUTED BY HASH (b) AS SELECT * FROM s"], "ALTER TABLE s DROP COLUMN b", "c"),
        (["INSERT INTO p PARTITION (p25) SELECT id, w FROM s"], "ALTER TABLE p RENAME PARTITION p25 old", "p"),
        (["INSERT INTO t SELECT id, 1, 2 FROM p PARTITION (p25)"], "ALTER TABLE p DROP PARTITION p25", "t"),
        (["INSERT INTO t SELECT id, 1, 2 FROM p PARTITION (p25)"], "ALTER TABLE p DROP PARTITION p20260101", ""),
        (["INSERT INTO p PARTITION (p20260101) SELECT id, w FROM s"], "ALTER TABLE p DROP PARTITION p20260101", ""),
        (["DELETE FROM p PARTITION (p20260101) WHERE id = 1"], "DROP TABLE p; CREATE TABLE p (id INT, day DATE)", "p"),
        ([f"INSERT INTO t {RANKED} PARTITION (p25)"], "ALTER TABLE p DROP PARTITION p25", "t"),
        ([f"INSERT INTO t {RANKED}"], "ALTER TABLE p DROP PARTITION p25", ""),
        (VIEWS, "DROP TABLE p; CREATE TABLE p (id INT, day DATE)", "m top"),
        (VIEWS, f"DROP TABLE p; {BY_DAY}", ""),
        (VIEWS, "ALTER MATERIALIZED VIEW m INACTIVE", "top"),
        (VIEWS, "ALTER MATERIALIZED VIEW m INACTIVE; ALTER MATERIALIZED VIEW m ACTIVE", ""),
    ],
)
def test_jobs_that_no_longer_fit(jobs, change, breaks):
    assert broken(ask(change, S, T, BY_DAY, *jobs)) == breaks


def test_a_query_breaks_with_the_partition_that_it_names():
    query = event("SELECT id FROM p PARTITION (p25)", 1.5, is_query=True, user="bi")
    assert [reader["breaks"] for reader in ask("ALTER TABLE p DROP PARTITION p25", BY_DAY, query)["readers"]] == [True]


@pytest.mark.parametrize(
    ("change", "tables"),
    [
        ("TRUNCATE TABLE s", "of_a of_b s"),
        ("DELETE FROM s WHERE id = 1", "of_a of_b s"),
        (f"DROP TABLE s; {S}", "of_a of_b s"),
        ("CREATE TABLE n LIKE s; ALTER TABLE s SWAP WITH n", "of_a of_b s"),
        ("CREATE TABLE n LIKE s; INSERT INTO n SELECT * FROM s; ALTER TABLE s SWAP WITH n", ""),
        ("CREATE TABLE n LIKE s; INSERT INTO n SELECT * FROM s LIMIT 9; ALTER TABLE s SWAP WITH n", "of_a of_b s"),
        ("CREATE TABLE n LIKE s; INSERT INTO n SELECT id, a, 0, w FROM s; ALTER TABLE s SWAP WITH n", "of_b s"),
        ("CREATE TABLE n PRIMARY KEY (id) AS SELECT * FROM s; ALTER TABLE s SWAP WITH n", "of_a of_b s"),
        ("ALTER TABLE s MODIFY COLUMN a VARCHAR(20)", "of_a s"),
        ("ALTER TABLE s RENAME COLUMN a TO z; ALTER TABLE s RENAME COLUMN b TO a", "of_a s"),
        (WIDEN, ""),
    ],
)
def test_a_change_that_gives_a_table_other_contents_needs_a_review(change, tables):
    answer = ask(change, S, *FED, *(f"CREATE VIEW of_{name} AS SELECT {name} FROM s" for name in "ab"))
    assert " ".join(sorted(changed(answer))) == tables
    assert (answer["verdict"] == "safe") == (not tables)


@pytest.mark.parametrize(
    ("table", "change", "verdict"),
    [
        ("g BIGINT AS a + 1)", "ALTER TABLE k MODIFY COLUMN g BIGINT AS a + 2", "review"),
        ("g STRING AS concat(a, 'x'))", "ALTER TABLE k MODIFY COLUMN g STRING AS concat(a, 'y')", "review"),
        ("g STRING AS concat(a, 'x'))", "ALTER TABLE k RENAME COLUMN b TO z", "safe"),
        ("g INT SUM) AGGREGATE KEY (id, a, b)", "ALTER TABLE k DROP COLUMN b", "review"),
        ("g INT) PRIMARY KEY (id)", COPY.format("g INT) DUPLICATE KEY (id)"), "review"),
        ("g INT) PRIMARY KEY (id)", COPY.format("g INT) UNIQUE KEY (id)"), "safe"),
        ("g INT DEFAULT '1')", COPY.format("g INT DEFAULT '2')"), "review"),
    ],
)
def test_a_table_that_computes_or_merges_in_another_way_needs_a_review(table, change, verdict):
    setup = f"CREATE TABLE k (id INT, a INT, b INT, {table}", "INSERT INTO k (id) VALUES (1)"
    assert ask(change, *setup)["verdict"] == verdict


def test_a_new_formula_is_shown_with_the_old_and_no_other_literal():
    view = "VIEW v AS SELECT id, a * {} AS tax FROM s WHERE w = '{}'"
    answer = ask(f"ALTER {view.format(0.21, 'new')}", S, f"CREATE {view.format(0.19, 'secret')}")
    rows, tax = answer["redefined"]
    assert (rows["column"], tax["before"], tax["after"]) == (None, "a * 0.19", "a * 0.21")
    assert "secret" not in str(answer)


def test_a_long_answer_is_short_as_text_with_regular_jobs_first():
    once = [f"CREATE TABLE copy_{n} AS SELECT a FROM s" for n in range(40)]
    nightly = [event("INSERT OVERWRITE t SELECT id, a, b FROM s", day) for day in (1.5, 1.6)]
    views = [f"CREATE VIEW over_{n} AS SELECT a FROM copy_{n}" for n in range(40)]
    answer = ask("ALTER TABLE s DROP COLUMN a", S, T, *once, *views, *nightly)
    lines = render_answer(answer, impact_outline(answer), "text").splitlines()
    assert lines[0] == "This change breaks 41 jobs."
    assert lines[2].startswith("Checked 41 jobs")
    assert "insert into db.t" in lines[5]
    assert len(lines) < 32


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a FROM s",
        "SELECT s.a FROM s JOIN r ON true",
        "SELECT sum(`a`) AS n FROM s",
        "SELECT b AS a FROM s WHERE a > 0 ORDER BY a",
        "SELECT b a, a + 1 AS n FROM s",
        "SELECT id FROM r WHERE id IN (SELECT id FROM s WHERE a > 0)",
        "SELECT id FROM (SELECT 1, 2) q (id, a) WHERE id IN (SELECT id FROM s WHERE a > 0)",
        "WITH q (id, a) AS (SELECT 1, 2) SELECT id FROM q WHERE id IN (SELECT id FROM s WHERE a > 0)",
        "SELECT id FROM (SELECT * FROM s) q",
    ],
)
def test_a_break_that_is_found_without_a_parse_is_one_that_the_parse_finds(query, monkeypatch):
    setup = S, "CREATE TABLE r (id INT, a INT)", f"CREATE TABLE c AS {query}"
    quick = ask("ALTER TABLE s DROP COLUMN a", *setup)["breaks"]
    monkeypatch.setattr(Recheck, "_named_for_good", lambda *_: ())
    assert ask("ALTER TABLE s DROP COLUMN a", *setup)["breaks"] == quick


@pytest.mark.parametrize(
    ("outputs", "clauses", "found"),
    [
        ("*", ("ADD COLUMN z INT AFTER a", "ADD COLUMN z INT AFTER a"), ""),
        ("*", ("DROP COLUMN a", "DROP COLUMN a"), ""),
        ("*", ("MODIFY COLUMN a INT AFTER b", "MODIFY COLUMN a INT AFTER b"), ""),
        ("*", ("ADD COLUMN z INT AFTER a", "ADD COLUMN z INT AFTER b"), "misplaced:twin"),
        ("*", ("DROP COLUMN a", "DROP COLUMN b"), "misplaced:twin"),
        ("* EXCLUDE (a, b, w), 1, 2, 'x'", ("COMMENT = 'x'", "MODIFY COLUMN a INT AFTER b"), "misplaced:twin"),
    ],
)
def test_a_star_is_in_place_if_both_tables_change_alike(outputs, clauses, found):
    job = f"INSERT INTO twin SELECT {outputs} FROM s"
    change = "ALTER TABLE s {}; ALTER TABLE twin {}".format(*clauses)
    for repeated in ("", f"; {job}"):
        assert hazards(ask(change + repeated, S, "CREATE TABLE twin LIKE s", *FED, job)) == found


@pytest.mark.parametrize(
    ("query", "change", "verdict"),
    [
        ("SELECT * EXCLUDE (w) FROM s UNION ALL SELECT * FROM t", MOVE_A, "review"),
        ("SELECT * FROM s ORDER BY 2 LIMIT 5", MOVE_A, "review"),
        ("SELECT p FROM (SELECT * FROM s) AS d (o, p, q, r)", MOVE_A, "review"),
        ("SELECT id FROM t WHERE EXISTS (SELECT 1 FROM s WHERE a = x)", "ALTER TABLE s ADD COLUMN x INT", "review"),
        ("SELECT * FROM s ORDER BY a LIMIT 5", MOVE_A, "safe"),
        ("SELECT * FROM s WHERE a = 1", "ALTER TABLE s ADD COLUMN z INT", "safe"),
    ],
)
def test_a_query_that_still_runs_can_mean_something_else(query, change, verdict):
    assert ask(change, S, T, *FED, event(query, 1.5, is_query=True, user="ann"))["verdict"] == verdict


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("INSERT OVERWRITE p", "INSERT INTO p", "review"),
        ("INSERT OVERWRITE p PARTITION (p25)", "INSERT INTO p PARTITION (p25)", "review"),
        ("INSERT INTO p", "INSERT OVERWRITE p PARTITION (p25)", "review"),
        ("INSERT OVERWRITE p", "INSERT OVERWRITE p", "safe"),
        ("TRUNCATE TABLE p; INSERT INTO p", "INSERT INTO p", "safe"),
    ],
)
def test_a_job_that_replaces_other_rows_is_redefined(old, new, verdict):
    query = " SELECT id, current_date() FROM s"
    assert ask(new + query, S, BY_DAY, *FED, old + query)["verdict"] == verdict


@pytest.mark.parametrize(("name", "found"), [("partition_live_number", {"p", "m", "top"}), ("replication_num", set())])
def test_a_retention_changes_the_rows(name, found):
    assert changed(ask(f"ALTER TABLE p SET ('{name}' = '3')", BY_DAY, *VIEWS)) == found


@pytest.mark.parametrize(
    ("clause", "verdict"),
    [
        ("RENAME PARTITION p20260101 jan", "unknown"),
        ("RENAME PARTITION p25 old", "safe"),
        ("DROP PARTITION p25", "review"),
    ],
)
def test_a_job_may_need_a_dated_partition(clause, verdict):
    job = "INSERT INTO t SELECT id, id, id FROM p PARTITION (p20260101)"
    assert ask(f"ALTER TABLE p {clause}", T, BY_DAY, "INSERT INTO p (id) VALUES (1)", job)["verdict"] == verdict


@pytest.mark.parametrize(("place", "found"), [("FIRST", "misplaced:q.p"), ("", "")])
def test_a_struct_is_written_by_position(place, found):
    setup = [f"CREATE TABLE {name} (id INT, p ARRAY<STRUCT<x INT, y INT>>)" for name in "oq"]
    change = (
        f"ALTER TABLE q MODIFY COLUMN p ADD FIELD [*].z INT; ALTER TABLE o MODIFY COLUMN p ADD FIELD [*].z INT {place}"
    )
    assert hazards(ask(change, *setup, "INSERT INTO q SELECT id, p FROM o")) == found


def test_a_view_that_becomes_a_table_stops_following_its_source():
    assert changed(ask("DROP VIEW v; CREATE TABLE v AS SELECT id FROM s", S, "CREATE VIEW v AS SELECT id FROM s")) == {
        "v"
    }


@pytest.mark.parametrize(("output", "found"), [("max(cost)", "narrower:m.c"), ("sum(cost)", ""), ("count(cost)", "")])
def test_a_revived_materialized_view_keeps_its_precision(output, found):
    view = f"CREATE MATERIALIZED VIEW m REFRESH ASYNC AS SELECT id, {output} AS c FROM d GROUP BY id"
    table = "CREATE TABLE d (id INT, cost DECIMAL(10, 2)) DUPLICATE KEY (id)"
    answer = ask("ALTER TABLE d MODIFY COLUMN cost DECIMAL(14, 2)", table, view)
    assert (hazards(answer), broken(answer)) == (found, "")


@pytest.mark.parametrize(("refresh", "verdict"), [("MANUAL", "unknown"), ("ASYNC EVERY (INTERVAL 1 DAY)", "safe")])
def test_a_materialized_view_may_stop_refreshing(refresh, verdict):
    assert ask(f"ALTER MATERIALIZED VIEW m REFRESH {refresh}", BY_DAY, *VIEWS)["verdict"] == verdict
