"""Statements, with only what bears on lineage. Column names are in lower case."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from lineage_core.syntax.nodes import Expression, Files, From, Name, Query, Shown, With


class Partitions(NamedTuple):
    temporary: bool
    static_keys: Sequence[str]


class Insert(NamedTuple):
    target: Name
    overwrite: bool
    partitions: Partitions | None
    columns: Sequence[str]
    by_name: bool
    source: Query


class Export(NamedTuple):
    """EXPORT TABLE, INTO OUTFILE or INSERT INTO FILES."""

    target: Files
    source: Query


class Assignment(NamedTuple):
    column: str
    value: Shown


class RowChange(NamedTuple):
    """An UPDATE, or with no assignments a DELETE."""

    target: Name
    alias: str | None
    prelude: With | None
    assignments: Sequence[Assignment]
    sources: From | None
    where: Expression | None
    never: bool


class Mapping(NamedTuple):
    """How a load turns its input into a table's rows."""

    fields: Sequence[str]
    path_fields: Sequence[str]
    assignments: Sequence[Assignment]
    where: Expression | None


class LoadPart(NamedTuple):
    source: Files | str
    target: str
    mapping: Mapping


class BrokerLoad(NamedTuple):
    database: Name
    parts: Sequence[LoadPart]


class RoutineLoad(NamedTuple):
    """ALTER ROUTINE LOAD has no target, and seldom a source."""

    job: Name
    target: str | None
    source: Files | None
    mapping: Mapping


class Pipe(NamedTuple):
    name: Name
    insert: Insert


class Dictionary(NamedTuple):
    name: str
    source: Name
    keys: Sequence[str]
    values: Sequence[str]


class ColumnDefinition(NamedTuple):
    name: str
    type: str | None
    key: bool
    auto_increment: bool
    aggregated: bool
    generated: Shown | None


class CreateTable(NamedTuple):
    table: Name
    columns: Sequence[ColumnDefinition]
    like: Name | None
    if_not_exists: bool
    temporary: bool


class CreateFromQuery(NamedTuple):
    kind: Literal["ctas", "view", "materialized_view"]
    table: Name
    columns: Sequence[str]
    source: Query
    if_not_exists: bool = False
    temporary: bool = False
    keys: Sequence[str] = ()


class PlaceColumn(NamedTuple):
    """ADD COLUMN or MODIFY COLUMN."""

    column: ColumnDefinition
    is_new: bool
    first: bool = False
    after: str | None = None


class DropColumn(NamedTuple):
    name: str


class RenameColumn(NamedTuple):
    name: str
    to: str


class ReplaceColumns(NamedTuple):
    columns: Sequence[ColumnDefinition]


class ReorderColumns(NamedTuple):
    names: Sequence[str]


class RenameTable(NamedTuple):
    to: str
    swap: bool


ColumnAction = PlaceColumn | DropColumn | RenameColumn | ReplaceColumns | ReorderColumns


class AlterTable(NamedTuple):
    table: Name
    materialized: bool
    actions: Sequence[ColumnAction | RenameTable]


class TableCommand(NamedTuple):
    verb: Literal["drop", "truncate", "recover", "refresh"]
    table: Name
    if_exists: bool = False
    temporary: bool = False


class DropDictionary(NamedTuple):
    name: str


class DatabaseCommand(NamedTuple):
    verb: Literal["drop", "recover", "rename", "use"]
    database: Name
    to: str = ""


class SetCatalog(NamedTuple):
    catalog: str


class SetDynamicOverwrite(NamedTuple):
    value: bool | None


class StopJob(NamedTuple):
    kind: Literal["routine_load", "pipe", "task"]
    job: Name


class Task(NamedTuple):
    name: Name
    scheduled: bool


Node = (
    Insert
    | Export
    | RowChange
    | BrokerLoad
    | RoutineLoad
    | Pipe
    | Dictionary
    | CreateTable
    | CreateFromQuery
    | AlterTable
    | TableCommand
    | DropDictionary
    | DatabaseCommand
    | SetCatalog
    | SetDynamicOverwrite
    | StopJob
)
