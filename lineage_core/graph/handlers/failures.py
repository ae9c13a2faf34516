"""A statement that failed changes no edge. It counts against the job that it is a run of, or else its target."""

from collections.abc import Iterator, Sequence

from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.handlers.error_messages import masked_error
from lineage_core.graph.handlers.values import Values, inserts_constants
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.recheck import rejections
from lineage_core.graph.jobs.unfinished_models import model_of
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Write
from lineage_core.model.failed_writes import FailedWrite
from lineage_core.model.ids import job_id, job_signature
from lineage_core.model.names import TableName
from lineage_core.model.records import VALUES, Job, Table
from lineage_core.resolution.naming import completed
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.table_names import written_table


class Failures:
    def __init__(
        self, store: Store, aggregator: EdgeAggregator, resolver: Resolver, lookup: TableLookup, values: Values
    ) -> None:
        self._store = store
        self._aggregator = aggregator
        self._resolver = resolver
        self._lookup = lookup
        self._values = values

    def count(self, writes: Sequence[tuple[Write, StatementContext]]) -> None:
        """Count one failure for the writes of one record.

        The log does not say which statement of a batch failed. The first that does not resolve is blamed, else the
        last, which either failed or never ran.
        """
        runs = [(write, context, self._job_of(write, context)) for write, context in writes]
        known = [one for one in runs if one[2] is not None]
        write, context, run = next((one for one in runs if rejections(one[0].problems)), (known or runs)[-1])
        time = context.at.time
        if run is None or run[1].retired_at is not None:
            kind = VALUES if inserts_constants(write, context) else write.kind
            self._note(write.target, kind, context, run and run[1].id)
        if run is None:
            return
        table, job = run
        if (job.logged and time < job.first_seen) or time < (job.last_failed_at or 0):
            return
        error = masked_error(context.event)
        job = job._replace(failures=job.failures + 1, last_failed_at=time, last_error=error)
        self._aggregator.record(table, [job], time)

    def note_unparsed(self, context: StatementContext) -> None:
        """Note a failed statement that does not parse, if its first words show a write and its target."""
        if head := written_table(context.statement.text):
            parts = completed(head.table, context.session)
            if len(parts) == 3 and parts[1]:
                self._note(self._resolver.name(*parts), head.kind, context, None)

    def _note(self, name: TableName, kind: str, context: StatementContext, job: str | None) -> None:
        event, statement, time = context.event, context.statement, context.at.time
        name = model_of(name) or name
        table = context.catalog.find(name)
        is_scratch = table.scratch if table else self._lookup.is_scratch(name) or name.is_variable
        if is_scratch or self._lookup.is_excluded(name):
            return
        job = job or job_id(job_signature(statement.shape, (), False, None), name.id)
        new = FailedWrite(
            name.id,
            job,
            kind,
            statement.dbt_node or statement.scheduled.name,
            event.user,
            masked_error(event),
            time,
            time,
            1,
        )
        marker = self._store.marker(new.to_marker().key)
        old = marker and FailedWrite.from_marker(marker)
        if old is not None and old.stands(table):
            new = old if time <= old.at else new._replace(first=old.first, failures=old.failures + 1)
        if new.stands(table):
            self._store.put_marker(new.to_marker())

    def _job_of(self, write: Write, context: StatementContext) -> tuple[Table, Job] | None:
        """Find the job that it is a run of. Of several current ones, that is the one that ran last."""
        if inserts_constants(write, context):
            table = context.catalog.find(write.target)
            job = table and self._store.incoming(table.key).job(self._values.job(write, context).id)
            return (table, job) if table and job else None
        for table in self._possible_targets(write, context):
            jobs = [job for job in self._store.incoming(table.key).current_jobs() if self._is_run(job, write, context)]
            if jobs and table.is_node:
                return table, max(jobs, key=lambda job: (job.rank, job.id))
        return self._retired_job_of(write, context)

    def _retired_job_of(self, write: Write, context: StatementContext) -> tuple[Table, Job] | None:
        """A pipeline that starts by dropping its table has retired its own job by the time that it fails."""
        table = self._store.table(write.target.id)
        if table is None or not table.is_node:
            return None
        incoming = self._store.incoming(table.key)
        jobs = [job for job in incoming.recoverable_jobs() if self._is_run(job, write, context)]
        if not jobs:
            signatures = _signatures(write, context, tuple(sorted(name.id for name in write.reads)))
            jobs = [job for signature in signatures if (job := incoming.job(job_id(signature, table.key)))]
        return (table, max(jobs, key=lambda job: (job.rank, job.id))) if jobs else None

    def _possible_targets(self, write: Write, context: StatementContext) -> Iterator[Table]:
        """The job is kept with the table that got its rows, which after a RENAME or SWAP is not the one it names."""
        target = write.target
        keys = [(model_of(target) or target).id if context.statement.dbt_node else target.id]
        yield from filter(None, map(self._store.table, keys))
        if write.reads:
            readers = sorted(self._store.downstream(write.reads[0].id).difference(keys))
            self._store.prefetch(readers, readers)
            yield from filter(None, map(self._store.table, readers))

    def _is_run(self, job: Job, write: Write, context: StatementContext) -> bool:
        statement, reads = context.statement, job.lineage.reads
        if statement.dbt_node is not None:
            return statement.dbt_node == job.dbt_node
        stored = [one for one in job.lineage.statements if one.target == write.target.id]
        if job.kind == "materialized_view":
            return bool(stored) and context.event.source == "MV"
        sources = {name.id for name in write.reads if context.catalog.inlined_scratch(name) is None}
        if not sources.issubset({*reads, write.target.id}):
            return False
        if job.uses_unknown:
            signatures = _signatures(write, context, reads)
            return job.signature in signatures and job.id in self._store.incoming(write.target.id).jobs
        return any(read.shape == statement.shape for one in stored for read in self._resolver.read(one.sql))


def _signatures(write: Write, context: StatementContext, reads: tuple[str, ...]) -> list[str]:
    return [job_signature(context.statement.shape, reads, replaces, write.handle) for replaces in (False, True)]
