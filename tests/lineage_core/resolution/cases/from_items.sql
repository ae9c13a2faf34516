CREATE TABLE l (x INT, id INT);
CREATE TABLE r (id INT, y INT);
CREATE TABLE n (tags ARRAY<INT>, sizes ARRAY<INT>, doc JSON, bits BITMAP, top INT);

-- case: everything that can follow a table's name
CREATE TABLE t AS SELECT a.x FROM l FOR SYSTEM_TIME AS OF '2026-01-01' PARTITION (p1) TABLET (1, 2) REPLICA (3) SAMPLE ('percent' = '10') AS a [_META_, _USE_PK_INDEX_] BEFORE '2026-01-01',
  r VERSION BETWEEN 1 AND 2 TABLETS 5 b, r FOR TIMESTAMP FROM '1' TO '2' SAMPLE c, r FOR VERSION ALL TEMPORARY PARTITIONS p d [_BINLOG_];
-- columns: l.x -> t.x
-- tables: l -> t, r -> t

-- case: derived tables, ASSERT_ROWS and VALUES
CREATE TABLE t AS SELECT d.a, v.column_1, w.k FROM ASSERT_ROWS (SELECT x FROM l) d (A), (VALUES (1, 2), (3, 4)) v, (VALUES (1)) w (k);
-- columns: l.x -> t.a
-- schema: t is a column_1 k
-- problems:

-- case: the columns of table functions
CREATE TABLE t AS SELECT u.unnest, z.size, `key`, value, table_function_generate_series.generate_series, unnest_bitmap, subdivide_bitmap
FROM n, unnest(n.tags) u, LATERAL unnest(tags, sizes) z (tag, size) CROSS JOIN json_each(doc), generate_series(1, top), unnest_bitmap(bits), subdivide_bitmap(bits, 9);
-- columns: n.tags -> t.unnest, n.sizes -> t.size, n.doc -> t.key, n.doc -> t.value, n.top -> t.generate_series, n.bits -> t.unnest_bitmap, n.bits -> t.subdivide_bitmap
-- edge: n.sizes -> t.size has kind=transformation expression=unnest(tags, sizes)

-- case: an outer unnest, one over another, and a function of the user's
CREATE TABLE t AS SELECT leaf, word FROM n LEFT JOIN LATERAL unnest(tags) a (branch) ON TRUE JOIN unnest(branch) b (leaf), db.split_words(doc) w;
-- columns: n.tags -> t.leaf, n.doc -> t.word

-- case: TABLE() and its named arguments
CREATE TABLE t AS SELECT g.i + h.generate_series + x AS v FROM TABLE(generate_series(start => 1, end => 3)) g (i), TABLE(generate_series(start = 1, end = 3)) h, l;
-- columns: l.x -> t.v
-- problems:

-- case: foreign SQL is reported
CREATE TABLE t AS SELECT a FROM TABLE(pg.native_query('select a from s'));
-- problems: unknown_schema

-- case: every kind of join and hint
CREATE TABLE t AS SELECT l.x FROM l JOIN r a INNER JOIN [broadcast] r b ON 1 = b.y CROSS r c CROSS JOIN [shuffle] r d
LEFT OUTER JOIN [skew|l.id(1, 2)] r e ON true RIGHT JOIN [bucket] r f ON true FULL OUTER JOIN [colocate] (r g, r h JOIN r i) ON true
ASOF JOIN r j ON true ASOF INNER JOIN [unreorder] r k ON true ASOF LEFT OUTER JOIN r m ON l.id > 0;
-- influences: r.y -> t, l.id -> t
-- edge: r.y -> t has kinds=join

-- case: only the kept side of a semi or anti join is visible after it
CREATE TABLE t1 AS SELECT * FROM l RIGHT SEMI JOIN r ON x = y;
CREATE TABLE t2 AS SELECT id FROM l NULL AWARE LEFT ANTI JOIN r ON x = y;
-- columns: r.id -> t1.id, r.y -> t1.y, l.id -> t2.id

-- case: there is no NATURAL or bare SEMI join: the words are aliases
CREATE TABLE t AS SELECT NATURAL.x, SEMI.y FROM l NATURAL JOIN r SEMI JOIN n;
-- columns: l.x -> t.x, r.y -> t.y

-- case: a comma binds more loosely than JOIN
CREATE TABLE t AS SELECT x FROM l, r JOIN n ON id = top;
-- influences: r.id -> t, n.top -> t

-- case: USING puts its columns first, from the side that is kept
CREATE TABLE t1 AS SELECT * FROM l JOIN r USING (ID);
CREATE TABLE t2 AS SELECT id FROM l RIGHT JOIN r USING (id);
CREATE TABLE t3 AS SELECT id FROM l FULL JOIN r USING (id);
-- schema: t1 is id x y
-- columns: l.id -> t1.id, l.x -> t1.x, r.y -> t1.y, r.id -> t2.id, l.id -> t3.id, r.id -> t3.id
-- edge: r.id -> t1 has kinds=join

-- case: after USING the other side's star lacks the column, and joins can be chained
CREATE TABLE t1 AS SELECT l.*, r.* FROM l LEFT JOIN r USING (id);
CREATE TABLE t2 AS SELECT * FROM l JOIN r USING (id) JOIN (SELECT top AS id, doc FROM n) d USING (id);
CREATE TABLE t3 AS SELECT * FROM l LEFT SEMI JOIN r USING (id);
-- schema: t1 is id x y
-- schema: t2 is id x y doc
-- schema: t3 is id x

-- case: PIVOT's columns, value first
CREATE TABLE sale (shop INT, k INT, v INT, w INT);
CREATE TABLE t AS SELECT * FROM sale PIVOT (sum(v) AS s, max(w) m FOR k IN (1 AS one, 2));
-- schema: t is shop one_s one_m 2_s 2_m
-- edge: sale.v -> t.2_s has kind=aggregation
-- edge: sale.k -> t.2_s has kind=conditional
-- edge: sale.shop -> t has kinds=group_by

-- case: PIVOT with one aggregate, and with tuples
CREATE TABLE sale (shop INT, k INT, j INT, v INT);
CREATE TABLE t1 AS SELECT * FROM sale PIVOT (sum(v) AS s FOR (k, j) IN ((1, 2), (3, 4) AS later));
CREATE TABLE t2 AS SELECT * FROM sale PIVOT (sum(v) FOR k IN (1, 2, 3));
-- schema: t1 is shop {1,2} later
-- schema: t2 is shop j 1 2 3

-- case: after PIVOT any of the joined tables can qualify a column
CREATE TABLE t AS SELECT r.id, one FROM (SELECT x, 1 k FROM l) d JOIN r ON x = y PIVOT (sum(x) FOR k IN (1 AS one));
-- columns: r.id -> t.id, l.x -> t.one
