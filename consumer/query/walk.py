"""A breadth-first walk in one direction: one query a level, each node expanded once, so no path is enumerated."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, Protocol

from consumer.query.lookup import Start
from consumer.query.session import ReadQuery, Row, plain
from lineage_core.graph.traversal import reach
from lineage_core.report.rows import Record

MAX_EDGES = 2000
"""The most edges followed in each direction."""
MAX_FAN_OUT = 200
"""The most edges followed from one node, so that a hub cannot use up the whole walk."""

Direction = Literal["upstream", "downstream"]

_FED_COLUMNS = """COLLECT { MATCH (far)-[:HAS_COLUMN|HAD_COLUMN]->(fed)<-[e:%s]-()
    WHERE n.id IN e.via_columns RETURN DISTINCT fed.id }"""


def edge_link(type: str, source: str, target: str, properties: Row) -> Record:
    return {"source": source, "target": target, "type": type} | plain(properties)


@dataclass
class Walk:
    direction: Direction
    depths: dict[str, int]
    """Every node reached, nearest first, the start included."""
    links: defaultdict[str, list[Record]] = field(default_factory=lambda: defaultdict(list))
    """The links, by the node that they were followed from."""
    more: Counter[str] = field(default_factory=Counter)
    """How many of a node's links were not followed."""

    def far_end(self, link: Record) -> str:
        return str(link["source" if self.direction == "upstream" else "target"])


class Links(Protocol):
    """The links that lead one way from a level of tables, or from a level of columns.

    A row has a node's `id`, the `far_id` at the link's other end, and its `facts`. A node gives `MAX_FAN_OUT` at most.
    """

    def degrees(self, ids: list[str]) -> list[Row]:
        """Return each node's `id`, with how many `edges` it has and how many `jobs` name it."""

    def edges(self, ids: list[str], limit: int) -> list[Row]: ...

    def view_jobs(self, ids: list[str], limit: int) -> list[Row]:
        """Return a row for each job that names one of the views or view columns, with its target at the far end."""


class Walker:
    def __init__(self, links: Links, start: Start, direction: Direction) -> None:
        self._links = links
        self._start = start
        self._walk = Walk(direction, {start.id: 0})
        self._budget = MAX_EDGES
        self._open = {start.id}
        """The nodes that the walk may go on from."""
        self._filtered_tables: set[str] = set()
        """The tables whose jobs use a view's column and take no value from it."""
        # Past a view that was reached by an edge there is no need to look: its sources feed its readers.
        self._views = {start.id} if direction == "downstream" and start.kind == "view" else set()

    def walk(self, max_depth: int | None) -> Walk:
        self._walk.depths = reach([self._start.id], self._follow, max_depth=max_depth).depths
        self._count_links([node for node in self._open if self._walk.depths[node] == max_depth])
        self._walk.more = +self._walk.more
        return self._walk

    def _follow(self, level: list[str]) -> Iterator[tuple[str, str]]:
        """Record the links of a level and yield their ends. A column's walk ends at a table that it influences."""
        frontier = [node for node in level if node in self._open]
        self._count_links(frontier)
        links = self._edges(frontier) + self._view_readers(frontier)
        for link in sorted(links, key=lambda link: (link["source"], link["target"], "retired_at" in link)):
            near, far = link["target" if self._walk.direction == "upstream" else "source"], self._walk.far_end(link)
            self._walk.links[near].append(link)
            if link["type"] != "influence" and far not in self._filtered_tables:
                self._open.add(far)
            yield near, far

    def _count_links(self, frontier: list[str]) -> None:
        for row in self._links.degrees(frontier):
            self._walk.more[row["id"]] = row["edges"] + (row["jobs"] if row["id"] in self._views else 0)

    def _expand(self, ids: list[str], rows_of: Callable[[list[str], int], list[Row]]) -> list[Row]:
        rows = rows_of(ids, self._budget) if ids and self._budget > 0 else []
        self._budget -= len(rows)
        self._walk.more.subtract(row["id"] for row in rows)
        return rows

    def _edges(self, frontier: list[str]) -> list[Record]:
        links = []
        for row in self._expand(frontier, self._links.edges):
            ends = (row["far_id"], row["id"]) if self._walk.direction == "upstream" else (row["id"], row["far_id"])
            type = "influence" if "kinds" in row["facts"] else "column" if self._start.is_column else "table"
            links.append(edge_link(type, *ends, row["facts"]))
        return links

    def _view_readers(self, frontier: list[str]) -> list[Record]:
        by_pair = defaultdict(list)
        for row in self._expand([node for node in frontier if node in self._views], self._links.view_jobs):
            job = plain(row["facts"])
            if self._start.is_column and not job["columns"]:
                self._filtered_tables.add(row["far_id"])
            for target in job["columns"] or [row["far_id"]]:
                by_pair[row["id"], target].append(job)
        self._views.update(target for (_, target), jobs in by_pair.items() if jobs[0]["kind"] == "view")
        return [_view_link(view, target, jobs) for (view, target), jobs in by_pair.items()]


