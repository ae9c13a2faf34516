"""What goes into the graph, and what it answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from msgspec import Struct

from lineage_core.model.layout import TableLayout
from lineage_core.model.lineage import Schema
from lineage_core.model.names import BUILT_IN_CATALOG, TableName
from lineage_core.model.problems import Problem
from lineage_core.model.runs import UNKNOWN_COST, Cost

_LINE_NUMBER = re.compile(r"^line (\d+)")


class DbtProject(NamedTuple):
    """What a dbt manifest says besides its statements."""

    nodes: frozenset[str]
    """The ids of the nodes that dbt still builds or checks, so that a deleted one can be told."""
    packages: frozenset[str]
    """The packages of all its nodes, even of those that dbt no longer builds."""
    left_behind: frozenset[str] = frozenset()
    """The ids of the tables whose models it no longer builds."""
    unread_hooks: frozenset[str] = frozenset()
    """The nodes with a hook that is not among the statements. Their logged jobs go on running."""
    new_hooks: str = ""
    """Names those of them whose hook is not known to have run as it is now."""
    copies: frozenset[tuple[str, str, str]] = frozenset()
    """The tables that the nodes have built for other targets than production."""
    not_compiled: str = ""
    """Names the models that have no SQL."""
    doubts: tuple[str, ...] = ()
    """Why the tables that it is judged at may not be production's."""


class Event(Struct, kw_only=True, gc=False, array_like=True):
    """SQL that was sent to StarRocks: one audit record, or a whole script."""

    sql: str
    time: int
    """When it ended."""
    key: str
    """The same for every copy of the event: the query id, else a hash."""
    catalog: str = BUILT_IN_CATALOG
    database: str = ""
    connection: str = ""
    user: str | None = None
    query_id: str | None = None
    logged: bool = True
    """False for a script. Its time is only for show: it counts as older than every logged event."""
    source: str = ""
    """The record's QuerySource, such as MV or TASK."""
    cut: bool = False
    """The text lost its end, so its last statement is reported and not applied."""
    scanned_nothing: bool = False
    cost: Cost = UNKNOWN_COST
    batch_milliseconds: int = 0
    """How long the whole batch took, where `cost` is one statement's share of it."""
    place: str = ""
    """Where it was read, for messages."""
    failed: bool = False
    """StarRocks reported an error. The event changes no edge, but may count as a failure of a known job."""
    error: str | None = None
    """Of a failed event: the error's code, and its message where the log has one."""
    gave_rows: bool = False
    """Its text is withheld, but it ended as a query does."""
    is_values: bool = False
    """It is one INSERT of constants, and its SQL has `?` for them. Such events can be applied together."""
    earlier: Sequence["Event"] = ()
    """Those that are applied together with it, oldest first."""
    is_query: bool = False
    """It only reads, so it is counted as a reader's and the engine passes over it."""
    authorized_user: str | None = None
    """Whose privileges it ran with, which differs from `user` after EXECUTE AS."""
    hit_mvs: tuple[str, ...] = ()
    """The materialized views that StarRocks read in place of the named tables. The log gives no database."""
    prepared_id: str | None = None
    """The prepared statement that it prepares or executes."""
    is_prepare: bool = False
    frontend: str = ""
    """The address of the frontend that logged it; set only for files."""
    first_place: int = 0
    """The place of its first statement, for an event that continues another with the same key."""
    lines_before: int = 0
    """For a part of a script, what to add to the line numbers in its problems."""
    dbt: DbtProject | None = None
    """The manifest that it was taken from."""

    def located(self, problem: Problem) -> Problem:
        """The problem with its line counted from the start of the whole script."""
        message = _LINE_NUMBER.sub(lambda line: f"line {int(line[1]) + self.lines_before}", problem.message)
        return problem._replace(message=message)


class StreamLoads(NamedTuple):
    """The Stream Loads of one user into one table that ended from `first` to `last`, both included."""

    user: str | None
    first: int
    last: int
    total: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    """One object as StarRocks' information_schema shows it. Names are StarRocks' own."""

    catalog: str
    database: str
    name: str
    kind: Literal["table", "view", "materialized_view"]
    schema: Schema
    """The graph works out the `inputs` of a generated column, and masks its expression."""
    layout: TableLayout | None = None
    definition: str | None = None
    """A view's query, or a materialized view's whole CREATE statement."""
    comment: str | None = None
    bytes: int | None = None
    """The size of all its replicas."""
    loads: tuple[StreamLoads, ...] = ()
    """In order of time. A snapshot that only tells of loads has an empty schema."""


STREAM_LOADS_WERE_READ = Snapshot(catalog="", database="", name="", kind="table", schema=())
"""Ends each reading of StarRocks' load tables, which shows that the other tables have had no Stream Load."""


class Status(StrEnum):
    """An event with several statements has the last of these that any of them has."""

    IRRELEVANT = "irrelevant"
    EXCLUDED = "excluded"
    DUPLICATE = "duplicate"
    LATE = "late"
    APPLIED = "applied"
    UNREADABLE = "unreadable"


class Outcome(Struct):
    status: Status = Status.IRRELEVANT
    kinds: list[str] = []
    """Of the statements applied; a small fixed set."""
    unreadable: list[Problem] = []
    """Why statements were not applied."""
    problems: list[Problem] = []
    """Of the statements applied."""
    missing: list[TableName] = []
    """Tables whose schema would have helped."""
    jobs: int = 0
    resolved_jobs: int = 0
    """The jobs that had no problem."""
    repeated_keys: frozenset[str] = frozenset()
    """Of the events that were applied together, those that had been applied before."""
