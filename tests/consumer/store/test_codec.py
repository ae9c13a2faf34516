"""Every record that a history can leave comes back from its JSON unchanged."""

from consumer.store import codec
from consumer.store.codec.keys import LISTS
from lineage_core.model.connection import PendingStatement
from tests.lineage_core.graph.describing import event, played

OLD = [
    "CREATE TABLE s (a INT COMMENT 'Amount', b INT) COMMENT 'Sales'",
    "CREATE VIEW v AS SELECT a + 1 AS a, count(*) AS n FROM s GROUP BY a",
    "CREATE TABLE gone AS SELECT a FROM s",
]
NEW = [
    "CREATE TABLE t AS SELECT * FROM v",
    "DROP TABLE gone",
    "CREATE TABLE IF NOT EXISTS s (a INT COMMENT 'Amount', b INT); ALTER TABLE s DROP COLUMN b",
    "CREATE TABLE work AS SELECT a FROM s",
    "INSERT INTO unknown SELECT a FROM work",
    "INSERT OVERWRITE work SELECT a FROM t",
    *["SET sql_dialect = 'trino'; INSERT INTO t SELECT a, a FROM s"] * 2,
    "CREATE TABLE m__dbt_tmp AS SELECT a FROM s; CREATE TABLE m AS SELECT a FROM m__dbt_tmp",
]


def test_the_fields_of_format_2_survive_storage():
    store = played(
        *(event(sql, day) for first, log in ((10, NEW), (1, OLD)) for day, sql in enumerate(log, first))
    ).store
    stored = ""
    for key, table in store.tables.items():
        parts = codec.table_facts(table), codec.table_runs(table)
        assert codec.decode_table(key, *parts) == table
        stored += "".join(parts)
        for job in store.incoming(key).jobs.values():
            parts = codec.job_facts(job), codec.job_runs(job), job.stats.earlier_days
            assert codec.decode_job(job.id, *parts) == job
            stored += "".join(parts)
    for name in ("before_drop", "began", "earlier_fillings", "intervals", "statements", "trino"):
        assert f'"{name}"' in stored


def test_a_statement_that_waits_for_its_commit_keeps_its_keys():
    stored = {
        "sql": "INSERT INTO t SELECT a FROM s",
        "session": ["default_catalog", "db", "trino", True],
        "time": 5,
        "logged": True,
        "user": "etl",
        "query_id": "q1",
        "scanned_nothing": False,
        "survives_rollback": True,
    }
    for data in (stored, stored | {"cost": [1, 2, None]}):
        assert PendingStatement.from_json(data).to_json() == data


STORED_ORDER = {
    "TableName": "id catalog database name",
    "ColumnSpec": "name type key auto_increment generated inputs conditions aggregated comment unplaced",
    "OffSchemaColumn": "type dropped_at guessed renamed_to",
    "Problem": "code message",
    "ResolutionInputs": "sql session place target schemas scratch views renames provisional gave",
    "Session": "catalog database dialect group_by_alias",
    "InlinedTable": "schema lineages",
    "ColumnRename": "table old new",
    "BeforeDrop": "dropped_at defined_rank replaced_rank",
    "Baseline": "backfill lineage is_kept",
    "Stamp": "time logged user query_id verb columns made_from statement",
    "Origin": "table column",
    "StoredStatement": "sql session place target scratch_schemas",
}


def test_the_records_that_are_stored_as_lists_keep_their_fields_in_place():
    for record in LISTS:
        stored = tuple(STORED_ORDER[record.__name__].split())
        assert record.__match_args__[: len(stored)] == stored
