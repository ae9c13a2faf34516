"""Readers in Neo4j. Counts are only ever added, so any number of processes can write them in any order.

Each of these transactions first locks the node `LineageQueries`, never the lineage writer's. So they cannot deadlock
with each other, and the limit on readers is exact. Counting on a known link locks only that relationship. A new link
locks its table or column as it commits, and if that meets the lineage writer, Neo4j fails one of the two with a
transient error, which both retry.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import neo4j
import orjson

from lineage_core.graph.readers import periods
from lineage_core.graph.readers.counts import QueryCounts
from lineage_core.graph.readers.records import (
    Access,
    Client,
    Link,
    LinkKey,
    Note,
    Period,
    Prepared,
    Query,
    Reader,
    ReaderKey,
)
from lineage_core.model.effects import Session
from lineage_core.model.names import TableName, column_id, digest
from lineage_core.model.options import DAY

BATCH_SIZE = 5_000
MAX_PERIODS = 1_000

_LOCK = """
MERGE (state:LineageQueries {id: 'queries'})
SET state.locked = true REMOVE state.locked
RETURN coalesce(state.watched, []), COUNT { (:Reader) }
"""
_SET_STATE = """
MATCH (state:LineageQueries {id: 'queries'})
SET state.watched = $watched, state.unreadable = coalesce(state.unreadable, 0) + $unreadable
"""
# Answers read every marker whose key starts with `lost_offsets`. The plain key is the lineage writer's.
_NOTE_LOSS = """
MERGE (m:LineageMarker {id: 'lost_offsets:queries'})
SET m.data = $data, m.tables = [], m.at = $at
"""


def _added(name: str) -> str:
    """For rows that start with the fields of a `Usage`."""
    return f"""{name}.queries = coalesce({name}.queries, 0) + row[0],
        {name}.first_seen = CASE WHEN {name}.first_seen.epochMillis <= row[1] THEN {name}.first_seen
                                 ELSE datetime({{epochMillis: row[1]}}) END,
        {name}.last_seen = CASE WHEN {name}.last_seen.epochMillis >= row[2] THEN {name}.last_seen
                                ELSE datetime({{epochMillis: row[2]}}) END"""


_ADD_READERS = f"""
UNWIND $rows AS row
MERGE (r:Reader {{id: row[3]}}) ON CREATE SET r.user = row[4], r.app = row[5], r.name = row[6]
SET {_added("r")}
WITH r, row WHERE r.last_seen.epochMillis = row[2]
MERGE (record:LineageReader {{id: row[3]}})
SET r.sql = row[7], record.statement = row[8]
"""
# A table that is only ever queried has no node until now, and nor has a column of a table whose schema is unknown.
_ADD_TABLES = """
UNWIND $rows AS row
WITH row WHERE NOT EXISTS { (:Table {id: row[0]}) }
MERGE (t:Table {id: row[0]})
ON CREATE SET t.catalog = row[1], t.database = row[2], t.name = row[3], t.kind = 'unknown'
"""
_ADD_COLUMNS = """
UNWIND $rows AS row
WITH row WHERE NOT EXISTS { (:Column {id: row[0]}) }
MATCH (t:Table {id: row[1]})
SET t.locked = true REMOVE t.locked
MERGE (c:Column {id: row[0]}) ON CREATE SET c.name = row[2]
WITH t, c WHERE NOT EXISTS { ()-[:HAS_COLUMN|HAD_COLUMN]->(c) }
CREATE (t)-[:HAS_COLUMN]->(c)
"""
# Most links exist already. Walking each reader's links once is far cheaper than finding every link from its two ends.
_ADD_TO_LINKS = """
UNWIND $rows AS row
MATCH (r:Reader {id: row[0]})
CALL (r, row) {
    WITH [one IN row[2] | datetime({epochMillis: one[2]})] AS times
    MATCH (n)-[q:QUERIED_BY]->(r)
    WITH q, n.id AS id, row[1][n.id] AS place, times WHERE place IS NOT NULL
    WITH q, id, row[2][place] AS new, times[place] AS seen
    SET q.queries = q.queries + new[0], q.last_seen = CASE WHEN q.last_seen > seen THEN q.last_seen ELSE seen END
    FOREACH (_ IN CASE WHEN new[1] < q.first_seen.epochMillis THEN [1] END |
        SET q.first_seen = datetime({epochMillis: new[1]}))
    FOREACH (_ IN CASE WHEN new[3] > q.named OR new[4] > q.direct OR any(view IN new[5] WHERE NOT view IN q.via)
                       THEN [1] END |
        SET q.named = q.named OR new[3], q.direct = q.direct OR new[4],
            q.via = q.via + [view IN new[5] WHERE NOT view IN q.via])
    RETURN collect(id) AS found
}
WITH row, found WHERE size(found) < size(keys(row[1]))
RETURN row[0], found
"""
_CREATE_LINKS = {
    label: f"""
    UNWIND $rows AS row
    MATCH (n:{label} {{id: row[6]}}) MATCH (r:Reader {{id: row[7]}})
    CREATE (n)-[:QUERIED_BY {{queries: row[0], first_seen: datetime({{epochMillis: row[1]}}),
        last_seen: datetime({{epochMillis: row[2]}}), named: row[3], direct: row[4], via: row[5]}}]->(r)
    """
    for label in ("Table", "Column")
}
_ADD_NOTES = f"""
UNWIND $rows AS row
MERGE (n:LineageQueryNote {{id: row[3]}}) ON CREATE SET n.table = row[4], n.code = row[5]
SET {_added("n")}
WITH n, row WHERE n.last_seen.epochMillis = row[2] SET n.message = row[6]
"""
_PUT_PREPARED = """
UNWIND $rows AS row
MERGE (p:LineagePrepared {id: row[0]})
SET p.app = row[1], p.name = row[2], p.sql = row[3], p.user = row[4], p.last_seen = row[5]
"""
_EXPIRE_PREPARED = "MATCH (p:LineagePrepared) WHERE p.last_seen < $cutoff WITH p LIMIT $size DELETE p"

_USAGE = "{0}.queries, {0}.first_seen.epochMillis, {0}.last_seen.epochMillis"
_READERS = f"""
UNWIND $tables AS table
MATCH (t:Table {{id: table}})
CALL (t) {{
    MATCH (t)-[q:QUERIED_BY]->(r) RETURN q, r, null AS column
  UNION ALL
    MATCH (t)-[:HAS_COLUMN|HAD_COLUMN]->(c)-[q:QUERIED_BY]->(r) RETURN q, r, c.name AS column
}}
WITH r, collect([table, column, {_USAGE.format("q")}, q.named, q.direct, q.via]) AS links
MATCH (record:LineageReader {{id: r.id}})
RETURN {_USAGE.format("r")}, r.user, r.app, r.name, r.sql, record.statement, links ORDER BY r.id
"""
_NOTES = f"""
MATCH (n:LineageQueryNote) WHERE n.table IN $tables
RETURN {_USAGE.format("n")}, n.table, n.code, n.message ORDER BY n.table, n.code
"""
_PREPARED = "MATCH (p:LineagePrepared) WHERE p.id IN $keys RETURN p.id, p.app, p.name, p.sql, p.user, p.last_seen"

_CUTOFF = "datetime({epochMillis: $cutoff})"
_DELETE_READER = "OPTIONAL MATCH (record:LineageReader {id: found.id}) DETACH DELETE found, record"
_OLD = (
    ("links to readers", f"MATCH ()-[found:QUERIED_BY]->() WHERE found.last_seen < {_CUTOFF}", "DELETE found"),
    ("readers", f"MATCH (found:Reader) WHERE found.last_seen < {_CUTOFF}", _DELETE_READER),
    ("notes on queries", f"MATCH (found:LineageQueryNote) WHERE found.last_seen < {_CUTOFF}", "DELETE found"),
)
# A table that has no record of the lineage writer's was only ever queried.
_UNQUERIED = """
MATCH (found:Table {kind: 'unknown'})
WHERE NOT EXISTS { (:LineageTable {id: found.id}) } AND NOT EXISTS { (found)-[:!HAS_COLUMN]-() }
"""
_DELETE_TABLE = "CALL (found) { MATCH (found)-[:HAS_COLUMN]->(c) DETACH DELETE c } DETACH DELETE found"


def write(tx: neo4j.Transaction, counts: QueryCounts) -> None:
    """Add the counts. Blocks while another process adds its own, until that one commits."""
    if not counts:
        return
    watched, existing = _lock(tx)
    readers = _within_limit(tx, counts, existing)
    _run(tx, _ADD_READERS, [_reader_row(reader) for reader in readers])
    _create_links(tx, _add_to_links(tx, readers), counts.tables)
    _run(tx, _ADD_NOTES, [_note_row(note) for note in counts.notes.values()])
    _run(
        tx,
        _PUT_PREPARED,
        [[key, *one.client, one.sql, one.user, one.last_seen] for key, one in counts.prepared.items()],
    )
    if counts.prepared:
        oldest = min(one.last_seen for one in counts.prepared.values())
        tx.run(_EXPIRE_PREPARED, cutoff=oldest - DAY, size=BATCH_SIZE + len(counts.prepared)).consume()
    _set_state(tx, periods.added(watched, counts), counts.unreadable)


def note_loss(tx: neo4j.Transaction, at: int) -> None:
    """Some queries before this time were never counted, so answers get a caveat."""
    _lock(tx)
    tx.run(_NOTE_LOSS, data=orjson.dumps({"at": at}).decode(), at=at).consume()


class StoredQueries:
    """Implements `QueryHistory` on a transaction."""

    def __init__(self, tx: neo4j.Transaction | neo4j.ManagedTransaction) -> None:
        self._tx = tx

    def readers_of(self, table_ids: Collection[str]) -> list[Reader]:
        return [_reader(*row) for row in self._tx.run(_READERS, tables=list(set(table_ids))).values()]

    def notes_on(self, table_ids: Collection[str]) -> list[Note]:
        return [Note(*row) for row in self._tx.run(_NOTES, tables=list(table_ids)).values()]

    def watched(self) -> list[Period]:
        return _periods(self._state("watched") or [])

    def unreadable_queries(self) -> int:
        return self._state("unreadable") or 0

    def prepared(self, keys: Collection[str]) -> dict[str, Prepared]:
        rows = self._tx.run(_PREPARED, keys=list(keys)).values()
        return {key: Prepared(Client(app, name), *rest) for key, app, name, *rest in rows}

    def _state(self, name: str) -> Any:
        record = self._tx.run(f"MATCH (state:LineageQueries {{id: 'queries'}}) RETURN state.{name}").single()
        return record and record[0]


def prune(session: neo4j.Session, cutoff: int, *, dry_run: bool = False) -> Iterator[tuple[str, int]]:
    """Delete what was last seen before `cutoff`, and say how much. That time then counts as not watched."""
    if not dry_run and session.run("RETURN EXISTS { (:LineageQueries) }").single(strict=True)[0]:
        with session.begin_transaction() as tx:
            _set_state(tx, [(max(start, cutoff), end) for start, end in _lock(tx)[0] if end >= cutoff])
    for name, find, delete in _OLD:
        count = _count(session, find, cutoff=cutoff)
        if count and not dry_run:
            count = _delete(session, find, delete, cutoff=cutoff)
        yield name, count
    if not dry_run and _count(session, _UNQUERIED):
        _delete(session, _UNQUERIED, _DELETE_TABLE)


def forget(session: neo4j.Session, user: str, *, dry_run: bool = False) -> int:
    """Delete all that the user's queries left, and count the readers."""
    readers = "MATCH (found:Reader {user: $user})"
    if dry_run:
        return _count(session, readers, user=user)
    _delete(session, "MATCH (found:LineagePrepared {user: $user})", "DELETE found", user=user)
    _delete(session, "MATCH (:Reader {user: $user})<-[found:QUERIED_BY]-()", "DELETE found", user=user)
    count = _delete(session, readers, _DELETE_READER, user=user)
    _delete(session, _UNQUERIED, _DELETE_TABLE)
    return count


