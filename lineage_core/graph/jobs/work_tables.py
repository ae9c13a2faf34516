"""A work table that several pipelines fill in turn must not join one pipeline's sources to another's targets.

When a refill of a table trades a source for another, each job that read it keeps, in `earlier_fillings`, what it
really got. That may be a mere change of source, so no edge changes yet. Once a target that did not read the previous
filling reads the new one, the table is known to be shared, and those jobs are looked through it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.edits import combined, without_table
from lineage_core.graph.jobs.inline import look_through
from lineage_core.graph.jobs.late_changes import is_late
from lineage_core.graph.jobs.late_notes import LateNotes
from lineage_core.graph.state.store import Store
from lineage_core.model.job_lineage import InlinedTable, JobLineage
from lineage_core.model.lineage import Dataflow
from lineage_core.model.records import DEFINITIONS, EventTime, Job, Table


class WorkTables:
    def __init__(self, store: Store, aggregator: EdgeAggregator, notes: LateNotes) -> None:
        self._store = store
        self._aggregator = aggregator
        self._notes = notes

    def note_refill(self, table: Table, jobs: Sequence[Job], at: EventTime) -> None:
        """Call just before the table's jobs are replaced by these."""
        if table.scratch or table.kind != "table":
            return
        # A source that was refilled since counts as what it held, so work tables can follow each other.
        previous: set[str] = set()
        passed: set[str] = set()
        for job in self._filling(table, at):
            received = _as_received(job.lineage).dataflow.tables
            previous.update(received)
            passed.update(*received.values())
        previous.discard(table.key)
        new = self._sources(jobs, passed - previous, at) - {table.key}
        if not is_other_pipeline(previous, new):
            table.earlier_readers = ()
            return
        self.keep_filling(table, at)
        readers = list(self._readers(table))
        # A job that still holds a filling from before the last refill did not read this one.
        since = table.refilled_rank if table.refilled_rank <= at.rank else 0
        table.earlier_readers = tuple(
            sorted({one.key for one, job in readers if job.rank >= since and table.key in job.lineage.earlier_fillings})
        )
        table.refilled_rank = max(table.refilled_rank, at.rank)
        if not is_late(self._store, at):
            return
        # The next readers have been seen already, though only those whose jobs are still current can be found.
        newcomers = [one for one, job in readers if job.rank > at.rank and one.key not in table.earlier_readers]
        if any(not one.has_late_note for one in newcomers):
            self._look_through(table, at)

    def _sources(self, jobs: Iterable[Job], passed: set[str], at: EventTime) -> set[str]:
        """Return the tables that feed the jobs, with what it holds in place of each work table among `passed`."""
        sources: set[str] = set()
        for key in {key for job in jobs for key in job.lineage.dataflow.tables}:
            work_table = self._store.table(key) if key in passed else None
            sources |= self._sources(self._filling(work_table, at), passed - {key}, at) if work_table else {key}
        return sources

    def keep_filling(self, table: Table, at: EventTime) -> None:
        """Let the jobs that have read the table keep what it holds, which it is about to lose."""
        writers = [job for job in self._filling(table, at) if job.lineage.flows]
        for reader, job in list(self._readers(table)) if writers and not table.scratch else ():
            lineage = job.lineage
            filling = tuple(
                _as_received(one.lineage) for one in writers if not one.logged or one.first_seen <= job.rank
            )
            if filling and job.rank <= at.rank and table.key not in lineage.earlier_fillings:
                self._aggregator.record(reader, [job._replace(lineage=_keeping(lineage, table.key, filling))], at.time)

    def note_read(self, target: Table, job: Job, at: EventTime) -> None:
        if target.scratch or job.kind in DEFINITIONS:
            return
        for key in job.lineage.dataflow.tables:
            table = self._store.table(key)
            if table is None or not table.earlier_readers or table is target or job.rank < table.refilled_rank:
                continue
            if target.key not in table.earlier_readers:
                self._look_through(table, at)

    def _look_through(self, table: Table, at: EventTime) -> None:
        table.earlier_readers = ()
        for reader, job in list(self._readers(table)):
            if table.key in job.lineage.earlier_fillings:
                lineage = self._aggregator.trimmed(_looked_through(job.lineage, table.key), reader, job.rank)
                self._aggregator.record(reader, [job._replace(lineage=lineage)], at.time)

    def _filling(self, table: Table, at: EventTime) -> list[Job]:
        return [job for job in self._store.incoming(table.key).current_jobs() if job.rank <= at.rank]

    def _readers(self, table: Table) -> Iterator[tuple[Table, Job]]:
        """A view shows whatever the table holds now, so it is no reader of one filling."""
        keys = sorted(self._store.downstream(table.key) - {table.key})
        self._store.prefetch(keys, keys)
        for reader in filter(None, map(self._store.table, keys)):
            for job in self._store.incoming(reader.key).current_jobs():
                reads = table.key in job.lineage.dataflow.tables or table.key in job.lineage.earlier_fillings
                if reads and job.kind not in DEFINITIONS:
                    yield reader, job


