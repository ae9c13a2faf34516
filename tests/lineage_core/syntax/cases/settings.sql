CREATE TABLE s (k INT, a INT, b INT); CREATE TABLE r (k INT, p INT); CREATE TABLE t (x INT, y INT);

-- case: a later assignment of one SET sees an earlier one
SET @low = (SELECT min(p) FROM r), query_timeout = 5, @Next = @low + 1;
INSERT INTO t VALUES (1, @next);
-- columns: r.p -> t.y

-- case: a hint's variable lasts for its statement, and no CTE hides its table
INSERT /*+ SET_USER_VARIABLE(@m = (SELECT max(p) FROM r WHERE k > length(')')), @n = @m) */ INTO t (x)
WITH r AS (SELECT a AS p, k FROM s) SELECT @n;
INSERT INTO t (y) VALUES (@m);
-- columns: r.p -> t.x

-- case: a hint hides the connection's variable
SET @m = (SELECT max(p) FROM r);
INSERT INTO t (x) SELECT /*+ SET_USER_VARIABLE(@m = 3) */ a + @m FROM s;
INSERT INTO t (y) SELECT @m;
-- columns: s.a -> t.x, r.p -> t.y

-- case: a hint that does not parse is ignored
INSERT INTO t (x) SELECT /*+ SET_USER_VARIABLE(@m = (SELECT FROM r)) */ a + @m FROM s;
-- columns: s.a -> t.x

-- case: a hint can make an alias win in GROUP BY
CREATE TABLE u AS SELECT /*+ SET_VAR(enable_groupby_use_output_alias = true) */ b AS a FROM s GROUP BY a;
-- influences: s.b -> u

-- case: a setting whose value is not in the text is reported
SET sql_dialect = @dialect;
-- problems: syntax_error

-- case: a task's property makes its overwrite dynamic
INSERT INTO t (x) SELECT a FROM s;
SUBMIT TASK PROPERTIES ('session.dynamic_overwrite' = 'true') AS INSERT OVERWRITE t (y) SELECT p FROM r;
-- columns: s.a -> t.x, r.p -> t.y

-- case: the hint of an INSERT beats that of its SUBMIT
INSERT INTO t (x) SELECT a FROM s;
SUBMIT /*+ SET_VAR(dynamic_overwrite = true) */ TASK AS
INSERT /*+ SET_VAR(dynamic_overwrite = false) */ OVERWRITE t (y) SELECT p FROM r;
-- columns: r.p -> t.y

-- case: a skew hint is no array
INSERT INTO t SELECT count(DISTINCT [skew] [a, 1][1]), count(DISTINCT [b]) FROM s;
-- columns: s.a -> t.x, s.b -> t.y
