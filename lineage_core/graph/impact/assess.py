"""The entry to this package: apply the change to a copy, then judge the graph's jobs and readers against the copy.

A job is judged as the graph has it and under the name that its SQL gives, since it will be sent to StarRocks again as
it is. So one whose target the change drops and makes again, swaps or overwrites is still checked.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import starmap

from lineage_core.graph.impact.affected import WHOLE, AffectedColumns
from lineage_core.graph.impact.change import Change
from lineage_core.graph.impact.readers import ReaderVerdicts
from lineage_core.graph.impact.results import FUTURE, Assessment, JobImpact
from lineage_core.graph.jobs.breaks import Difference, difference, is_superseded, may_notice, outline
from lineage_core.graph.jobs.recheck import Recheck, shown
from lineage_core.graph.readers.records import QueryHistory
from lineage_core.graph.state.store import Store
from lineage_core.model.events import Event
from lineage_core.model.lineage import Origin
from lineage_core.model.names import column_id
from lineage_core.model.options import Options
from lineage_core.model.records import Job, Table
from lineage_core.resolution.resolver import Resolver


def assess(store: Store, options: Options, history: QueryHistory | None, changes: Sequence[Event]) -> Assessment:
    """What the scripts in `changes` would do to the graph in `store`, which is only read. Raises BadChange."""
    resolver = Resolver(options)
    change = Change(store, options, resolver)
    change.apply(changes)
    copy = change.store
    outlines = {key: (outline(store, key), outline(copy, key)) for key in _candidates(change) if store.table(key)}
    changed = {key: difference(old, new) for key, (old, new) in outlines.items() if old != new}

    jobs = _JobVerdicts(store, change, resolver)
    affected = AffectedColumns(store, change, resolver)
    for table, job in _jobs_around(store, changed):
        if job.id not in change.restated and jobs.survives(table, job):
            affected.compare_surviving(table, job)
    for new in change.new_jobs.values():
        jobs.judge_new(new.target, new.job.id, new.restates)
        affected.compare_restated(new)
    for broken in jobs.breaks:
        affected.add(broken.target, WHOLE)
    affected.spread()

    readers = history.readers_of({*changed, *affected.columns}) if history is not None else []
    readers = [reader for reader in readers if not change.dbt.supersedes(reader.key)]
    verdicts = ReaderVerdicts(store, copy, resolver, changed, affected.columns)
    judged = [*map(verdicts.judge, readers), *starmap(verdicts.judge_dbt_query, sorted(change.dbt.queries.items()))]
    left_out = {*change.defined, *(broken.target for broken in jobs.breaks)}
    live = [table for table in map(copy.table, affected.columns) if table and table.dropped_at is None]
    return Assessment(
        breaks=sorted(jobs.breaks, key=_in_order),
        ends=sorted(jobs.ends, key=_in_order),
        affected=sorted(table.key for table in live if table.key not in left_out),
        readers=[found for found in judged if found is not None],
        tables=frozenset(key for key in (*change.defined, *changed, *affected.columns) if _is_node(store, key)),
        retyped=sorted(column for key in change.defined for column in _retyped(store.table(key), copy.table(key))),
        unchecked=list(change.validation.unchecked),
    )


class _JobVerdicts:
    def __init__(self, base: Store, change: Change, resolver: Resolver) -> None:
        self._base = base
        self._copy = change.store
        self._dbt = change.dbt
        self._before = Recheck(base, resolver)
        self._after = Recheck(change.store, resolver)
        self.breaks: list[JobImpact] = []
        self.ends: list[JobImpact] = []

    def survives(self, table: Table, job: Job) -> bool:
        """Judge one of the graph's jobs. One that could not run before the change is not blamed on it."""
        target = self._copy.table(table.key) or table
        is_definition = job.kind.endswith("view")
        if is_definition and target.renamed_to is not None:
            target = self._copy.table(target.renamed_to) or target  # a definition goes with its view
        if target.dropped_at is not None or (is_definition and target.kind != table.kind):
            fate = f"is renamed to {target.renamed_to}" if target.renamed_to else "is dropped"
            self.ends.append(JobImpact(table.key, job, shown(f"{table.key} {fate}")))
            return False
        # dbt never drops a view whose model has gone, so that can still break.
        if not is_definition and self._dbt.is_deleted(job.dbt_node):
            self.ends.append(JobImpact(table.key, job, "the dbt manifest no longer holds its model"))
            return False
        if job.broken_at is not None or (not is_definition and job.dbt_node in self._dbt.restated):
            return False
        reason = self._after.reason(target, job)
        if reason is None and not job.lineage.statements:
            # A job from format 1 has no `uses`, but its edges show some of the columns that it needs.
            origins = [Origin(key.source, key.source_column or "") for key in job.lineage.edge_properties]
            reason = self._after.missing_column(origins, FUTURE)
        is_new = reason is not None and self._before.reason(table, job) is None
        if reason is not None and is_new and not is_superseded(job, self._base.incoming(table.key)):
            self.breaks.append(JobImpact(table.key, job, reason))
        return reason is None

    def judge_new(self, target: str, job_id: str, restates: Sequence[Job]) -> None:
        """Judge a job that the change defines. A statement that runs once, as in a migration, is no job to break."""
        job = self._copy.incoming(target).jobs.get(job_id)
        if job is None or job.retired_at is not None or job.broken_reason is None:
            return
        if restates:
            if all(old.broken_at is None for old in restates):
                self.breaks.append(JobImpact(target, max(restates, key=lambda old: old.rank), job.broken_reason))
        elif job.dbt_node is not None or job.kind.endswith("view"):
            unrun = job._replace(first_seen=0, last_seen=0, logged=False, runs=0, broken_at=None)
            self.breaks.append(JobImpact(target, unrun, job.broken_reason))


def _candidates(change: Change) -> list[str]:
    """The tables that can have changed: those that the change names, and the views that it may have broken."""
    tables = list(change.store.tables.values())
    return [table.key for table in tables if table.key in change.defined or table.kind == "view"]


def _jobs_around(store: Store, changed: Mapping[str, Difference]) -> Iterator[tuple[Table, Job]]:
    store.prefetch_readers(changed)
    keys = sorted(set(changed).union(*map(store.readers, changed)))
    store.prefetch(keys, keys)
    for table in filter(None, map(store.table, keys)):
        if table.is_node and table.dropped_at is None:
            for job in store.incoming(table.key).current_jobs():
                if may_notice(table, job, changed):
                    yield table, job


def _retyped(before: Table | None, after: Table | None) -> list[str]:
    if before is None or after is None or after.dropped_at is not None:
        return []
    types = {after.present_name(column.name): (column.type or "").lower() for column in before.schema or ()}
    return [
        column_id(after.key, column.name)
        for column in after.schema or ()
        if column.type and types.get(column.name, column.type.lower()) != column.type.lower()
    ]


def _is_node(store: Store, key: str) -> bool:
    table = store.table(key)
    return table is not None and table.is_node


def _in_order(impact: JobImpact) -> tuple[str, str]:
    return impact.target, impact.job.id
