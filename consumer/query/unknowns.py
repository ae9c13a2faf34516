"""Caveats for what the log cannot show: who writes a table, and what is behind a name that nothing defines."""

from collections.abc import Collection, Iterator, Sequence

from consumer.query.answers import Caveat
from consumer.query.caveats import MAX_NAMES, all_named, spelt
from consumer.query.coverage import Coverage, IncompleteJob
from lineage_core.graph.impact.expected import ExpectedGraph
from lineage_core.graph.jobs.breaks import ChangedColumns
from lineage_core.graph.state.store import Store
from lineage_core.model.markers import STREAM_LOADS_READ
from lineage_core.model.options import SYSTEM_DATABASES
from lineage_core.model.records import Table
from lineage_core.model.states import Period, State, query_state

_PAGE = 50


class Unknowns:
    def __init__(self, store: Store, coverage: Coverage, period: Period) -> None:
        self._store = store
        self._graph = ExpectedGraph(store, period)
        self._coverage = coverage
        self._period = period

    def will_run(self, incomplete: IncompleteJob) -> bool:
        job = self._graph.incoming(incomplete.target).jobs.get(incomplete.id)
        return job is not None and job.retired_at is None and self._graph.is_expected(incomplete.target, job)

    def of_change(self, changed: dict[str, ChangedColumns]) -> list[Caveat]:
        """Report what is not known about the tables that a change drops or gives other columns."""
        altered = [key for key, columns in changed.items() if columns is not None]
        caveats = self._unknown_writers(altered) + self._inserts_before_upgrade(altered)
        if any(columns is None or self._has_any(key, columns) for key, columns in changed.items()):
            caveats += self.undefined_names("this change may break them", besides=changed)
        return caveats

    def undefined_names(self, consequence: str, *, besides: Collection[str] = ()) -> list[Caveat]:
        """Report the names that are in use and that nothing defines or writes. Each may be a view over anything."""
        built_in = self._coverage.built_in_catalogs()
        # An external catalog's views cannot read StarRocks' own tables.
        candidates = [
            key
            for key, catalog, database in self._coverage.unknown_tables()
            if catalog in built_in and database.lower() not in SYSTEM_DATABASES and key not in besides
        ]
        names: list[str] = []
        start = 0
        while start < len(candidates) and len(names) < MAX_NAMES:
            names += self._in_use(candidates[start : start + _PAGE])
            start += _PAGE
        if not names:
            return []
        more = ", and perhaps more" if start < len(candidates) else ""
        message = (
            f"Active jobs or readers read {all_named(names)}{more}, which nothing defines or writes. Such a name "
            f"may be a view over any table, so {consequence}. Run `sync`, or `ingest` the DDL."
        )
        return [{"code": "undefined_name", "message": message}]

    def _unknown_writers(self, keys: Sequence[str]) -> list[Caveat]:
        reading = self._store.marker(STREAM_LOADS_READ)
        if reading is not None and reading.data["at"] >= self._period.since:
            return []
        tables = filter(None, map(self._store.table, keys))
        if not (unwritten := [one.key for one in tables if one.kind == "table" and self._is_never_filled(one)]):
            return []
        message = (
            f"No job is known to write {all_named(unwritten)}. The audit log does not show Stream Loads, and one may "
            "depend on the columns. Set LINEAGE_STARROCKS_HOST, so that `run` or `sync` reads them from StarRocks."
        )
        return [{"code": "writer_unknown", "message": message}]

    def _is_never_filled(self, table: Table) -> bool:
        """Whether nothing shows where its rows come from. A logged DELETE, as for retention, does not."""
        jobs = self._store.all_jobs(table.key)
        return all(job.logged and job.kind == "delete" for job in jobs) if jobs else table.written_at is None

    def _inserts_before_upgrade(self, keys: Sequence[str]) -> list[Caveat]:
        """Report the tables that an application may fill. It would not choose one whose rows a job keeps replacing."""
        upgraded_at = self._coverage.upgraded_at()
        if upgraded_at is None or upgraded_at < self._period.since:
            return []
        open_to_inserts = [
            table.key
            for table in filter(None, map(self._store.table, keys))
            if table.kind == "table"
            and table.first_defined <= upgraded_at
            and not any(job.replaces and job.runs > 1 for job in self._store.incoming(table.key).current_jobs())
        ]
        if not open_to_inserts:
            return []
        message = (
            f"INSERT … VALUES was not recorded before the upgrade at {spelt(upgraded_at)}, so one that "
            f"has not run since may depend on the columns of {all_named(open_to_inserts)}. `rebuild` finds them, and "
            "a shorter --active-within leaves them out."
        )
        return [{"code": "writer_unknown", "message": message}]

    def _has_any(self, key: str, columns: Collection[str]) -> bool:
        """Whether one of the columns is there before the change. StarRocks' views do not see a new one."""
        table = self._store.table(key)
        return table is not None and any(column.name in columns for column in table.schema or ())

    def _in_use(self, keys: list[str]) -> Iterator[str]:
        graph, history = self._graph, self._coverage.queries
        graph.prefetch(keys)
        keys = [key for key in keys if self._is_undefined(key)]
        queried = {
            link.table
            for reader in (history.shapes_of(keys) if history is not None and keys else ())
            for shape in reader.shapes.values()
            if query_state(shape.runs, reader.runs.last, self._period) is State.ACTIVE
            for link in shape.accesses
        }
        graph.prefetch_downstream([key for key in keys if key not in queried])
        for key in keys:
            jobs = ((target, job) for target in graph.downstream(key) for job in graph.incoming(target).current_jobs())
            if key in queried or any(key in job.lineage.reads and graph.is_expected(to, job) for to, job in jobs):
                yield key

    def _is_undefined(self, key: str) -> bool:
        table = self._graph.table(key)
        return table is None or not (table.defined_rank or table.schema or table.dropped_at or table.written_at)
