CREATE TABLE known (a INT, b INT);
CREATE TABLE t (x INT, y INT, z INT);

-- case: with one source every name is certain
INSERT INTO t SELECT p, st.f, u.q + 1 FROM u;
-- columns: u.p -> t.x, u.st -> t.y, u.q -> t.z
-- edge: u.p -> t.x has guessed=False
-- problems: unknown_schema

-- case: between two unknown sources a bare name is certain only if it is also qualified somewhere
INSERT INTO t SELECT p, id, v.q FROM u JOIN v ON u.id = v.k;
-- columns: u.id -> t.y, v.q -> t.z
-- tables: u -> t, v -> t

-- case: a name that a known source has cannot be the unknown one's too
INSERT INTO t SELECT a, p, known.b FROM known, u;
-- columns: known.a -> t.x, u.p -> t.y, known.b -> t.z

-- case: places before and after a star are certain
INSERT INTO t SELECT p, *, q FROM u;
-- columns: u.p -> t.x, u.q -> t.z

-- case: a name passes through stars, but only to the first branch of a union
INSERT INTO t (x) SELECT p FROM (SELECT * FROM u UNION ALL SELECT * FROM v) d;
-- columns: u.p -> t.x
-- edge: v -> t has direct=True

-- case: an excluded name is not the star's
INSERT INTO t (x) SELECT p FROM (SELECT u.* EXCLUDE (p), v.* FROM u, v) d;
-- columns: v.p -> t.x

-- case: only the schema can tell an alias from a column
INSERT INTO t SELECT p + 1 AS n, n * 2, q FROM u;
-- columns: u.p -> t.x, u.q -> t.z

-- case: unless the name is shown to be a column
INSERT INTO t SELECT sum(p) AS p, avg(p), max(n) + 1 AS m FROM u;
INSERT INTO t (x, y) SELECT p + 1 AS n, n FROM v WHERE n > 0;
-- columns: u.p -> t.x, u.p -> t.y, u.n -> t.z, v.p -> t.x, v.n -> t.y

-- case: GROUP BY and HAVING take the alias
INSERT INTO t (x, y) SELECT date(ts) AS d, sum(p) AS total FROM u GROUP BY d HAVING total > 0;
-- influences: u.ts -> t, u.p -> t

-- case: a subquery's output is its own, but a name in its WHERE could be the outer query's
INSERT INTO t (x) SELECT (SELECT max(p) FROM v WHERE k = v.j) FROM u;
-- columns: v.p -> t.x
-- influences: v.j -> t

-- case: USING shows that both sides have the column
INSERT INTO t (x) SELECT id FROM u JOIN v USING (id);
-- columns: u.id -> t.x
-- influences: u.id -> t, v.id -> t

-- case: an alias in another case is no struct
INSERT INTO t (x) SELECT D.p FROM u d;
-- columns: u.p -> t.x

-- case: the one guess takes only names that a column could have
INSERT INTO w SELECT a, b + 1 AS c, max(b), 1 AS d FROM known;
-- columns: known.a -> w.a, known.b -> w.c
-- edge: known.b -> w.c has guessed=True

-- case: a column list or BY NAME is no guess
INSERT INTO w (p) SELECT a FROM known;
INSERT INTO w BY NAME SELECT b FROM known;
-- edge: known.a -> w.p has guessed=False
-- edge: known.b -> w.b has guessed=False

-- case: a repair keeps the literals that matter
INSERT INTO w SELECT a, b AS 'two' FROM known WHERE 1 = 1 AND a IN (1, 2) GROUP BY 2 UNION ALL SELECT p, q FROM FILES('path' = 's3://b/2026/f') UNION ALL SELECT b, a FROM known WHERE 'x' = 'y';
CREATE TABLE w (m INT, n INT);
-- columns: known.a -> w.m, known.b -> w.n, s3://b/*/f.p -> w.m, s3://b/*/f.q -> w.n
-- edge: known.b -> w has kinds=group_by
-- problems:

-- case: an aggregate's alias is no key
INSERT INTO t (x) SELECT max(p) AS region FROM u GROUP BY region;
-- influences: u.region -> t

-- case: odd names elsewhere do not make a printed name a guess
INSERT INTO w SELECT concat(a, 'text'), b AS `net (eur)` FROM `my-db`.s;
-- columns: my-db.s.b -> w.net (eur)
