"""Builds the statements that define tables, or change what a name means, from the parser's contexts."""

from collections.abc import Iterator
from typing import Literal

from lineage_core.syntax import statement_nodes as statements
from lineage_core.syntax.errors import Malformed
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.nodes import Name, Shown
from lineage_core.syntax.queries import OutputNames, QueryBuilder
from lineage_core.syntax.runtime import Context
from lineage_core.syntax.source import Source

_MAX_GENERATED_CHARACTERS = 16_384
_AGGREGATIONS = frozenset(
    {"sum", "min", "max", "replace", "replace_if_not_null", "hll_union", "bitmap_union", "percentile_union"}
)
_JOB_KINDS: dict[int, Literal["routine_load", "pipe", "task"]] = {
    Sql.ROUTINE: "routine_load",
    Sql.PIPE: "pipe",
    Sql.TASK: "task",
}


class DefinitionBuilder:
    def __init__(self, source: Source, queries: QueryBuilder) -> None:
        self._source = source
        self._queries = queries

    def create_table(self, context: Context) -> statements.CreateTable | statements.CreateFromQuery:
        source = self._source
        table, keys = source.table(context.table), source.columns(context.keys)
        guarded, temporary = context.guard is not None, context.temporary is not None
        if context.source is not None:
            return self._from_query("ctas", table, context)._replace(
                if_not_exists=guarded, temporary=temporary, keys=keys
            )
        columns = self._columns(context.elements) + self._columns(context.partitionElements)
        columns = [column._replace(key=True) if column.name in keys else column for column in columns]
        like = source.table(context.model) if context.model else None
        return statements.CreateTable(table, columns, like, guarded, temporary)

    def create_view(self, context: Context) -> statements.CreateFromQuery:
        kind: Literal["view", "materialized_view"] = "view" if context.materialized is None else "materialized_view"
        view = self._from_query(kind, self._source.table(context.view), context)
        return view._replace(if_not_exists=context.guard is not None)

    def alter_view(self, context: Context) -> statements.CreateFromQuery | None:
        return self._from_query("view", self._source.table(context.view), context) if context.source else None

    def _from_query(
        self, kind: Literal["ctas", "view", "materialized_view"], table: Name, context: Context
    ) -> statements.CreateFromQuery:
        names = [column.name for column in self._columns(context.elements)]
        clauses = (context.elements or getattr(context, "table", None) or context.view).stop
        if clauses < context.source.start:  # partitions and properties change from run to run
            self._source.blank_in_shape(clauses, context.source.start)
        query = self._queries.query(context.source, OutputNames.NONE if names else OutputNames.EXACT)
        return statements.CreateFromQuery(kind, table, names, query)

    def alter_table(self, context: Context) -> statements.AlterTable:
        table = self._source.table(context.table)
        actions = [action for one in context.actions for action in self._actions(one)]
        self._source.tables += [(*table[:-1], a.to) for a in actions if isinstance(a, statements.RenameTable)]
        return statements.AlterTable(table, self._source.types[context.start + 1] == Sql.MATERIALIZED, actions)

    def _actions(self, context: Context) -> Iterator[statements.ColumnAction | statements.RenameTable]:
        source = self._source
        if getattr(context, "rollup", None) is not None:
            return
        match context:
            case Sql.AddColumnsContext() if context.column is None:
                yield from (statements.PlaceColumn(column, is_new=True) for column in self._columns(context.columns))
            case Sql.AddColumnsContext() | Sql.ModifyColumnContext():
                place = context.place
                after = source.column(place.after) if place and place.after else None
                is_new = isinstance(context, Sql.AddColumnsContext)
                yield statements.PlaceColumn(self._column(context.column), is_new, bool(place) and not after, after)
            case Sql.DropColumnContext():
                yield statements.DropColumn(source.column(context.column))
            case Sql.RenameColumnContext():
                yield statements.RenameColumn(source.column(context.column), source.column(context.to))
            case Sql.ReplaceColumnsContext():
                yield statements.ReplaceColumns(self._columns(context.columns))
            case Sql.ReorderColumnsContext():
                yield statements.ReorderColumns(source.columns(context.columns))
            case Sql.RenameTableContext():
                yield statements.RenameTable(source.word(context.to), swap=False)
            case Sql.SwapTablesContext():
                yield statements.RenameTable(source.word(context.other), swap=True)

    def _columns(self, elements: Context | None) -> list[statements.ColumnDefinition]:
        return [self._column(column) for column in elements.columns] if elements else []

    def _column(self, context: Context) -> statements.ColumnDefinition:
        source = self._source
        stop = context.generated.start if context.generated else context.stop
        options = [text.lower() for text in source.texts[(context.type_ or context.column).stop : stop]]
        generated = self.generated(context.generated) if context.generated else None
        name, type_ = source.column(context.column), self._type(context.type_)
        flags = "key" in options, "auto_increment" in options, not _AGGREGATIONS.isdisjoint(options)
        return statements.ColumnDefinition(name, type_, *flags, generated)

    def generated(self, expression: Context) -> Shown:
        value = self._queries.expressions.expression(expression)
        return Shown(value, self._source.text(expression.start, expression.stop, _MAX_GENERATED_CHARACTERS))

    def _type(self, context: Context | None) -> str | None:
        source = self._source
        if context is None or source.types[context.start] == Sql.COMMENT:
            return None
        for index in range(context.start, context.stop):
            if source.types[index] == Sql.NUMBER:
                source.literal(index, shown=True)
        return source.text(context.start, context.stop).lower().replace(", ", ",").replace(" (", "(")

    def command(self, context: Context) -> statements.Node | None:
        source = self._source
        match context:
            case Sql.DropTableContext():
                guarded, temporary = context.guard is not None, context.temporary is not None
                return statements.TableCommand("drop", source.table(context.table), guarded, temporary)
            case Sql.TruncateTableContext() if context.partitions is None:
                return statements.TableCommand("truncate", source.table(context.table))
            case Sql.RecoverTableContext():
                return statements.TableCommand("recover", source.table(context.table))
            case Sql.RefreshViewContext():
                return statements.TableCommand("refresh", source.table(context.view))
            case Sql.DropDictionaryContext() if context.cacheOnly is None:
                return statements.DropDictionary(source.name(context.dictionary)[-1])
            case Sql.StopJobContext():
                return statements.StopJob(_JOB_KINDS[source.types[context.kind]], source.name(context.job, 2))
            case Sql.DropDatabaseContext():
                return statements.DatabaseCommand("drop", source.name(context.database, 2))
            case Sql.RecoverDatabaseContext():
                return statements.DatabaseCommand("recover", source.name(context.database, 2))
            case Sql.AlterDatabaseContext() if context.to is not None:
                return statements.DatabaseCommand("rename", source.name(context.database, 2), source.word(context.to))
            case Sql.UseDatabaseContext() if context.database is not None:
                return statements.DatabaseCommand("use", source.name(context.database, 2))
            case Sql.UseDatabaseContext():
                words = source.string(context.catalog.start).split()
                if len(words) != 2 or words[0].lower() != "catalog":
                    raise Malformed(context.catalog.start, "a string that does not name a catalog")
                return statements.SetCatalog(words[1])
            case Sql.SetCatalogContext():
                return statements.SetCatalog(source.word(context.catalog))
            case Sql.SetVariablesContext():
                return self._variables(context.settings)
        return None

    def _variables(self, settings: list[Context]) -> statements.SetDynamicOverwrite | statements.SetCatalog | None:
        source = self._source
        for setting in reversed(settings):
            variable = setting.system
            name = setting.target or (variable.target if variable and variable.system is not None else None)
            scope = [text.lower() for text in source.texts[setting.start : name.start]] if name else []
            if name is None or "global" in scope:
                continue
            last = setting.stop - 1
            if source.column(name) == "catalog" and setting.value is not None:
                return statements.SetCatalog(source.word(setting.value))
            if source.column(name) == "dynamic_overwrite":
                value = (source.literal(last) or source.texts[last]).strip("'\"").lower()
                return statements.SetDynamicOverwrite(None if value == "default" else value in ("true", "on", "1"))
        return None
