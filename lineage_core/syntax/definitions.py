"""Builds the statements that define tables and views from the parser's contexts."""

from collections.abc import Iterator
from typing import Literal

from lineage_core.syntax import clauses
from lineage_core.syntax import statement_nodes as statements
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.nodes import Files, Name, Shown
from lineage_core.syntax.procedures import ProcedureBuilder
from lineage_core.syntax.queries import OutputNames, QueryBuilder
from lineage_core.syntax.runtime import Context
from lineage_core.syntax.source import Source

_MAX_GENERATED_CHARACTERS = 16_384
_AGGREGATIONS = frozenset(
    {"sum", "min", "max", "replace", "replace_if_not_null", "hll_union", "bitmap_union", "percentile_union"}
)
_TAKE_A_LIST = frozenset({"rollup", "partition", "partitions", "compact"})


class DefinitionBuilder:
    def __init__(self, source: Source, queries: QueryBuilder) -> None:
        self._source = source
        self._queries = queries

    def create_table(self, context: Context) -> statements.CreateTable | statements.CreateFromQuery:
        source = self._source
        table, keys = source.table(context.table), source.columns(context.keys)
        guarded, temporary = context.guard is not None, context.temporary is not None
        end = (context.source or context.model).start - 1 if context.source or context.model else context.stop
        found = clauses.checked(clauses.TABLE, source, (context.elements or context.table).stop, end)
        if context.source is not None:
            return self._from_query("ctas", table, context)._replace(
                if_not_exists=guarded, temporary=temporary, keys=keys, comment=self._comment(found)
            )
        columns = self._columns(context.elements) + self._columns(context.partitionElements)
        columns = [column._replace(key=True) if column.name in keys else column for column in columns]
        like = source.table(context.model) if context.model else None
        files = self._files(context, found.get("engine"))
        return statements.CreateTable(table, columns, like, guarded, temporary, self._comment(found), files)

    def _files(self, context: Context, engine: range | None) -> Files | None:
        """A path with no scheme is not known to be a location."""
        if engine is None or context.settings is None or self._source.word_at(engine[-1]).lower() != "file":
            return None
        path = self._queries.property_value(context.settings, "path")
        uris = [uri for uri in self._queries.locations(path).uris if "://" in uri] if path else []
        return Files(uris) if uris else None

    def _comment(self, found: dict[str, range]) -> str | None:
        return self._source.comment(found["comment"][-1]) if "comment" in found else None

    def create_view(self, context: Context) -> statements.CreateFromQuery:
        kind: Literal["view", "materialized_view"] = "view" if context.materialized is None else "materialized_view"
        allowed = clauses.VIEW if context.materialized is None else clauses.MATERIALIZED_VIEW
        found = clauses.checked(
            allowed, self._source, (context.elements or context.view).stop, context.source.start - 1
        )
        view = self._from_query(kind, self._source.table(context.view), context)
        return view._replace(if_not_exists=context.guard is not None, comment=self._comment(found))

    def alter_view(self, context: Context) -> statements.CreateFromQuery | None:
        source, start = self._source, (context.elements or context.view).stop
        if context.source is None:
            clauses.checked(clauses.VIEW_SETTING, source, start, context.stop)
            return None
        has_options = source.types[context.source.start - 1] == Sql.AS
        found = clauses.checked(clauses.VIEW, source, start, context.source.start - 1) if has_options else {}
        return self._from_query("view", source.table(context.view), context)._replace(comment=self._comment(found))

    def _from_query(
        self, kind: Literal["ctas", "view", "materialized_view"], table: Name, context: Context
    ) -> statements.CreateFromQuery:
        columns = self._columns(context.elements)
        names = [column.name for column in columns]
        comments = [(column.name, column.comment) for column in columns if column.comment]
        options = (context.elements or getattr(context, "table", None) or context.view).stop
        if options < context.source.start:  # partitions and properties change from run to run
            self._source.blank_in_shape(options, context.source.start)
        query = self._queries.query(context.source, OutputNames.NONE if names else OutputNames.EXACT)
        return statements.CreateFromQuery(kind, table, names, query, column_comments=comments)

    def alter_table(self, context: Context) -> statements.AlterTable:
        table = self._source.table(context.table)
        actions: list[
            statements.ColumnAction | statements.RenameTable | statements.CommentTable | statements.Import
        ] = []
        allowed = clauses.ALTER_ACTION
        for one in context.actions:
            if isinstance(one, Sql.OtherActionContext):
                found = clauses.checked(allowed, self._source, one.start, one.stop)
                if not _TAKE_A_LIST.isdisjoint(text.lower() for text in self._source.texts[one.start : one.start + 2]):
                    allowed = clauses.LISTED
                if (comment := self._comment(found)) is not None:
                    actions.append(statements.CommentTable(comment or None))
            elif isinstance(one, Sql.ExecuteProcedureContext):
                actions += filter(None, [ProcedureBuilder(self._source, self._queries).execute(table, one)])
            else:
                actions += self._actions(one)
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
        type_ = self._type(context.type_)
        start = context.column.stop if type_ is None else context.type_.stop
        stop = context.generated.start - 1 if context.generated else context.stop
        found = clauses.checked(clauses.COLUMN, source, start, stop)
        generated = None
        if context.generated:
            found |= clauses.checked(clauses.COLUMN, source, context.generated.stop, context.stop)
            generated = self.generated(context.generated)
        flags = "key" in found, "auto_increment" in found, not _AGGREGATIONS.isdisjoint(found)
        return statements.ColumnDefinition(
            source.column(context.column), type_, *flags, generated, self._comment(found)
        )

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
