"""Notes of what arrived out of order and could not be applied in full, so that answers can warn of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from lineage_core.graph.jobs.late_changes import MAX_TABLES, heirs_of, tables_reached, views_above
from lineage_core.graph.state.history import CatalogAt
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import one_by_one, reach
from lineage_core.model.markers import Marker
from lineage_core.model.options import DAY, Options
from lineage_core.model.records import Job, Table

KEY_PREFIX = "late:"
"""Stored format."""
ANY_JOB = ""
"""Stands for a statement that is no known job. The table's next write settles it."""
EARLIER_RUNS = "earlier"
"""Stands for earlier statements that no later write makes up for."""
_MANY_JOBS = "many"
_MAX_JOBS = 100
_FOR_GOOD = 36_500 * DAY


class LateNotes:
    """A table has one note, which lists the jobs that it is about and goes when each of them has run again."""

    def __init__(self, store: Store, options: Options) -> None:
        self._store = store
        self.lifetime = options.retire_after_days * DAY
        """The time after which other writers of its table retire a job."""
        self.unreviewed: set[str] = set()
        """The tables whose note or definition has changed since a backfill was last reviewed."""

    def add(
        self, table: Table, signature: str = ANY_JOB, reads: Iterable[str] = (), time: int = 0, *, heirs: bool = True
    ) -> None:
        """Note a job on its table and, with `heirs`, on those that the table's rows have moved to.

        A note is also found from the tables that the job read at `time`.
        """
        newest = self._store.seen.newest
        sources = self._behind(sorted(reads), time or newest)
        holders = heirs_of(self._store, table.key) if heirs else [table]
        for holder in holders if not table.scratch else ():
            old = self._store.marker(KEY_PREFIX + holder.key)
            jobs = dict(old.data["jobs"]) if old else {}
            jobs[signature if signature in jobs or len(jobs) < _MAX_JOBS else _MANY_JOBS] = newest
            above = [view.key for view in views_above(self._store, holder)]
            tables = (*dict.fromkeys([*(old.tables if old else ()), holder.key, *sources, *above]),)[:MAX_TABLES]
            self._put(holder, newest, jobs, tables)
            holder.has_late_note = True
            if old is None or tables != old.tables:
                self.unreviewed.add(holder.key)
                self.unreviewed.update(key for key in sources if self._is_dropped(key))

    def _put(self, holder: Table, time: int, jobs: dict[str, int], tables: tuple[str, ...]) -> None:
        never_ages = holder.kind == "view" and holder.dropped_at is None
        expires_at = time + (_FOR_GOOD if never_ages else self.lifetime)
        self._store.put_marker(Marker(KEY_PREFIX + holder.key, {"at": time, "jobs": jobs}, tables, expires_at))

    def names(self, table: Table, job: Job) -> bool:
        """Return whether the table's note is about the job."""
        note = self._store.marker(KEY_PREFIX + table.key) if table.has_late_note else None
        return note is not None and not note.data["jobs"].keys().isdisjoint([job.signature, _MANY_JOBS])

    def may_keep(self, table: Table, source: str) -> bool:
        """Return whether the table's note names the source, or a late statement, which may have been a rebuild."""
        note = self._store.marker(KEY_PREFIX + table.key) if table.has_late_note else None
        applied = {job.signature for job in self._store.incoming(table.key).current_jobs() if not job.is_late}
        return note is not None and (source in note.tables or not applied.issuperset(note.data["jobs"]))

    def may_be_read(self, table: Table) -> bool:
        """Return whether another table's note names this one."""
        keys = {note.key for note in self._store.markers_on(table.key)} - {KEY_PREFIX + table.key}
        return any(key.startswith(KEY_PREFIX) for key in keys)

    def _is_dropped(self, key: str) -> bool:
        return (table := self._store.table(key)) is not None and table.dropped_at is not None

    def doubt_rebuilds(self, keys: Collection[str], rank: int) -> None:
        """Note the tables replaced since `rank` that feed themselves through these, and so may have been rebuilt."""
        readers: defaultdict[str, list[str]] = defaultdict(list)

        def sources(level: list[str]) -> Iterator[tuple[str, str]]:
            self._store.prefetch_versions(level, of_jobs=True)
            for table in filter(None, map(self._store.table, level)):
                note = self._store.marker(KEY_PREFIX + table.key) if table.has_late_note else None
                noted = set(note.tables if note else ()) - {table.key}
                for source in sorted(noted | self._sources_ever(table.key)):
                    readers[source].append(table.key)
                    yield table.key, source

        reach(sorted(keys), sources, limit=len(keys) + MAX_TABLES)
        between = reach([reader for key in sorted(keys) for reader in readers[key]], one_by_one(readers.__getitem__))
        for table in filter(None, map(self._store.table, between.depths)):
            has_rivals = (
                table.kind != "view" and table.replaced_rank >= rank and len(self._store.all_jobs(table.key)) > 1
            )
            if has_rivals and table.key in reach(readers[table.key], one_by_one(readers.__getitem__)).depths:
                self.add(table, ANY_JOB, self._sources_ever(table.key))

    def doubt_drop(self, table: Table) -> None:
        """Warn of a dropped table that seems to lead nowhere, as the logs in order may know a reader of it."""
        key, newest = f"{KEY_PREFIX}dropped:{table.key}", self._store.seen.newest
        if self._store.incoming(table.key).recoverable_jobs():
            tables = tuple(reach([table.key], self.dropped_sources, limit=MAX_TABLES).depths)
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
        if table.kind == "view" and rank is not None:
            signatures = list(jobs)  # a view has only its newest definition
        for signature in signatures if jobs else ():
            if signature in jobs and (rank is None or jobs[signature] < rank):
                del jobs[signature]
        if note is not None and jobs:
            self._put(table, note.data["at"], jobs, note.tables)
        elif note is not None:
            self._store.remove_marker(note.key)
        table.has_late_note = bool(jobs)

    def _behind(self, reads: list[str], time: int) -> list[str]:
        """Return the tables, with what feeds the views and dropped tables among them, and dropped sources."""

        def sources(table: Table) -> set[str]:
            view, ever = CatalogAt(self._store, time).view(table.key), self._sources_ever(table.key)
            # Whether a dropped source keeps its upstream can depend on whether a replacement was a rebuild.
            dropped = {one.key for one in map(self._store.table, ever) if one and one.dropped_at is not None}
            return dropped.union(view.reads if view else (), ever if table.dropped_at is not None else ())

        return [*reads, *(table.key for table in tables_reached(self._store, reads, sources))]
