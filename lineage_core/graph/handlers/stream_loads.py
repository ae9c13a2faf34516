"""Stream Loads, which the audit log never shows. Each user's loads into a table are one job with no source."""

from collections.abc import Sequence

from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.runs import after_run
from lineage_core.graph.state.store import Store
from lineage_core.model.events import StreamLoads
from lineage_core.model.ids import job_id, job_signature
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.records import Job, Table
from lineage_core.model.runs import RunStats

KIND = "stream_load"


def record_loads(table: Table, loads: Sequence[StreamLoads], store: Store, aggregator: EdgeAggregator) -> bool:
    """Say whether any was new. A job's `last_seen` marks how far its loads are counted, so none counts twice."""
    incoming = store.incoming(table.key)
    jobs: dict[str, Job] = {}
    # Earlier loads went into another table of this name, or into rows that have been replaced.
    since = max(table.defined_rank, table.replaced_rank)
    for each in loads:
        if each.last < since:
            continue
        signature = job_signature(f"{KIND} {each.user or ''}", (), False, None)
        key = job_id(signature, table.key)
        old = jobs.get(key) or incoming.job(key)
        if old is None or old.last_seen < each.last:
            run = Job(
                id=key,
                signature=signature,
                kind=KIND,
                sql="",
                first_seen=each.first,
                last_seen=each.last,
                logged=True,
                lineage=JobLineage(()),
                user=each.user,
            )
            jobs[key] = _counted(old, run, each)
        # `Table.written_rank` stays, because logged events are judged against it and the log may be behind.
        table.written_at = max(table.written_at or 0, each.last)
    if jobs:
        aggregator.record(table, jobs.values(), max(job.last_seen for job in jobs.values()))
    return bool(jobs)


def _counted(old: Job | None, run: Job, loads: StreamLoads) -> Job:
    # Of a period that was counted in part, only its last load is certain to be new.
    earlier = loads.total - 1 if old is None or loads.first > old.last_seen else 0
    stats = RunStats().add(loads.first, runs=earlier) if earlier else RunStats()
    run = run._replace(stats=stats.add(loads.last)._replace(intervals=()))
    return run if old is None else after_run(old, run)
