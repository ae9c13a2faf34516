"""What CREATE TABLE and ALTER TABLE make of a table's columns."""

from collections.abc import Sequence

from lineage_core.model.effects import (
    AlterColumns,
    AlterLayout,
    CreateTable,
    Effect,
    Rename,
    SetComment,
    Swap,
    Unreadable,
)
from lineage_core.model.layout import ColumnEdit, LayoutEdit, StorageEdit, TableLayout
from lineage_core.model.lineage import ColumnSpec, Schema
from lineage_core.model.names import TableName
from lineage_core.model.problems import Code, Problem
from lineage_core.model.types import parse_type, spelled
from lineage_core.resolution import layouts, loads
from lineage_core.resolution.context import ResolutionContext
from lineage_core.resolution.field_edits import BadField, with_field_edited
from lineage_core.resolution.generated import with_expression
from lineage_core.syntax import statement_nodes as statements


def create_table(node: statements.CreateTable, context: ResolutionContext) -> list[Effect]:
    table, like = context.table(node.table), context.table(node.like) if node.like else None
    if like is None:
        options = {column.name: layouts.options_of(column) for column in node.columns}
        declared = node.layout and node.layout.with_columns(options)
        schema, layout = layouts.completed(_schema(node.columns), declared, context.naming.is_built_in(table))
    else:
        schema, layout = context.schema(like), None
    created = CreateTable(table, schema, node.if_not_exists, node.temporary, node.comment or None, layout, like)
    if node.files is None or (node.if_not_exists and context.schema(table) is not None):
        return [created]
    return [created, loads.file_table(table, schema, node.files, context)]


def alter_table(node: statements.AlterTable, context: ResolutionContext) -> list[Effect]:
    table = context.table(node.table)
    effects: list[Effect] = []
    changes = [action for action in node.actions if isinstance(action, statements.ColumnAction)]
    edits = [action for action in node.actions if isinstance(action, LayoutEdit)]
    if changes:
        alteration = Alteration(table, context.schema(table))
        for change in changes:
            if node.materialized and isinstance(change, statements.PlaceColumn):
                message = f"what feeds `{change.column.name}`, added to {table.id}, is not followed"
                effects.append(Unreadable(Problem(Code.UNKNOWN_COLUMN, message)))
                change = change._replace(column=change.column._replace(generated=None))
            alteration.apply(change)
        effects.append(alteration.effect(edits))
    elif edits:
        effects.append(AlterLayout(table, tuple(edits)))
    for action in node.actions:
        if isinstance(action, statements.RenameTable):
            other = context.table((*node.table[:-1], action.to))
            effects.append(Swap(table, other) if action.swap else Rename(table, other))
        elif isinstance(action, statements.CommentTable):
            effects.append(SetComment(table, action.comment))
        elif isinstance(action, statements.Import):
            effects.append(loads.imported(action, context))
    return effects


class Alteration:
    """A table's columns while the clauses of one ALTER TABLE are applied to them."""

    def __init__(self, table: TableName, schema: Schema | None) -> None:
        self._table = table
        self._columns = None if schema is None else list(schema)
        self._dropped: list[str] = []
        self._renamed: list[tuple[str, str]] = []
        self._problems: list[Problem] = []
        self._edits: list[LayoutEdit] = []

    def effect(self, edits: Sequence[LayoutEdit] = ()) -> AlterColumns:
        schema = tuple(self._columns) if self._columns else None
        changes = tuple(self._dropped), tuple(self._renamed), tuple(self._problems)
        return AlterColumns(self._table, schema, *changes, (*self._edits, *edits))

    def apply(self, action: statements.ColumnAction) -> None:
        columns = self._columns
        match action:
            case statements.DropColumn(name):
                self._dropped.append(name)
                self._edits.append(ColumnEdit("drop", name))
                self._columns = columns and [column for column in columns if column.name != name]
            case statements.RenameColumn(name, to):
                self._renamed.append((name, to))
                self._edits.append(ColumnEdit("rename", name, to=to))
                # A dump that was taken after the rename has the new name already, and may have the old one again.
                if columns and all(column.name != to for column in columns):
                    self._columns = [_with_name_changed(column, name, to) for column in columns]
                if columns and all(column.name != to for column in self._columns or ()):
                    self._forget(f"has no column `{name}` to rename")
            case statements.ReplaceColumns(definitions):
                self._columns = list(_schema(definitions) or ())
                staying = {column.name for column in self._columns}
                self._dropped += [column.name for column in columns or () if column.name not in staying]
            case statements.ReorderColumns(names) if columns:
                by_name = {column.name: column for column in columns}
                if sorted(names) == sorted(by_name):
                    self._columns = [by_name[name] for name in names]
                else:
                    self._edits.append(StorageEdit("sort", TableLayout(sort=tuple(names))))
            case statements.AlterField(name) if columns:
                self._columns = [_with_field(column, action) if column.name == name else column for column in columns]
            case statements.PlaceColumn(definition):
                if definition.type is not None:
                    self._edits.append(ColumnEdit("set", definition.name, layouts.options_of(definition)))
                if columns:
                    self._place(action, columns)

    def _place(self, action: statements.PlaceColumn, columns: list[ColumnSpec]) -> None:
        new = _column(action.column)
        if any(column.aggregated for column in columns) and not new.aggregated:
            new = new._replace(key=True)
        names = [column.name for column in columns]
        if new.name in names:
            place = names.index(new.name)
            old = columns.pop(place)
            del names[place]
            comment = old.comment if action.column.comment is None else new.comment
            kept = old if new.type is None and new.generated is None else new._replace(key=new.key or old.key)
            new = kept._replace(comment=comment)
        elif not action.is_new:
            return self._forget(f"has no column `{new.name}` to modify")
        elif new.key:
            place = max((place + 1 for place, column in enumerate(columns) if column.key), default=-1)
        elif new.generated is None:
            place = next((place for place, column in enumerate(columns) if column.generated), len(columns))
        else:
            place = len(columns)
        if action.first or action.after is not None:
            place = names.index(action.after) + 1 if action.after in names else 0 if action.first else -1
        if place < 0:
            return self._forget(f"does not show where `{new.name}` goes")
        return columns.insert(place, new)

    def _forget(self, reason: str) -> None:
        """A schema in the wrong order would make wrong edges."""
        self._problems.append(Problem(Code.UNKNOWN_SCHEMA, f"the known schema of {self._table.id} {reason}"))
        self._columns = None


def _with_name_changed(column: ColumnSpec, old: str, new: str) -> ColumnSpec:
    def changed(*names: str) -> tuple[str, ...]:
        return tuple(new if name == old else name for name in names)

    (name,) = changed(column.name)
    return column._replace(name=name, inputs=changed(*column.inputs), conditions=changed(*column.conditions))


def _with_field(column: ColumnSpec, edit: statements.AlterField) -> ColumnSpec:
    try:
        return column._replace(type=spelled(with_field_edited(parse_type(column.type), edit)))
    except BadField:
        return column._replace(type=None)  # the known type cannot have been right


def _schema(definitions: Sequence[statements.ColumnDefinition]) -> Schema | None:
    return tuple({definition.name: _column(definition) for definition in definitions}.values()) or None


def _column(definition: statements.ColumnDefinition) -> ColumnSpec:
    name, _, key, auto_increment, *_ = definition
    type_ = layouts.type_of(definition)
    aggregated = layouts.options_of(definition).aggregation is not None
    column = ColumnSpec(name, type_, key, auto_increment, aggregated=aggregated, comment=definition.comment or None)
    return with_expression(column, definition.generated)
