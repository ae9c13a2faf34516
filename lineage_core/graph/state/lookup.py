"""Which record a name means: a connection's TEMPORARY table, a scratch table, a node, or nothing at all."""

import re
from fnmatch import translate
from functools import lru_cache

from lineage_core.graph.state.store import Store
from lineage_core.model.connection import Connection
from lineage_core.model.ids import temporary_key
from lineage_core.model.names import TableName
from lineage_core.model.options import DATED_TMP, DAY, HOUR, SYSTEM_DATABASES, Options
from lineage_core.model.records import EventTime, Table

IDLE_LIMIT = DAY  # StarRocks closes a connection after eight idle hours by default


def expiry(at: EventTime) -> int:
    """Return when an idle record expires, to the hour, so that a busy one is not rewritten."""
    return at.time - at.time % HOUR + HOUR + IDLE_LIMIT


@lru_cache(maxsize=16_384)
def _matches(name: TableName, tables: tuple[str, ...], databases: tuple[str, ...] = ()) -> bool:
    in_catalog = f"{name.catalog}.{name.database}"
    if DATED_TMP in tables and _is_dated_tmp(name.name):
        return True
    return _any_match(tables, name.name, f"{name.database}.{name.name}", name.id) or (
        not name.is_location and _any_match(databases, name.database, in_catalog)
    )


def _is_dated_tmp(name: str) -> bool:
    parts = name.lower().split("_")
    return ("tmp" in parts or "temp" in parts) and any(len(part) >= 8 and part.isdecimal() for part in parts)


def _any_match(patterns: tuple[str, ...], *texts: str) -> bool:
    return bool(patterns) and any(map(_compiled(patterns).match, texts))


@lru_cache(maxsize=16)
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)), re.IGNORECASE)


def is_scratch(name: TableName, options: Options) -> bool:
    return name.is_dictionary or (not name.is_location and _matches(name, options.scratch_tables))


class TableLookup:
    def __init__(self, store: Store, options: Options) -> None:
        self._store = store
        self._options = options

    def is_excluded(self, name: TableName) -> bool:
        return _matches(name, self._options.exclude_tables, self._options.exclude_databases)

    def is_excluded_source(self, name: TableName) -> bool:
        """StarRocks' own writes to its system databases are noise, but a user's job that reads one is not."""
        return self.is_excluded(name) and not _matches(name, (), SYSTEM_DATABASES)

    def is_scratch(self, name: TableName) -> bool:
        return is_scratch(name, self._options)

    def find(self, name: TableName, connection: str, at: EventTime) -> Table | None:
        if connection in self._store.connections and (temporary := self.find_temporary(name, connection, at)):
            return temporary
        table = self._store.table(name.id)
        return self.find_permanent(name, at) if table is not None and table.tombstone else table

    def find_permanent(self, name: TableName, at: EventTime) -> Table | None:
        table = self._store.table(name.id)
        if table is not None and table.tombstone and (table.expires_at or 0) < at.rank:
            self._store.remove(table.key)  # whether or not the store has swept it away yet
            return None
        return table

    def find_temporary(self, name: TableName, connection: str, at: EventTime) -> Table | None:
        known = self._store.connections.get(connection)
        if known is None or not known.has_temporary_tables:
            return None
        table = self._store.table(temporary_key(name.id, connection))
        if table is None or (table.expires_at or 0) < at.time:
            return None
        table.expires_at = max(table.expires_at or 0, expiry(at))
        return table

    def ensure(self, name: TableName) -> Table:
        """The permanent table of this name, now known to exist or to have existed."""
        table = self._store.table(name.id)
        if table is None:
            table = Table(name.id, name, "location" if name.is_location else "unknown", self.is_scratch(name))
            self._store.add(table)
        elif table.tombstone:
            table.tombstone, table.dropped_at, table.expires_at, table.before_drop = False, None, None, None
            table.scratch = self.is_scratch(name)
        return table

    def new_temporary(self, name: TableName, connection: str, at: EventTime) -> Table:
        table = Table(temporary_key(name.id, connection), name, scratch=True, expires_at=expiry(at))
        self._store.remove(table.key)
        self._store.add(table)
        known = self._store.connections.get(connection, Connection(expiry(at)))
        self._store.connections[connection] = known._replace(has_temporary_tables=True)
        return table
