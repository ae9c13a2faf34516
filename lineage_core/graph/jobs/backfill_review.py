"""The one rule that keeps a backfill harmless: what it cannot prove stays as the graph had it.

The handlers apply an old statement as well as they can. Each job whose edges that changes keeps its `baseline`, which
is what it was before the backfill. Then the tables around the statement are reviewed:

- A table gains an edge only while that is proved. Any change that is not proved leaves a note.
- A table that is in doubt, as by a note, gets back the edges that it has lost.
- A new note starts the review of its neighbours.
"""

from dataclasses import replace

from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.edits import with_edges_of, without_table
from lineage_core.graph.jobs.late_changes import certain_edges, is_backfill
from lineage_core.graph.jobs.late_notes import LateNotes
from lineage_core.graph.jobs.proofs import Proofs
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import reach
from lineage_core.model.incoming import Edge
from lineage_core.model.job_lineage import EdgeKey, JobLineage
from lineage_core.model.lineage import Dataflow
from lineage_core.model.markers import Marker
from lineage_core.model.options import DAY, HOUR
from lineage_core.model.records import Baseline, EventTime, Job, Table

_KEY = "backfill"
"""Stored format. Its marker names the backfill that is under way."""
_VIEWS = ("view", "materialized_view")


class BackfillReview:
    """Undoes what a backfill has not proved. Call `watch` before each statement, and `review` after it."""

    def __init__(self, store: Store, aggregator: EdgeAggregator, notes: LateNotes) -> None:
        self._store = store
        self._aggregator = aggregator
        self._notes = notes
        self._proofs = Proofs(store, notes.lifetime)
        self._backfill = 0
        self._present = 0
        """The newest time when the backfill began."""

    def end(self) -> None:
        """End the backfill that is under way, so that the next starts from the graph as it is then."""
        self._store.remove_marker(_KEY)

    def watch(self, at: EventTime) -> None:
        self._notes.unreviewed.clear()
        self._aggregator.overwritten, self._aggregator.half_read = None, range(0)
        newest, marker = self._store.seen.newest, self._store.marker(_KEY)
        under_way = marker.data if marker is not None and newest < marker.data["at"] + DAY else None
        if is_backfill(self._store, at):
            self._backfill, self._present = under_way["began"] if under_way else (at.time, newest)
            data = {"at": newest, "began": [self._backfill, self._present], "reached": at.time}
            self._store.put_marker(Marker(_KEY, data))
            self._aggregator.overwritten = {}
        elif under_way and newest < under_way["at"] + HOUR:
            self._aggregator.half_read = range(under_way["began"][0], under_way["reached"] + 1)

    def review(self, at: EventTime) -> None:
        before, unreviewed = self._aggregator.overwritten, self._notes.unreviewed
        if before is None:
            return
        changed = self._keep_baselines(before)
        self._notes.doubt_rebuilds(changed | unreviewed, at.rank)
        self._review_around(set(before), changed, at)
        before.clear()
        self._aggregator.settle(at.time)  # an edge that was undone may have been a dropped table's last reader
        self._review_around(self._keep_baselines(before), set(), at)
        self._aggregator.stop_watching()

    def _keep_baselines(self, before: dict[str, dict[str, Job]]) -> set[str]:
        """Give each job that has changed its baseline. Returns the tables of those whose edges have."""
        changed = set()
        for key, jobs in before.items():
            incoming = self._store.incoming(key)
            for old in jobs.values():
                if (job := incoming.job(old.id)) is None:
                    continue
                baseline = self._baseline(old)
                if not job.has_same_edges(old):
                    changed.add(key)
                    first = replace(old.lineage, inputs=None) if old.retired_at is None else None
                    baseline = baseline or Baseline(self._backfill, first)
                if baseline and (brought := self._baseline(job)) and brought.is_kept:
                    baseline = baseline._replace(is_kept=True)
                if baseline != job.baseline:
                    incoming.put_job(job._replace(baseline=baseline))
        return changed

    def _baseline(self, job: Job) -> Baseline | None:
        return job.baseline if job.baseline and job.baseline.backfill == self._backfill else None

    def _first(self, job: Job) -> JobLineage | None:
        """Return what the job had before the backfill, or None unless it was current."""
        baseline = self._baseline(job)
        return baseline.lineage if baseline else _current(job)

    def _review_around(self, keys: set[str], changed: set[str], at: EventTime) -> None:
        unreviewed = self._notes.unreviewed
        while keys or unreviewed:
            self._store.prefetch_downstream(changed | unreviewed)
            keys |= unreviewed.union(*map(self._store.downstream, changed | unreviewed))
            unreviewed.clear()
            self._store.prefetch(keys, keys)
            reached = sorted(reach(keys, self._notes.dropped_sources).depths)
            self._store.prefetch_versions(reached, of_jobs=True)
            for table in filter(None, map(self._store.table, reached)):
                if table.is_node:
                    self._review(table, at)
            keys, changed = set(), set()

    def _review(self, table: Table, at: EventTime) -> None:
        jobs = sorted(self._store.all_jobs(table.key))
        if changed := [job for job in jobs if self._baseline(job)]:
            had = set().union(*(_edges(self._first(job)) for job in jobs))
            for job in changed:
                self._take_back_gains(table, job, had, at)
            self._give_back_losses(table, changed, at)
        if (table.dropped_at or 0) > at.time and table.kind != "view":
            self._notes.doubt_drop(table)
        if table.has_late_note:
            self._notes.settle(table, ())  # a view that has gone since keeps its note only as long as a table

    def _take_back_gains(self, table: Table, job: Job, had: set[EdgeKey], at: EventTime) -> None:
        """Note the job unless each change to it is proved, and take from it the new edges that are not."""
        lineage, first, has = job.lineage, self._first(job), _edges(_current(job))
        if job.retired_at is not None:
            if job.retired_at >= at.time and self._proofs.may_stay(table, job, at):
                self._notes.add(table, reads=lineage.dataflow.tables)
            return
        changed = {key.source for key in has ^ _edges(first)}
        changed |= set(lineage.reads) - {key.source for key in has}  # a source lost whole may be misjudged too
        is_misread = job.rank > at.rank and not lineage.inputs and self._notes.names(table, job)
        is_doubted = is_misread or (job.baseline is not None and job.baseline.is_kept)
        unproved = {source for source in changed if is_doubted or not self._proofs.proves_source(table, job, source)}
        is_loss_unproved = first and not all(
            self._proofs.disproves_edge(job, first, key) for key in _edges(first) - has
        )
        is_redundant = has <= had and unproved <= {key.source for key in has}  # other jobs had all its edges
        if (unproved and not is_redundant) or is_loss_unproved or _lacks_columns_unnoticed(table, job):
            self._notes.add(table, job.signature, changed)
        if has - had or not has <= _edges(first):
            for source in unproved if lineage.flows else lineage.dataflow.tables:
                lineage = replace(lineage, dataflow=without_table(lineage.dataflow, source))
            if not has <= certain_edges(lineage) | had:
                lineage = with_edges_of(lineage, job.lineage, has & had)
                self._aggregator.record(table, [job._replace(lineage=lineage)], at.time, correction=True)

    def _give_back_losses(self, table: Table, changed: list[Job], at: EventTime) -> None:
        incoming = self._store.incoming(table.key)
        for job in changed if table.replaced_rank <= self._present else ():
            first = self._first(job)
            lost = {key for key in _edges(first) if not _is_certain(incoming.edges.get(key))}
            if first is None or not (kept := {key for key in lost if self._may_hold(table, key)}):
                continue
            current = incoming.current_jobs()
            holder = next((one for one in current if one.id == job.id or table.kind in _VIEWS), None)
            if holder is None:
                guess = table.overruled and table.overruled.job
                holder = guess if guess and guess.id == job.id else job.recovered()
                holder = holder._replace(lineage=replace(first, dataflow=Dataflow()))
            baseline = self._baseline(incoming.job(holder.id) or holder) or Baseline(self._backfill, holder.lineage)
            lineage = with_edges_of(holder.lineage, first, kept)
            self._notes.add(table, job.signature, {key.source for key in kept})
            holder = holder._replace(lineage=lineage, baseline=baseline._replace(is_kept=True))
            self._aggregator.record(table, [holder], at.time, correction=True)
            self._aggregator.register(table, lineage, self._store.seen.newest + 1)  # its columns may be there too

    def _may_hold(self, table: Table, key: EdgeKey) -> bool:
        """Return whether the logs in order may have an edge that the graph could not work out."""
        if _lacks(self._store.table(key.source), key.source_column) or _lacks(table, key.target_column):
            return False
        lineages = [job.lineage for job in self._store.incoming(table.key).current_jobs()]
        if table.dropped_at is not None and (table.kind == "view" or not lineages):  # it seems to lead nowhere
            return table.kind != "view" and self._notes.may_be_read(table)
        near = {key.source}.union(*(one.source_tables for one in lineages))
        is_noted = any(one.has_late_note for one in filter(None, map(self._store.table, near)))
        is_noted |= table.dropped_at is not None and self._notes.may_be_read(table)
        return is_noted or self._notes.may_keep(table, key.source) or any(one.problems for one in lineages)


def _lacks_columns_unnoticed(table: Table, job: Job) -> bool:
    """Return whether the job has no known column to fill, although it has no problem that would say so."""
    lineage = job.lineage
    only_chooses_rows = bool(lineage.dataflow.influences) and not lineage.flows
    return only_chooses_rows or (job.kind == "ctas" and table.schema is None and not lineage.problems)


def _lacks(table: Table | None, column: str | None) -> bool:
    """Return whether the table is known not to have the column."""
    if table is None or column is None or table.schema is None or table.guessed or table.has_late_note:
        return False
    return all(one.name != column for one in table.schema)


def _is_certain(edge: Edge | None) -> bool:
    return edge is not None and not edge.properties.guessed


def _current(job: Job) -> JobLineage | None:
    return job.lineage if job.retired_at is None else None


def _edges(lineage: JobLineage | None) -> set[EdgeKey]:
    return certain_edges(lineage) if lineage else set()
