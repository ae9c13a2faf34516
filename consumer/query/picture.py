"""What the explorer reads besides the answers: a set of tables with every edge between them, and one node's details."""

from collections.abc import Sequence

from consumer.query.lookup import Start, find_start
from consumer.query.session import ReadQuery, plain
from consumer.query.trace import trace
from consumer.store import codec
from lineage_core.report.current import formulas_of
from lineage_core.report.rows import Graph, Record

MAX_TABLES = 300
MAX_DETAILS = 30_000
"""Of column edges, and of influences."""

_READ_BY_JOBS = "UNWIND $ids AS id MATCH (:Job {id: id})<-[:READ_BY]-(t) RETURN DISTINCT t.id AS id LIMIT $limit"
_TABLES = """UNWIND $ids AS id MATCH (t:Table {id: id})
    RETURN t {.id, .catalog, .database, .name, .kind, .comment, .written_at, .renamed_to,
        dropped: t.dropped_at IS NOT NULL, upstream: COUNT { (t)<-[:FEEDS]-() },
        downstream: CASE t.kind WHEN 'view' THEN COUNT { MATCH (t)-[:READ_BY]->()-[:WRITES]->(x) RETURN DISTINCT x }
                    ELSE COUNT { (t)-[:FEEDS]->() } END,
        columns: COLLECT { MATCH (t)-[:HAS_COLUMN]->(c) WITH c ORDER BY c.position, c.name
                           RETURN c {.id, .name, .type, .comment} }} AS row"""
_INTO = "UNWIND $targets AS id MATCH (t:Table {id: id})"
_FROM_SOURCES = "WHERE [(s)<-[:HAS_COLUMN]-(owner) | owner.id][0] IN $sources"
_EDGES = {
    "table_edges": f"""{_INTO} MATCH (t)<-[e:FEEDS]-(s) WHERE s.id IN $sources
        RETURN e {{.direct, .via, .jobs, source: s.id, target: t.id}} AS row LIMIT $limit""",
    "column_edges": f"""{_INTO} MATCH (t)-[:HAS_COLUMN]->(c)<-[e:FEEDS]-(s) {_FROM_SOURCES}
        RETURN e {{.kind, .guessed, .expression, .via, .via_columns, .jobs, source: s.id, target: c.id}} AS row
        LIMIT $limit""",
    "influences": f"""{_INTO} MATCH (t)<-[e:INFLUENCES]-(s) {_FROM_SOURCES}
        RETURN e {{.kinds, .jobs, source: s.id, target: t.id}} AS row LIMIT $limit""",
}
_READS = f"""{_INTO} MATCH (t)<-[:WRITES]-()<-[:READ_BY]-(s) WHERE s.id IN $sources
    RETURN DISTINCT s.id AS source, t.id AS target"""
_VIEWS = "UNWIND $ids AS id MATCH (t:Table {id: id}) WHERE t.kind = 'view' RETURN id"
_RECENT = """MATCH (j:Job) WHERE j.first_seen IS NOT NULL WITH j ORDER BY j.first_seen DESC LIMIT 100
    MATCH (j)-[:WRITES]->(t) WHERE t.dropped_at IS NULL
    RETURN t {.id, .kind, .comment} AS row, max(j.first_seen) AS time ORDER BY time DESC, row.id LIMIT 10"""
_JOB_RECORDS = "UNWIND $ids AS id MATCH (j:LineageJob {id: id}) RETURN id, j.target AS target, j.facts, j.runs"


def recent(read: ReadQuery) -> list[Record]:
    """The targets of the newest jobs: somewhere to start for a visitor who knows no name."""
    return [row["row"] for row in read(_RECENT)]


