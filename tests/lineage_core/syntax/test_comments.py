"""Comments of tables and columns, and what else a statement's stored forms may hold."""

import pytest

from lineage_core import analyze
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver

SOURCE = "CREATE TABLE s (a INT, b INT);"


def comments(script):
    found = {}
    for table in analyze(SOURCE + script).to_dict()["tables"]:
        name = table["id"].rpartition(".")[2]
        found |= {name: table["comment"]} | {f"{name}.{one['name']}": one["comment"] for one in table["columns"]}
    return {name: comment for name, comment in found.items() if comment is not None}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            "CREATE TABLE t (a INT COMMENT 'it''s', b INT COMMENT '', g INT AS a + 1 COMMENT 'sum') COMMENT \"all\"",
            {"t": "all", "t.a": "it's", "t.g": "sum"},
        ),
        ("CREATE TABLE t (a STRUCT<f INT COMMENT 'field'> DEFAULT 'x')", {}),
        ("CREATE TABLE t COMMENT 'copy' AS SELECT a FROM s", {"t": "copy"}),
        ("CREATE VIEW v (x COMMENT 'one', y) COMMENT 'view' AS SELECT a, b FROM s", {"v": "view", "v.x": "one"}),
        ("CREATE MATERIALIZED VIEW m COMMENT 'mv' REFRESH MANUAL AS SELECT a FROM s", {"m": "mv"}),
        ("ALTER TABLE s COMMENT = 'new', ADD COLUMN c INT COMMENT 'late'", {"s": "new", "s.c": "late"}),
        ("ALTER TABLE s COMMENT = 'new'; ALTER TABLE s COMMENT = ''", {}),
        ("ALTER TABLE s MODIFY COLUMN a COMMENT 'kept'; ALTER TABLE s MODIFY COLUMN a BIGINT", {"s.a": "kept"}),
        ("ALTER TABLE s MODIFY COLUMN a COMMENT 'one'; ALTER TABLE s MODIFY COLUMN a COMMENT 'two'", {"s.a": "two"}),
        ("ALTER TABLE s MODIFY COLUMN a COMMENT 'kept'; ALTER TABLE s RENAME COLUMN a TO c", {"s.c": "kept"}),
    ],
)
def test_comments_come_from_ddl(script, expected):
    assert comments(script) == expected


def test_a_new_comment_is_seen_and_makes_no_new_job():
    view = "CREATE OR REPLACE VIEW v (x COMMENT '{0}') COMMENT '{0}' AS SELECT a FROM s;"
    once, twice = view.format("old"), view.format("old") + view.format("new")
    assert comments(twice) == {"v": "new", "v.x": "new"}
    first, second = ([job["id"] for job in analyze(SOURCE + script).to_dict()["jobs"]] for script in (once, twice))
    assert first == second


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE t (a INT COMMENT 'from mysql://etl:SECRET@host/db')",
        "CREATE VIEW v AS SELECT aes_decrypt(a, 'SECRET') FROM s",
        "CREATE VIEW v AS SELECT aes_decrypt(a, unhex('SECRET')) AS `aes_decrypt(a, unhex('SECRET'))` FROM s",
        "CREATE TABLE t AS SELECT `aes_decrypt(a, 'SECRET')` AS x FROM (SELECT aes_decrypt(a, 'SECRET') FROM s) q",
        "CREATE TABLE t (a INT) ENGINE = file PROPERTIES ('password' = 'SECRET', 'path' = 'https://u:12/SECRET@h/x')",
        "INSERT INTO t SELECT /*+ SET_USER_VARIABLE(@k = 'SECRET') */ concat(a, @k) FROM s WHERE b = 'SECRET'",
        "SET @k = (SELECT max(a) FROM s WHERE b = 'SECRET'); INSERT INTO t SELECT @k",
        "SUBMIT TASK PROPERTIES ('a' = 'SECRET') AS INSERT INTO t SELECT a FROM s",
    ],
)
def test_no_secret_is_kept(sql):
    graph = analyze(SOURCE + sql).to_dict()
    kept = [(statement.skeleton, statement.masked) for statement in Resolver(Options()).read(sql)]
    assert "syntax_error" not in {problem["code"] for problem in graph["problems"]}
    assert "secret" not in repr((graph, kept)).lower()


def test_a_skeleton_holds_no_comment():
    (statement,) = Resolver(Options()).read("CREATE VIEW v (x COMMENT 'private') COMMENT 'private' AS SELECT a FROM s")
    assert "private" not in statement.skeleton
