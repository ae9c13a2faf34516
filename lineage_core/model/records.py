"""The records that make up the graph. A store keeps them; the rest of this package changes them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Final, NamedTuple

from msgspec import Struct, structs

from lineage_core.model.contents import NO_CONTENTS, Contents, Copy
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.layout import TableLayout
from lineage_core.model.lineage import Schema
from lineage_core.model.names import TableName
from lineage_core.model.record import Record
from lineage_core.model.runs import RunStats
from lineage_core.model.versions import JobVersion, Stamp, TableVersion

VALUES = "values"
"""The kind of job that inserts constants."""
CREATING = ("ctas", "view", "materialized_view")
"""The kinds of job whose statement also creates their target."""
STREAMS = ("routine_load", "pipe")
DEFINITIONS = ("view", "materialized_view", "dictionary", *STREAMS)
"""The kinds of job that are logged once and then hold, so they never age."""


class EventTime:
    __slots__ = ("logged", "rank", "time")

    def __init__(self, time: int, logged: bool = True) -> None:
        self.time: Final = time
        self.logged: Final = logged
        self.rank: Final = time if logged else 0
        """Its place in history. Scripts and snapshots come first, so they never make a logged event late."""


class OffSchemaColumn(NamedTuple):
    """A column outside the table's schema: one that has left, or one that SQL named while the schema was unknown."""

    type: str | None = None
    dropped_at: int | None = None
    guessed: bool = False
    renamed_to: str | None = None


class Overruled(NamedTuple):
    """What a CREATE … IF NOT EXISTS seemed to make, until an earlier definition of the table came to light."""

    version: TableVersion
    job: "Job | None"


class Baseline(NamedTuple):
    """What a job had before a backfill changed its edges."""

    backfill: int
    """The time of that backfill's first statement."""
    lineage: JobLineage | None
    """None unless the job was current."""
    is_kept: bool = False
    """It holds edges only because the backfill could not disprove them."""


class BeforeDrop(NamedTuple):
    """The values that a DROP overwrote."""

    dropped_at: int | None
    defined_rank: int
    replaced_rank: int


class Table(Struct):
    key: str
    """The name's id; for a TEMPORARY table, with its connection in front."""
    name: TableName
    kind: str = "unknown"
    scratch: bool = False
    tombstone: bool = False
    """Known only from a DROP IF EXISTS, and kept for a while to stop late events."""
    schema: Schema | None = None
    layout: TableLayout | None = None
    """None while it is not known, and for a view."""
    off_schema_columns: dict[str, OffSchemaColumn] = {}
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
    defined_rank: int = 0
    reshaped_rank: int = 0
    replaced_rank: int = 0
    written_rank: int = 0
    emptied_rank: int | None = None
    """Set until the next job replaces what was there."""
    defined_by: str = ""
    """The keys of the statements of rank `defined_rank`, which time alone cannot tell from their replays."""
    comment: str | None = None
    began: Stamp | None = None
    """Of its present version. None if no logged statement has defined it."""
    dropped_by: Stamp | None = None
    last_absence: tuple[int, int] | None = None
    """When it was dropped and when it was made again, the last time that both happened."""
    absent_at: int | None = None
    """Equal to `dropped_at` if a job is known to make it anew. Only `impact` sets it, and it is never stored."""
    guessed: bool = False
    """Its columns rest on something that an older log may overrule, so the jobs that use it keep their inputs."""
    guess_rank: int = 0
    """The rank of a CREATE … IF NOT EXISTS that defined it while it was unknown."""
    overruled: Overruled | None = None
    if_not_exists_rank: int = 0
    """The rank of the newest CREATE … IF NOT EXISTS, whose effect depends on what came before."""
    # What it takes to judge a backfill. Each value is replaced, never changed in place.
    first_defined: int = 0
    """The rank of the first logged statement that defined or altered it."""
    before_drop: BeforeDrop | None = None
    heirs: tuple[str, ...] = ()
    """The last few names to which a RENAME or SWAP has moved its rows."""
    has_late_note: bool = False
    # For a work table that pipelines may share.
    refilled_rank: int = 0
    """The rank at which it was last replaced from none of its previous sources."""
    earlier_readers: tuple[str, ...] = ()
    """The tables that read it before then, until it proves to be shared."""
    copies: Mapping[str, Copy] = {}
    """What has been copied into it, by key. `contents` says when."""
    contents: Contents = NO_CONTENTS
    bytes: int | None = None
    """Its size when StarRocks' catalog was last read."""

    @property
    def is_node(self) -> bool:
        return not self.scratch and not self.tombstone

    def copy(self, **changes: object) -> "Table":
        """Return a table that later changes to this one leave alone."""
        return structs.replace(self, off_schema_columns=self.off_schema_columns.copy(), **changes)

    def note_definition(self, rank: int) -> None:
        self.defined_rank, self.first_defined = max(self.defined_rank, rank), self.first_defined or rank

    def note_if_not_exists(self, rank: int) -> None:
        self.if_not_exists_rank = max(self.if_not_exists_rank, rank)

    def note_drop(self, at: EventTime) -> None:
        self.before_drop = BeforeDrop(self.dropped_at, self.defined_rank, self.replaced_rank) if at.logged else None
        self.dropped_at, self.defined_rank, self.replaced_rank = at.time, at.rank, max(self.replaced_rank, at.rank)

    def follow(self, source: "Table") -> None:
        """Note that a view on another view has changed its meaning whenever that one has."""
        if source is not self and source.kind == "view":
            self.reshaped_rank = max(self.reshaped_rank, source.reshaped_rank, source.first_defined)

    def has_changed_since(self, time: int) -> bool:
        """Whether its columns, or a view's definition, may have been different then."""
        return time < self.reshaped_rank or time < self.first_defined

    def present_name(self, column: str) -> str | None:
        """Return the name that a column has now, or None if it has been dropped."""
        name: str | None = column
        for _ in range(len(self.off_schema_columns) + 1):
            gone = self.off_schema_columns.get(name or "")
            if gone is None or gone.dropped_at is None:
                return name
            name = gone.renamed_to
        return None

    def gone_columns(self, since: int = 0) -> set[str]:
        if not self.off_schema_columns:
            return set()
        return {
            name
            for name, column in self.off_schema_columns.items()
            if column.dropped_at is not None and column.dropped_at >= since
        }


