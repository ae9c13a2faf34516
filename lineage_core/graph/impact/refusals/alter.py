"""What StarRocks asks of each clause of ALTER TABLE."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from lineage_core.graph.impact.refusals.columns import DEFINITION, NewColumn, can_convert
from lineage_core.graph.impact.refusals.create import STORAGE
from lineage_core.graph.impact.refusals.indexes import INDEX, NewIndex, kinds_on, may_outgrow_index
from lineage_core.graph.impact.refusals.partitions import PARTITIONS, PartitionClause, unread_bounds
from lineage_core.graph.impact.refusals.rules import KnownTable, Rules, first, reasons, repeated
from lineage_core.model.layout import UNSEEN, ColumnOptions, IndexEdit, PartitionEdit, PropertyEdit, StorageEdit, edited
from lineage_core.model.lineage import ColumnSpec
from lineage_core.model.names import TableName
from lineage_core.model.types import STRINGS, Type, key_bytes, parse_type
from lineage_core.resolution.field_edits import BadField, with_field_edited
from lineage_core.resolution.schemas import Alteration
from lineage_core.syntax import statement_nodes as statements
from lineage_core.syntax.statement_nodes import AlterAction, PlaceColumn

_SAME_FOR_ALL_ROWS = ("current_timestamp", "[", "array", "map", "row")
"""How a computed default may begin in ADD COLUMN."""


@dataclass(frozen=True)
class _Column:
    """A column that a clause names. It prints as its name."""

    name: str
    table: KnownTable
    """As the clauses before this one leave it."""
    original: KnownTable
    rollups: Mapping[str, str]

    def __str__(self) -> str:
        return f"`{self.name}`"

    @property
    def spec(self) -> ColumnSpec:
        return self.table.columns[self.name]

    @property
    def type(self) -> Type:
        return self.table.type(self.name)

    @property
    def options(self) -> ColumnOptions:
        return self.table.layout.options(self.name)


@dataclass(frozen=True)
class _Placed:
    """ADD COLUMN or MODIFY COLUMN."""

    old: _Column
    new: NewColumn
    clause: PlaceColumn

    @property
    def table(self) -> KnownTable:
        return self.old.table

    @property
    def options(self) -> ColumnOptions:
        return self.clause.column.options

    @property
    def is_changed(self) -> bool:
        return self.new.type != self.old.type or self.old.options.not_null not in (None, self.options.not_null)

    @property
    def ids(self) -> dict[str, str]:
        """Each column by the name that it was created under."""
        table = self.old.original
        return {table.layout.options(name).first_name or name: name for name in table.columns}


_IN_ROLLUP: Rules[_Column] = {
    "{s} is used by the synchronous materialized view {found}": lambda c: c.rollups.get(c.name),
}
_IN_USE: Rules[_Column] = {
    "{s} is in the primary key of {s.table}": lambda c: c.table.model == "primary" and c.spec.key,
    "{s} is a sort column of the primary key table {s.table}": lambda c: (
        c.table.model == "primary" and c.name in c.table.layout.sort
    ),
    "the generated column `{found}` of {s.table} reads {s}": lambda c: c.original.generated_from(c.name),
    **_IN_ROLLUP,
}
_DROP: Rules[_Column] = {
    **_IN_USE,
    "{s} is a distribution column of {s.table}": lambda c: c.name in c.table.layout.distribution,
    "{s} is a partition column of {s.table}": lambda c: c.name in c.table.layout.partition_columns,
    "{s} is a sort column of {s.table}": lambda c: c.name in c.table.layout.sort and not c.table.merges_rows,
    "{s} is in the unique key of {s.table}": lambda c: c.table.model == "unique" and c.spec.key,
    "{s} is a key of {s.table}, whose `{found}` is aggregated by REPLACE": lambda c: (
        c.spec.key
        and first(name for name, one in c.table.layout.columns.items() if (one.aggregation or "").startswith("replace"))
    ),
}
_POSITION: Rules[_Placed] = {
    "{s.table} has no other column `{found}` for {s.new} to follow": lambda p: (
        p.clause.after if p.clause.after == p.old.name else p.table.unknown(filter(None, [p.clause.after]))
    ),
    "{s.new} is generated, so it cannot be given a position": lambda p: (
        p.clause.column.generated and (p.clause.first or p.clause.after)
    ),
    "{s.new} cannot follow the generated column `{s.clause.after}`": lambda p: (
        p.clause.after in p.table.columns and p.table.columns[p.clause.after].generated
    ),
    "{s.new} cannot be given AUTO_INCREMENT by ALTER TABLE": lambda p: p.clause.column.auto_increment,
    "{s.new} is of type {s.new.type}, which needs an aggregate function in ALTER TABLE": lambda p: (
        p.table.model == "unique" and p.new.type.name in ("bitmap", "hll", "percentile")
    ),
}
_ADD: Rules[_Placed] = {
    **_POSITION,
    "`{found}` of {s.table} still has the id {s.new}, its first name. Add another name, drop the old column, "
    "and then rename": lambda p: p.ids.get(p.old.name),
    "{s.new} is NOT NULL and has no default": lambda p: (
        p.options.not_null and p.options.default is None and not p.clause.column.generated
    ),
    "{s.new} cannot join the primary key of {s.table}": lambda p: p.new.is_key and p.table.model == "primary",
    "{s.new} cannot be added with a default that differs from row to row": lambda p: (
        (default := p.clause.column.default) and default.is_computed and default.text not in _SAME_FOR_ALL_ROWS
    ),
    "{s.new} is aggregated by SUM, so its default must be 0": lambda p: (
        p.table.model == "aggregate"
        and p.new.aggregation == "sum"
        and (default := p.clause.column.default)
        and default.text not in (None, "0")
    ),
}
_MODIFY: Rules[_Placed] = {
    **_POSITION,
    "{s.new} is AUTO_INCREMENT, so it cannot be modified": lambda p: p.old.spec.auto_increment,
    "{s.new} is a distribution column of {s.table}": lambda p: (
        p.is_changed and p.old.name in p.table.layout.distribution
    ),
    "{s.new} is a partition column of {s.table}": lambda p: (
        p.is_changed and p.old.name in p.table.layout.partition_columns
    ),
    "{s.new} is a key of {s.table}, and the clause must say KEY": lambda p: p.old.spec.key and not p.new.is_key,
    "{s.new} is no key of {s.table}, and cannot become one": lambda p: (
        p.table.keys and p.new.is_key and not p.old.spec.key
    ),
    "{s.new} is aggregated by {s.old.options.aggregation}, and the clause must repeat that": lambda p: (
        p.old.options.aggregation not in (None, UNSEEN, p.new.aggregation)
    ),
    "{s.new} is a sort column, which cannot be {s.new.type}": lambda p: (
        p.old.name in p.table.layout.sort and p.new.type.is_known and not key_bytes(p.new.type)
    ),
    "{s.new} has a GIN index, so it must stay a string": lambda p: (
        "gin" in kinds_on(p.table, p.old.name) and p.new.type.is_known and p.new.type.name not in STRINGS
    ),
    "{s.new} has a VECTOR index, so it cannot be modified": lambda p: "vector" in kinds_on(p.table, p.old.name),
    "the clause must repeat the default of {s.new} as it is, and cannot add one": lambda p: (
        p.old.options.default not in (UNSEEN, p.options.default) and p.options.default != UNSEEN
    ),
    "{s.new} allows NULL, and cannot become NOT NULL": lambda p: p.old.options.not_null is False and p.options.not_null,
}
_CONVERT: Rules[_Placed] = {
    "{s.new} cannot become a generated column, or stop being one": lambda p: (
        (p.old.spec.generated is None) != (p.clause.column.generated is None)
    ),
    "{s.new} cannot go from {s.old.type} to {s.new.type}": lambda p: (
        p.old.type.is_known
        and p.new.type.is_known
        and not p.old.spec.generated
        and not can_convert(p.old.type, p.new.type)
    ),
}
_RESULT: Rules[KnownTable] = {
    "{s} would have no key left": lambda t: not t.keys,
    "the keys of {s} must stay its first columns": lambda t: list(t.columns)[: len(t.keys)] != t.keys,
}
_STATEMENT: Rules[Sequence[AlterAction]] = {
    "RENAME COLUMN, RENAME and SWAP must each be a statement of its own": lambda clauses: (
        len(clauses) > 1 and any(isinstance(one, statements.RenameColumn | statements.RenameTable) for one in clauses)
    ),
    "a new comment on a column must be a statement of its own": lambda clauses: (
        len(clauses) > 1
        and any(isinstance(one, PlaceColumn) and one.column.type is None and not one.is_new for one in clauses)
    ),
}


class ClauseChecker:
    """Goes through the clauses of one ALTER TABLE, each against the table as those before it leave it."""

    def __init__(self, name: TableName, table: KnownTable, rollups: Mapping[str, str], *, has_layout: bool) -> None:
        """`rollups` leads from a column to a synchronous materialized view that computes from it."""
        self._alteration = Alteration(name, table.schema)
        self._original = self._table = table
        self._rollups = rollups
        self._has_layout = has_layout
        self.doubts: list[str] = []
        """What could not be judged, for want of part of the layout."""
        self.indexed_columns: list[str] = []
        """Those whose new type may not fit an index. The frontend leaves most kinds of index to the backends."""
        self.rewrites_rows = False
        """Whether StarRocks goes on working at it after the statement has returned."""

    def refusals(self, clauses: Sequence[AlterAction]) -> Iterator[str]:
        yield from reasons(_STATEMENT, clauses)
        for clause in clauses:
            if self._has_layout:
                yield from self._by_layout(clause)
            elif isinstance(clause, statements.ColumnAction | PartitionEdit | StorageEdit | IndexEdit):
                self.doubts += [] if isinstance(clause, statements.RenameColumn) else ["this ALTER TABLE"]
            yield from self._by_schema(clause)
            if not self._apply(clause):
                return
        if self._has_layout and self._original.keys:
            yield from reasons(_RESULT, self._table)

    def _by_schema(self, clause: AlterAction) -> Iterator[str]:
        """Yield the refusals that need no layout."""
        match clause:
            case PlaceColumn(definition, False) if definition.type and definition.name in self._table.columns:
                placed = self._placed(clause)
                self.rewrites_rows |= placed.new.type != placed.old.type
                yield from reasons(_CONVERT, placed)
            case statements.AlterField(name) if self._table.type(name).is_known:
                try:
                    with_field_edited(self._table.type(name), clause)
                except BadField as error:
                    yield str(error)
            case statements.ReorderColumns(names):
                if wrong := self._table.unknown(names) or repeated(names):
                    yield f"ORDER BY names `{wrong}` twice, or {self._table} has no such column"
            case IndexEdit("add") | PropertyEdit():
                index = NewIndex(clause.bloom_filter if isinstance(clause, PropertyEdit) else clause, self._table)
                self.doubts += index.doubts()
                yield from reasons(INDEX, index)

    def _by_layout(self, clause: AlterAction) -> Iterator[str]:
        table = self._table
        reshapes = isinstance(clause, PlaceColumn | statements.DropColumn | statements.AlterField)
        if reshapes and table.layout.temporary_partitions:
            yield f"{table} has temporary partitions, so its columns cannot change"
        match clause:
            case statements.DropColumn(name) if name in table.columns:
                self._note_unseen(name, is_drop=True)
                yield from reasons(_DROP, self._column(name))
            case statements.RenameColumn(name):
                self.doubts += [f"this RENAME COLUMN of `{name}`"] * (name in table.layout.rollup_columns)
                yield from reasons(_IN_ROLLUP, self._column(name))
            case PlaceColumn(definition, True):
                placed = self._placed(clause)
                yield from (*reasons(DEFINITION, placed.new), *reasons(_ADD, placed))
            case PlaceColumn(definition) if definition.type and definition.name in table.columns:
                placed = self._placed(clause)
                self._note_unseen(definition.name, is_drop=False, asks_not_null=bool(placed.options.not_null))
                if may_outgrow_index(table, definition.name, placed.new.type):
                    self.indexed_columns.append(definition.name)
                yield from reasons(_IN_USE, placed.old)
                yield from (*reasons(DEFINITION, placed.new), *reasons(_MODIFY, placed))
            case statements.AlterField() if not table.layout.fast_schema_evolution:
                yield f"the fields of {table} cannot change, since its fast_schema_evolution is off"
            case statements.ReorderColumns(names) if len(names) < len(table.schema):
                yield from reasons(STORAGE, replace(table, layout=table.layout._replace(sort=tuple(names))))
            case statements.ReorderColumns() if table.model == "primary":
                yield f"the columns of the primary key table {table} cannot be put in another order"
            case StorageEdit("model"):
                yield f"the key model and the keys of {table} cannot be altered"
            case StorageEdit("distribution", new) if not new.distribution and table.merges_rows:
                yield f"the {table.model} key table {table} must be distributed by hash"
            case StorageEdit():
                yield from reasons(STORAGE, replace(table, layout=edited(table.layout, clause)))
            case PartitionEdit():
                subject = PartitionClause(clause, table)
                if subject.siblings is None and clause.verb in ("add", "rename", "replace"):
                    self.doubts.append(f"this {clause.verb.upper()} PARTITION")
                self.doubts += unread_bounds(clause.partitions or (), table) if clause.verb == "add" else ()
                yield from reasons(PARTITIONS, subject)
            case IndexEdit():
                yield from self._of_index(clause, table.layout.indexes)

    def _of_index(self, edit: IndexEdit, known: Collection[str] | None) -> Iterator[str]:
        if known is None:
            self.doubts += [] if edit.verb == "add" else [f"the clause on `{edit.name}`"]
        elif edit.verb == "add" and edit.name in known:
            yield f"{self._table} has an index or rollup `{edit.name}` already"
        elif edit.verb != "add" and edit.name not in known and edit.name not in self._rollup_names():
            yield f"{self._table} has no index or rollup `{edit.name}`"

    def _rollup_names(self) -> set[str]:
        return {name.rpartition(".")[2].lower() for name in self._rollups.values()}

    def _note_unseen(self, name: str, *, is_drop: bool, asks_not_null: bool = False) -> None:
        table, options = self._table, self._table.layout.options(name)
        is_key = table.columns[name].key
        aggregations = [one.aggregation for one in table.layout.columns.values()] if is_key else []
        # The catalog, which shows no indexes, does not show AUTO_INCREMENT either.
        may_count = table.layout.indexes is None and options.not_null and table.type(name).name == "bigint"
        if (
            not self._original.keys
            or name in table.layout.rollup_columns
            or (not is_drop and may_count)
            or UNSEEN in (aggregations if is_drop else (options.aggregation, options.default))
            or (asks_not_null and options.not_null is None)
        ):
            self.doubts.append(f"this {'DROP' if is_drop else 'MODIFY'} COLUMN of `{name}`")

    def _column(self, name: str) -> _Column:
        return _Column(name, self._table, self._original, self._rollups)

    def _placed(self, clause: PlaceColumn) -> _Placed:
        definition, table = clause.column, self._table
        is_key = definition.key or (table.model == "aggregate" and not definition.aggregated)
        new = NewColumn(definition, table, is_key and (definition.key or parse_type(definition.type).is_known))
        return _Placed(self._column(definition.name), new, clause)

    def _apply(self, clause: AlterAction) -> bool:
        """Return whether the table's columns are still known afterwards."""
        if isinstance(clause, PartitionEdit | IndexEdit | StorageEdit | PropertyEdit):
            self._table = replace(self._table, layout=edited(self._table.layout, clause))
        elif isinstance(clause, statements.ColumnAction):
            done = len(self._alteration.effect().edits)
            self._alteration.apply(clause)
            effect = self._alteration.effect()
            if effect.schema is None:
                return False
            self._table = KnownTable(
                self._table.name, effect.schema, reduce(edited, effect.edits[done:], self._table.layout)
            )
        return True
