"""What the walks reached, in the shape of `Analysis.to_dict()`, so that every renderer takes it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol, cast

from consumer.query.answers import Reached, TraceAnswer, Walks
from consumer.query.caveats import left_out
from consumer.query.graph import problem_row
from consumer.query.lookup import Start
from consumer.query.session import ReadQuery, Row, plain
from consumer.query.uses import HAS_RUN, MAX_IN_ALL, MAX_PER_NODE, Dependents, dependents
from consumer.query.walk import MAX_EDGES, MAX_FAN_OUT, Walk, edge_link
from consumer.text import counted
from lineage_core.report.rows import EdgeRow, JobRow, ProblemRow, Record, TableRow, grouped

MAX_DETAILS = 20_000
"""The most columns, column edges and influences, of each, in a table's trace."""
MAX_JOBS = 2000

_COLUMN = "c {.id, .name, .type, .position, .comment, dropped: c.dropped_at IS NOT NULL} AS column"
_COLUMNS_BY_ID = f"""UNWIND $ids AS id MATCH (t)-[:HAS_COLUMN|HAD_COLUMN]->(c:Column {{id: id}})
    RETURN t.id AS table, {_COLUMN}"""
_COLUMNS_OF_TABLES = f"""UNWIND $ids AS id MATCH (:Table {{id: id}})-[:HAS_COLUMN]->(c)
    RETURN id AS table, {_COLUMN} LIMIT $limit"""
_TABLES = """UNWIND $ids AS id MATCH (t:Table {id: id})
    RETURN t {.id, .catalog, .database, .name, .kind, .comment, .written_at, .renamed_to,
              dropped: t.dropped_at IS NOT NULL} AS t"""
_WRITERS = "MATCH (:Table {id: $id})<-[:WRITES]-(j) RETURN j.id AS id LIMIT $limit"
_JOBS = f"""UNWIND $ids AS id MATCH (j:Job {{id: id}}) WITH j, CASE WHEN {HAS_RUN} THEN j END AS run
    RETURN j {{.id, .kind, .name, .sql, .user, .retired_at, .problems, .problem_details,
              first_seen: run.first_seen, last_seen: run.last_seen,
              .runs, .failures, .last_failed_at, .last_error, .broken_at, .broken_reason,
              uses: [(j)<-[:USED_BY|WAS_USED_BY]-(c) | c.id],
              reads: [(j)<-[:READ_BY|WAS_READ_BY]-(t) | t.id], writes: [(j)-[:WRITES|WROTE]->(t) | t.id]}} AS j"""
_TABLE_DEFAULTS = dict.fromkeys(("catalog", "database", "comment"))
_JOB_DEFAULTS: Record = {"name": None, "broken_reason": None, "runs": 0, "failures": 0}


class Details(Protocol):
    """What is known of the nodes that a walk reached."""

    def dependents(self, label: str, nodes: Sequence[str]) -> Dependents: ...

    def links_behind(self, type: str, pairs: list[Row], limit: int) -> list[Row]:
        """Return the `source`, `target` and `properties` of the column edges or influences behind table edges.

        Each of `pairs` has a `target` table and its `sources`.
        """

    def columns_of(self, tables: list[str], limit: int) -> list[Row]:
        """Return a row with `table` and `column` for each column that the tables have."""

    def columns(self, ids: list[str]) -> list[Row]:
        """Return the same rows for those of the ids that are columns."""

    def tables(self, ids: list[str]) -> list[Record]: ...

    def writers(self, table: str, limit: int) -> list[str]: ...

    def jobs(self, ids: list[str]) -> list[Record]: ...


class StoredDetails:
    """What Neo4j holds today, and with `history` the retired edges too."""

    def __init__(self, read: ReadQuery, *, history: bool) -> None:
        self._read = read
        self._history = history

    def dependents(self, label: str, nodes: Sequence[str]) -> Dependents:
        return dependents(self._read, label, nodes)

    def links_behind(self, type: str, pairs: list[Row], limit: int) -> list[Row]:
        feeds, influences = ("FEEDS|FED", "INFLUENCES|INFLUENCED") if self._history else ("FEEDS", "INFLUENCES")
        way_in = {
            "column": f"(t)-[:HAS_COLUMN|HAD_COLUMN]->(n)<-[e:{feeds}]-(s)",
            "influence": f"(t)<-[e:{influences}]-(s) WITH *, t AS n",
        }
        query = f"""
            UNWIND $pairs AS pair MATCH (t:Table {{id: pair.target}}) MATCH {way_in[type]}
            WHERE [(s)<-[:HAS_COLUMN|HAD_COLUMN]-(owner) | owner.id][0] IN pair.sources
            RETURN s.id AS source, n.id AS target, properties(e) AS properties LIMIT $limit"""
        return self._read(query, pairs=pairs, limit=limit)

    def columns_of(self, tables: list[str], limit: int) -> list[Row]:
        return self._read(_COLUMNS_OF_TABLES, ids=tables, limit=limit)

    def columns(self, ids: list[str]) -> list[Row]:
        return self._read(_COLUMNS_BY_ID, ids=ids)

    def tables(self, ids: list[str]) -> list[Record]:
        return [plain(row["t"]) for row in self._read(_TABLES, ids=ids)]

    def writers(self, table: str, limit: int) -> list[str]:
        return [row["id"] for row in self._read(_WRITERS, id=table, limit=limit)]

    def jobs(self, ids: list[str]) -> list[Record]:
        return [plain(row["j"]) for row in self._read(_JOBS, ids=ids)]


