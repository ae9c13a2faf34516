CREATE TABLE t (k INT, a INT, b INT, g INT AS a + 1) DUPLICATE KEY (k);

-- case: where added columns go
ALTER TABLE t ADD COLUMN v INT NULL DEFAULT '0' COMMENT 'FIRST', ADD COLUMN k2 INT KEY, ADD COLUMN f INT KEY FIRST;
ALTER TABLE t ADD COLUMN m INT AFTER a TO r1 PROPERTIES ('a' = 'b'), ADD COLUMN (p INT, q ARRAY<INT>), ADD COLUMN h INT AS b * 2;
-- schema: t is f k k2 a m b v p q g h

-- case: a column dropped only from a rollup stays
ALTER TABLE t DROP COLUMN a FROM r1;
ALTER TABLE t DROP COLUMN b PROPERTIES ('a' = 'b');
-- schema: t is k a g

-- case: MODIFY moves a column, or leaves the order alone
ALTER TABLE t MODIFY COLUMN a BIGINT AFTER b;
ALTER TABLE t MODIFY COLUMN k BIGINT KEY AFTER b FROM r1;
ALTER TABLE t MODIFY COLUMN b COMMENT 'new', MODIFY COLUMN b ADD FIELD f INT, MODIFY COLUMN b DROP FIELD x.[*].y;
-- schema: t is k b a g

-- case: MODIFY changes what a column is generated from
CREATE TABLE s (p INT, q INT, r INT);
ALTER TABLE t MODIFY COLUMN g INT AS b + 1;
INSERT INTO t SELECT * FROM s;
-- columns: s.p -> t.k, s.q -> t.a, s.r -> t.b, s.r -> t.g

-- case: ORDER BY reorders only when it lists every column
ALTER TABLE t ORDER BY (b, a);
ALTER TABLE t ORDER BY (k, g, b, a) FROM r1;
CREATE TABLE before LIKE t;
ALTER TABLE t ORDER BY (k, b, a, g);
-- schema: before is k a b g
-- schema: t is k b a g

-- case: actions that change no column and no name
ALTER TABLE t RENAME PARTITION p q; ALTER TABLE t RENAME ROLLUP r s;
ALTER TABLE t REPLACE PARTITION (p) WITH TEMPORARY PARTITION (tp) PROPERTIES ('a' = 'b');
ALTER TABLE t ADD PARTITION IF NOT EXISTS p VALUES [('1'), ('2')) DISTRIBUTED BY HASH (k), DROP PARTITION old FORCE;
ALTER TABLE t ADD ROLLUP r (k, a) FROM r0; ALTER TABLE t ADD INDEX i (a) USING BITMAP; ALTER TABLE t COMMENT = 'c';
ALTER TABLE t SET ('a' = 'b'); ALTER TABLE t DISTRIBUTED BY HASH (k) BUCKETS 9; ALTER TABLE t BASE COMPACT (p);
ALTER TABLE t CREATE BRANCH b AS OF VERSION 3; ALTER TABLE t EXECUTE expire_snapshots('2026-01-01');
ALTER TABLE t ADD PARTITION COLUMN day(a); ALTER TABLE t DROP ROLLUP r1, r2; TRUNCATE TABLE t PARTITION (p);
-- schema: t is k a b g
-- nodes: t
-- problems:

-- case: a new name is in the table's own database
CREATE TABLE other.u AS SELECT a FROM t;
ALTER TABLE other.u RENAME v;
ALTER TABLE other.v RENAME COLUMN a TO z;
-- columns: t.a -> other.v.z

-- case: a schema that an ALTER contradicts is forgotten, not trusted
CREATE TABLE s (p INT, q INT, r INT, u INT);
ALTER TABLE t ADD COLUMN n INT AFTER unheard_of;
INSERT INTO t SELECT * FROM s;
-- edge: s.p -> t.p has guessed=True
-- problems: unknown_schema

-- case: databases dropped, recovered and renamed
CREATE TABLE d1.u AS SELECT a FROM t;
CREATE TABLE d2.u AS SELECT b FROM t;
DROP SCHEMA IF EXISTS default_catalog.d1 FORCE;
DROP DATABASE d2;
RECOVER DATABASE d2;
ALTER DATABASE d2 SET DATA QUOTA 10T;
ALTER DATABASE d2 RENAME d3;
-- columns: t.b -> d3.u.b

-- case: in an aggregate table a column with no aggregation is a key
CREATE TABLE g (k INT, v INT SUM) AGGREGATE KEY (k);
ALTER TABLE g ADD COLUMN k2 INT, ADD COLUMN w INT MAX, ADD COLUMN mean avg(int), ADD COLUMN k3 STRUCT<sum INT>;
-- schema: g is k k2 k3 v w mean
