"""What is recorded about queries. Every record adds up, so counts from several processes merge in any order."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple, Protocol

from lineage_core.graph.state.meanings import LinkKey as LinkKey
from lineage_core.model.effects import Session
from lineage_core.model.names import TableName, digest
from lineage_core.model.options import DAY
from lineage_core.model.runs import DAYS_KEPT, RunStats

Period = tuple[int, int]
"""Its first and last moment, in event time."""

ADJACENT = 60_000
"""Two periods this close are one. A process that restarts continues with the next record, not at the same moment."""
USERS_EXCLUDED = "users_excluded"
"""The code of the note that some users' queries were left out."""
LINK_DAYS = DAYS_KEPT + 1


class Client(NamedTuple):
    """What a query's comment says about the program that sent it."""

    app: str | None = None
    name: str | None = None
    """The id of the report, question or dbt node."""


class ReaderKey(NamedTuple):
    user: str | None
    app: str | None = None
    name: str | None = None

    @property
    def id(self) -> str:
        return digest(*(part or "" for part in self))

    @property
    def is_check(self) -> bool:
        """Whether it is a dbt test or source-freshness check."""
        return self.app == "dbt" and (self.name or "").startswith(("test.", "unit_test.", "source."))

    def shape_id(self, query: "Query") -> str:
        """Return the stored id of this reader's queries that have the same skeleton and session."""
        catalog, database, _, group_by_alias = query.session
        return digest(self.id, query.skeleton or query.sql, catalog, database, str(group_by_alias))


class Query(NamedTuple):
    """All that it takes to resolve a query again."""

    sql: str
    """Literals masked, length capped."""
    skeleton: str | None
    """What `Resolver.resolve_query` takes. None if it was too long to keep."""
    session: Session
    steps: tuple[tuple[str, Session], ...] = ()
    """The statements that filled the scratch tables and variables that it reads, in order."""
    scratch: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """The id and the columns of each of those tables."""


class Access(NamedTuple):
    """How one query reaches a table or column."""

    named: bool
    """False when only a `*` brought the column."""
    direct: bool
    """False when it is reached only through a view, or by StarRocks' rewrite to a materialized view."""
    via: frozenset[str] = frozenset()

    def merged(self, other: "Access") -> "Access":
        return Access(self.named or other.named, self.direct or other.direct, self.via | other.via)


@dataclass(slots=True, eq=False)
class QueryLinks:
    """What one query is linked to."""

    query: Query
    accesses: Mapping[LinkKey, Access]
    tables: Mapping[str, TableName]
    is_empty: bool = False
    """It takes no row from any table, as with `WHERE 1 = 0` or `LIMIT 0`."""


@dataclass(slots=True)
class Usage:
    queries: int
    first_seen: int
    last_seen: int

    def add(self, other: "Usage") -> None:
        self.queries += other.queries
        if other.first_seen < self.first_seen:
            self.first_seen = other.first_seen
        if other.last_seen > self.last_seen:
            self.last_seen = other.last_seen


