CREATE TABLE s (k INT, a INT, b INT); CREATE TABLE r (k INT, p INT); CREATE TABLE t (x INT, y INT);
 SET sql_dialect = 'Trino';

-- case: double quotes are names, and names fold
INSERT INTO "DB".T SELECT "A", Q."b" FROM S AS "q" WHERE "k" > length('"a"');
-- columns: s.a -> t.x, s.b -> t.y
-- influences: s.k -> t

-- case: only until the dialect is set back
CREATE TABLE u AS SELECT "a" AS v FROM s;
SET @@session.sql_dialect = DEFAULT;
CREATE TABLE w AS SELECT "a" AS v, k FROM s;
-- columns: s.a -> u.v, s.k -> w.k

-- case: what Trino cannot parse is read natively
INSERT OVERWRITE t SELECT "a", b FROM s;
CREATE VIEW V AS SELECT "a" AS v, k FROM s;
CREATE TABLE U1 AS SELECT "a" AS v, `k` FROM s;
CREATE TABLE U2 DISTRIBUTED BY RANDOM AS SELECT "a" AS v, k FROM s;
CREATE TABLE U3 AS SELECT "a" AS v, k FROM s LIMIT 1, 2;
CREATE TABLE U4 AS SELECT "a" AS v, k + INTERVAL 1 DAY AS k FROM s;
CREATE TABLE U5 AS SELECT "a" AS v, k DIV b AS k FROM s;
-- columns: s.b -> t.y, s.k -> V.k, s.k -> U1.k, s.k -> U2.k, s.k -> U3.k, s.k -> U4.k, s.k -> U5.k, s.b -> U5.k

-- case: DROP TABLE
CREATE TABLE u AS SELECT a FROM s;
DROP TABLE IF EXISTS "U";
-- tables:

-- case: literals and casts
INSERT INTO t SELECT TRY_CAST(a AS ARRAY(VARCHAR))[1] || JSON '{}', CAST(b AS TIMESTAMP(3) WITH TIME ZONE) FROM s
WHERE k IS NOT DISTINCT FROM DOUBLE PRECISION '1' AND k > TIMESTAMP '2026-01-01 00:00:00' - INTERVAL '1' DAY;
-- columns: s.a -> t.x, s.b -> t.y
-- influences: s.k -> t

-- case: functions with keywords
INSERT INTO t SELECT trim(BOTH 'x' FROM a) || trim(LEADING FROM a), substring(b FROM position('x' IN k) FOR 2) FROM s
WHERE a LIKE 'x!%' ESCAPE '!';
-- columns: s.a -> t.x, s.b -> t.y, s.k -> t.y

-- case: time zones
INSERT INTO t SELECT s.a AT TIME ZONE 'UTC', date_trunc('day', b) AT TIME ZONE s.k FROM s;
-- columns: s.a -> t.x, s.b -> t.y, s.k -> t.y
-- edge: s.a -> t.x has kind=transformation

-- case: ways to limit rows
INSERT INTO t (x) SELECT a FROM s ORDER BY k OFFSET 5 ROWS FETCH NEXT 3 ROWS ONLY;
INSERT INTO t (y) SELECT p FROM (SELECT * FROM r LIMIT ALL) FETCH FIRST ROW ONLY;
-- columns: s.a -> t.x, r.p -> t.y
-- influences: s.k -> t

-- case: VALUES and ARRAY
CREATE TABLE u COMMENT 'c' WITH (format = 'ORC') AS WITH c (n) AS (VALUES 1, 2)
SELECT e * n * m AS v FROM s, c, (VALUES ROW(1), ROW(2)) w (m) CROSS JOIN UNNEST(ARRAY[3, 4]) q (f), UNNEST(ARRAY[a]) p (e);
-- columns: s.a -> u.v

-- case: an array of rows unnests into columns
INSERT INTO t SELECT p, json_array(q NULL ON NULL) FROM s, UNNEST(ARRAY[ROW(a, b), (k, 1)]) u (p, q) GROUP BY DISTINCT p, q;
-- columns: s.a -> t.x, s.k -> t.x, s.b -> t.y

-- case: words that only StarRocks reserves
CREATE TABLE u AS SELECT key, sum(rows) OVER (PARTITION BY key ORDER BY key ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) AS index
FROM (SELECT a AS key, b AS rows FROM s);
-- columns: s.a -> u.key, s.b -> u.index

-- case: with placeholders
INSERT INTO t SELECT "a", ${n} FROM s;
-- columns: s.a -> t.x

-- case: Trino's forms are errors natively
SET sql_dialect = 'starrocks';
INSERT INTO t SELECT a, b FROM s OFFSET 1 LIMIT 2;
-- problems: syntax_error
