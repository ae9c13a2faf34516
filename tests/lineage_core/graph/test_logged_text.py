"""What the audit log does to SQL, and the options that bear on it."""

from contextlib import contextmanager

import pytest

from lineage_core.graph.engine import LineageEngine
from lineage_core.graph.state.store import MemoryStore
from lineage_core.model.events import Status
from lineage_core.model.options import Options
from lineage_core.model.problems import DeadlineExceeded
from lineage_core.resolution.resolver import Resolver
from tests.lineage_core.graph.describing import arrows, event, played, short

TABLES = "CREATE TABLE s (a INT, b INT); CREATE TABLE t (x INT)"


def codes(graph):
    return {problem["code"] for problem in graph["problems"]}


@pytest.mark.parametrize("sql", ["", " ? ", "this is a desensitized sql"])
def test_withheld_sql_is_reported(sql):
    assert codes(played(event(sql)).to_dict()) == {"sql_withheld"}


def test_a_cut_record_applies_only_its_whole_statements():
    cut = event("INSERT INTO t SELECT a FROM s; INSERT OVERWRITE t SELECT a FROM sal", cut=True)
    graph = played(event(TABLES), cut).to_dict()
    assert (arrows(graph), codes(graph)) == ({"s -> t"}, {"truncated"})


def test_a_stray_quote_is_forgiven_only_in_a_log():
    sql = r"INSERT INTO t SELECT concat(a, '\\') FROM s'"
    assert arrows(played(event(TABLES), event(sql)).to_dict()) == {"s -> t"}
    assert codes(played(event(sql, logged=False)).to_dict()) == {"syntax_error"}


def test_an_unreadable_statement_can_be_tried_again():
    cut, whole = event("INSERT INTO t SELECT a FROM", key="q"), event("INSERT INTO t SELECT a FROM s", key="q")
    outcomes = played(event(TABLES)).apply([cut, whole])
    assert [outcome.status for outcome in outcomes] == [Status.UNREADABLE, Status.APPLIED]


def test_a_refresh_of_a_view_older_than_the_log_maps_by_name():
    refresh = event("insert overwrite `roll` SELECT b, sum(a) AS total FROM s GROUP BY b", source="MV")
    graph = played(event(TABLES), refresh).to_dict()
    assert arrows(graph, "column_edges") == {"s.b -> roll.b", "s.a -> roll.total"}
    assert {short(table["id"]): table["kind"] for table in graph["tables"]}["roll"] == "materialized_view"


def test_the_task_that_rewrites_a_table_makes_no_loop():
    rewrite = event("insert into t TEMPORARY PARTITION (p_9) select x from t", source="TASK")
    assert played(event(TABLES), rewrite).to_dict()["jobs"] == []


@pytest.mark.parametrize(("setting", "expected"), [(False, {"s -> t"}), (True, set())])
def test_scanning_nothing_means_no_rows_only_on_request(setting, expected):
    insert = event("INSERT INTO t SELECT a FROM s", scanned_nothing=True)
    assert arrows(played(event(TABLES), insert, zero_scan_is_empty=setting).to_dict()) == expected


def test_literals_are_kept_on_request_and_credentials_never():
    sql = "INSERT INTO t SELECT a FROM FILES('path' = 's3://b/k', 'aws.s3.secret_key' = 'hunter2') WHERE a = 'Oslo'"
    masked, kept = (played(event(sql), keep_literals=keep).to_dict()["jobs"][0]["sql"] for keep in (False, True))
    assert ["Oslo" in masked, "Oslo" in kept, "hunter2" in masked + kept] == [False, True, False]


def test_excluded_tables_are_neither_sources_nor_targets():
    script = f"{TABLES}; CREATE TABLE bak_t AS SELECT x FROM t; INSERT INTO t SELECT s.a + o.x FROM s, db.bak_t o"
    graph = played(event(script), exclude_tables=("db.BAK_*",)).to_dict()
    assert (arrows(graph), codes(graph), len(graph["tables"])) == ({"s -> t"}, set(), 2)


def test_a_missed_deadline_is_a_problem_and_the_next_event_counts():
    late = iter([True])

    @contextmanager
    def deadline():
        yield
        if next(late, False):
            raise DeadlineExceeded

    graph = LineageEngine(MemoryStore(), Options(), Resolver(Options()), deadline)
    first, second = graph.apply([event(TABLES), event(TABLES)])
    assert ([problem.code for problem in first.unreadable], second.status) == (["too_large"], Status.APPLIED)
