"""Which of a table's jobs a newcomer replaces, supersedes or outlives."""

from collections.abc import Iterable
from dataclasses import replace

from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.runs import after_run, merged
from lineage_core.graph.jobs.schema_changes import STREAMS
from lineage_core.graph.state.store import Store
from lineage_core.model.ids import earlier_signature, job_id
from lineage_core.model.options import DAY, Options
from lineage_core.model.records import Job, Table

__all__ = ["RetirementPolicy", "feeds_from", "merged"]

_DEFINITIONS = ("view", "materialized_view", "dictionary", *STREAMS)


class RetirementPolicy:
    def __init__(self, store: Store, aggregator: EdgeAggregator, options: Options) -> None:
        self._store = store
        self._aggregator = aggregator
        self._retire_after = options.retire_after_days * DAY

    def admit(self, table: Table, job: Job, replaces_until: int | None) -> None:
        """Record a run. Jobs last seen up to the rank `replaces_until` retire, unless it rebuilds the table."""
        incoming = self._store.incoming(table.key)
        time = job.last_seen
        changes: list[Job] = []
        if replaces_until is not None and self._rebuilds(table, job):
            changes, replaces_until = self._aggregator.recovered_jobs(table), None
        elif replaces_until is not None:
            changes = self.replaced_jobs(table, replaces_until, time)

        old = incoming.job(job.id)
        if old is not None:
            job = after_run(old, job)
            if replaces_until is None and old.retired_at is None and not old.lineage.has_same_flow(job.lineage):
                job, earlier = _keeping_earlier_lineage(table, old, job)
                changes += [merged(incoming.job(kept.id) or kept, kept) for kept in earlier]

        rivals: list[Job] = []
        if job.dbt_node is not None and not table.scratch:
            rivals = incoming.jobs_of_model(job.dbt_node)
            if successors := [other for other in rivals if other.rank > job.rank and _is_one_model(job, other)]:
                self._aggregator.record(table, [*changes, job.retired(successors[0].last_seen)], time)
                return

        settled = {job.id, *(change.id for change in changes)}
        if _ages_others(job) and not table.scratch:
            rivals += incoming.jobs_to_age(time - self._retire_after)
        for rival in rivals:
            if rival.id not in settled:
                settled.add(rival.id)
                after = self._after_run_of(job, rival)
                if after is not rival:
                    changes.append(after)
        self._aggregator.record(table, [*changes, job], time)

    def replaced_jobs(self, table: Table, rank: int, time: int, *, streams_too: bool = False) -> list[Job]:
        """The jobs whose rows are gone, retired. A routine load or pipe goes on writing and is never logged again."""
        table.replaced = max(table.replaced, rank)
        return [
            job.retired(time if job.retired_at is None else job.retired_at)
            for job in self._store.incoming(table.key).jobs.values()
            if (job.retired_at is None or job.recoverable)
            and job.rank <= rank
            and (streams_too or job.recoverable or job.kind not in STREAMS)
        ]

    def stop(self, handle: str, rank: int, time: int, *, spare: str | None = None) -> bool:
        """Retire the jobs of a task, pipe or routine load, and say whether there were any."""
        found = False
        for key in sorted(self._store.targets_of(handle)):
            jobs = [job for job in self._store.incoming(key).jobs.values() if job.retired_at is None or job.recoverable]
            stopped = [job.retired(time) for job in jobs if job.handle == handle and job.rank <= rank]
            if (table := self._store.table(key)) and stopped:
                self._aggregator.record(table, [job for job in stopped if job.id != spare], time)
                found = True
        return found

    def _rebuilds(self, table: Table, job: Job) -> bool:
        """Whether its values come from the table itself, directly or through one copy."""
        if table.scratch or job.kind in _DEFINITIONS:
            return False
        sources = job.lineage.value_sources
        if table.key in sources:
            return True
        jobs = self._store.incoming(table.key).jobs.values()
        if all(job.lineage.has_same_flow(old.lineage) for old in jobs if old.retired_at is None or old.recoverable):
            return False  # nothing would be lost, so the sources' jobs need not be loaded
        copies = sources & self._store.readers(table.key)
        return any(feeds_from(self._store.incoming(copy).current_jobs(), table) for copy in copies)

    def _after_run_of(self, job: Job, rival: Job) -> Job:
        time = job.last_seen
        if rival.rank > job.rank:
            return rival
        if _is_one_model(job, rival):
            return rival.retired(time)
        if rival.kind in _DEFINITIONS or not _ages_others(job):
            return rival
        if rival.rivals_since is None:
            return rival._replace(rivals_since=time)
        return rival.retired(time) if time - rival.rivals_since >= self._retire_after else rival


def _ages_others(job: Job) -> bool:
    return job.logged and job.kind != "delete" and job.lineage.flows


def _is_one_model(job: Job, other: Job) -> bool:
    return job.dbt_node is not None and (job.dbt_node, job.kind) == (other.dbt_node, other.kind)


def feeds_from(jobs: Iterable[Job], table: Table) -> bool:
    return any(table.key in job.lineage.value_sources for job in jobs)


def _keeping_earlier_lineage(table: Table, old: Job, new: Job) -> tuple[Job, list[Job]]:
    """The same SQL can mean something else once a view, a scratch table or a column order has changed.

    The rows written before are still there, so the old lineage lives on as a job of its own, which then ages.
    """
    if not new.lineage.flows:
        kept = replace(old.lineage, uses=new.lineage.uses, statements=new.lineage.statements)
        return new._replace(lineage=kept), []
    lost = any(
        not properties.guessed and key not in new.lineage.edge_properties
        for key, properties in old.lineage.edge_properties.items()
    )
    if not lost or (new.dbt_node is not None and not table.scratch):
        return new, []
    signature = earlier_signature(old.signature, old.lineage.edge_properties)
    return new, [old._replace(id=job_id(signature, table.key), signature=signature)]
