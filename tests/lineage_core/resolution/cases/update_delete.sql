CREATE TABLE s (k INT, a INT, f INT);
CREATE TABLE t (id INT, x INT, y INT, twice INT AS x * 2) PRIMARY KEY (id);

-- case: FROM, with the target in scope under its own name
UPDATE t SET x = s.a, y = x FROM s WHERE t.id = s.k AND y > 0;
-- columns: s.a -> t.x, s.a -> t.twice, t.x -> t.y
-- influences: s.k -> t
-- jobs: update

-- case: a leading WITH, and DEFAULT
WITH m AS (SELECT k, max(a) AS top FROM s WHERE f = 1 GROUP BY k) UPDATE t SET y = m.top, x = DEFAULT FROM m WHERE m.k = id;
-- tables: s -> t
-- columns: s.a -> t.y
-- influences: s.k -> t, s.f -> t

-- case: constants make no edge, but the job is kept
UPDATE t SET y = 1 WHERE id IN (SELECT k FROM s);
-- tables:
-- reads: s

-- case: the target read again influences itself
UPDATE t SET y = (SELECT max(a) FROM s) WHERE id IN (SELECT x FROM t);
-- tables: s -> t, t -> t
-- influences: t.x -> t

-- case: an UPDATE that can match no row
UPDATE t SET y = s.a FROM s WHERE 1 = 0;
-- tables:

-- case: USING
DELETE FROM t PARTITION (p1) USING s JOIN s o ON o.k = s.a WHERE t.id = s.k AND x > 0;
-- influences: s.k -> t, s.a -> t
-- edge: s -> t has direct=False
-- jobs: delete

-- case: WITH and a subquery
WITH old AS (SELECT k FROM s WHERE f = 0) DELETE FROM t WHERE EXISTS (SELECT 1 FROM old WHERE k = id);
-- influences: s.k -> t, s.f -> t

-- case: a DELETE that reads no other table is a job with no edge
DELETE FROM t WHERE x > 0;
DELETE FROM unseen WHERE x > 0;
-- jobs: delete
-- tables:
-- problems:
