"""What a graph knows about its own gaps. `caveats.py` puts that into words."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from consumer.query.session import ReadQuery
from consumer.store import copies, markers, progress, rebuild, recorded
from consumer.store.progress import Progress
from consumer.store.readers import StoredQueries
from consumer.store.rebuild import Unfinished
from consumer.store.schema import state_value
from lineage_core.analysis import Analysis
from lineage_core.graph.readers.records import QueryHistory
from lineage_core.model.markers import Marker
from lineage_core.model.states import expected_until

Role = Literal["reads", "writes"]

_JOBS = {"reads": "(t)-[:READ_BY|WAS_READ_BY]->(j)", "writes": "(t)<-[:WRITES|WROTE]-(j)"}
_UNKNOWN = """
    MATCH (t:Table {kind: 'unknown'}) WHERE t.dropped_at IS NULL AND t.written_at IS NULL AND t.catalog IS NOT NULL
    RETURN collect([t.id, t.catalog, t.database]) AS tables"""


class IncompleteJob(NamedTuple):
    table: str
    """The table that was asked about."""
    target: str
    id: str
    is_retired: bool
    code: str
    problem: str
    """The code and message of its first problem. Both are empty if all that it lacks is its uses."""


class UnknownTable(NamedTuple):
    id: str
    catalog: str
    database: str


class Coverage(Protocol):
    @property
    def queries(self) -> QueryHistory | None: ...

    def newest_time(self) -> int | None:
        """Return the time of the newest logged event, queries included."""

    def notes(self, prefix: str, tables: Collection[str] | None) -> list[Marker]:
        """List the notes of one sort, as on unreadable statements, that name one of the tables, or any table."""

    def incomplete_jobs(self, tables: Sequence[str], role: Role) -> Iterator[IncompleteJob]:
        """Yield the jobs that read or write one of the tables, may run again, and have a problem or unknown uses."""

    def unknown_tables(self) -> list[UnknownTable]:
        """List the names that SQL has read, and of which it is not known whether they are tables or views."""

    def built_in_catalogs(self) -> Collection[str]: ...

    def lost_at(self) -> int | None:
        """When Kafka was last found to have deleted unread records."""

    def upgraded_at(self) -> int | None:
        """Return the time up to which an older release read the log, or None if none did."""

    def consumers(self) -> list[Progress]: ...

    def unfinished(self) -> Unfinished: ...


class StoredCoverage:
    """The coverage of the graph in Neo4j."""

    def __init__(self, read: ReadQuery) -> None:
        self._read = read
        self.queries = StoredQueries(read.tx)

    def newest_time(self) -> int | None:
        times = [state_value(self._read.tx, "newest_time"), *(one.newest_event for one in self._consumers)]
        return _newest(times, self.queries)

    def notes(self, prefix: str, tables: Collection[str] | None) -> list[Marker]:
        tx = self._read.tx
        found = markers.markers_starting(tx, prefix) if tables is None else markers.markers_on(tx, tables)
        return [marker for marker in found if marker.key.startswith(prefix)]

    def incomplete_jobs(self, tables: Sequence[str], role: Role) -> Iterator[IncompleteJob]:
        query = f"""
            UNWIND $ids AS id MATCH (t:Table {{id: id}}) MATCH {_JOBS[role]}
            WHERE (j.retired_at IS NULL OR j.expected_until.epochMillis > $now)
                AND (j.incomplete OR j.uses_unknown OR (j.retired_at IS NOT NULL AND j.problems <> []))
            MATCH (j)-[:WRITES|WROTE]->(target)
            RETURN [id, target.id, j.id, j.retired_at IS NOT NULL] AS job, j.problem_details[0] AS detail"""
        for row in self._read.each(query, tables, now=self.newest_time() or 0):
            yield IncompleteJob._make((*row["job"], *(row["detail"] or "").partition(": ")[::2]))

    def unknown_tables(self) -> list[UnknownTable]:
        return sorted(map(UnknownTable._make, self._read(_UNKNOWN)[0]["tables"]))

    def built_in_catalogs(self) -> Collection[str]:
        return recorded.catalog_names(self._read.tx)

    def lost_at(self) -> int | None:
        return max(
            (marker.data["at"] for marker in markers.markers_starting(self._read.tx, "lost_offsets")), default=None
        )

    def upgraded_at(self) -> int | None:
        return copies.known_since(self._read.tx)

    def consumers(self) -> list[Progress]:
        return self._consumers

    def unfinished(self) -> Unfinished:
        return rebuild.unfinished(self._read.tx)

    @cached_property
    def _consumers(self) -> list[Progress]:
        return progress.read(self._read.tx)


class FileCoverage:
    """The coverage of a graph made from files."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.queries = analysis.queries

    def newest_time(self) -> int | None:
        return _newest([self._analysis.graph.newest_time], self.queries)

    def notes(self, prefix: str, tables: Collection[str] | None) -> list[Marker]:
        return [
            marker
            for key, marker in self._analysis.store.markers.by_key.items()
            if key.startswith(prefix) and (tables is None or any(table in tables for table in marker.tables))
        ]

    def incomplete_jobs(self, tables: Sequence[str], role: Role) -> Iterator[IncompleteJob]:
        store, now = self._analysis.store, self.newest_time() or 0
        expected = store.expected_downstream(tables, now)
        for table in tables:
            for target in [table] if role == "writes" else sorted(store.downstream(table) | expected[table]):
                for job in store.all_jobs(target):
                    is_retired, problems = job.retired_at is not None, job.lineage.problems
                    may_run = not is_retired or (expected_until(job) or 0) > now
                    if problems and may_run and (role == "writes" or table in job.lineage.reads):
                        yield IncompleteJob(table, target, job.id, is_retired, *problems[0])

    def unknown_tables(self) -> list[UnknownTable]:
        known = self._analysis.store.tables
        names = [table.name for table in known.values() if table.kind == "unknown" and table.is_node]
        names += [name for key, name in (self.queries.tables if self.queries else {}).items() if key not in known]
        return sorted(UnknownTable(name.id, name.catalog, name.database) for name in names)

    def built_in_catalogs(self) -> Collection[str]:
        return [self._analysis.options.default_catalog_name]

    def lost_at(self) -> None:
        """Files have no offsets."""

    def upgraded_at(self) -> None:
        """Files are read anew each time."""

    def consumers(self) -> list[Progress]:
        return []

    def unfinished(self) -> Unfinished:
        return Unfinished()


def _newest(times: list[int | None], queries: QueryHistory | None) -> int | None:
    watched = [end for _, end in queries.watched()] if queries else []
    return max(filter(None, [*times, *watched]), default=None)
