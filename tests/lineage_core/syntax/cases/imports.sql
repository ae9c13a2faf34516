CREATE TABLE s (k INT, a INT, b INT); CREATE TABLE r (k INT, p INT); CREATE TABLE t (x INT, y INT);

-- case: add_files from a table maps columns by name
CREATE TABLE hive.d.h (a INT, dt INT); CREATE TABLE ice.d.i (dt INT, a INT);
ALTER TABLE ice.d.i EXECUTE add_files(source_table = 'hive.d.h') WHERE dt > 1;
-- columns: hive.d.h.a -> ice.d.i.a, hive.d.h.dt -> ice.d.i.dt
-- influences: hive.d.h.dt -> ice.d.i

-- case: add_files from a location
ALTER TABLE ice.d.i EXECUTE add_files(file_format => 'orc', location => 's3://b/in/dt=20260105');
-- tables: s3://b/in/dt=* -> ice.d.i

-- case: register_table by position, in the session's catalog
SET CATALOG ice;
CALL system.register_table('d', 'i', 's3://b/i/meta.json');
-- tables: s3://b/i/meta.json -> ice.d.i

-- case: a procedure that is not known is reported
ALTER TABLE ice.d.i EXECUTE copy_from('x');
-- problems: syntax_error

-- case: a file table needs a path with a scheme
CREATE EXTERNAL TABLE e (a INT) ENGINE = FILE PROPERTIES ('format' = 'orc', 'path' = 'hdfs://n:9000/e/');
CREATE EXTERNAL TABLE f (a INT) ENGINE = file PROPERTIES ('path' = '/f/');
CREATE EXTERNAL TABLE IF NOT EXISTS t (a INT) ENGINE = file PROPERTIES ('path' = 's3://b/t/');
CREATE EXTERNAL TABLE g (a INT) ENGINE = hive PROPERTIES ('path' = 's3://b/g/');
-- tables: hdfs://n:9000/e/ -> e

-- case: RESTORE into another database, in the syntax of 3.4
BACKUP DATABASE db SNAPSHOT night TO vault ON (TABLE s PARTITION (p1), TABLES r, ALL MATERIALIZED VIEWS, FUNCTION f);
RESTORE SNAPSHOT night FROM vault DATABASE db AS copy ON (TABLE s AS s2, r, FUNCTION f AS g) PROPERTIES ('a' = 'b');
-- tables: s -> copy.s2, r -> copy.r

-- case: catalogs and functions hold no rows
BACKUP EXTERNAL CATALOGS (hive, ice) SNAPSHOT night TO vault;
RESTORE SNAPSHOT night FROM vault EXTERNAL CATALOG hive AS h, EXTERNAL CATALOG ice;
RESTORE SNAPSHOT day FROM vault ON (ALL FUNCTIONS);
-- problems:

-- case: a routine load's new WHERE is reported
CREATE ROUTINE LOAD j ON t FROM KAFKA ('kafka_topic' = 'in');
ALTER ROUTINE LOAD FOR j WHERE x > 0;
-- problems: unknown_column
