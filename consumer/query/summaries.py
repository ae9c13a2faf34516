"""Jobs, readers and times as every answer gives them."""

from consumer.query.answers import Dated, JobSummary, ReaderSummary
from lineage_core.graph.readers.records import ReaderKey
from lineage_core.model.records import Job
from lineage_core.report.rows import iso_time


def job_summary(job: Job, target: str) -> JobSummary:
    return {
        "job": job.id,
        "kind": job.kind,
        "name": job.name,
        "user": job.user,
        "last_seen": iso_time(job.last_seen) if job.logged else None,
        "writes": [target],
    }


def reader_summary(reader: ReaderKey, last_seen: int | None) -> ReaderSummary:
    return {"user": reader.user, "app": reader.app, "name": reader.name, "last_seen": optional_time(last_seen)}


def dated(since: int, now: int | None) -> Dated:
    return {"since": optional_time(None if now is None else max(since, 0)), "as_of": optional_time(now)}


def optional_time(time: int | None) -> str | None:
    return None if time is None else iso_time(time)
