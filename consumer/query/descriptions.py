"""What a graph says about each of its tables and columns. `describe` and exported pages both show this."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NotRequired, cast

from typing_extensions import TypedDict

from consumer.query.answers import ReaderSummary, Use
from consumer.query.summaries import reader_summary
from lineage_core.graph.readers.records import Link, ReaderKey
from lineage_core.model.lineage import Kind
from lineage_core.model.names import column_id
from lineage_core.model.records import Job
from lineage_core.model.states import is_failing
from lineage_core.report.current import formulas_of
from lineage_core.report.rows import Graph, Record, grouped
from lineage_core.resolution.resolver import Resolver


class Neighbour(TypedDict):
    """The far end of an edge. A key is left out where it does not apply."""

    id: str
    kind: NotRequired[str]
    kinds: NotRequired[list[str]]
    """How it chooses rows, such as `filter` or `join`."""
    guessed: NotRequired[bool]
    via: NotRequired[list[str]]
    via_columns: NotRequired[list[str]]
    retired_at: NotRequired[str]
    only_chooses_rows: NotRequired[bool]
    """No value passes between the two tables."""


class Formula(TypedDict):
    """One way in which a column is computed."""

    expression: str | None
    """Null for a plain copy."""
    jobs: list[str]
    sources: list[Neighbour]
    rows_of: list[str]
    """If no column's values go into it, as with `count(*)`, the tables that its jobs read."""


class Writer(TypedDict):
    id: str
    kind: str
    name: str | None
    sql: str
    steps: NotRequired[list[str]]
    """The statements that fill its scratch tables before `sql` runs."""
    problems: list[str]
    runs: int
    failures: int
    failing: NotRequired[bool]
    broken_reason: str | None
    user: NotRequired[str]
    last_seen: NotRequired[str]
    retired_at: NotRequired[str]
    last_failed_at: NotRequired[str]
    last_error: NotRequired[str]


class Reading(ReaderSummary):
    """A reader's queries of one table or column."""

    queries: int | None
    """On the days of the period. Null if they were counted before counts were kept by day."""
    all_queries: int
    named: bool
    """False if only a `*` brought the column."""
    via: list[str]


class Description(TypedDict):
    comes_from: list[Neighbour]
    feeds: list[Neighbour]
    formulas: list[Formula]
    """Empty for a table."""
    chooses_rows_of: list[Neighbour]
    """The tables whose rows a column filters, joins or groups."""
    rows_chosen_by: list[Neighbour]
    """The columns that do so for a table."""
    written_by: list[Writer]
    """The current jobs first, and of these the latest."""
    used_by: list[Use]
    queried_by: list[Reading]
    """The latest first."""


def job_details(job: Job, target: str, resolver: Resolver) -> Record:
    """Return the keys that a job's row needs for a description: an edge keeps only one of its jobs' formulas."""
    expressions: dict[str, dict[str, list[str]]] = {}
    for key, edge in job.lineage.edge_properties.items():
        if key.target_column and key.source_column:
            text = "" if edge.kind is Kind.IDENTITY else edge.expression
            sources = expressions.setdefault(column_id(target, key.target_column), {}).setdefault(text, [])
            sources.append(column_id(key.source, key.source_column))
    return {
        "expressions": expressions,
        "formulas": formulas_of(job, target),
        "steps": [one.masked for stored in job.lineage.statements[:-1] for one in resolver.read(stored.sql)],
        "failing": is_failing(job),
    }


def reading_row(source: str, reader: ReaderKey, link: Link, since: int, now: int) -> Record:
    """Return an entry for a graph's `queried_by`."""
    return {
        "source": source,
        **reader_summary(reader, link.last_seen),
        "queries": link.queries_between(since, now),
        "all_queries": link.queries,
        "named": link.access.named,
        "via": sorted(link.access.via),
    }


