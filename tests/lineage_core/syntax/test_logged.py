"""Logged text: what StarRocks does to it, and that it otherwise means what a script does."""

import random
import re

import pytest

from lineage_core import analyze
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.relevance import harmless_opening, may_matter
from tests.lineage_core.graph.describing import arrows, event, played
from tests.lineage_core.resolution.queries import SETUP, Generator, spelled
from tests.lineage_core.syntax.fuzzing import SCRIPTS

TABLES = "CREATE TABLE s (b INT, a INT) PRIMARY KEY (b); CREATE TABLE old (a INT); CREATE TABLE t AS SELECT a FROM old"
BEFORE, ADDED, REPLACED = {"old -> t"}, {"old -> t", "s -> t"}, {"s -> t"}


def result(*sql, **fields):
    graph = played(event(TABLES), *(event(text, day=1, **fields) for text in sql)).to_dict()
    return arrows(graph), {problem["code"] for problem in graph["problems"]}


@pytest.mark.parametrize(
    ("rest", "edges", "codes"),
    [
        ("'#') FROM s\n", BEFORE, {"truncated"}),
        ("'--') FROM s\n", BEFORE, {"truncated"}),
        ("'/*') FROM */", BEFORE, {"truncated"}),
        ("'') FROM s -- it's first UNION SELECT a FROM other", BEFORE, {"truncated"}),
        ("'#') FROM s WHERE b > 1\n", ADDED, set()),
        ("'#') FROM `s`\n", ADDED, set()),
        ("'#') FROM s\nWHERE a > b", ADDED, set()),
        ("'#') FROM s -- the en\n", ADDED, set()),
        ("'') FROM s'", ADDED, set()),
    ],
)
def test_after_a_string_that_ends_in_a_backslash(rest, edges, codes):
    assert result(r"INSERT INTO t SELECT replace(a, '\\', " + rest) == (edges, codes)


@pytest.mark.parametrize(
    ("query", "edges", "codes"),
    [
        ("a FROM s WHERE 'password' = ***", ADDED, {"sql_withheld"}),
        ("if('pwd' = ***, a, b) FROM s", ADDED, {"sql_withheld"}),
        ("a FROM (SELECT 'pwd' = ***, a FROM s) q", BEFORE, {"sql_withheld"}),
        ("a FROM s WHERE 'pwd' = ***\nAND b > 0", BEFORE, {"sql_withheld"}),
        ("a FROM s WHERE b -> 'password' = *** AND a > 0", REPLACED, set()),
        ("a FROM FILES('path' = 's3://b/x', 'aws.s3.secret_key' = ***)", {"s3://b/x -> t"}, set()),
    ],
)
def test_after_a_word_that_is_taken_for_a_credential(query, edges, codes):
    assert result(f"INSERT OVERWRITE t SELECT {query}") == (edges, codes)


@pytest.mark.parametrize(
    ("partitions", "edges", "codes"),
    [
        ("t_48211", REPLACED, set()),
        ("p1_48211, p2_48211", ADDED, {"sql_withheld"}),
        ("t_20260105", ADDED, set()),
        ("p1", ADDED, set()),
    ],
)
def test_an_overwrite_printed_from_its_tree(partitions, edges, codes):
    sql = f"INSERT INTO `db`.`t` PARTITION ({partitions}) SELECT `db`.`s`.`a`\nFROM `db`.`s`"
    assert result(sql) == (edges, codes)


def test_a_task_runs_only_the_first_statement_that_it_logs():
    assert result("INSERT INTO t SELECT a FROM s; DROP TABLE t", source="TASK") == (ADDED, set())


def test_empty_sql_has_advice_of_its_own():
    empty, hidden = (played(event(sql)).to_dict()["problems"][0]["message"] for sql in ("", "?"))
    assert "one statement in each request" in empty
    assert "enable_audit_sql" in hidden


def test_a_log_has_no_hash_comments_or_placeholders():
    assert result("INSERT INTO t SELECT a FROM s # why", "INSERT INTO t SELECT ${a} FROM s") == (
        BEFORE,
        {"syntax_error"},
    )


@pytest.mark.parametrize(
    ("sql", "edges"),
    [
        (r"""INSERT INTO T SELECT concat("a", '\') FROM "S"; DROP TABLE IF EXISTS "x";""", ADDED),
        ('INSERT INTO t SELECT "a" FROM s; SHOW TABLES', BEFORE),  # one native statement makes the whole batch native
    ],
)
def test_a_batch_in_trinos_dialect(sql, edges):
    assert result("SET sql_dialect = 'trino'", sql, connection="c") == (edges, set())


