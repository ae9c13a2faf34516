"""Reading the graph's records from Neo4j. Each query starts from an index and, for speed, gives one record."""

import struct
from collections.abc import Collection, Iterator, Sequence
from sys import intern
from typing import Any

import neo4j
import orjson

from consumer.store import codec
from consumer.store.paging import pages
from lineage_core.graph.state.dedup import DedupWindow, Segment
from lineage_core.model.connection import Connection
from lineage_core.model.ids import database_key
from lineage_core.model.incoming import Edge, IncomingLineage
from lineage_core.model.job_lineage import EdgeKey, EdgeProperties
from lineage_core.model.lineage import KINDS, Kind
from lineage_core.model.names import column_id
from lineage_core.model.records import Job, Table

SEGMENT_HEADER = struct.Struct(">qqq")
_KEYS_PER_QUERY = 500

_TABLES = "UNWIND $keys AS key MATCH (t:LineageTable {id: key}) RETURN collect([key, t.facts, t.runs])"
_JOBS = """UNWIND $keys AS key
MATCH (j:LineageJob {live_target: key}) RETURN collect([key, j.id, j.facts, j.runs, j.days])"""
_JOB = "MATCH (j:LineageJob {id: $id}) WHERE j.live_target IS NULL RETURN [j.facts, j.runs, j.days]"
_WITH_HISTORY = """
UNWIND $keys AS key
MATCH (t:Table {id: key})
WHERE EXISTS { (t)<-[:WROTE|FED|INFLUENCED]-() } OR EXISTS { (t)-[:HAS_COLUMN|HAD_COLUMN]->()<-[:FED]-() }
RETURN collect(key)
"""
_EDGE_VALUES = """r.direct, r.kind, r.expression, r.guessed, r.via, r.kinds, r.via_columns,
r.jobs, r.first_seen.epochMillis, r.last_seen.epochMillis, r.retired_at.epochMillis,
[time IN r.away_from | time.epochMillis], [time IN r.away_until | time.epochMillis]"""
_EDGES = """
UNWIND $keys AS key
MATCH (t:Table {{id: key}})
CALL (t) {{
    MATCH (t)<-[r:{feeds}]-(s)
    RETURN r, s.id AS source, null AS source_column, null AS target_column
  UNION ALL
    MATCH (t)<-[r:{influences}]-(c)<-[:HAS_COLUMN|HAD_COLUMN]-(s)
    RETURN r, s.id AS source, c.name AS source_column, null AS target_column
  UNION ALL
    MATCH (t)-[:HAS_COLUMN|HAD_COLUMN]->(d)<-[r:{feeds}]-(c)
    MATCH (c)<-[:HAS_COLUMN|HAD_COLUMN]-(s)
    RETURN r, s.id AS source, c.name AS source_column, d.name AS target_column
}}
RETURN collect([key, source, source_column, target_column, {values}])
"""
_CURRENT_EDGES = _EDGES.format(feeds="FEEDS", influences="INFLUENCES", values=_EDGE_VALUES)
_RETIRED_EDGES = _EDGES.format(feeds="FED", influences="INFLUENCED", values=_EDGE_VALUES)
# WITH makes the planner find both ends first and then search from the one with fewer relationships.
_RETIRED_EDGES_BETWEEN = f"""
CALL () {{
    UNWIND $tables AS row MATCH (a:Table {{id: row[1]}}) MATCH (b:Table {{id: row[2]}}) RETURN row, a, b
  UNION ALL
    UNWIND $influences AS row MATCH (a:Column {{id: row[1]}}) MATCH (b:Table {{id: row[2]}}) RETURN row, a, b
  UNION ALL
    UNWIND $columns AS row MATCH (a:Column {{id: row[1]}}) MATCH (b:Column {{id: row[2]}}) RETURN row, a, b
}}
WITH row, a, b SKIP 0
MATCH (a)-[r:FED|INFLUENCED]->(b)
RETURN collect([row[0], {_EDGE_VALUES}])
"""
_DOWNSTREAM = """
UNWIND $keys AS key
MATCH (s:Table {id: key})
RETURN collect([key, COLLECT {
    MATCH (s)-[:FEEDS]->(t) RETURN t.id AS id
    UNION MATCH (s)-[:READ_BY]->()-[:WRITES]->(t) RETURN t.id AS id
    UNION MATCH (s)-[:HAS_COLUMN|HAD_COLUMN]->()-[:USED_BY]->(job)
          WITH DISTINCT job MATCH (job)-[:WRITES]->(t) RETURN t.id AS id
    UNION MATCH (:LineageTable {id: key})-[:NEEDED_BY]->(record) RETURN record.target AS id
}])
"""


def tables(tx: neo4j.Transaction, keys: Collection[str]) -> dict[str, Table]:
    return {row[0]: codec.decode_table(*row) for row in for_keys(tx, _TABLES, keys)}


