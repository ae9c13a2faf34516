"""Statements that move data."""

from dataclasses import replace

from lineage_core.graph.handlers.context import Run
from lineage_core.graph.jobs.builder import Tracer, defined_kind, tables_used
from lineage_core.graph.jobs.edges import Ledger
from lineage_core.graph.jobs.edits import without_guesses
from lineage_core.graph.jobs.pinned_views import freeze_readers
from lineage_core.graph.jobs.retirement import Succession
from lineage_core.graph.jobs.schema_changes import Reshaper
from lineage_core.graph.state.lookup import Namespace
from lineage_core.graph.state.store import Store
from lineage_core.model.credentials import redact
from lineage_core.model.effects import Mode, Write
from lineage_core.model.events import Status
from lineage_core.model.ids import job_id, job_signature
from lineage_core.model.job_lineage import Recipe, Work
from lineage_core.model.lineage import Lineage
from lineage_core.model.options import HOUR, Options
from lineage_core.model.records import Job, Moment, Table
from lineage_core.resolution.resolver import Resolver

MAX_SQL_CHARACTERS = 16_384


class Writes:
    def __init__(
        self,
        store: Store,
        options: Options,
        resolver: Resolver,
        names: Namespace,
        ledger: Ledger,
        tracer: Tracer,
        reshaper: Reshaper,
        succession: Succession,
    ) -> None:
        self._store = store
        self._options = options
        self._resolver = resolver
        self._names = names
        self._ledger = ledger
        self._tracer = tracer
        self._reshaper = reshaper
        self._succession = succession

    def apply(self, write: Write, place: int, run: Run) -> Status:
        if self._names.is_excluded(write.target):
            return Status.EXCLUDED
        if defined_kind(write):
            return self._create(write, place, run)
        if _is_maintenance(write, run):
            return Status.IRRELEVANT
        target = run.catalog.find(write.target)
        if target is not None and run.at.rank < target.replaced:
            return Status.LATE
        is_view = target is not None and target.kind == "materialized_view" and target.dropped_at is None
        if write.kind == "insert" and (is_view or run.event.source == "MV"):
            return self._refresh_by_query(write, place, run)
        if target is not None and target.dropped_at is not None and not target.tombstone:
            # Its CREATE is not in the log, so the old schema cannot be trusted.
            self._reshaper.define(target, "table", None, run.at)
            write = self._resolved_again(write, place, run)
        replaces = write.mode is Mode.REPLACE or (
            write.mode is Mode.OVERWRITE and not self._names.overwrites_dynamically(run.event.connection)
        )
        plain = target if self._is_plain(write, target, run) else None
        if plain is not None and replaces in write.derived:
            return self._record(plain, write, self._again(write.derived[replaces], run), run, replaces=replaces)
        work = self.trace(write, place, run)
        if work is None:
            return Status.LATE
        if not work.reads and not work.problems and not replaces:
            return Status.IRRELEVANT
        if target is None or target.tombstone:
            target = self._names.ensure(write.target)
        if target.kind == "unknown":
            target.kind = "table"
        job = self.job(target, write, work, run, replaces=replaces)
        if plain is not None and not run.catalog.hidden:
            write.derived[replaces] = job
        return self._record(target, write, job, run, replaces=replaces)

    def refresh(self, view: Table, at: Moment) -> bool:
        """Move a materialized view's times, and say whether its definition is known."""
        jobs = [job for job in self._store.inflow(view.key).current_jobs() if job.kind == "materialized_view"]
        seen = [job._replace(last_seen=at.time, logged=at.logged) for job in jobs if job.rank <= at.rank]
        self._ledger.record(view, seen, at.time)
        _note_written(view, at)
        return bool(jobs)

    def trace(self, write: Write, place: int, run: Run) -> Work | None:
        """None when it read a view or scratch table that has changed since."""
        catalog = run.catalog
        used = tables_used(write)
        schemas = {name.id: schema for name in used if (schema := catalog.schema(name)) is not None}
        scratch = {name.id: content for name in used if (content := catalog.scratch_content(name)) is not None}
        changed = [table for name in write.reads if name.id in catalog.hidden and (table := catalog.find(name))]
        if any(table.scratch or table.kind == "view" for table in changed):
            return None
        if scratch and _outlived_its_scratch_table(write, run):
            return None
        if self._wrote_no_rows(write, run):
            write = replace(write, lineage=Lineage(), problems=(), missing=())
        recipe = Recipe(run.statement.skeleton, run.session, place, write.target.id, schemas, scratch, {})
        work = self._tracer.work(write, recipe)
        if not catalog.hidden:
            return work
        target = catalog.find(write.target)
        is_refresh = run.event.source == "MV" and target is not None and target.schema is None
        work = self._ledger.trimmed(work if is_refresh else without_guesses(work), target, run.at.rank)
        return replace(work, recipe=None)

    def job(self, target: Table, write: Write, work: Work, run: Run, *, replaces: bool) -> Job:
        shape = run.statement.shape
        scratch = {name.name for name in write.reads if run.catalog.scratch_content(name) is not None}
        if target.scratch:
            scratch.add(target.name.name)
        if scratch:
            folded = {name.lower() for name in scratch}
            shape = " ".join(["?" if token in folded else token for token in shape.split(" ")])
        signature = job_signature(shape, work.reads, replaces, write.handle)
        job = Job(job_id(signature, target.key), signature, write.kind, "", 0, 0, False, work, label=write.name)
        return self._again(job._replace(handle=write.handle), run)

    def _again(self, job: Job, run: Run) -> Job:
        """The job as this run shows it."""
        statement, event, task = run.statement, run.event, run.statement.task
        sql = redact(statement.text) if self._options.keep_literals else statement.masked
        return Job(
            job.id,
            job.signature,
            job.kind,
            sql if len(sql) <= MAX_SQL_CHARACTERS else sql[: MAX_SQL_CHARACTERS - 1] + "…",
            run.at.time,
            run.at.time,
            run.at.logged,
            job.work,
            event.user,
            event.query_id,
            statement.dbt_node,
            task.name if task and task.scheduled else job.label,
            task.handle if task else job.handle,
        )

    def _is_plain(self, write: Write, target: Table | None, run: Run) -> bool:
        """Whether its job follows from the statement alone, as it does between tables that are all known nodes."""
        if write.problems or not write.reads or run.catalog.hidden or self._wrote_no_rows(write, run):
            return False
        if target is None or target.kind != "table" or not target.is_node:
            return False
        for name in write.reads:
            source = run.catalog.find(name)
            if source is None or source.kind == "view" or not source.is_node:
                return False
        return True

    def _wrote_no_rows(self, write: Write, run: Run) -> bool:
        """Only these statements have done their scanning by the time they are logged."""
        if not (self._options.zero_scan_is_empty and run.event.scanned_nothing):
            return False
        has_run = write.kind in ("insert", "ctas", "update", "delete") and run.statement.task is None
        return has_run and run.event.source != "MV"

    def _create(self, write: Write, place: int, run: Run) -> Status:
        connection, at = run.event.connection, run.at
        if write.temporary:
            existing = self._names.find_temporary(write.target, connection, at)
        else:
            existing = self._store.table(write.target.id)
        exists = existing is not None and existing.dropped_at is None
        if existing is not None and at.rank < existing.defined:
            return Status.LATE
        if write.if_not_exists and existing and exists and (existing.schema is not None or existing.created):
            return Status.IRRELEVANT
        work = self.trace(write, place, run)
        if work is None:
            return Status.LATE
        if write.temporary:
            target = self._names.new_temporary(write.target, connection, at)
        else:
            target = self._names.ensure(write.target)
        before = [job.work for job in self._store.inflow(target.key).definitions()]
        if target.kind == write.kind == "view" and before and before != [work]:
            freeze_readers(target, self._store, self._ledger, at.time)
        self._reshaper.define(target, defined_kind(write) or "table", write.schema, at)
        target.created = True
        if at.rank < target.replaced:
            return Status.LATE
        status = self._record(target, write, self.job(target, write, work, run, replaces=True), run, replaces=True)
        if write.kind == "view" and before != [work]:
            target.reshaped = max(target.reshaped, at.rank if before else 0)
            self._reshaper.announce(target)
        return status

    def _refresh_by_query(self, write: Write, place: int, run: Run) -> Status:
        view = self._names.ensure(write.target)
        if view.dropped_at is not None:
            if run.at.time < view.dropped_at + HOUR:
                return Status.LATE  # it was under way when the view was dropped
            self._reshaper.define(view, "materialized_view", None, run.at)
        view.kind = "materialized_view"
        if self.refresh(view, run.at):
            run.outcome.kinds.append("refresh")
            return Status.APPLIED
        # It is older than the log. Its stored column order is not the query's, so only names can be matched.
        run.catalog.hidden.add(view.key)
        write = self._resolved_again(write, place, run)
        work = self.trace(write, place, run)
        if work is None:
            return Status.LATE
        return self._record(view, write, self.job(view, write, work, run, replaces=True), run, replaces=True)

    def _resolved_again(self, write: Write, place: int, run: Run) -> Write:
        effect = self._resolver.resolve(run.statement, run.session, run.catalog)[place]
        return effect if isinstance(effect, Write) else write

    def _record(self, target: Table, write: Write, job: Job, run: Run, *, replaces: bool) -> Status:
        at, outcome, work = run.at, run.outcome, job.work
        old = self._store.inflow(target.key).jobs.get(job.id)
        if old is not None and old.logged and at.rank < max(old.last_seen, old.retired_at or 0):
            if old.retired_at is None and at.logged and at.time < old.first_seen:
                self._ledger.record(target, [old._replace(first_seen=at.time)], at.time)
            return Status.LATE

        is_job = bool(work.reads or work.problems) or write.kind == "view"
        until = at.rank if replaces else None
        if target.emptied is not None and at.rank >= target.emptied and write.kind not in ("update", "delete"):
            until, target.emptied = at.rank if replaces else target.emptied, None
        if write.handle is not None:
            self._succession.stop(write.handle, at.rank, at.time, spare=job.id)
        if is_job:
            self._succession.admit(target, job, until)
            outcome.jobs += 1
            outcome.resolved_jobs += not work.problems
        else:
            self._ledger.record(target, self._succession.replaced_jobs(target, at.rank, at.time), at.time)
        if write.kind != "view":
            _note_written(target, at)
        outcome.kinds.append(write.kind)
        outcome.problems += work.problems
        outcome.missing += work.missing
        return Status.APPLIED


def _note_written(table: Table, at: Moment) -> None:
    if at.rank >= table.written:
        table.written, table.written_at = at.rank, at.time


def _outlived_its_scratch_table(write: Write, run: Run) -> bool:
    target = run.catalog.find(write.target)
    unseen = [name for name in write.reads if run.catalog.find(name) is None and not name.is_dictionary]
    is_gone = any(map(run.catalog.scratch_content, unseen))
    return is_gone and run.at.logged and target is not None and target.written >= run.at.rank


def _is_maintenance(write: Write, run: Run) -> bool:
    """StarRocks rewrites a table for some ALTERs by a task that copies it into its own temporary partitions."""
    by_task = run.event.logged and run.event.source in ("TASK", "")
    return by_task and write.temporary_partition and write.reads == (write.target,)
