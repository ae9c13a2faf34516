"""A store that copies each record from another when it is first asked for, so that the other never changes."""

from collections.abc import Collection, Sequence

from lineage_core.graph.state.store import MemoryStore, Store, with_changes
from lineage_core.model.incoming import IncomingLineage
from lineage_core.model.markers import Marker
from lineage_core.model.records import Table
from lineage_core.model.versions import TableVersion


class Overlay(MemoryStore):
    """It starts with no connections and no statement keys, and leaves out retired jobs and edges."""

    def __init__(self, base: Store) -> None:
        super().__init__()
        self._base = base
        self._copied_tables: set[str] = set()
        self._copied_markers: set[str] = set()

    def table(self, key: str) -> Table | None:
        if key not in self._copied_tables:
            self._copied_tables.add(key)
            if (table := self._base.table(key)) is not None:
                self.tables[key] = table.copy()
        return self.tables.get(key)

    def add(self, table: Table) -> None:
        self._copied_tables.add(table.key)
        super().add(table)

    def remove(self, key: str) -> None:
        self._copied_tables.add(key)
        self.tables.pop(key, None)
        self._incoming[key] = IncomingLineage()

    def incoming(self, key: str) -> IncomingLineage:
        if key not in self._incoming and self._base.table(key) is not None:
            incoming = self._base.incoming(key)
            self._incoming[key] = IncomingLineage(dict(incoming.jobs), dict(incoming.edges))
        return self._incoming[key]

    def prefetch(self, tables: Collection[str], targets: Collection[str] = ()) -> None:
        self._base.prefetch(tables, targets)

    def downstream(self, key: str) -> set[str]:
        return with_changes(self._base.downstream(key), self._downstream.get(key, {}))

    def prefetch_downstream(self, keys: Collection[str]) -> None:
        self._base.prefetch_downstream(keys)

    def former_downstream(self, key: str) -> set[str]:
        return self._base.former_downstream(key) | super().former_downstream(key)

    def tables_in(self, catalog: str, database: str) -> set[str]:
        return self._base.tables_in(catalog, database) | super().tables_in(catalog, database)

    def targets_of(self, handle: str) -> set[str]:
        return self._base.targets_of(handle) | super().targets_of(handle)

    def past_versions(self, key: str) -> Sequence[TableVersion]:
        return self._versions[key] if key in self._versions else self._base.past_versions(key)

    def marker(self, key: str) -> Marker | None:
        return super().marker(key) if key in self._copied_markers else self._base.marker(key)

    def put_marker(self, marker: Marker) -> None:
        self._copied_markers.add(marker.key)
        super().put_marker(marker)

    def remove_marker(self, key: str) -> None:
        self._copied_markers.add(key)
        super().remove_marker(key)

    def markers_on(self, table_id: str) -> list[Marker]:
        kept = [marker for marker in self._base.markers_on(table_id) if marker.key not in self._copied_markers]
        return sorted([*kept, *super().markers_on(table_id)], key=lambda marker: marker.key)
