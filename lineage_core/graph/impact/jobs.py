"""The jobs that a change would break or end."""

from collections.abc import Collection, Iterator

from lineage_core.graph.impact.change import Change, NewJob
from lineage_core.graph.impact.expected import ExpectedGraph
from lineage_core.graph.impact.fit import Fit
from lineage_core.graph.impact.restated import is_guess
from lineage_core.graph.impact.results import FUTURE, JobImpact
from lineage_core.graph.impact.sides import Side
from lineage_core.graph.impact.staging import with_staging_tables
from lineage_core.graph.impact.unchecked import Reason, Unchecked
from lineage_core.graph.jobs.breaks import is_superseded
from lineage_core.graph.jobs.recheck import Recheck, is_gone, short_names
from lineage_core.graph.state.store import Store
from lineage_core.model.lineage import Origin
from lineage_core.model.records import CREATING, Job, Table
from lineage_core.model.states import came_with_its_rows
from lineage_core.model.types import holds, parse_type

_LOADS = ("load", "routine_load", "stream_load")


class JobVerdicts:
    def __init__(self, base: ExpectedGraph, change: Change, before: Side, after: Side) -> None:
        self._base = base
        self._copy = change.store
        self._change = change
        self._resolver = after.resolver
        self.fit = Fit(before, after, change)
        self._models = {new.target for new in change.new_jobs.values() if new.job.dbt_node is not None}
        """A dbt manifest does not show the layout of these."""
        self._dbt = change.dbt
        self._note = change.validation.note
        self._before = before.recheck
        self._after = after.recheck
        self.breaks: list[JobImpact] = []
        self.ends: list[JobImpact] = []
        self._broken: set[str] = set()

    def survives(self, table: Table, job: Job) -> bool:
        """Judge one of the graph's jobs. One that could not run before the change is not blamed on it."""
        target = self._copy.table(table.key) or table
        is_definition = job.kind.endswith("view")
        if is_gone(table):
            may_return = not table.moved and not is_definition and self._base.is_expected(table.key, job)
            if may_return and (reason := self.new_fault(table, job)):
                self._note(Unchecked(Reason.DROPPED_TARGET, table.key, job.id, reason))
            return False
        if is_definition and target.renamed_to is not None:
            target = self._copy.table(target.renamed_to) or target  # a definition goes with its view
        if is_gone(target) or (is_definition and target.kind != table.kind):
            fate = f"is renamed to {target.renamed_to}" if target.renamed_to else "is dropped"
            if not came_with_its_rows(job, table):
                self.ends.append(JobImpact(table.key, job, short_names(f"{table.key} {fate}")))
            return False
        # dbt never drops a view whose model has gone, so that can still break.
        if not is_definition and (self._dbt.replaces(job) or self._dbt.is_copy(table)):
            return False
        if job.broken_at is not None:
            if not self._base.is_expected(table.key, job):
                return False
            lost = self._after.missing_table(job.lineage.reads, FUTURE)
            if lost := lost or self._after.missing_column(job.lineage.uses, FUTURE):
                self._note(Unchecked(Reason.BROKEN_ALREADY, table.key, job.id, lost))
            elif reason := self.new_fault(table, job):
                self._note(Unchecked(Reason.DROPPED_SOURCE, table.key, job.id, reason))
            return False
        if _is_unwritable(table, target) and not is_definition:
            self.breaks.append(
                JobImpact(table.key, job, short_names(f"{table.key} is a view now, and cannot be written"))
            )
            return False
        reason = self._after.reason(target, job)
        if reason is None and job.uses_unknown:
            # Its edges show some of the columns that it needs.
            origins = [Origin(key.source, key.source_column or "") for key in job.lineage.edge_properties]
            reason = self._after.missing_column(origins, FUTURE)
        if reason is None and table.key not in self._models:
            reason = self.fit.fault(table, job)
        is_new = reason is not None and (self._has_just_run(table, job) or self._before.reason(table, job) is None)
        if reason is not None and is_new and not is_superseded(job, self._base.incoming(table.key)):
            self._add_break(table, job, reason)
        if reason is None and job.kind in _LOADS:
            self._check_load(table, target, job)
        return reason is None

    def _add_break(self, table: Table, job: Job, reason: str) -> None:
        key, own = self._base.swapped_in(table.key, job)
        is_over = own is not job and own.retired_at is not None and not self._base.is_expected(key, own)
        if not is_over and own.id not in self._broken:
            self._broken.add(own.id)
            self.breaks.append(JobImpact(key, own, reason))

    def _has_just_run(self, table: Table, job: Job) -> bool:
        """Whether it ran on today's tables, which shows that it could run before the change without resolving it."""
        sources = map(self._base.table, {table.key, *job.lineage.source_tables})
        return job.logged and not job.lineage.problems and all(one and one.defined_rank <= job.rank for one in sources)

    def new_fault(self, table: Table, job: Job) -> str | None:
        """Why the job could run before the change and not after it, were its dropped tables made again."""
        keys = (table.key, *job.lineage.reads)
        before, after = (with_staging_tables(store, self._base, keys) for store in (self._base, self._copy))
        reason = Recheck(after, self._resolver).reason(after.table(table.key) or table, job)
        return reason if reason is not None and Recheck(before, self._resolver).reason(table, job) is None else None

    def _check_load(self, before: Table, after: Table, job: Job) -> None:
        """A load with no column list goes by the table's columns, and a listed field with no column is discarded."""
        old, new = (
            {column.name: parse_type(column.type) for column in table.schema or ()} for table in (before, after)
        )
        listed = {use.column for use in job.lineage.uses if use.table == before.key}
        is_moved = not listed.issubset(new) if listed else list(old) != list(new)
        if is_moved or not all(holds(new[name], old[name]) for name in listed or old if name in old):
            self._note(Unchecked(Reason.LOAD_FIELDS, before.key, job.id, job.kind.replace("_", " ")))
        if job.kind == "routine_load" and before.key in self._change.replaced:
            self._note(Unchecked(Reason.ROUTINE_LOAD_REPLACED, before.key, job.id))

    def break_views_on_broken_views(self) -> None:
        """A materialized view cannot refresh while one that it reads cannot, whichever columns it uses."""
        known = {*self._change.restated, *(impact.job.id for impact in (*self.breaks, *self.ends))}
        halted = [*((impact.target, impact.job) for impact in self.breaks), *self._change.stopped]
        keys = [key for key, job in halted if job.kind == "materialized_view"]
        while keys:
            sources, keys = set(keys), []
            for table, job in jobs_near(self._base, [key for key in sources if self._base.table(key)]):
                broken = sources.intersection(job.lineage.source_tables)
                if not broken or job.kind != "materialized_view" or job.id in known or job.broken_at is not None:
                    continue
                if not is_gone(self._copy.table(table.key) or table):
                    known.add(job.id)
                    keys.append(table.key)
                    reason = f"the materialized view {short_names(min(broken))} cannot refresh"
                    self.breaks.append(JobImpact(table.key, job, reason))

    def end_stopped_jobs(self) -> list[JobImpact]:
        """List under `ends` the jobs that the change stops by name and does not start again."""
        started = {new.job.handle for new in self._change.new_jobs.values()} - {None}
        ended = [
            JobImpact(key, job, "the change stops it") for key, job in self._change.stopped if job.handle not in started
        ]
        self.ends += ended
        return ended

    def end_deleted_models(self) -> list[JobImpact]:
        """List under `ends` the models that the project has deleted or builds elsewhere."""
        if not self._dbt.has_manifest:
            return []
        new_jobs = self._change.new_jobs.values()
        built = {new.job.dbt_node: new.target for new in reversed(new_jobs) if new.job.kind in CREATING}
        around = {*self._change.defined, *(key for new in new_jobs for key in new.job.lineage.reads)}
        around |= self._dbt.left_behind
        ended = []
        for table, job in jobs_near(self._base, [key for key in around if self._base.table(key)]):
            if job.kind.endswith("view") or table.dropped_at is not None or table.key in self._change.defined:
                continue
            if not self._dbt.replaces(job) or self._dbt.is_copy(table):
                continue
            if self._dbt.is_deleted(job.dbt_node):
                ended.append(JobImpact(table.key, job, "the dbt manifest no longer builds its model"))
            elif job.dbt_node in built:
                reason = f"its model now builds {built[job.dbt_node]}, and no hook of it writes this table"
                ended.append(JobImpact(table.key, job, short_names(reason)))
        self.ends += ended
        return ended

    def judge_new(self, new: NewJob) -> None:
        """Judge a job that the change defines. A statement that runs once, as in a migration, is no job to break."""
        target, restates, table = new.target, new.restates, self._base.table(new.target)
        job = self._copy.incoming(target).jobs.get(new.job.id)
        for old in restates if job is None or job.broken_reason is None else ():
            if table is not None and is_guess(new.job, old) and (reason := self.new_fault(table, old)):
                self._note(Unchecked(Reason.ASSUMED_MEND, target, old.id, reason))
        if job is None or job.retired_at is not None or job.broken_reason is None:
            return
        if restates:
            self.breaks.append(JobImpact(target, max(restates, key=lambda old: old.rank), job.broken_reason))
        elif job.dbt_node is not None or job.kind.endswith("view"):
            unrun = job._replace(first_seen=0, last_seen=0, logged=False, broken_at=None)
            self.breaks.append(JobImpact(target, unrun, job.broken_reason))


def _is_unwritable(before: Table, after: Table) -> bool:
    """A table whose CREATE was never seen may have been a materialized view, and its job the refresh."""
    was_table = before.schema is not None and before.kind != "materialized_view"
    return after.kind == "view" or (after.kind == "materialized_view" and was_table)


def jobs_near(store: Store, tables: Collection[str]) -> Iterator[tuple[Table, Job]]:
    """The current jobs of these tables, and of those that are made from them."""
    store.prefetch_downstream(tables)
    keys = sorted(set(tables).union(*map(store.downstream, tables)))
    store.prefetch(keys, keys)
    for table in filter(None, map(store.table, keys)):
        if table.is_node:
            yield from ((table, job) for job in store.incoming(table.key).current_jobs())
