"""A job's own lineage, and the edges it is evidence for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from lineage_core.model.effects import Session
from lineage_core.model.lineage import ROWS, UNKNOWN, Kind, Lineage, Schema
from lineage_core.model.names import TableName
from lineage_core.model.problems import Problem

STAND_INS = (ROWS, UNKNOWN)
_MAX_NESTED_WORKS = 64  # a scratch table that keeps reading itself would double its recipe every time


class EdgeKey(NamedTuple):
    """An edge into a table: with no column a table edge, with only a source column an influence."""

    source: str
    source_column: str | None = None
    target_column: str | None = None


class Claim(NamedTuple):
    """What is said of an edge, by one job or by all of them."""

    direct: bool = False
    kind: Kind = Kind.CONDITIONAL
    expression: str = ""
    guessed: bool = False
    via: frozenset[str] = frozenset()
    kinds: frozenset[str] = frozenset()


class Content(NamedTuple):
    """What a table that is looked through holds."""

    schema: Schema | None
    works: tuple["Work", ...]


class ColumnRename(NamedTuple):
    table: str
    old: str
    new: str | None
    """None when it was dropped."""


class Recipe(NamedTuple):
    """What it takes to resolve a statement again as of when it ran."""

    sql: str
    session: Session
    place: int
    """Among the statement's effects."""
    target: str
    """As the statement named it; the job may have moved since."""
    schemas: Mapping[str, Schema]
    scratch: Mapping[str, Content]
    views: Mapping[str, Content]
    """As they were then, once one of them has changed. One with no works was not a view at all."""
    renames: tuple[ColumnRename, ...] = ()

    def bounded(self) -> "Recipe":
        if sum(work.weight for work in self.nested_works()) <= _MAX_NESTED_WORKS:
            return self
        return self._replace(scratch=_without_recipes(self.scratch), views=_without_recipes(self.views))

    def nested_works(self) -> list["Work"]:
        return [work for content in (*self.scratch.values(), *self.views.values()) for work in content.works]


@dataclass(frozen=True)
class Work:
    reads: tuple[str, ...]
    """The tables and views named, through any scratch tables."""
    lineage: Lineage = field(default_factory=Lineage)
    flows: bool = False
    """False when only constants are written. The lineage is still needed by whoever counts a view's rows."""
    problems: tuple[Problem, ...] = ()
    missing: tuple[TableName, ...] = ()
    recipe: Recipe | None = None
    """Only while there are problems."""
    definition: "Work | None" = None
    """A view's work before other views were looked through, so that it can follow them."""

    @cached_property
    def claims(self) -> dict[EdgeKey, Claim]:
        if not self.flows:
            return {}
        claims: dict[EdgeKey, Claim] = {}
        direct = set()
        for target, origins in self.lineage.columns.items():
            for (table, column), (kind, expression, guessed, via) in origins.items():
                direct.add(table)
                if target != UNKNOWN and column not in STAND_INS:
                    claims[EdgeKey(table, column, target)] = Claim(False, kind, expression, guessed, via)
        for (table, column), kinds in self.lineage.influences.items():
            if column not in STAND_INS:
                claims[EdgeKey(table, column)] = Claim(kinds=kinds)
        for table, via in self.lineage.tables.items():
            claims[EdgeKey(table)] = Claim(direct=table in direct, via=via)
        return claims

    @cached_property
    def value_sources(self) -> frozenset[str]:
        columns = self.lineage.columns.values()
        return frozenset(origin.table for origins in columns for origin in origins if origin.column != ROWS)

    def reads_column(self, table: str, column: str) -> bool:
        return any((table, column) in origins for origins in (self.lineage.influences, *self.lineage.columns.values()))

    @cached_property
    def weight(self) -> int:
        """How many works are nested in this one."""
        return 1 + sum(work.weight for work in self.recipe.nested_works()) if self.recipe else 1


def _without_recipes(contents: Mapping[str, Content]) -> dict[str, Content]:
    return {
        key: Content(content.schema, tuple(replace(work, recipe=None) for work in content.works))
        for key, content in contents.items()
    }