def lineage(graph):
    """A script's constants show at once, and a logged job's only after three days."""
    edges = graph["table_edges"] + graph["column_edges"] + graph["influences"]
    edges = [
        {**edge, "expression": re.sub(r"(?<!\w)\.?\d[\d.]*(?:e-?\d+)?", "?", edge.get("expression", ""))[:400]}
        for edge in edges
    ]
    kept = ("source", "target", "kind", "kinds", "direct", "via", "guessed", "expression")
    return [[edge.get(key) for key in kept] for edge in edges], sorted(job["id"] for job in graph["jobs"])


def assert_the_same_in_a_log(script):
    statements = [statement.text for statement in Resolver(Options()).read(script)]
    events = [
        event(sql, day=place / 1000, connection="c")
        for place, sql in enumerate(statements)
        if may_matter(sql, harmless_opening(sql))
    ]
    assert lineage(played(*events).to_dict()) == lineage(analyze(script).to_dict()), script


def test_a_generated_statement_means_the_same_in_a_script_and_in_a_log():
    forms = [
        "CREATE TABLE t (x, y) AS {}",
        "CREATE VIEW v (x, y) AS {}; CREATE TABLE t AS SELECT x FROM v",
        "CREATE TABLE t (x INT, y INT); BEGIN; INSERT INTO t {}; COMMIT",
        "CREATE TABLE t (x INT); SET @v = (SELECT max(x) FROM ({}) q (x, y)); INSERT INTO t VALUES (@v)",
        "CREATE TABLE t (x INT); INSERT INTO t VALUES ((SELECT max(x) FROM ({}) q (x, y)))",
        "SET sql_dialect = 'trino'; CREATE TABLE T (x, y) AS {}",
        "{} INTO OUTFILE 's3://b/out'",
    ]
    for seed in range(35):
        assert_the_same_in_a_log(
            SETUP + forms[seed % len(forms)].format(spelled(Generator(random.Random(seed)).query()[0]))
        )


@pytest.mark.parametrize(
    "script",
    [
        """SET GLOBAL sql_dialect = 'trino'; INSERT INTO t SELECT "a" FROM s""",
        "INSERT INTO t VALUES (`dict_mapping`('s', 1, 'a'))",
        "INSERT INTO t SELECT count(DISTINCT [skew]) FROM (SELECT a AS skew FROM s) q",
    ],
)
def test_rare_spellings_feed_their_target_in_a_script_and_in_a_log(script):
    assert "s.a -> t.a" in arrows(analyze(f"{TABLES}; {script}").to_dict(), "column_edges")
    assert_the_same_in_a_log(f"{TABLES}; {script}")


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO t SELECT a FROM\u00a0s",
        "INSERT INTO t SELECT a FROM s\u00a0WHERE\u00a0b",
        "SUBMIT TASK k SCHEDULE EVRY (INTERVAL 1 DAY) AS INSERT INTO t SELECT a FROM s",
    ],
)
def test_a_mistyped_keyword_is_reported(sql):
    assert result(sql) == (BEFORE, {"syntax_error"})


def written_cases():
    return [
        script.partition("-- case: ")[0] + case.partition("\n")[2]
        for script in SCRIPTS
        for case in script.split("-- case: ")[1:]
    ]


@pytest.mark.slow
def test_every_written_case_means_the_same_in_a_script_and_in_a_log():
    # A record names its own database and can be damaged. Only a script has placeholders or is dbt's target/run.
    meant_to_differ = re.compile(r"\bUSE\b|CATALOG\b|catalog =|\*\*\*|\$\{|\{[{%]|__dbt_tmp")
    circular_view = "REPLACE VIEW v1 AS SELECT a, b FROM v2"  # it has no right answer, and no server could run it
    for script in written_cases():
        if not meant_to_differ.search(script) and circular_view not in script:
            assert_the_same_in_a_log(script)


def test_a_skeleton_read_again_has_the_same_shape():
    """A transaction's statements wait for COMMIT as skeletons, and must then make the same jobs."""
    resolver = Resolver(Options())
    for script in written_cases():
        for statement in resolver.read(script):
            if statement.shape.startswith((" insert", " update", " delete", " with")):
                (again,) = resolver.read(statement.skeleton, succeeded=True)
                assert again.shape == statement.shape