def picture(read: ReadQuery, tables: Sequence[str], jobs: Sequence[str] = ()) -> Record:
    """The tables that exist of these, and those that the jobs read. Each says how many edges it has in all."""
    inputs = [row["id"] for row in read(_READ_BY_JOBS, ids=list(jobs), limit=MAX_TABLES)] if jobs else []
    rows = _tables(read, list(dict.fromkeys([*tables, *inputs]))[:MAX_TABLES])
    ids = [row["id"] for row in rows]
    edges = _edges(read, ids, ids)
    reads = sorted((row["source"], row["target"]) for row in read(_READS, targets=ids, sources=ids))
    cut = any(len(found) == MAX_DETAILS for found in edges.values())
    notes = [f"Only {MAX_DETAILS:,} column edges are drawn; show fewer tables for the rest."] if cut else []
    return {"tables": rows, **edges, "reads": reads, "notes": notes}


def details(read: ReadQuery, name: str) -> Record:
    """A table with its neighbours, or a column with its whole path; and the jobs and readers of that node alone."""
    start = find_start(read, name)
    graph = trace(read, start.id, depth=None if start.is_column else 1).graph
    # The page grows a step at a time, so the depth at which a table's trace stopped hides nothing.
    caveats = [c for c in graph["caveats"] if c["code"] != "left_out" or "beyond --depth" not in c["message"]]
    return {
        **graph,
        "node": start.id,
        "table": start.table,
        "column_edges": graph["column_edges"] if start.is_column else [],
        "jobs": _with_formulas(read, _writers(read, start)) if start.is_column else _writing(graph, start.table),
        "used_by": [use for use in graph["used_by"] if use["source"] == start.id],
        "queried_by": [query for query in graph["queried_by"] if query["source"] == start.id],
        "caveats": caveats,
    }


def _writers(read: ReadQuery, start: Start) -> list[Record]:
    """A column's trace has only the jobs behind its edges."""
    return _writing(trace(read, start.table, ["upstream"], depth=0).graph, start.table)


def _writing(graph: Graph, table: str) -> list[Record]:
    return [job for job in graph["jobs"] if table in job["writes"]]


def for_page(read: ReadQuery, graph: Graph) -> Graph:
    """A trace, with the views that its edges pass through and its jobs' formulas, for a page that cannot ask later."""
    tables = {table["id"]: table for table in graph["tables"]}
    passed = {view for name in ("table_edges", "column_edges") for edge in graph[name] for view in edge["via"]}
    views = [row["id"] for row in read(_VIEWS, ids=sorted(passed))]
    whole = {view["id"]: view for view in _tables(read, views)}
    for view in views:  # a dropped column that an edge names must stay
        current = {column["id"] for column in whole[view]["columns"]}
        whole[view]["columns"] += [c for c in tables.get(view, {}).get("columns", ()) if c["id"] not in current]
    tables |= whole
    nodes = {*tables, *(column["id"] for table in tables.values() for column in table["columns"])}
    result = dict(graph)
    for name, edges in _edges(read, views, list(tables)).items():
        known = {(edge["source"], edge["target"]) for edge in graph[name]}
        result[name] = graph[name] + [
            edge for edge in edges if edge["source"] in nodes and (edge["source"], edge["target"]) not in known
        ]
    jobs = _writers(read, find_start(read, graph["trace"]["start"])) + graph["jobs"]
    jobs = list({job["id"]: job for job in jobs}.values())
    return result | {"tables": list(tables.values()), "jobs": _with_formulas(read, jobs)}


def _tables(read: ReadQuery, ids: list[str]) -> list[Record]:
    return [plain(row["row"]) for row in read(_TABLES, ids=sorted(ids))]


def _edges(read: ReadQuery, targets: list[str], sources: list[str]) -> dict[str, list[Record]]:
    return {
        name: sorted(
            (plain(row["row"]) for row in read(query, targets=targets, sources=sources, limit=MAX_DETAILS)),
            key=lambda edge: (edge["source"], edge["target"]),
        )
        for name, query in _EDGES.items()
    }


def _with_formulas(read: ReadQuery, jobs: list[Record]) -> list[Record]:
    """No edge leads to a column such as `count(*)`, so only the job's own record has its formula."""
    formulas = {}
    for row in read.each(_JOB_RECORDS, [job["id"] for job in jobs]):
        formulas[row["id"]] = formulas_of(codec.decode_job(row["id"], row["j.facts"], row["j.runs"]), row["target"])
    return [job | {"formulas": formulas.get(job["id"], {})} for job in jobs]
