-- case: a chain through a dropped table survives
CREATE TABLE base (a INT);
CREATE TABLE step AS SELECT a FROM base;
CREATE TABLE sink AS SELECT a FROM step;
DROP TABLE step;
-- tables: base -> step, step -> sink

-- case: it retires when its reader is overwritten from elsewhere
CREATE TABLE base (a INT);
CREATE TABLE other (a INT);
CREATE TABLE step AS SELECT a FROM base;
CREATE TABLE sink AS SELECT a FROM step;
DROP TABLE step;
INSERT OVERWRITE sink SELECT a FROM other;
-- tables: other -> sink

-- case: dropped tables that feed only each other or themselves retire
CREATE TABLE base (a INT);
CREATE TABLE ping AS SELECT a FROM base;
CREATE TABLE pong AS SELECT a FROM ping;
INSERT INTO ping SELECT a FROM pong;
INSERT INTO pong SELECT a FROM pong;
DROP TABLE ping;
DROP TABLE pong;
-- tables:

-- case: a dropped table's upstream returns when a scratch copy of it is read
CREATE TABLE base (a INT);
CREATE TABLE step AS SELECT a FROM base;
CREATE TEMPORARY TABLE pad AS SELECT a FROM step;
DROP TABLE step;
CREATE TABLE sink AS SELECT a FROM pad;
-- tables: base -> step, step -> sink

-- case: made again, a table keeps its readers and its next job replaces
CREATE TABLE s1 (a INT);
CREATE TABLE s2 (a INT);
CREATE TABLE step AS SELECT a FROM s1;
CREATE TABLE sink AS SELECT a FROM step;
DROP TABLE step;
CREATE TABLE step (a INT);
INSERT INTO step SELECT a FROM s2;
-- tables: s2 -> step, step -> sink

-- case: a write to a dropped name does not trust the old schema
CREATE TABLE base (a INT);
CREATE TABLE sink (old INT);
DROP TABLE sink;
INSERT INTO sink SELECT a FROM base;
-- edge: base.a -> sink.a has guessed=True
-- problems: unknown_schema

-- case: RECOVER brings back the whole chain, and the next job adds
CREATE TABLE s1 (a INT);
CREATE TABLE s2 (a INT);
CREATE TABLE step AS SELECT a FROM s1;
CREATE TABLE sink AS SELECT a FROM step;
DROP TABLE step;
DROP TABLE sink;
RECOVER TABLE sink;
INSERT INTO sink SELECT a FROM s2;
-- tables: s1 -> step, step -> sink, s2 -> sink

-- case: DROP DATABASE drops each table
CREATE TABLE base (a INT);
CREATE TABLE lab.step AS SELECT a FROM base;
CREATE TABLE lab.leaf AS SELECT a FROM lab.step;
DROP DATABASE lab;
-- tables:

-- case: RECOVER DATABASE leaves out what had been dropped before
CREATE TABLE base (a INT);
CREATE TABLE lab.kept AS SELECT a FROM base;
CREATE TABLE lab.earlier AS SELECT a FROM base;
DROP TABLE lab.earlier;
DROP DATABASE lab;
RECOVER DATABASE lab;
-- tables: base -> lab.kept

-- case: a renamed database's tables take their sources and leave their readers
CREATE TABLE base (a INT);
CREATE TABLE lab.step AS SELECT a FROM base;
CREATE TABLE sink AS SELECT a FROM lab.step;
ALTER DATABASE lab RENAME prod;
-- tables: base -> prod.step, base -> lab.step, lab.step -> sink

-- case: a self-loop moves with its table
CREATE TABLE draft (a INT);
INSERT INTO draft SELECT a + 1 FROM draft;
ALTER TABLE draft RENAME final;
-- columns: final.a -> final.a

-- case: DROP IF EXISTS of a name never seen leaves no node
DROP TABLE IF EXISTS nobody;
-- nodes:
