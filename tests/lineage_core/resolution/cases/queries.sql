CREATE TABLE s (a INT, b INT, c INT);
CREATE TABLE r (p INT, q INT);

-- case: no FROM, and DUAL
CREATE TABLE t AS SELECT (SELECT max(a) FROM s) AS x FROM DUAL UNION ALL SELECT ALL 1;
-- tables: s -> t

-- case: CTEs see earlier ones, innermost first, and an unused one reads nothing
CREATE TABLE t AS WITH s (X) AS (SELECT a FROM s) [materialized], idle AS (SELECT * FROM unseen) [not_materialized]
SELECT x, y FROM s, (WITH s AS (SELECT p AS y FROM r) SELECT y FROM s) d;
-- columns: s.a -> t.x, r.p -> t.y
-- reads: s, r
-- problems:

-- case: a CTE's name has a case and one part
CREATE TABLE t AS WITH S AS (SELECT p AS a FROM r), r AS (SELECT 1 AS q) SELECT a, q FROM s, db.r;
-- columns: s.a -> t.a, r.q -> t.q

-- case: a recursive CTE carries values round
CREATE TABLE t AS WITH RECURSIVE w (x, y, z) AS (SELECT a, 0, 0 FROM s UNION ALL SELECT p, x, y FROM w JOIN r ON q = z) SELECT z FROM w;
-- columns: s.a -> t.z, r.p -> t.z

-- case: set operations take the first branch's names, and INTERSECT binds tighter
CREATE TABLE t AS SELECT a FROM s UNION DISTINCT (SELECT b FROM s) MINUS SELECT p FROM r INTERSECT SELECT q FROM r ORDER BY a DESC NULLS LAST LIMIT 1, 2;
-- columns: s.a -> t.a, s.b -> t.a
-- edge: r -> t has direct=False
-- edge: r.q -> t has kinds=filter
-- edge: s.b -> t has kinds=sort

-- case: branches of different widths
CREATE TABLE t AS SELECT a FROM s UNION SELECT p, q FROM r;
-- columns: s.a -> t.a
-- tables: s -> t, r -> t
-- problems: column_count_mismatch

-- case: queries that open with a parenthesis
CREATE TABLE t AS SELECT x, ((SELECT p FROM r) UNION (SELECT q FROM r) LIMIT 1) y FROM ((SELECT a FROM s) UNION ALL (SELECT b FROM s)) u (x);
-- columns: s.a -> t.x, s.b -> t.x, r.p -> t.y, r.q -> t.y

-- case: ORDER BY after parentheses still sees the source
CREATE TABLE t AS (SELECT a FROM s) ORDER BY b LIMIT 5 OFFSET 2;
-- influences: s.b -> t

-- case: stars with EXCLUDE and EXCEPT
CREATE TABLE t AS SELECT s.* EXCLUDE (A, b), r.* EXCEPT (p) FROM s, r EXCEPT (SELECT * EXCEPT (a) FROM s);
-- columns: s.c -> t.c, r.q -> t.q
-- influences: s.b -> t, s.c -> t

-- case: every GROUP BY
CREATE TABLE t1 AS SELECT count(*) n FROM s GROUP BY ROLLUP (a, b);
CREATE TABLE t2 AS SELECT grouping(a) g, grouping_id(a) i FROM s GROUP BY CUBE (a);
CREATE TABLE t3 AS SELECT count(*) n FROM s GROUP BY GROUPING SETS ((a, b), (c), ());
CREATE TABLE t4 AS SELECT b + 1 AS k, sum(c) n FROM s GROUP BY ALL;
-- influences: s.a -> t1, s.b -> t1, s.a -> t2, s.a -> t3, s.b -> t3, s.c -> t3, s.b -> t4
-- edge: s.b -> t4 has kinds=group_by

