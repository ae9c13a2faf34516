"""Where the values and rows that one statement writes come from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from lineage_core.model.record import Record

# Stand-ins for a column. StarRocks removes backquotes from names, so no real column is called this.
ROWS = "`rows`"
"""As an origin: the table's rows themselves, as in `count(*)`."""
UNKNOWN = "`unknown`"
"""As an origin or a target: data flows, but the column cannot be named."""


class Kind(IntEnum):
    """In rising strength: of several ways from one column to another, the strongest names the edge."""

    CONDITIONAL = 0
    IDENTITY = 1
    TRANSFORMATION = 2
    AGGREGATION = 3

    def then(self, outer: "Kind") -> "Kind":
        """The kind of two steps in a row. A value that only decides a branch stays conditional."""
        return Kind.CONDITIONAL if Kind.CONDITIONAL in (self, outer) else max(self, outer)


KIND_NAMES = {kind: kind.name.lower() for kind in Kind}
"""These names are public, and stored."""
KINDS = {name: kind for kind, name in KIND_NAMES.items()}


class Form(IntEnum):
    """How much of a value shows in another that is made from it, the least first. The numbers are stored format."""

    COUNTED = 1
    """Only a count of it, or whether it met a condition."""
    HASHED = 2
    CLEAR = 3
    DECRYPTED = 4
    """In clear even if it came encrypted."""

    def then(self, outer: "Form") -> "Form":
        """Return the form after one more step."""
        return self if self is _COUNTED or outer is _CLEAR else outer


_COUNTED, _CLEAR = Form.COUNTED, Form.CLEAR  # a member takes several times as long to reach through its class


class Origin(NamedTuple):
    table: str
    """A `TableName.id`."""
    column: str
    """In lower case, or ROWS, or UNKNOWN."""


class Derivation(Record):
    kind: Kind
    expression: str
    """The whole formula of the target column, with literals masked and its length capped."""
    guessed: bool = False
    via: frozenset[str] = frozenset()
    """The ids of the views that the value passes through."""
    via_columns: frozenset[str] = frozenset()
    """The ids of the view columns that it passes through."""
    form: Form = Form.CLEAR
    """The most revealing of the ways from the origin, which need not be the way that gives `kind`."""

    def joined(self, other: "Derivation") -> "Derivation":
        """Sum up two ways from one origin: the stronger, else this one, with the more revealing form."""
        strongest, form = other if other.kind > self.kind else self, other.form if other.form > self.form else self.form
        return strongest if strongest.form is form else strongest._replace(form=form)


@dataclass(frozen=True, slots=True)
class Dataflow:
    """Never changed once built, so it can be shared and cached."""

    columns: Mapping[str, Mapping[Origin, Derivation]] = field(default_factory=dict)
    """By target column (or UNKNOWN). A column of constants maps to no origins."""
    influences: Mapping[Origin, frozenset[str]] = field(default_factory=dict)
    """To its kinds: filter, join, group_by, sort, window."""
    tables: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Every source table, to the views it was reached through."""
    rows: frozenset[str] = frozenset()
    """The tables that a `count(*)` over the result would be fed by."""
    passes_on: str | None = None
    """The table of unknown schema from which any other column of the result certainly comes, under its own name."""
    formulas: Mapping[str, str] = field(default_factory=dict)
    """The formulas of the target columns that no source column feeds, such as `count(*)` and `now()`."""
    compared: frozenset[Origin] = frozenset()
    """The columns by which DISTINCT and set operations tell rows apart, and so decide which are left."""


class ColumnSpec(NamedTuple):
    name: str
    """In lower case."""
    type: str | None = None
    key: bool = False
    auto_increment: bool = False
    generated: str | None = None
    """The masked expression of a generated column."""
    inputs: tuple[str, ...] = ()
    """The columns that `generated` reads."""
    conditions: tuple[str, ...] = ()
    """Those of them that only decide a branch."""
    aggregated: bool = False
    """It is a value column of an aggregate table."""
    comment: str | None = None
    unplaced: bool = False
    """Its position among the columns is not known, so nothing is matched to it by position."""


Schema = tuple[ColumnSpec, ...]
