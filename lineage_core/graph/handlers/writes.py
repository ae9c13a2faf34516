"""Statements that move data."""

from dataclasses import replace
from functools import lru_cache

from lineage_core.graph.copies.recording import note_late_write, note_refresh, note_sourceless_write, note_write
from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.handlers.ddl import Ddl
from lineage_core.graph.handlers.late_writes import LateWrites
from lineage_core.graph.handlers.values import Values, inserts_constants
from lineage_core.graph.handlers.versioning import described
from lineage_core.graph.jobs.builder import JobLineageBuilder, defined_kind, tables_used
from lineage_core.graph.jobs.costs import take_cost_of_steps
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.late_changes import is_news
from lineage_core.graph.jobs.late_notes import ANY_JOB, LateNotes
from lineage_core.graph.jobs.layouts import written_layout
from lineage_core.graph.jobs.retirement import RetirementPolicy
from lineage_core.graph.jobs.runs import after_run, earliest_start, one_run
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.jobs.series import in_dated_series
from lineage_core.graph.jobs.unfinished_models import finish_model, start_model
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.credentials import redact
from lineage_core.model.effects import Mode, Write
from lineage_core.model.events import Status
from lineage_core.model.ids import job_id
from lineage_core.model.job_lineage import JobLineage, ResolutionInputs
from lineage_core.model.lineage import Dataflow
from lineage_core.model.options import HOUR, Options
from lineage_core.model.records import STREAMS, EventTime, Job, Table
from lineage_core.model.runs import Cost, RunStats
from lineage_core.model.versions import TableVersion
from lineage_core.resolution.resolver import Resolver

_ROW_CHANGES = ("update", "delete")
MAX_SQL_CHARACTERS = 16_384

_redacted = lru_cache(maxsize=1024)(redact)
"""For SQL without literals, which repeats. It can still hold a key, inside a quoted name."""


