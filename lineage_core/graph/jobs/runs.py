"""Counting a job's runs, and the usual time between them."""

from statistics import median_high

from lineage_core.model.records import Job

_INTERVALS_KEPT = 7


def after_run(old: Job, run: Job) -> Job:
    """The job after one more run, which is no older than its last. A run shows that the job is not broken."""
    # SUBMIT TASK is counted when it is logged, so the task's own first record adds nothing.
    is_counted = old.submitted and not run.submitted
    intervals, usual = old.intervals, old.usual_interval
    if old.logged and run.logged and run.last_seen > old.last_seen and not is_counted:
        intervals = (*intervals[1 - _INTERVALS_KEPT :], run.last_seen - old.last_seen)
        usual = median_high(intervals)
    stays_broken = old.broken_at is not None and run.logged and old.broken_at > run.last_seen
    return run._replace(
        first_seen=min(old.first_seen, run.first_seen),
        dbt_node=run.dbt_node or old.dbt_node,
        label=run.label or old.label,
        handle=run.handle or old.handle,
        runs=old.runs + (not is_counted),
        failures=old.failures,
        last_failed_at=old.last_failed_at,
        last_error=old.last_error,
        broken_at=old.broken_at if stays_broken else None,
        broken_reason=old.broken_reason if stays_broken else None,
        intervals=intervals,
        usual_interval=usual,
    )


def merged(old: Job, new: Job, *, all_new: bool = False) -> Job:
    """One job for two records of it, as when a RENAME or SWAP moves it to a name that it has written before.

    Daily swaps carry a job back and forth, so its counts are added only when they are known to be `all_new`.
    """
    all_new = all_new or new.first_seen > old.last_seen
    has_run = all_new or new.last_seen > old.last_seen
    job = after_run(old, new)
    failed_last = max(old, new, key=lambda record: record.last_failed_at or 0)
    return job._replace(
        runs=old.runs + new.runs if all_new else max(old.runs + has_run, new.runs),
        failures=old.failures + new.failures if all_new else max(old.failures, new.failures),
        last_failed_at=failed_last.last_failed_at,
        last_error=failed_last.last_error,
        broken_at=new.broken_at,
        broken_reason=new.broken_reason,
    )
