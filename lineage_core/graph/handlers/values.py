"""INSERTs of constants. Each target, user, and list of columns and partitions is one job that makes no edge."""

from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.runs import after_run, noting_drop
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Write
from lineage_core.model.events import Event, Status
from lineage_core.model.ids import job_id, job_signature
from lineage_core.model.job_lineage import JobLineage, StoredStatement
from lineage_core.model.options import HOUR
from lineage_core.model.records import VALUES, Job, Table
from lineage_core.model.runs import RunStats
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.mentions import may_name_partitions
from lineage_core.syntax.statement import Statement
from lineage_core.syntax.statement_nodes import Insert
from lineage_core.syntax.values import insert_of_constants, row_width


def inserts_constants(write: Write, context: StatementContext) -> bool:
    """Return whether the write reads nothing. One that does not resolve must be plain VALUES, and no misread query."""
    if write.kind != "insert" or write.reads:
        return False
    return not write.problems or (context.at.logged and row_width(context.statement.text) is not None)


class Values:
    def __init__(self, store: Store, resolver: Resolver, lookup: TableLookup, aggregator: EdgeAggregator) -> None:
        self._store = store
        self._resolver = resolver
        self._lookup = lookup
        self._aggregator = aggregator

    def record(self, write: Write, context: StatementContext, *, replaces: bool = False) -> Status:
        at, known = context.at, context.catalog.find(write.target)
        if known.scratch if known and not known.tombstone else self._lookup.is_scratch(write.target):
            return Status.IRRELEVANT
        is_replaced = known is not None and at.rank < known.replaced_rank
        if known is not None and is_replaced and (not at.logged or known.tombstone):
            return Status.LATE
        table = self._lookup.ensure(write.target)
        run = self.job(write, context)
        old = self._store.incoming(table.key).job(run.id)
        event = context.event
        if not (new := _new_runs(event, old)):
            return Status.DUPLICATE
        if len(new) <= len(event.earlier):
            context.outcome.repeated_keys = frozenset({e.key for e in (*event.earlier, event)} - {e.key for e in new})
        stats = RunStats.of([(one.time, one.cost) for one in new]) if event.logged else RunStats(total=1)
        job = _with_run(table, old, run._replace(stats=stats, first_seen=stats.first or at.time, replaces=replaces))
        if is_replaced and job.retired_at is None:
            job = job.retired(table.replaced_rank, recoverable=table.dropped_at is not None and not table.moved)
        if table.kind == "unknown":
            table.kind = "table"
        self._aggregator.record(table, [job], at.time)
        # `written_rank` stays, since a statement that moves data is not late for having ended before one of these.
        if at.logged or table.written_at is None:
            table.written_at = max(table.written_at or 0, at.time)
        if not replaces:
            context.outcome.kinds.append("insert")
        context.outcome.jobs += 1
        context.outcome.resolved_jobs += not job.lineage.problems
        context.outcome.problems += job.lineage.problems
        return Status.LATE if is_replaced else Status.APPLIED

    def job(self, write: Write, context: StatementContext) -> Job:
        """Return the job as this run shows it."""
        statement, event, at = context.statement, context.event, context.at
        is_listed = any(use.table == write.target.id for use in write.uses)
        width, partitions = None if is_listed else row_width(statement.text), _partitions(statement)
        basis = event.user, width, partitions, statement.masked
        job = write.remembered(VALUES, basis, lambda: self._untimed_job(write, width, partitions, context))
        name, owner = statement.scheduled
        return job._replace(
            first_seen=at.time,
            last_seen=at.time,
            logged=at.logged,
            query_id=event.query_id,
            dbt_node=statement.dbt_node,
            label=name,
            owner=owner,
            handle=statement.task and statement.task.handle,
        )

    def _untimed_job(self, write: Write, width: int | None, partitions: list[str], context: StatementContext) -> Job:
        statement, user = context.statement, context.event.user
        uses = frozenset(use for use in write.uses if use.table == write.target.id)
        columns = sorted(use.column for use in uses)
        width = len(columns) or width or _width_of(write, context)
        sql, problems = statement.skeleton, () if write.reads else write.problems
        if width:
            sql = insert_of_constants(statement.tables[0], partitions, columns, width)
            if not columns and not problems:
                again = self._resolver.resolve(self._resolver.read(sql)[0], context.session, context.catalog)
                problems = tuple(problem for one in again if isinstance(one, Write) for problem in one.problems)
        stored = StoredStatement(sql, context.session._replace(dialect="starrocks"), 0, write.target.id, {})
        identity = " ".join([VALUES, user or "", *(columns or [str(width or statement.shape)])])
        identity += "".join(f"\npartition {name}" for name in partitions)
        signature = job_signature(identity, (), False, None)
        shown = sql.replace(" SELECT ", " VALUES (") + ")" if width else statement.masked
        lineage = JobLineage((), problems=problems, uses=uses, statements=(stored,))
        return Job(
            id=job_id(signature, write.target.id),
            signature=signature,
            kind=VALUES,
            sql=shown,
            first_seen=0,
            last_seen=0,
            logged=False,
            lineage=lineage,
            user=user,
        )


def _partitions(statement: Statement) -> list[str]:
    tree = statement.tree() if may_name_partitions(statement.skeleton) else None
    clause = tree.partitions if isinstance(tree, Insert) else None
    return sorted(clause.names) if clause and not clause.temporary else []


def _width_of(write: Write, context: StatementContext) -> int:
    return sum(column.generated is None for column in context.catalog.schema(write.target) or ())


def _new_runs(event: Event, job: Job | None) -> list[Event]:
    """List the runs that the job does not have yet.

    They are too many for the window of statement keys. So a run is new if it is later than the job's last, or if it
    falls at a time at which the job cannot have run, going by its hours and each day's first and last run.
    """
    if not event.logged:
        return [event]
    runs = [*event.earlier, event]
    if job is not None and job.logged and (runs[0].time, runs[0].query_id or "") <= (job.last_seen, job.query_id or ""):
        last, known = (job.last_seen, job.query_id or ""), job.stats
        counted = {start // HOUR: range(start, end + 1) for start, end in known.spans()}
        kept_since = min(counted, default=None)
        runs = [
            run
            for run in runs
            if (run.time, run.query_id or "") > last
            or run.time < known.first
            or (kept_since and run.time // HOUR >= kept_since and run.time not in counted.get(run.time // HOUR, ()))
            or any(start < run.time // HOUR < end for start, end in known.gaps)
        ]
    return runs


def _with_run(table: Table, old: Job | None, run: Job) -> Job:
    if old is None:
        return run
    if run.rank < old.rank:
        return old._replace(first_seen=min(old.first_seen, run.first_seen), stats=old.stats.merge(run.stats))
    lineage = old.lineage if old.lineage is run.lineage or old.lineage == run.lineage else run.lineage
    return noting_drop(table, old, after_run(old, run._replace(lineage=lineage)))