class Subgraph:
    def __init__(self, details: Details, start: Start, walks: Sequence[Walk]) -> None:
        self._details = details
        self._start = start
        self._walks = walks
        self._reached = list(dict.fromkeys(node for walk in walks for node in walk.depths))
        self._links = [link for walk in walks for links in walk.links.values() for link in links]
        self._left_out: list[str] = []

    def answer(self, max_depth: int | None, *, detailed: bool) -> TraceAnswer:
        """`detailed` adds what a tree or a flowchart has no room for: jobs, and the columns of a table's trace."""
        self._left_out = [note for walk in self._walks for note in _unfollowed(walk, max_depth)]
        with_columns = detailed and not self._start.is_column
        links = self._links + (self._column_links() if with_columns else [])
        links = list({_identity(link): link for link in sorted(links, key=_identity)}.values())
        by_type = grouped(links, "type")
        leaves = self._dependents()
        jobs = self._jobs([use["job"] for use in leaves.used_by]) if detailed else []
        tables = self._tables(links, with_columns)
        walks = Walks(start=self._start.id)
        for walk in self._walks:
            walks[walk.direction] = _reached(walk)
        return {
            "trace": walks,
            "tables": tables,
            "table_edges": _edges(by_type["table"]),
            "column_edges": _edges(by_type["column"]),
            "influences": _edges(by_type["influence"]),
            "view_reads": _edges(by_type["view"]),
            "problems": [problem for job in jobs for problem in _take_problems(job)],
            "jobs": cast("list[JobRow]", jobs),
            "used_by": leaves.used_by,
            "queried_by": leaves.queried_by,
            "notify": [],
            "caveats": [left_out(note) for note in self._left_out],
        }

    def _dependents(self) -> Dependents:
        nodes = [node for walk in self._walks if walk.direction == "downstream" for node in walk.depths]
        if not nodes:
            return Dependents([], [], is_cut=False)
        found = self._details.dependents("Column" if self._start.is_column else "Table", nodes)
        if found.is_cut:
            self._left_out.append(
                f"Only {MAX_PER_NODE} jobs and readers of one node are shown, and {MAX_IN_ALL:,} of each in all."
            )
        return found

    def _capped(self, rows: list[Row], what: str) -> list[Record]:
        if len(rows) > MAX_DETAILS:
            self._left_out.append(f"Only the nearest {MAX_DETAILS:,} {what} are shown; trace a column for its own.")
        return rows[:MAX_DETAILS]

    def _column_links(self) -> list[Record]:
        """Return the column edges and influences behind the table edges that were followed."""
        sources = defaultdict(list)
        for link in self._links:
            sources[link["target"]].append(link["source"])
        pairs = [{"target": table, "sources": sources[table]} for table in self._reached if table in sources]
        return [
            edge_link(type, **row)
            for type, what in (("column", "column edges"), ("influence", "influences"))
            for row in self._capped(self._details.links_behind(type, pairs, MAX_DETAILS + 1), what)
        ]

    def _tables(self, links: list[Record], with_columns: bool) -> list[TableRow]:
        rows = self._capped(self._details.columns_of(self._reached, MAX_DETAILS + 1), "columns") if with_columns else []
        named = {link[end] for link in links for end in ("source", "target")} | {self._start.id}
        rows += self._details.columns(list(named - {row["column"]["id"] for row in rows}))
        columns = grouped(rows, "table")
        return [
            cast("TableRow", _TABLE_DEFAULTS | table | {"columns": _in_order(columns[table["id"]])})
            for table in self._details.tables(sorted({*self._reached, *columns}))
        ]

    def _jobs(self, users: list[str]) -> list[Record]:
        writers = self._details.writers(self._start.table, MAX_JOBS + 1)
        behind_links = [job for link in self._links for job in link["jobs"]] + users
        ids = list(dict.fromkeys(behind_links if self._start.is_column else writers + behind_links))
        if len(ids) > MAX_JOBS:
            self._left_out.append(f"Only the nearest {MAX_JOBS:,} jobs are shown.")
        return [
            _JOB_DEFAULTS | job | {key: sorted(job[key]) for key in ("reads", "writes", "uses")}
            for job in self._details.jobs(sorted(ids[:MAX_JOBS]))
        ]


def _identity(link: Record) -> tuple[str, str, str, bool]:
    """Return what tells links apart, since in a cycle both walks follow the same one."""
    return link["source"], link["target"], link["type"], "retired_at" in link


def _edges(links: list[Record]) -> list[EdgeRow]:
    return [cast("EdgeRow", {key: value for key, value in link.items() if key != "type"}) for link in links]


def _in_order(rows: list[Record]) -> list[Record]:
    columns = [row["column"] for row in rows]
    columns.sort(key=lambda column: (column["dropped"], column["position"] is None, column["position"], column["id"]))
    return [{key: column[key] for key in ("id", "name", "type", "comment", "dropped")} for column in columns]


def _take_problems(job: Record) -> list[ProblemRow]:
    problems = [problem_row(detail, job["writes"][0]) for detail in job.pop("problem_details")]
    return [] if "retired_at" in job else problems


def _reached(walk: Walk) -> list[Reached]:
    return [{"id": node, "depth": depth, "more": walk.more[node]} for node, depth in walk.depths.items()]


def _unfollowed(walk: Walk, max_depth: int | None) -> list[str]:
    too_deep = sum(count for node, count in walk.more.items() if walk.depths[node] == max_depth)
    reasons = {
        f"beyond --depth {max_depth}": too_deep,
        f"over the limit of {MAX_FAN_OUT} from one node or {MAX_EDGES:,} in all": walk.more.total() - too_deep,
    }
    return [
        f"Left out {walk.direction}: {counted(count, 'edge')} {reason}, and whatever lies further on."
        for reason, count in reasons.items()
        if count
    ]
