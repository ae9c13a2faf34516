"""Where the graph's records are kept."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Protocol

from lineage_core.graph.state.dedup import DedupWindow
from lineage_core.model.connection import Connection
from lineage_core.model.incoming import IncomingLineage
from lineage_core.model.records import Table


class Store(Protocol):
    """Records are changed in place. The searches may find too much, never too little: the graph checks them."""

    seen: DedupWindow
    connections: dict[str, Connection]

    def table(self, key: str) -> Table | None: ...

    def add(self, table: Table) -> None: ...

    def remove(self, key: str) -> None:
        """Forget a table that is no node, and its jobs."""

    def incoming(self, key: str) -> IncomingLineage: ...

    def prefetch(self, tables: Collection[str], targets: Collection[str] = ()) -> None:
        """A hint that these are about to be asked for."""

    def note_reader(self, sources: Iterable[str], reader: str) -> None: ...

    def readers(self, key: str) -> set[str]:
        """The tables with a current job that names this one or is fed by it."""

    def tables_in(self, catalog: str, database: str) -> set[str]: ...

    def targets_of(self, handle: str) -> set[str]:
        """The tables written by the task, pipe or routine load."""


class MemoryStore:
    """The whole graph."""

    def __init__(self) -> None:
        self.seen = DedupWindow()
        self.connections: dict[str, Connection] = {}
        self.tables: dict[str, Table] = {}
        self._incoming: defaultdict[str, IncomingLineage] = defaultdict(IncomingLineage)
        self._readers: defaultdict[str, set[str]] = defaultdict(set)

    def table(self, key: str) -> Table | None:
        return self.tables.get(key)

    def add(self, table: Table) -> None:
        self.tables[table.key] = table

    def remove(self, key: str) -> None:
        self.tables.pop(key, None)
        self._incoming.pop(key, None)

    def incoming(self, key: str) -> IncomingLineage:
        return self._incoming[key]

    def prefetch(self, tables: Collection[str], targets: Collection[str] = ()) -> None:
        """Everything is here already."""

    def note_reader(self, sources: Iterable[str], reader: str) -> None:
        for source in sources:
            self._readers[source].add(reader)

    def readers(self, key: str) -> set[str]:
        return set(self._readers.get(key, ()))

    def tables_in(self, catalog: str, database: str) -> set[str]:
        home = (catalog, database)
        return {key for key, table in self.tables.items() if (table.name.catalog, table.name.database) == home}

    def targets_of(self, handle: str) -> set[str]:
        return {
            key for key, incoming in self._incoming.items() if any(j.handle == handle for j in incoming.jobs.values())
        }
