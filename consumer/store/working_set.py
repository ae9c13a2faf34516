"""The part of the graph that recent batches touched: loaded on demand, kept between transactions, bounded in size."""

from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import neo4j

from consumer.store import expected, load
from consumer.store.entries import Entry
from consumer.store.literals import LiteralCache
from consumer.store.markers import MarkerCache
from consumer.store.versions import VersionCache
from lineage_core.graph.state.dedup import DedupWindow, Segment
from lineage_core.graph.state.store import with_changes
from lineage_core.model.connection import Connection
from lineage_core.model.constants import LiteralHistory
from lineage_core.model.incoming import Edge, IncomingLineage
from lineage_core.model.job_lineage import EdgeKey
from lineage_core.model.markers import Marker
from lineage_core.model.records import Job, Table
from lineage_core.model.versions import JobVersion, TableVersion

LOADING_MODULES = (__name__, load.__name__, MarkerCache.__module__, LiteralCache.__module__, VersionCache.__module__)
"""An exception thrown into one of these would leave a query or the cache half done."""
MAX_BYTES = 120_000_000
_MAX_HISTORY = 200  # retired jobs and edges of one table that stay between transactions
_MANY_DROPPED_TABLES = 200  # asked for at once, as by RECOVER DATABASE, which would otherwise take a query for each


class TooManyTables(Exception):
    def __init__(self, tables: int) -> None:
        self.tables = tables


class _Archive:
    """Loads a table's retired jobs and edges as they are asked for, into its lineage and the copy made at `begin`."""

    def __init__(self, records: "WorkingSet", key: str) -> None:
        self._records = records
        self._key = key
        self._asked: set[str | EdgeKey] = set()
        self._has_all_edges = False

    def __len__(self) -> int:
        return len(self._asked)

    def load_job(self, job_id: str) -> None:
        if job_id in self._asked:
            return
        if job := load.retired_job(self._records.tx, job_id):
            for incoming in self._records.before_and_after(self._key):
                incoming.retired_jobs[job_id] = job
        self._asked.add(job_id)

    def load_edges(self, keys: Collection[EdgeKey] | None) -> None:
        if self._has_all_edges:
            return
        if keys is None:
            self.take_all_edges(load.all_retired_edges(self._records.tx, [self._key])[self._key])
        elif unasked := [key for key in keys if key not in self._asked]:
            self._take(load.retired_edges(self._records.tx, self._key, unasked))
            self._asked.update(unasked)

    def take_all_edges(self, found: dict[EdgeKey, Edge]) -> None:
        self._take(found)
        self._has_all_edges = True

    def _take(self, found: dict[EdgeKey, Edge]) -> None:
        before, after = self._records.before_and_after(self._key)
        for key, edge in found.items():
            if key not in before.retired_edges:
                before.retired_edges[key] = after.retired_edges[key] = edge


