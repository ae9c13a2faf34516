"""What StarRocks asks of a new index, bloom filter or rollup, and of a column that has one."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from lineage_core.graph.impact.refusals.rules import KnownTable, Rules, first, repeated
from lineage_core.model.layout import IndexEdit
from lineage_core.model.types import DATES, INTEGERS, STRINGS, Type

_TYPES: dict[str, Collection[str]] = {
    "bitmap": INTEGERS | DATES | STRINGS | {"decimal", "boolean"},
    "bloom": INTEGERS - {"tinyint"} | DATES | STRINGS,
    "ngrambf": STRINGS,
    "gin": STRINGS,
    "vector": {"array"},
}
_WRITTEN_TYPES = _TYPES | {
    "bitmap": {*_TYPES["bitmap"], "float", "double"},
    **dict.fromkeys(("bloom", "ngrambf"), (*_TYPES["bloom"], "decimal")),
}
"""The types on which a backend can write an index that exists already."""
_NAMES = {"bloom": "bloom filter", "rollup": "rollup"}
_EXCLUSIVE = {"bloom": "ngrambf", "ngrambf": "bloom"}
_EXPERIMENTAL = ("gin", "vector")
"""These depend on the frontend's configuration."""


@dataclass(frozen=True)
class NewIndex:
    """An index with its table. It prints as its kind."""

    edit: IndexEdit
    table: KnownTable

    def __str__(self) -> str:
        return _NAMES.get(self.edit.kind, f"{self.edit.kind.upper()} index")

    @property
    def typed(self) -> dict[str, str]:
        """The name of each column's type, which limits every kind but a rollup."""
        return {name: self.table.type(name).name for name in self.edit.columns if self.edit.kind in _TYPES}

    def doubts(self) -> Iterator[str]:
        if self.edit.kind in _EXPERIMENTAL or "unknown" in self.typed.values():
            yield f"this {self}"


def kinds_on(table: KnownTable, column: str) -> set[str]:
    """Return the kinds of index that the column is known to have."""
    return {one.kind for one in table.layout.indexed if one.column == column}


def may_outgrow_index(table: KnownTable, column: str, new: Type) -> bool:
    """Whether the column has, or may have, an index that cannot be written on its new type."""
    kinds, old = kinds_on(table, column), table.type(column)
    if table.layout.indexes is None and (table.model not in ("unique", "aggregate") or column in table.keys):
        kinds |= {kind for kind, types in _TYPES.items() if old.name in types}
    return new != old and any(new.name not in types for kind, types in _WRITTEN_TYPES.items() if kind in kinds)


INDEX: Rules[NewIndex] = {
    "{s.table} has no column `{found}` for its {s}": lambda i: i.table.unknown(i.edit.columns),
    "the {s} names `{found}` twice": lambda i: repeated(i.edit.columns),
    "the primary key table {s.table} cannot have a rollup": lambda i: (
        i.edit.kind == "rollup" and i.table.model == "primary"
    ),
    "the {s} can have only one column": lambda i: i.edit.kind not in _NAMES and len(i.edit.columns) > 1,
    "the type of `{found}` does not allow the {s}": lambda i: first(
        name for name, type_ in i.typed.items() if type_ != "unknown" and type_ not in _TYPES[i.edit.kind]
    ),
    "`{found}` cannot have both a bloom filter and an NGRAMBF index": lambda i: first(
        name for name in i.edit.columns if _EXCLUSIVE.get(i.edit.kind) in kinds_on(i.table, name)
    ),
    "the {s} needs a key of the {s.table.model} key table {s.table}, which `{found}` is not": lambda i: (
        i.table.model in ("unique", "aggregate") and i.table.outside_key(i.typed)
    ),
}
