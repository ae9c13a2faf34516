"""Whether a job or a query will run again. Every answer that depends on that asks here."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple, Protocol

from lineage_core.model.ids import task_handle
from lineage_core.model.options import DAY, HOUR
from lineage_core.model.records import CREATING, DEFINITIONS, STREAMS, VALUES, Job, Table
from lineage_core.model.runs import RunStats
from lineage_core.model.sqlmesh import is_demoted, model_view

ACTIVE_WITHIN = 35 * DAY
"""The default period. It leaves room for a monthly job that has run only once."""
SHORTEST_STOP = 2 * DAY
"""No job that has run more recently has stopped."""
LONGEST_STEP = 12 * HOUR
"""No table that exists for longer is taken for a step of one run."""
FOREVER = 250_000_000_000_000

_REPEATABLE_IN_SCRIPTS = ("insert", "update", "delete", "load")
# A table is overdue once half an interval more than usual has passed, and five minutes on top for a slow run.
_OVERDUE_FACTOR, _OVERDUE_GRACE = 1.5, 300_000


class State(StrEnum):
    """From the most active to the least."""

    ACTIVE = "active"
    STOPPED = "stopped"
    DORMANT = "dormant"


class Period(NamedTuple):
    """The time that a question is about. It ends at the graph's newest event."""

    now: int
    length: int = ACTIVE_WITHIN

    @property
    def since(self) -> int:
        return self.now - self.length


class Workload(Protocol):
    """What a job's state depends on besides the job. No job's lineage is looked at."""

    def table(self, key: str) -> Table | None: ...

    def jobs_of(self, key: str) -> Sequence[Job]:
        """Return the table's current jobs, and the retired ones whose `expected_until` has not passed."""

    def jobs_named(self, name: str) -> Sequence[Job]:
        """Return the current jobs of this name, whatever they write."""

    def stopped_at(self, handle: str) -> int:
        """Return when a task was dropped that had no current job, or 0."""


def query_state(runs: RunStats, reader_last_seen: int, period: Period) -> State:
    """Judge a query shape by its runs, and by when its reader last sent any query."""
    gap = runs.gap(period.now) or 0
    if runs.day_count >= 10 and reader_last_seen - runs.last >= max(3 * gap, 7 * DAY):
        return State.STOPPED
    return _by_silence(runs.last, gap, period)


def job_state(job: Job, target: str, workload: Workload, period: Period) -> State | None:
    """Judge a job that writes `target`. None is for a retired job that is over, and so is only history."""
    if (view := model_view(target)) and is_demoted(target, last_attempt(job), workload.jobs_of(view)):
        return State.STOPPED if job.retired_at is None else None
    if job.retired_at is not None:
        return State.ACTIVE if _will_return(job, target, workload, period.now) else None
    if not job.logged or job.kind in DEFINITIONS or _awaits_its_schedule(job):
        return State.ACTIVE
    gap, last = job.stats.gap(period.now) or 0, last_attempt(job)
    if job.stats.day_count >= 3 and period.now - last >= max(2 * gap, SHORTEST_STOP):
        if (table := workload.table(target)) is not None and came_with_its_rows(job, table):
            return State.STOPPED
        rivals = [other for other in workload.jobs_of(target) if other.user == job.user and _do_the_same(job, other)]
        others = [*rivals, *(workload.jobs_named(job.name) if job.name else ())]
        # One that began in the same round is a companion, as the steps of a pipeline are.
        if any(other.first_seen > job.first_seen + gap and other.rank > last for other in others):
            return State.STOPPED
    return _by_silence(last, gap, period)


def is_recurring(last: int, gap: int, period: Period) -> bool:
    """Whether a statement that is no job has been sent in more than one sitting, and is still active."""
    return gap >= HOUR // 2 and _by_silence(last, gap, period) is State.ACTIVE


def last_attempt(job: Job) -> int:
    """Return when the job was last started. One that keeps failing is still scheduled."""
    return max(job.last_seen, job.last_failed_at or 0)


def is_failing(job: Job) -> bool:
    """Whether it is current and its latest run failed."""
    return job.retired_at is None and job.last_failed_at is not None and job.last_failed_at > job.rank


def expected_until(job: Job) -> int | None:
    """Return the time after which a retired job is surely over, or None if it is already. Stores search by this."""
    if job.retired_at is None or job.kind in STREAMS or (job.is_stopped and not job.outlived_stop):
        return None
    if not job.logged:
        return FOREVER if job.kind in _REPEATABLE_IN_SCRIPTS else None
    gap = job.stats.gap(job.last_seen) if job.runs > 1 else job.inherited_gap if job.recoverable else None
    return None if gap is None else last_attempt(job) + 2 * gap


def is_made_anew(table: Table, workload: Workload, period: Period) -> bool:
    """Whether a dropped table is only absent between two runs of a job that makes it."""
    if table.dropped_at is None or table.moved:
        return False
    return is_step(table) or any(
        job.outlived_drop
        and period.now - last_attempt(job) < 2 * (job.stats.gap(period.now) or job.inherited_gap or 0)
        and job_state(job, table.key, workload, period) is State.ACTIVE
        for job in workload.jobs_of(table.key)
    )


