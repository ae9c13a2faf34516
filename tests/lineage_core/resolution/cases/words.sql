CREATE TABLE s (a INT, b INT, c STRING);

-- case: keywords and columns in any letter case
cReAtE tAbLe t As SeLeCt A, s.B fRoM s;
-- columns: s.a -> t.a, s.b -> t.b

-- case: table names keep their case, so S is another table
CREATE TABLE t AS SELECT a FROM S;
-- tables: S -> t
-- problems: unknown_schema

-- case: Chinese names, dollars and a no-break space are letters
CREATE TABLE 订单$1 (金额 INT, $2 INT, a b INT, x，y INT);
CREATE TABLE t AS SELECT 订单$1.金额, $2, a b AS n, x，y FROM 订单$1;
-- columns: 订单$1.金额 -> t.金额, 订单$1.$2 -> t.$2, 订单$1.a b -> t.n, 订单$1.x，y -> t.x，y

-- case: an ideographic space separates, unless it follows a word
CREATE TABLE t AS SELECT 　a,　b AS n　m FROM s;
-- columns: s.a -> t.a, s.b -> t.n　m

-- case: names that begin with a digit
CREATE TABLE 2024_sales (1a INT, 7d_sum INT, 0x1F INT, 1_000 INT);
CREATE TABLE db.1abc AS SELECT 1a, 2024_sales.7d_sum, 0x1F, 1_000, 1e5 n FROM 2024_sales;
-- columns: 2024_sales.1a -> 1abc.1a, 2024_sales.7d_sum -> 1abc.7d_sum, 2024_sales.0x1f -> 1abc.0x1f, 2024_sales.1_000 -> 1abc.1_000

-- case: all backquotes leave a name, and a backslash in it is plain
CREATE TABLE t AS SELECT a AS `x``y`, `b` AS `p\` FROM `s`;
-- schema: t is xy p\

-- case: a name with a dot is quoted in its id
CREATE TABLE `t.u` AS SELECT a AS `x.y` FROM s;
-- columns: s.a -> `t.u`.`x.y`

-- case: both quotes make strings, with escapes, line breaks and semicolons
CREATE TABLE t AS SELECT "a" AS w, concat('it''s; \' b', "x""
\" -- y", '\\', c) AS x FROM s;
-- columns: s.c -> t.x

-- case: a string after a string or a column is its alias
CREATE TABLE t AS SELECT 'a' 'b', a "X y" FROM s;
-- schema: t is b | x y

-- case: numbers, binary strings and typed dates
CREATE TABLE t AS SELECT a + 12 + 1. + .5 - 1.5e-3 AS x, x'AB01' y, X"AB" z, DATE '2026-01-01' d, DATETIME '2026-01-01 00:00:00' e FROM s;
-- columns: s.a -> t.x

-- case: b'01' is a column with an alias
CREATE TABLE t AS SELECT b'01' FROM s;
-- columns: s.b -> t.01

-- case: comments and hints
CREATE TABLE t AS SELECT /*+ SET_VAR(query_timeout = 5) */ /*+ SET_USER_VARIABLE(@v = 1) */ a--1, b
/*! , b */ /* /* , c */ FROM s;
-- columns: s.a -> t.a

-- case: variables and parameters are no columns
CREATE TABLE t AS SELECT @a v, @'b' w, @`c` x, @@a y, @@session.a + @@global.b + @@local.c + ? + a z FROM s LIMIT @n;
-- columns: s.a -> t.z

-- case: every operator
CREATE TABLE t AS SELECT a <=> 1 && a <> 2 || !(a != ~3) OR a ^ 1 & 2 | 3 % 4 DIV 5 MOD 6 >= -b BITSHIFTLEFT 1 BITSHIFTRIGHT 2 BITSHIFTRIGHTLOGICAL 3 AS x FROM s;
-- columns: s.a -> t.x, s.b -> t.x

-- case: keywords that are legal names
CREATE TABLE session (date INT, time INT, timestamp INT, year INT, user INT, name INT, value INT, label INT, comment INT, data INT, path INT, format INT, catalog INT, rank INT, count INT, first INT, row INT, current INT, map INT, struct INT, properties INT, view INT, now INT, day INT);
CREATE TABLE t AS SELECT date + time + timestamp + year + user + name + value + label + comment + data + path + format AS x, catalog + rank + count + first + row + current + map + struct + properties + view + now AS y, abs(day) day FROM session;
-- schema: t is x y day
-- edge: session.day -> t.day has kind=transformation
-- edge: session.user -> t.x has kind=transformation
-- edge: session.catalog -> t.y has kind=transformation

-- case: words that can open a clause are aliases where they do not
CREATE TABLE t AS SELECT a end, a offset, a filter, a sample, a pivot, a exclude, a minus, a qualify, a interval, a match, a binary, a cast, a nulls, a rollup, a separator FROM s partitions;
-- schema: t is end offset filter sample pivot exclude minus qualify interval match binary cast nulls rollup separator

-- case: words that can open a clause are columns too
CREATE TABLE w (end INT, offset INT, filter INT, interval INT, binary INT, match INT, extract INT, temporary INT, except INT, before INT);
CREATE TABLE t AS SELECT CASE WHEN offset > 0 THEN end END AS x, interval, binary, filter + match + extract + temporary + before AS y, except FROM w;
-- schema: t is x interval binary y except
-- edge: w.end -> t.x has kind=transformation

-- case: empty statements, and a function body that holds semicolons
;; CREATE FUNCTION f(INT, ...) RETURNS INT PROPERTIES ('type' = 'python') AS $$ x = 1; DROP TABLE s; it's $$;;
CREATE TABLE t AS SELECT a FROM s
-- columns: s.a -> t.a
-- problems:

-- case: statements that cannot affect lineage are no problem
SHOW CREATE TABLE s; GRANT SELECT ON s TO u; CREATE USER u IDENTIFIED BY 'p'; SET x = 1; SET NAMES utf8; BEGIN; COMMIT;
START TRANSACTION; ROLLBACK; ANALYZE TABLE s; ADMIN SET FRONTEND CONFIG ('a' = 'b'); CREATE DATABASE d; KILL 3;
CREATE EXTERNAL CATALOG h PROPERTIES ('type' = 'hive'); CREATE INDEX i ON s (a); DROP FUNCTION f(INT); ALTER PIPE p SUSPEND;
PREPARE q FROM 'SELECT 1'; EXECUTE q USING @a; DEALLOCATE PREPARE q; DROP PREPARE q; EXECUTE AS u WITH NO REVERT;
REFRESH DICTIONARY d; RECOVER PARTITION p FROM s; ALTER SYSTEM ADD BACKEND 'h:1'; SET @v = (SELECT max(a) FROM s);
TRACE TIMES SELECT 1; SELECT a FROM s; CACHE SELECT * FROM s; PAUSE ROUTINE LOAD FOR j; CANCEL LOAD WHERE LABEL = 'x';
-- tables:
-- problems:

-- case: a bad statement is a problem, and those after it count
INSRT INTO t SELECT a FROM s;
CREATE TABLE u AS SELECT a FROM s WHERE;
CREATE TABLE t AS SELECT b FROM s;
-- columns: s.b -> t.b
-- problems: syntax_error

-- case: nothing inside an unclosed string is taken for a statement
CREATE TABLE t AS SELECT a FROM s;
SELECT 'cut; DROP TABLE t;
-- columns: s.a -> t.a
-- problems: syntax_error

-- case: a missing semicolon is not passed over
SHOW TABLES
CREATE TABLE t AS SELECT a FROM s;
-- problems: syntax_error
