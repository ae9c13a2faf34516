"""Where the graph's records are kept."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Protocol

from lineage_core.graph.state.dedup import DedupWindow
from lineage_core.model.connection import Connection
from lineage_core.model.constants import LiteralHistory
from lineage_core.model.incoming import IncomingLineage
from lineage_core.model.markers import Marker
from lineage_core.model.records import Job, Table
from lineage_core.model.states import expected_until
from lineage_core.model.versions import JobVersion, TableVersion


class Store(Protocol):
    """Records are changed in place. The searches may find too much, never too little: the graph checks them."""

    @property
    def seen(self) -> DedupWindow: ...

    @property
    def connections(self) -> dict[str, Connection]: ...

    def table(self, key: str) -> Table | None: ...

    def add(self, table: Table) -> None: ...

    def remove(self, key: str) -> None:
        """Forget a table that is no node, and its jobs."""

    def incoming(self, key: str) -> IncomingLineage: ...

    def prefetch(self, tables: Collection[str], targets: Collection[str] = ()) -> None:
        """A hint that these are about to be asked for."""

    def note_downstream(self, sources: Iterable[str], target: str, *, is_current: bool) -> None:
        """Note that the target's current jobs have begun, or ceased, to need these tables."""

    def downstream(self, key: str) -> set[str]:
        """Return exactly the nodes with a current job that has this node among its `needed_tables`."""

    def prefetch_downstream(self, keys: Collection[str]) -> None:
        """A hint that `downstream` is about to be asked for each of these."""

    def former_downstream(self, key: str) -> set[str]:
        """Return the nodes outside `downstream` with a retired job that read this one, and perhaps others."""

    def tables_in(self, catalog: str, database: str) -> set[str]: ...

    def targets_of(self, handle: str) -> set[str]:
        """The tables written by the task, pipe or routine load."""

    def marker(self, key: str) -> Marker | None: ...

    def put_marker(self, marker: Marker) -> None: ...

    def remove_marker(self, key: str) -> None: ...

    def markers_on(self, table_id: str) -> list[Marker]:
        """Return the markers that name the table, in the order of their keys."""

    def literal_history(self, key: str) -> LiteralHistory | None: ...

    def put_literal_history(self, key: str, history: LiteralHistory) -> None: ...

    def prefetch_literal_histories(self, keys: Collection[str]) -> None:
        """Hint that these are about to be asked for."""

    def past_versions(self, key: str) -> Sequence[TableVersion]:
        """Return a table's versions before those that its record holds, oldest first."""

    def put_past_versions(self, key: str, versions: Sequence[TableVersion]) -> None: ...

    def past_job_versions(self, key: str) -> Sequence[JobVersion]:
        """Return the versions of the table's jobs before those that their records hold, in no order."""

    def add_job_version(self, key: str, version: JobVersion) -> None: ...

    def all_jobs(self, key: str) -> list[Job]:
        """Return the jobs that write the table and all that have retired, in no order."""

    def expected_jobs(self, keys: Collection[str], now: int) -> Mapping[str, list[Job]]:
        """Return, by table, the retired jobs that write it and whose `expected_until` is after `now`."""

    def expected_downstream(self, keys: Collection[str], now: int) -> Mapping[str, set[str]]:
        """Return, by table, the targets of such jobs that read it."""

    def jobs_named(self, name: str) -> list[Job]:
        """Return the current jobs of this name."""

    def prefetch_versions(self, keys: Collection[str], *, of_jobs: bool = False) -> None:
        """A hint that the history of these tables, and perhaps of their jobs, is about to be asked for."""


def with_changes(readers: Iterable[str], changes: Mapping[str, bool]) -> set[str]:
    """Return a table's readers after changes, which say of some whether they are current."""
    return {reader for reader in (*readers, *changes) if changes.get(reader, True)}


