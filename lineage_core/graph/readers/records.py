"""What is recorded about queries. Every record adds up, so counts from several processes merge in any order."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from lineage_core.model.effects import Session
from lineage_core.model.names import TableName, digest

Period = tuple[int, int]
"""Its first and last moment, in event time."""

ADJACENT = 60_000
"""Two periods this close are one. A process that restarts continues with the next record, not at the same moment."""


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


class Query(NamedTuple):
    sql: str
    """Literals masked, length capped."""
    skeleton: str | None
    """What `Resolver.resolve_query` takes to resolve it again. None if it was too long to keep."""
    session: Session


class LinkKey(NamedTuple):
    table: str
    column: str | None = None
    """None for the link to the table itself."""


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


@dataclass(slots=True)
class Link(Usage):
    access: Access


@dataclass(slots=True)
class Reader(Usage):
    key: ReaderKey
    latest: Query
    links: dict[LinkKey, Link] = field(default_factory=dict)

    def absorb(self, usage: Usage, query: Query, links: Iterable[tuple[LinkKey, Access]]) -> None:
        if usage.last_seen >= self.last_seen:
            self.latest = query
        self.add(usage)
        for key, access in links:
            self.link(key, usage, access)

    def link(self, key: LinkKey, usage: Usage, access: Access) -> None:
        link = self.links.get(key)
        if link is None:
            self.links[key] = Link(usage.queries, usage.first_seen, usage.last_seen, access)
            return
        link.add(usage)
        if link.access != access:
            link.access = link.access.merged(access)


@dataclass(slots=True)
class Note(Usage):
    """Queries of a table that could not be read or fully resolved, so any of its columns may have been read."""

    table: str
    code: str
    """A problem code. There is one note for each table and code."""
    message: str
    """Of the latest such query."""


class Prepared(NamedTuple):
    """What the executions of a prepared statement do not say themselves."""

    client: Client
    sql: str | None
    """The skeleton of a PREPARE written in SQL, whose EXECUTE names no table."""
    user: str | None
    last_seen: int


class QueryHistory(Protocol):
    def readers_of(self, table_ids: Collection[str]) -> list[Reader]:
        """In the order of their ids, each with only its links to these tables and their columns."""

    def notes_on(self, table_ids: Collection[str]) -> list[Note]: ...

    def watched(self) -> list[Period]:
        """In order. Between two periods, queries may have been missed."""

    def unreadable_queries(self) -> int: ...


def joined(periods: Iterable[Period]) -> list[Period]:
    result: list[Period] = []
    for start, end in sorted(periods):
        if result and start <= result[-1][1] + ADJACENT:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result
