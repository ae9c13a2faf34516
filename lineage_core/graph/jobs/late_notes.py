"""Notes of what arrived out of order and could not be applied in full, so that answers can warn of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from lineage_core.graph.state.history import CatalogAt
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import one_by_one, reach
from lineage_core.model.markers import Marker
from lineage_core.model.options import DAY, Options
from lineage_core.model.records import Table

KEY_PREFIX = "late:"
"""Stored format."""
ANY_JOB = ""
"""Stands for a statement that is no known job. The table's next write settles it."""
_MANY_JOBS = "many"
_MAX_JOBS = 100
_MAX_TABLES = 500


class LateNotes:
    """A table has one note, which lists the jobs that it is about and goes when each of them has run again."""

    def __init__(self, store: Store, options: Options) -> None:
        self._store = store
        self.lifetime = options.retire_after_days * DAY
        """As long as it takes a job to be outlived."""
        self.unreviewed: set[str] = set()
        """The tables whose note or definition has changed since a backfill was last reviewed."""

    def add(self, table: Table, signature: str = ANY_JOB, reads: Iterable[str] = (), time: int = 0) -> None:
        """Note a job of the table. The note is also found from the tables that the job read at `time`."""
        if table.scratch:
            return
        old, newest = self._store.marker(KEY_PREFIX + table.key), self._store.seen.newest
        jobs = dict(old.data["jobs"]) if old else {}
        jobs[signature if signature in jobs or len(jobs) < _MAX_JOBS else _MANY_JOBS] = newest
        tables = dict.fromkeys([*(old.tables if old else ()), *self._reached(table, reads, time or newest)])
        data = {"at": newest, "jobs": jobs}
        self._store.put_marker(Marker(KEY_PREFIX + table.key, data, (*tables,)[:_MAX_TABLES], newest + self.lifetime))
        table.has_late_note = True
        if old is None or len(tables) > len(old.tables) < _MAX_TABLES:
            self.unreviewed.update([table.key, *table.heirs])

    def doubt_rebuilds(self, keys: Collection[str], rank: int) -> None:
        """Note the tables replaced since `rank` that feed themselves through these, and so may have been rebuilt."""
        readers: defaultdict[str, list[str]] = defaultdict(list)

        def sources(level: list[str]) -> Iterator[tuple[str, str]]:
            self._store.prefetch_versions(level, of_jobs=True)
            for table in filter(None, map(self._store.table, level)):
                note = self._store.marker(KEY_PREFIX + table.key) if table.has_late_note else None
                noted = set(note.tables if note else ()) - {table.key, *table.heirs}
                for source in sorted(noted | self._sources_ever(table.key)):
                    readers[source].append(table.key)
                    yield table.key, source

        reach(sorted(keys), sources, limit=len(keys) + _MAX_TABLES)
        between = reach([reader for key in sorted(keys) for reader in readers[key]], one_by_one(readers.__getitem__))
        for table in filter(None, map(self._store.table, between.depths)):
            has_rivals = table.replaced_rank > rank and len(self._store.all_jobs(table.key)) > 1
            if has_rivals and table.key in reach(readers[table.key], one_by_one(readers.__getitem__)).depths:
                self.add(table, ANY_JOB, self._sources_ever(table.key))

    def doubt_drop(self, table: Table) -> None:
        """Warn of a dropped table that seems to lead nowhere, as the logs in order may know a reader of it."""
        key, newest = f"{KEY_PREFIX}dropped:{table.key}", self._store.seen.newest
        if self._store.incoming(table.key).recoverable_jobs():
            tables = tuple(reach([table.key], self.dropped_sources, limit=_MAX_TABLES).depths)
            self._store.put_marker(Marker(key, {"at": newest}, tables, newest + self.lifetime))
        elif self._store.marker(key) is not None:
            self._store.remove_marker(key)

    def dropped_sources(self, keys: list[str]) -> Iterator[tuple[str, str]]:
        """Yield each table with the dropped tables that feed it, or that would if it were recovered."""
        self._store.prefetch(keys, keys)
        for key in keys:
            sources = {
                source for job in self._store.incoming(key).jobs.values() for source in job.lineage.dataflow.tables
            }
            tables = filter(None, map(self._store.table, sorted(sources)))
            yield from ((key, one.key) for one in tables if one.dropped_at is not None)

    def _sources_ever(self, key: str) -> set[str]:
        lineages = [job.lineage for job in self._store.all_jobs(key)]
        return {source for one in lineages for source in (*one.dataflow.tables, *one.reads)}

    def settle(self, table: Table, signatures: Iterable[str], rank: int | None = None) -> None:
        """Take jobs off the note, as they have been worked out in full. With a `rank`, only those noted by then."""
        note = self._store.marker(KEY_PREFIX + table.key) if table.has_late_note else None
        jobs = dict(note.data["jobs"]) if note else {}
        for signature in signatures if jobs else ():
            if signature in jobs and (rank is None or jobs[signature] < rank):
                del jobs[signature]
        if note is not None and jobs:
            self._store.put_marker(note._replace(data={**note.data, "jobs": jobs}))
        elif note is not None:
            self._store.remove_marker(note.key)
        table.has_late_note = bool(jobs)

    def _reached(self, table: Table, reads: Iterable[str], time: int) -> list[str]:
        """Return the names that hold or show its rows, and the sources, through views and dropped tables."""
        names, sources = [table.key], sorted(reads)
        for key in names:
            if (known := self._store.table(key)) is not None:
                readers = map(self._store.table, sorted(self._store.downstream(key)) if known.kind == "view" else ())
                views = [reader.key for reader in readers if reader and reader.kind == "view"]
                names += [name for name in dict.fromkeys([*known.heirs, *views]) if name not in names]
        for key in sources:
            view, known = CatalogAt(self._store, time).view(key), self._store.table(key)
            jobs = self._store.incoming(key).definitions() if known and known.dropped_at is not None else []
            behind = {read for job in jobs for read in job.lineage.dataflow.tables}.union(view.reads if view else ())
            feeding = self._sources_ever(key)
            # Whether these keep their upstream can depend on whether a replacement was a rebuild.
            behind.update(one.key for one in map(self._store.table, feeding) if one and one.dropped_at is not None)
            sources += sorted(behind.difference(sources))
        return [*names, *sources]
