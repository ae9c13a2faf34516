"""The queries counted so far: all of them for `analyze`, and one transaction's for Neo4j."""

from collections.abc import Collection
from dataclasses import replace

from lineage_core.graph.readers.records import (
    Client,
    Note,
    Period,
    Prepared,
    QueryLinks,
    Reader,
    ReaderKey,
    Usage,
    joined,
)
from lineage_core.model.names import TableName, column_id
from lineage_core.model.problems import Problem
from lineage_core.report.rows import ReaderRow

_MAX_PENDING_LINKS = 50_000


class QueryCounts:
    """Implements `QueryHistory`. Its size follows the number of readers and links, not of queries."""

    def __init__(self, max_readers: int) -> None:
        self.max_readers = max_readers
        self._readers: dict[ReaderKey, Reader] = {}
        self._pending: dict[tuple[str | None, Client, QueryLinks], Usage] = {}
        self._pending_links = 0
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
        return bool(self._readers or self._pending or self.periods or self.notes or self.prepared or self.unreadable)

    @property
    def size(self) -> int:
        """Roughly how many rows it takes to store; too many rather than too few."""
        links = sum(len(reader.links) + 1 for reader in self._readers.values()) + self._pending_links
        return links + len(self.notes) + len(self.prepared)

    @property
    def readers(self) -> dict[ReaderKey, Reader]:
        self._spread()
        return self._readers

    def add(self, user: str | None, client: Client, links: QueryLinks, usage: Usage) -> None:
        """Runs of one query are summed first, and reach each of its links only when someone looks."""
        if not links.accesses:
            return
        self.counted += usage.queries
        earlier = self._pending.setdefault((user, client, links), usage)
        if earlier is not usage:
            earlier.add(usage)
            return
        self.tables.update(links.tables)
        self._pending_links += len(links.accesses)
        if self._pending_links > _MAX_PENDING_LINKS:
            self._spread()

    def _spread(self) -> None:
        readers = self._readers
        for (user, client, links), usage in self._pending.items():
            key = ReaderKey(user, *client)
            if key not in readers and len(readers) >= self.max_readers:
                key = ReaderKey(user)
            if key not in readers:
                readers[key] = Reader(0, usage.first_seen, usage.last_seen, key, links.query)
            readers[key].absorb(usage, links.query, links.accesses.items())
        self._pending, self._pending_links = {}, 0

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
        user=reader.key.user,
        app=reader.key.app,
        name=reader.key.name,
        queries=reader.queries,
        tables=sorted(table for table, column in reader.links if column is None),
        columns=sorted(column_id(table, column) for table, column in reader.links if column is not None),
    )