def _lock(tx: neo4j.Transaction) -> tuple[list[Period], int]:
    """Gives the watched periods and the number of readers."""
    watched, readers = tx.run(_LOCK).single(strict=True)
    return _periods(watched), readers


def _periods(times: Sequence[int]) -> list[Period]:
    return list(zip(times[::2], times[1::2], strict=True))


def _set_state(tx: neo4j.Transaction, watched: Sequence[Period], unreadable: int = 0) -> None:
    times = [time for period in watched[-MAX_PERIODS:] for time in period]
    tx.run(_SET_STATE, watched=times, unreadable=unreadable).consume()


def _within_limit(tx: neo4j.Transaction, counts: QueryCounts, existing: int) -> Collection[Reader]:
    """Once the graph has `max_readers`, a new reader is counted under its user alone."""
    if existing + len(counts.readers) <= counts.max_readers:
        return counts.readers.values()
    ids = [key.id for key in counts.readers]
    known = set(tx.run("MATCH (r:Reader) WHERE r.id IN $ids RETURN r.id", ids=ids).value())
    kept: dict[ReaderKey, Reader] = {}
    for key, reader in counts.readers.items():
        if key.id not in known:
            key = key if existing < counts.max_readers else ReaderKey(key.user)
            existing += 1
        into = kept.setdefault(key, replace(reader, queries=0, key=key, links={}))
        into.absorb(reader, reader.latest, ())
        for link_key, link in reader.links.items():
            into.link(link_key, link, link.access)
    return kept.values()


def _add_to_links(tx: neo4j.Transaction, readers: Collection[Reader]) -> list[tuple[str, LinkKey, Link]]:
    """Gives the links that do not exist yet, each with its reader's id."""
    by_id = {reader.key.id: reader for reader in readers}
    rows = []
    for reader_id, reader in by_id.items():
        values: dict[tuple[object, ...], int] = {}  # most of a reader's links have the same
        places = {_node_id(key): values.setdefault(_values(link), len(values)) for key, link in reader.links.items()}
        rows.append([reader_id, places, list(values)])
    new = []
    for reader_id, found in _run(tx, _ADD_TO_LINKS, rows):
        known = set(found)
        new += [(reader_id, key, link) for key, link in by_id[reader_id].links.items() if _node_id(key) not in known]
    return new


def _create_links(
    tx: neo4j.Transaction, links: Sequence[tuple[str, LinkKey, Link]], names: Mapping[str, TableName]
) -> None:
    keys = {key for _, key, _ in links}
    tables = sorted({names[key.table] for key in keys})
    _run(tx, _ADD_TABLES, [[name.id, name.catalog, name.database, name.name] for name in tables])
    _run(tx, _ADD_COLUMNS, sorted([_node_id(key), *key] for key in keys if key.column is not None))
    for label, cypher in _CREATE_LINKS.items():
        own = (link for link in links if (link[1].column is None) == (label == "Table"))
        _run(tx, cypher, [[*_values(link), _node_id(key), reader_id] for reader_id, key, link in own])


def _node_id(key: LinkKey) -> str:
    return key.table if key.column is None else column_id(key.table, key.column)


def _values(link: Link) -> tuple[object, ...]:
    named, direct, via = link.access
    return link.queries, link.first_seen, link.last_seen, named, direct, tuple(sorted(via))


def _reader_row(reader: Reader) -> list[Any]:
    sql, skeleton, session = reader.latest
    statement = [skeleton, session.catalog, session.database, session.dialect, session.group_by_alias]
    usage = [reader.queries, reader.first_seen, reader.last_seen]
    return [*usage, reader.key.id, *reader.key, sql, orjson.dumps(statement).decode()]


def _reader(*row: Any) -> Reader:
    queries, first_seen, last_seen, user, app, name, sql, statement, links = row
    skeleton, *session = orjson.loads(statement)
    reader = Reader(queries, first_seen, last_seen, ReaderKey(user, app, name), Query(sql, skeleton, Session(*session)))
    for table, column, queries, first_seen, last_seen, named, direct, via in links:
        reader.links[LinkKey(table, column)] = Link(
            queries, first_seen, last_seen, Access(named, direct, frozenset(via))
        )
    return reader


def _note_row(note: Note) -> list[Any]:
    usage = [note.queries, note.first_seen, note.last_seen]
    return [*usage, digest(note.table, note.code), note.table, note.code, note.message]


def _run(tx: neo4j.Transaction, cypher: str, rows: Sequence[Iterable[Any]]) -> list[list[Any]]:
    chunks = (rows[start : start + BATCH_SIZE] for start in range(0, len(rows), BATCH_SIZE))
    return [record for chunk in chunks for record in tx.run(cypher, rows=chunk).values()]


def _count(session: neo4j.Session, find: str, **parameters: Any) -> int:
    return int(session.run(f"{find} RETURN count(found)", parameters).single(strict=True)[0])


def _delete(session: neo4j.Session, find: str, delete: str, **parameters: Any) -> int:
    """In batches, between which counting goes on."""
    total, deleted = 0, BATCH_SIZE
    while deleted == BATCH_SIZE:
        with session.begin_transaction() as tx:
            _lock(tx)
            query = f"{find} WITH found LIMIT {BATCH_SIZE} {delete} RETURN count(*)"
            deleted = tx.run(query, parameters).single(strict=True)[0]
        total += deleted
    return total
