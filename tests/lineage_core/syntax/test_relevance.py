import pytest

from lineage_core.syntax.relevance import harmless_opening, may_matter


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a FROM s",
        " /* insert */ -- drop\n((select 1)) union select 2;;",
        "SELECT 'outfile', ';DROP TABLE t', `;`, outfile_name /* ; drop table t */ FROM s",
        "SELECT 1; SHOW TABLES; -- done",
        "WITH c AS (SELECT update_time, 'delete' FROM s) SELECT * FROM c",
        "EXPLAIN ANALYZE INSERT INTO t SELECT a FROM s",
        "DESC t",
        "SET query_timeout = 10",
        "SET NAMES utf8mb4, @@autocommit = 0",
        "GRANT SELECT ON t TO a",
    ],
)
def test_cannot_matter(sql):
    assert not may_matter(sql, harmless_opening(sql))


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "?",
        "this is a desensitized statement",
        "selection",
        "SELECT a FROM s INTO OUTFILE 's3://b/x'",
        "(SELECT a FROM s) INTO /* */ outfile's3://b/x'",
        "SELECT 1; INSERT INTO t SELECT a FROM s",
        "SELECT 'it\\'s', '\\\\', \"'\" -- '\n; DROP TABLE t",
        "SELECT `\\`; DROP TABLE t",
        "SELECT 'never closed; DROP TABLE t",
        "EXPLAIN SELECT 1; DROP TABLE t",
        "WITH c AS (SELECT 1) UPDATE t SET a = 1 FROM c",
        "WITH c AS (SELECT 1)delete FROM t USING c",
        "SET dynamic_overwrite = true",
        "SET a = 1, @@SESSION.`DYNAMIC_OVERWRITE` = true",
        "SET CATALOG lake",
        "BEGIN; INSERT INTO t VALUES (1); COMMIT",
        "/* dbt */ rollback",
        "START TRANSACTION",
        "SET @v = 1",
        "SET a = 'x',@v = 1",
        "SET GLOBAL sql_dialect = 'trino'",
        "INSERT INTO t VALUES (@v)",
        "INSERT INTO t VALUES (dict_mapping('d', 1))",
        "PREPARE p FROM 'SELECT a FROM s INTO OUTFILE \"s3://b/x\"'",
        "USE shop",
        "INSERT OVERWRITE t VALUES (1)",
        "INSERT INTO t VALUES ((SELECT max(a) FROM s))",
        "INSERT INTO t VALUES (1); TRUNCATE TABLE t",
        "INSERT INTO t (a) SELECT a FROM (VALUES (1)) v, s",
        "INSERT INTO t_values SELECT a FROM s",
        "INSERT INTO t /* VALUES */ SELECT a FROM s",
        "/* SELECT */ CREATE TABLE t (a INT)",
        "-- SELECT\rDROP TABLE t",
    ],
)
def test_may_matter(sql):
    assert may_matter(sql, harmless_opening(sql))
