"""Reading who has queried what."""

from collections.abc import Collection, Iterator
from typing import Any

import neo4j
import orjson

from consumer.store.readers.links import LINK, NEEDED_AT, decode_link
from consumer.store.readers.shapes import SHAPE, decode_shape
from consumer.store.readers.state import as_periods
from lineage_core.graph.readers.records import Client, LinkKey, Note, Period, Prepared, QueryShape, Reader, ReaderKey
from lineage_core.model import states
from lineage_core.model.options import DAY
from lineage_core.model.runs import RunStats

_READER = f"""
MATCH (record:LineageReader {{id: r.id}})
RETURN r.user, r.app, r.name, r.sql, record.runs, coalesce(record.days, ''), links,
       COLLECT {{ MATCH (record)-[:SENT]->(s) WHERE $with_shapes AND any(id IN s.tables WHERE id IN tables)
                  RETURN {SHAPE} }}
ORDER BY r.id
"""
# Most links of one reader to one table have the same counts, so those are sent once.
_READERS = f"""
UNWIND $tables AS table MATCH (t:Table {{id: table}})
CALL (t) {{
    MATCH (t)-[q:QUERIED_BY]->(r) RETURN q, r, null AS column
  UNION ALL
    MATCH (t)-[:HAS_COLUMN|HAD_COLUMN]->(c)-[q:QUERIED_BY]->(r) RETURN q, r, c.name AS column
}}
WITH r, table, {LINK} AS link, collect([column]) AS columns
WITH r, collect([table, link, columns]) AS links, collect(DISTINCT table) AS tables
{_READER}"""
# A shape that used a column used its table too, so the columns of most readers need not be looked at.
_SHAPES = f"""
UNWIND $tables AS table MATCH (t:Table {{id: table}})-[q:QUERIED_BY]->(r)
WITH table, r, CASE WHEN q.forgotten_at IS NULL THEN [] ELSE [[table, {LINK}, [[null]]]] + [
    (t)-[:HAS_COLUMN|HAD_COLUMN]->(c)-[link:QUERIED_BY]->(r) WHERE link.forgotten_at IS NOT NULL
    | [table, [q IN [link] | {LINK}][0], [[c.name]]]] END AS forgotten
WITH r, collect(forgotten) AS parts, collect(table) AS tables
WITH r, tables, reduce(links = [], part IN parts | links + part) AS links
{_READER}"""
_NEEDED = f"""
UNWIND $tables AS table MATCH (t:Table {{id: table}})
CALL (t) {{
    RETURN t AS n, null AS column
  UNION ALL
    MATCH (t)-[:HAS_COLUMN|HAD_COLUMN]->(c) WHERE $with_columns RETURN c AS n, c.name AS column
}}
WITH table, n, column WHERE EXISTS {{ (n)-[q:QUERIED_BY]->() WHERE {NEEDED_AT} >= $since }}
WITH table, collect([column]) AS columns
RETURN collect([table, columns])
"""
# It only narrows the search, and `query_state` decides.
_RARE_SHAPES = f"""
MATCH (s:LineageQuery) WHERE s.expected_until >= $now AND s.last_seen < $since
MATCH (record)-[:SENT]->(s) RETURN record.id, record.last_seen, {SHAPE}
"""
_TABLE_USAGE = f"""
MATCH (t:Table)-[q:QUERIED_BY]->() WHERE q.last_seen.epochMillis >= $since
WITH t, coalesce(q.daily_queries, [])[..q.last_seen.epochMillis / {DAY} - $since / {DAY} + 1] AS days
WITH t, sum(reduce(total = 0, queries IN days | total + queries)) AS queries, count(*) AS readers
RETURN collect([t.id, queries, readers])
"""
_NOTES = """
MATCH (n:LineageQueryNote) WHERE n.table IN $tables
RETURN n.queries, n.first_seen.epochMillis, n.last_seen.epochMillis, n.table, n.code, n.message
ORDER BY n.table, n.code
"""
_NOTED_TABLES = "MATCH (n:LineageQueryNote) RETURN collect(DISTINCT n.table)"
_MANY_TABLES = 1000
"""Few tables have notes, so beyond this it costs less to list those than to look each one up."""
_PREPARED = "MATCH (p:LineagePrepared) WHERE p.id IN $keys RETURN p.id, p.app, p.name, p.sql, p.user, p.last_seen"


