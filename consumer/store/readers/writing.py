"""Adding one transaction's counts to the stored ones."""

from collections.abc import Collection
from typing import Any

import neo4j
import orjson

from consumer.store.paging import BATCH_SIZE, run_batched
from consumer.store.readers.links import write_links
from consumer.store.readers.shapes import added_runs, runs_row, write_shapes
from consumer.store.readers.state import lock, set_state
from lineage_core.graph.readers import periods
from lineage_core.graph.readers.counts import QueryCounts
from lineage_core.graph.readers.records import Note, Reader, ReaderKey
from lineage_core.model.names import digest
from lineage_core.model.options import DAY

# Answers read every marker whose key starts with `lost_offsets`. The plain key is the lineage writer's.
_NOTE_LOSS = """
MERGE (m:LineageMarker {id: 'lost_offsets:queries'})
SET m.data = $data, m.tables = [], m.at = $at
"""
_PUT_READERS = """
UNWIND $rows AS row
MERGE (n:LineageReader {id: row[0]}) SET n.runs = row[1], n.days = coalesce(row[2], n.days), n.last_seen = row[3]
MERGE (r:Reader {id: row[0]}) ON CREATE SET r.user = row[7], r.app = row[8], r.name = row[9]
SET r.last_seen = datetime({epochMillis: row[3]}), r.first_seen = datetime({epochMillis: row[4]}), r.queries = row[5],
    r.sql = coalesce(row[6], r.sql)
"""
# With row[10], the figures replace the stored ones, and otherwise they are added. Unknown plus unknown stays null.
_PUT_READERS += "SET " + ", ".join(
    f"r.{name} = CASE WHEN row[10] THEN row[{place}] ELSE coalesce(r.{name} + row[{place}], r.{name}, row[{place}]) END"
    for place, name in enumerate(("cpu_seconds", "seconds", "scan_bytes"), 11)
)
_DEGREES = "UNWIND $rows AS id MATCH (r:Reader {id: id}) RETURN id, COUNT { (r)<-[:QUERIED_BY]-() }"
_ADD_NOTES = """
UNWIND $rows AS row
MERGE (n:LineageQueryNote {id: row[3]}) ON CREATE SET n.table = row[4], n.code = row[5]
SET n.queries = coalesce(n.queries, 0) + row[0],
    n.first_seen = CASE WHEN n.first_seen.epochMillis <= row[1] THEN n.first_seen
                        ELSE datetime({epochMillis: row[1]}) END
WITH n, row WHERE NOT coalesce(n.last_seen.epochMillis > row[2], false)
SET n.last_seen = datetime({epochMillis: row[2]}), n.message = row[6]
"""
_PUT_PREPARED = """
UNWIND $rows AS row
MERGE (p:LineagePrepared {id: row[0]})
SET p.app = row[1], p.name = row[2], p.sql = row[3], p.user = row[4], p.last_seen = row[5]
"""
_EXPIRE_PREPARED = "MATCH (p:LineagePrepared) WHERE p.last_seen < $cutoff WITH p LIMIT $size DELETE p"


def write(tx: neo4j.Transaction, counts: QueryCounts) -> None:
    """Add the counts, which it leaves as they are. Blocks while another process adds its own, until that commits."""
    if not counts:
        return
    watched = lock(tx)
    if counts.readers:
        degrees = dict(run_batched(tx, _DEGREES, [key.id for key in counts.readers]))
        readers = _within_limit(tx, counts, degrees)
        _write_readers(tx, readers)
        write_shapes(tx, readers, counts.max_shapes)
        write_links(tx, readers, degrees, counts.tables)
    write_notes(tx, counts.notes.values())
    if counts.prepared:
        rows = [[key, *one.client, one.sql, one.user, one.last_seen] for key, one in counts.prepared.items()]
        run_batched(tx, _PUT_PREPARED, rows)
        oldest = min(one.last_seen for one in counts.prepared.values())
        tx.run(_EXPIRE_PREPARED, cutoff=oldest - DAY, size=BATCH_SIZE + len(counts.prepared)).consume()
    set_state(tx, periods.added(watched, counts), counts.unreadable)


def write_notes(tx: neo4j.Transaction, notes: Collection[Note]) -> None:
    run_batched(tx, _ADD_NOTES, list(map(_note_row, notes)))


def note_loss(tx: neo4j.Transaction, at: int) -> None:
    """Record that some queries before this time were never counted, so that answers get a caveat."""
    lock(tx)
    tx.run(_NOTE_LOSS, data=orjson.dumps({"at": at}).decode(), at=at).consume()


def _within_limit(tx: neo4j.Transaction, counts: QueryCounts, degrees: dict[str, int]) -> Collection[Reader]:
    """Copy the readers. Once the graph has `max_readers`, a new one is counted under its user alone."""
    room = counts.max_readers - tx.run("RETURN COUNT { (:Reader) }").single(strict=True)[0]
    kept: dict[ReaderKey, Reader] = {}
    for key, reader in counts.readers.items():
        if key.id not in degrees:
            key, room = key if room > 0 else ReaderKey(key.user), room - 1
        if key == reader.key and key not in kept:
            kept[key] = Reader(key, reader.sql, reader.runs, dict(reader.links), dict(reader.shapes))
            continue
        into = kept.setdefault(key, Reader(key))
        into.add_runs(reader.runs, reader.sql)
        for link_key, link in reader.links.items():
            into.add_link([link_key], link)
        for shape in reader.shapes.values():
            into.add_shape(shape)
    degrees.update(run_batched(tx, _DEGREES, [key.id for key in kept.keys() - counts.readers]))  # type: ignore[arg-type]
    return kept.values()


def _write_readers(tx: neo4j.Transaction, readers: Collection[Reader]) -> None:
    by_id = {reader.key.id: reader for reader in readers}
    stored = added_runs(tx, "LineageReader", {key: reader.runs for key, reader in by_id.items()}, "null")
    rows = []
    for key, reader in by_id.items():
        runs, row, _ = stored.get(key) or (reader.runs, runs_row(key, reader.runs), None)
        has_all_days = row[2] is not None
        cost = (runs if has_all_days else reader.runs).kept_cost()
        row += [runs.first, runs.total, reader.sql if reader.runs.last == runs.last else None, *reader.key]
        rows.append([*row, has_all_days, cost.cpu_seconds, cost.seconds, cost.scan_bytes])
    run_batched(tx, _PUT_READERS, rows)


def _note_row(note: Note) -> list[Any]:
    usage = [note.queries, note.first_seen, note.last_seen]
    return [*usage, digest(note.table, note.code), note.table, note.code, note.message]
