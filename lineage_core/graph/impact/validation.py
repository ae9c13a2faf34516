"""Refusing a change that names what is not there, since "nothing breaks" would be false comfort."""

from collections.abc import Sequence

from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.handlers.replays import defined_by
from lineage_core.graph.impact.results import FUTURE, BadChange
from lineage_core.graph.jobs.builder import defined_kind
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model import effects
from lineage_core.model.effects import Effect, Write
from lineage_core.model.names import TableName
from lineage_core.resolution.naming import completed
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax import tables_named_in


class Validation:
    def __init__(self, store: Store, lookup: TableLookup, resolver: Resolver) -> None:
        self._store = store
        self._lookup = lookup
        self._resolver = resolver
        self._dropped_in_vain: dict[str, str] = {}
        self.unchecked: dict[str, None] = {}
        """Sentences, in order and each once."""

    def check(self, found: Sequence[Effect], context: StatementContext) -> None:
        """Call before the statement is applied. Raises BadChange."""
        if not found and context.statement.shape.startswith(" alter table "):
            # It changes nothing that lineage follows, such as a property.
            for parts in tables_named_in(context.statement.text)[:1]:
                name = self._resolver.name(*completed(parts, context.session))
                if not self._exists(name, context):
                    raise BadChange(f"{place_of(context)}{name.id} does not exist in the graph")
        made: set[str] = set()
        for effect in found:
            self._check_effect(effect, made, context)
            made.update(name.id for name in defined_by(effect))
            if isinstance(effect, effects.CreateTable) and effect.schema is None:
                self.unchecked[f"The columns that {effect.table.id} is created with are not known."] = None
            for name in () if isinstance(effect, effects.Drop) else defined_by(effect):
                self._dropped_in_vain.pop(name.id, None)

    def finish(self) -> None:
        """DROP IF EXISTS may prepare for a CREATE. Alone, it is more likely a slip than a harmless change."""
        for key, where in self._dropped_in_vain.items():
            raise BadChange(f"{where}{key} does not exist in the graph")

    def _check_effect(self, effect: Effect, made: set[str], context: StatementContext) -> None:
        where = place_of(context)
        match effect:
            case Write():
                created = effect.target if defined_kind(effect) else None
                is_altered = context.statement.shape.startswith(" alter view ")
                needed = [
                    name
                    for name in {*effect.named_tables, *effect.reads, effect.target}
                    if name != created or is_altered
                ]
            case effects.Drop(table) if effect.if_exists:
                if not self._exists(table, context) and not self._lookup.is_scratch(table):
                    self._dropped_in_vain[table.id] = where
                return
            case effects.AlterColumns(table):
                self._require_columns(effect, context)
                needed = [table]
            case effects.Swap(table, other):
                needed = [table, other]
            case effects.Rename(table, to):
                if self._exists(to, context) and not self._lookup.is_excluded(to):
                    raise BadChange(f"{where}{to.id} exists already")
                needed = [table]
            case effects.Drop(table) | effects.Truncate(table) | effects.SetComment(table):
                needed = [table]
            case effects.DropDatabase(catalog, database) | effects.RenameDatabase(catalog, database):
                if not self._store.tables_in(catalog, database):
                    raise BadChange(f"{where}the database {catalog}.{database} does not exist in the graph")
                return
            case _:
                return
        for name in sorted(needed):
            if name.id in made or self._exists(name, context):
                continue
            if not isinstance(effect, Write) or context.statement.dbt_node is None:
                if not is_dropped_by_change(self._store, name) or not isinstance(effect, Write):
                    raise BadChange(f"{where}{name.id} does not exist in the graph")
            elif self._store.table(name.id) is None:
                node = context.statement.dbt_node
                self.unchecked[f"{node} reads {name.id}, which the graph does not know."] = None

    def _require_columns(self, alter: effects.AlterColumns, context: StatementContext) -> None:
        key, schema = alter.table.id, context.catalog.schema(alter.table)
        if schema is None:
            self.unchecked[f"The columns of {key} are not known, so a `*` over it was not checked."] = None
            return
        if alter.problems:
            raise BadChange(place_of(context) + alter.problems[0].message)
        known = {column.name for column in schema}
        for name in alter.dropped:
            if name not in known:
                raise BadChange(f"{place_of(context)}{key} has no column `{name}`")

    def _exists(self, name: TableName, context: StatementContext) -> bool:
        if name.is_location or name.is_variable or name.is_dictionary or self._lookup.is_excluded(name):
            return True  # as far as the graph can tell
        table = context.catalog.find(name)
        return table is not None and table.dropped_at is None


def is_dropped_by_change(store: Store, name: TableName) -> bool:
    table = store.table(name.id)
    return table is not None and table.is_node and (table.dropped_at or 0) >= FUTURE


def place_of(context: StatementContext) -> str:
    """The start of a message."""
    return f"{context.event.place}: " if context.event.place else ""