def is_step(table: Table) -> bool:
    """Whether a dropped table shows by its own past that it is made, used and dropped in each run of a pipeline.

    It had been dropped before, and then existed for less time than it had been absent.
    """
    if table.dropped_at is None or table.last_absence is None or table.moved:
        return False
    dropped, made = table.last_absence
    return 0 <= table.dropped_at - made < min(made - dropped, LONGEST_STEP)


def came_with_its_rows(job: Job, table: Table) -> bool:
    """Whether the job is the table's only through one RENAME or SWAP, as when a log is put aside as an archive.

    It filled the rows under another name on several days, and has not run since they came or this name first existed.
    """
    came = moved_in_at(job, table.key)
    return came is not None and job.stats.day_count > 1 and job.rank < max(came, table.first_defined)


def moved_in_at(job: Job, target: str) -> int | None:
    """Return when a RENAME or SWAP brought the job, or 0 if that may be routine. None if it writes `target` itself."""
    if job.began is None or job.kind in DEFINITIONS:
        return None
    was_moved = job.stats.last_day is not None and job.stats.last_day.delay > 0
    if any(one.target == target for one in job.lineage.statements[-1:]):
        # The RENAME of a database gives the stored SQL the new name.
        return 0 if was_moved and job.began.time > job.last_seen else None
    if job.kind == "stream_load" and not was_moved:  # it has no SQL to name its target
        return None
    return 0 if any(day.delay for day in job.stats.days()[-2:-1]) else job.began.time


def overdue_at(job: Job, written_at: int) -> int | None:
    """Return when a table that was last written at `written_at` is overdue, going by one of its jobs."""
    interval = job.usual_interval
    if interval is None or (job.kind == VALUES and job.stats.day_count < 3):
        return None
    if job.kind == VALUES:
        # Applications insert whenever they have something, so only a silence longer than any before is unusual.
        interval = max(interval, job.stats.gap(job.last_seen) or 0)
    return max(written_at + round(interval * _OVERDUE_FACTOR), _end_of_pause(job.stats)) + _OVERDUE_GRACE


def _end_of_pause(runs: RunStats) -> int:
    """Return when the job should be back if it paused at this time a day or a week earlier, as for nights. Else 0."""
    last = runs.last - runs.last % HOUR
    hours = runs.hours(last - 7 * DAY - HOUR)
    pauses = [(start, end) for start, end in pairwise(hours) if end - start > 2 * HOUR]
    repeated = (
        end + shift + HOUR
        for shift in (DAY, 7 * DAY)
        for start, end in pauses
        if abs(start + shift - last) <= HOUR and end - start < shift
    )
    return max(repeated, default=0)


def _by_silence(last: int, gap: int, period: Period) -> State:
    return State.ACTIVE if period.now - last <= max(period.length, 1.5 * gap) else State.DORMANT


def _awaits_its_schedule(job: Job) -> bool:
    """Whether it is a scheduled task whose rhythm the log has not shown. StarRocks runs it until it is dropped."""
    return job.runs < 2 and job.label is not None and job.handle == task_handle(job.label)


def _do_the_same(job: Job, other: Job) -> bool:
    return (job.kind == "delete") == (other.kind == "delete")


def _will_return(job: Job, target: str, workload: Workload, now: int) -> bool:
    table = workload.table(target)
    if table is None or table.moved or (expected_until(job) or 0) <= now:
        return False
    others = [other for other in workload.jobs_of(target) if other.id != job.id]
    current = [other for other in others if other.retired_at is None]
    if not job.logged:
        # Scripts do not say when they run, so any two of them may take turns.
        return table.dropped_at is None and any(not other.logged for other in current)
    if job.kind in DEFINITIONS and current:
        return False
    dropped_at = table.dropped_at or (table.last_absence[0] if table.last_absence else 0)
    if dropped_at >= job.last_seen and not job.outlived_drop:
        # A migration may make the table again, and leave its jobs to go on.
        newer = [other for other in current if other.first_seen >= job.last_seen and other.kind == job.kind]
        is_taken = any(other.kind in CREATING for other in current) or any(
            other.user == job.user or other.runs > 1 for other in newer
        )
        if table.dropped_at is not None or is_taken or job.kind in CREATING:
            return False
    if job.handle is not None and not job.outlived_stop and workload.stopped_at(job.handle) >= job.last_seen:
        return False
    versions = [other for other in others if job.name and (other.name, other.kind) == (job.name, job.kind)]
    # Someone else's single overwrite is a repair by hand, which the job's schedule knows nothing of.
    replacers = [other for other in others if other.replaces and (other.user == job.user or other.runs > 1)]
    return not has_given_way(job, versions) and not (job.replaces and has_given_way(job, replacers))


def has_given_way(job: Job, others: Sequence[Job]) -> bool:
    """Whether another began or came back after the job's last run, and the job has not taken turns with any."""
    successors = [other for other in others if other.first_seen >= job.last_seen or _is_back_after(other, job)]
    return bool(successors) and not any(
        other.first_seen < job.last_seen and other.last_seen > job.first_seen and other not in successors
        for other in others
    )


def _is_back_after(older: Job, job: Job) -> bool:
    """Whether `older` missed its usual runs for all of the job's life and has run since, as when an edit is undone."""
    pause = 1.5 * (older.usual_interval or FOREVER)
    return older.last_seen > job.last_seen and any(
        start <= job.first_seen // HOUR and job.last_seen // HOUR <= end and (end - start) * HOUR > pause
        for start, end in older.stats.gaps
    )
