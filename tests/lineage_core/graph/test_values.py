"""An application's INSERTs of constants, from the audit record to the verdict."""

import random

import pytest

from consumer.audit.decoder import Decoder
from consumer.settings.audit import AuditSettings
from consumer.store import codec
from lineage_core.graph.handlers.gathering import gathered
from lineage_core.graph.impact import assess
from lineage_core.model.options import Options
from lineage_core.syntax.values import without_values
from tests.consumer.query.warehouse import record
from tests.lineage_core.graph.describing import arrows, event, played

TABLES = "CREATE TABLE s (id INT, a INT); CREATE TABLE t (id INT, a INT, b STRING)"
T = "default_catalog.db.t"


def jobs(analysis):
    return analysis.store.incoming(T).current_jobs()


def logged(sql, day, **fields):
    [decoded] = Decoder(AuditSettings()).decode(record(day, sql, **fields)[1].encode(), 0)
    decoded.event.database = "db"
    return decoded.event


@pytest.mark.parametrize(
    ("sql", "form"),
    [
        ("insert into t values (1, 'a,b', f(2, 3)), (4, 5, 6);", "INSERT INTO t VALUES (?, ?, ?)"),
        (
            "/* app */ INSERT INTO d.`t 1` WITH LABEL l7 (`a`, /* c */ b) VALUES (1, 'x@y; select')",
            "INSERT INTO d.`t 1` (`a`, b) VALUES (?, ?)",
        ),
        (
            "INSERT INTO t PARTITION (p1) VALUES ([1, 2], map<int, int>{1: 2, 3: 4}, 'it''s)')",
            "INSERT INTO t PARTITION (p1) VALUES (?, ?, ?)",
        ),
        ("INSERT INTO t (a, b) WITH LABEL l7 VALUES (1, 2)", "INSERT INTO t (a, b) VALUES (?, ?)"),
        ("INSERT INTO t (a) PARTITION (p1) VALUES (1)", "INSERT INTO t PARTITION (p1) (a) VALUES (?)"),
        ("INSERT INTO t VALUES (1, 2), (3, 'cut he", "INSERT INTO t VALUES (?, ?)"),
        ("INSERT INTO t VALUES (1, 'cut he", None),
        ("INSERT INTO t (a) VALUES ((SELECT max(a) FROM s))", None),
        ("INSERT INTO t (a) VALUES (@v)", None),
        ("INSERT INTO t (a) VALUES (1); DROP TABLE s", None),
        ("INSERT OVERWRITE t VALUES (1)", None),
    ],
)
def test_the_form_of_an_insert(sql, form):
    assert without_values(sql) == form


def test_one_job_for_each_user_and_column_list_however_it_is_sent():
    same = [
        "INSERT INTO t (id, b) VALUES (1, 'private')",
        "insert into db.t (B, ID) values ('private', 2), ('private', 3)",
        "INSERT INTO t (id, b) SELECT 4, 'private'",
        "INSERT INTO t (id, b) VALUES (5, 'private'); COMMIT",
    ]
    others = [logged(same[0], 9, user="other"), logged("INSERT INTO t VALUES (1, 2, 'private')", 10)]
    analysis = played(
        event(TABLES), *(logged(sql, day) for day, sql in enumerate(same, 1)), *others, keep_literals=True
    )
    assert [(job.kind, job.runs, job.sql) for job in jobs(analysis)] == [
        ("values", 4, "INSERT INTO `t` (`b`, `id`) VALUES (?, ?)"),
        ("values", 1, "INSERT INTO `t` (`b`, `id`) VALUES (?, ?)"),
        ("values", 1, "INSERT INTO `t` VALUES (?, ?, ?)"),
    ]
    assert analysis.store.table(T).written_at == others[-1].time
    assert "private" not in "".join(map(codec.job_facts, jobs(analysis)))


def test_it_makes_no_edge_and_retires_no_job():
    fill = event("INSERT INTO t (id) SELECT id FROM s; TRUNCATE TABLE t", 1)
    inserts = [logged("INSERT INTO t (id) VALUES (1)", day) for day in range(2, 200, 5)]
    assert arrows(played(event(TABLES), fill, *inserts).to_dict()) == {"s -> t"}


def test_batches_replays_and_older_logs_count_each_run_once():
    runs = [logged(f"INSERT INTO t (id) VALUES ({n})", 1 + n / 100) for n in range(300)]
    [together] = jobs(played(event(TABLES), *runs))
    apart = played(event(TABLES))
    for batch in (*([run] for run in runs), runs[:170], runs[100:]):
        apart.apply(batch)
    assert (together.runs, jobs(apart)) == (300, [together])
    backfilled = played(event(TABLES), *runs[200:])
    for batch in (runs[:130], runs[130:200], runs[:200]):
        backfilled.apply(batch)
    assert jobs(backfilled)[0].stats._replace(intervals=()) == together.stats._replace(intervals=())


def test_a_copy_in_the_same_batch_counts_once():
    analysis = played(event(TABLES))
    events = [logged(f"INSERT INTO t (id) VALUES ({day})", day) for day in (1, 2)] * 2
    assert [outcome.status for outcome in analysis.apply(events)] == ["applied", "applied", "duplicate", "duplicate"]
    events[2:] = [logged("INSERT INTO t (id) VALUES (3)", 3)]
    assert [outcome.status for outcome in analysis.apply(events)] == ["duplicate", "duplicate", "applied"]
    assert [job.stats.total for job in jobs(analysis)] == [3]


