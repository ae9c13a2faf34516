"""`trace` as of an earlier time. It walks as a trace does today, over tables made again from their versions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from consumer.query.answers import Caveat, TraceAnswer
from consumer.query.caveats import log_caveats, named, spelt
from consumer.query.descriptions import job_details, use_of
from consumer.query.lookup import Start, find_start
from consumer.query.past import Past, history_unknown
from consumer.query.session import ReadQuery, Row
from consumer.query.subgraph import Subgraph
from consumer.query.trace import Trace
from consumer.query.uses import MAX_IN_ALL, Dependents
from consumer.query.walk import MAX_FAN_OUT, Direction, Walker
from consumer.text import short_name
from lineage_core.graph.past.graph_at import GraphAt
from lineage_core.model.options import Options
from lineage_core.report.current import report
from lineage_core.report.rows import Graph, Record, iso_time
from lineage_core.resolution.resolver import Resolver

_LISTS = {"table": "table_edges", "column": "column_edges", "influence": "influences"}
_Ends = defaultdict[tuple[str, str], list[Record]]


def trace_as_of(
    read: ReadQuery, name: str, directions: Sequence[Direction], as_of: str, *, depth: int | None, detailed: bool
) -> Trace:
    """Trace the edges, formulas and jobs of that time. Readers are left out."""
    past = Past(read)
    time, start = past.time(as_of), find_start(read, name)
    graph = _PastGraph(past, time, start)
    table = graph.table_rows[start.table]
    start = start._replace(kind=table["kind"], renamed_to=table.get("renamed_to"), dropped=table["dropped"])
    walks = [Walker(_PastLinks(graph, start, way), start, way).walk(depth) for way in directions]
    answer = Subgraph(graph, start, walks).answer(depth, detailed=detailed)
    tables = [table["id"] for table in answer["tables"]]
    caveats = past.caveats(time, f"the lineage of {short_name(start.table)} before then may be incomplete")
    if not caveats and not graph.existed(start):
        caveats.append(history_unknown(f"{short_name(start.id)} is not known to have existed at {spelt(time)}."))
    caveats += _unresolved(graph, tables) + log_caveats(past.coverage, tables, short_name(start.table))
    answer["as_of"], answer["caveats"] = iso_time(time), answer["caveats"] + caveats
    return Trace(start, walks, answer, set(directions if caveats else ()), partial(graph.for_page, answer))


def _unresolved(graph: "_PastGraph", tables: Iterable[str]) -> list[Caveat]:
    doubtful = [key for key in tables if any(job["problems"] for job in graph.jobs_into[key])]
    message = f"A job that wrote {named(doubtful)} at that time could not be fully resolved."
    return [{"code": "unresolved_job", "message": message}] if doubtful else []


class _PastGraph:
    """The rows of the tables that have been loaded so far. It is the `Details` of a trace."""

    def __init__(self, past: Past, time: int, start: Start) -> None:
        self._past, self._time = past, time
        self._at = GraphAt(past.store, past.clusters, time)
        self._led_from: set[str] = set()
        self._job_rows: dict[str, Record] = {}
        self._column_rows: dict[str, Record] = {}
        self.table_rows: dict[str, Record] = {}
        self.owners = {start.id: start.table}
        """The table of each node."""
        self.into: _Ends = defaultdict(list)
        self.out_of: _Ends = defaultdict(list)
        """The edges, by their type and the node at that end."""
        self.jobs_into: defaultdict[str, list[Record]] = defaultdict(list)
        self.jobs_naming: defaultdict[str, list[Record]] = defaultdict(list)
        self.load([start.table])

    def existed(self, start: Start) -> bool:
        if start.is_column:
            return start.id in self._column_rows or bool(self.jobs_naming[start.id])
        return start.kind != "unknown" or bool(self.jobs_naming[start.id] or self.jobs_into[start.id])

    def load(self, tables: Collection[str]) -> None:
        """Load the tables with all that led into them."""
        new = sorted(set(tables) - self.table_rows.keys())
        self._at.load(new)
        for table in filter(None, map(self._at.then.table, new)):
            incoming = self._at.then.incoming(table.key)
            rows: Graph = report([(table, incoming)])
            (row,) = rows["tables"]
            self.table_rows[table.key] = row | ({"renamed_to": table.renamed_to} if table.renamed_to else {})
            for position, column in enumerate(row["columns"]):
                self._column_rows[column["id"]] = column | {"position": position, "dropped": False}
                self.owners[column["id"]] = table.key
            self.owners |= self._at.named_nodes(table.key)
            for type, name in _LISTS.items():
                for edge in rows[name]:
                    self.into[type, edge["target"]].append(edge)
                    self.out_of[type, edge["source"]].append(edge)
            for job_row in rows["jobs"]:
                job = incoming.jobs[job_row["id"]]
                times = {"first_seen": iso_time(job.first_seen), "last_seen": iso_time(job.last_seen)}
                details = [f"{code.value}: {message}" for code, message in job.lineage.problems]
                known = {**job_row, **(times if job.logged else {}), **({"user": job.user} if job.user else {})}
                self._job_rows[job.id] = known | {"problem_details": details}
                self.jobs_into[table.key].append(known)
                for node in (*job_row["reads"], *job_row["uses"]):
                    self.jobs_naming[node].append(known)

    def load_targets(self, nodes: Iterable[str]) -> None:
        """Load every table that may have been written from one of the nodes."""
        new = sorted({self.owners[node] for node in nodes} - self._led_from)
        self._led_from.update(new)
        self.load([*new, *(row["target"] for row in self._past.led_to(new, self._time))])

    def dependents(self, label: str, nodes: Sequence[str]) -> Dependents:
        nodes = [node for node in nodes if (self.owners[node] == node) == (label == "Table")]
        uses = [use_of(job, node, broken_reason=None) for node in nodes for job in self._users(node)]
        uses.sort(key=lambda use: (use["source"], use["writes"], use["job"]))
        return Dependents(uses[:MAX_IN_ALL], [], len(uses) > MAX_IN_ALL)

    def _users(self, node: str) -> Iterable[Record]:
        own = (job for job in self.jobs_into[node] if job["kind"] in ("update", "delete"))
        naming = (job for job in own if any(self.owners[used] == node for used in job["uses"]))
        return {job["id"]: job for job in (*self.jobs_naming[node], *naming)}.values()

    def links_behind(self, type: str, pairs: list[Row], limit: int) -> list[Row]:
        rows = (
            {"source": edge["source"], "target": node, "properties": _facts(edge)}
            for pair in pairs
            for node in self._ends(type, pair["target"])
            for edge in self.into[type, node]
            if self.owners[edge["source"]] in pair["sources"]
        )
        return list(islice(rows, limit))

    def _ends(self, type: str, table: str) -> list[str]:
        return [table] if type == "influence" else [column["id"] for column in self.table_rows[table]["columns"]]

    def columns_of(self, tables: list[str], limit: int) -> list[Row]:
        self.load(tables)
        return self.columns([column["id"] for key in tables for column in self.table_rows[key]["columns"]][:limit])

    def columns(self, ids: list[str]) -> list[Row]:
        self.load([self.owners[node] for node in ids])
        unknown = {"type": None, "comment": None, "position": None, "dropped": False}
        return [
            {"table": table, "column": self._column_rows.get(node) or {"id": node, "name": name, **unknown}}
            for node in ids
            if (table := self.owners[node]) != node and (name := node.removeprefix(f"{table}.").strip("`"))
        ]

    def tables(self, ids: list[str]) -> list[Record]:
        self.load([self.owners[node] for node in ids])
        return [self.table_rows[key] for key in ids if key in self.table_rows]

    def writers(self, table: str, limit: int) -> list[str]:
        return [job["id"] for job in self.jobs_into[table][:limit]]

    def jobs(self, ids: list[str]) -> list[Record]:
        return [dict(self._job_rows[job_id]) for job_id in ids]

    def for_page(self, answer: TraceAnswer) -> Graph:
        """Return the tables whole, with the views that the edges pass through, their jobs and every edge between."""
        passed = {view for edge in answer["table_edges"] + answer["column_edges"] for view in edge["via"]}
        self.load(passed)
        tables = {key: self.table_rows[key] for key in sorted(passed) if self.table_rows[key]["kind"] == "view"}
        for table in answer["tables"]:
            columns = {column["id"]: column for column in self.table_rows[table["id"]]["columns"] + table["columns"]}
            tables[table["id"]] = {**table, "columns": list(columns.values())}
        nodes = {*tables, *(column["id"] for table in tables.values() for column in table["columns"])}
        edges = {
            name: [edge for node in sorted(nodes) for edge in self.into[type, node] if edge["source"] in nodes]
            for type, name in _LISTS.items()
        }
        resolver = Resolver(Options())
        jobs = [
            job | job_details(self._at.then.incoming(key).jobs[job["id"]], key, resolver)
            for key in tables
            for job in self.jobs_into[key]
        ]
        facts: Record = {key: value for key, value in answer.items() if key not in ("view_reads", "used_by")}
        return {**facts, **edges, "tables": list(tables.values()), "jobs": jobs}


class _PastLinks:
    """The `Links` of a `_PastGraph` in one direction."""

    def __init__(self, graph: _PastGraph, start: Start, direction: Direction) -> None:
        self._graph, self._is_column, self._is_upstream = graph, start.is_column, direction == "upstream"
        self._types = ["column" if start.is_column else "table"]
        self._types += ["influence"] if start.is_column and not self._is_upstream else []

    def degrees(self, ids: list[str]) -> list[Row]:
        graph = self._graph
        if self._is_upstream:
            graph.load([graph.owners[node] for node in ids])
        else:
            graph.load_targets(ids)
        return [{"id": node, "edges": len(self._edges(node)), "jobs": len(graph.jobs_naming[node])} for node in ids]

    def edges(self, ids: list[str], limit: int) -> list[Row]:
        far = "source" if self._is_upstream else "target"
        rows = (
            {"id": node, "far_id": edge[far], "facts": _facts(edge)}
            for node in ids
            for edge in self._edges(node)[:MAX_FAN_OUT]
        )
        return list(islice(rows, limit))

    def view_jobs(self, ids: list[str], limit: int) -> list[Row]:
        return list(islice((row for node in ids for row in islice(self._view_jobs(node), MAX_FAN_OUT)), limit))

    def _view_jobs(self, node: str) -> Iterator[Row]:
        graph = self._graph
        for job in graph.jobs_naming[node]:
            target = graph.table_rows[job["writes"][0]]
            edges = (edge for column in target["columns"] for edge in graph.into["column", column["id"]])
            columns = sorted({edge["target"] for edge in edges if self._is_column and node in edge["via_columns"]})
            facts = {"job": job["id"], "kind": target["kind"], "columns": columns, "current": True}
            yield {"id": node, "far_id": target["id"], "facts": facts}

    def _edges(self, node: str) -> list[Record]:
        ends = self._graph.into if self._is_upstream else self._graph.out_of
        return [edge for type in self._types for edge in ends[type, node]]


def _facts(edge: Record) -> Row:
    return {key: value for key, value in edge.items() if key not in ("source", "target")}
