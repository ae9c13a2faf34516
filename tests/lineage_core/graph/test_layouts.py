"""A table's layout follows its DDL, and is stored whole."""

import orjson
import pytest

from consumer.store import codec
from lineage_core.graph.state.history import table_versions
from lineage_core.model.events import Snapshot
from lineage_core.model.layout import UNSEEN, ColumnOptions, IndexedColumn, Partition, TableLayout, fingerprint
from lineage_core.model.lineage import ColumnSpec
from tests.lineage_core.graph.describing import event, played

ORDERS = """CREATE TABLE t (id INT, day DATE, mail VARCHAR(40) NOT NULL DEFAULT 'ann@example.com', INDEX by_mail (mail))
    PRIMARY KEY (id, day)
    PARTITION BY RANGE (day) (
        PARTITION old VALUES LESS THAN ('2026-01-01'), PARTITION new VALUES [('2026-01-01'), ('2027-01-01')))
    DISTRIBUTED BY HASH (id) ORDER BY (mail)"""
REQUIRED = ColumnOptions(not_null=True)
MAIL = ColumnOptions(True, fingerprint("ann@example.com"))
OLD, NEW = Partition("old", (None, 20260101000000)), Partition("new", (20260101000000, 20270101000000))
BY_MAIL = IndexedColumn("mail", "bitmap", "by_mail")
LAYOUT = TableLayout(
    "primary", ("mail",), ("id",), "range", ("day",), {"id": REQUIRED, "day": REQUIRED, "mail": MAIL}, (OLD, NEW)
)._replace(indexes=("by_mail",), indexed=(BY_MAIL,))


def store_after(*statements):
    return played(*(event(sql, day) for day, sql in enumerate(statements, 1))).store


def table_after(*statements, name="t"):
    return store_after(*statements).table(f"default_catalog.db.{name}")


def test_a_layout_is_read_and_stored_without_its_default_value():
    table = table_after(ORDERS, "ALTER TABLE t ADD TEMPORARY PARTITION spare VALUES LESS THAN MAXVALUE")
    assert table.layout == LAYOUT._replace(temporary_partitions=(Partition("spare", (None, None)),))
    facts = codec.table_facts(table)
    assert codec.decode_table(table.key, facts, codec.table_runs(table)) == table
    assert "ann" not in facts
    assert orjson.loads(codec.table_facts(table_after("CREATE TABLE t (a INT)")))["layout"] == {}


@pytest.mark.parametrize(
    "statements",
    [
        ["CREATE TABLE u LIKE t"],
        ["ALTER TABLE t RENAME u"],
        ["CREATE TABLE u (a INT)", "ALTER TABLE t SWAP WITH u"],
        ["CREATE TABLE u__dbt_tmp LIKE t", "ALTER TABLE u__dbt_tmp RENAME u"],
        ["ALTER TABLE t RENAME u", "DROP TABLE u", "RECOVER TABLE u"],
    ],
)
def test_a_layout_goes_with_its_table(statements):
    assert table_after(ORDERS, *statements, name="u").layout == LAYOUT


