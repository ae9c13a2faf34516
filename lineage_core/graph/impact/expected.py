"""The graph of what will run again, which is what a change is judged against."""

from collections.abc import Collection

from lineage_core.graph.impact.overlay import Overlay
from lineage_core.graph.jobs.breaks import is_superseded
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.state.store import Store
from lineage_core.graph.state.workload import StoreWorkload
from lineage_core.model.incoming import IncomingLineage
from lineage_core.model.records import Job, Table
from lineage_core.model.states import Period, State, is_made_anew, job_state


class ExpectedGraph(Overlay):
    """A copy in which each retired job that is still active is current, and what such jobs make anew is not gone."""

    def __init__(self, base: Store, period: Period) -> None:
        super().__init__(base)
        self.period = period
        self._workload = StoreWorkload(base, period.now)
        self._returning: set[str] = set()
        self._expected_downstream: dict[str, set[str]] = {}

    def state(self, key: str, job: Job) -> State:
        """Judge a job that is current here. `key` is the table that it writes."""
        if job.id in self._returning:
            return State.ACTIVE
        return job_state(job, key, self._workload, self.period) or State.STOPPED

    def is_expected(self, key: str, job: Job) -> bool:
        """Whether the job is expected to run again."""
        key, job = self.swapped_in(key, job)
        return self.state(key, job) is State.ACTIVE and not is_superseded(job, self.incoming(key))

    def swapped_in(self, key: str, job: Job) -> tuple[str, Job]:
        """Return the target and the record that stand for a job, which are its own but for one case.

        A pipeline that fills a table and swaps it in gets the run before back, as a job of that staging table.
        """
        table = self._base.table(key)
        if table and table.heirs and [stored.target for stored in job.lineage.statements[-1:]] == [key]:
            twins = (
                (heir, twin)
                for heir in table.heirs
                for twin in self._workload.jobs_of(heir)
                if twin.signature == job.signature
                and twin.last_seen >= job.last_seen
                # One SWAP may be a migration, after which the job goes on writing the name that it always did.
                and sum(day.delay > 0 for day in twin.stats.days()) > 1
            )
            return next(twins, (key, job))
        return key, job

    def table(self, key: str) -> Table | None:
        is_new = key not in self.tables
        table = super().table(key)
        if table is not None and is_new and is_made_anew(table, self._workload, self.period):
            table.absent_at = table.dropped_at
        return table

    def incoming(self, key: str) -> IncomingLineage:
        is_new = key not in self._incoming
        incoming = super().incoming(key)
        if is_new and (table := self.table(key)) is not None and table.is_node:
            aggregator = EdgeAggregator(self)
            jobs = [
                job.recovered()._replace(lineage=aggregator.trimmed(job.lineage, table, job.rank))
                for job in self._workload.retired_jobs(key)
                if job_state(job, key, self._workload, self.period) is State.ACTIVE
            ]
            self._returning.update(job.id for job in jobs)
            jobs += [job._replace(broken_at=None, broken_reason=None) for job in self._waiting(incoming)]
            aggregator.record(table, jobs, self.period.now)
        return incoming

    def prefetch(self, tables: Collection[str], targets: Collection[str] = ()) -> None:
        super().prefetch(tables, targets)
        known = filter(None, map(self._base.table, tables))
        self._workload.prefetch({*targets, *(one.key for one in known if one.dropped_at or one.kind == "view")})

    def downstream(self, key: str) -> set[str]:
        self._load_downstream([key])
        return super().downstream(key) | self._expected_downstream[key]

    def prefetch_downstream(self, keys: Collection[str]) -> None:
        super().prefetch_downstream(keys)
        self._load_downstream(keys)

    def _load_downstream(self, keys: Collection[str]) -> None:
        if unloaded := [key for key in keys if key not in self._expected_downstream]:
            found = self._base.expected_downstream(unloaded, self.period.now)
            self._expected_downstream |= {key: found.get(key, set()) for key in unloaded}

    def _waiting(self, incoming: IncomingLineage) -> list[Job]:
        """Return the jobs that were marked as broken only by the drop of a table that will be made again."""
        return [
            job
            for job in incoming.current_jobs()
            if job.broken_at is not None
            and any(
                (source := self.table(key)) is not None and source.absent_at == job.broken_at
                for key in job.lineage.source_tables
            )
        ]
