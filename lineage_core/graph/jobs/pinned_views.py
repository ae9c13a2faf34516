"""A job that awaits a schema must be repaired with the views it read, not with what they have since become."""

from dataclasses import replace

from lineage_core.graph.jobs.builder import inlined_view
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.state.store import Store
from lineage_core.model.job_lineage import InlinedTable, JobLineage
from lineage_core.model.records import EventTime, Table

_NO_VIEW = InlinedTable(None, ())


def pin_views(name: Table, store: Store, aggregator: EdgeAggregator, at: EventTime) -> None:
    """Call before a view's name takes another meaning, or a view takes a dropped table's. Views on it follow it."""
    pinner = _ViewPinner(name, store)
    reached, waiting = {name.key}, [name.key]
    while waiting:
        readers = sorted(store.readers(waiting.pop()) - reached)
        reached.update(readers)
        store.prefetch(readers, readers)
        for reader in filter(None, map(store.table, readers)):
            if reader.kind == "view":
                waiting.append(reader.key)
                continue
            jobs = [
                job for job in store.incoming(reader.key).current_jobs() if job.lineage.inputs and job.rank <= at.time
            ]
            jobs = [job._replace(lineage=pinner.pinned(job.lineage)) for job in jobs if pinner.reaches(job.lineage)]
            aggregator.record(reader, jobs, at.time)


class _ViewPinner:
    def __init__(self, changing: Table, store: Store) -> None:
        self._changing = changing.key
        self._store = store
        self._inlined_tables: dict[str, InlinedTable | None] = (
            {} if changing.kind == "view" else {changing.key: _NO_VIEW}
        )

    def reaches(self, lineage: JobLineage) -> bool:
        tables = lineage.dataflow.tables
        return self._changing in (*lineage.reads, *tables) or any(self._changing in via for via in tables.values())

    def pinned(self, lineage: JobLineage) -> JobLineage:
        inputs = lineage.inputs
        if inputs is None:
            return lineage
        views = {key: inlined for key in lineage.reads if key not in inputs.views and (inlined := self._view(key))}
        scratch = {key: self._pinned_table(inlined) for key, inlined in inputs.scratch.items()}
        return replace(lineage, inputs=inputs._replace(scratch=scratch, views={**inputs.views, **views}).bounded())

    def _pinned_table(self, inlined: InlinedTable) -> InlinedTable:
        return InlinedTable(inlined.schema, tuple(map(self.pinned, inlined.lineages)))

    def _view(self, key: str) -> InlinedTable | None:
        if key not in self._inlined_tables:
            self._inlined_tables[key] = None  # a log with gaps can seem to hold views that read each other
            if inlined := inlined_view(self._store, key):
                self._inlined_tables[key] = self._pinned_table(inlined)
        return self._inlined_tables[key]
