"""Gives each effect of a statement to its handler."""

from collections.abc import Sequence

from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.handlers.ddl import Ddl
from lineage_core.graph.handlers.writes import Writes
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.retirement import RetirementPolicy
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model import effects
from lineage_core.model.effects import Effect
from lineage_core.model.events import Status

# The values of the metric label `statements_total{kind}`, which are public. A write is labelled by its job's kind.
_LABELS: dict[type, str] = {
    effects.CreateTable: "create_table",
    effects.AlterColumns: "alter_columns",
    effects.Rename: "rename",
    effects.Swap: "swap",
    effects.Truncate: "truncate",
    effects.Drop: "drop",
    effects.Recover: "recover",
    effects.Refresh: "refresh",
    effects.DropDatabase: "drop_database",
    effects.RecoverDatabase: "recover_database",
    effects.RenameDatabase: "rename_database",
    effects.StopJob: "stop_job",
    effects.SetDynamicOverwrite: "set_dynamic_overwrite",
}
_PRECEDENCE = {status: place for place, status in enumerate(Status)}


class Dispatcher:
    def __init__(
        self,
        store: Store,
        lookup: TableLookup,
        aggregator: EdgeAggregator,
        propagator: SchemaPropagator,
        retirement: RetirementPolicy,
        writes: Writes,
        ddl: Ddl,
    ) -> None:
        self._store = store
        self._lookup = lookup
        self._aggregator = aggregator
        self._propagator = propagator
        self._retirement = retirement
        self._writes = writes
        self._ddl = ddl

    def apply(self, found: Sequence[Effect], context: StatementContext) -> Status:
        status = Status.IRRELEVANT
        for place, effect in enumerate(found):
            result = self._apply_effect(effect, place, context)
            if result is Status.APPLIED and (label := _LABELS.get(type(effect))):
                context.outcome.kinds.append(label)
            if _PRECEDENCE[result] > _PRECEDENCE[status]:
                status = result
            self._propagator.propagate(context.at)
            self._aggregator.settle(context.at.time)
        return status

    def _apply_effect(self, effect: Effect, place: int, context: StatementContext) -> Status:
        at, connection, ddl = context.at, context.event.connection, self._ddl
        match effect:
            case effects.Write():
                return self._writes.apply(effect, place, context)
            case effects.Rename(table, to):
                return ddl.rename(table, to, at)
            case effects.Swap(table, other):
                return ddl.swap(table, other, at)
            case effects.CreateTable(table) | effects.AlterColumns(table) | effects.Drop(table) if (
                self._lookup.is_excluded(table)
            ):
                return Status.EXCLUDED
            case effects.CreateTable():
                return ddl.create(effect, connection, at)
            case effects.AlterColumns():
                context.outcome.problems += effect.problems
                return ddl.alter_columns(effect, at)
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
                return ddl.rename_database(catalog, database, new_name, at)
            case effects.Refresh(table):
                view = self._store.table(table.id)
                if view is None or view.dropped_at is not None:
                    return Status.IRRELEVANT
                self._writes.refresh(view, at)
                return Status.APPLIED
            case effects.StopJob(handle):
                return Status.APPLIED if self._retirement.stop(handle, at.rank, at.time) else Status.IRRELEVANT
            case effects.SetDynamicOverwrite(value):
                self._lookup.set_dynamic_overwrite(connection, value, at)
                return Status.APPLIED
            case effects.Use(session):
                context.session = session
                return Status.IRRELEVANT
            case effects.Unreadable(problem):
                context.outcome.unreadable.append(problem)
                return Status.UNREADABLE
            case _:
                return Status.IRRELEVANT
