CREATE TABLE s (a INT, b INT, c STRING);

-- case: every part of CREATE TABLE
CREATE TABLE IF NOT EXISTS t (
  k BIGINT(20) UNSIGNED KEY NOT NULL AUTO_INCREMENT COMMENT 'a, b',
  dt DATETIME NULL DEFAULT CURRENT_TIMESTAMP(3), u VARCHAR(36) CHARACTER SET utf8 DEFAULT (uuid()),
  total DECIMAL64(10, 2) SUM DEFAULT "0", latest STRING REPLACE_IF_NOT_NULL, users BITMAP BITMAP_UNION, mean avg(bigint),
  nested ARRAY<ARRAY<INT>> DEFAULT [], m MAP<INT, STRUCT<a INT, b DECIMAL(3, 1)>>, j JSON, v VARIANT,
  INDEX i (u) USING NGRAMBF ("gram_num" = "4") COMMENT '', INDEX i2 (k) USING BITMAP
) ENGINE = OLAP DEFAULT CHARSET = utf8 AGGREGATE KEY (k, dt) COMMENT "AS SELECT"
PARTITION BY RANGE (dt) (
  PARTITION p0 VALUES LESS THAN ('2020-01-01'), PARTITION p1 VALUES [('2020-01-01'), ('2021-01-01')),
  START ('2021-01-01') END ('2022-01-01') EVERY (INTERVAL 1 DAY), PARTITION p9 VALUES LESS THAN MAXVALUE
) DISTRIBUTED BY HASH (k) BUCKETS 8 ORDER BY (k)
ROLLUP (r1 (k, total) DUPLICATE KEY (k) FROM r0 PROPERTIES ('a' = 'b'))
PROPERTIES ("replication_num" = "1") BROKER PROPERTIES ("x" = "y");
-- schema: t is k dt u total latest users mean nested m j v

-- case: the other ways to partition
CREATE TABLE t1 (a INT) PARTITION BY LIST (a) (PARTITION p VALUES IN ('a', 'b')) DISTRIBUTED BY RANDOM;
CREATE TABLE t2 (a DATE, b INT) PARTITION BY date_trunc('day', a), b;
CREATE EXTERNAL TABLE t3 (a DATE) ENGINE = mysql PARTITION BY RANGE date_trunc('day', a) ();
CREATE TABLE t4 (a INT) PARTITION BY (a);
-- nodes: s, t1, t2, t3, t4
-- problems:

-- case: CTAS with names, an index and clauses
CREATE TABLE t (X, y, INDEX i (y) USING BITMAP) PRIMARY KEY (x) COMMENT 'c' PARTITION BY (x) DISTRIBUTED BY HASH (x) ORDER BY (y) PROPERTIES ('a' = 'b') AS (SELECT b, a FROM s);
-- columns: s.b -> t.x, s.a -> t.y
-- jobs: ctas

-- case: a column list must be complete
CREATE TABLE t (x) AS SELECT a, b FROM s;
-- columns:
-- tables: s -> t
-- problems: column_count_mismatch

-- case: IF NOT EXISTS inserts nothing into a table that is there
CREATE TABLE t (x INT);
CREATE TABLE IF NOT EXISTS t AS SELECT a FROM s;
-- tables:

-- case: LIKE comes last and copies only the schema
CREATE TABLE IF NOT EXISTS t DISTRIBUTED BY RANDOM PROPERTIES ('a' = 'b') LIKE s;
-- schema: t is a b c
-- jobs:

-- case: outputs without an alias are named by printing them anew
CREATE TABLE t AS SELECT s.A, SUM( s.a ), a+b*2, COUNT(*), "x", concat(`c`,'-'), (a+b)*2, a in (1,2), cast(a as INT), a between 1 and b+1, c is not null, -a FROM s;
-- schema: t is a | sum(s.a) | a + (b * 2) | count(*) | 'x' | concat(c, '-') | (a + b) * 2 | a in (1, 2) | cast(a as int) | a between 1 and (b + 1) | c is not null | -1 * a

-- case: a printed name can be used, and comes out through a star
CREATE TABLE t AS SELECT `sum(a)` AS x FROM (SELECT SUM(a) FROM s) d;
CREATE TABLE u AS WITH q AS (SELECT max(b) FROM s) SELECT * FROM q;
-- columns: s.a -> t.x, s.b -> u.max(b)

-- case: outputs of one name cannot be told apart
CREATE VIEW v AS SELECT a, b, s.a FROM s;
-- columns: s.b -> v.b
-- problems: ambiguous_column

