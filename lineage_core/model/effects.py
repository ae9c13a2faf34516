"""What a statement asks for, with every name completed. Views and scratch tables are ordinary tables here."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal, NamedTuple, Protocol

from lineage_core.model.lineage import Dataflow, Schema
from lineage_core.model.names import TableName
from lineage_core.model.problems import Problem

JobKind = Literal[
    "insert",
    "ctas",
    "view",
    "materialized_view",
    "update",
    "delete",
    "load",
    "routine_load",
    "pipe",
    "export",
    "dictionary",
]


class Session(NamedTuple):
    """As StarRocks names them, before any renaming or folding. `database` may be empty."""

    catalog: str
    database: str


class Catalog(Protocol):
    """What is known at the moment a statement ran."""

    def schema(self, table: TableName) -> Schema | None: ...

    def routine_load(self, handle: str) -> tuple[TableName, TableName] | None:
        """The source and the target of a running routine load."""


class Mode(Enum):
    ADD = auto()
    REPLACE = auto()
    OVERWRITE = auto()
    """Names no partition and has no hint, so the connection's `dynamic_overwrite` decides."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Write:
    kind: JobKind
    target: TableName
    mode: Mode
    reads: tuple[TableName, ...]
    """Everything the SQL reads, even when the query is empty on its face."""
    dataflow: Dataflow
    """Generated columns are left out. Filters are kept even when only constants are written."""
    schema: Schema | None = None
    """Of the target, when the statement defines it and every column can be named."""
    if_not_exists: bool = False
    temporary: bool = False
    temporary_partition: bool = False
    name: str | None = None
    """Of a routine load or pipe."""
    handle: str | None = None
    """What a later StopJob calls a routine load or pipe."""
    problems: tuple[Problem, ...] = ()
    """Includes one unknown_schema for each table in `missing`."""
    missing: tuple[TableName, ...] = ()
    """The tables, read or written but not defined here, whose schema the catalog lacked. Never a location."""
    derived: dict[bool, Any] = field(default_factory=dict, init=False, compare=False, repr=False)
    """Room for the next layer. The same object comes back for as long as the statement means the same."""


@dataclass(frozen=True, slots=True)
class CreateTable:
    table: TableName
    schema: Schema | None
    if_not_exists: bool = False
    temporary: bool = False


@dataclass(frozen=True, slots=True)
class AlterColumns:
    table: TableName
    schema: Schema | None
    """Afterwards; None if it is still unknown."""
    dropped: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True, slots=True)
class Rename:
    table: TableName
    to: TableName


@dataclass(frozen=True, slots=True)
class Swap:
    table: TableName
    other: TableName


@dataclass(frozen=True, slots=True)
class Truncate:
    """Of a whole table."""

    table: TableName


@dataclass(frozen=True, slots=True)
class Drop:
    table: TableName
    if_exists: bool = False
    temporary: bool = False


@dataclass(frozen=True, slots=True)
class Recover:
    table: TableName


@dataclass(frozen=True, slots=True)
class Refresh:
    table: TableName


@dataclass(frozen=True, slots=True)
class DropDatabase:
    catalog: str
    database: str


@dataclass(frozen=True, slots=True)
class RecoverDatabase:
    catalog: str
    database: str


@dataclass(frozen=True, slots=True)
class RenameDatabase:
    catalog: str
    database: str
    to: str


@dataclass(frozen=True, slots=True)
class StopJob:
    """STOP ROUTINE LOAD, DROP PIPE or DROP TASK."""

    handle: str


@dataclass(frozen=True, slots=True)
class Use:
    session: Session


@dataclass(frozen=True, slots=True)
class SetDynamicOverwrite:
    value: bool | None
    """None goes back to the default."""


@dataclass(frozen=True, slots=True)
class Unreadable:
    problem: Problem


Effect = (
    Write
    | CreateTable
    | AlterColumns
    | Rename
    | Swap
    | Truncate
    | Drop
    | Recover
    | Refresh
    | DropDatabase
    | RecoverDatabase
    | RenameDatabase
    | StopJob
    | Use
    | SetDynamicOverwrite
    | Unreadable
)