class Link(NamedTuple):
    """A reader's use of one table or column."""

    queries: int
    first_seen: int
    last_seen: int
    access: Access
    daily: tuple[int, ...] = ()
    """The queries on the day of `last_seen`, on the day before, and so on. Days before these are not known."""
    needed_at: int = 0
    """When a query that is no mere check last used it."""
    forgotten_at: int = 0
    """Until when a query that used it, and whose shape is not kept, was expected."""

    def merged(self, other: "Link") -> "Link":
        newer, older = (self, other) if self.last_seen >= other.last_seen else (other, self)
        daily = newer.daily
        if older.daily:
            shifted = (0,) * min(newer.last_seen // DAY - older.last_seen // DAY, LINK_DAYS) + older.daily
            daily = tuple(map(sum, zip_longest(daily, shifted[:LINK_DAYS], fillvalue=0)))
        return Link(
            self.queries + other.queries,
            min(self.first_seen, other.first_seen),
            newer.last_seen,
            self.access if self.access == other.access else self.access.merged(other.access),
            daily,
            max(self.needed_at, other.needed_at),
            max(self.forgotten_at, other.forgotten_at),
        )

    def queries_between(self, start: int, end: int) -> int | None:
        """Count the queries on the days that the period touches. None if it has none, but may have had some."""
        if end < self.first_seen or start > self.last_seen:
            return 0
        today = self.last_seen // DAY
        count = sum(self.daily[max(today - end // DAY, 0) : today - start // DAY + 1])
        is_known = today - max(start, self.first_seen) // DAY < len(self.daily)
        return count if count or is_known else None


@dataclass(slots=True)
class QueryShape:
    """The queries of one reader that differ only in their values. All but `runs` is as of the latest."""

    query: Query
    accesses: Mapping[LinkKey, Access]
    runs: RunStats
    is_check: bool
    """It is a dbt test, a freshness check or a probe, so it makes nothing needed."""

    @property
    def expected_until(self) -> int:
        """The time until which its own rhythm keeps it active."""
        return self.runs.last + (self.runs.gap(self.runs.last) or 0) * 3 // 2

    def merged(self, other: "QueryShape") -> "QueryShape":
        newer = other if other.runs.last >= self.runs.last else self
        return QueryShape(newer.query, newer.accesses, merged_runs(self.runs, other.runs), newer.is_check)


@dataclass(slots=True)
class Reader:
    key: ReaderKey
    sql: str = ""
    """Its latest query, masked."""
    runs: RunStats = field(default_factory=RunStats)
    links: dict[LinkKey, Link] = field(default_factory=dict)
    shapes: dict[str, QueryShape] = field(default_factory=dict)
    """By `ReaderKey.shape_id`."""

    def queries_between(self, key: LinkKey, start: int, end: int) -> int | None:
        """Count the queries of a table or column as `Link.queries_between` does, unless the reader was silent then."""
        count = self.links[key].queries_between(start, end) if key in self.links else 0
        spans = self.runs.spans() if count else []
        is_silent = spans and spans[0][0] <= start and not any(first <= end and start <= last for first, last in spans)
        return 0 if is_silent else count

    def add_runs(self, runs: RunStats, sql: str) -> None:
        if runs.last >= self.runs.last:
            self.sql = sql
        self.runs = merged_runs(self.runs, runs) if self.runs.last_day else runs

    def add_link(self, keys: Iterable[LinkKey], link: Link) -> None:
        """Add the same queries to several links. Most of those are equal, so each sum is worked out once."""
        links, sums = self.links, dict[Link, Link]()
        for key in keys:
            old = links.get(key)
            links[key] = link if old is None else sums.get(old) or sums.setdefault(old, old.merged(link))

    def add_shape(self, shape: QueryShape) -> None:
        shape_id = self.key.shape_id(shape.query)
        old = self.shapes.get(shape_id)
        self.shapes[shape_id] = shape if old is None else old.merged(shape)

    def forget(self, shape: QueryShape) -> None:
        """Note on a shape's links that it is no longer kept."""
        last, until = shape.runs.last, shape.expected_until
        for access, keys in by_access(shape.accesses).items():
            self.add_link(keys, Link(0, last, last, access, (), 0 if shape.is_check else until, until))

    def keep_shapes(self, limit: int) -> None:
        """Forget all but the `limit` shapes that are expected longest, so one-off queries go before a daily one."""
        if len(self.shapes) > limit:
            for shape_id in sorted(self.shapes, key=lambda one: (self.shapes[one].expected_until, one))[:-limit]:
                self.forget(self.shapes.pop(shape_id))


@dataclass(slots=True)
class Note(Usage):
    """Queries of a table that could not be read or fully resolved, so any of its columns may have been read."""

    table: str
    code: str
    """A problem code. There is one note for each table and code."""
    message: str
    """The problem of the latest such query."""


class Prepared(NamedTuple):
    """What the executions of a prepared statement do not say themselves."""

    client: Client
    sql: str | None
    """The skeleton of a PREPARE written in SQL, whose EXECUTE names no table."""
    user: str | None
    last_seen: int


class QueryHistory(Protocol):
    def readers_of(self, table_ids: Collection[str], *, with_shapes: bool = False) -> list[Reader]:
        """List the tables' readers by id, each with only its links to these tables and the shapes that read one."""

    def shapes_of(self, table_ids: Collection[str]) -> list[Reader]:
        """List the same readers with their shapes, and of their links only the few that outlast a forgotten shape."""

    def notes_on(self, table_ids: Collection[str]) -> list[Note]:
        """List the notes on the tables. Those that bear on every table are on `ANY_TABLE`."""

    def watched(self) -> list[Period]:
        """List the watched periods in order. Between two, queries may have been missed."""

    def unreadable_queries(self) -> int: ...


def by_access(accesses: Mapping[LinkKey, Access]) -> dict[Access, list[LinkKey]]:
    groups: dict[Access, list[LinkKey]] = {}
    for key, access in accesses.items():
        groups.setdefault(access, []).append(key)
    return groups


def merged_runs(one: RunStats, other: RunStats) -> RunStats:
    """Merge the runs of queries. Their `intervals` would depend on the order of counting, so none are kept."""
    runs = one.merge(other)
    return runs._replace(intervals=()) if runs.intervals else runs


def joined(periods: Iterable[Period], within: int = ADJACENT) -> list[Period]:
    """Sort the periods, and join those that overlap or lie `within` so many milliseconds of each other."""
    result: list[Period] = []
    for start, end in sorted(periods):
        if result and start <= result[-1][1] + within:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result