class Writes:
    def __init__(
        self,
        store: Store,
        options: Options,
        resolver: Resolver,
        lookup: TableLookup,
        aggregator: EdgeAggregator,
        builder: JobLineageBuilder,
        propagator: SchemaPropagator,
        retirement: RetirementPolicy,
        ddl: Ddl,
        notes: LateNotes,
    ) -> None:
        self._store = store
        self._options = options
        self._resolver = resolver
        self._lookup = lookup
        self._aggregator = aggregator
        self._builder = builder
        self._propagator = propagator
        self._retirement = retirement
        self._ddl = ddl
        self._notes = notes
        self.late = LateWrites(store, lookup, aggregator, propagator, retirement, notes)
        self.values = Values(store, resolver, lookup, aggregator)

    def apply(self, write: Write, place: int, context: StatementContext) -> Status:
        if self._lookup.is_excluded(write.target):
            return Status.EXCLUDED
        if defined_kind(write):
            return self._create(write, place, context)
        if _is_maintenance(write, context):
            return Status.IRRELEVANT
        target = context.catalog.find(write.target)
        replaces = write.mode is Mode.REPLACE or (write.mode is Mode.OVERWRITE and not context.dynamic_overwrite)
        appends_constants = not replaces and inserts_constants(write, context)
        if (
            target is not None
            and context.at.rank < target.replaced_rank
            and not _outlasts_replacements(write, target, context)
        ):
            if appends_constants:
                return self.values.record(write, context)
            return self.late.replaced_since(target, write, context, replaces=replaces)
        is_view = target is not None and target.kind == "materialized_view" and target.dropped_at is None
        if write.kind == "insert" and (is_view or context.event.source == "MV"):
            return self._refresh_by_query(write, place, context)
        if target is not None and target.dropped_at is not None and not target.tombstone:
            # Its CREATE is not in the log, so the old schema cannot be trusted.
            self._propagator.define(target, "table", None, context.at)
            write = self._resolved_again(write, place, context)
        if appends_constants:
            return self.values.record(write, context)
        plain = self._plain_key(write, target, context, replaces=replaces)
        if plain in write.derived and target is not None and context.at.rank >= target.written_rank:
            job = self._again(write.derived[plain], context, context.event.cost)
            return self._record(target, write, job, context, replaces=replaces)
        lineage = self.trace(write, place, context)
        if lineage is None:
            return self.late.set_aside(target, write, context, replaces=replaces)
        if not lineage.reads and not lineage.problems and not replaces:
            note_sourceless_write(self._store, write, context.at, context.event.user, context.catalog.find)
            is_scratch = target.scratch if target else self._lookup.is_scratch(write.target)
            if is_scratch or write.kind not in ("insert", *_ROW_CHANGES):
                return Status.IRRELEVANT
            if write.kind == "insert":  # from scratch tables or variables that hold only constants
                return self.values.record(write, context)
        if target is None or target.tombstone:
            target = self._lookup.ensure(write.target)
        if target.kind == "unknown":
            target.kind = "table"
        job = self.job(target, write, lineage, context, replaces=replaces)
        if plain is not None and not context.catalog.hidden:
            write.derived[plain] = job
        return self._record(target, write, job, context, replaces=replaces)

    def refresh(self, view: Table, at: EventTime, run: RunStats | None = None) -> bool:
        """Move a materialized view's times, and say whether its definition is known.

        A REFRESH statement only asks for a run. The query that does the work is logged too, and gives `run`.
        """
        jobs = [job for job in self._store.incoming(view.key).current_jobs() if job.kind == "materialized_view"]
        seen = []
        for job in jobs:
            if job.rank <= at.rank:
                moved = job._replace(last_seen=at.time, logged=at.logged)
                seen.append(moved if run is None else after_run(job, moved._replace(stats=run)))
        self._aggregator.record(view, seen, at.time)
        if run is not None:
            note_refresh(self._store, view, at)
        _note_written(view, at)
        return bool(jobs)

    def trace(self, write: Write, place: int, context: StatementContext) -> JobLineage | None:
        """Return the write's lineage, or None if it is late and what it read then is not known."""
        inputs = self._inputs(write, place, context)
        if self.late.read_other_contents(write, context):
            return None
        for name in write.reads if inputs.scratch else ():
            finish_model(self._store, name, context.at)
        if self._wrote_no_rows(write, context):
            write = replace(write, dataflow=Dataflow(), problems=(), missing=())
        return self.late.as_it_stands(self._builder.build(write, inputs), write, context)

    def _inputs(self, write: Write, place: int, context: StatementContext) -> ResolutionInputs:
        catalog, used = context.catalog, tables_used(write)
        schemas = {name.id: schema for name in used if (schema := catalog.schema(name)) is not None}
        scratch = {name.id: inlined for name in used if (inlined := catalog.inlined_scratch(name)) is not None}
        sql = _redacted(context.statement.skeleton)
        changed = [name.id for name in write.reads if name.id in catalog.hidden and name.id not in scratch]
        views = {key: catalog.past.view(key) for key in changed if write.kind != "view"}
        return ResolutionInputs(sql, context.session, place, write.target.id, schemas, scratch, views)

    def job(
        self, target: Table, write: Write, lineage: JobLineage, context: StatementContext, *, replaces: bool
    ) -> Job:
        signature = context.signature(write, target, lineage.reads, replaces=replaces)
        job = Job(job_id(signature, target.key), signature, write.kind, "", 0, 0, False, lineage)
        job = job._replace(label=write.name, handle=write.handle, replaces=replaces)
        steps = [table for name in write.reads if (table := context.catalog.find(name)) and table.scratch]
        if not steps:
            return self._again(job, context, context.event.cost)
        job = self._again(job, context, take_cost_of_steps(self._store, steps).plus(context.event.cost))
        started = earliest_start(step for table in steps for step in self._store.incoming(table.key).current_jobs())
        return job._replace(stats=job.stats.noting(started=started)) if started else job

    def _again(self, job: Job, context: StatementContext, cost: Cost) -> Job:
        """Return the job as this run shows it."""
        statement, event, task = context.statement, context.event, context.statement.task
        name, owner = statement.scheduled
        sql = redact(statement.text) if self._options.keep_literals else _redacted(statement.masked)
        return Job(
            id=job.id,
            signature=job.signature,
            kind=job.kind,
            sql=sql if len(sql) <= MAX_SQL_CHARACTERS else sql[: MAX_SQL_CHARACTERS - 1] + "…",
            first_seen=context.at.time,
            last_seen=context.at.time,
            logged=context.at.logged,
            lineage=job.lineage,
            user=event.user,
            query_id=event.query_id,
            dbt_node=statement.dbt_node,
            label=job.label if job.kind in STREAMS else name,
            owner=owner,
            handle=task.handle if task else job.handle,
            stats=one_run(context.at, cost, event.batch_milliseconds),
            replaces=job.replaces,
            submitted=task is not None and context.at.logged,
        )

    def _plain_key(
        self, write: Write, target: Table | None, context: StatementContext, *, replaces: bool
    ) -> tuple[bool, bool] | None:
        """Return the key to cache a job by, if it follows from the statement alone, as it does between known nodes."""
        if write.problems or context.catalog.hidden or self._wrote_no_rows(write, context):
            return None
        if not write.reads and write.kind not in _ROW_CHANGES:
            return None
        if target is None or target.kind != "table" or not target.is_node:
            return None
        rests_on_guess = self._builder.may_be_overruled(target)  # it then keeps its inputs
        for name in write.named_tables or write.reads:
            source = context.catalog.find(name)
            if source is None or source.kind == "view" or not source.is_node or source.refilled_rank > context.at.rank:
                return None
            rests_on_guess |= self._builder.may_be_overruled(source)
        return replaces, rests_on_guess

    def _wrote_no_rows(self, write: Write, context: StatementContext) -> bool:
        """Return whether the log shows an empty run. Only some statements have done their scanning when logged."""
        if not (self._options.zero_scan_is_empty and context.event.scanned_nothing):
            return False
        has_run = write.kind in ("insert", "ctas", "update", "delete") and context.statement.task is None
        return has_run and context.event.source != "MV"

    def _create(self, write: Write, place: int, context: StatementContext) -> Status:
        connection, at = context.event.connection, context.at
        if write.temporary:
            existing = self._lookup.find_temporary(write.target, connection, at)
        else:
            existing = self._store.table(write.target.id)
        if existing is not None and at.rank < existing.defined_rank:
            return self._create_late(existing, write, place, context)
        if write.if_not_exists and existing and self._ddl.is_known_to_exist(existing, at):
            existing.note_if_not_exists(at.rank)
            return Status.IRRELEVANT
        is_guess = write.if_not_exists and not write.temporary and self._ddl.is_unknown(write.target, at)
        lineage = self.trace(write, place, context)
        if lineage is None and not self._store.seen.covers(at.time) and existing and at.rank <= existing.written_rank:
            return Status.LATE  # it may be a replay
        if write.target.is_variable and lineage is not None and not lineage.reads and not lineage.problems:
            # It was set from variables that hold constants, and so reads like one that was never set.
            if existing is not None:
                self._store.remove(existing.key)
            return Status.IRRELEVANT
        if write.temporary:
            target = self._lookup.new_temporary(write.target, connection, at)
        else:
            target = self._lookup.ensure(write.target)
        before = [job.lineage for job in self._store.incoming(target.key).definitions()]
        is_changed = len(before) != 1 or lineage is None or not lineage.has_same_flow(before[0])
        layout = written_layout(self._store, write)
        was_free = not (write.if_not_exists or write.or_replace)
        self._propagator.define(target, defined_kind(write) or "table", write.schema, at, was_free=was_free)
        target.layout = layout
        target.guess_rank = at.rank if is_guess else 0
        if write.if_not_exists:
            target.note_if_not_exists(at.rank)
        target.guessed = is_guess or self._copies_guess(write, lineage, context)
        target.created, target.comment = True, write.comment
        start_model(self._store, target, at)
        if at.rank < target.replaced_rank:
            return self.late.replaced_since(target, write, context, replaces=True)
        if lineage is None:
            return self.late.set_aside(target, write, context, replaces=True)
        status = self._record(
            target, write, self.job(target, write, lineage, context, replaces=True), context, replaces=True
        )
        if write.kind == "view" and is_changed:
            target.reshaped_rank = max(target.reshaped_rank, at.rank if before else 0)
            self._propagator.announce(target)
        if write.kind == "view":
            for inner in filter(None, map(self._store.table, lineage.reads)):
                target.follow(inner)
        return status

    def _copies_guess(self, write: Write, lineage: JobLineage | None, context: StatementContext) -> bool:
        """Return whether a `*` gives the new table columns that an older log may overrule."""
        if not (context.at.logged and write.schema and context.statement.parsed_template.has_unnamed_columns):
            return False
        if lineage is not None:
            return lineage.inputs is not None
        sources = [context.catalog.find(name) for name in write.reads if name.id not in context.catalog.hidden]
        return any(source and source.guessed for source in sources)

    def _create_late(self, table: Table, write: Write, place: int, context: StatementContext) -> Status:
        """Take in a definition as a past version. If the table has only been altered since, its rows remain."""
        at, kind = context.at, defined_kind(write) or "table"
        if table.scratch or (write.if_not_exists and self._ddl.late.existed(table, at)):
            return Status.LATE
        version = TableVersion(described(self._aggregator.cause, write, table.key), kind, write.schema)
        if kind == "view":
            definition = self._builder.build(write, self._inputs(write, place, context))
            signature = context.signature(write, table, definition.reads, replaces=True)
            version = version._replace(definition=definition, signature=signature)
            if at.logged and at.rank < table.replaced_rank:
                note_late_write(self._store, table, write, at, context.event.user, context.catalog.find)
        is_guess = (write.if_not_exists and at.logged) or self._copies_guess(write, None, context)
        self._ddl.late.insert(table, version._replace(guessed=is_guess), at)
        if kind == "view" or not is_news(self._store, table, at):
            return Status.LATE
        if at.rank < table.replaced_rank or write.kind != "ctas" or table.kind not in ("table", "unknown"):
            return self.late.replaced_since(table, write, context, replaces=True)
        lineage = self.trace(write, place, context)
        if lineage is None:
            return self.late.replaced_since(table, write, context, replaces=True)
        job = self.job(table, write, lineage, context, replaces=True)
        return self._record(table, write, job, context, replaces=True)

    def _refresh_by_query(self, write: Write, place: int, context: StatementContext) -> Status:
        view = self._lookup.ensure(write.target)
        if view.dropped_at is not None:
            if context.at.time < view.dropped_at + HOUR:
                return Status.LATE  # it was under way when the view was dropped
            self._propagator.define(view, "materialized_view", None, context.at)
        view.kind = "materialized_view"
        if self.refresh(view, context.at, one_run(context.at, context.event.cost)):
            context.outcome.kinds.append("refresh")
            return Status.APPLIED
        # It is older than the log. Its stored column order is not the query's, so only names can be matched.
        context.catalog.withheld.add(view.key)
        write = self._resolved_again(write, place, context)
        lineage = self.trace(write, place, context)
        if lineage is None:
            return Status.LATE
        return self._record(view, write, self.job(view, write, lineage, context, replaces=True), context, replaces=True)

    def _resolved_again(self, write: Write, place: int, context: StatementContext) -> Write:
        effect = self._resolver.resolve(context.statement, context.session, context.catalog)[place]
        return effect if isinstance(effect, Write) else write

    def _record(self, target: Table, write: Write, job: Job, context: StatementContext, *, replaces: bool) -> Status:
        at, outcome, lineage = context.at, context.outcome, job.lineage
        # A scratch table can hold values that no lineage shows, as when a loaded table was renamed to it.
        has_rows = lineage.flows or not self._wrote_no_rows(write, context)
        note_write(self._store, target, write, job, context.catalog.find, replaces=replaces, has_rows=has_rows)
        old = self._store.incoming(target.key).job(job.id)
        if old is not None and old.logged and at.rank < max(old.last_seen, old.retired_at or 0):
            return self.late.earlier_run(
                target, old, job, replaces=replaces and not lineage.value_sources & {target.key}
            )
        if at.rank < target.written_rank and self._retirement.is_outlived(target, job):
            return self.late.set_aside(target, write, context, replaces=replaces)

        is_job = bool(lineage.reads or lineage.problems) or write.kind in ("view", *_ROW_CHANGES)
        until = at.rank if replaces else None
        if target.emptied_rank is not None and at.rank >= target.emptied_rank and write.kind not in _ROW_CHANGES:
            until, target.emptied_rank = at.rank if replaces else target.emptied_rank, None
        if write.handle is not None:
            self._retirement.restart(write.handle, job)
        if is_job:
            job = job._replace(replaces=until is not None) if job.replaces != (until is not None) else job
            if until is not None or (target.created and not target.written_rank):
                job = job._replace(stats=job.stats.noting(replaced=True))
            job = in_dated_series(self._store, self._aggregator, target, job)
            self._retirement.admit(target, job, until)
            outcome.jobs += 1
            outcome.resolved_jobs += not lineage.problems
        else:
            self._retirement.work_tables.note_refill(target, (), at)
            self._aggregator.record(target, self._retirement.replaced_jobs(target, at.rank, at.time), at.time)
            if write.kind == "insert":
                self.values.record(write, context, replaces=True)
        if target.has_late_note:
            self._notes.settle(target, [job.signature, ANY_JOB], at.rank)
        if job.handle is not None:
            self._retirement.apply_early_stop(job.handle, at.rank)
        if write.kind != "view":
            _note_written(target, at)
        outcome.kinds.append(write.kind)
        outcome.problems += lineage.problems
        outcome.missing += lineage.missing
        return Status.APPLIED


def _note_written(table: Table, at: EventTime) -> None:
    if at.rank >= table.written_rank:
        table.written_rank, table.written_at = at.rank, at.time


def _outlasts_replacements(write: Write, target: Table, context: StatementContext) -> bool:
    """A routine load or pipe goes on writing after an overwrite, though not after a DROP, RENAME or SWAP."""
    return write.kind in STREAMS and context.at.rank >= target.defined_rank and target.dropped_at is None


def _is_maintenance(write: Write, context: StatementContext) -> bool:
    """StarRocks rewrites a table for some ALTERs by a task that copies it into its own temporary partitions."""
    by_task = context.event.logged and context.event.source in ("TASK", "")
    return by_task and write.temporary_partition and write.reads == (write.target,)
