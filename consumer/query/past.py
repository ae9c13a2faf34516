"""What the questions about time share: how far back the graph knows, and which tables a table has ever led to."""

from collections.abc import Sequence
from functools import cached_property

from consumer.errors import UserError
from consumer.query.answers import Caveat
from consumer.query.caveats import spelt
from consumer.query.coverage import StoredCoverage
from consumer.query.lookup import Start
from consumer.query.session import ReadQuery, Row
from consumer.store import recorded, versions
from consumer.store.working_set import WorkingSet
from consumer.text import moment
from lineage_core.graph.past.clusters import Clusters
from lineage_core.model.lineage import Origin
from lineage_core.report.rows import iso_time

# Each branch reads the first entry of an index. A time of 0 is that of a script or a dump.
_FIRST_TIMES = """
    MATCH (n:LineageTable) WHERE n.since > 0 RETURN n.since AS time ORDER BY n.since LIMIT 1
    UNION ALL MATCH (n:LineageJob) WHERE n.since > 0 RETURN n.since AS time ORDER BY n.since LIMIT 1
    UNION ALL MATCH (n:LineageVersion) WHERE n.until > 0 WITH n ORDER BY n.until LIMIT 1
        MATCH (:Table {id: n.table})<-[:WRITES|WROTE]-(j) WHERE j.query_id IS NOT NULL
        RETURN min(j.first_seen).epochMillis AS time"""
_LED_TO = """
    UNWIND $ids AS id MATCH (s:Table {id: id})
    CALL (s) {
        MATCH (s)-[e:FEEDS|FED]->(t) WHERE e.retired_at IS NULL OR e.retired_at.epochMillis >= $since
        RETURN t, type(e) = 'FEEDS' AS is_current
        UNION MATCH (s)-[r:READ_BY|WAS_READ_BY]->(j)-[:WRITES|WROTE]->(t)
        WHERE j.retired_at IS NULL OR j.retired_at.epochMillis >= $since
        RETURN t, type(r) = 'READ_BY' AS is_current
    }
    RETURN id, t.id AS target, max(is_current) AS is_current ORDER BY id, target"""


class Past:
    """The graph's records and its limits in time, for one question."""

    def __init__(self, read: ReadQuery) -> None:
        self.read = read
        self.store = WorkingSet(read.tx)
        self.clusters = Clusters(recorded.options_by_cluster(read.tx))
        self.coverage = StoredCoverage(read)
        self.now = self.coverage.newest_time() or 0
        self.known_since = versions.known_since(read.tx) or 0
        """The time before which an upgrade or `prune` has left no versions, or 0."""

    @cached_property
    def log_start(self) -> int:
        """About when the first logged event was, or 0 if there has been none."""
        times = [row["time"] for row in self.read(_FIRST_TIMES)]
        return min(filter(None, [*times, *(start for start, _ in self.coverage.queries.watched())]), default=0)

    def time(self, text: str) -> int:
        """Return the time that a user gave, which may be an age counted back from the newest event."""
        return moment(text, self.now)

    def period(self, start: str, end: str | None) -> tuple[int, int | None]:
        """Return the times that a user gave for a period. Raises UserError if they are the wrong way round."""
        first, last = self.time(start), None if end is None else self.time(end)
        if last is not None and last <= first:
            raise UserError(f"the period must end after it starts, but goes from {iso_time(first)} to {iso_time(last)}")
        return first, last

    def led_to(self, tables: Sequence[str], since: int) -> list[Row]:
        """List the tables that may have been written from these `since`, each as `id`, `target` and `is_current`."""
        return list(self.read.each(_LED_TO, tables, since=since))

    def caveats(self, since: int, loss: str, *, from_log_start: bool = True) -> list[Caveat]:
        """Say so if the time is before what is known. `loss` says what that does to the answer."""
        if since < self.known_since:
            reason = f"Versions are known only since {spelt(self.known_since)}, because of an upgrade or `prune`"
        elif from_log_start and not self.log_start:
            reason = "The graph holds no logged statement"
        elif from_log_start and since < self.log_start:
            reason = f"The graph's log begins at {spelt(self.log_start)}"
        else:
            return []
        return [history_unknown(f"{reason}, so {loss}.")]


def origin_of(start: Start, whole: str) -> Origin:
    """Return the column that was asked about, with the stand-in `whole` if a table was."""
    if not start.is_column:
        return Origin(start.table, whole)
    return Origin(start.table, start.id.removeprefix(f"{start.table}.").strip("`"))


def history_unknown(message: str) -> Caveat:
    return {"code": "history_unknown", "message": message}
