CREATE TABLE s1 (a INT, b INT);
CREATE TABLE s2 (a INT, b INT);
CREATE TABLE t (x INT, y INT);

-- case: a repair reads a view as it was when the job ran
CREATE VIEW v AS SELECT * FROM raw;
CREATE VIEW w AS SELECT * FROM v;
CREATE TABLE r AS SELECT * FROM w;
CREATE OR REPLACE VIEW v AS SELECT a FROM s2;
CREATE TABLE raw (a INT);
-- columns: raw.a -> r.a, s2.a -> v.a, s2.a -> w.a
-- edge: raw -> r has via=v+w
-- problems:

-- case: a view that takes a dropped table's name says nothing about that table's readers
CREATE TABLE r AS SELECT a FROM u;
DROP TABLE u;
CREATE VIEW u AS SELECT a FROM s2;
-- tables: u -> r, s2 -> u

-- case: a rebuild without a column does not bring it back
INSERT INTO t SELECT a, b FROM s1;
CREATE TABLE c AS SELECT x FROM t WHERE y > 0;
ALTER TABLE t SWAP WITH c;
DROP TABLE c;
-- schema: t is x
-- columns: s1.a -> t.x, t.x -> t.x

-- case: a copy altered before its source's schema arrived stays unknown
CREATE TABLE r AS SELECT * FROM u;
ALTER TABLE r RENAME COLUMN p TO z;
ALTER TABLE r DROP COLUMN q;
CREATE TABLE u (p INT, q INT, k INT);
INSERT INTO t SELECT * FROM r;
-- columns: u.p -> r.z, u.k -> r.k
-- problems: unknown_schema

-- case: a repair does not feed a column that was dropped and added since
INSERT INTO t SELECT u.p, s1.b FROM u, s1;
ALTER TABLE t DROP COLUMN y;
ALTER TABLE t ADD COLUMN y INT;
CREATE TABLE u (p INT);
-- columns: u.p -> t.x

-- case: RECOVER undoes the DROP and not the TRUNCATE before it
INSERT INTO t SELECT a, b FROM s1;
TRUNCATE TABLE t;
DROP TABLE t;
RECOVER TABLE t;
INSERT INTO t SELECT a, b FROM s2;
-- tables: s2 -> t

-- case: RECOVER does not restart a load that was stopped meanwhile
CREATE ROUTINE LOAD feed ON t FROM KAFKA ('kafka_topic' = 'k');
DROP TABLE t;
STOP ROUTINE LOAD FOR feed;
RECOVER TABLE t;
-- tables:

-- case: a recovered table catches up with schemas and renamed columns
CREATE TABLE r AS SELECT u.*, s1.a FROM u, s1;
DROP TABLE r;
CREATE TABLE u (p INT);
INSERT INTO t SELECT a, b FROM s2;
DROP TABLE t;
ALTER TABLE s2 RENAME COLUMN a TO y;
ALTER TABLE s2 RENAME COLUMN y TO z;
RECOVER TABLE r;
RECOVER TABLE t;
-- columns: u.p -> r.p, s1.a -> r.a, s2.z -> t.x, s2.b -> t.y
-- problems:

-- case: a scratch table follows a renamed column
CREATE TABLE e__dbt_tmp AS SELECT a, b FROM s1;
ALTER TABLE s1 RENAME COLUMN a TO z;
INSERT INTO t SELECT * FROM e__dbt_tmp;
-- columns: s1.z -> t.x, s1.b -> t.y

-- case: a generated column loses the sources of its old expression
CREATE TABLE g (k INT, x INT, d INT AS x * 2);
INSERT INTO g SELECT a, b FROM s1;
ALTER TABLE g MODIFY COLUMN d INT AS k * 2;
-- columns: s1.a -> g.k, s1.b -> g.x, s1.a -> g.d

-- case: a repair through a scratch table reads the view that a table has since replaced
CREATE VIEW v AS SELECT * FROM raw;
CREATE TABLE t__dbt_tmp AS SELECT * FROM v;
INSERT INTO t SELECT * FROM t__dbt_tmp;
DROP VIEW v;
CREATE TABLE v AS SELECT b, a FROM s2;
CREATE TABLE raw (a INT, b INT);
-- columns: raw.a -> t.x, raw.b -> t.y, s2.a -> v.a, s2.b -> v.b
