"""Reading the graph's records from Neo4j. Each query starts from an index and, for speed, gives one record."""

import struct
from collections.abc import Collection
from sys import intern
from typing import Any

import neo4j
import orjson

from consumer.store import codec
from lineage_core.graph.state.dedup import DedupWindow, Segment
from lineage_core.model.connection import Connection
from lineage_core.model.ids import database_key
from lineage_core.model.incoming import Edge, IncomingLineage
from lineage_core.model.job_lineage import EdgeKey, EdgeProperties
from lineage_core.model.lineage import Kind
from lineage_core.model.records import Table

SEGMENT_HEADER = struct.Struct(">qqq")

_TABLES = "UNWIND $keys AS key MATCH (t:LineageTable {id: key}) RETURN collect([key, t.facts, t.runs])"
_JOBS = "UNWIND $keys AS key MATCH (j:LineageJob {target: key}) RETURN collect([key, j.id, j.facts, j.runs])"
_EDGES = """
UNWIND $keys AS key
MATCH (t:Table {id: key})
CALL (t) {
    MATCH (t)<-[r:FEEDS|FED]-(s)
    RETURN r, s.id AS source, null AS source_column, null AS target_column
  UNION ALL
    MATCH (t)<-[r:INFLUENCES|INFLUENCED]-(c)<-[:HAS_COLUMN|HAD_COLUMN]-(s)
    RETURN r, s.id AS source, c.name AS source_column, null AS target_column
  UNION ALL
    MATCH (t)-[:HAS_COLUMN|HAD_COLUMN]->(d)<-[r:FEEDS|FED]-(c)
    MATCH (c)<-[:HAS_COLUMN|HAD_COLUMN]-(s)
    RETURN r, s.id AS source, c.name AS source_column, d.name AS target_column
}
RETURN collect([key, source, source_column, target_column, r.direct, r.kind, r.expression, r.guessed, r.via, r.kinds,
                r.jobs, r.first_seen.epochMillis, r.last_seen.epochMillis, r.retired_at.epochMillis])
"""
_READERS = """
UNWIND $keys AS key
MATCH (s:Table {id: key})
RETURN collect([key, COLLECT {
    MATCH (s)-[:FEEDS]->(t) RETURN t.id AS id
    UNION MATCH (s)-[:READ_BY]->()-[:WRITES]->(t) RETURN t.id AS id
    UNION MATCH (s)-[:HAS_COLUMN|HAD_COLUMN]->()-[:USED_BY]->(job)
          WITH DISTINCT job MATCH (job)-[:WRITES]->(t) RETURN t.id AS id
}])
"""


def tables(tx: neo4j.Transaction, keys: Collection[str]) -> dict[str, Table]:
    return {row[0]: codec.decode_table(*row) for row in _list(tx, _TABLES, keys=list(keys))}


def incoming(tx: neo4j.Transaction, keys: Collection[str]) -> dict[str, IncomingLineage]:
    found = {key: IncomingLineage() for key in keys}
    for key, job_id, facts, runs in _list(tx, _JOBS, keys=list(keys)):
        found[key].jobs[job_id] = codec.decode_job(job_id, facts, runs)
    for row in _list(tx, _EDGES, keys=list(keys)):
        key, source, column, target, direct, kind, expression, guessed, via, kinds, jobs, *times = row
        properties = EdgeProperties(
            bool(direct),
            codec.KINDS.get(kind, Kind.CONDITIONAL),
            intern(expression or ""),
            bool(guessed),
            codec.names(via),
            codec.names(kinds),
        )
        edge_key = EdgeKey(intern(source), column and intern(column), target and intern(target))
        found[key].edges[edge_key] = Edge(properties, tuple(map(intern, jobs)), *times)
    return found


def readers(tx: neo4j.Transaction, keys: Collection[str]) -> dict[str, set[str]]:
    found = dict(_list(tx, _READERS, keys=list(keys)))
    return {key: set(found.get(key, ())) for key in keys}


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


def _list(tx: neo4j.Transaction, query: str, **parameters: Any) -> list[Any]:
    record = tx.run(query, parameters).single()
    return record[0] if record else []
