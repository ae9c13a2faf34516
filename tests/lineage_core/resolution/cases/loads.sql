CREATE TABLE t (x INT, y INT, dt DATE);

-- case: a broker load's fields, path fields, expressions and condition
LOAD LABEL db.l1 (
  DATA INFILE ('s3://b/in/*') NEGATIVE INTO TABLE t PARTITION (p1) COLUMNS TERMINATED BY ',' ROWS TERMINATED BY '\n'
  FORMAT AS 'csv' (skip_header = 1 trim_space = true enclose = '"' escape = '\\') (x, tmp, flag)
  COLUMNS FROM PATH AS (dt) SET (y = tmp * 2) WHERE flag = 1 AND y > 0
) WITH BROKER 'b' ('user' = 'u') BY 'system' PROPERTIES ('timeout' = '9');
-- columns: s3://b/in/*.x -> t.x, s3://b/in/*.tmp -> t.y, s3://b/in/*.dt -> t.dt
-- influences: s3://b/in/*.flag -> t, s3://b/in/*.tmp -> t
-- jobs: load
-- problems:

-- case: several descriptions and paths; with no list the fields are the table's
CREATE TABLE u (z INT);
LOAD LABEL l2 (DATA INFILE ('hdfs://h:9000/a', 'hdfs://h:9000/b') INTO TABLE u, DATA INFILE ('hdfs://h:9000/c') INTO TABLE t (x)) WITH RESOURCE 'spark' ('a' = 'b');
-- columns: hdfs://h:9000/a.z -> u.z, hdfs://h:9000/b.z -> u.z, hdfs://h:9000/c.x -> t.x

-- case: a load from a table
CREATE TABLE src (x INT, other INT, keep INT);
LOAD LABEL db.l3 (DATA FROM TABLE src INTO TABLE t SET (y = other + 1) WHERE keep = 1) WITH RESOURCE 'spark';
-- columns: src.x -> t.x, src.other -> t.y
-- influences: src.keep -> t

-- case: into an unknown table, only an assigned column is certain
LOAD LABEL l4 (DATA INFILE ('s3://b/in') INTO TABLE unseen (a, tmp) SET (b = tmp + 1)) WITH BROKER;
-- columns: s3://b/in.tmp -> unseen.b
-- problems: unknown_schema

-- case: a routine load's clauses in any order
CREATE ROUTINE LOAD db.j ON t WHERE kind = 1, PARTITION (p1), COLUMNS TERMINATED BY ',', COLUMNS (x, tmp, kind, op, y = tmp + 1, __op = op)
PROPERTIES ('format' = 'csv') FROM KAFKA ('kafka_broker_list' = 'h:9092', 'kafka_topic' = 'clicks');
-- columns: kafka://clicks.x -> t.x, kafka://clicks.tmp -> t.y
-- influences: kafka://clicks.kind -> t, kafka://clicks.op -> t
-- jobs: j
-- problems:

-- case: an altered routine load
CREATE ROUTINE LOAD j ON t COLUMNS (x) FROM PULSAR ('pulsar_topic' = 'events');
ALTER ROUTINE LOAD FOR j PROPERTIES ('desired_concurrent_number' = '2');
ALTER ROUTINE LOAD FOR db.j COLUMNS (raw, y = raw * 2) FROM KAFKA ('kafka_offsets' = '0');
-- columns: pulsar://events.raw -> t.y

-- case: stopped loads and dropped pipes retire
CREATE ROUTINE LOAD j ON t FROM KAFKA ('kafka_topic' = 'k');
CREATE OR REPLACE PIPE p AS INSERT INTO t SELECT a, b, c FROM FILES('path' = 's3://b/p');
CREATE PIPE IF NOT EXISTS db.q PROPERTIES ('auto_ingest' = 'true') AS INSERT INTO t (x) SELECT $1 FROM FILES('path' = 's3://b/q', 'format' = 'csv');
STOP ROUTINE LOAD FOR db.j;
DROP PIPE IF EXISTS p;
-- columns: s3://b/q.$1 -> t.x
-- jobs: q

-- case: a star over files is reported
INSERT INTO t SELECT * FROM FILES('path' = 's3://b/one, s3://b/two', 'aws.s3.secret_key' = ***) f (a, b, c);
-- tables: s3://b/one -> t, s3://b/two -> t
-- columns:
-- problems: unknown_schema

-- case: a masked path is reported
INSERT INTO t SELECT a, b, c FROM FILES(? = ?);
-- problems: sql_withheld

-- case: exports
EXPORT TABLE t PARTITION (p1) (x, dt) TO 's3://b/export' WITH SYNC MODE PROPERTIES ('a' = 'b') WITH BROKER ('c' = 'd');
WITH q AS (SELECT x FROM t) SELECT x + 1 AS n FROM q ORDER BY 1 LIMIT 9 INTO OUTFILE 's3://b/out' FORMAT AS CSV PROPERTIES ('a' = 'b');
INSERT INTO FILES('path' = 's3://b/unload', 'format' = 'parquet') WITH LABEL l (ignored) SELECT y FROM t;
-- columns: t.x -> s3://b/export.x, t.dt -> s3://b/export.dt, t.x -> s3://b/out.n, t.y -> s3://b/unload.y
-- jobs: export

-- case: dict_mapping reads the table in its string
CREATE TABLE d (code STRING, id BIGINT AUTO_INCREMENT, title STRING) PRIMARY KEY (code);
CREATE TABLE u AS SELECT dict_mapping('d', x) AS id, dict_mapping('db.d', y, 'Title', true) AS title FROM t;
-- columns: t.x -> u.id, d.id -> u.id, t.y -> u.title, d.title -> u.title
-- influences: d.code -> u

-- case: dict_mapping in a generated column
CREATE TABLE d (code STRING, id BIGINT AUTO_INCREMENT) PRIMARY KEY (code);
CREATE TABLE u (code STRING, id BIGINT AS dict_mapping('d', code));
INSERT INTO u SELECT x FROM t;
-- columns: t.x -> u.code, t.x -> u.id, d.id -> u.id

-- case: dictionary_get reads the dictionary's source
CREATE TABLE src (k INT, v INT, w INT);
CREATE DICTIONARY d USING src (k KEY, v VALUE, w VALUE) PROPERTIES ('a' = 'b');
DROP DICTIONARY d CACHE;
CREATE TABLE u AS SELECT dictionary_get('d', x, true) AS both_, dictionary_get('d', 1).w AS one FROM t;
-- columns: t.x -> u.both_, src.v -> u.both_, src.w -> u.both_, src.w -> u.one
-- nodes: t, src, u

-- case: an unknown dictionary is reported
CREATE TABLE u AS SELECT dictionary_get('d', x) AS v FROM t;
-- columns: t.x -> u.v
-- problems: unknown_schema

-- case: several paths have the same columns, and unnamed outputs go by position
INSERT INTO FILES('path' = 's3://b/out') SELECT sum(a * 2), sum(b * 3) FROM FILES('path' = 's3://key:12/secret@b/x,s3://b/y');
-- columns: s3://b/x.a -> s3://b/out.$1, s3://b/y.a -> s3://b/out.$1, s3://b/x.b -> s3://b/out.$2, s3://b/y.b -> s3://b/out.$2
-- problems:
