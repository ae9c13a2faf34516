"""Deleting old readers, and those of one user."""

from collections.abc import Iterator
from typing import Any

import neo4j

from consumer.store.paging import BATCH_SIZE
from consumer.store.readers.history import StoredQueries
from consumer.store.readers.links import node_id
from consumer.store.readers.state import lock, set_state
from consumer.store.readers.writing import write_notes
from lineage_core.graph.readers.records import USERS_EXCLUDED, Note
from lineage_core.model.markers import ANY_TABLE
from lineage_core.model.options import DAY
from lineage_core.model.states import Period

_CUTOFF = "datetime({epochMillis: $cutoff})"
_DELETE_READER = "OPTIONAL MATCH (record:LineageReader {id: found.id}) DETACH DELETE found, record"
_OLD = (
    (
        "links to readers",
        f"""MATCH (n)-[found:QUERIED_BY]->(r)
            WHERE found.last_seen < {_CUTOFF} AND NOT n.id IN coalesce($links[r.id], [])""",
        "DELETE found",
    ),
    (
        "shapes of queries",
        "MATCH (found:LineageQuery) WHERE found.last_seen < $cutoff AND NOT found.id IN $shapes",
        "DETACH DELETE found",
    ),
    ("readers", f"MATCH (found:Reader) WHERE found.last_seen < {_CUTOFF} AND $links[found.id] IS NULL", _DELETE_READER),
    ("notes on queries", f"MATCH (found:LineageQueryNote) WHERE found.last_seen < {_CUTOFF}", "DELETE found"),
)
# A table that has no record of the lineage writer's was only ever queried.
_UNQUERIED = """
MATCH (found:Table {kind: 'unknown'})
WHERE NOT EXISTS { (:LineageTable {id: found.id}) } AND NOT EXISTS { (found)-[:!HAS_COLUMN]-() }
"""
_DELETE_TABLE = "CALL (found) { MATCH (found)-[:HAS_COLUMN]->(c) DETACH DELETE c } DETACH DELETE found"


def prune(session: neo4j.Session, cutoff: int, *, dry_run: bool = False) -> Iterator[tuple[str, int]]:
    """Delete what was last seen before `cutoff`, and say how much. That time then counts as not watched.

    A rare query that is still active stays, with its reader and its links.
    """
    spared = _spared(session, cutoff)
    if not dry_run and session.run("RETURN EXISTS { (:LineageQueries) }").single(strict=True)[0]:
        with session.begin_transaction() as tx:
            set_state(tx, [(max(start, cutoff), end) for start, end in lock(tx) if end >= cutoff])
    for name, find, delete in _OLD:
        count = _count(session, find, cutoff=cutoff, **spared)
        if count and not dry_run:
            count = _delete(session, find, delete, cutoff=cutoff, **spared)
        yield name, count
    if not dry_run and _count(session, _UNQUERIED):
        _delete(session, _UNQUERIED, _DELETE_TABLE)


def forget(session: neo4j.Session, user: str, *, dry_run: bool = False) -> int:
    """Delete all that the user's queries left, and count the readers. Answers then say that some are missing."""
    readers = "MATCH (found:Reader {user: $user})"
    if dry_run:
        return _count(session, readers, user=user)
    _delete(session, "MATCH (found:LineagePrepared {user: $user})", "DELETE found", user=user)
    _delete(session, "MATCH (:Reader {user: $user})<-[found:QUERIED_BY]-()", "DELETE found", user=user)
    shapes = f"{readers} MATCH (:LineageReader {{id: found.id}})-[:SENT]->(s) WITH s AS found"
    _delete(session, shapes, "DETACH DELETE found", user=user)
    last = session.run(f"{readers} RETURN max(found.last_seen).epochMillis", user=user).single(strict=True)[0]
    if last is not None:
        with session.begin_transaction() as tx:
            lock(tx)
            day = last - last % DAY + DAY - 1
            write_notes(tx, [Note(0, day, day, ANY_TABLE, USERS_EXCLUDED, "")])
    count = _delete(session, readers, _DELETE_READER, user=user)
    _delete(session, _UNQUERIED, _DELETE_TABLE)
    return count


def _spared(session: neo4j.Session, cutoff: int) -> dict[str, Any]:
    """Return the `shapes` that outlast the cutoff, and as `links` the tables and columns that they use, by reader."""
    with session.begin_transaction() as tx:
        queries = StoredQueries(tx)
        now = max((end for _, end in queries.watched()), default=0)
        rare = list(queries.rare_shapes(Period(now, now - cutoff)))
    links: dict[str, list[str]] = {}
    for reader_id, _, shape in rare:
        links.setdefault(reader_id, []).extend(map(node_id, shape.accesses))
    return {"shapes": [shape_id for _, shape_id, _ in rare], "links": links}


def _count(session: neo4j.Session, find: str, **parameters: Any) -> int:
    return int(session.run(f"{find} RETURN count(found)", parameters).single(strict=True)[0])


def _delete(session: neo4j.Session, find: str, delete: str, **parameters: Any) -> int:
    """Delete in batches, between which counting goes on."""
    total, deleted = 0, BATCH_SIZE
    while deleted == BATCH_SIZE:
        with session.begin_transaction() as tx:
            lock(tx)
            query = f"{find} WITH found LIMIT {BATCH_SIZE} {delete} RETURN count(*)"
            deleted = tx.run(query, parameters).single(strict=True)[0]
        total += deleted
    return total