-- case: every part of CREATE VIEW; its body is in the session's database
CREATE OR REPLACE VIEW IF NOT EXISTS other.v (x COMMENT 'first', y) COMMENT 'c' SECURITY INVOKER PROPERTIES ('a' = 'b') AS SELECT a, b FROM s;
-- columns: s.a -> other.v.x, s.b -> other.v.y
-- jobs: view

-- case: ALTER VIEW replaces the body or leaves it alone
CREATE VIEW v AS SELECT a FROM s;
ALTER VIEW v (x) AS SELECT b FROM s;
ALTER VIEW v SET SECURITY NONE;
ALTER VIEW v SET PROPERTIES ('a' = 'b');
CREATE VIEW w AS SELECT a FROM s;
ALTER VIEW w MODIFY DIALECT STARROCKS SELECT c FROM s;
-- columns: s.b -> v.x, s.c -> w.c

-- case: a view's star is fixed when it is made
CREATE VIEW v AS SELECT * FROM s;
ALTER TABLE s ADD COLUMN d INT;
CREATE TABLE t AS SELECT * FROM v;
-- schema: t is a b c

-- case: every part of a materialized view, and what leaves its lineage alone
CREATE MATERIALIZED VIEW IF NOT EXISTS m (k COMMENT 'key', n, INDEX i (k) USING BITMAP) COMMENT 'c' REFRESH DEFERRED ASYNC START ('2026-01-01') EVERY (INTERVAL 1 HOUR) ORDER BY (n) PARTITION BY k DISTRIBUTED BY HASH (k) PROPERTIES ('a' = 'b') AS SELECT a, sum(b) FROM s GROUP BY a;
ALTER MATERIALIZED VIEW m REFRESH SCHEDULE EVERY (INTERVAL 1 DAY);
ALTER MATERIALIZED VIEW m SET ('a' = 'b');
ALTER MATERIALIZED VIEW m INACTIVE;
REFRESH MATERIALIZED VIEW m PARTITION START ('a') END ('b') FORCE WITH SYNC MODE WITH PRIORITY 3;
REFRESH MATERIALIZED VIEW m PARTITION (('a', 'b'));
-- columns: s.a -> m.k, s.b -> m.n
-- jobs: materialized_view
-- problems:

-- case: a materialized view renamed, swapped, altered and dropped
CREATE MATERIALIZED VIEW m1 REFRESH MANUAL AS SELECT a, c FROM s;
CREATE MATERIALIZED VIEW m2 DISTRIBUTED BY RANDOM AS SELECT b FROM s;
ALTER MATERIALIZED VIEW m1 SWAP WITH m2;
ALTER MATERIALIZED VIEW m2 RENAME m3;
ALTER MATERIALIZED VIEW m3 DROP COLUMN c;
DROP MATERIALIZED VIEW IF EXISTS m1 FORCE;
-- columns: s.a -> m3.a

-- case: a column added to a materialized view
CREATE MATERIALIZED VIEW m REFRESH MANUAL AS SELECT a FROM s GROUP BY a;
ALTER MATERIALIZED VIEW m ADD COLUMN total AS sum(b) DEFAULT '0' COMMENT 'new';
-- schema: m is a total
-- problems: unknown_column

-- case: a synchronous materialized view
CREATE MATERIALIZED VIEW m AS SELECT a, sum(b) AS total FROM s GROUP BY a;
CREATE TABLE t AS SELECT a FROM m [_SYNC_MV_];
-- tables: s -> m, m -> t

-- case: the Hive spellings
CREATE TABLE default.h (a INT) PARTITIONED BY (dt STRING) CLUSTERED BY (a) INTO 2 BUCKETS STORED AS ORC TBLPROPERTIES ('a' = 'b');
INSERT INTO TABLE default.h SELECT a, c FROM s;
UPDATE default.h x SET x.a = (SELECT max(b) FROM s);
-- columns: s.a -> default.h.a, s.c -> default.h.dt, s.b -> default.h.a

-- case: a generated column's condition
CREATE TABLE g (x INT, y INT, z INT AS if(x > 1, y, 0)) ENGINE = OLAP DEFAULT CHARACTER SET utf8 PARTITION BY stored;
INSERT INTO g SELECT a, b FROM s;
-- edge: s.a -> g.z has kind=conditional
-- edge: s.b -> g.z has kind=transformation

-- case: an encryption key stays out of a printed name
CREATE TABLE t AS SELECT a, aes_encrypt(c, unhex('AB12')) FROM s;
-- schema: t is a | aes_encrypt(c, unhex(?))
