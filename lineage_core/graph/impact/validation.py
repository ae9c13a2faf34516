"""Making sure that each statement of a change is understood whole, since "nothing breaks" would be false comfort.

One that is not is an error, a refusal or a caveat.
"""

from collections.abc import Iterable, Sequence

from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.handlers.functions import was_created
from lineage_core.graph.handlers.replays import defined_by
from lineage_core.graph.impact.refusals import Refusals
from lineage_core.graph.impact.results import FUTURE, BadChange, Refusal
from lineage_core.graph.impact.strict_syntax import syntax_faults
from lineage_core.graph.impact.unchecked import Reason, Unchecked
from lineage_core.graph.jobs.builder import defined_kind
from lineage_core.graph.jobs.recheck import Recheck, rejections
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model import effects
from lineage_core.model.effects import Effect, Read, Write
from lineage_core.model.names import TableName
from lineage_core.model.types import parse_type
from lineage_core.resolution.functions import is_aggregate
from lineage_core.resolution.naming import completed
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax import nodes, side_statements
from lineage_core.syntax import statement_nodes as statements
from lineage_core.syntax.values import row_width
from lineage_core.syntax.verbs import Verb
from lineage_core.syntax.walk import nodes_in


class Validation:
    def __init__(self, store: Store, lookup: TableLookup, resolver: Resolver) -> None:
        self._store = store
        self._lookup = lookup
        self._resolver = resolver
        self._refusals = Refusals(store, resolver, self.note)
        self._dropped_in_vain: dict[str, str] = {}
        self._databases: set[tuple[str, str]] = set()
        """Those that are known to exist."""
        self._place = self._statements = self._queries = 0
        self.unchecked: dict[Unchecked, None] = {}
        self.refused: list[Refusal] = []

    def check(self, found: Sequence[Effect], context: StatementContext) -> None:
        """Call before the statement is applied. Raises BadChange."""
        statement = context.statement
        self._place += 1
        self._statements += not (found and isinstance(found[0], effects.Use))
        self._queries += statement.is_query and statement.dbt_node is None
        if found and isinstance(found[0], effects.Unreadable):
            return  # applying it reports that
        self._check_words(found, context)
        made: set[str] = set()
        for effect in found:
            self._check_effect(effect, made, context)
            made.update(name.id for name in defined_by(effect))
            for name in () if isinstance(effect, effects.Drop) else defined_by(effect):
                self._dropped_in_vain.pop(name.id, None)
        # StarRocks stops at its first objection, and any others may only follow from that one.
        for reason in list(self._refusals.of(found, context))[:1]:
            self.refused.append(Refusal(self._place, reason))

    def finish(self) -> None:
        if not self._statements:
            raise BadChange("the change holds no statement")
        if self._queries == self._statements:
            raise BadChange("the change holds only queries, which change nothing; for dbt, give target/manifest.json")
        # DROP IF EXISTS may prepare for a CREATE, or tidy up. If that is all there is, it is more likely a slip.
        for key, where in self._dropped_in_vain.items():
            if len(self._dropped_in_vain) == self._statements:
                raise BadChange(f"{where}{key} does not exist in the graph")
            self.note(Unchecked(Reason.NOTHING_TO_DROP, key))

    def note(self, unchecked: Unchecked) -> None:
        self.unchecked[unchecked] = None

    def _note_not_followed(self, context: StatementContext) -> None:
        self.note(Unchecked(Reason.NOT_FOLLOWED, detail=side_statements.first_words(context.statement.template)))

    def _check_words(self, found: Sequence[Effect], context: StatementContext) -> None:
        """Check what the statement says besides its effects."""
        statement, tree = context.statement, context.statement.tree()
        is_loose = not statement.skeleton or isinstance(tree, statements.AlterTable)
        if is_loose and (words := side_statements.swallowed_statement(statement.template)):
            raise BadChange(f"{place_of(context)}statement {self._place} runs on into {words}; is a semicolon missing?")
        if fault := next(filter(None, map(_fault_of_type, nodes_in(tree))), None):
            raise BadChange(place_of(context) + fault)
        for fault in syntax_faults(statement) if context.session.dialect == "starrocks" else ():
            raise BadChange(place_of(context) + fault)
        if statement.is_query:
            if statement.dbt_node is None:
                self._check_query(context)
        elif isinstance(tree, statements.AlterTable):
            self._require([self._name(tree.table, context)], context)
        elif statement.skeleton and not found and statement.verb in (Verb.ALTER_VIEW, Verb.INSERT_INTO):
            self._require([self._name(parts, context) for parts in statement.tables[:1]], context)
        elif not found:
            self._check_side_statement(context)

    def _check_query(self, context: StatementContext) -> None:
        read = self._resolver.resolve_read(context.statement, context.session, context.catalog)
        if isinstance(read, Read):
            self._require({*read.reads, *read.named_tables}, context)
            for fault in (*(problem.message for problem in rejections(read.problems)), *read.rejections):
                raise BadChange(place_of(context) + fault)
            self._check_functions(read.functions, None)

    def _check_side_statement(self, context: StatementContext) -> None:
        """Jobs can need a catalog, a privilege or a setting, and the graph does not record that."""
        side = side_statements.without_effect(context.statement.template)
        if side is None:
            self._note_not_followed(context)
            return
        tables = [self._name(parts, context) for parts in side.tables]
        self._require(tables, context)
        for table in tables:
            if (schema := context.catalog.schema(table)) is not None:
                for column in sorted({*side.columns} - {column.name for column in schema}):
                    raise BadChange(f"{place_of(context)}{table.id} has no column `{column}`")
        if side.database:
            name = self._name((*side.database, "_"), context)
            if side.creates_database:
                self._databases.add((name.catalog, name.database))
            self._check_database(name)

    def _check_effect(self, effect: Effect, made: set[str], context: StatementContext) -> None:
        where, needed = place_of(context), list[TableName]()
        match effect:
            case Write():
                self._check_write(effect, made, context)
            case effects.Drop(table) if table.is_dictionary:
                self.note(Unchecked(Reason.NOT_FOLLOWED, detail="DROP DICTIONARY"))
            case effects.Drop(table) if effect.if_exists:
                if not self._exists(table, context) and not self._lookup.is_scratch(table):
                    self._dropped_in_vain[table.id] = where
            case effects.CreateTable(table):
                self._check_database(table)
                needed = [effect.like] if effect.like else []
                if effect.schema is None:
                    self.note(Unchecked(Reason.UNKNOWN_COLUMNS, table.id))
            case effects.AlterColumns():
                self._require_columns(effect, context)
            case effects.Swap(table, other):
                needed = [table, other]
            case effects.Rename(table, to):
                if self._exists(to, context) and not self._lookup.is_excluded(to):
                    raise BadChange(f"{where}{to.id} exists already")
            case effects.Drop(table) | effects.Truncate(table) | effects.Refresh(table):
                needed = [table]
            case effects.Recover(table) if not self._store.table(table.id):
                self.note(Unchecked(Reason.UNKNOWN_COLUMNS, table.id))
            case effects.SetSetting(setting, is_global=True):
                self.note(Unchecked(Reason.GLOBAL_SETTING, detail=setting))
            case effects.DropDatabase(catalog, database) | effects.RenameDatabase(catalog, database):
                if not self._store.tables_in(catalog, database):
                    raise BadChange(f"{where}the database {catalog}.{database} does not exist in the graph")
            case effects.Use(session) if session.database:
                self._check_database(self._resolver.name(session.catalog, session.database, "_"))
            case effects.StopJob(handle) if not self._store.targets_of(handle):
                self._note_not_followed(context)
            case effects.DefineFunction(_, False) | effects.Restore() | effects.RecoverDatabase():
                self._note_not_followed(context)
        self._require(needed, context)

    def _check_write(self, write: Write, made: set[str], context: StatementContext) -> None:
        needed, node = {*write.named_tables, *write.reads, write.target}, context.statement.dbt_node
        if defined_kind(write) and context.statement.verb is not Verb.ALTER_VIEW:
            needed.discard(write.target)
            if node is None:  # dbt creates a missing database itself
                self._check_database(write.target)
        for name in sorted(needed):
            if name.id in made or self._exists(name, context):
                continue
            if node is None and not is_dropped_by_change(self._store, name):
                raise BadChange(f"{place_of(context)}{name.id} does not exist in the graph")
            if node is not None and self._store.table(name.id) is None:
                self.note(Unchecked(Reason.UNKNOWN_SOURCE, name.id, detail=node))
        self._check_functions(write.functions, write.target)
        tree, schema = context.statement.tree(), context.catalog.schema(write.target)
        if isinstance(tree, statements.Insert) and (width := row_width(context.statement.text)):
            columns = len(tree.columns) or sum(column.generated is None for column in schema or ())
            if columns not in (0, width) and node is None:
                raise BadChange(f"{place_of(context)}{columns} columns of {write.target.id} are given {width} values")

    def _check_functions(self, functions: Sequence[str], target: TableName | None) -> None:
        """A function exists if it was seen created, or if a logged job of the same target calls it."""
        unknown = {name for name in functions if not was_created(self._store, name)}
        if unknown and target is not None and (table := self._store.table(target.id)) is not None:
            jobs = [job for job in self._store.incoming(table.key).current_jobs() if job.last_seen < FUTURE]
            recheck = Recheck(self._store, self._resolver)
            unknown -= {name for job in jobs for write in recheck.writes(table, job) for name in write.functions}
        for name in sorted(unknown):
            self.note(Unchecked(Reason.UNKNOWN_FUNCTION, target and target.id, detail=name))

    def _check_database(self, name: TableName) -> None:
        database = name.catalog, name.database
        if database not in self._databases and not self._is_unseen(name):
            self._databases.add(database)
            if not self._store.tables_in(*database):
                self.note(Unchecked(Reason.UNKNOWN_DATABASE, detail=name.database))

    def _require_columns(self, alter: effects.AlterColumns, context: StatementContext) -> None:
        key, schema = alter.table.id, context.catalog.schema(alter.table)
        if schema is None:
            self.note(Unchecked(Reason.UNKNOWN_COLUMNS, key))
            return
        if alter.problems:
            raise BadChange(place_of(context) + alter.problems[0].message)
        known = {column.name for column in schema}
        tree = context.statement.tree()
        for action in tree.actions if isinstance(tree, statements.AlterTable) else ():
            match action:
                case statements.DropColumn(name) | statements.AlterField(name) if name not in known:
                    raise BadChange(f"{place_of(context)}{key} has no column `{name}`")
                case statements.DropColumn(name):
                    known.remove(name)
                case statements.RenameColumn(_, name) | statements.PlaceColumn((name, *_), True):
                    if name in known:
                        raise BadChange(f"{place_of(context)}{key} has a column `{name}` already")
                    known.add(name)
                    if isinstance(action, statements.RenameColumn):
                        known.discard(action.name)

    def _require(self, names: Iterable[TableName], context: StatementContext) -> None:
        for name in sorted(names):
            if not self._exists(name, context):
                raise BadChange(f"{place_of(context)}{name.id} does not exist in the graph")

    def _name(self, parts: nodes.Name, context: StatementContext) -> TableName:
        return self._resolver.name(*completed(parts, context.session))

    def _exists(self, name: TableName, context: StatementContext) -> bool:
        table = context.catalog.find(name)
        return self._is_unseen(name) or (table is not None and table.dropped_at is None)

    def _is_unseen(self, name: TableName) -> bool:
        """Whether the graph cannot tell if it exists."""
        return name.is_location or name.is_variable or name.is_dictionary or self._lookup.is_excluded(name)


def _fault_of_type(node: object) -> str | None:
    match node:
        case statements.PlaceColumn(column, True) if column.type is None and column.generated is None:
            return f"the new column `{column.name}` has no type"
        case statements.CreateTable(_, columns) if untyped := [one.name for one in columns if one.type is None]:
            return f"the new column `{untyped[0]}` has no type"
        case statements.ColumnDefinition(type=text) | statements.AlterField(type=text) | nodes.Cast(type=text) if text:
            is_whole = not text.endswith("…") and "?" not in text
            if is_whole and not parse_type(text).is_known and not is_aggregate(text.partition("(")[0]):
                return f"StarRocks has no type {text}"
    return None


def is_dropped_by_change(store: Store, name: TableName) -> bool:
    table = store.table(name.id)
    return table is not None and table.is_node and (table.dropped_at or 0) >= FUTURE


def place_of(context: StatementContext) -> str:
    """Return the start of a message."""
    return f"{context.event.place}: " if context.event.place else ""