@pytest.mark.parametrize(
    ("clause", "changes"),
    [
        ("ORDER BY (day, id)", {"sort": ("day", "id")}),
        ("DISTRIBUTED BY HASH (id, day) BUCKETS 4", {"distribution": ("id", "day")}),
        ("DROP PARTITION IF EXISTS old FORCE", {"partitions": (NEW,)}),
        ("RENAME PARTITION old Past", {"partitions": (OLD._replace(name="past"), NEW)}),
        (
            "ADD PARTITION rest VALUES LESS THAN (MAXVALUE)",
            {"partitions": (OLD, NEW, Partition("rest", (20270101000000, None)))},
        ),
        ("ADD PARTITIONS START ('2027-01-01') END ('2028-01-01') EVERY (INTERVAL 1 MONTH)", {"partitions": None}),
        ("SET ('dynamic_partition.enable' = 'true')", {"partitions": None}),
        ("SET ('replication_num' = '1')", {}),
        ("ADD ROLLUP a (id), b (day)", {"indexes": ("by_mail", "a", "b")}),
        ("DROP INDEX by_mail", {"indexes": (), "indexed": ()}),
        ("SET ('bloom_filter_columns' = 'id')", {"indexed": (BY_MAIL, IndexedColumn("id", "bloom", ""))}),
        ("MODIFY COLUMN mail STRING", {"columns": {"id": REQUIRED, "day": REQUIRED}}),
        ("MODIFY COLUMN mail COMMENT 'home'", {}),
        (
            "RENAME COLUMN mail TO m",
            {
                "sort": ("m",),
                "columns": {"id": REQUIRED, "day": REQUIRED, "m": MAIL._replace(first_name="mail")},
                "indexed": (BY_MAIL._replace(column="m"),),
            },
        ),
    ],
)
def test_alter_table(clause, changes):
    assert table_after(ORDERS, f"ALTER TABLE t {clause}").layout == LAYOUT._replace(**changes)


@pytest.mark.parametrize(
    ("definition", "model", "keys", "partitioned_by"),
    [
        ("(a INT, b INT, c INT, d INT)", "duplicate", "a b c", ""),
        ("(a VARCHAR(9), b INT) PARTITION BY (a, b)", "duplicate", "a", "a b"),
        ("(a DATE, b DOUBLE, c INT) PARTITION BY time_slice(a, INTERVAL 7 day)", "duplicate", "a", "a"),
        ("(a INT, b BIGINT, c INT SUM) PARTITION BY from_unixtime(`b`), a", "aggregate", "a b", "b a"),
        ("(a INT) ENGINE = mysql", "external", "", ""),
    ],
)
def test_what_create_table_leaves_out(definition, model, keys, partitioned_by):
    table = table_after(f"CREATE TABLE t {definition}")
    assert (table.layout.model, " ".join(table.layout.partition_columns)) == (model, partitioned_by)
    assert " ".join(column.name for column in table.schema if column.key) == keys


def test_a_ctas_keeps_not_null_where_it_copies_and_no_default():
    table = table_after(ORDERS, "CREATE TABLE u DISTRIBUTED BY HASH (n) AS SELECT mail, id + 1 AS n FROM t", name="u")
    assert table.layout == TableLayout(distribution=("n",), columns={"mail": REQUIRED, "n": ColumnOptions(None)})


def test_a_table_that_is_made_again_unseen_has_no_layout():
    assert table_after(ORDERS, "DROP TABLE t", "INSERT INTO t SELECT a FROM s").layout is None


def test_a_new_distribution_is_a_version_and_a_new_partition_is_none():
    store = store_after(ORDERS, "ALTER TABLE t DROP PARTITION old", "ALTER TABLE t DISTRIBUTED BY HASH (day)")
    versions = table_versions(store, "default_catalog.db.t")
    assert [version.layout.distribution for version in versions] == [("id",), ("day",)]


def test_a_snapshot_corrects_a_layout_and_keeps_what_only_the_log_shows():
    analysis = played(event("CREATE TABLE t (k INT, a INT MAX)", 1), event("ALTER TABLE t RENAME COLUMN a TO b", 2))
    shown = TableLayout("aggregate", distribution=("k",), columns={"b": ColumnOptions(aggregation=UNSEEN)})
    schema = (ColumnSpec("k", "int", key=True), ColumnSpec("b", "int", aggregated=True))
    snapshot = Snapshot(catalog="default_catalog", database="db", name="t", kind="table", schema=schema, layout=shown)
    analysis.graph.learn([snapshot], event("", 3).time, repair_drift=True)
    expected = shown._replace(columns={"b": ColumnOptions(aggregation="max", first_name="a")})
    assert analysis.store.table("default_catalog.db.t").layout == expected
