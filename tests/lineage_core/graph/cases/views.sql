-- case: a reader of a view is fed by the base table, and influenced by the view's filter
CREATE TABLE sale (price INT, tax INT, void INT);
CREATE VIEW paid AS SELECT price + tax AS total FROM sale WHERE void = 0;
CREATE TABLE revenue AS SELECT sum(total) AS amount FROM paid;
-- tables: sale -> paid, sale -> revenue
-- columns: sale.price -> paid.total, sale.tax -> paid.total, sale.price -> revenue.amount, sale.tax -> revenue.amount
-- influences: sale.void -> paid, sale.void -> revenue
-- edge: sale.price -> revenue.amount has kind=aggregation via=paid

-- case: a view's table whose columns the reader does not take is no direct source
CREATE TABLE pupil (id INT, class_id INT);
CREATE TABLE class (id INT, room INT);
CREATE VIEW seated AS SELECT pupil.id, room FROM pupil JOIN class ON class.id = class_id;
CREATE TABLE ids AS SELECT id FROM seated;
-- edge: pupil -> ids has direct=True
-- edge: class -> ids has direct=False

-- case: counting the rows of a view of constants is a flow
CREATE TABLE ping (host INT);
CREATE VIEW ones AS SELECT 1 AS one FROM ping;
CREATE TABLE total AS SELECT count(*) AS n FROM ones;
-- tables: ping -> total
-- edge: ping -> total has direct=True

-- case: taking only a view's constant is no flow
CREATE TABLE ping (host INT);
CREATE VIEW tagged AS SELECT 'x' AS tag, host FROM ping;
CREATE TABLE tags AS SELECT tag FROM tagged WHERE host > 0;
-- tables: ping -> tagged
-- influences:

-- case: a condition inside a view stays a condition
CREATE TABLE exam (score INT);
CREATE VIEW marks AS SELECT if(score > 49, 1, 0) AS passed FROM exam;
CREATE TABLE rate AS SELECT avg(passed) AS share FROM marks;
-- edge: exam.score -> rate.share has kind=conditional

-- case: views follow a redefined view, at any depth, and tables do not
CREATE TABLE old (a INT);
CREATE TABLE fresh (b INT);
CREATE VIEW v1 AS SELECT a AS x FROM old;
CREATE VIEW v2 AS SELECT x FROM v1;
CREATE VIEW v3 AS SELECT x FROM v2;
CREATE TABLE kept AS SELECT x FROM v3;
ALTER VIEW v1 AS SELECT b AS x FROM fresh;
-- columns: fresh.b -> v1.x, fresh.b -> v2.x, fresh.b -> v3.x, old.a -> kept.x
-- edge: fresh -> v3 has via=v1+v2

-- case: the same INSERT after its view was redefined adds, since the earlier rows are still there
CREATE TABLE old (a INT);
CREATE TABLE fresh (b INT);
CREATE TABLE sink (x INT);
CREATE VIEW v AS SELECT a AS x FROM old;
INSERT INTO sink SELECT x FROM v;
CREATE OR REPLACE VIEW v AS SELECT b AS x FROM fresh;
INSERT INTO sink SELECT x FROM v;
-- columns: fresh.b -> v.x, old.a -> sink.x, fresh.b -> sink.x

-- case: a name that turns out to be a view is looked through
INSERT INTO sink (x) SELECT y FROM mystery;
CREATE TABLE base (a INT);
CREATE VIEW mystery AS SELECT a AS y FROM base;
-- tables: base -> mystery, base -> sink
-- columns: base.a -> mystery.y, base.a -> sink.x

-- case: a view that becomes a table is a source of the views on it
CREATE TABLE base (a INT);
CREATE VIEW stage AS SELECT a FROM base;
CREATE VIEW top AS SELECT a FROM stage;
DROP VIEW stage;
CREATE TABLE stage AS SELECT a FROM base;
-- tables: base -> stage, stage -> top

-- case: a view's column comes back with the base table's
CREATE TABLE base (a INT, b INT);
CREATE VIEW v AS SELECT a, b FROM base;
ALTER TABLE base DROP COLUMN b;
ALTER TABLE base ADD COLUMN b INT;
-- columns: base.a -> v.a, base.b -> v.b

-- case: views that seem to read each other end
CREATE TABLE base (a INT, b INT);
CREATE VIEW v1 AS SELECT a, b FROM base;
CREATE VIEW v2 AS SELECT b AS a, a AS b FROM v1;
CREATE OR REPLACE VIEW v1 AS SELECT a, b FROM v2;
-- tables: base -> v1, base -> v2

-- case: a dictionary is looked through
CREATE TABLE country (code INT, label STRING) PRIMARY KEY (code);
CREATE TABLE visit (code INT);
CREATE DICTIONARY countries USING country (code KEY, label VALUE);
CREATE TABLE named AS SELECT dictionary_get('countries', code) AS place FROM visit;
-- tables: country -> named, visit -> named
-- nodes: country, visit, named
