CREATE TABLE s (a INT, b INT, x INT);
CREATE TABLE r (a INT, q INT);

-- case: one to four parts
CREATE TABLE t AS SELECT q, s.a, db.s.b, default_catalog.db.s.x FROM s, r;
-- columns: r.q -> t.q, s.a -> t.a, s.b -> t.b, s.x -> t.x

-- case: aliases have a case, and hide the table's name
CREATE TABLE t AS SELECT s.a AS one, S.a AS two FROM r s, s S;
-- columns: r.a -> t.one, s.a -> t.two

-- case: a name in two sources is reported and makes no edge
CREATE TABLE t AS SELECT a, b FROM s, r;
-- columns: s.b -> t.b
-- problems: ambiguous_column

-- case: a name in no source is reported, and the table edge stays
CREATE TABLE t AS SELECT nope, s.q FROM s, r;
-- columns:
-- tables: s -> t, r -> t
-- problems: unknown_column

-- case: a derived table does not see its siblings
CREATE TABLE t AS SELECT y FROM s, (SELECT b AS y FROM r) d;
-- columns:
-- problems: unknown_column

-- case: a select item sees earlier and later aliases, but a column comes first
CREATE TABLE t AS SELECT late + 1 AS early, a + 1 AS x, x * 2 AS y, b AS late, sum(early) OVER () AS w FROM s;
-- columns: s.b -> t.early, s.a -> t.x, s.x -> t.y, s.b -> t.late, s.b -> t.w

-- case: WHERE does not see aliases
CREATE TABLE t AS SELECT a AS y FROM s WHERE y > 0;
-- influences:
-- problems: unknown_column

-- case: in GROUP BY and HAVING a column beats an alias
CREATE TABLE t AS SELECT a AS x, max(b) AS top FROM s GROUP BY x HAVING top > 0;
-- influences: s.x -> t, s.b -> t

-- case: in ORDER BY an alias beats a column, except inside an aggregate
CREATE TABLE t AS SELECT a AS x FROM s ORDER BY x + 1;
CREATE TABLE u AS SELECT max(a) AS x FROM s ORDER BY min(x);
-- influences: s.a -> t, s.x -> u

-- case: aliases in a cycle
CREATE TABLE t AS SELECT z AS y, y AS z, a FROM s;
-- columns: s.a -> t.a
-- problems: unknown_column

-- case: a repeated alias
CREATE TABLE t (c1, c2, c3) AS SELECT a AS y, b AS y, y FROM s;
-- columns: s.a -> t.c1, s.b -> t.c2
-- problems: ambiguous_column