class StoredQueries:
    """Implements `QueryHistory` on a transaction."""

    def __init__(self, tx: neo4j.Transaction | neo4j.ManagedTransaction) -> None:
        self._tx = tx
        self._rare: dict[states.Period, set[LinkKey]] = {}

    def readers_of(self, table_ids: Collection[str], *, with_shapes: bool = False) -> list[Reader]:
        rows = self._tx.run(_READERS, tables=list(set(table_ids)), with_shapes=with_shapes).values()
        return _readers(rows)

    def shapes_of(self, table_ids: Collection[str]) -> list[Reader]:
        return _readers(self._tx.run(_SHAPES, tables=list(set(table_ids)), with_shapes=True).values())

    def needed(self, table_ids: Collection[str], period: states.Period, *, with_columns: bool = True) -> set[LinkKey]:
        """Find the tables and columns that were queried in the period, or by a rarer query that is still active.

        Queries that only check a table do not count.
        """
        result = self._tx.run(_NEEDED, tables=list(table_ids), since=period.since, with_columns=with_columns)
        found = (LinkKey(table, column) for table, columns in result.single(strict=True)[0] for (column,) in columns)
        wanted = set(table_ids)
        rare = (key for key in self._rarely_needed(period) if key.table in wanted and (with_columns or not key.column))
        return {*found, *rare}

    def rare_shapes(self, period: states.Period) -> Iterator[tuple[str, str, QueryShape]]:
        """Yield the shapes that are active without a run in the period, each after its reader's id and its own."""
        for reader_id, last_seen, row in self._tx.run(_RARE_SHAPES, now=period.now, since=period.since).values():
            shape_id, shape = decode_shape(*row)
            if states.query_state(shape.runs, last_seen, period) is states.State.ACTIVE:
                yield reader_id, shape_id, shape

    def table_usage(self, since: int) -> dict[str, tuple[int, int]]:
        """Count each table's queries from the day that holds `since`, and its readers."""
        rows = self._tx.run(_TABLE_USAGE, since=max(since, 0)).single(strict=True)[0]
        return {table: (queries, readers) for table, queries, readers in rows}

    def notes_on(self, table_ids: Collection[str]) -> list[Note]:
        if len(table_ids) > _MANY_TABLES:
            table_ids = set(self._tx.run(_NOTED_TABLES).single(strict=True)[0]).intersection(table_ids)
        return [Note(*row) for row in self._tx.run(_NOTES, tables=list(table_ids)).values()]

    def watched(self) -> list[Period]:
        return as_periods(self._state("watched") or [])

    def unreadable_queries(self) -> int:
        return self._state("unreadable") or 0

    def prepared(self, keys: Collection[str]) -> dict[str, Prepared]:
        rows = self._tx.run(_PREPARED, keys=list(keys)).values()
        return {key: Prepared(Client(app, name), *rest) for key, app, name, *rest in rows}

    def _rarely_needed(self, period: states.Period) -> set[LinkKey]:
        if period not in self._rare:
            shapes = (shape for *_, shape in self.rare_shapes(period) if not shape.is_check)
            self._rare[period] = {key for shape in shapes for key in shape.accesses}
        return self._rare[period]

    def _state(self, name: str) -> Any:
        record = self._tx.run(f"MATCH (state:LineageQueries {{id: 'queries'}}) RETURN state.{name}").single()
        return record and record[0]


def _readers(rows: list[list[Any]]) -> list[Reader]:
    readers = []
    for user, app, name, sql, runs, days, links, shapes in rows:
        reader = Reader(ReaderKey(user, app, name), sql, RunStats.from_json(orjson.loads(runs), days))
        for table, values, columns in links:
            reader.links |= dict.fromkeys((LinkKey(table, column) for (column,) in columns), decode_link(values))
        reader.shapes = dict(decode_shape(*shape) for shape in shapes)
        readers.append(reader)
    return readers
