"""Applying an event that is older than the DROP of a table or database that it names.

The drop is undone, the event applied, and the drop done again. So an old log still gives the chain through a table
that a newer log dropped, and makes no live table in a database that is gone.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.state.lookup import expiry
from lineage_core.graph.state.store import Store
from lineage_core.model.markers import Marker
from lineage_core.model.names import TableName
from lineage_core.model.options import DAY
from lineage_core.model.records import BeforeDrop, EventTime, Table

_TOMBSTONE_LIFE = 400 * DAY
_PER_RUN_PART = re.compile(r"(?<![^\W_])(?:[^\W\d_]*+\d){6}[^\W_]*+")
"""A part of a name with six or more digits, such as a date or a UUID."""


class UndoneDrop(NamedTuple):
    table: Table
    dropped: Table
    """A copy from before the drop was undone."""
    found_nothing: bool = False


class LaterDrops:
    def __init__(self, store: Store, aggregator: EdgeAggregator) -> None:
        self._store = store
        self._aggregator = aggregator

    def add_tombstone(self, name: TableName, at: EventTime, *, is_truncate: bool = False) -> None:
        """Remember a DROP IF EXISTS or TRUNCATE of an unknown table, which is no reason to make a node.

        Names that change with each run would pile up. Those are kept for a day, and then only as a range of names.
        """
        tombstone = Table(name.id, name, tombstone=True, expires_at=expiry(at) + _TOMBSTONE_LIFE)
        if is_truncate:
            tombstone.emptied_rank = at.rank
        else:
            tombstone.note_drop(at)
        if not is_truncate and (key := _family_key(name)):
            tombstone.expires_at = expiry(at)
            time, first, last = at.time, name.id, name.id
            if old := self._store.marker(key):
                time, first, last = (
                    max(time, old.data["at"]),
                    min(first, old.data["first"]),
                    max(last, old.data["last"]),
                )
            self._store.put_marker(Marker(key, {"at": time, "first": first, "last": last}))
        self._store.add(tombstone)

    def note_database_drop(self, catalog: str, database: str, at: EventTime) -> None:
        key = _database_key(catalog, database)
        earlier = marker.data["at"] if (marker := self._store.marker(key)) else 0
        if at.rank > earlier:
            self._store.put_marker(Marker(key, {"at": at.rank, "earlier": earlier}))

    def note_database_recovery(self, catalog: str, database: str, at: EventTime) -> None:
        marker = self._store.marker(_database_key(catalog, database))
        if marker is None or marker.data["at"] > at.rank:
            return
        self._store.remove_marker(marker.key)
        self.note_database_drop(catalog, database, EventTime(marker.data["earlier"]))

    def has_seen_drop(self, name: TableName) -> bool:
        """Return whether the log has dropped the table's database, so that an unknown table is known to be absent."""
        return self._store.marker(_database_key(name.catalog, name.database)) is not None

    def undo(self, names: Iterable[TableName], at: EventTime) -> list[UndoneDrop]:
        """Pass the result to `redo` once the event has been applied."""
        undone = []
        for name in dict.fromkeys(names) if at.logged else ():
            table = self._with_marked_drops(name, at)
            if table is None or table.dropped_at is None:
                continue
            if table.dropped_at <= at.time < table.defined_rank:  # the later DROP seemed to find nothing
                undone.append(UndoneDrop(table, self._as_dropped_last(table), found_nothing=True))
                table.defined_rank = table.replaced_rank = table.dropped_at
                continue
            if table.before_drop is None or table.dropped_at <= at.time:
                continue
            undone.append(UndoneDrop(table, table.copy()))
            table.dropped_at, table.defined_rank, table.replaced_rank = table.before_drop
            table.moved, table.before_drop = False, None
            if table.dropped_at is None:
                self._aggregator.record(table, self._aggregator.recovered_jobs(table), at.time)
        return undone

    def redo(self, undone: Iterable[UndoneDrop]) -> None:
        for table, dropped, found_nothing in undone:
            if found_nothing and table.dropped_at is not None:
                table.defined_rank, table.replaced_rank = dropped.defined_rank, dropped.replaced_rank
                continue
            if table.dropped_at is None:
                self._aggregator.end_recovery(table, dropped.defined_rank)
            table.before_drop = BeforeDrop(table.dropped_at, table.defined_rank, table.replaced_rank)
            table.dropped_at, table.defined_rank, table.replaced_rank = (
                dropped.dropped_at,
                dropped.defined_rank,
                dropped.replaced_rank,
            )
            table.moved, table.renamed_to, table.dropped_by = dropped.moved, dropped.renamed_to, dropped.dropped_by
            table.dropped_with_database = dropped.dropped_with_database
            self._aggregator.mark_dropped(table)

    def _as_dropped_last(self, table: Table) -> Table:
        """Return a table that was dropped twice as it would be if the second DROP or RENAME had found it."""
        heir = self._store.table(table.renamed_to) if table.renamed_to else None
        moved = heir is not None and heir.defined_rank >= table.defined_rank
        renamed_to = table.renamed_to if moved else None
        return table.copy(dropped_at=table.defined_rank, moved=moved, renamed_to=renamed_to, dropped_by=None)

    def _with_marked_drops(self, name: TableName, at: EventTime) -> Table | None:
        """The table, once the newer drops that only a marker remembers have been applied to it."""
        table = self._store.table(name.id)
        database = self._store.marker(_database_key(name.catalog, name.database))
        if database is not None and (dropped_at := database.data["at"]) > at.time:
            if table is None:
                table = self._tombstone(name, dropped_at)
                table.dropped_with_database = True
            elif table.defined_rank < dropped_at or (table.before_drop and (table.dropped_at or 0) > dropped_at):
                table.replaced_rank, table.before_drop = max(table.replaced_rank, dropped_at), None
                table.note_definition(dropped_at)
        elif table is None and (key := _family_key(name)) and (family := self._store.marker(key)):
            is_in_range = family.data["first"] <= name.id <= family.data["last"]
            if is_in_range and family.data["at"] > at.time + DAY:
                table = self._tombstone(name, family.data["at"])
                table.before_drop = None  # it may not have been dropped at all, so its events are set aside
        return table

    def _tombstone(self, name: TableName, time: int) -> Table:
        table = Table(name.id, name, tombstone=True, expires_at=expiry(EventTime(time)))
        table.note_drop(EventTime(time))
        self._store.add(table)
        return table


def _database_key(catalog: str, database: str) -> str:
    """Stored format."""
    return f"dropped_database:{catalog}.{database}"


def _family_key(name: TableName) -> str | None:
    """Stored format. The names that differ only in a date or a number share a key."""
    family, count = _PER_RUN_PART.subn("*", name.id)
    return f"dropped_tables:{family}" if count and not name.is_location else None
