"""What StarRocks asks of CREATE TABLE, with or without a query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lineage_core.graph.impact.refusals.columns import DEFINITION, NewColumn
from lineage_core.graph.impact.refusals.indexes import INDEX, NewIndex
from lineage_core.graph.impact.refusals.partitions import overlap, undated, unread_bounds
from lineage_core.graph.impact.refusals.rules import KnownTable, Rules, first, reasons, repeated
from lineage_core.model.layout import IndexEdit
from lineage_core.model.types import DATES, INTEGERS, STRINGS, key_bytes
from lineage_core.syntax.statement_nodes import ColumnDefinition, CreateFromQuery, CreateTable, StorageClauses

_PRIMARY_TYPES = INTEGERS | DATES | {"boolean", "varchar", "unknown"}
_RANGE_TYPES = INTEGERS | DATES | {"boolean", "unknown"}


@dataclass(frozen=True)
class _NewTable:
    table: KnownTable
    keys: Sequence[str]
    """As the statement lists them."""
    definitions: Sequence[ColumnDefinition]
    storage: StorageClauses

    @property
    def indexes(self) -> list[IndexEdit]:
        return [index for index in self.storage.indexes if index.kind not in ("rollup", "bloom")]


def _no_key_type(table: KnownTable, names: Sequence[str]) -> str | None:
    return first(name for name in names if table.type(name).is_known and not key_bytes(table.type(name)))


STORAGE: Rules[KnownTable] = {
    "{s} has no column `{found}` to sort, distribute or partition by": lambda t: t.unknown(
        (*t.layout.sort, *t.layout.distribution, *t.layout.partition_columns)
    ),
    "`{found}` is named twice in one clause": lambda t: repeated(t.layout.sort) or repeated(t.layout.distribution),
    "the type of `{found}` does not let {s} be sorted or distributed by it": lambda t: _no_key_type(
        t, (*t.layout.sort, *t.layout.distribution)
    ),
    "the distribution column `{found}` is no key of the {s.model} key table {s}": lambda t: t.outside_key(
        t.layout.distribution
    ),
    "the partition column `{found}` is no key of the {s.model} key table {s}": lambda t: t.outside_key(
        t.layout.partition_columns
    ),
    "the {s.model} key table {s} can be sorted only by all of its keys": lambda t: (
        t.model in ("unique", "aggregate") and t.layout.sort and set(t.layout.sort) != set(t.keys)
    ),
    "the type of `{found}` does not let {s} list its values as partitions": lambda t: (
        t.layout.partitioning == "list"
        and first(name for name in t.layout.partition_columns if t.type(name).name not in _RANGE_TYPES | STRINGS)
    ),
    "{s} is partitioned by the time in `{found}`, which is no DATE or DATETIME": lambda t: (
        t.layout.partitioning == "time"
        and first(name for name in t.layout.partition_columns if t.type(name).name not in {*DATES, "unknown"})
    ),
}
"""These hold after ALTER TABLE too."""

_TABLE: Rules[_NewTable] = {
    "`{found}` is defined twice": lambda n: repeated(column.name for column in n.definitions),
    "two indexes are named `{found}`": lambda n: repeated(index.name for index in n.indexes),
    "`{found}` has two indexes": lambda n: repeated(name for index in n.indexes for name in index.columns[:1]),
    "{s.table} has no column `{found}` for its key": lambda n: n.table.unknown(n.keys),
    "the {s.table.model} key table {s.table} must be distributed by hash": lambda n: (
        n.storage.is_random and n.table.merges_rows
    ),
    "{s.table} is partitioned by ranges of `{found}`, which is no integer or date": lambda n: first(
        name for name in n.storage.ranged if n.table.type(name).name not in _RANGE_TYPES
    ),
    "a bound of `{found}` is no date": lambda n: undated(n.table.layout.partitions or (), n.table),
    "the keys of {s.table} must be its first columns, in their order": lambda n: (
        list(n.table.columns)[: len(n.keys or n.table.keys)] != list(n.keys or n.table.keys)
    ),
    "`{found}` cannot be a key of {s.table}, because of its type": lambda n: _no_key_type(
        n.table, n.keys or list(n.table.columns)[:1]
    ),
    "the type of `{found}` is not allowed in a primary key": lambda n: (
        n.table.model == "primary" and first(name for name in n.keys if n.table.type(name).name not in _PRIMARY_TYPES)
    ),
    "`{found}` is in the primary key, so it cannot be NULL": lambda n: (
        n.table.model == "primary"
        and first(one.name for one in n.definitions if one.key and one.says_null and not one.options.not_null)
    ),
    "`{found}` is neither a key nor aggregated": lambda n: (
        n.table.model == "aggregate"
        and first(one.name for one in n.table.schema if n.definitions and not one.key and not one.aggregated)
    ),
    "`{found}` is AUTO_INCREMENT, so it must be a BIGINT and the only such column": lambda n: first(
        name
        for place, name in enumerate(one.name for one in n.definitions if one.auto_increment)
        if place or n.table.type(name).name != "bigint"
    ),
    "`{found}` must come before the generated columns": lambda n: first(
        one.name
        for before, one in zip(n.definitions, n.definitions[1:], strict=False)
        if before.generated and not one.generated
    ),
    "the partition `{found}` of {s.table} overlaps another": lambda n: overlap(n.table.layout.partitions or ()),
}


def create_refusals(node: CreateTable | CreateFromQuery, table: KnownTable) -> Iterator[str]:
    """Yield why StarRocks would not create the table, which is given as the statement leaves it."""
    if table.model == "external":
        return
    definitions = node.columns if isinstance(node, CreateTable) else ()
    for definition in definitions:
        yield from reasons(DEFINITION, NewColumn(definition, table, table.columns[definition.name].key))
    yield from reasons(_TABLE, _NewTable(table, node.keys, definitions, node.storage))
    yield from reasons(STORAGE, table)
    for index in node.storage.indexes:
        yield from reasons(INDEX, NewIndex(index, table))


def create_doubts(storage: StorageClauses, table: KnownTable) -> Iterator[str]:
    """Yield the parts of a CREATE that could not be judged."""
    yield from unread_bounds(table.layout.partitions or (), table)
    for index in storage.indexes:
        yield from NewIndex(index, table).doubts()