class StoredLinks:
    """The links that Neo4j holds today, and with `history` the retired ones too."""

    def __init__(self, read: ReadQuery, start: Start, direction: Direction, *, history: bool) -> None:
        self._read = read
        self._is_column = start.is_column
        self._direction = direction
        self._history = history
        self._label = "Column" if start.is_column else "Table"

    def degrees(self, ids: list[str]) -> list[Row]:
        """Read the counts that Neo4j keeps, so that a hub costs no more than a leaf."""
        query = f"""
            UNWIND $ids AS id MATCH (n:{self._label} {{id: id}})
            RETURN id, COUNT {{ (n){self._pattern()}() }} AS edges,
                   COUNT {{ (n)-[:{self._job_types()[0]}]->() }} AS jobs"""
        return self._read(query, ids=ids)

    def edges(self, ids: list[str], limit: int) -> list[Row]:
        return self._expand(ids, limit, self._pattern("e"), "properties(e) AS facts")

    def view_jobs(self, ids: list[str], limit: int) -> list[Row]:
        reads, writes = self._job_types()
        columns = _FED_COLUMNS % ("FEEDS|FED" if self._history else "FEEDS") if self._is_column else "[]"
        facts = f"""{{job: j.id, kind: far.kind, columns: {columns}, retired_at: j.retired_at,
                     current: type(w) = 'WRITES' AND NOT type(r) STARTS WITH 'WAS'}} AS facts"""
        return self._expand(ids, limit, f"-[r:{reads}]->(j)-[w:{writes}]->", facts)

    def _pattern(self, variable: str = "") -> str:
        types = ["FEEDS", "FED"] if self._history else ["FEEDS"]
        if self._direction == "upstream":
            return f"<-[{variable}:{'|'.join(types)}]-"
        if self._is_column:
            types += ["INFLUENCES", "INFLUENCED"] if self._history else ["INFLUENCES"]
        return f"-[{variable}:{'|'.join(types)}]->"

    def _job_types(self) -> tuple[str, str]:
        """Return the relationship types from a node to the jobs that name it, and from those to their targets."""
        named = "USED_BY" if self._is_column else "READ_BY"
        return (f"{named}|WAS_{named}", "WRITES|WROTE") if self._history else (named, "WRITES")

    def _expand(self, ids: list[str], limit: int, pattern: str, values: str) -> list[Row]:
        query = f"""
            UNWIND $ids AS id MATCH (n:{self._label} {{id: id}})
            CALL (n) {{ MATCH (n){pattern}(far) RETURN far.id AS far_id, {values} LIMIT $fan_out }}
            WITH * LIMIT $limit RETURN id, far_id, facts"""
        return self._read(query, ids=ids, fan_out=MAX_FAN_OUT, limit=limit)


def _view_link(view: str, target: str, jobs: list[Row]) -> Record:
    current = [job for job in jobs if job["current"]]
    link = {"source": view, "target": target, "type": "view"}
    retired = {} if current else {"retired_at": max(job.get("retired_at", "") for job in jobs)}
    return link | {"jobs": sorted({job["job"] for job in current or jobs})} | retired
