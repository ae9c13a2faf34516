"""Deleting history, in batches, beside a running consumer."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

import neo4j

from consumer.store.cypher import EDGE_TYPES
from consumer.store.writer import GraphWriter, WriteTransaction
from lineage_core.graph.copies import stays
from lineage_core.model.contents import TICKS

BATCH_SIZE = 2_000

_CUTOFF = "datetime({epochMillis: $cutoff})"
_STAYS = f"(r.retired_at IS NULL OR r.retired_at >= {_CUTOFF})"

_NEWEST = "COLLECT { MATCH (state:LineageState {id: 'state'}) RETURN coalesce(state.newest_time, 0) }[0]"


def _is_expected(job: str) -> str:
    """Whether a retired job may run again, and so is no history yet."""
    return f"({job}.expected_until IS NOT NULL AND {job}.expected_until.epochMillis > {_NEWEST})"


def _is_needed(node: str) -> str:
    """Whether an edge, job or reader that stays still refers to the table or column."""
    return f"""(EXISTS {{ ({node})-[r:{EDGE_TYPES}]-() WHERE {_STAYS} }}
        OR EXISTS {{ ({node})--(r:Job) WHERE {_STAYS} OR {_is_expected("r")} }}
        OR EXISTS {{ ({node})-[r:QUERIED_BY]->() WHERE r.last_seen >= {_CUTOFF} }})"""


_DEAD_TABLE = f"""t.dropped_at < {_CUTOFF} AND NOT t.id IN $spared AND NOT {_is_needed("t")}
    AND NOT EXISTS {{ MATCH (t)-[:HAS_COLUMN|HAD_COLUMN]->(c) WHERE {_is_needed("c")} }}
    AND NOT EXISTS {{ MATCH (:LineageTable {{id: t.id}})-[:NEEDED_BY]->() }}"""


_FORGET_BEFORE = """
MATCH (state:LineageState {id: 'state'}) WHERE coalesce(state.versions_since, 0) < $cutoff
SET state.versions_since = $cutoff
"""
_WITH_COPIES = """MATCH (t:LineageTable) WHERE t.id > $cursor AND t.runs CONTAINS '"contents"'
    RETURN t.id ORDER BY t.id LIMIT $size"""


class _Sort(NamedTuple):
    """What is found does not depend on what was deleted before it, so a dry run counts exactly."""

    name: str
    find: str
    """Binds `found`."""
    delete: str
    """Returns a row for each: null, or the table and name of a column that is still to be deleted."""


_SORTS = (
    _Sort(
        "retired edges",
        f"MATCH ()-[found:FED|INFLUENCED]->() WHERE found.retired_at < {_CUTOFF}",
        "DELETE found RETURN null",
    ),
    _Sort(
        "retired jobs",
        f"MATCH (found:Job) WHERE found.retired_at < {_CUTOFF} AND NOT {_is_expected('found')}",
        "OPTIONAL MATCH (record:LineageJob {id: found.id}) DETACH DELETE found, record RETURN null",
    ),
    _Sort(
        "dropped columns",
        f"""MATCH (found:Column) WHERE found.dropped_at < {_CUTOFF} AND NOT {_is_needed("found")}
            AND NOT [(t)-[:HAD_COLUMN]->(found) | t.id][0] IN $spared""",
        "MATCH (t:Table)-[:HAD_COLUMN]->(found) RETURN [t.id, found.name]",
    ),
    _Sort(
        "dropped tables",
        f"MATCH (t:Table) WHERE {_DEAD_TABLE} WITH t AS found",
        """CALL (found) { MATCH (found)-[:HAS_COLUMN|HAD_COLUMN]->(column) DETACH DELETE column }
           OPTIONAL MATCH (record:LineageTable {id: found.id}) DETACH DELETE found, record RETURN null""",
    ),
    _Sort(
        "idle scratch tables",
        "MATCH (found:LineageTable) WHERE found.idle_since < $cutoff AND NOT found.id IN $spared",
        "CALL (found) { MATCH (job:LineageJob {target: found.id}) DELETE job } DETACH DELETE found RETURN null",
    ),
    _Sort(
        "idle connections",
        "MATCH (found:LineageConnection) WHERE found.expires_at < $cutoff",
        "DELETE found RETURN null",
    ),
    _Sort(
        "past versions of tables and jobs",
        "MATCH (found:LineageVersion) WHERE found.until < $cutoff",
        "DELETE found RETURN null",
    ),
    _Sort(
        "notes on unreadable statements and other past events",
        "MATCH (found:LineageMarker) WHERE found.at < $cutoff OR found.expires_at < $cutoff",
        "CALL (found) { MATCH (mention)-[:MENTIONED_IN]->(found) DETACH DELETE mention } DELETE found RETURN null",
    ),
)


def count_history(session: neo4j.Session, cutoff: int, spared: Collection[str] = ()) -> Iterator[tuple[str, int]]:
    for sort in _SORTS:
        query = f"{sort.find} RETURN count(found)"
        yield sort.name, session.run(query, cutoff=cutoff, spared=list(spared)).single(strict=True)[0]


def delete_history(
    writer: GraphWriter, cutoff: int, batch_size: int = BATCH_SIZE, spared: Collection[str] = ()
) -> Iterator[tuple[str, int]]:
    """Delete and count each sort. The `spared` tables stay, with their columns and what was copied from them."""
    for sort in _SORTS:
        total, deleted = 0, batch_size
        while deleted == batch_size:
            deleted = writer.run(partial(_delete_batch, sort, cutoff, batch_size, list(spared)), bypasses_records=True)
            total += deleted
        yield sort.name, total
    cursor: str | None = ""
    while cursor is not None:
        cursor = writer.run(partial(_forget_copies, cursor, cutoff, batch_size, frozenset(spared)))


def _forget_copies(
    cursor: str, cutoff: int, size: int, spared: Collection[str], change: WriteTransaction
) -> str | None:
    """Forget the copies that ended before the cutoff or whose source was deleted, and return the last table's key."""
    keys: list[str] = change.tx.run(_WITH_COPIES, cursor=cursor, size=size).value()
    change.records.prefetch(keys)
    tables = list(filter(None, map(change.records.table, keys)))
    sources = list({copy.source for table in tables for copy in table.copies.values()})
    known = set(change.tx.run("MATCH (t:LineageTable) WHERE t.id IN $ids RETURN t.id", ids=sources).value())
    for table in tables:
        ends = {key: max(stay.until for stay in found) // TICKS for key, found in table.contents.stays.items()}
        copies = [(key, copy.source) for key, copy in table.copies.items() if copy.source not in spared]
        if old := {key for key, source in copies if ends[key] < cutoff or source not in known}:
            stays.forget(table, old)
    return keys[-1] if keys else None


def _delete_batch(sort: _Sort, cutoff: int, size: int, spared: list[str], change: WriteTransaction) -> int:
    query = f"{sort.find} WITH found LIMIT $size {sort.delete}"
    rows = change.tx.run(query, cutoff=cutoff, size=size, spared=spared).value()
    if rows:
        change.tx.run(_FORGET_BEFORE, cutoff=cutoff).consume()
    # A column is also listed in its table's record, so it is deleted through that.
    columns = [row for row in rows if row is not None]
    change.records.prefetch({key for key, _ in columns})
    for key, name in columns:
        if table := change.records.table(key):
            table.off_schema_columns.pop(name, None)
    return len(rows)
