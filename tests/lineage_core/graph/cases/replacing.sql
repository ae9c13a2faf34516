-- case: an overwrite with constants retires everything
CREATE TABLE base (a INT);
CREATE TABLE sink AS SELECT a FROM base;
INSERT OVERWRITE sink VALUES (1);
-- tables:

-- case: an overwrite of named partitions adds
CREATE TABLE s1 (a INT);
CREATE TABLE s2 (a INT);
CREATE TABLE sink AS SELECT a FROM s1;
INSERT OVERWRITE sink PARTITION (p7) SELECT a FROM s2;
-- tables: s1 -> sink, s2 -> sink

-- case: the connection's dynamic_overwrite makes an overwrite add, unless a hint says otherwise
CREATE TABLE s1 (a INT);
CREATE TABLE s2 (a INT);
CREATE TABLE added AS SELECT a FROM s1;
CREATE TABLE hinted AS SELECT a FROM s1;
SET dynamic_overwrite = true;
INSERT OVERWRITE added SELECT a FROM s2;
INSERT /*+ SET_VAR(dynamic_overwrite = false) */ OVERWRITE hinted SELECT a FROM s2;
-- tables: s1 -> added, s2 -> added, s2 -> hinted

-- case: a rebuild through a copy keeps the upstream
CREATE TABLE base (a INT);
CREATE TABLE main AS SELECT a FROM base;
CREATE TABLE spare AS SELECT a FROM main;
INSERT OVERWRITE main SELECT a FROM spare;
-- tables: base -> main, main -> spare, spare -> main

-- case: a rebuild through a temporary copy, with a DROP between, keeps the upstream
CREATE TABLE base (a INT);
CREATE TABLE main AS SELECT a FROM base;
CREATE TEMPORARY TABLE spare AS SELECT DISTINCT a FROM main;
DROP TABLE main;
CREATE TABLE main AS SELECT a FROM spare;
-- tables: base -> main, main -> main

-- case: a rebuild that is swapped in keeps the upstream
CREATE TABLE base (a INT);
CREATE TABLE main AS SELECT a FROM base;
CREATE TABLE spare AS SELECT a FROM main;
ALTER TABLE main SWAP WITH spare;
DROP TABLE spare;
-- tables: base -> main, main -> main

-- case: a rebuild that is renamed in keeps the upstream
CREATE TABLE base (a INT);
CREATE TABLE main AS SELECT a FROM base;
CREATE TABLE spare AS SELECT a FROM main;
ALTER TABLE main RENAME stale;
ALTER TABLE spare RENAME main;
DROP TABLE stale;
-- tables: base -> main, main -> main

-- case: a watermark on the target is no rebuild
CREATE TABLE s1 (a INT);
CREATE TABLE s2 (a INT);
CREATE TABLE sink AS SELECT a FROM s1;
INSERT OVERWRITE sink SELECT a FROM s2 WHERE a > (SELECT max(a) FROM sink);
-- tables: s2 -> sink, sink -> sink

-- case: CREATE IF NOT EXISTS on a known table does nothing
CREATE TABLE s1 (a INT);
CREATE TABLE s2 (b INT);
CREATE TABLE sink AS SELECT a FROM s1;
CREATE TABLE IF NOT EXISTS sink AS SELECT b FROM s2;
CREATE TABLE IF NOT EXISTS sink (other INT);
-- columns: s1.a -> sink.a

-- case: after TRUNCATE, neither VALUES nor a DELETE is the job that replaces
CREATE TABLE s1 (a INT);
CREATE TABLE s2 (a INT);
CREATE TABLE sink AS SELECT a FROM s1;
TRUNCATE TABLE sink;
INSERT INTO sink VALUES (1);
DELETE FROM sink WHERE a IN (SELECT a FROM s2);
-- tables: s1 -> sink, s2 -> sink

-- case: a routine load outlives an overwrite
CREATE TABLE base (a INT);
CREATE TABLE sink (a INT);
CREATE ROUTINE LOAD feed ON sink FROM KAFKA ('kafka_topic' = 'taps');
INSERT OVERWRITE sink SELECT a FROM base;
-- tables: kafka://taps -> sink, base -> sink

-- case: stopping a routine load, a pipe or a task retires its job
CREATE TABLE base (a INT);
CREATE TABLE sink (a INT);
CREATE ROUTINE LOAD feed ON sink FROM KAFKA ('kafka_topic' = 'taps');
CREATE ROUTINE LOAD other ON sink FROM KAFKA ('kafka_topic' = 'swipes');
CREATE PIPE drain AS INSERT INTO sink SELECT a FROM FILES('path' = 's3://lake/in/*');
SUBMIT TASK copier SCHEDULE EVERY (INTERVAL 1 HOUR) AS INSERT INTO sink SELECT a FROM base;
INSERT INTO sink SELECT a FROM base;
STOP ROUTINE LOAD FOR db.feed;
DROP PIPE drain;
DROP TASK copier;
-- tables: kafka://swipes -> sink

-- case: a pipe defined anew retires the old one
CREATE TABLE sink (a INT);
CREATE PIPE drain AS INSERT INTO sink SELECT a FROM FILES('path' = 's3://lake/in/*');
CREATE OR REPLACE PIPE drain AS INSERT INTO sink SELECT a FROM FILES('path' = 's3://lake/new/*');
-- tables: s3://lake/new/* -> sink

-- case: a refresh does not remap a materialized view's columns
CREATE TABLE base (a INT, b INT);
CREATE MATERIALIZED VIEW roll ORDER BY (b) REFRESH MANUAL AS SELECT a, b FROM base;
INSERT OVERWRITE roll SELECT b, a FROM base;
REFRESH MATERIALIZED VIEW roll;
-- columns: base.a -> roll.a, base.b -> roll.b
