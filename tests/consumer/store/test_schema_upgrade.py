from consumer.store.migrations.resolving.definitions import SchemaUpgrader
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver
from tests.lineage_core.graph.describing import event, played

LOG = [
    "CREATE TABLE s (k INT, ratio DOUBLE, n BIGINT); CREATE TABLE altered (k INT)",
    "CREATE MATERIALIZED VIEW m REFRESH MANUAL AS SELECT k, ratio, n FROM s",
    "CREATE VIEW b AS SELECT * FROM m",
    "CREATE TABLE a AS SELECT * FROM b",
    "CREATE TABLE stale AS SELECT k FROM altered",
    "ALTER TABLE altered MODIFY COLUMN k BIGINT",
]


def test_stored_columns_get_their_types_and_order_whichever_table_comes_first():
    store = played(*(event(sql, day) for day, sql in enumerate(LOG, 1))).store
    tables = {name: store.table(f"default_catalog.db.{name}") for name in ("a", "b", "m", "stale")}
    fresh = {name: table.schema for name, table in tables.items()}
    assert [column.name for column in fresh["a"]] == ["k", "n", "ratio"]
    for table in tables.values():
        in_query_order = sorted(table.schema, key=lambda column: ["k", "ratio", "n"].index(column.name))
        table.schema = tuple(column._replace(type=None) for column in in_query_order)

    upgrade = SchemaUpgrader(store, Resolver(Options()))
    for table in tables.values():
        upgrade(table)

    assert tables.pop("stale").schema[0].type is None  # its source has changed since, so its type is not known
    assert {name: table.schema for name, table in tables.items()} == {name: fresh[name] for name in tables}
