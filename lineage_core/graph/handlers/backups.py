"""BACKUP and RESTORE. A table restored under another name is a copy of the table that was backed up."""

from collections.abc import Sequence

from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.handlers.ddl import Ddl
from lineage_core.graph.handlers.writes import Writes
from lineage_core.graph.state.history import CatalogAt
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Backup, CreateTable, Mode, Restore, RestoredTable, Write
from lineage_core.model.events import Status
from lineage_core.model.lineage import UNKNOWN, Dataflow, Derivation, Kind, Origin, Schema
from lineage_core.model.markers import Marker
from lineage_core.model.names import TableName, digest, table_name
from lineage_core.model.options import DAY
from lineage_core.model.problems import Code, Problem
from lineage_core.model.records import EventTime, Table

_MEMORY = 400 * DAY
_NOT_SEEN = Problem(Code.UNKNOWN_SCHEMA, "the BACKUP of this snapshot was not seen, so its tables are not known")


class Backups:
    def __init__(self, store: Store, lookup: TableLookup, ddl: Ddl, writes: Writes) -> None:
        self._store = store
        self._lookup = lookup
        self._ddl = ddl
        self._writes = writes

    def backup(self, backup: Backup, at: EventTime) -> Status:
        earlier = self._store.marker(_key(backup.snapshot))
        if earlier is not None and earlier.data["rank"] > at.rank:
            return Status.LATE
        tables = self._tables_in(backup.catalog, backup.database, backup.tables)
        # A script's tables have no versions, so their columns are kept here.
        columns = {
            table.name.name: [] if at.logged else _names(table.schema) for table in tables if table.dropped_at is None
        }
        data = {
            "catalog": backup.catalog,
            "database": backup.database,
            "tables": list(backup.tables),
            "columns": columns,
            "rank": at.rank,
            "at": at.time,
        }
        self._store.put_marker(Marker(_key(backup.snapshot), data, expires_at=at.time + _MEMORY if at.logged else None))
        return Status.APPLIED

    def pairs(self, restore: Restore) -> list[tuple[TableName | None, TableName]]:
        """Pair each table's name at the BACKUP, or None if that was not seen, with its name afterwards."""
        marker = self._store.marker(_key(restore.snapshot))
        if marker is None:
            database = restore.database or restore.source_database
            return [(None, table_name(restore.catalog, database, one.alias)) for one in restore.tables if database]
        catalog, database = marker.data["catalog"], marker.data["database"]
        names = marker.data["tables"] or ([] if restore.tables else self._backed_up(marker))
        return [
            (table_name(catalog, database, name), table_name(restore.catalog, restore.database or database, alias))
            for name, alias in restore.tables or [RestoredTable(name, name) for name in names]
        ]

    def restore(self, restore: Restore, place: int, context: StatementContext) -> Status:
        marker, pairs = self._store.marker(_key(restore.snapshot)), self.pairs(restore)
        if marker is None and not pairs:
            context.outcome.unreadable.append(_NOT_SEEN)
            return Status.UNREADABLE
        renamed = {one.alias for one in restore.tables if one.alias != one.name}
        for source, target in pairs:
            if source == target:
                self._ddl.recover(self._store.table(target.id), context.at)
            elif self._lookup.is_excluded(target):
                continue
            elif source is not None and marker is not None:
                self._copy(source, target, marker, place, context)
            else:
                # Under its own name it may be the very table that was backed up, whose lineage still holds.
                mode = Mode.REPLACE if target.name in renamed else Mode.ADD
                write = Write(
                    kind="restore", target=target, mode=mode, reads=(), dataflow=Dataflow(), problems=(_NOT_SEEN,)
                )
                self._writes.apply(write, place, context)
        return Status.APPLIED

    def _copy(
        self, source: TableName, target: TableName, backup: Marker, place: int, context: StatementContext
    ) -> None:
        known = self._store.table(source.id)
        schema = None if known is None else _schema_at(self._store, backup, known)
        if self._ddl.create(CreateTable(target, schema), context.event.connection, context.at) is Status.LATE:
            return
        names = [column.name for column in schema] if schema else [UNKNOWN]
        columns = {name: {Origin(source.id, name): Derivation(Kind.IDENTITY, name if schema else "")} for name in names}
        unknown = Problem(Code.UNKNOWN_SCHEMA, f"the columns that {source.id} had at the BACKUP are not known")
        write = Write(
            kind="restore",
            target=target,
            mode=Mode.REPLACE,
            reads=(source,),
            dataflow=Dataflow(columns, tables={source.id: frozenset()}, rows=frozenset([source.id])),
            problems=() if schema else (unknown,),
        )
        self._writes.apply(write, place, context)

    def _backed_up(self, backup: Marker) -> list[str]:
        """The tables known at the BACKUP of a whole database, and older ones that have come to light since."""
        tables = self._tables_in(backup.data["catalog"], backup.data["database"])
        older = {table.name.name for table in tables if not table.created and table.dropped_at is None}
        return sorted(older.union(backup.data["columns"]))

    def _tables_in(self, catalog: str, database: str, names: Sequence[str] = ()) -> list[Table]:
        keys = [table_name(catalog, database, name).id for name in names]
        keys = keys or sorted(self._store.tables_in(catalog, database))
        self._store.prefetch(keys)
        return [table for table in map(self._store.table, keys) if table and table.is_node and table.kind != "view"]


def _schema_at(store: Store, backup: Marker, table: Table) -> Schema | None:
    """Return a table's columns at the BACKUP, or None if they have changed since other than by new ones at the end."""
    then = backup.data["columns"].get(table.name.name) or _names(
        CatalogAt(store, backup.data["rank"]).schema(table.name)
    )
    schema = (table.schema or ())[: len(then)]
    return schema if then and then == _names(schema) else None


def _names(schema: Schema | None) -> list[str]:
    return [column.name for column in schema or ()]


def _key(snapshot: str) -> str:
    """Stored format."""
    return f"backup:{digest(snapshot)}"
