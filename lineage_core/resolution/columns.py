"""The columns of a relation, of which some stretches may be unknown."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from types import MappingProxyType
from typing import NamedTuple, cast

from lineage_core.model.lineage import UNKNOWN, Derivation, Kind, Origin, Schema
from lineage_core.model.record import Record
from lineage_core.model.types import UNKNOWN_TYPE, Type, parse_type

Origins = Mapping[Origin, Derivation]
"""Shared between relations, so never changed."""

_SOMEHOW = Derivation(Kind.TRANSFORMATION, "")


class Field(Record):
    name: str | None
    origins: Origins
    type: Type = UNKNOWN_TYPE
    unplaced: bool = False
    """Its position is not known."""

    def has_field(self, name: str) -> bool | None:
        """Whether it is a struct with this field. None if its type is not known."""
        return None if self.type.name == "unknown" else name.lower() in self.type.fields


class Gap(NamedTuple):
    """One or more columns that cannot be listed, as from `*` over a table whose schema is missing."""

    table: str | None
    """A column found here is this table's column of that name."""
    others: Origins = MappingProxyType({})
    """What else feeds each of them, such as the later branches of a UNION."""
    excluded: frozenset[str] = frozenset()
    twins: tuple[str, ...] = ()
    """More tables like `table`, as when FILES() has several paths."""

    def column(self, name: str) -> Origins:
        if self.table is None:
            return self.others
        step = _SOMEHOW if name == UNKNOWN else Derivation(Kind.IDENTITY, name)
        return {**self.others, **{Origin(table, name): step for table in (self.table, *self.twins)}}

    @property
    def origins(self) -> Origins:
        return self.column(UNKNOWN)


Item = Field | Gap


class Columns:
    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        self.gaps: list[Gap] = []
        self.by_name: dict[str | None, list[Field]] = {}
        for item in items:
            if isinstance(item, Gap):
                self.gaps.append(item)
            else:
                self.by_name.setdefault(item.name, []).append(item)


@lru_cache(maxsize=128)
def table_columns(table: str, schema: Schema | None) -> Columns:
    if schema is None:
        return Columns([Gap(table)])
    return Columns(
        [
            Field(c.name, {Origin(table, c.name): Derivation(Kind.IDENTITY, c.name)}, parse_type(c.type), c.unplaced)
            for c in schema
        ]
    )


def merge(into: dict[Origin, Derivation], origins: Origins) -> None:
    for origin, derivation in origins.items():
        old = into.get(origin)
        into[origin] = derivation if old is None else old.joined(derivation)


def blurred(many: Iterable[Origins]) -> Origins:
    """Return origins that name these tables, but not which of their columns goes where."""
    return {Origin(table, UNKNOWN): _SOMEHOW for origins in many for table, _ in origins}


def without(items: Sequence[Item], names: frozenset[str]) -> list[Item]:
    return [
        item._replace(excluded=item.excluded | names) if isinstance(item, Gap) else item
        for item in items
        if isinstance(item, Gap) or item.name not in names
    ]


def lined_up(items: Sequence[Item], layout: Sequence[Item]) -> list[Field] | None:
    """Return what each place of `layout` gets when the two are matched by position; None if their counts differ.

    Columns before the first gap and after the last have certain places.
    """
    head, tail = min(leading_fields(items), leading_fields(layout)), 0
    if not head == len(items) == len(layout):
        if any(leading_fields(one) == len(one) < len(other) for one, other in ((items, layout), (layout, items))):
            return None
        tail = min(leading_fields(items[head:][::-1]), leading_fields(layout[head:][::-1]))
    middle = Field(None, blurred(item.origins for item in items[head : len(items) - tail]))
    lined = [*items[:head], *[middle] * (len(layout) - head - tail), *items[len(items) - tail :]]
    fields = cast("list[Field]", lined)
    doubts = [one.unplaced or (isinstance(to, Field) and to.unplaced) for one, to in zip(fields, layout, strict=True)]
    if not any(doubts):
        return fields
    somehow = Field(None, blurred(one.origins for one in compress(fields, doubts)))
    return [somehow if doubt else one for one, doubt in zip(fields, doubts, strict=True)]


def leading_fields(items: Sequence[Item]) -> int:
    return next((place for place, item in enumerate(items) if isinstance(item, Gap)), len(items))
