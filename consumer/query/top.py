"""The tables that cost the most to write, are queried the most, or have the most made from them."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nsmallest
from typing import Literal

from consumer.query.answers import Caveat, Costs, Dated
from consumer.query.caveats import log_caveats, query_caveats, watch_caveats
from consumer.query.costs import TableCosts, period_caveats
from consumer.query.coverage import StoredCoverage
from consumer.query.lookup import require_tables
from consumer.query.session import ReadQuery
from consumer.query.summaries import dated
from consumer.store import annotations
from consumer.store.paging import pages
from lineage_core.graph.traversal import reach, reach_counts

Ranking = Literal["cpu", "queries", "downstream"]

_PAGE = 200
# A job's node sums all its kept days, which is no less than the period's share.
_MOST_POSSIBLE = """
    MATCH (j:Job)-[:WRITES|WROTE]->(t:Table)
    WHERE j.last_seen.epochMillis > $since AND coalesce(j.cpu_seconds, j.seconds) IS NOT NULL AND t.renamed_to IS NULL
    WITH t, sum(j.cpu_seconds) AS cpu, count(j.cpu_seconds) AS measured, sum(j.seconds) AS seconds
    RETURN collect([CASE WHEN measured > 0 THEN cpu ELSE -1 END, seconds, t.id]) AS rows"""
_SOURCES = "MATCH (t:Table) WHERE EXISTS { (t)-[:FEEDS|READ_BY]->() } RETURN collect(t.id) AS ids"
# No FEEDS edge leaves a view, since edges look through it.
_DOWNSTREAM = """
    UNWIND $ids AS id MATCH (t:Table {id: id})
    RETURN collect([id, t.dropped_at IS NOT NULL, COLLECT {
        MATCH (t)-[:FEEDS]->(next) RETURN next.id
        UNION MATCH (t {kind: 'view'})-[:READ_BY]->()-[:WRITES]->(next) RETURN next.id }]) AS rows"""


class RankedTable(Costs):
    id: str
    queries: int | None
    readers: int | None
    """Both are null if queries are not tracked."""
    downstream: int
    """How many tables, views and exports are made from it, directly or through others."""
    owners: list[str]


class TopAnswer(Dated):
    by: Ranking
    tables: list[RankedTable]
    """The highest first. A table with nothing to rank it by is left out."""
    caveats: list[Caveat]


def top(read: ReadQuery, by: Ranking, age: int, *, limit: int) -> TopAnswer:
    """Rank tables over the last `age` milliseconds before the graph's newest event."""
    require_tables(read)
    coverage = StoredCoverage(read)
    now = coverage.newest_time()
    since = (now or 0) - age
    usage, is_tracked = coverage.queries.table_usage(since), bool(coverage.queries.watched())
    if by == "downstream":
        downstream = _downstream(read, read(_SOURCES)[0]["ids"])
        ids = _highest({table: (count,) for table, count in downstream.items() if count}, limit)
    else:
        ids = _highest(usage, limit) if by == "queries" else list(dearest(read, since, limit))
        downstream = _downstream(read, ids)
    costs, owners = TableCosts(read, ids, since), annotations.load(read.tx)
    caveats = log_caveats(coverage, ids, "any table", since) + watch_caveats(coverage, "any table", since)
    return {
        "by": by,
        **dated(since, now),
        "tables": [
            {
                "id": table,
                **costs.of(table),
                "queries": usage.get(table, (0, 0))[0] if is_tracked else None,
                "readers": usage.get(table, (0, 0))[1] if is_tracked else None,
                "downstream": downstream.get(table, 0),
                "owners": owners.owners_of(table),
            }
            for table in ids
        ],
        "caveats": [*caveats, *query_caveats(coverage, ids, since), *period_caveats(age)],
    }


def dearest(read: ReadQuery, since: int, limit: int) -> dict[str, Costs]:
    """Find the tables that took the most CPU to write, and after them those of which only the time is known."""
    candidates = sorted(read(_MOST_POSSIBLE, since=since)[0]["rows"], reverse=True)
    found: dict[str, Costs] = {}
    best: list[str] = []
    for rows in pages(candidates, _PAGE):
        if len(best) == limit and tuple(rows[0][:2]) < _rank(found[best[-1]]):
            break
        page = [table for _, _, table in rows]
        costs = TableCosts(read, page, since)
        found |= {table: costs.of(table) for table in page}
        best = _highest({table: _rank(found[table]) for table in (*best, *page)}, limit)
    return {table: found[table] for table in best if _rank(found[table]) > (-1, -1)}


def _rank(costs: Costs) -> tuple[float, ...]:
    return tuple(-1 if figure is None else figure for figure in (costs["cpu_seconds"], costs["seconds"]))


def _highest(figures: Mapping[str, Sequence[float]], limit: int) -> list[str]:
    return nsmallest(limit, figures, key=lambda table: ([-figure for figure in figures[table]], table))


def _downstream(read: ReadQuery, starts: Sequence[str]) -> dict[str, int]:
    """Count what is made from each of these tables that exists. A dropped one in between still passes it on."""
    graph: dict[str, list[str]] = {}
    live: set[str] = set()

    def made_from(level: list[str]) -> Iterator[tuple[str, str]]:
        for table, is_dropped, others in (row for page in read.each(_DOWNSTREAM, level) for row in page["rows"]):
            graph[table] = others
            live.update(() if is_dropped else [table])
            yield from ((table, other) for other in others)

    reach(starts, made_from)
    counts = reach_counts(graph, live)
    return {table: counts[table] for table in starts if table in live}
