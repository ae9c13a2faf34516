-- case: a temporary table hides a permanent one until it is dropped
CREATE TABLE base (a INT);
CREATE TABLE pad (a INT);
CREATE TEMPORARY TABLE pad AS SELECT a FROM base;
CREATE TABLE first AS SELECT a FROM pad;
DROP TABLE pad;
CREATE TABLE second AS SELECT a FROM pad;
-- tables: base -> first, pad -> second

-- case: a temporary table can be filled from the permanent one of its name
CREATE TABLE pad (a INT);
CREATE TEMPORARY TABLE pad AS SELECT a + 1 AS b FROM pad;
CREATE TABLE sink AS SELECT b FROM pad;
-- columns: pad.a -> sink.b

-- case: overwriting or truncating a scratch table forgets what it held
CREATE TABLE s1 (a INT);
CREATE TABLE s2 (a INT);
CREATE TABLE s3 (a INT);
CREATE TEMPORARY TABLE pad AS SELECT a FROM s1;
INSERT OVERWRITE pad SELECT a FROM s2;
CREATE TABLE first AS SELECT a FROM pad;
TRUNCATE TABLE pad;
INSERT INTO pad SELECT a FROM s3;
CREATE TABLE second AS SELECT a FROM pad;
-- tables: s2 -> first, s3 -> second

-- case: an UPDATE of a scratch table, and a DELETE from it, pass on
CREATE TABLE base (id INT, v INT);
CREATE TABLE fix (id INT, v INT);
CREATE TABLE ban (id INT);
CREATE TEMPORARY TABLE pad AS SELECT id, v FROM base;
UPDATE pad SET v = fix.v FROM fix WHERE fix.id = pad.id;
DELETE FROM pad WHERE id IN (SELECT id FROM ban);
CREATE TABLE sink AS SELECT v FROM pad;
-- tables: base -> sink, fix -> sink, ban -> sink
-- columns: base.v -> sink.v, fix.v -> sink.v

-- case: one INSERT from two fillings of a scratch table keeps both
CREATE TABLE base (a INT, b INT);
CREATE TABLE sink (x INT);
CREATE TEMPORARY TABLE pad AS SELECT a AS v FROM base;
INSERT INTO sink SELECT v FROM pad;
INSERT OVERWRITE pad SELECT b FROM base;
INSERT INTO sink SELECT v FROM pad;
-- columns: base.a -> sink.x, base.b -> sink.x

-- case: a changed dbt model retires its old columns, although its INSERT is the same
CREATE TABLE base (a INT, b INT);
CREATE TABLE fact (x INT);
/* {"app": "dbt", "node_id": "model.p.fact"} */ CREATE TABLE fact__dbt_tmp AS SELECT a AS x FROM base;
/* {"app": "dbt", "node_id": "model.p.fact"} */ INSERT INTO fact (x) (SELECT x FROM fact__dbt_tmp);
DROP TABLE IF EXISTS fact__dbt_tmp;
/* {"app": "dbt", "node_id": "model.p.fact"} */ CREATE TABLE fact__dbt_tmp AS SELECT b AS x FROM base;
/* {"app": "dbt", "node_id": "model.p.fact"} */ INSERT INTO fact (x) (SELECT x FROM fact__dbt_tmp);
-- columns: base.b -> fact.x
-- nodes: base, fact

-- case: dbt's full refresh swaps the new sources in
CREATE TABLE s1 (a INT);
CREATE TABLE s2 (a INT);
CREATE TABLE fact AS SELECT a FROM s1;
CREATE TABLE chart AS SELECT a FROM fact;
DROP TABLE IF EXISTS fact__dbt_backup;
CREATE TABLE fact__dbt_backup AS SELECT a FROM s2;
ALTER TABLE fact SWAP WITH `fact__dbt_backup`;
-- columns: s2.a -> fact.a, fact.a -> chart.a
-- nodes: s1, s2, fact, chart

-- case: a scratch table that was filled before the log began is reported
CREATE TABLE fact (x INT);
INSERT INTO fact SELECT x FROM fact__dbt_tmp;
-- tables:
-- nodes: fact
-- problems: unknown_schema

-- case: a named column of a scratch copy of an unknown table is certain
CREATE TEMPORARY TABLE pad AS SELECT * FROM ancient;
CREATE TABLE sink AS SELECT a FROM pad;
-- columns: ancient.a -> sink.a
-- problems: unknown_schema

-- case: a schema repairs a job through scratch tables that are long gone
CREATE TABLE sink (x INT, y INT);
CREATE TEMPORARY TABLE pad1 AS SELECT * FROM ancient;
CREATE TEMPORARY TABLE pad2 AS SELECT * FROM pad1;
INSERT INTO sink SELECT * FROM pad2;
DROP TABLE pad1;
DROP TABLE pad2;
CREATE TABLE ancient (a INT, b INT);
-- columns: ancient.a -> sink.x, ancient.b -> sink.y
-- problems:
