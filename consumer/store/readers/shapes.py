"""A reader's query shapes: `(:LineageReader)-[:SENT]->(:LineageQuery)`. The JSON here is stored format."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

import neo4j
import orjson

from consumer.store.paging import run_batched
from lineage_core.graph.readers.records import Access, LinkKey, Query, QueryShape, Reader, by_access, merged_runs
from lineage_core.model.effects import Session
from lineage_core.model.names import digest
from lineage_core.model.options import DAY
from lineage_core.model.runs import RunStats

SHAPE = "[s.id, s.query, s.runs, s.days]"
"""What `decode_shape` takes, of the shape `s`."""

# Runs on the same day leave the earlier days alone, so those are neither read nor written.
_RUNS = f"""
UNWIND $rows AS row MATCH (n:%s {{id: row[0]}})
RETURN n.id, n.runs, CASE WHEN n.last_seen / {DAY} = row[1] THEN null ELSE coalesce(n.days, '') END, %s
"""
_RAN = "n.runs = row[1], n.days = coalesce(row[2], n.days), n.last_seen = row[3]"
_UPDATE = f"UNWIND $rows AS row MATCH (n:LineageQuery {{id: row[0]}}) SET {_RAN}, n.expected_until = row[4]"
_QUERY = "n.query = row[5], n.digest = row[6], n.tables = row[7]"
_REPLACE = f"{_UPDATE}, {_QUERY}"
_CREATE = f"""
UNWIND $rows AS row MATCH (record:LineageReader {{id: row[8]}})
CREATE (record)-[:SENT]->(n:LineageQuery {{id: row[0]}}) SET {_RAN}, n.expected_until = row[4], {_QUERY}
"""
_DELETE_OLDEST = f"""
UNWIND $rows AS id MATCH (record:LineageReader {{id: id}}) WHERE COUNT {{ (record)-[:SENT]->() }} > $limit
CALL (record) {{ MATCH (record)-[:SENT]->(s) RETURN s ORDER BY s.expected_until DESC, s.id DESC SKIP $limit }}
WITH record, s, {SHAPE} AS shape DETACH DELETE s RETURN record.id, shape
"""


def added_runs(
    tx: neo4j.Transaction, label: str, new: dict[str, RunStats], also: str
) -> dict[str, tuple[RunStats, list[Any], Any]]:
    """Add runs to those of the stored nodes. Each has the sum, the row that stores it, and the value of `also`."""
    rows = [[key, runs.last // DAY if runs.day_count == 1 else None] for key, runs in new.items()]
    found = {}
    for key, text, days, value in run_batched(tx, _RUNS % (label, also), rows):
        runs = merged_runs(RunStats.from_json(orjson.loads(text), days or ""), new[key])
        found[key] = runs, runs_row(key, runs, with_days=days is not None), value
    return found


def runs_row(key: str, runs: RunStats, *, with_days: bool = True) -> list[Any]:
    return [key, orjson.dumps(runs.to_json()).decode(), runs.earlier_days if with_days else None, runs.last]


def write_shapes(tx: neo4j.Transaction, readers: Collection[Reader], limit: int) -> None:
    """Store the shapes of readers that exist. Those that go, past the limit, are noted on the readers' links."""
    new = {key: shape.runs for reader in readers for key, shape in reader.shapes.items()}
    stored = added_runs(tx, "LineageQuery", new, "n.digest")
    updated, replaced, created, grown = [], [], [], {}
    for reader in readers:
        for key in reader.shapes.keys() & stored.keys():
            shape, (runs, row, old_digest) = reader.shapes.pop(key), stored[key]
            row.append(QueryShape(shape.query, {}, runs, shape.is_check).expected_until)
            query = _query_row(shape)
            if query[1] == old_digest or shape.runs.last < runs.last:
                updated.append(row)
            else:
                replaced.append(row + query)
        if reader.shapes:
            reader.keep_shapes(limit)
            grown[reader_id := reader.key.id] = reader
            created += [
                [*runs_row(key, shape.runs), shape.expected_until, *_query_row(shape), reader_id]
                for key, shape in reader.shapes.items()
            ]
    for cypher, rows in ((_UPDATE, updated), (_REPLACE, replaced), (_CREATE, created)):
        run_batched(tx, cypher, rows)
    for reader_id, row in run_batched(tx, _DELETE_OLDEST, list(grown), limit=limit):
        grown[reader_id].forget(decode_shape(*row)[1])


def decode_shape(shape_id: str, text: str, runs: str, days: str | None) -> tuple[str, QueryShape]:
    query, accesses, is_check = _decoded(text)
    return shape_id, QueryShape(query, accesses, RunStats.from_json(orjson.loads(runs), days or ""), is_check)


@lru_cache(maxsize=64)  # many readers send the same query
def _decoded(text: str) -> tuple[Query, Mapping[LinkKey, Access], bool]:
    data = orjson.loads(text)
    query = Query(
        data.get("sql") or data["skeleton"],
        data["skeleton"],
        Session(*data["session"]),
        tuple((sql, Session(*session)) for sql, session in data.get("steps", ())),
        tuple((table, tuple(columns)) for table, columns in data.get("scratch", ())),
    )
    accesses = {
        LinkKey(table, column): Access(named, direct, frozenset(via))
        for named, direct, via, tables in data["links"]
        for table, columns in tables.items()
        for column in columns
    }
    return query, accesses, "check" in data


def _query_row(shape: QueryShape) -> list[Any]:
    query, links = shape.query, []
    for (named, direct, via), keys in by_access(shape.accesses).items():
        tables: dict[str, list[str | None]] = {}
        for table, column in keys:
            tables.setdefault(table, []).append(column)
        links.append([named, direct, sorted(via), tables])
    data = {"skeleton": query.skeleton, "session": query.session, "links": links}
    rare = {"sql": query.sql != query.skeleton and query.sql, "steps": query.steps, "scratch": query.scratch}
    data |= {name: value for name, value in {**rare, "check": shape.is_check}.items() if value}  # type: ignore[misc]
    text = orjson.dumps(data, default=list).decode()
    return [text, digest(text), sorted({table for table, _ in shape.accesses})]
