"""Queries and expressions, with only what bears on lineage. Names are as written, without their quotes."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Name = tuple[str, ...]


class Column(NamedTuple):
    """`c`, `t.c`, `db.t.c` or a field of any of them: only the scope can tell which."""

    parts: Name


class Computed(NamedTuple):
    """Any operator, cast, constructor or subscript. With no operands it is a constant."""

    operands: Sequence["Expression"]


class Choice(NamedTuple):
    """CASE or IF."""

    conditions: Sequence["Expression"]
    results: Sequence["Expression"]


class Call(NamedTuple):
    function: str
    """In lower case."""
    arguments: Sequence["Expression"]
    order: Sequence["Expression"] = ()
    where: "Expression | None" = None
    window: Sequence["Expression"] | None = None
    """The keys of OVER."""


class Lambda(NamedTuple):
    parameters: frozenset[str]
    body: "Expression"


class Subquery(NamedTuple):
    query: "Query"
    exists: bool = False
    text: str = ""
    """With its parentheses, as it appears in the text of the expression around it."""
    width: int = 1
    """How many columns it must have: more than one only in `(a, b) IN (SELECT …)`."""


class Variable(NamedTuple):
    """A user variable, without its `@`."""

    name: str


class Lookup(NamedTuple):
    """`dict_mapping` on a table, or `dictionary_get` on a dictionary."""

    in_dictionary: bool
    source: Name
    keys: Sequence["Expression"]
    column: str | None
    position: int | None = None
    """Of the dictionary's value that a subscript picks, from 1."""


Expression = Column | Computed | Choice | Call | Lambda | Subquery | Variable | Lookup
CONSTANT = Computed(())


class Shown(NamedTuple):
    """An expression with its text, literals masked."""

    value: Expression
    text: str


class Output(NamedTuple):
    value: Expression
    text: str
    name: str | None
    """The alias, the column's own name, or the printed expression where something could use it."""
    aliased: bool = False


class Star(NamedTuple):
    qualifier: Name
    excluded: frozenset[str]


class Keys(NamedTuple):
    """Of GROUP BY or ORDER BY."""

    expressions: Sequence[Expression] = ()
    ordinals: Sequence[int] = ()
    everything: bool = False


class Table(NamedTuple):
    name: Name
    alias: str | None = None


class Derived(NamedTuple):
    query: "Query"
    alias: str | None
    columns: Sequence[str] = ()


class TableFunction(NamedTuple):
    function: str
    arguments: Sequence[Shown]
    alias: str | None
    columns: Sequence[str]


class Files(NamedTuple):
    uris: Sequence[str]
    alias: str | None = None


class Join(NamedTuple):
    right: "Relation"
    side: Literal["inner", "left", "right", "full"]
    filtering: Literal["semi", "anti"] | None
    on: Expression | None
    using: Sequence[str]
    never: bool
    """The condition is false on its face."""


class Chain(NamedTuple):
    first: "Relation"
    joins: Sequence[Join]


class From(NamedTuple):
    chains: Sequence[Chain]


Relation = Table | Derived | TableFunction | Files | From


class Pivot(NamedTuple):
    aggregates: Sequence[Output]
    keys: Sequence[str]
    values: Sequence[str]
    """The name that each gives its columns."""


class Select(NamedTuple):
    items: Sequence[Output | Star]
    source: From | None = None
    where: Expression | None = None
    pivot: Pivot | None = None
    group: Keys | None = None
    having: Expression | None = None
    qualify: Expression | None = None
    never: bool = False
    """WHERE is false on its face."""
    distinct: bool = False


class Values(NamedTuple):
    columns: Sequence[Shown]
    """Each stands for its column's cells in all the rows."""


class Cte(NamedTuple):
    name: str
    columns: Sequence[str]
    query: "Query"


class With(NamedTuple):
    ctes: Sequence[Cte]
    recursive: bool


class Branch(NamedTuple):
    operator: Literal["union", "except", "intersect"]
    term: "QueryTerm"


class Query(NamedTuple):
    first: "QueryTerm"
    rest: Sequence[Branch] = ()
    prelude: With | None = None
    order: Keys | None = None
    empty: bool = False
    """LIMIT 0, or a HAVING that is false on its face."""
    limit: Variable | None = None
    """Only if LIMIT is given by a user variable, which may come from a table."""


QueryTerm = Select | Values | Query
