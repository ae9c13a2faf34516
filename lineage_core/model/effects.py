"""What a statement asks for, with every name completed. Views and scratch tables are ordinary tables here.

Each effect's `label` is its `kind` in the metric of statements, so it is public and stays when a class is renamed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from lineage_core.model.layout import LayoutEdit, TableLayout
from lineage_core.model.lineage import Dataflow, Form, Origin, Schema
from lineage_core.model.names import TableName
from lineage_core.model.problems import Problem
from lineage_core.model.record import Remembering
from lineage_core.model.types import Type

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
    "stream_load",
    "restore",
]
Setting = Literal["dynamic_overwrite", "sql_dialect", "enable_groupby_use_output_alias", "enable_sql_transaction"]


class Session(NamedTuple):
    """As StarRocks names them, before any renaming or folding. `database` may be empty."""

    catalog: str
    database: str
    dialect: str = "starrocks"
    """Or `trino`."""
    group_by_alias: bool = False
    """The value of `enable_groupby_use_output_alias`."""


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
class Write(Remembering):
    label: ClassVar[str] = "write"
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
    or_replace: bool = False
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
    uses: frozenset[Origin] = frozenset()
    """The columns that the SQL names or that a `*` carries into the result, the target's included."""
    named_tables: tuple[TableName, ...] = ()
    """Every table that must exist for the statement to run, those of an unused CTE included."""
    comment: str | None = None
    """The comment of the table or view that the statement creates."""
    layout: TableLayout | None = None
    """The layout of the table or materialized view that the statement creates."""
    types: Mapping[str, Type] = field(default_factory=dict)
    """By target column, the type of what an INSERT or UPDATE writes there, before it is converted."""
    rejections: tuple[str, ...] = ()
    """Why StarRocks would reject it although its lineage is whole, as for a type that a function does not take."""
    functions: tuple[str, ...] = ()
    """The functions that it calls and that are not built in."""
    derived: dict[object, Any] = field(default_factory=dict, init=False, compare=False, repr=False)
    """The graph caches the built job here, keyed by whether the write replaces its target, and its copies.

    The resolver reuses this `Write` while the schemas it used are unchanged, so a repeated job is not built again.
    """


@dataclass(frozen=True, slots=True, kw_only=True)
class Read:
    """A query. Only `Resolver.resolve_query` gives one."""

    label: ClassVar[str] = "read"
    reads: tuple[TableName, ...]
    named_tables: tuple[TableName, ...] = ()
    uses: frozenset[Origin] = frozenset()
    named: frozenset[Origin] = frozenset()
    """Those of `uses` that were not brought by a `*` alone."""
    problems: tuple[Problem, ...] = ()
    missing: tuple[TableName, ...] = ()
    rejections: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    shown: Mapping[Origin, Form] = field(default_factory=dict)
    """The columns whose values reach its result, each in the most revealing form."""
    is_empty: bool = False
    """It takes no row from any table, as with `WHERE 1 = 0` or `LIMIT 0`."""
    derived: dict[Any, Any] = field(default_factory=dict, init=False, compare=False, repr=False)
    """A cache for the graph, as in `Write`."""


@dataclass(frozen=True, slots=True)
class CreateTable:
    label: ClassVar[str] = "create_table"
    table: TableName
    schema: Schema | None
    if_not_exists: bool = False
    temporary: bool = False
    comment: str | None = None
    layout: TableLayout | None = None
    like: TableName | None = None
    """The table whose layout it takes."""


@dataclass(frozen=True, slots=True)
class SetComment:
    """A new comment for a table. A column's comment changes through `AlterColumns`."""

    label: ClassVar[str] = "set_comment"
    table: TableName
    comment: str | None


@dataclass(frozen=True, slots=True)
class AlterColumns:
    label: ClassVar[str] = "alter_columns"
    table: TableName
    schema: Schema | None
    """Afterwards; None if it is still unknown."""
    dropped: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()
    problems: tuple[Problem, ...] = ()
    edits: tuple[LayoutEdit, ...] = ()


@dataclass(frozen=True, slots=True)
class AlterLayout:
    """An ALTER TABLE that leaves the columns alone."""

    label: ClassVar[str] = "alter_layout"
    table: TableName
    edits: tuple[LayoutEdit, ...]


