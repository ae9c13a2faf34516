-- case: a wrong guess goes when the target's schema arrives
CREATE TABLE base (a INT, b INT);
INSERT INTO sink SELECT a, b FROM base;
CREATE TABLE sink (b INT, c INT);
-- columns: base.a -> sink.b, base.b -> sink.c
-- edge: base.a -> sink.b has guessed=False
-- problems:

-- case: a schema runs down a chain of copies
CREATE TABLE copy1 AS SELECT * FROM ancient;
CREATE VIEW v AS SELECT * FROM copy1;
CREATE TABLE copy2 AS SELECT * FROM v;
CREATE TABLE ancient (a INT);
-- columns: ancient.a -> copy1.a, copy1.a -> v.a, copy1.a -> copy2.a
-- problems:

-- case: a repair uses the source's columns as they were when the job ran
CREATE TABLE base (k INT, a INT, b INT) DUPLICATE KEY (k);
INSERT INTO sink SELECT * FROM base;
ALTER TABLE base ORDER BY (k, b, a);
ALTER TABLE base RENAME COLUMN a TO z;
CREATE TABLE sink (c1 INT, c2 INT, c3 INT);
-- columns: base.k -> sink.c1, base.z -> sink.c2, base.b -> sink.c3

-- case: a repair follows a job to its table's new name
CREATE TABLE draft AS SELECT * FROM ancient;
ALTER TABLE draft RENAME final;
CREATE TABLE ancient (a INT);
-- columns: ancient.a -> final.a

-- case: a column dropped from a table of unknown schema retires its edges
INSERT INTO sink (x, y) SELECT a, b FROM ancient;
ALTER TABLE ancient DROP COLUMN b;
-- columns: ancient.a -> sink.x

-- case: a column dropped and added in one statement is a new one
CREATE TABLE base (a INT, b INT);
CREATE TABLE sink AS SELECT a, b FROM base;
ALTER TABLE sink DROP COLUMN b, ADD COLUMN b STRING;
-- columns: base.a -> sink.a

-- case: a count keeps its table edge when a column leaves
CREATE TABLE base (k INT, a INT);
CREATE TABLE sink AS SELECT count(*) AS n, max(a) AS top FROM base;
ALTER TABLE base DROP COLUMN a;
-- tables: base -> sink
-- columns:

-- case: a generated column added later is fed by the jobs that are there
CREATE TABLE base (a INT, b INT);
CREATE TABLE sink (k INT, x INT) DUPLICATE KEY (k);
INSERT INTO sink SELECT a, b FROM base;
ALTER TABLE sink ADD COLUMN twice BIGINT AS x * 2;
-- columns: base.a -> sink.k, base.b -> sink.x, base.b -> sink.twice
-- edge: base.b -> sink.twice has kind=transformation

-- case: a renamed column moves in the views on it
CREATE TABLE base (k INT, a INT);
CREATE VIEW v AS SELECT a FROM base;
CREATE VIEW w AS SELECT a FROM v;
ALTER TABLE base RENAME COLUMN a TO z;
-- columns: base.z -> v.a, base.z -> w.a

-- case: an edge sums up its jobs
CREATE TABLE base (a INT);
CREATE TABLE sink (x INT);
INSERT INTO sink SELECT a FROM base;
INSERT INTO sink SELECT sum(a) FROM base;
-- edge: base.a -> sink.x has kind=aggregation expression=sum(a)

-- case: StarRocks' writes to its own databases are left out, and a user's reads of them are not
CREATE TABLE base (a INT);
CREATE TABLE sink AS SELECT a, table_name FROM base, information_schema.tables;
INSERT INTO _statistics_.column_statistics SELECT a FROM base;
-- tables: base -> sink, information_schema.tables -> sink
-- nodes: base, sink, information_schema.tables
