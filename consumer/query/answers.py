"""The answers' shapes. Each is the JSON that its command prints and the API returns."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from lineage_core.report.rows import EdgeRow, Owned, Report


class Caveat(TypedDict):
    """Why an answer may be incomplete."""

    code: str
    message: str
    reason: NotRequired[str]
    """Why a part of a change was not checked. `table` and `job` come with it."""
    table: NotRequired[str | None]
    job: NotRequired[str | None]


class Exposed(TypedDict):
    """One of dbt's exposures."""

    id: str
    name: str
    type: str | None
    url: str | None
    owners: list[str]


class Audience(TypedDict):
    """Whom an answer concerns."""

    notify: list[str]
    """The owners of its tables, accounts and exposures."""
    exposures: NotRequired[list[Exposed]]
    """The exposures that depend on its tables. Absent if there are none."""


class Dated(TypedDict):
    """The period that an answer covers, up to the graph's newest event. Both are null if there has been none."""

    since: str | None
    as_of: str | None


class Costs(TypedDict):
    """What it took to write tables over a period, and their size. What is not known is null."""

    cpu_seconds: float | None
    seconds: float | None
    scan_bytes: int | None
    bytes: int | None


class JobSummary(Owned):
    job: str
    kind: str
    name: str | None
    user: str | None
    last_seen: str | None
    """Its last successful run. Null for a job known only from a script."""
    writes: list[str]


class ReaderSummary(Owned):
    user: str | None
    app: str | None
    name: str | None
    last_seen: str | None
    """Null for a dbt test that is known only from the manifest."""


class Reached(TypedDict):
    id: str
    depth: int
    more: int
    """How many of its edges were not followed."""


class Walks(TypedDict):
    start: str
    upstream: NotRequired[list[Reached]]
    downstream: NotRequired[list[Reached]]


class Use(JobSummary):
    """A job whose SQL names a table or column."""

    source: str
    broken_reason: str | None


class Query(ReaderSummary):
    """A reader's queries of one table or column."""

    source: str
    queries: int
    named: bool
    via: list[str]


class TraceAnswer(Report, Audience):
    trace: Walks
    view_reads: list[EdgeRow]
    used_by: list[Use]
    queried_by: list[Query]
    as_of: NotRequired[str]
    """The time that was asked about, if one was."""
    caveats: list[Caveat]


class ImpactedJob(JobSummary):
    reason: str
    state: str
    """`active`, `stopped` or `dormant`."""
    dormant: bool
    """True for any state but `active`."""


class ImpactedReader(ReaderSummary):
    breaks: bool
    reason: str | None
    state: str
    """That of its most active query that breaks, or else that is affected."""
    dormant: bool


class Refusal(TypedDict):
    statement: int
    """Its place in the change, from 1."""
    reason: str


class Hazard(TypedDict):
    """Something that StarRocks accepts, and that then damages data."""

    kind: Literal["misplaced", "uncastable", "narrower", "spread"]
    table: str
    column: str | None
    job: str | None
    reason: str


class Redefinition(TypedDict):
    table: str
    column: str | None
    """Null if the table's rows may differ. `before` and `after` are then the whole SQL."""
    before: str | None
    after: str | None


class Basis(TypedDict):
    """What a verdict rests on."""

    jobs: int
    queries: int
    watched_from: str | None
    watched_to: str | None
    summary: str


class ImpactFindings(Audience):
    refused: list[Refusal]
    breaks: list[ImpactedJob]
    hazards: list[Hazard]
    ends: list[ImpactedJob]
    redefined: list[Redefinition]
    affected: list[str]
    readers: list[ImpactedReader]
    caveats: list[Caveat]


Verdict = Literal["refused", "breaks", "unknown", "review", "safe"]


class Changed(TypedDict):
    table: str
    columns: list[str] | None
    """Those that it gains, loses or retypes. Null if it goes, or more than its columns changes."""


class ImpactAnswer(ImpactFindings):
    verdict: Verdict
    summary: str
    """The verdict in words."""
    basis: Basis
    changed: list[Changed]


class UnusedTable(Costs, Owned):
    id: str
    kind: str
    written_at: str | None
    last_reader: ReaderSummary | None
    read_by: list[str]
    """The unused tables that are made from it. They come before it, and must go first."""
    jobs: list[JobSummary]
    """The jobs that run only for it."""


class UnusedColumn(Owned):
    id: str
    table: str
    last_reader: ReaderSummary | None
    used_by: list[JobSummary]
    """The active jobs that name it or fill it by position, and must be changed before it can go."""


class UnusedAnswer(Dated, Audience):
    total: Costs
    """What all the unused tables cost, not only those of this page."""
    watched: bool
    """False if queries were not watched over the whole period. Nothing is listed then."""
    tables: list[UnusedTable]
    columns: list[UnusedColumn]
    table_count: int
    column_count: int
    caveats: list[Caveat]


class TroubledJob(JobSummary):
    state: Literal["broken", "failing"]
    since: str
    """When it broke, or last failed."""
    reason: str
    """Why it is broken, or its error."""
    last_error: str | None
    failures: int
    dormant: bool


class Cause(TypedDict):
    path: list[str]
    """The tables from the stale one up to the one at fault."""
    job: TroubledJob | None
    """Null if no job is broken or failing: the last table of the path was just not written."""


class Freshness(Owned):
    id: str
    written_at: str | None
    usual_interval_seconds: int | None
    overdue: bool
    dormant: bool
    """Whether the job that used to write it is."""
    cause: Cause | None


class MissingSchema(TypedDict):
    table: str
    jobs: int


class StatusAnswer(Audience):
    as_of: str | None
    table: Freshness | None
    """Of the table that was asked about."""
    broken: list[TroubledJob]
    failing: list[TroubledJob]
    overdue: list[Freshness]
    broken_count: int
    failing_count: int
    overdue_count: int
    jobs: int
    resolved_jobs: int
    resolved_share: float | None
    missing_schemas: list[MissingSchema]
    caveats: list[Caveat]