def may_be_shared(store: Store, table: Table, rank: int) -> bool:
    """Return whether another pipeline may have refilled the table since `rank`, so that a late reader is in doubt."""
    if table.refilled_rank > rank:
        return True
    # If none of its jobs had run by then, the first of them may have followed a TRUNCATE or DROP, and so replaced.
    is_all_new = table.written_rank > rank and all(
        job.first_seen > rank for job in store.incoming(table.key).jobs.values()
    )
    if not is_all_new and (table.before_drop or table).replaced_rank <= rank:
        return False
    fillings = [job for job in store.all_jobs(table.key) if is_all_new or (job.retired_at or rank) >= rank]
    is_replaced = any(job.retired_at is not None and not job.recoverable for job in fillings)
    sources = {(job.lineage.reads, frozenset(job.lineage.dataflow.tables)) for job in fillings}
    return table.has_late_note or (is_replaced and len(sources) > 1)


def is_other_pipeline(previous: set[str], new: set[str]) -> bool:
    """Return whether fillings from these sources may be two pipelines', and not one that gained or lost a source."""
    return bool(previous) and not (new and (new <= previous or previous <= new))


def _keeping(lineage: JobLineage, key: str, filling: tuple[JobLineage, ...]) -> JobLineage:
    """Return the lineage with what the job got from this filling of the table among its `earlier_fillings`."""

    def make() -> JobLineage:
        return replace(lineage, earlier_fillings={**lineage.earlier_fillings, key: _received(lineage, key, filling)})

    return lineage.remembered(("keeping", key), filling, make)


def _received(lineage: JobLineage, key: str, filling: tuple[JobLineage, ...]) -> JobLineage:
    """What a job got from the table. Its inputs hold the filling as they would a view, for a later repair."""
    inputs = lineage.inputs
    if inputs is not None:
        schema = inputs.schemas.get(key)
        inputs = inputs._replace(views={key: InlinedTable(schema, filling)}, scratch={}).bounded()
    return JobLineage(
        (),
        _through(lineage.dataflow, key, [one.dataflow for one in filling]),
        problems=tuple(problem for one in filling for problem in one.problems),
        missing=tuple(name for one in filling for name in one.missing),
        inputs=inputs if key in lineage.reads else None,
    )


def through_filling(lineage: JobLineage, key: str, filling: tuple[JobLineage, ...]) -> JobLineage:
    """Return a job's lineage linked straight to the sources of what a work table held when the job read it."""
    return _looked_through(replace(lineage, earlier_fillings={key: _received(lineage, key, filling)}), key)


def _as_received(lineage: JobLineage) -> JobLineage:
    """Return the lineage with each table that has been refilled since replaced by what the job got from it."""
    return reduce(_looked_through, sorted(lineage.earlier_fillings), lineage) if lineage.earlier_fillings else lineage


def _looked_through(lineage: JobLineage, key: str) -> JobLineage:
    return lineage.remembered(("looked through", key), None, lambda: _with_received(lineage, key))


def _with_received(lineage: JobLineage, key: str) -> JobLineage:
    others = dict(lineage.earlier_fillings)
    received = others.pop(key)
    inputs = None
    if lineage.inputs is not None and received.inputs is not None:
        inputs = lineage.inputs._replace(views={**lineage.inputs.views, **received.inputs.views}).bounded()
    return replace(
        lineage,
        dataflow=combined(without_table(lineage.dataflow, key), received.dataflow),
        problems=tuple(dict.fromkeys((*lineage.problems, *received.problems))),
        missing=tuple(dict.fromkeys((*lineage.missing, *received.missing))),
        inputs=inputs,
        earlier_fillings=others,
    )


def _through(dataflow: Dataflow, key: str, filling: Sequence[Dataflow]) -> Dataflow:
    """The part of the dataflow that comes from the table, traced to the table's own sources."""
    part = Dataflow(
        {
            name: {o: step for o, step in origins.items() if o.table == key}
            for name, origins in dataflow.columns.items()
        },
        {origin: kinds for origin, kinds in dataflow.influences.items() if origin.table == key},
        {key: dataflow.tables[key] | {key}},
        dataflow.rows & {key},
    )
    part = look_through(part, {key: filling}, as_views=False)
    if key in part.tables:  # it was updated from itself
        part = without_table(look_through(part, {key: filling}, as_views=False), key)
    columns = {
        name: {origin: step._replace(via=step.via | {key}) for origin, step in origins.items()}
        for name, origins in part.columns.items()
    }
    return replace(part, columns=columns)
