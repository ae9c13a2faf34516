"""Adding to the `QUERIED_BY` relationships."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import neo4j

from consumer.store.paging import run_batched
from lineage_core.graph.readers.records import LINK_DAYS, Access, Link, LinkKey, Reader
from lineage_core.model.names import TableName, column_id
from lineage_core.model.options import DAY

# `needed_at` is left out while it equals `last_seen`, as it nearly always does.
NEEDED_AT = "coalesce(q.needed_at, q.last_seen.epochMillis)"
LINK = f"""[q.queries, q.first_seen.epochMillis, q.last_seen.epochMillis, q.named, q.direct, q.via,
    coalesce(q.daily_queries, []), {NEEDED_AT}, coalesce(q.forgotten_at, 0)]"""
"""What `decode_link` takes, of the link `q`."""

_WALK_FACTOR = 4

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
# This is `Link.merged`. Reading every link first, to merge it in Python, would take twice as long.
_ADD = f"""
WITH q, id, new, q.last_seen.epochMillis AS old_last, {NEEDED_AT} AS old_need, coalesce(q.daily_queries, []) AS old
WITH q, id, new, old, CASE WHEN old_last > new[2] THEN old_last ELSE new[2] END AS last, old_last,
     CASE WHEN old_need > new[7] THEN old_need ELSE new[7] END AS need
WITH q, id, new, old, last, need, last / {DAY} - old_last / {DAY} AS old_age, last / {DAY} - new[2] / {DAY} AS new_age
SET q.queries = q.queries + new[0], q.last_seen = datetime({{epochMillis: last}}),
    q.daily_queries = CASE
        WHEN size(new[6]) = 0 THEN old
        WHEN old_age + new_age = 0 AND size(new[6]) = 1 THEN [coalesce(old[0], 0) + new[6][0]] + old[1..]
        ELSE [day IN range(0, {LINK_DAYS - 1})
              WHERE day < new_age + size(new[6]) OR (size(old) > 0 AND day < old_age + size(old))
              | CASE WHEN day < old_age THEN 0 ELSE coalesce(old[day - old_age], 0) END
                + CASE WHEN day < new_age THEN 0 ELSE coalesce(new[6][day - new_age], 0) END] END
FOREACH (_ IN CASE WHEN new[1] < q.first_seen.epochMillis OR new[3] > q.named OR new[4] > q.direct OR new[8] > 0
                        OR any(view IN new[5] WHERE NOT view IN q.via) OR need <> last OR q.needed_at IS NOT NULL
                   THEN [1] END |
    SET q.first_seen = CASE WHEN new[1] < q.first_seen.epochMillis THEN datetime({{epochMillis: new[1]}})
                            ELSE q.first_seen END,
        q.named = q.named OR new[3], q.direct = q.direct OR new[4],
        q.via = q.via + [view IN new[5] WHERE NOT view IN q.via], q.needed_at = nullIf(need, last),
        q.forgotten_at = CASE WHEN new[8] > coalesce(q.forgotten_at, 0) THEN new[8] ELSE q.forgotten_at END)
RETURN collect(id) AS found
"""
# Where many of a reader's links are added to, one walk is far cheaper than finding each from its two ends.
_WALK = """MATCH (n)-[q:QUERIED_BY]->(r) WITH q, n.id AS id, row[1][n.id] AS place, row WHERE place IS NOT NULL
WITH q, id, row[2][place] AS new"""
_SEEK = """UNWIND keys(row[1]) AS id
CALL (id) { MATCH (n:Column {id: id}) RETURN n UNION ALL MATCH (n:Table {id: id}) RETURN n }
MATCH (n)-[q:QUERIED_BY]->(r) WITH q, id, row[2][row[1][id]] AS new"""
ADD_TO_LINKS = {
    walks: f"""
    UNWIND $rows AS row MATCH (r:Reader {{id: row[0]}})
    CALL (r, row) {{ {_WALK if walks else _SEEK} {_ADD} }}
    WITH row, found WHERE size(found) < size(keys(row[1]))
    RETURN row[0], found"""
    for walks in (False, True)
}
_CREATE_LINKS = {
    label: f"""
    UNWIND $rows AS row MATCH (r:Reader {{id: row[0]}})
    WITH r, row, row[1] AS new
    WITH r, row, {{
        queries: new[0], first_seen: datetime({{epochMillis: new[1]}}), last_seen: datetime({{epochMillis: new[2]}}),
        named: new[3], direct: new[4], via: new[5], daily_queries: new[6], needed_at: nullIf(new[7], new[2]),
        forgotten_at: nullIf(new[8], 0)}} AS properties
    UNWIND row[2] AS id MATCH (n:{label} {{id: id}})
    CREATE (n)-[q:QUERIED_BY]->(r) SET q = properties"""
    for label in ("Table", "Column")
}


def write_links(
    tx: neo4j.Transaction, readers: Collection[Reader], degrees: Mapping[str, int], names: Mapping[str, TableName]
) -> None:
    """Add the readers' links to the stored ones. `degrees` has the number of those, by the id of a known reader."""
    by_id = {reader.key.id: reader for reader in readers}
    rows: dict[bool, list[list[object]]] = {False: [], True: []}
    for reader_id, reader in by_id.items():
        if degree := degrees.get(reader_id):
            sums: dict[Link, int] = {}  # most of a reader's links have the same
            places = {node_id(key): sums.setdefault(link, len(sums)) for key, link in reader.links.items()}
            rows[degree <= _WALK_FACTOR * len(places)].append([reader_id, places, list(map(_values, sums))])
    found = {reader_id: set[str]() for reader_id in by_id if not degrees.get(reader_id)}
    for walks, cypher in ADD_TO_LINKS.items():
        found |= {reader_id: set(ids) for reader_id, ids in run_batched(tx, cypher, rows[walks])}
    new = [
        (reader_id, key, link)
        for reader_id, known in found.items()
        for key, link in by_id[reader_id].links.items()
        if node_id(key) not in known and link.daily  # a link that is only being forgotten has been pruned
    ]
    _create(tx, new, names)


def decode_link(row: Sequence[Any]) -> Link:
    queries, first_seen, last_seen, named, direct, via, daily, needed_at, forgotten_at = row
    access = Access(named, direct, frozenset(via))
    return Link(queries, first_seen, last_seen, access, tuple(daily), needed_at, forgotten_at)


def _create(tx: neo4j.Transaction, links: Sequence[tuple[str, LinkKey, Link]], names: Mapping[str, TableName]) -> None:
    keys = {key for _, key, _ in links}
    tables = sorted({names[key.table] for key in keys})
    run_batched(tx, _ADD_TABLES, [[name.id, name.catalog, name.database, name.name] for name in tables])
    run_batched(tx, _ADD_COLUMNS, sorted([node_id(key), *key] for key in keys if key.column is not None))
    for label, cypher in _CREATE_LINKS.items():
        groups: dict[tuple[str, Link], list[str]] = {}
        for reader_id, key, link in links:
            if (key.column is None) == (label == "Table"):
                groups.setdefault((reader_id, link), []).append(node_id(key))
        run_batched(tx, cypher, [[reader_id, _values(link), ids] for (reader_id, link), ids in groups.items()])


def node_id(key: LinkKey) -> str:
    return key.table if key.column is None else column_id(key.table, key.column)


def _values(link: Link) -> list[object]:
    queries, first_seen, last_seen, (named, direct, via), *rest = link
    return [queries, first_seen, last_seen, named, direct, sorted(via), *rest]
