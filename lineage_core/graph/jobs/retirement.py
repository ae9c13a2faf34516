"""Which of a table's jobs a newcomer replaces, supersedes or outlives."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.late_notes import LateNotes
from lineage_core.graph.jobs.rebuilds import is_rebuild
from lineage_core.graph.jobs.runs import after_run, merged, noting_drop, succeeding
from lineage_core.graph.jobs.work_tables import WorkTables
from lineage_core.graph.state.store import Store
from lineage_core.model.ids import earlier_signature, job_id, stop_key, task_handle
from lineage_core.model.markers import Marker
from lineage_core.model.options import DAY, Options
from lineage_core.model.records import DEFINITIONS, STREAMS, EventTime, Job, Table

_STOP_MEMORY = 400 * DAY


class RetirementPolicy:
    def __init__(self, store: Store, aggregator: EdgeAggregator, notes: LateNotes, options: Options) -> None:
        self._store = store
        self._aggregator = aggregator
        self._notes = notes
        self._retire_after = options.retire_after_days * DAY
        self.work_tables = WorkTables(store, aggregator, notes)

    def admit(self, table: Table, job: Job, replaces_until: int | None) -> None:
        """Record a run. Jobs last seen up to the rank `replaces_until` retire, unless it rebuilds the table."""
        incoming, at = self._store.incoming(table.key), EventTime(job.last_seen, job.logged)
        changes: list[Job] = []
        if replaces_until is not None and self._rebuilds(table, job):
            changes, replaces_until = self._aggregator.recovered_jobs(table), None
            table.replaced_rank = max(table.replaced_rank, at.rank)  # an older log may show that it was none
        elif replaces_until is not None:
            self.work_tables.note_refill(table, [job], at)
            changes = self.replaced_jobs(table, replaces_until, at.time)

        old = incoming.job(job.id)
        if old is not None:
            job = noting_drop(table, old, after_run(old, job))
            if replaces_until is None and old.retired_at is None and not old.lineage.has_same_evidence(job.lineage):
                job, earlier = _keeping_earlier_lineage(table, old, job)
                changes += [merged(incoming.job(kept.id) or kept, kept) for kept in earlier]
                if earlier and self._notes.names(table, old):
                    self._notes.add(table, earlier[0].signature, old.lineage.reads)  # the doubt goes with the edges
        elif table.last_absence is not None:
            job = succeeding(job, changes)
        if not table.scratch:
            job, rivals = self._among_rivals(table, job, changes)
            changes += rivals
        self._aggregator.record(table, [*changes, job], at.time)
        self.work_tables.note_read(table, job, at)

    def admit_earlier(self, table: Table, job: Job, run: Job) -> bool:
        """Record a late run of an append as a job of its own, if its SQL meant something else then. Says if it did."""
        if self.is_outlived(table, run):
            return False
        _, earlier = _keeping_earlier_lineage(table, run, job)
        for kept in earlier:
            known = self._store.incoming(table.key).job(kept.id)
            if known is None or known.rank <= kept.rank:
                self.admit(table, kept, None)
            else:
                counted = known._replace(
                    first_seen=min(known.first_seen, kept.first_seen), stats=known.stats.merge(kept.stats)
                )
                self._aggregator.record(table, [counted], run.last_seen)
        return bool(earlier)

    def replaced_jobs(self, table: Table, rank: int, time: int, *, streams_too: bool = False) -> list[Job]:
        """Return the jobs whose rows are gone, retired. A routine load or pipe goes on writing, so it stays."""
        table.replaced_rank = max(table.replaced_rank, rank)
        jobs: Iterable[Job] = self._store.incoming(table.key).jobs.values()
        if table.defined_rank <= rank < table.written_rank and rank:
            # A refresh names no definition, so the newer ones were not runs of the one that ends here.
            jobs = [
                job._replace(last_seen=rank) if job.kind == "materialized_view" and job.rank > rank else job
                for job in jobs
            ]
        return [
            job.retired(time if job.retired_at is None else job.retired_at)
            for job in jobs
            if (job.retired_at is None or job.recoverable)
            and job.rank <= rank
            and (streams_too or job.recoverable or job.kind not in STREAMS)
        ]

    def is_outlived(self, table: Table, job: Job) -> bool:
        """Whether the runs that have already been seen after a late job would have retired it."""
        if job.kind in DEFINITIONS or table.written_rank - job.rank < self._retire_after or not job.logged:
            return False
        rivals = self._store.all_jobs(table.key)
        later = [rival for rival in rivals if rival.last_seen > job.last_seen and _ages_others(rival)]
        since = min((max(rival.first_seen, job.last_seen) for rival in later), default=table.written_rank)
        return table.written_rank - min(since, job.rivals_since or since) >= self._retire_after

    def stop(self, handle: str, rank: int, time: int) -> bool:
        """Retire the jobs of a task, pipe or routine load, and say whether there were any.

        A CREATE may still be on its way, so the stop is remembered. Not if it found a task, as those come and go.
        """
        found = self._retire_jobs_of(handle, rank, time)
        if not (found and handle.startswith(task_handle(""))) and rank > self._stopped_at(handle):
            self._store.put_marker(Marker(stop_key(handle), {"at": rank}, expires_at=time + _STOP_MEMORY))
        return found

    def restart(self, handle: str, job: Job) -> None:
        """A routine load or pipe has one definition, so its others retire."""
        self._retire_jobs_of(handle, job.rank, job.last_seen, spare=job.id)

    def apply_early_stop(self, handle: str, rank: int) -> None:
        """Call once a job with this handle has been recorded."""
        if (stopped_at := self._stopped_at(handle)) > rank:
            self._retire_jobs_of(handle, stopped_at, stopped_at)

    def _stopped_at(self, handle: str) -> int:
        marker = self._store.marker(stop_key(handle))
        return marker.data["at"] if marker else 0

    def _retire_jobs_of(self, handle: str, rank: int, time: int, *, spare: str | None = None) -> bool:
        found = False
        for key in sorted(self._store.targets_of(handle)):
            jobs = [job for job in self._store.incoming(key).jobs.values() if job.retired_at is None or job.recoverable]
            named = [job for job in jobs if job.handle == handle and job.rank <= rank]
            stopped = [job.retired(time)._replace(is_stopped=True) for job in named]
            if (table := self._store.table(key)) and stopped:
                self._aggregator.record(table, [job for job in stopped if job.id != spare], time)
                found = True
        return found

    def _rebuilds(self, table: Table, job: Job) -> bool:
        if table.scratch or job.kind in DEFINITIONS:
            return False
        if table.key in job.lineage.value_sources:
            return True
        jobs = self._store.incoming(table.key).jobs.values()
        if all(job.lineage.has_same_flow(old.lineage) for old in jobs if old.retired_at is None or old.recoverable):
            return False  # nothing would be lost, so the sources' jobs need not be loaded
        return is_rebuild(self._store, table, [job], job.rank)

    def _among_rivals(self, table: Table, job: Job, replaced: list[Job]) -> tuple[Job, list[Job]]:
        """The job, retired if its dbt model has been changed since, and the other jobs that its run affects."""
        incoming, time = self._store.incoming(table.key), job.last_seen
        if len(incoming.jobs) == 1 and job.id in incoming.jobs and incoming.jobs[job.id].rank <= job.rank:
            return job, []
        same_model = (
            [other for other in incoming.jobs_of_model(job.dbt_node) if other.kind == job.kind] if job.dbt_node else []
        )
        if successor := next((other for other in same_model if other.rank > job.rank), None):
            return job.retired(successor.last_seen), []
        settled = {job.id, *[other.id for other in replaced]}
        changes = [other.retired(time) for other in same_model if other.id not in settled]
        if not _ages_others(job):
            return job, changes
        at = EventTime(time, job.logged)
        return job, changes + self.aged_jobs(table, at, settled.union(other.id for other in same_model))

    def aged_jobs(self, table: Table, at: EventTime, settled: Collection[str] = ()) -> list[Job]:
        """The jobs that begin to age, or retire, because another one writes the table."""
        incoming, time, is_late = self._store.incoming(table.key), at.time, at.rank < table.written_rank
        changes = []
        for rival in incoming.current_jobs() if is_late else incoming.jobs_to_age(time - self._retire_after):
            if rival.id in settled or rival.rank > at.rank or rival.kind in DEFINITIONS:
                continue
            since = min(time, rival.rivals_since or time)
            if (table.written_rank if is_late else time) - since >= self._retire_after:
                changes.append(rival.retired(max(time, since + self._retire_after)))
            elif since != rival.rivals_since:
                changes.append(rival._replace(rivals_since=since))
        return changes


def _ages_others(job: Job) -> bool:
    return job.logged and job.kind != "delete" and job.lineage.flows


def _keeping_earlier_lineage(table: Table, old: Job, new: Job) -> tuple[Job, list[Job]]:
    """The same SQL can mean something else once a view, a scratch table or a column order has changed.

    The rows written before are still there, so the old lineage lives on as a job of its own, which then ages.
    """
    if not new.lineage.flows:
        kept = replace(old.lineage, uses=new.lineage.uses, statements=new.lineage.statements)
        return new._replace(lineage=kept), []
    # What it reached through a shared work table is not lost: the job now has an ordinary edge from that table.
    tables = new.lineage.dataflow.tables
    behind = {source for source, via in old.lineage.dataflow.tables.items() if not via.isdisjoint(tables)}
    lost = any(
        not properties.guessed and key not in new.lineage.edge_properties and key.source not in behind
        for key, properties in old.lineage.edge_properties.items()
    )
    # While a schema is missing, only its SQL shows that a scratch table was filled from other columns.
    is_other_sql = old.lineage.missing and old.lineage.statements[:-1] != new.lineage.statements[:-1]
    unused = old.lineage.uses - new.lineage.uses if is_other_sql and not lost else ()
    if not (lost or unused) or (new.dbt_node is not None and not table.scratch):
        return new, []
    signature = earlier_signature(old.signature, [*old.lineage.edge_properties, *((*use, None) for use in unused)])
    # Its SQL is the new job's, which is the one that runs and can break.
    return new, [old._replace(id=job_id(signature, table.key), signature=signature, broken_at=None, broken_reason=None)]