class Job(Record, order=True):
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
    """The name of its scheduled task, load or pipe, or the one that a scheduler's comment gives."""
    owner: str | None = None
    """As the comment of its last run gave it."""
    handle: str | None = None
    rivals_since: int | None = None
    """When another job first wrote the target after this one last ran."""
    retired_at: int | None = None
    recoverable: bool = False
    """Retired only because its target was dropped or renamed."""
    stats: RunStats = RunStats(total=1)
    replaces: bool = False
    """Its last run replaced its target's rows, also if that was by a TRUNCATE before it."""
    submitted: bool = False
    """Its last record was a SUBMIT TASK, which stands for the task's first run."""
    failures: int = 0
    last_failed_at: int | None = None
    last_error: str | None = None
    broken_at: int | None = None
    """When a change was logged after which StarRocks would reject it."""
    broken_reason: str | None = None
    is_stopped: bool = False
    """It was retired by a statement that names its task, pipe or routine load."""
    outlived_stop: bool = False
    outlived_drop: bool = False
    """It has run again after being stopped, or after a DROP of its target. So the next one will not end it either."""
    inherited_gap: int | None = None
    """Until its second run, the gap of the job whose place it took in making a table anew each time."""
    began: Stamp | None = None
    """Of its present version. None for a job from an earlier format."""
    baseline: Baseline | None = None
    """Set when a backfill changes its edges, until it next runs or the live log changes them."""

    @property
    def is_late(self) -> bool:
        """True if a backfill brought it, so that it has only the edges that are proved."""
        return self.baseline is not None and self.baseline.lineage is None

    @property
    def rank(self) -> int:
        return self.last_seen if self.logged else 0

    @property
    def runs(self) -> int:
        return self.stats.total

    @property
    def usual_interval(self) -> int | None:
        return self.stats.usual_interval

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

    def has_same_edges(self, other: "Job") -> bool:
        return (self.retired_at is None) == (other.retired_at is None) and self.lineage.has_same_flow(other.lineage)

    def retired(self, time: int, *, recoverable: bool = False) -> "Job":
        """Return the job as retired. It keeps its SQL and dataflow, but awaits no repair unless it may be recovered."""
        lineage = self.lineage
        if not recoverable and (lineage.missing or lineage.inputs is not None or lineage.earlier_fillings):
            lineage = replace(lineage, missing=(), inputs=None, earlier_fillings={})
        job = self._replace(retired_at=time, recoverable=recoverable, lineage=lineage, rivals_since=None)
        return job if job.broken_at is None else job._replace(broken_at=None, broken_reason=None)

    def version(self) -> JobVersion:
        """Return its present version, or the last if it has retired."""
        lineage = self.lineage
        if lineage.inputs is not None or lineage.earlier_fillings:
            lineage = replace(lineage, inputs=None, earlier_fillings={})
        began = self.began or Stamp(self.first_seen if self.logged else 0)
        return JobVersion(self.id, self.kind, self.name, self.sql, self.replaces, lineage, began, self.retired_at)

    def recovered(self) -> "Job":
        return self._replace(retired_at=None, recoverable=False)