class MarkerIndex:
    """Markers by key and by table."""

    def __init__(self) -> None:
        self.by_key: dict[str, Marker] = {}
        self._by_table: defaultdict[str, set[str]] = defaultdict(set)

    def __len__(self) -> int:
        return len(self.by_key)

    def get(self, key: str) -> Marker | None:
        return self.by_key.get(key)

    def on(self, table_id: str) -> list[Marker]:
        return [self.by_key[key] for key in sorted(self._by_table.get(table_id, ()))]

    def put(self, marker: Marker) -> None:
        self.remove(marker.key)
        self.by_key[marker.key] = marker
        for table_id in marker.tables:
            self._by_table[table_id].add(marker.key)

    def remove(self, key: str) -> None:
        old = self.by_key.pop(key, None)
        for table_id in set(old.tables) if old else ():
            self._by_table[table_id].discard(key)
            if not self._by_table[table_id]:
                del self._by_table[table_id]


class MemoryStore:
    """The whole graph."""

    def __init__(self) -> None:
        self.seen = DedupWindow()
        self.connections: dict[str, Connection] = {}
        self.tables: dict[str, Table] = {}
        self.markers = MarkerIndex()
        self._literals: dict[str, LiteralHistory] = {}
        self._incoming: defaultdict[str, IncomingLineage] = defaultdict(IncomingLineage)
        self._downstream: defaultdict[str, dict[str, bool]] = defaultdict(dict)
        """By table, whether each of its readers is current."""
        self._versions: dict[str, Sequence[TableVersion]] = {}
        self._job_versions: dict[str, list[JobVersion]] = {}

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

    def note_downstream(self, sources: Iterable[str], target: str, *, is_current: bool) -> None:
        for source in sources:
            self._downstream[source][target] = is_current

    def downstream(self, key: str) -> set[str]:
        table = self.tables.get(key)
        return with_changes((), self._downstream.get(key, {})) if table and table.is_node else set()

    def prefetch_downstream(self, keys: Collection[str]) -> None:
        """Everything is here already."""

    def former_downstream(self, key: str) -> set[str]:
        return set(self._downstream.get(key, ()))

    def tables_in(self, catalog: str, database: str) -> set[str]:
        home = (catalog, database)
        return {key for key, table in self.tables.items() if (table.name.catalog, table.name.database) == home}

    def targets_of(self, handle: str) -> set[str]:
        return {
            key for key, incoming in self._incoming.items() if any(j.handle == handle for j in incoming.jobs.values())
        }

    def marker(self, key: str) -> Marker | None:
        return self.markers.get(key)

    def put_marker(self, marker: Marker) -> None:
        self.markers.put(marker)

    def remove_marker(self, key: str) -> None:
        self.markers.remove(key)

    def markers_on(self, table_id: str) -> list[Marker]:
        return self.markers.on(table_id)

    def literal_history(self, key: str) -> LiteralHistory | None:
        return self._literals.get(key)

    def put_literal_history(self, key: str, history: LiteralHistory) -> None:
        self._literals[key] = history

    def prefetch_literal_histories(self, keys: Collection[str]) -> None:
        """Everything is here already."""

    def past_versions(self, key: str) -> Sequence[TableVersion]:
        return self._versions.get(key, ())

    def put_past_versions(self, key: str, versions: Sequence[TableVersion]) -> None:
        self._versions[key] = tuple(versions)

    def past_job_versions(self, key: str) -> Sequence[JobVersion]:
        return self._job_versions.get(key, ())

    def add_job_version(self, key: str, version: JobVersion) -> None:
        self._job_versions.setdefault(key, []).append(version)

    def all_jobs(self, key: str) -> list[Job]:
        incoming = self.incoming(key)
        return [*incoming.jobs.values(), *incoming.retired_jobs.values()]

    def expected_jobs(self, keys: Collection[str], now: int) -> Mapping[str, list[Job]]:
        return {key: [job for job in self.all_jobs(key) if (expected_until(job) or 0) > now] for key in keys}

    def expected_downstream(self, keys: Collection[str], now: int) -> Mapping[str, set[str]]:
        return {
            key: {
                target
                for target, jobs in self.expected_jobs(self._downstream.get(key, ()), now).items()
                if any(key in job.lineage.reads for job in jobs)
            }
            for key in keys
        }

    def jobs_named(self, name: str) -> list[Job]:
        targets = (self._incoming.get(key) for key, table in self.tables.items() if table.is_node)
        jobs = (job for incoming in targets if incoming for job in incoming.jobs.values())
        return [job for job in jobs if job.name == name and job.retired_at is None]

    def prefetch_versions(self, keys: Collection[str], *, of_jobs: bool = False) -> None:
        """Everything is here already."""