-- case: ordinals count after the star, and not inside ROLLUP
CREATE TABLE t AS SELECT r.*, c FROM r, s GROUP BY 3 ORDER BY 2;
CREATE TABLE u AS SELECT a FROM s GROUP BY ROLLUP (1);
-- influences: s.c -> t, r.q -> t

-- case: ORDER BY ALL
CREATE TABLE t AS SELECT a, b FROM s ORDER BY ALL DESC;
-- influences: s.a -> t, s.b -> t

-- case: QUALIFY sees aliases and adds no output
CREATE TABLE t AS SELECT a AS x FROM s QUALIFY rank() OVER (PARTITION BY x ORDER BY b) <= 3;
-- columns: s.a -> t.x
-- influences: s.a -> t, s.b -> t

-- case: queries that are empty on their face teach the schema and make no edge
CREATE TABLE t1 AS SELECT * FROM s LIMIT 0;
CREATE TABLE t2 AS SELECT * FROM s WHERE false;
CREATE TABLE t3 AS SELECT * FROM s WHERE a BETWEEN 1 AND 2 AND (1 = 0 OR 'x' = 'y');
CREATE TABLE t4 AS SELECT a, p FROM (SELECT * FROM s WHERE NOT 1 = 1) e JOIN r;
CREATE TABLE t5 AS SELECT count(*) n, max(a) m FROM s WHERE 0;
CREATE TABLE t6 AS SELECT a FROM s GROUP BY a HAVING 1 > 2;
CREATE TABLE t7 AS SELECT a FROM s JOIN r ON NULL LIMIT 5;
-- tables:
-- schema: t3 is a b c
-- reads: s, r

-- case: queries that only look empty
CREATE TABLE t1 AS SELECT a FROM s WHERE 1 = 0 OR b > 0 LIMIT 0, 5;
CREATE TABLE t2 AS SELECT a FROM s WHERE 1 = 1 AND b BETWEEN 1 AND 0 AND c IS NULL;
CREATE TABLE t3 AS SELECT p FROM r WHERE false UNION ALL SELECT a FROM s;
CREATE TABLE t4 AS SELECT a, p FROM s LEFT JOIN (SELECT * FROM r LIMIT 0) e ON p = a;
CREATE TABLE t5 AS SELECT a, n FROM s, (SELECT count(*) n FROM r WHERE false) e;
-- tables: s -> t1, s -> t2, s -> t3, s -> t4, s -> t5

-- case: constants make no edge, whatever they filter on
CREATE TABLE t AS SELECT 1 x, now() y, max('k') z FROM s JOIN r ON a = p WHERE b > 0;
-- tables:
-- influences:
-- reads: s, r

-- case: counting or ranking rows is a flow
CREATE TABLE t1 AS SELECT count(1) n FROM s LEFT SEMI JOIN r ON a = p;
CREATE TABLE t2 AS SELECT row_number() OVER (ORDER BY a) n FROM s;
CREATE TABLE t3 AS SELECT EXISTS (SELECT q FROM r) n;
-- edge: s -> t1 has direct=True
-- edge: r -> t1 has direct=False
-- edge: s -> t2 has direct=True
-- edge: r -> t3 has direct=True
-- columns:

-- case: a recursive CTE in doubled parentheses
CREATE TABLE t AS WITH RECURSIVE w AS ((SELECT a, b FROM s UNION ALL SELECT b, a FROM w)) SELECT a FROM w;
-- columns: s.a -> t.a, s.b -> t.a
-- reads: s

-- case: joins that never match
CREATE TABLE t1 AS SELECT a, p FROM s LEFT JOIN r ON 1 = 0;
CREATE TABLE t2 AS SELECT a FROM s LEFT SEMI JOIN r ON 1 = 0;
CREATE TABLE t3 AS SELECT a FROM s LEFT ANTI JOIN r ON 1 = 0 WHERE 9007199254740993 <> 9007199254740992;
-- columns: s.a -> t1.a, s.a -> t3.a