class Descriptions:
    """Describes the nodes of a graph that has `view_reads`. Its jobs may have the keys of `job_details`."""

    def __init__(self, graph: Graph) -> None:
        self._table_of: dict[str, str] = {
            node["id"]: table["id"] for table in graph["tables"] for node in (table, *table["columns"])
        }
        flows = [*graph["table_edges"], *graph["column_edges"]]
        self._into, self._out_of = grouped(flows, "target"), grouped(flows, "source")
        influences = list(graph["influences"])
        self._chosen_by = grouped(influences, "target")
        for link in graph["view_reads"]:
            if self._is_column(link["source"]) and not self._is_column(link["target"]):
                influences.append(link)
            else:
                self._out_of[link["source"]].append(link)
        self._chooses = grouped(influences, "source")
        self._writers = defaultdict[str, list[Record]](list)
        jobs = sorted(graph["jobs"], key=lambda job: ("retired_at" not in job, job.get("last_seen", "")), reverse=True)
        for job in jobs:
            self._writers[job["writes"][0]].append(job)
        self._used_by = grouped(graph["used_by"] if "used_by" in graph else self._uses(jobs), "source")
        latest_first = sorted(graph.get("queried_by", ()), key=lambda row: row["last_seen"], reverse=True)
        self._queried_by = grouped(latest_first, "source")

    def of(self, node: str) -> Description:
        writers = self._writers[self._table_of[node]]
        formulas = self._formulas(node, writers) if self._is_column(node) else []
        computing = {job for formula in formulas for job in formula["jobs"]}
        return {
            "comes_from": _neighbours(self._into[node], "source"),
            "feeds": _neighbours(self._out_of[node], "target"),
            "formulas": formulas,
            "chooses_rows_of": _neighbours(self._chooses[node], "target"),
            "rows_chosen_by": _neighbours(
                (edge for edge in self._chosen_by[node] if self._table_of.get(edge["source"]) != node), "source"
            ),
            "written_by": [_writer(job) for job in writers if job["id"] in computing or not computing],
            "used_by": self._used_by[node],
            "queried_by": [
                cast("Reading", {key: value for key, value in row.items() if key != "source"})
                for row in self._queried_by[node]
            ],
        }

    def _is_column(self, node: str) -> bool:
        return self._table_of.get(node, node) != node

    def _formulas(self, column: str, writers: list[Record]) -> list[Formula]:
        edges = self._into[column]
        jobs, sources, rows_of = (defaultdict[str, dict[str, None]](dict) for _ in range(3))
        for job in (job for job in writers if "retired_at" not in job):
            for text, ids in job.get("expressions", {}).get(column, {}).items():
                jobs[text][job["id"]] = None
                sources[text] |= dict.fromkeys(ids)
            if text := job.get("formulas", {}).get(column):
                jobs[text][job["id"]] = None
                rows_of[text] |= dict.fromkeys(job["reads"])
        explained = {source for ids in sources.values() for source in ids}
        for edge in edges:
            if edge["source"] not in explained or "retired_at" in edge:
                text = "" if edge["kind"] == "identity" else edge.get("expression", "")
                jobs[text] |= dict.fromkeys(edge.get("jobs", ()))
                sources[text][edge["source"]] = None
        return [
            {
                "expression": text or None,
                "jobs": list(jobs[text]),
                "sources": _neighbours((edge for edge in edges if edge["source"] in sources[text]), "source"),
                "rows_of": list(rows_of[text]),
            }
            for text in jobs
        ]

    def _uses(self, jobs: list[Record]) -> Iterator[Use]:
        """List the jobs that name each node. To list a table's columns in an INSERT is no use of that table."""
        for job in jobs:
            tables = {self._table_of.get(column, column) for column in job["uses"]}
            tables -= set() if job["kind"] in ("update", "delete") else set(job["writes"])
            for node in {*job["reads"], *job["uses"], *tables}:
                yield use_of(job, node, job["broken_reason"])


def use_of(job: Record, node: str, broken_reason: str | None) -> Use:
    return {
        "source": node,
        "job": job["id"],
        "kind": job["kind"],
        "name": job["name"],
        "user": job.get("user"),
        "last_seen": job.get("last_seen"),
        "writes": job["writes"],
        "broken_reason": broken_reason,
    }


def _neighbours(edges: Iterable[Record], end: str) -> list[Neighbour]:
    found: dict[str, Record] = {}
    for edge in sorted(edges, key=lambda edge: (edge[end], "retired_at" in edge)):
        facts = {**edge, "id": edge[end], "only_chooses_rows": edge.get("direct") is False}
        found.setdefault(edge[end], {key: facts[key] for key in Neighbour.__annotations__ if facts.get(key)})
    return cast("list[Neighbour]", list(found.values()))


def _writer(job: Record) -> Writer:
    return cast("Writer", {key: job[key] for key in Writer.__annotations__ if key in job})
