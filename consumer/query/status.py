"""What is broken, failing or overdue, and why."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from consumer.query.answers import Cause, Freshness, MissingSchema, StatusAnswer
from consumer.query.caveats import left_out, log_caveats
from consumer.query.coverage import StoredCoverage
from consumer.query.lookup import find_start, require_tables
from consumer.query.owners import status_audience
from consumer.query.session import ReadQuery, with_nulls
from consumer.query.summaries import optional_time
from consumer.query.troubles import Trouble, troubles
from consumer.query.workload import StoredWorkload
from consumer.text import short_name
from lineage_core.graph.traversal import one_by_one, reach
from lineage_core.model.states import Period, State, came_with_its_rows, overdue_at
from lineage_core.report.rows import iso_time

MAX_UPSTREAM = 20_000
_MISSING_SCHEMAS = 10

_EVERY_JOB = "MATCH (j:Job)"
_WRITERS = "UNWIND $tables AS table MATCH (:Table {id: table})<-[:WRITES]-(j)"
# It only narrows the search, and `overdue_at` decides.
_SILENT = """
    MATCH (j:Job) WHERE j.usual_interval_seconds * 1000 < $now - j.last_seen.epochMillis
    MATCH (j)-[:WRITES]->(t) WHERE t.dropped_at IS NULL
        AND j.usual_interval_seconds * 1000 < $now - t.written_at.epochMillis
    RETURN collect(DISTINCT t.id) AS ids"""


class _Pace(NamedTuple):
    """How often a table is written, going by the regular job that wrote it last."""

    is_dormant: bool
    written_at: int
    interval: int
    is_overdue: bool


def status(read: ReadQuery, name: str | None, *, limit: int) -> StatusAnswer:
    """Look at the whole graph, or at one table and everything upstream. Each list holds at most `limit` entries."""
    require_tables(read)
    coverage = StoredCoverage(read)
    now = coverage.newest_time() or 0
    start = None if name is None else find_start(read, name).table
    tables = _Tables(StoredWorkload(read, Period(now), with_days=True))
    if start is None:
        upstream, overdue = None, tables.overdue(read(_SILENT, now=now)[0]["ids"])
    else:
        upstream = tables.upstream([start], past_fresh_tables=True)
        overdue = tables.overdue(upstream)
    found = troubles(read, tables.workload, None if upstream is None else set(upstream))
    tables.note(found)
    tables.upstream(overdue[:limit], past_fresh_tables=False)
    broken, failing = ([one.job for one in found if one.job["state"] == state] for state in ("broken", "failing"))
    total, resolved = _counts(read, upstream)

    caveats = log_caveats(coverage, upstream, short_name(start) if start else "any table")
    for what, count in (("broken jobs", len(broken)), ("failing jobs", len(failing)), ("overdue tables", len(overdue))):
        if count > limit:
            caveats.append(
                left_out(f"Of {count:,} {what}, the worst {limit:,} are listed. Name a table to see its own.")
            )
    if tables.is_cut:
        caveats.append(left_out(f"Only the nearest {MAX_UPSTREAM:,} tables upstream were searched for a cause."))
    answer: StatusAnswer = {
        "as_of": iso_time(now) if now else None,
        "table": None if start is None else tables.freshness(start, past_fresh_tables=True),
        "broken": broken[:limit],
        "failing": failing[:limit],
        "overdue": [tables.freshness(table, past_fresh_tables=table == start) for table in overdue[:limit]],
        "broken_count": len(broken),
        "failing_count": len(failing),
        "overdue_count": len(overdue),
        "jobs": total,
        "resolved_jobs": resolved,
        "resolved_share": round(resolved / total, 4) if total else None,
        "missing_schemas": _missing_schemas(read, upstream),
        "notify": [],
        "caveats": caveats,
    }
    return {**answer, **status_audience(read, answer)}


class _Tables:
    """How fresh tables are, and why they are not."""

    def __init__(self, workload: StoredWorkload) -> None:
        self.workload = workload
        self.is_cut = False
        self._paces: dict[str, _Pace | None] = {}
        self._sources: dict[str, list[str]] = {}
        self._at_fault: dict[str, Trouble] = {}

    def note(self, found: Sequence[Trouble]) -> None:
        """Keep for each table the trouble that best explains it. What was written since is explained by none."""
        for one in sorted(found, key=lambda one: (not one.job["dormant"], one.last_start)):
            table = self.workload.table(one.target)
            if not one.job["dormant"] or one.last_start >= ((table and table.written_at) or 0):
                self._at_fault[one.target] = one

    def overdue(self, keys: Collection[str]) -> list[str]:
        """Pick the overdue tables: first those whose job is active, and of these the stalest."""
        self.workload.load(keys)
        paces = ((self._pace(key), key) for key in keys)
        return [key for _, key in sorted((pace, key) for pace, key in paces if pace and pace.is_overdue)]

    def upstream(self, starts: Sequence[str], *, past_fresh_tables: bool) -> list[str]:
        """Load the tables that may explain why these are stale, a level at a time, and list them nearest first."""

        def sources(level: list[str]) -> Iterator[tuple[str, str]]:
            self.workload.load({source for key in level for source in self._sources_of(key)})
            return ((key, source) for key in level for source in self._suspects(key, past_fresh_tables))

        self.workload.load(starts)
        found = reach(starts, sources, limit=MAX_UPSTREAM)
        self.is_cut |= found.is_cut
        return list(found.depths)

    def freshness(self, key: str, *, past_fresh_tables: bool) -> Freshness:
        table, pace = self.workload.table(key), self._pace(key)
        return {
            "id": key,
            "written_at": optional_time(table.written_at if table else None),
            "usual_interval_seconds": pace and round(pace.interval / 1000),
            "overdue": self._is_overdue(key),
            "dormant": pace is not None and pace.is_dormant,
            "cause": self._cause(key, past_fresh_tables),
        }

    def _cause(self, start: str, past_fresh_tables: bool) -> Cause | None:
        """Find the broken or failing job farthest upstream, else the overdue table farthest upstream."""
        found = reach([start], one_by_one(lambda key: self._suspects(key, past_fresh_tables)))
        faults = [key for key in found.depths if key in self._at_fault]
        # A job that has given up explains only its own table's staleness.
        suspects = [key for key in faults if not self._at_fault[key].job["dormant"]]
        suspects = suspects or [key for key in faults if key == start or self._is_overdue(key)]
        if suspects:
            return {"path": found.path(suspects[-1]), "job": self._at_fault[suspects[-1]].job}
        stale = [key for key in found.depths if self._is_overdue(key)]
        return {"path": found.path(stale[-1]), "job": None} if stale else None

    def _suspects(self, key: str, past_fresh_tables: bool) -> list[str]:
        """List the table's sources that may be why it is stale.

        A table that is written on time does not explain why one after it is not. It can still hold old data,
        so the search goes past it when the question is about one table.
        """
        return [
            source
            for source in self._sources_of(key)
            if self.workload.table(source) is not None
            and (
                past_fresh_tables or self._pace(source) is None or self._is_overdue(source) or source in self._at_fault
            )
        ]

    def _sources_of(self, key: str) -> list[str]:
        if key not in self._sources:
            writers = self.workload.writers(key)
            jobs = [one for one, state in writers if state is State.ACTIVE] or [one for one, _ in writers]
            self._sources[key] = sorted({source for one in jobs for source in one.sources})
        return self._sources[key]

    def _is_overdue(self, key: str) -> bool:
        pace = self._pace(key)
        return pace is not None and pace.is_overdue

    def _pace(self, key: str) -> _Pace | None:
        if key not in self._paces:
            self._paces[key] = self._find_pace(key)
        return self._paces[key]

    def _find_pace(self, key: str) -> _Pace | None:
        table = self.workload.table(key)
        if table is None or table.written_at is None:
            return None
        regular = [
            (state is State.ACTIVE, one.job.last_seen, due, one.job.usual_interval or 0)
            for one, state in self.workload.writers(key)
            if state is not State.STOPPED and one.job.retired_at is None and not came_with_its_rows(one.job, table)
            if (due := overdue_at(one.job, table.written_at)) is not None
        ]
        if not regular:
            return None
        is_active, _, due, interval = max(regular)
        return _Pace(
            not is_active, table.written_at, interval, table.dropped_at is None and self.workload.period.now > due
        )


def _counts(read: ReadQuery, tables: list[str] | None) -> tuple[int, int]:
    """Count the current jobs that write the tables, or any table, and those of them that are fully resolved."""
    query = f"{_match(tables)} WHERE j.retired_at IS NULL RETURN count(j) AS jobs, count(j.incomplete) AS incomplete"
    if tables is None:  # Neo4j keeps the first count, and the second has an index
        query = """RETURN COUNT { ()-[:WRITES]->() } AS jobs, COUNT { (:Job {incomplete: true}) } AS incomplete"""
    [row] = read(query, tables=tables)
    return row["jobs"], row["jobs"] - row["incomplete"]


def _missing_schemas(read: ReadQuery, tables: list[str] | None) -> list[MissingSchema]:
    query = f"""{_match(tables)} WHERE j.incomplete = true UNWIND j.missing AS missing
        RETURN missing AS table, count(*) AS jobs ORDER BY jobs DESC, table LIMIT $limit"""
    return [with_nulls(row) for row in read(query, limit=_MISSING_SCHEMAS, tables=tables)]


def _match(tables: list[str] | None) -> str:
    return _EVERY_JOB if tables is None else _WRITERS