class WorkingSet:
    """Implements the graph layer's `Store`, and keeps each record that it hands out as it was at `begin`.

    It writes nothing itself, so on a read transaction it is a private copy of the graph in memory.
    """

    def __init__(self, tx: neo4j.Transaction, max_bytes: int = MAX_BYTES, *, with_edges: bool = True) -> None:
        """One without edges must not be saved. It suits a question that only the jobs answer."""
        self._with_edges = with_edges
        self._seen: DedupWindow | None = None
        self._connections: dict[str, Connection] | None = None
        self._markers: MarkerCache | None = None
        self._entries: OrderedDict[str, Entry] = OrderedDict()
        self.versions = VersionCache()
        self.literals = LiteralCache()
        self._size = 0
        self._max_bytes = max_bytes
        self.table_limit: int | None = None
        """Of a database that one statement may load."""
        self.begin(tx)

    def begin(self, tx: neo4j.Transaction) -> None:
        self.tx = tx
        self.versions.begin()
        self.literals.begin()
        self._touched: dict[str, Entry] = {}
        self._tables_before: dict[str, Table | None] = {}
        self._incoming_before: dict[str, IncomingLineage] = {}
        self._connections_before: dict[str, Connection] | None = None
        self._seen_before = _segment_sizes(self._seen)
        self._unsaved_downstream: defaultdict[str, dict[str, bool]] = defaultdict(dict)
        self._left_downstream: defaultdict[str, set[str]] = defaultdict(set)
        if self._markers is not None:
            self._markers.changed = {}

    def touched_tables(self) -> Iterator[tuple[str, Table | None, Table | None]]:
        """The key of each table that was asked for, with its record before and after."""
        return ((key, before, self._entries[key].table) for key, before in self._tables_before.items())

    def touched_incoming(self) -> Iterator[tuple[str, IncomingLineage, IncomingLineage]]:
        for key, before in self._incoming_before.items():
            yield key, before, self._entries[key].incoming or IncomingLineage()

    def changed_connections(self) -> dict[str, Connection | None]:
        before, after = self._connections_before, self._connections
        if before is None or after is None or before == after:
            return {}
        return {key: after.get(key) for key in before.keys() | after.keys() if before.get(key) != after.get(key)}

    def changed_markers(self) -> dict[str, Marker | None]:
        return {} if self._markers is None else self._markers.changed

    def changed_segments(self) -> list[Segment]:
        segments = self._seen.segments if self._seen is not None else []
        return [segment for segment in segments if self._seen_before.get(segment.number) != len(segment.keys)]

    def forget_downstream(self) -> None:
        """Forget what is downstream, which another process changes with any table's jobs. Not inside a transaction."""
        for entry in self._entries.values():
            entry.downstream = None

    def forget(self, tables: Iterable[str], *, connections: bool, markers: bool) -> None:
        """Between transactions, drop what another process has changed."""
        for key in tables:
            self.versions.forget(key)
            if (entry := self._entries.pop(key, None)) is not None:
                self._size -= entry.size
        if connections:
            self._connections = None
        if markers:
            self._markers = None

    @property
    def seen(self) -> DedupWindow:
        if self._seen is None:
            self._seen = load.dedup_window(self.tx)
            self._seen_before = _segment_sizes(self._seen)
        return self._seen

    @property
    def connections(self) -> dict[str, Connection]:
        if self._connections is None:
            self._connections = load.connections(self.tx)
        if self._connections_before is None:
            self._connections_before = dict(self._connections)
        return self._connections

    def shrink(self) -> None:
        """Between transactions, forget what was used longest ago."""
        for key in self._tables_before:
            entry = self._entries[key]
            if entry.incoming is not None and _history_size(entry.incoming) > _MAX_HISTORY:
                entry.incoming.retired_jobs, entry.incoming.retired_edges = {}, {}
                entry.incoming.archive = _Archive(self, key)
            self._size -= entry.size
            entry.size = entry.measure()
            self._size += entry.size
            self._entries.move_to_end(key, last=entry.size <= self._max_bytes)  # or it would push out all the others
        if self._markers is not None and self._markers.is_oversized:
            self._markers = None
        while self._size > self._max_bytes:
            self._size -= self._entries.popitem(last=False)[1].size
        self.begin(self.tx)

    def table(self, key: str) -> Table | None:
        return (self._touched.get(key) or self._entry(key)).table

    def add(self, table: Table) -> None:
        self._entry(table.key).table = table

    def remove(self, key: str) -> None:
        incoming = self.incoming(key)
        for job_id in list(incoming.jobs):
            incoming.delete_job(job_id)
        self._entry(key).table = None

    def incoming(self, key: str) -> IncomingLineage:
        entry = self._touched.get(key) or self._entry(key)
        if entry.incoming is None:
            self.prefetch((), [key])
        incoming = entry.incoming or IncomingLineage()
        if key not in self._incoming_before:
            self._incoming_before[key] = IncomingLineage(
                incoming.jobs.copy(), incoming.edges.copy(), incoming.retired_jobs.copy(), incoming.retired_edges.copy()
            )
        return incoming

    def before_and_after(self, key: str) -> tuple[IncomingLineage, IncomingLineage]:
        after = self.incoming(key)
        return self._incoming_before[key], after

    def prefetch(self, tables: Collection[str], targets: Collection[str] = ()) -> None:
        self._load_tables({*tables, *targets})
        entries = {key: self._entry(key) for key in (*tables, *targets)}
        # Whoever reads a view or a scratch table reads its jobs.
        looked_through = [key for key, e in entries.items() if e.table and (e.table.scratch or e.table.kind == "view")]
        unloaded = {key for key in (*targets, *looked_through) if entries[key].incoming is None}
        if not unloaded:
            return
        sources: set[str] = set()
        with_history = load.with_history(self.tx, unloaded)
        recoverable: dict[str, _Archive] = {}
        for key, incoming in load.incoming(self.tx, unloaded, with_edges=self._with_edges).items():
            if key in with_history:
                incoming.archive = archive = _Archive(self, key)
                if incoming.recoverable_jobs():
                    recoverable[key] = archive
            entries[key].incoming = incoming
            sources.update(source for job in incoming.current_jobs() for source in job.lineage.dataflow.tables)
        self._load_tables(sources)
        if len(recoverable) > _MANY_DROPPED_TABLES:
            for key, edges in load.all_retired_edges(self.tx, recoverable).items():
                recoverable[key].take_all_edges(edges)

    def note_downstream(self, sources: Iterable[str], target: str, *, is_current: bool) -> None:
        for source in sources:
            if not is_current:
                self._left_downstream[source].add(target)
            if (known := self._entry(source).downstream) is None:
                self._unsaved_downstream[source][target] = is_current
            else:
                (known.add if is_current else known.discard)(target)

    def downstream(self, key: str) -> set[str]:
        entry = self._entry(key)
        if entry.table is None or not entry.table.is_node:
            return set()
        if entry.downstream is None:
            self.prefetch_downstream([key])
        return set(entry.downstream or ())

    def prefetch_downstream(self, keys: Collection[str]) -> None:
        self._load_tables(set(keys))
        if unloaded := [key for key in keys if self._entry(key).downstream is None]:
            for key, stored in load.downstream(self.tx, unloaded).items():
                self._entries[key].downstream = with_changes(stored, self._unsaved_downstream.pop(key, {}))

    def former_downstream(self, key: str) -> set[str]:
        return load.former_downstream(self.tx, key) | self._left_downstream[key]

    def tables_in(self, catalog: str, database: str) -> set[str]:
        touched = (self._entries[key].table for key in self._tables_before)
        new = {t.key for t in touched if t and (t.name.catalog, t.name.database) == (catalog, database)}
        found = load.tables_in(self.tx, catalog, database) | new
        if self.table_limit is not None and len(found) > self.table_limit:
            raise TooManyTables(len(found))
        return found

    def targets_of(self, handle: str) -> set[str]:
        new = {
            key for key in self._incoming_before if any(j.handle == handle for j in self.incoming(key).jobs.values())
        }
        return load.targets_of(self.tx, handle) | new

    def marker(self, key: str) -> Marker | None:
        return self._marker_cache().get(self.tx, key)

    def put_marker(self, marker: Marker) -> None:
        self._marker_cache().put(marker)

    def remove_marker(self, key: str) -> None:
        self._marker_cache().remove(key)

    def markers_on(self, table_id: str) -> list[Marker]:
        return self._marker_cache().on(self.tx, table_id)

    def literal_history(self, key: str) -> LiteralHistory | None:
        return self.literals.get(self.tx, key)

    def put_literal_history(self, key: str, history: LiteralHistory) -> None:
        self.literals.put(key, history)

    def prefetch_literal_histories(self, keys: Collection[str]) -> None:
        self.literals.load(self.tx, keys)

    def past_versions(self, key: str) -> Sequence[TableVersion]:
        if self._tables_before.get(key, True) is None:
            self.versions.note_new_table(key)
        return self.versions.of_table(self.tx, key)

    def put_past_versions(self, key: str, versions: Sequence[TableVersion]) -> None:
        self.versions.put(self.tx, key, versions)

    def past_job_versions(self, key: str) -> Sequence[JobVersion]:
        return self.versions.of_jobs(self.tx, key)

    def add_job_version(self, key: str, version: JobVersion) -> None:
        self.versions.add(key, version)

    def all_jobs(self, key: str) -> list[Job]:
        incoming, stored = self.incoming(key), {job.id: job for job in self.versions.retired_jobs(self.tx, key)}
        return list((stored | incoming.retired_jobs | incoming.jobs).values())

    def expected_jobs(self, keys: Collection[str], now: int) -> Mapping[str, list[Job]]:
        return expected.jobs(self.tx, keys, now)

    def expected_downstream(self, keys: Collection[str], now: int) -> Mapping[str, set[str]]:
        return expected.downstream(self.tx, keys, now)

    def jobs_named(self, name: str) -> list[Job]:
        return expected.jobs_named(self.tx, name)

    def prefetch_versions(self, keys: Collection[str], *, of_jobs: bool = False) -> None:
        self.prefetch(keys)
        materialized = [key for key in keys if (table := self.table(key)) and table.kind == "materialized_view"]
        self.prefetch((), keys if of_jobs else materialized)
        self.versions.load_tables(self.tx, keys)
        if of_jobs:
            self.versions.load_jobs(self.tx, keys)

    def _marker_cache(self) -> MarkerCache:
        if self._markers is None:
            self._markers = MarkerCache(self.tx)
        return self._markers

    def _entry(self, key: str) -> Entry:
        """Whatever is handed out may be changed, so a copy is kept to compare it with."""
        if key not in self._touched:
            if key not in self._entries:
                self._load_tables({key})
            entry = self._touched[key] = self._entries[key]
            self._tables_before[key] = entry.table and entry.table.copy()
        return self._touched[key]

    def _load_tables(self, keys: set[str]) -> None:
        absent = [key for key in keys if key not in self._entries]
        found = load.tables(self.tx, absent) if absent else {}
        for key in absent:
            self._entries[key] = Entry(found[key]) if key in found else Entry(None, IncomingLineage(), set())
            self._entry(key)


def _history_size(incoming: IncomingLineage) -> int:
    asked = len(incoming.archive) if isinstance(incoming.archive, _Archive) else 0
    return max(asked, len(incoming.retired_jobs) + len(incoming.retired_edges))


def _segment_sizes(window: DedupWindow | None) -> dict[int, int]:
    return {segment.number: len(segment.keys) for segment in window.segments} if window else {}
