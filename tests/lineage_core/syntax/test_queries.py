"""What readers are counted from: plain queries, prepared ones, and the names in text that does not parse."""

import pytest

from lineage_core.model.effects import Session, Unreadable
from lineage_core.model.lineage import ColumnSpec
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax import tables_named_in
from lineage_core.syntax.prepared import Deallocate, Execute, Prepare, prepared

SESSION = Session("default_catalog", "db")


class Catalog:
    def __init__(self, *columns):
        self.columns = tuple(map(ColumnSpec, columns))

    def schema(self, table):
        return self.columns


def uses(read):
    return {f"{table.removeprefix('default_catalog.')}.{column}" for table, column in read.uses}


def test_a_query_of_a_known_shape_is_resolved_again_only_when_a_schema_changes():
    resolver, catalog = Resolver(Options()), Catalog("a")
    (first,) = resolver.resolve_query("SELECT * FROM s WHERE a IN (1, 2)", SESSION, catalog)
    (second,) = resolver.resolve_query("SELECT * FROM s WHERE a IN (7, 8, 9)", SESSION, catalog)
    (third,) = resolver.resolve_query("SELECT * FROM s WHERE a IN (3, 4)", SESSION, Catalog("a", "b"))
    assert second is first
    assert (uses(first), uses(third)) == ({"db.s.a"}, {"db.s.a", "db.s.b"})


def test_a_batch_gives_its_queries_and_follows_use():
    sql = "INSERT INTO t SELECT a FROM w; USE other; SHOW TABLES; WITH c AS (SELECT a FROM s) SELECT 1 FROM c; SELECT ("
    read, broken = Resolver(Options()).resolve_query(sql, SESSION, Catalog("a"))
    assert uses(read) == {"other.s.a"}
    assert isinstance(broken, Unreadable)


def test_a_query_is_read_in_its_sessions_dialect():
    (read,) = Resolver(Options()).resolve_query('SELECT "a" FROM S', SESSION._replace(dialect="trino"), Catalog("a"))
    assert uses(read) == {"db.s.a"}


def test_the_writer_does_not_parse_a_logged_query():
    (statement,) = Resolver(Options()).read("SELECT (", succeeded=True)
    assert statement.tree() is None


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("/* c */ prepare q from 'select ''x'' from s where a = ?';", Prepare("q", "select 'x' from s where a = ?")),
        ("PREPARE `q 1` FROM SELECT a FROM s;", Prepare("q 1", "SELECT a FROM s")),
        ("EXECUTE q USING @a, @b", Execute("q")),
        ("execute q;", Execute("q")),
        ("DEALLOCATE PREPARE q", Deallocate("q")),
        ("DROP PREPARE q", Deallocate("q")),
        ("EXECUTE AS someone WITH NO REVERT", None),
        ("SELECT 1", None),
    ],
)
def test_prepared_statements(sql, expected):
    found = prepared(sql)
    assert (type(found), found) == (type(expected), expected)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("MERGE INTO d.t USING s ON x WHEN", "d.t s"),
        (
            "INSERT OVERWRITE TABLE t SELECT a, extract(day FROM b) FROM `c`.`d`.`s` x, r JOIN u USING (k), w",
            "t c.d.s r u w",
        ),
        ("SELECT 'from a' /* from b */ FROM (SELECT x, y FROM s) q, r ORDER BY x, y", "s r"),
        ("SELECT 'open FROM s", "s"),
        ("ALTER TABLE IF EXISTS t SWAP WITH u; UPDATE v SET a = 1, b = 2", "t u v"),
        (")) FROM", ""),
    ],
)
def test_tables_named_in_text_that_does_not_parse(text, names):
    assert [".".join(name) for name in tables_named_in(text)] == names.split()
