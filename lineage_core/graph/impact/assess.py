"""The entry to this package: apply the change to a copy, then judge the graph's jobs and readers against the copy.

A job is judged as the graph has it and under the name that its SQL gives, since it will be sent to StarRocks again as
it is. So one whose target the change drops and makes again, swaps or overwrites is still checked.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import starmap

from lineage_core.graph.impact.affected import WHOLE, AffectedColumns
from lineage_core.graph.impact.change import Change
from lineage_core.graph.impact.comparison import Comparison, Difference
from lineage_core.graph.impact.expected import ExpectedGraph
from lineage_core.graph.impact.hazards import Hazards
from lineage_core.graph.impact.jobs import JobVerdicts, jobs_near
from lineage_core.graph.impact.leaks import Leaks, Restriction
from lineage_core.graph.impact.readers import ReaderVerdicts
from lineage_core.graph.impact.redefinitions import Redefinitions
from lineage_core.graph.impact.reruns import Reruns
from lineage_core.graph.impact.results import Assessment, JobImpact, ReaderImpact
from lineage_core.graph.impact.sides import ResolverOfChange, Side
from lineage_core.graph.impact.unchecked import Reason, Unchecked
from lineage_core.graph.jobs.breaks import ChangedColumns, difference, may_notice, outline
from lineage_core.graph.jobs.recheck import is_gone, short_names
from lineage_core.graph.readers.records import QueryHistory, Reader, ReaderKey
from lineage_core.graph.state.store import Store
from lineage_core.model.events import Event
from lineage_core.model.options import Options
from lineage_core.model.records import VALUES, Job, Table
from lineage_core.model.states import Period, State
from lineage_core.resolution.naming import completed
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax import tables_named_in
from lineage_core.syntax.mentions import may_name_partitions

_NO_TIME = Period(0)


def assess(
    graph: Store,
    options: Options,
    history: QueryHistory | None,
    changes: Sequence[Event],
    period: Period = _NO_TIME,
    restrictions: Sequence[Restriction] = (),
) -> Assessment:
    """Work out what the scripts in `changes` would do to the graph, which is only read. Raises BadChange.

    The period decides which jobs and readers are expected to run again.
    """
    return _Assessor(graph, options, history, period).assess(changes, restrictions)


class _Assessor:
    def __init__(self, graph: Store, options: Options, history: QueryHistory | None, period: Period) -> None:
        self._graph, self._history = graph, history
        self._base = base = ExpectedGraph(graph, period)
        resolver = ResolverOfChange(options)
        self._change = change = Change(base, options, resolver)
        self._sides = Side(base, resolver.for_other_schemas()), Side(change.store, resolver)
        self._note = change.validation.note
        self._affected = AffectedColumns(change, self._sides[1].recheck)
        self._hazards = Hazards(*self._sides, self._note)

    def assess(self, changes: Sequence[Event], restrictions: Sequence[Restriction]) -> Assessment:
        base, change, affected = self._base, self._change, self._affected
        change.apply(changes)
        reruns = Reruns(base, change, *self._sides)
        reruns.apply(regular_only=True)
        changed, relaid = self._changed(), self._relaid()
        comparison = Comparison(base, change.store, self._sides[1].resolver, change.contents.moved())
        jobs = JobVerdicts(base, change, *self._sides)
        near = list(jobs_near(base, {*changed, *relaid}))
        self._judge_jobs(near, changed, relaid, jobs, comparison)

        redefined = Redefinitions(base, change, comparison, self._sides[1].resolver).all()
        for table, column, *_ in redefined:
            affected.add(table, WHOLE if column is None else [column])
        for stopped in (*jobs.breaks, *jobs.end_deleted_models(), *jobs.end_stopped_jobs()):
            affected.add(stopped.target, WHOLE)
        affected.spread()
        left_out = {*(one.table for one in redefined), *(broken.target for broken in jobs.breaks)}
        live = [table for table in map(change.store.table, affected.columns) if table and table.dropped_at is None]

        readers, impacts = self._judge_readers({*changed, *relaid}, jobs)
        tables = frozenset(key for key in (*change.defined, *changed, *affected.columns) if _is_node(base, key))
        for key in sorted(tables & _in_open_transactions(self._graph, self._sides[1].resolver)):
            self._note(Unchecked(Reason.OPEN_TRANSACTION, key))
        self._check_tags(restrictions, changed, jobs)
        # This comes last, since it changes the copy in ways that may never happen.
        self._note_doubtful_reruns(reruns.apply(regular_only=False), jobs, impacts)
        return Assessment(
            refused=change.validation.refused,
            breaks=sorted(jobs.breaks, key=_in_order),
            hazards=sorted(self._hazards.found, key=lambda one: (one.kind == "narrower", one.table, one.column or "")),
            redefined=redefined,
            ends=sorted(jobs.ends, key=_in_order),
            states={
                job.id: State.ACTIVE if job.id in change.restated else base.state(target, job)
                for target, job, _ in (*jobs.breaks, *jobs.ends)
            },
            affected=sorted(table.key for table in live if table.key not in left_out and _is_node(base, table.key)),
            readers=impacts,
            tables=tables,
            changed={key: changed[key] for key in sorted(tables.intersection(changed))},
            unchecked=list(change.validation.unchecked),
            jobs_checked=len({*(job.id for _, job in near), *change.new_jobs}),
            queries_checked=sum(len(reader.shapes) for reader in readers) + len(change.dbt.queries),
        )

    def _changed(self) -> dict[str, ChangedColumns]:
        """Return the tables that go, break, become another kind, or get other columns."""
        base, copy = self._base, self._change.store
        keys = [key for key in self._change.candidates() if base.table(key)]
        outlines = ((key, outline(base, key), outline(copy, key)) for key in keys)
        changed = {key: difference(old, new) for key, old, new in outlines if old != new}
        return changed | {key: None for key in keys if _view_kind(base, key) != _view_kind(copy, key)}

    def _relaid(self) -> set[str]:
        """Return the tables that get another layout, or that are replaced by one whose layout may differ."""
        change = self._change
        pairs = ((self._base.table(key), change.store.table(key)) for key in change.defined)
        return {
            before.key
            for before, after in pairs
            if before and after and not is_gone(before)
            if before.layout != after.layout or before.key in change.replaced or change.lost_partitions.get(before.key)
        }

    def _judge_jobs(
        self,
        near: Sequence[tuple[Table, Job]],
        changed: Mapping[str, ChangedColumns],
        relaid: set[str],
        jobs: JobVerdicts,
        comparison: Comparison,
    ) -> None:
        change, hazards = self._change, self._hazards
        retyped = {key: columns for key in changed if (columns := change.retyped(key))}
        for table, job in near:
            notices = may_notice(table, job, changed) or _notices_layout(table, job, relaid) or _is_fed_by(job, retyped)
            if job.id in change.restated or not notices or not jobs.survives(table, job):
                continue
            shift = self._shift(table, job, comparison)
            if self._base.is_expected(table.key, job):
                hazards.check_places(table, job, shift)
                hazards.check_types(table, job, job, retyped)
        for new in change.new_jobs.values():
            jobs.judge_new(new)
            target, old = change.store.table(new.target), max(new.restates, key=lambda job: job.rank, default=None)
            if (
                target is not None
                and target.dropped_at is None
                and all(one.target != new.target for one in jobs.breaks)
            ):
                hazards.check_types(target, old, new.job, retyped)
                if old is not None and old.id == new.job.id:  # the change repeats it as it was
                    hazards.check_places(target, old, comparison.of(target.key, old, old))
        jobs.break_views_on_broken_views()

    def _shift(self, table: Table, job: Job, comparison: Comparison) -> Difference | None:
        """A job that still runs can mean something else: a `*` shifts, or a name falls back to another column."""
        if job.kind.endswith("view") or job.kind == VALUES:
            return None  # StarRocks binds a view's names when it is created
        steps, target = self._sides[1].steps(table, job), self._change.store.table(table.key) or table
        can_shift = target.schema != table.schema or any(step.has_star for step in steps)
        if not steps or (not can_shift and {use for step in steps for use in step.write.uses} == job.lineage.uses):
            return None
        shift = comparison.of(table.key, job, job)
        dropped = target.gone_columns() if table.key in self._change.defined else ()
        lost = [name for name in shift.lost if name not in dropped]
        gained = shift.gained if job.kind == "export" else ()
        self._affected.add(table.key, WHOLE if shift.rows else [*shift.refilled, *lost, *gained])
        return shift

    def _judge_readers(self, changed: set[str], jobs: JobVerdicts) -> tuple[list[Reader], list[ReaderImpact]]:
        dbt, affected = self._change.dbt, self._affected.columns
        readers = self._history.shapes_of({*changed, *affected}) if self._history else []
        readers = [reader for reader in readers if not dbt.supersedes(reader.key)]
        verdicts = ReaderVerdicts(*self._sides, jobs.fit, changed, affected, self._base.period)
        judged = [*map(verdicts.judge, readers), *starmap(verdicts.judge_dbt_query, sorted(dbt.queries.items()))]
        impacts = [found for found in judged if found is not None]
        broken = _broken(impacts)
        for doubt in (doubt for reader in readers if reader.key not in broken for doubt in verdicts.doubts(reader)):
            self._note(doubt)
        return readers, impacts

    def _check_tags(self, restrictions: Sequence[Restriction], changed: Collection[str], jobs: JobVerdicts) -> None:
        stopped = [one.job.id for one in (*jobs.breaks, *jobs.ends)]
        leaks = Leaks(self._base, self._change, self._sides, changed, stopped)
        self._hazards.found += [hazard for one in restrictions for hazard in leaks.of(one)]

    def _note_doubtful_reruns(self, remade: Sequence[str], jobs: JobVerdicts, impacts: Sequence[ReaderImpact]) -> None:
        doubts = list(_jobs_that_may_break(remade, self._base, self._change, jobs))
        if self._history is not None:
            for key in remade:
                verdicts = ReaderVerdicts(*self._sides, jobs.fit, [key], {}, self._base.period)
                doubts += _readers_that_may_break(key, verdicts, self._history, _broken(impacts))
        for doubt in doubts:
            self._note(doubt)


def _broken(impacts: Sequence[ReaderImpact]) -> set[ReaderKey]:
    return {impact.reader.key for impact in impacts if impact.breaks and impact.state is State.ACTIVE}


def _notices_layout(table: Table, job: Job, relaid: set[str]) -> bool:
    """Whether it writes one of the tables, or may depend on the partitions of one that it reads."""
    if table.key in relaid:
        return True
    lineage = job.lineage
    # Only a materialized view's PARTITION BY follows its sources. That of a window or of a CTAS names no partition.
    return not relaid.isdisjoint(lineage.source_tables) and any(
        may_name_partitions(one.sql, with_partition_by=job.kind == "materialized_view") for one in lineage.statements
    )


def _is_fed_by(job: Job, retyped: Mapping[str, set[str]]) -> bool:
    """Whether it takes values from one of the columns, if only through a view whose own types are not known."""
    origins = (origin for origins in job.lineage.dataflow.columns.values() for origin in origins)
    return bool(retyped) and any(column in retyped.get(key, ()) for key, column in origins)


def _jobs_that_may_break(
    remade: Sequence[str], store: ExpectedGraph, change: Change, jobs: JobVerdicts
) -> Iterator[Unchecked]:
    known = {*change.restated, *(stopped.job.id for stopped in (*jobs.breaks, *jobs.ends))}
    for key in remade:
        for table, job in jobs_near(store, [key]):
            if job.id in known or table.moved or not store.is_expected(table.key, job):
                continue
            if reason := jobs.new_fault(table, job):
                yield Unchecked(Reason.REMADE_BREAKS_JOB, key, job.id, f"{short_names(table.key)} breaks: {reason}")


def _readers_that_may_break(
    key: str, verdicts: ReaderVerdicts, history: QueryHistory, known: Collection[ReaderKey]
) -> Iterator[Unchecked]:
    for reader in history.shapes_of([key]):
        impact = None if reader.key in known else verdicts.judge(reader)
        if impact is not None and impact.breaks and impact.state is State.ACTIVE:
            yield Unchecked(Reason.REMADE_BREAKS_READER, key, detail=impact.reason or "")


def _in_open_transactions(store: Store, resolver: Resolver) -> set[str]:
    """Return the tables named by statements that wait for a COMMIT, and so are not in the graph."""
    pending = {(one.sql, one.session) for connection in store.connections.values() for one in connection.pending}
    names = (completed(parts, session) for sql, session in pending for parts in tables_named_in(sql))
    return {resolver.name(*parts).id for parts in names if len(parts) == 3 and parts[1]}


def _is_node(store: Store, key: str) -> bool:
    table = store.table(key)
    return table is not None and table.is_node


def _view_kind(store: Store, key: str) -> str | None:
    table = store.table(key)
    return table.kind if table is not None and table.kind.endswith("view") else None


def _in_order(impact: JobImpact) -> tuple[str, str]:
    return impact.target, impact.job.id
