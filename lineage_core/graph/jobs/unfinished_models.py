"""dbt's `target/run` holds the CREATE of each `X__dbt_tmp`, but not the RENAME that makes it `X`.

Markers list the ones that scripts have made and not touched since, because `ingest` may stop and resume.
"""

from lineage_core.graph.state.store import Store
from lineage_core.model.markers import Marker
from lineage_core.model.names import TableName, table_name
from lineage_core.model.options import DBT_TMP
from lineage_core.model.records import EventTime, Table

_LIST = "`unfinished models`"
"""Stored format. Every such marker is found from this stand-in for a table id."""


def start_model(store: Store, table: Table, at: EventTime) -> None:
    if not at.logged and table.scratch and table.key == table.name.id and table.name.name.endswith(DBT_TMP):
        store.put_marker(Marker(_key(table.name), {"table": table.key}, (_LIST,)))


def finish_model(store: Store, name: TableName, at: EventTime) -> None:
    """The table has been read, moved or dropped, so it was a scratch table after all."""
    if not at.logged and name.name.endswith(DBT_TMP):
        store.remove_marker(_key(name))


def unfinished_models(store: Store) -> list[tuple[TableName, TableName]]:
    """Take each scratch name off the list, and return it with its model's name."""
    found = []
    for marker in store.markers_on(_LIST):
        store.remove_marker(marker.key)
        table = store.table(marker.data["table"])
        if table is None or table.defined_rank or (table.written_at is None and table.kind != "view"):
            continue  # one that was never filled must not take the model's lineage away
        if model := model_of(table.name):
            found.append((table.name, model))
    return found


def model_of(scratch: TableName) -> TableName | None:
    """Return `X` for `X__dbt_tmp`, which dbt may follow with a time, and None for any other name."""
    model, suffix, _ = scratch.name.rpartition(DBT_TMP)
    return table_name(scratch.catalog, scratch.database, model) if model and suffix else None


def _key(name: TableName) -> str:
    return f"unfinished_model:{name.id}"
