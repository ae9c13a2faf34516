"""What the explorer draws: a set of tables with every edge between them, and the tables on a node's path."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from consumer.query.caveats import left_out
from consumer.query.descriptions import job_details
from consumer.query.session import ReadQuery, plain
from consumer.query.subgraph import MAX_JOBS, StoredDetails
from consumer.query.trace import trace
from consumer.store import annotations, codec
from consumer.store.readers.links import LINK, decode_link
from lineage_core.graph.readers.records import Link, ReaderKey
from lineage_core.model import failed_writes
from lineage_core.model.options import Options
from lineage_core.report.rows import Record
from lineage_core.report.view_readers import view_reads
from lineage_core.resolution.resolver import Resolver

MAX_TABLES = 300
MAX_DETAILS = 30_000
"""The most column edges in a picture, and the most influences."""

_READ_BY_JOBS = "UNWIND $ids AS id MATCH (:Job {id: id})<-[:READ_BY]-(t) RETURN DISTINCT t.id AS id LIMIT $limit"
_TABLES = """UNWIND $ids AS id MATCH (t:Table {id: id})
    RETURN t {.id, .catalog, .database, .name, .kind, .comment, .written_at, .renamed_to,
        dropped: t.dropped_at IS NOT NULL, upstream: COUNT { (t)<-[:FEEDS]-() },
        downstream: CASE t.kind WHEN 'view' THEN COUNT { MATCH (t)-[:READ_BY]->()-[:WRITES]->(x) RETURN DISTINCT x }
                    ELSE COUNT { (t)-[:FEEDS]->() } END,
        columns: COLLECT { MATCH (t)-[:HAS_COLUMN]->(c) WITH c ORDER BY c.position, c.name
                           RETURN c {.id, .name, .type, .comment} }} AS row"""
_INTO = "UNWIND $ids AS id MATCH (t:Table {id: id})"
_FROM_SOURCES = "WHERE [(s)<-[:HAS_COLUMN]-(owner) | owner.id][0] IN $ids"
_EDGES = {
    "table_edges": f"""{_INTO} MATCH (t)<-[e:FEEDS]-(s) WHERE s.id IN $ids
        RETURN e {{.direct, .via, .jobs, source: s.id, target: t.id}} AS row LIMIT $limit""",
    "column_edges": f"""{_INTO} MATCH (t)-[:HAS_COLUMN]->(c)<-[e:FEEDS]-(s) {_FROM_SOURCES}
        RETURN e {{.kind, .guessed, .expression, .via, .jobs, .via_columns,
                   source: s.id, target: c.id}} AS row LIMIT $limit""",
    "influences": f"""{_INTO} MATCH (t)<-[e:INFLUENCES]-(s) {_FROM_SOURCES}
        RETURN e {{.kinds, .jobs, source: s.id, target: t.id}} AS row LIMIT $limit""",
}
_READS = f"""{_INTO} MATCH (t)<-[:WRITES]-()<-[:READ_BY]-(s) WHERE s.id IN $ids
    RETURN DISTINCT s.id AS source, t.id AS target"""
_JOBS_ON_VIEWS = f"""{_INTO} MATCH (t)<-[:WRITES]-(j)<-[:READ_BY]-(view {{kind: 'view'}}) WHERE view.id IN $ids
    WITH t, j, collect(view.id) AS views
    RETURN j.id AS id, views AS reads, [t.id] AS writes, [(j)<-[:USED_BY]-(c) | c.id] AS uses"""
# The source of such an edge need not be in the picture.
_THROUGH_VIEWS = f"""{_INTO} MATCH (t)-[:HAS_COLUMN]->(c)<-[e:FEEDS]-() WHERE size(e.via_columns) > 0
    RETURN c.id AS target, e.via_columns AS via_columns"""
_WRITERS = f"{_INTO} MATCH (t)<-[:WRITES]-(j) RETURN j.id AS id LIMIT $limit"
_JOB_RECORDS = "UNWIND $ids AS id MATCH (j:LineageJob {id: id}) RETURN id, j.target AS target, j.facts, j.runs"
_READER_LINKS = f"""UNWIND $ids AS id MATCH (:%s {{id: id}})-[q:QUERIED_BY]->(r)
    RETURN id, [r.user, r.app, r.name] AS reader, {LINK} AS link ORDER BY q.last_seen DESC, r.id LIMIT $limit"""
# Each of these is read from a count that Neo4j keeps, or from an index.
_STATE = """RETURN [COUNT { (:Table) }, COUNT { (:Column) }, COUNT { (:Job) }, COUNT { (:LineageVersion) },
    COUNT { ()-[:FEEDS]->() }, COUNT { ()-[:HAS_COLUMN]->() }, COUNT { ()-[:WRITES]->() },
    COUNT { ()-[:QUERIED_BY]->() }, COUNT { (:LineageAnnotation) }, COUNT { (:Job {failing: true}) },
    COUNT { MATCH (j:Job) WHERE j.broken_at IS NOT NULL },
    COUNT { MATCH (m:LineageMarker) WHERE m.id STARTS WITH $failed }] AS counts"""


def state(read: ReadQuery) -> Record:
    """Return the tags, and a stamp that changes with the graph's shape but not with a mere run or query."""
    counts = read(_STATE, failed=failed_writes.KEY_PREFIX)[0]["counts"]
    return {
        "stamp": " ".join(map(str, counts)),
        "is_empty": not counts[0],
        "tags": list(annotations.load(read.tx).tags),
    }


