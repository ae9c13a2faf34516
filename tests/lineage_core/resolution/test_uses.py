"""What a statement needs in order to run: its uses, its tables, and the problems that StarRocks would reject it for."""

import pytest

from lineage_core.model.effects import Session
from lineage_core.model.lineage import ColumnSpec
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver
from tests.lineage_core.graph.describing import short

TABLES = {"sale": "id shop net", "shop": "shop town", "one": "shop", "out": "p q"}


class Catalog:
    def schema(self, table):
        return tuple(map(ColumnSpec, TABLES[table.name].split())) if table.name in TABLES else None


def resolved(sql):
    resolver = Resolver(Options())
    (statement,) = resolver.read(sql)
    (write,) = resolver.resolve(statement, Session("default_catalog", "db"), Catalog())
    return write


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("CREATE TABLE n AS SELECT id FROM (SELECT id, net * 2 AS twice FROM sale) d", "sale.id sale.net"),
        ("CREATE TABLE n AS SELECT id FROM (SELECT * FROM sale) d ORDER BY net", "sale.id sale.net"),
        ("CREATE TABLE n AS WITH spare AS (SELECT town FROM shop) SELECT id FROM sale", "sale.id shop.town"),
        ("CREATE TABLE n AS WITH spare AS (SELECT * FROM shop) SELECT id FROM sale", "sale.id"),
        ("CREATE TABLE n AS SELECT count(*) AS c FROM (SELECT DISTINCT * FROM shop) d", "shop.shop shop.town"),
        (
            "CREATE TABLE n AS SELECT p FROM (SELECT * FROM out EXCEPT SELECT * FROM shop) d",
            "out.p out.q shop.shop shop.town",
        ),
        ("CREATE TABLE n AS SELECT id FROM sale WHERE shop IN (SELECT * FROM one)", "sale.id sale.shop one.shop"),
        ("CREATE TABLE n AS SELECT id FROM sale WHERE EXISTS (SELECT * FROM shop)", "sale.id"),
        ("CREATE TABLE n AS SELECT id FROM (SELECT * FROM sale ORDER BY 3 LIMIT 9) d", "sale.id sale.net"),
        ("CREATE TABLE n AS SELECT id FROM (SELECT * EXCLUDE (net) FROM sale) d", "sale.id sale.net"),
        ("CREATE TABLE n AS SELECT y FROM (SELECT * FROM shop) d (x, y)", "shop.town"),
        ("CREATE TABLE n AS SELECT town FROM sale JOIN shop USING (shop)", "sale.shop shop.shop shop.town"),
        ("CREATE TABLE n AS SELECT * FROM shop WHERE false", "shop.shop shop.town"),
        ("CREATE TABLE n AS SELECT net FROM (SELECT * FROM sale LIMIT 0) d", "sale.net"),
        ("CREATE TABLE n AS SELECT a FROM (SELECT * FROM unseen) d", "unseen.a"),
        ("CREATE VIEW n AS SELECT town FROM (SELECT * FROM shop) d", "shop.shop shop.town"),
        ("INSERT INTO out SELECT id, net FROM sale", "sale.id sale.net"),
        ("INSERT INTO out BY NAME SELECT net AS q FROM sale", "sale.net out.q"),
        ("INSERT INTO out (p) SELECT 1", "out.p"),
        ("UPDATE out SET q = 0 WHERE p > 5", "out.p out.q"),
        ("DELETE FROM unseen WHERE day < 5", "unseen.day"),
    ],
)
def test_uses(sql, expected):
    assert {f"{short(table)}.{column}" for table, column in resolved(sql).uses} == set(expected.split())


def test_named_tables_take_in_the_target_and_unread_ctes_but_no_location():
    write = resolved(
        "INSERT INTO out WITH spare AS (SELECT 1 FROM shop) SELECT a, id FROM FILES('path' = 's3://b/f') f, sale"
    )
    assert [table.name for table in write.named_tables] == ["out", "sale", "shop"]
    assert [table.name for table in write.reads] == ["sale", "s3://b/f"]


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("CREATE TABLE n AS WITH spare AS (SELECT gone FROM shop) SELECT id FROM sale", "unknown_column"),
        ("INSERT INTO out WITH spare AS (SELECT gone FROM shop) SELECT 1, 2", "unknown_column"),
        ("CREATE TABLE n AS SELECT * EXCLUDE (gone) FROM sale", "unknown_column"),
        ("CREATE TABLE n AS SELECT * FROM shop ORDER BY 3", "unknown_column"),
        ("CREATE TABLE n AS SELECT gone FROM sale LIMIT 0", "unknown_column"),
        ("CREATE TABLE n AS SELECT net AS x FROM sale GROUP BY net ORDER BY sum(x)", "unknown_column"),
        ("INSERT INTO out (p, gone) SELECT 1, 2", "unknown_column"),
        ("INSERT INTO out BY NAME SELECT * FROM shop", "unknown_column"),
        ("UPDATE out SET gone = 1 WHERE p = 2", "unknown_column"),
        ("DELETE FROM out WHERE gone = 2", "unknown_column"),
        ("CREATE TABLE n AS SELECT id FROM sale, shop WHERE shop > 0", "ambiguous_column"),
        ("CREATE TABLE n (a, b) AS SELECT id AS x, net AS x FROM sale ORDER BY x", "ambiguous_column"),
        ("INSERT INTO out BY NAME SELECT id AS p, net AS p FROM sale", "ambiguous_column"),
        ("INSERT INTO out SELECT 1, 2, 3", "column_count_mismatch"),
        ("CREATE TABLE n AS SELECT id FROM sale WHERE shop IN (SELECT * FROM shop)", "column_count_mismatch"),
        ("CREATE TABLE n AS SELECT * FROM sale EXCEPT SELECT * FROM shop", "column_count_mismatch"),
        ("CREATE TABLE n AS SELECT * FROM sale UNION (SELECT * FROM shop LIMIT 0)", "column_count_mismatch"),
        ("CREATE TABLE n AS SELECT id FROM sale WHERE (shop, net) IN (SELECT * FROM shop)", None),
        ("CREATE TABLE n (a, b) AS SELECT id, id FROM sale ORDER BY id", None),
        ("INSERT INTO unseen SELECT 1, 2", None),
    ],
)
def test_what_starrocks_would_reject_is_a_problem(sql, code):
    assert {problem.code for problem in resolved(sql).problems} == ({code} if code else set())
