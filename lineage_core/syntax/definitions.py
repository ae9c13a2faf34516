"""Builds the statements that define tables and views from the parser's contexts."""

from collections.abc import Iterator
from functools import reduce
from typing import Literal

from lineage_core.model.layout import IndexEdit, PartitionEdit, TableLayout, edited
from lineage_core.syntax import clauses
from lineage_core.syntax import statement_nodes as statements
from lineage_core.syntax.errors import Malformed
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.layouts import LayoutBuilder
from lineage_core.syntax.nodes import Files, Name, Shown
from lineage_core.syntax.procedures import ProcedureBuilder
from lineage_core.syntax.queries import OutputNames, QueryBuilder
from lineage_core.syntax.runtime import Context
from lineage_core.syntax.samples import Reading
from lineage_core.syntax.source import Source
from lineage_core.syntax.token_reader import TokenReader

_MAX_GENERATED_CHARACTERS = 16_384
_TAKE_A_LIST = frozenset({"rollup", "partition", "partitions", "compact"})


class DefinitionBuilder:
    def __init__(self, source: Source, queries: QueryBuilder) -> None:
        self._source = source
        self._queries = queries
        self._layouts = LayoutBuilder(source)

    def create_table(self, context: Context) -> statements.CreateTable | statements.CreateFromQuery:
        source = self._source
        table, keys = source.table(context.table), source.columns(context.keys)
        guarded, temporary = context.guard is not None, context.temporary is not None
        end = (context.source or context.model).start - 1 if context.source or context.model else context.stop
        found = clauses.checked(clauses.TABLE, source, (context.elements or context.table).stop, end)
        layout, storage = self._layout(found, context.elements)
        if context.source is not None:
            return self._from_query("ctas", table, context)._replace(
                if_not_exists=guarded,
                temporary=temporary,
                keys=keys,
                comment=self._comment(found),
                layout=layout,
                storage=storage,
            )
        columns = self._columns(context.elements) + self._columns(context.partitionElements)
        columns = [column._replace(key=True) if column.name in keys else column for column in columns]
        like = source.table(context.model) if context.model else None
        files = self._files(context, found.get("engine"))
        comment = self._comment(found)
        return statements.CreateTable(table, columns, like, guarded, temporary, comment, files, keys, layout, storage)

    def _layout(
        self, found: dict[str, range], elements: Context | None
    ) -> tuple[TableLayout | None, statements.StorageClauses]:
        """Read how a table is stored. A clause that cannot be read must not cost the table its columns."""
        try:
            layout = self._layouts.table(found)
            indexes = self._layouts.indexes(range(elements.start, elements.stop)) if elements else []
            storage = self._layouts.storage(found, indexes)
        except Malformed:
            return None, statements.StorageClauses()
        return reduce(edited, storage.indexes, layout), storage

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
        layout, storage = (None, view.storage) if kind == "view" else self._layout(found, context.elements)
        if layout is not None and not {"refresh", "distributed"} & found.keys():
            layout = layout._replace(model="rollup")
        or_replace = self._source.types[context.start + 1] == Sql.OR
        view = view._replace(storage=storage)
        return view._replace(
            if_not_exists=context.guard is not None, comment=self._comment(found), layout=layout, or_replace=or_replace
        )

    def alter_view(self, context: Context) -> statements.CreateFromQuery | None:
        source, start = self._source, (context.elements or context.view).stop
        if context.source is None:
            clauses.checked(clauses.VIEW_SETTING, source, start, context.stop)
            source.table(context.view)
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
        actions: list[statements.AlterAction] = []
        allowed = clauses.ALTER_ACTION
        for one in context.actions:
            if isinstance(one, Sql.OtherActionContext):
                found = clauses.checked(allowed, self._source, one.start, one.stop)
                if not _TAKE_A_LIST.isdisjoint(text.lower() for text in self._source.texts[one.start : one.start + 2]):
                    allowed = clauses.LISTED
                actions += self._other_action(range(one.start, one.stop), found, actions[-1] if actions else None)
            elif isinstance(one, Sql.ExecuteProcedureContext):
                actions += filter(None, [ProcedureBuilder(self._source, self._queries).execute(table, one)])
            else:
                actions += (*self._actions(one), *self._receiving_rollup(one, table[-1]))
        self._source.tables += [(*table[:-1], a.to) for a in actions if isinstance(a, statements.RenameTable)]
        return statements.AlterTable(table, self._source.types[context.start + 1] == Sql.MATERIALIZED, actions)

    def _other_action(
        self, tokens: range, found: dict[str, range], previous: statements.AlterAction | None
    ) -> list[statements.AlterAction]:
        reader = TokenReader(self._source, tokens)
        other = statements.OtherClause(f"{reader.word()} {reader.word(1) * reader.word(1).isalpha()}".strip())
        if (comment := self._comment(found)) is not None and reader.word() == "comment":
            return [statements.CommentTable(comment or None)]
        try:
            if reader.takes("modify", "column"):
                field = self._field(reader)
                reader.expect_end("properties", "comment _")
                return [field]
            if reader.word() in ("active", "inactive"):
                return [statements.SetActive(reader.word() == "active")]
            if self._layouts.is_upkeep(tokens):
                return []
            if edits := list(self._layouts.edits(tokens, found)):
                return [*edits]
            return [self._layouts.listed(tokens, previous) if isinstance(previous, IndexEdit) else other]
        except Malformed:
            return [other, PartitionEdit("add", None)] if "partition" in other.words else [other]

    def _field(self, reader: TokenReader) -> statements.AlterField:
        column, verb, path = reader.name(), reader.take(), list[str]()
        reader.expect("field")
        while not path or reader.takes("."):
            path.append("[*]" if reader.takes("[", "*", "]") else reader.name())
        if verb == "drop":
            return statements.AlterField(column, path)
        start, depth = reader.index, 0
        while reader.word() and (depth or reader.word() not in ("first", "after", "properties", "comment")):
            word = reader.take()
            depth += (word == "<") - (word == ">")
        type_ = self._type_text(start, reader.index)
        return statements.AlterField(
            column, path, type_, reader.takes("first"), reader.name() if reader.takes("after") else None
        )

    def _actions(self, context: Context) -> Iterator[statements.AlterAction]:
        source = self._source
        if getattr(context, "rollup", None) is not None:
            yield IndexEdit("mention", source.column(context.rollup))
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

    def _receiving_rollup(self, context: Context, table: str) -> Iterator[IndexEdit]:
        """Yield the rollup of ADD COLUMN … TO, unless it is the table itself."""
        if isinstance(context, Sql.AddColumnsContext):
            start = (context.place or context.column or context.columns).stop
            reader = TokenReader(self._source, range(start, context.stop))
            if (reader.takes("to") or reader.takes("in")) and (name := reader.name()) != table.lower():
                yield IndexEdit("mention", name)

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
        options, default = self._layouts.column(found)
        return statements.ColumnDefinition(
            source.column(context.column),
            type_,
            key="key" in found,
            auto_increment="auto_increment" in found,
            aggregated=options.aggregation is not None,
            generated=generated,
            comment=self._comment(found),
            options=options,
            default=default,
            says_null="null" in found,
        )

    def generated(self, expression: Context) -> Shown:
        self._source.shows_all = True
        value = self._queries.expressions.reading(expression, Reading.TYPE)
        self._source.shows_all = False
        return Shown(value, self._source.text(expression.start, expression.stop, _MAX_GENERATED_CHARACTERS))

    def _type(self, context: Context | None) -> str | None:
        if context is None or self._source.types[context.start] == Sql.COMMENT:
            return None
        return self._type_text(context.start, context.stop)

    def _type_text(self, start: int, stop: int) -> str:
        source = self._source
        for index in range(start, stop):
            if source.types[index] == Sql.NUMBER:
                source.literal(index, shown=True)
        return source.text(start, stop).lower().replace(", ", ",").replace(" (", "(")
