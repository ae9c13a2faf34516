"""The records that make up the graph. A store keeps them; the rest of this package changes them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.lineage import Schema
from lineage_core.model.names import TableName


class EventTime(NamedTuple):
    time: int
    logged: bool = True

    @property
    def rank(self) -> int:
        """Its place in history. Scripts and snapshots come first, so they never make a logged event late."""
        return self.time if self.logged else 0


class OffSchemaColumn(NamedTuple):
    """A column outside the table's schema: one that has left, or one that SQL named while the schema was unknown."""

    type: str | None = None
    dropped_at: int | None = None
    guessed: bool = False
    renamed_to: str | None = None


@dataclass(slots=True)
class Table:
    key: str
    """The name's id; for a TEMPORARY table, with its connection in front."""
    name: TableName
    kind: str = "unknown"
    scratch: bool = False
    tombstone: bool = False
    """Known only from a DROP IF EXISTS, and kept for a while to stop late events."""
    schema: Schema | None = None
    off_schema_columns: dict[str, OffSchemaColumn] = field(default_factory=dict)
    created: bool = False
    """Its CREATE was seen."""
    altered_unseen: bool = False
    """Its columns changed while they were unknown, so its CREATE no longer says what they are."""
    written_at: int | None = None
    dropped_at: int | None = None
    dropped_with_database: bool = False
    moved: bool = False
    """Dropped by a RENAME."""
    renamed_to: str | None = None
    expires_at: int | None = None
    # The ranks of the newest events of each sort, against which a late one is judged.
    defined: int = 0
    reshaped: int = 0
    replaced: int = 0
    written: int = 0
    emptied: int | None = None
    """Set until the next job replaces what was there."""
    defined_by: str = ""
    """The keys of the statements of rank `defined`, which time alone cannot tell from their replays."""
    comment: str | None = None

    @property
    def is_node(self) -> bool:
        return not self.scratch and not self.tombstone

    def present_name(self, column: str) -> str | None:
        """Of a column that may have been renamed; None if it has been dropped."""
        name: str | None = column
        for _ in range(len(self.off_schema_columns) + 1):
            loose = self.off_schema_columns.get(name or "")
            if loose is None or loose.dropped_at is None:
                return name
            name = loose.renamed_to
        return None

    def gone_columns(self, since: int = 0) -> set[str]:
        return {
            name
            for name, column in self.off_schema_columns.items()
            if column.dropped_at is not None and column.dropped_at >= since
        }


class Job(NamedTuple):
    id: str
    signature: str
    """Its identity apart from its target, which a RENAME or SWAP changes."""
    kind: str
    sql: str
    first_seen: int
    last_seen: int
    logged: bool
    lineage: JobLineage
    user: str | None = None
    query_id: str | None = None
    dbt_node: str | None = None
    label: str | None = None
    """The name of its scheduled task, load or pipe."""
    handle: str | None = None
    rivals_since: int | None = None
    """When another job first wrote the target after this one last ran."""
    retired_at: int | None = None
    recoverable: bool = False
    """Retired only because its target was dropped or renamed."""
    runs: int = 1
    """Those that succeeded."""
    submitted: bool = False
    """Its last record was a SUBMIT TASK, which stands for the task's first run."""
    intervals: tuple[int, ...] = ()
    """The times between its latest runs."""
    usual_interval: int | None = None
    """The median of `intervals`."""
    failures: int = 0
    last_failed_at: int | None = None
    last_error: str | None = None
    broken_at: int | None = None
    """When a change was logged after which StarRocks would reject it."""
    broken_reason: str | None = None

    @property
    def rank(self) -> int:
        return self.last_seen if self.logged else 0

    @property
    def name(self) -> str | None:
        return self.dbt_node or self.label

    @property
    def uses_unknown(self) -> bool:
        """True for a current job whose SQL is not at hand, such as one from format 1 that has not run since."""
        return self.retired_at is None and not self.lineage.statements and self.kind != "stream_load"

    @property
    def problem_codes(self) -> list[str]:
        return sorted({problem.code.value for problem in self.lineage.problems})

    def retired(self, time: int, *, recoverable: bool = False) -> "Job":
        """Unless it may be recovered, it keeps only what history shows of it."""
        lineage = self.lineage
        if not recoverable:
            lineage = JobLineage(lineage.reads, problems=lineage.problems, uses=lineage.uses)
        job = self._replace(retired_at=time, recoverable=recoverable, lineage=lineage, rivals_since=None)
        return job if job.broken_at is None else job._replace(broken_at=None, broken_reason=None)

    def recovered(self) -> "Job":
        return self._replace(retired_at=None, recoverable=False)
