"""Gives each effect of a statement to its handler, and then spreads what it changed."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain
from typing import assert_never

from lineage_core.graph.handlers.backups import Backups
from lineage_core.graph.handlers.context import StatementCatalog, StatementContext
from lineage_core.graph.handlers.ddl import Ddl
from lineage_core.graph.handlers.failures import Failures
from lineage_core.graph.handlers.functions import define_function
from lineage_core.graph.handlers.guesses import Guesses
from lineage_core.graph.handlers.moves import Moves
from lineage_core.graph.handlers.replays import defined_by
from lineage_core.graph.handlers.settings import SessionSettings
from lineage_core.graph.handlers.snapshots import Snapshots
from lineage_core.graph.handlers.transactions import Transactions
from lineage_core.graph.handlers.versioning import Versioning
from lineage_core.graph.handlers.writes import Writes
from lineage_core.graph.jobs.backfill_review import BackfillReview
from lineage_core.graph.jobs.breaks import BreakDetector
from lineage_core.graph.jobs.builder import JobLineageBuilder
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.late_notes import LateNotes
from lineage_core.graph.jobs.later_versions import LaterVersions
from lineage_core.graph.jobs.recheck import Recheck
from lineage_core.graph.jobs.retirement import RetirementPolicy
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.jobs.unfinished_models import start_model
from lineage_core.graph.jobs.view_types import ViewTypes
from lineage_core.graph.state.connections import Connections
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model import effects
from lineage_core.model.credentials import redact
from lineage_core.model.effects import Effect, Mode
from lineage_core.model.events import Snapshot, Status
from lineage_core.model.job_lineage import StoredStatement
from lineage_core.model.layout import StorageEdit
from lineage_core.model.names import TableName, table_name
from lineage_core.model.options import Options
from lineage_core.model.problems import Code, Problem
from lineage_core.model.records import EventTime
from lineage_core.model.versions import Stamp
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.statement_nodes import RoutineLoad

_PRECEDENCE = {status: place for place, status in enumerate(Status)}
_LOST_CONDITION = Problem(
    Code.UNKNOWN_COLUMN, "the routine load's earlier WHERE is not followed; repeat it in the ALTER ROUTINE LOAD"
)


def stronger(one: Status, other: Status) -> Status:
    return other if _PRECEDENCE[other] > _PRECEDENCE[one] else one


def _with_alter(stamp: Stamp, effect: Effect, place: int, context: StatementContext) -> Stamp:
    if not isinstance(effect, effects.AlterColumns):
        return stamp
    sql = redact(context.statement.skeleton)
    return stamp._replace(statement=StoredStatement(sql, context.session, place, effect.table.id, {}))


class Dispatcher:
    """Builds the handlers, which share one store."""

    def __init__(
        self,
        store: Store,
        options: Options,
        resolver: Resolver,
        lookup: TableLookup,
        connections: Connections,
        recheck: Recheck,
        deadline: Callable[[], AbstractContextManager[object]],
    ) -> None:
        self._store = store
        self._resolver = resolver
        self._lookup = lookup
        self._aggregator = aggregator = EdgeAggregator(store)
        notes = LateNotes(store, options)
        self._builder = builder = JobLineageBuilder(store, lookup, aggregator, resolver)
        view_types = ViewTypes(store, recheck.definition)
        self._propagator = propagator = SchemaPropagator(store, aggregator, builder, view_types, notes)
        self._retirement = retirement = RetirementPolicy(store, aggregator, notes, options)
        self._backfill = BackfillReview(store, aggregator, notes)
        self._breaks = BreakDetector(store, aggregator, recheck)
        self._versioning = Versioning(store)
        self._later = LaterVersions(store, resolver, aggregator, propagator, notes)
        self._ddl = ddl = Ddl(store, lookup, aggregator, propagator, retirement, notes)
        self._guesses = guesses = Guesses(store, aggregator, propagator, self._versioning)
        self._writes = writes = Writes(
            store, options, resolver, lookup, aggregator, builder, propagator, retirement, ddl, notes
        )
        self._moves = Moves(store, lookup, aggregator, propagator, retirement, ddl, writes.late, notes)
        self._snapshots = Snapshots(
            store, resolver, lookup, aggregator, propagator, writes, guesses, builder=builder, deadline=deadline
        )
        self._settings = SessionSettings(store, lookup, connections)
        self._backups = Backups(store, lookup, self._ddl, writes)
        self.transactions = Transactions(connections, options)
        self.failures = Failures(store, aggregator, resolver, lookup, writes.values)

    def catalog(self, connection: str, at: EventTime) -> StatementCatalog:
        return StatementCatalog(self._store, self._lookup, self._builder, connection, at)

    def apply(self, found: Sequence[Effect], context: StatementContext) -> Status:
        """Apply the effects of one statement."""
        status, at = Status.IRRELEVANT, context.at
        stamp = self._aggregator.cause = Stamp(at.rank, at.logged, context.event.user, context.event.query_id)
        changing = list(map(self._changed_by, found))
        before = self._breaks.outlines(chain(*changing)) if any(changing) else None
        self._backfill.watch(at)
        for place, effect in enumerate(found):
            believed = undone = versions = None
            if at.rank < self._store.seen.newest:
                believed = self._later.before(changing[place])
                undone = self._ddl.later_drops.undo(self._named_by(effect), at)
            if changing[place]:
                self._review_guesses(effect, changing[place], at)
                versions = self._versioning.before(changing[place])
            result = self._apply_effect(effect, place, context)
            if versions:
                self._versioning.settle(versions, _with_alter(stamp, effect, place, context), effect)
            if undone:
                self._moves.follow_renames(undone, at.rank)
                self._ddl.later_drops.redo(undone)
            if believed:
                self._later.settle(believed, at)
            if result is Status.APPLIED and not isinstance(effect, effects.Write):
                context.outcome.kinds.append(effect.label)  # a write is counted by the kind of its job
            status = stronger(status, result)
            if not context.defers_changes:
                self._propagator.propagate(at)
            self._aggregator.settle(at.time)
        self._backfill.review(at)
        if before:
            self._breaks.settle(before, at)
        return status

    def learn(self, snapshots: Sequence[Snapshot], time: int, *, repair_drift: bool) -> int:
        keys = [self._resolver.name(found.catalog, found.database, found.name).id for found in snapshots]
        self._store.prefetch(keys)
        before, versions = self._breaks.outlines(keys), self._versioning.before(keys)
        self._aggregator.cause = Stamp()
        changed = self._snapshots.learn(snapshots, time, repair_drift=repair_drift)
        self._versioning.settle_snapshots(versions, time)
        self._breaks.settle(before, EventTime(time))
        return changed

    def end_backfill(self) -> None:
        self._backfill.end()

    def end_scripts(self, at: EventTime) -> None:
        self._moves.finish_models(at)
        self.spread_changes(at)

    def spread_changes(self, at: EventTime) -> None:
        self._propagator.propagate(at)
        self._aggregator.settle(at.time)

    def _review_guesses(self, effect: Effect, keys: Sequence[str], at: EventTime) -> None:
        """An effect that is older than a CREATE … IF NOT EXISTS can show whether that did anything."""
        for table in filter(None, map(self._store.table, keys)):
            match effect:
                case effects.Drop() | effects.DropDatabase():
                    self._guesses.restore(table, at)
                case effects.Rename(old) if old.id == table.key:
                    self._guesses.restore(table, at)
                case effects.CreateTable() | effects.Write() if effect.temporary:
                    pass
                case effects.CreateTable() | effects.Write() | effects.Rename():
                    self._guesses.overrule(table, at)

    def _changed_by(self, effect: Effect) -> Sequence[str]:
        """The tables whose existence or columns the effect can change."""
        match effect:
            case effects.Write() if effect.kind == "insert":
                # A write into a dropped table shows that it has been made again.
                target = self._store.table(effect.target.id)
                return () if target is None or target.dropped_at is None else (target.key,)
            case effects.DropDatabase(catalog, database) | effects.RecoverDatabase(catalog, database):
                return self._tables_in(catalog, database)
            case effects.RenameDatabase(catalog, database, to):
                keys = self._tables_in(catalog, database)
                tables = filter(None, map(self._store.table, keys))
                return [*keys, *(table_name(catalog, to, table.name.name).id for table in tables)]
            case effects.AlterLayout(table, edits) if any(isinstance(edit, StorageEdit) for edit in edits):
                return (table.id,)
            case effects.Restore():
                return [target.id for _, target in self._backups.pairs(effect)]
        return [name.id for name in defined_by(effect) if not self._is_scratch(name)]

    def _is_scratch(self, name: TableName) -> bool:
        """Whether it has no node and will get none, so that no job breaks by it and it has no versions."""
        table = self._store.table(name.id)
        return self._lookup.is_scratch(name) if table is None else table.scratch

    def _named_by(self, effect: Effect) -> Sequence[TableName]:
        match effect:
            case effects.Write():
                return (effect.target, *effect.reads)
            case effects.Truncate(table):
                return (table,)
            case effects.DropDatabase(catalog, database) | effects.RenameDatabase(catalog, database):
                tables = filter(None, map(self._store.table, self._tables_in(catalog, database)))
                return [table.name for table in tables]
        return defined_by(effect)

    def _tables_in(self, catalog: str, database: str) -> list[str]:
        keys = sorted(self._store.tables_in(catalog, database))
        self._store.prefetch(keys)
        return keys

    def _create(self, create: effects.CreateTable, connection: str, at: EventTime) -> Status:
        status = self._ddl.create(create, connection, at)
        if status is Status.APPLIED and not create.temporary and (table := self._store.table(create.table.id)):
            start_model(self._store, table, at)
        return status

    def _with_lost_condition(self, write: effects.Write, context: StatementContext) -> effects.Write:
        """ALTER ROUTINE LOAD keeps the clauses that it does not name, but here it is resolved alone."""
        node = context.statement.tree()
        if isinstance(node, RoutineLoad) and node.target is None and node.mapping.where is None:
            for job in self._store.incoming(write.target.id).current_jobs():
                had_condition = job.lineage.dataflow.influences or _LOST_CONDITION in job.lineage.problems
                if job.handle == write.handle and had_condition:
                    return replace(write, problems=(*write.problems, _LOST_CONDITION))
        return write

    def _write(self, write: effects.Write, place: int, context: StatementContext) -> Status:
        if write.mode is Mode.OVERWRITE:
            context.dynamic_overwrite = self._settings.overwrites_dynamically(write, context)
        elif not write.reads and write.target.is_variable:
            return self._settings.assign_constant(write, context)
        elif write.kind == "routine_load":
            write = self._with_lost_condition(write, context)
        if any(name.is_variable for name in write.reads):
            write = replace(write)  # the copy has no cached job, which would hold what the variable held before
        status = self._writes.apply(write, place, context)
        if status is Status.APPLIED and context.statement.task is not None:
            self._settings.note_submit(write, context)
        if status is Status.APPLIED and (node := context.statement.dbt_node) is not None:
            self._breaks.note_model_run(write.target.id, node, context.at)
        return status

    def _apply_effect(self, effect: Effect, place: int, context: StatementContext) -> Status:
        at, connection, ddl = context.at, context.event.connection, self._ddl
        match effect:
            case effects.Write():
                return self._write(effect, place, context)
            case effects.Rename(table, to):
                return self._moves.rename(table, to, at, context.outcome)
            case effects.Swap(table, other):
                return self._moves.swap(table, other, at, context.outcome)
            case effects.CreateTable(table) | effects.AlterColumns(table) | effects.Drop(table) if (
                self._lookup.is_excluded(table)
            ):
                return Status.EXCLUDED
            case effects.CreateTable():
                return self._create(effect, connection, at)
            case effects.AlterColumns():
                context.outcome.problems += effect.problems
                return ddl.alter_columns(effect, _with_alter(self._aggregator.cause, effect, place, context), at)
            case effects.AlterLayout():
                return ddl.alter_layout(effect, at)
            case effects.Drop():
                return ddl.drop(effect, connection, at)
            case effects.SetComment(table, comment):
                return ddl.set_comment(table, comment, at)
            case effects.Truncate(table):
                return ddl.truncate(table, connection, at)
            case effects.Recover(table):
                return ddl.recover(self._store.table(table.id), at)
            case effects.DropDatabase(catalog, database):
                return ddl.drop_database(catalog, database, at)
            case effects.RecoverDatabase(catalog, database):
                return ddl.recover_database(catalog, database, at)
            case effects.RenameDatabase(catalog, database, new_name):
                return self._moves.rename_database(catalog, database, new_name, at)
            case effects.Refresh(table):
                view = self._store.table(table.id)
                if view is None or view.dropped_at is not None:
                    return Status.IRRELEVANT
                self._writes.refresh(view, at)
                return Status.APPLIED
            case effects.StopJob(handle):
                return Status.APPLIED if self._retirement.stop(handle, at.rank, at.time) else Status.IRRELEVANT
            case effects.DefineFunction():
                return define_function(self._store, effect)
            case effects.SetDynamicOverwrite(value):
                return self._settings.set(effects.SetSetting("dynamic_overwrite", value), context)
            case effects.SetSetting():
                return self._settings.set(effect, context)
            case effects.Begin():
                return self.transactions.begin(context)
            case effects.Commit() | effects.Rollback():
                return Status.APPLIED  # the engine has closed the transaction
            case effects.Backup():
                return self._backups.backup(effect, at)
            case effects.Restore():
                return self._backups.restore(effect, place, context)
            case effects.Use(session):
                context.session = context.session._replace(catalog=session.catalog, database=session.database)
                return Status.IRRELEVANT
            case effects.Unreadable(problem):
                context.outcome.unreadable.append(problem)
                return Status.UNREADABLE
            case _:
                assert_never(effect)