def incoming(tx: neo4j.Transaction, keys: Collection[str], *, with_edges: bool = True) -> dict[str, IncomingLineage]:
    """Load the current jobs and edges of the tables, without their history."""
    found = {key: IncomingLineage() for key in keys}
    for key, job_id, *record in for_keys(tx, _JOBS, keys):
        found[key].jobs[job_id] = codec.decode_job(job_id, *record)
    for key, source, column, target, *values in for_keys(tx, _CURRENT_EDGES, keys if with_edges else ()):
        found[key].edges[_edge_key(source, column, target)] = _edge(*values)
    return found


def with_history(tx: neo4j.Transaction, keys: Collection[str]) -> set[str]:
    """Return those of the tables that have a retired job or edge."""
    return set(for_keys(tx, _WITH_HISTORY, keys))


def retired_job(tx: neo4j.Transaction, job_id: str) -> Job | None:
    row = _list(tx, _JOB, id=job_id)
    return codec.decode_job(job_id, *row) if row else None


def all_retired_edges(tx: neo4j.Transaction, keys: Collection[str]) -> dict[str, dict[EdgeKey, Edge]]:
    found: dict[str, dict[EdgeKey, Edge]] = {key: {} for key in keys}
    for key, source, column, target, *values in for_keys(tx, _RETIRED_EDGES, keys):
        found[key][_edge_key(source, column, target)] = _edge(*values)
    return found


def retired_edges(tx: neo4j.Transaction, target: str, keys: Sequence[EdgeKey]) -> dict[EdgeKey, Edge]:
    rows: dict[str, list[Any]] = {"tables": [], "influences": [], "columns": []}
    for place, key in enumerate(keys):
        sort = "tables" if key.source_column is None else "influences" if key.target_column is None else "columns"
        rows[sort].append([place, *edge_ends(target, key)])
    return {keys[place]: _edge(*values) for place, *values in _list(tx, _RETIRED_EDGES_BETWEEN, **rows)}


def edge_ends(target: str, key: EdgeKey) -> list[str]:
    """Return the ids of an edge's two nodes."""
    return [
        key.source if key.source_column is None else column_id(key.source, key.source_column),
        target if key.target_column is None else column_id(target, key.target_column),
    ]


def downstream(tx: neo4j.Transaction, keys: Collection[str]) -> dict[str, set[str]]:
    found = dict(for_keys(tx, _DOWNSTREAM, keys))
    return {key: set(found.get(key, ())) for key in keys}


def former_downstream(tx: neo4j.Transaction, key: str) -> set[str]:
    query = "MATCH (:Table {id: $key})-[:WAS_READ_BY]->()-[:WROTE]->(t) RETURN DISTINCT t.id"
    return set(tx.run(query, key=key).value())


def tables_in(tx: neo4j.Transaction, catalog: str, database: str) -> set[str]:
    return set(
        _list(tx, "MATCH (t:LineageTable {home: $home}) RETURN collect(t.id)", home=database_key(catalog, database))
    )


def targets_of(tx: neo4j.Transaction, handle: str) -> set[str]:
    return set(_list(tx, "MATCH (j:LineageJob {handle: $handle}) RETURN collect(j.target)", handle=handle))


def connections(tx: neo4j.Transaction) -> dict[str, Connection]:
    """Format 1 kept each field as a property."""
    rows = _list(tx, "MATCH (c:LineageConnection) RETURN collect([c.id, coalesce(c.data, properties(c))])")
    return {key: Connection.from_json(orjson.loads(data) if isinstance(data, str) else data) for key, data in rows}


def dedup_window(tx: neo4j.Transaction) -> DedupWindow:
    stored = _list(tx, "MATCH (s:LineageSeen {id: 'seen'}) RETURN [key IN keys(s) WHERE key <> 'id' | s[key]]")
    segments = []
    for data in stored:
        number, oldest, newest = SEGMENT_HEADER.unpack_from(data)
        segments.append(Segment(number, oldest, newest, bytearray(data[SEGMENT_HEADER.size :])))
    return DedupWindow(segments)


def _edge_key(source: str, source_column: str | None, target_column: str | None) -> EdgeKey:
    return EdgeKey(intern(source), source_column and intern(source_column), target_column and intern(target_column))


def _edge(*values: Any) -> Edge:
    direct, kind, expression, guessed, via, kinds, via_columns, jobs, first, last, retired, starts, ends = values
    properties = EdgeProperties(
        bool(direct),
        KINDS.get(kind, Kind.CONDITIONAL),
        intern(expression or ""),
        bool(guessed),
        codec.names(via),
        codec.names(kinds),
        codec.names(via_columns),
    )
    away = tuple(zip(starts, ends, strict=True)) if starts else ()
    return Edge(properties, tuple(map(intern, jobs)), first, last, retired, away)


def for_keys(tx: neo4j.Transaction, query: str, keys: Collection[str]) -> Iterator[Any]:
    """Yield the rows of a query for a few `$keys` at a time, since Neo4j holds a whole record in its heap."""
    for page in pages(list(keys), _KEYS_PER_QUERY):
        yield from _list(tx, query, keys=page)


def _list(tx: neo4j.Transaction, query: str, **parameters: Any) -> list[Any]:
    record = tx.run(query, parameters).single()
    return record[0] if record else []