@pytest.mark.parametrize("seed", range(12))
def test_one_batch_gives_what_one_statement_at_a_time_does(seed):
    chance = random.Random(seed)
    inserts = ["INSERT INTO t (id) VALUES (1)", "insert into db.`t` values (1, 2, 'x')", "INSERT INTO r2 VALUES (1, 2)"]
    inserts += ["INSERT INTO db.t (`ID`) VALUES (1)", "INSERT INTO t VALUES (1, 2, 'x')"]  # the first two jobs again
    others = [
        "INSERT INTO u SELECT id, a FROM s",
        "INSERT OVERWRITE u SELECT id, a FROM v",
        "INSERT OVERWRITE r2 SELECT id, a FROM s",
        "DELETE FROM r2 WHERE id = 1",
        "TRUNCATE TABLE t",
        "ALTER TABLE r2 SWAP WITH s",
        "DROP TABLE t",
    ]
    more = "; CREATE TABLE r2 (id INT, a INT); CREATE TABLE u (id INT, a INT); CREATE VIEW v AS SELECT * FROM r2"
    events = [logged(chance.choice(inserts * 4 + others), 1 + step / 50) for step in range(120)]
    opening = event(TABLES + more)
    together, apart = played(opening), played(opening)
    outcomes = together.apply(events)
    assert [one.status for one in outcomes] == [apart.apply([one])[0].status for one in events]
    assert together.store.tables == apart.store.tables
    for key in apart.store.tables:
        assert together.store.incoming(key).current_jobs() == apart.store.incoming(key).current_jobs()


def test_a_job_on_other_tables_does_not_part_like_inserts():
    insert, other, own = (
        "INSERT INTO db.Orders (id) VALUES (1)",
        "INSERT INTO u SELECT * FROM s",
        "DELETE FROM `Orders`",
    )
    log = [insert, insert, other, insert, own, insert]
    joined, places = gathered([logged(sql, day) for day, sql in enumerate(log)], {})
    assert (places, [len(one.earlier) for one in joined]) == ([0, 2, 1, 2, 3, 4], [0, 0, 1, 0, 0])


def test_a_temporary_table_hides_the_target_from_its_own_connection_only():
    own, other = logged("INSERT INTO t VALUES (1)", 2), logged("INSERT INTO t VALUES (1)", 2.1)
    own.connection = "own"
    analysis = played(
        event("CREATE TABLE t (a INT)"),
        event("CREATE TEMPORARY TABLE t (a INT)", time=own.time - 1, connection="own"),
        other,
        own,
    )
    assert [job.runs for job in jobs(analysis)] == [1]


@pytest.mark.parametrize(
    ("insert", "change", "breaks"),
    [
        ("INSERT INTO t (id, a) VALUES (1, 2)", "ALTER TABLE t DROP COLUMN a", True),
        ("INSERT INTO t (id, a) VALUES (1, 2)", "ALTER TABLE t RENAME COLUMN a TO c", True),
        ("INSERT INTO t (id, a) VALUES (1, 2)", "ALTER TABLE t DROP COLUMN b", False),
        ("INSERT INTO t (id, a) VALUES (1, 2)", "ALTER TABLE t ADD COLUMN c INT", False),
        ("INSERT INTO t VALUES (1, 2, 'x')", "ALTER TABLE t ADD COLUMN c INT", True),
        ("INSERT INTO t VALUES (1, 2, 'x')", "ALTER TABLE t ADD COLUMN c INT; INSERT INTO t VALUES (1, 2, 3, 4)", True),
        ("INSERT INTO t VALUES " + ", ".join(["(1, 2, 'x')"] * 99) + "; COMMIT", "ALTER TABLE t DROP COLUMN b", True),
        ("INSERT OVERWRITE t VALUES (1, 2, 'x')", "ALTER TABLE t DROP COLUMN b", True),
    ],
)
def test_what_breaks_it(insert, change, breaks):
    analysis = played(event(TABLES), logged(insert, 1))
    answer = assess(analysis.store, Options(), None, [event(change)])
    assert [one.job.kind for one in answer.breaks] == ["values"] * breaks


@pytest.mark.parametrize(
    ("change", "breaks", "doubts"),
    [
        ("RENAME PARTITION east e", 1, []),
        ("DROP PARTITION west", 1, []),
        ("DROP PARTITION north", 0, []),
        ("RENAME PARTITION p20260101 old", 0, ["dated_partition"]),
    ],
)
def test_it_needs_the_partitions_that_it_names(change, breaks, doubts):
    names = ["east", "west", "p20260101", "p20260102", "north"]
    listed = ", ".join(f"PARTITION {name} VALUES IN ('{name}')" for name in names)
    table = f"CREATE TABLE t (k VARCHAR(9) NOT NULL, a INT) DUPLICATE KEY (k) PARTITION BY LIST (k) ({listed})"
    inserts = [logged(f"INSERT INTO t PARTITION (/* private */ {name}) (k) VALUES ('x')", 1) for name in names[:4]]
    analysis = played(event(table), *inserts)
    assert (len(jobs(analysis)), "private" in inserts[0].sql) == (3, False)
    answer = assess(analysis.store, Options(), None, [event(f"ALTER TABLE t {change}")])
    assert (len(answer.breaks), [one.reason for one in answer.unchecked]) == (breaks, doubts)


def test_a_failure_counts_against_its_job_and_keeps_no_value():
    failure = logged("INSERT INTO t (id) VALUES ('private')", 2, error="X|ErrorMessage=private is no int")
    [job] = jobs(played(event(TABLES), logged("INSERT INTO t (id) VALUES (1)", 1), failure))
    assert (job.failures, job.last_error) == (1, "X")
