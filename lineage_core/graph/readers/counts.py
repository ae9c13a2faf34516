"""The queries counted so far: all of them for `analyze`, and one transaction's for Neo4j."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypedDict

from lineage_core.graph.readers.records import (
    Access,
    LinkKey,
    Note,
    Period,
    Prepared,
    Query,
    Reader,
    ReaderKey,
    Usage,
    joined,
)
from lineage_core.model.names import TableName, column_id
from lineage_core.model.problems import Problem


class ReaderRow(TypedDict):
    id: str
    user: str | None
    app: str | None
    name: str | None
    sql: str
    queries: int
    tables: list[str]
    columns: list[str]


class QueryCounts:
    """Implements `QueryHistory`. Its size follows the number of readers and links, not of queries."""

    def __init__(self, max_readers: int) -> None:
        self.max_readers = max_readers
        self.readers: dict[ReaderKey, Reader] = {}
        self.tables: dict[str, TableName] = {}
        """The name of each linked table, since the graph may have no node for it yet."""
        self.notes: dict[tuple[str, str], Note] = {}
        self.prepared: dict[str, Prepared] = {}
        self.periods: list[Period] = []
        self.from_files = False
        self.counted = 0
        """The queries that were counted for a reader."""
        self.unreadable = 0

    def __bool__(self) -> bool:
        return bool(self.readers or self.periods or self.notes or self.prepared or self.unreadable)

    @property
    def size(self) -> int:
        """Roughly how many rows it takes to store."""
        return sum(len(reader.links) + 1 for reader in self.readers.values()) + len(self.notes) + len(self.prepared)

    def add(self, key: ReaderKey, usage: Usage, query: Query, links: Mapping[LinkKey, Access]) -> None:
        if key not in self.readers and len(self.readers) >= self.max_readers:
            key = ReaderKey(key.user)
        if key not in self.readers:
            self.readers[key] = Reader(0, usage.first_seen, usage.last_seen, key, query)
        self.readers[key].absorb(usage, query, links.items())
        self.counted += usage.queries

    def note(self, table: str, problem: Problem, usage: Usage) -> None:
        code = problem.code.value
        note = self.notes.setdefault((table, code), Note(0, usage.first_seen, usage.last_seen, table, code, ""))
        if usage.last_seen >= note.last_seen:
            note.message = problem.message
        note.add(usage)

    def watch(self, start: int, end: int) -> None:
        self.periods = joined([*self.periods, (start, end)])

    def readers_of(self, table_ids: Collection[str]) -> list[Reader]:
        wanted = set(table_ids)
        found = [
            replace(reader, links=links)
            for reader in self.readers.values()
            if (links := {key: link for key, link in reader.links.items() if key.table in wanted})
        ]
        return sorted(found, key=lambda reader: reader.key.id)

    def notes_on(self, table_ids: Collection[str]) -> list[Note]:
        wanted = set(table_ids)
        return [self.notes[key] for key in sorted(key for key in self.notes if key[0] in wanted)]

    def watched(self) -> list[Period]:
        return list(self.periods)

    def unreadable_queries(self) -> int:
        return self.unreadable

    def rows(self) -> list[ReaderRow]:
        """The `readers` of `analyze`'s JSON."""
        return [_row(self.readers[key]) for key in sorted(self.readers, key=lambda key: [part or "" for part in key])]


def _row(reader: Reader) -> ReaderRow:
    return ReaderRow(
        id=reader.key.id,
        user=reader.key.user,
        app=reader.key.app,
        name=reader.key.name,
        sql=reader.latest.sql,
        queries=reader.queries,
        tables=sorted(table for table, column in reader.links if column is None),
        columns=sorted(column_id(table, column) for table, column in reader.links if column is not None),
    )
