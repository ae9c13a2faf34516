"""The jobs that are broken or failing, for `status` and for the gauges behind the alerts."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from consumer.query.answers import TroubledJob
from consumer.query.session import ReadQuery
from consumer.query.summaries import job_summary
from consumer.query.workload import StoredWorkload
from consumer.store import markers
from consumer.store.sketches import JobSketch
from lineage_core.model import failed_writes
from lineage_core.model.failed_writes import FailedWrite
from lineage_core.model.states import State, is_failing, last_attempt
from lineage_core.report.rows import iso_time

_NO_ERROR = "the log names no error"
_TARGETS = """
    CALL () {
        MATCH (j:Job) WHERE j.broken_at IS NOT NULL AND j.runs >= $runs RETURN j
        UNION MATCH (j:Job {failing: true}) RETURN j
    }
    MATCH (j)-[:WRITES]->(t) RETURN collect(DISTINCT t.id) AS ids"""


class Trouble(NamedTuple):
    job: TroubledJob
    target: str
    last_success: int
    last_start: int


def troubles(
    read: ReadQuery, workload: StoredWorkload, tables: Collection[str] | None = None, *, with_one_offs: bool = True
) -> list[Trouble]:
    """Find the trouble on these tables, or on all. What is active comes first, and of that what has lasted longest.

    A job that ran once, such as a backup, is expected to break one day. Those are `with_one_offs` only.
    """
    found = markers.markers_starting(read.tx, failed_writes.KEY_PREFIX)
    writes = [write for write in map(FailedWrite.from_marker, found) if tables is None or write.target in tables]
    keys = read(_TARGETS, runs=0 if with_one_offs else 2)[0]["ids"] if tables is None else tables
    workload.load([*keys, *(write.target for write in writes)])
    jobs = [
        (one, state)
        for key in keys
        for one, state in workload.writers(key)
        if state is not State.STOPPED  # its successor is the mend
        if is_failing(one.job) or (one.job.broken_at is not None and (with_one_offs or one.job.runs > 1))
    ]
    workload.load({source for one, _ in jobs if one.job.broken_at is not None for source in one.sources})
    everything = [*filter(None, (_of_job(one, state, workload) for one, state in jobs)), *_of_writes(writes, workload)]
    return sorted(everything, key=lambda one: (one.job["dormant"], one.last_success, one.job["job"]))


def _of_job(one: JobSketch, state: State, workload: StoredWorkload) -> Trouble | None:
    job = one.job
    broken_at = None if _only_waits(one, workload) else job.broken_at
    if broken_at is None and not is_failing(job):
        return None
    troubled: TroubledJob = {
        **job_summary(job, one.target),
        "state": "failing" if broken_at is None else "broken",
        "since": iso_time(broken_at or job.last_failed_at or 0),
        "reason": (job.broken_reason if broken_at is not None else job.last_error) or _NO_ERROR,
        "last_error": job.last_error,
        "failures": job.failures,
        "dormant": state is not State.ACTIVE,
    }
    return Trouble(troubled, one.target, job.last_seen, last_attempt(job))


def _only_waits(one: JobSketch, workload: StoredWorkload) -> bool:
    """Whether the job was marked as broken only by the drop of a table that will be made again."""
    sources = filter(None, map(workload.table, one.sources if one.job.broken_at is not None else ()))
    return any(source.dropped_at == one.job.broken_at and workload.is_made_anew(source.key) for source in sources)


def _of_writes(writes: list[FailedWrite], workload: StoredWorkload) -> Iterator[Trouble]:
    for write in writes:
        table = workload.table(write.target)
        is_active = write.is_active(workload.period.now)
        # A table that never came to be is never written, so nothing else would end its failure.
        if write.stands(table) and (is_active or (table is not None and table.is_node)):
            job: TroubledJob = {
                "job": write.job,
                "kind": write.kind,
                "name": write.name,
                "user": write.user,
                "last_seen": None,
                "writes": [write.target],
                "state": "failing",
                "since": iso_time(write.at),
                "reason": write.error or _NO_ERROR,
                "last_error": write.error,
                "failures": write.failures,
                "dormant": not is_active,
            }
            yield Trouble(job, write.target, (table and table.written_at) or write.first, write.at)