def picture(read: ReadQuery, tables: Sequence[str], jobs: Sequence[str] = ()) -> Record:
    """Return those of the tables that exist and those that the jobs read, with every edge between them."""
    inputs = [row["id"] for row in read(_READ_BY_JOBS, ids=list(jobs), limit=MAX_TABLES)] if jobs else []
    return picture_of(read, whole_tables(read, list(dict.fromkeys([*tables, *inputs]))[:MAX_TABLES]))


def picture_of(read: ReadQuery, tables: list[Record]) -> Record:
    ids = [table["id"] for table in tables]
    edges = {
        name: sorted(
            (plain(row["row"]) for row in read(query, ids=ids, limit=MAX_DETAILS)),
            key=lambda edge: (edge["source"], edge["target"]),
        )
        for name, query in _EDGES.items()
    }
    jobs = read(_JOBS_ON_VIEWS, ids=ids)
    through_views = read(_THROUGH_VIEWS, ids=sorted({job["writes"][0] for job in jobs}))
    is_cut = any(len(found) == MAX_DETAILS for found in edges.values())
    note = f"Only {MAX_DETAILS:,} column edges are drawn; show fewer tables for the rest."
    return {
        "tables": tables,
        **edges,
        "view_reads": view_reads({"tables": tables, "column_edges": through_views, "jobs": jobs}),
        "reads": sorted((row["source"], row["target"]) for row in read(_READS, ids=ids)),
        "caveats": [left_out(note)] if is_cut else [],
    }


def path(read: ReadQuery, name: str) -> Record:
    """Return the tables upstream and downstream of a node, with the views on the way, nearest first."""
    start, walks, graph, *_ = trace(read, name, detailed=False)
    table_of = {column["id"]: table["id"] for table in graph["tables"] for column in table["columns"]}
    sides = []
    for walk in walks:
        far = "source" if walk.direction == "upstream" else "target"
        links = (link for node in walk.depths for link in walk.links.get(node, ()))
        sides.append([[*link.get("via", ()), table_of.get(link[far], link[far])] for link in links])
    alternating = (table for steps in zip_longest(*sides, fillvalue=[]) for step in steps for table in step)
    return {"tables": list(dict.fromkeys([start.table, *alternating])), "caveats": graph["caveats"]}


def whole_tables(read: ReadQuery, ids: Iterable[str], traced: Iterable[Mapping[str, Any]] = ()) -> list[Record]:
    """Load tables with their owners, and all their columns with their tags. `traced` may add dropped columns."""
    known, rules = {table["id"]: table["columns"] for table in traced}, annotations.load(read.tx)
    tables = [plain(row["row"]) for row in read(_TABLES, ids=sorted(ids))]
    for table in tables:
        current = {column["id"] for column in table["columns"]}
        table["columns"] += [column for column in known.get(table["id"], ()) if column["id"] not in current]
        if owners := rules.owners_of(table["id"]):
            table["owners"] = owners
        for column in table["columns"]:
            if tags := [name for name, tag in rules.tags.items() if tag.covers(table["id"], column["name"])]:
                column["tags"] = tags
    return tables


def writers_of(read: ReadQuery, tables: Sequence[str]) -> list[Record]:
    """Load the tables' current jobs, each with the keys of `job_details`."""
    ids = [row["id"] for row in read(_WRITERS, ids=tables, limit=MAX_JOBS)]
    resolver = Resolver(Options())
    details = {
        row["id"]: job_details(codec.decode_job(row["id"], row["j.facts"], row["j.runs"]), row["target"], resolver)
        for row in read.each(_JOB_RECORDS, ids)
    }
    jobs = StoredDetails(read, history=False).jobs(ids)
    return [{"name": None, "broken_reason": None, "failures": 0} | job | details.get(job["id"], {}) for job in jobs]


def reader_links(
    read: ReadQuery, label: str, ids: Sequence[str], limit: int = 100_000
) -> list[tuple[str, ReaderKey, Link]]:
    """Load the links from tables, or from columns, to their readers, the latest first."""
    rows = read(_READER_LINKS % label, ids=ids, limit=limit)
    return [(row["id"], ReaderKey(*row["reader"]), decode_link(row["link"])) for row in rows]