@dataclass(frozen=True, slots=True)
class Rename:
    label: ClassVar[str] = "rename"
    table: TableName
    to: TableName


@dataclass(frozen=True, slots=True)
class Swap:
    label: ClassVar[str] = "swap"
    table: TableName
    other: TableName


@dataclass(frozen=True, slots=True)
class Truncate:
    """TRUNCATE of a whole table."""

    label: ClassVar[str] = "truncate"
    table: TableName


@dataclass(frozen=True, slots=True)
class Drop:
    label: ClassVar[str] = "drop"
    table: TableName
    if_exists: bool = False
    temporary: bool = False


@dataclass(frozen=True, slots=True)
class Recover:
    label: ClassVar[str] = "recover"
    table: TableName


@dataclass(frozen=True, slots=True)
class Refresh:
    label: ClassVar[str] = "refresh"
    table: TableName


@dataclass(frozen=True, slots=True)
class DropDatabase:
    label: ClassVar[str] = "drop_database"
    catalog: str
    database: str


@dataclass(frozen=True, slots=True)
class RecoverDatabase:
    label: ClassVar[str] = "recover_database"
    catalog: str
    database: str


@dataclass(frozen=True, slots=True)
class RenameDatabase:
    label: ClassVar[str] = "rename_database"
    catalog: str
    database: str
    to: str


@dataclass(frozen=True, slots=True)
class StopJob:
    """STOP ROUTINE LOAD, DROP PIPE or DROP TASK."""

    label: ClassVar[str] = "stop_job"
    handle: str


@dataclass(frozen=True, slots=True)
class DefineFunction:
    label: ClassVar[str] = "define_function"
    name: str
    exists: bool
    """False for DROP FUNCTION."""


@dataclass(frozen=True, slots=True)
class Use:
    label: ClassVar[str] = "use"
    session: Session


@dataclass(frozen=True, slots=True)
class SetDynamicOverwrite:
    label: ClassVar[str] = "set_dynamic_overwrite"
    value: bool | None
    """None goes back to the default."""


@dataclass(frozen=True, slots=True)
class SetSetting:
    """A connection's own `dynamic_overwrite` is set by `SetDynamicOverwrite`, and every other case by this."""

    label: ClassVar[str] = "set_setting"
    name: Setting
    value: bool | str | None
    """A name in lower case for `sql_dialect`, and a bool for the others. None goes back to the default."""
    is_global: bool = False


@dataclass(frozen=True, slots=True)
class Begin:
    """BEGIN or START TRANSACTION."""

    label: ClassVar[str] = "begin"


@dataclass(frozen=True, slots=True)
class Commit:
    """COMMIT."""

    label: ClassVar[str] = "commit"


@dataclass(frozen=True, slots=True)
class Rollback:
    """ROLLBACK."""

    label: ClassVar[str] = "rollback"


@dataclass(frozen=True, slots=True)
class Backup:
    label: ClassVar[str] = "backup"
    snapshot: str
    """The repository and the snapshot's name, as `Restore` has them too."""
    catalog: str
    database: str
    tables: tuple[str, ...] = ()
    """Empty for the whole database."""


class RestoredTable(NamedTuple):
    name: str
    """In the snapshot."""
    alias: str
    """Afterwards; equal to `name` unless the statement renames it."""


@dataclass(frozen=True, slots=True)
class Restore:
    label: ClassVar[str] = "restore"
    snapshot: str
    catalog: str
    database: str | None
    """Where the tables go. None is the database that was backed up."""
    tables: tuple[RestoredTable, ...]
    """Empty for the whole snapshot."""
    source_database: str | None = None
    """The database that was backed up, where the statement names it."""


@dataclass(frozen=True, slots=True)
class Unreadable:
    label: ClassVar[str] = "unreadable"
    problem: Problem


Effect = (
    Write
    | CreateTable
    | AlterColumns
    | AlterLayout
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
    | DefineFunction
    | Use
    | SetDynamicOverwrite
    | SetSetting
    | SetComment
    | Begin
    | Commit
    | Rollback
    | Backup
    | Restore
    | Unreadable
)
