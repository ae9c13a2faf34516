"""The jobs that wrote a table at an earlier time."""

from dataclasses import replace

from lineage_core.graph.jobs.inline import look_through, with_generated_columns
from lineage_core.graph.jobs.work_tables import is_other_pipeline, through_filling
from lineage_core.graph.past.runs import Run, runs_of
from lineage_core.graph.state.history import CatalogAt, job_versions, table_versions
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import one_by_one, reach
from lineage_core.model.effects import Write
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.options import DAY
from lineage_core.model.records import DEFINITIONS, Job
from lineage_core.model.runs import RunStats
from lineage_core.model.versions import JobVersion
from lineage_core.resolution.resolver import Resolver

_MAX_WORK_TABLES = 5  # in a row, between a shared one and the job that looks through it


def jobs_at(store: Store, key: str, time: int) -> list[Job]:
    """Return the jobs that were current for a table, each with the lineage of its version."""
    today = {job.id: job for job in store.all_jobs(key)}
    held = [
        version
        for version in job_versions(store, key)
        if version.began.time <= time and (version.until is None or time < version.until)
    ]
    runs = {one.job_id: _runs_around(today[one.job_id], time) if one.job_id in today else [] for one in held}
    jobs = [_job(one, today.get(one.job_id), runs[one.job_id], time) for one in held]
    # A version leaves out the pauses of a job that takes turns with an overwrite, and the run times show them.
    replacers = [
        (today[job.id], max(run.earliest for run in replacing))
        for job in jobs
        if (replacing := [run for run in runs[job.id] if run.replaced and run.shown <= time])
        and key not in job.lineage.value_sources
    ]
    return [
        job
        for job in jobs
        if not any(
            job.id in today and job.rank < at and _can_retire(replacer, today[job.id]) for replacer, at in replacers
        )
    ]


def _runs_around(job: Job, time: int) -> list[Run]:
    """Return the runs from the last day with one that had ended by `time`."""
    ended = (day.number * DAY for day in job.stats.days() if day.number * DAY + day.last + day.delay <= time)
    return runs_of(job, max(ended, default=0))


def _job(version: JobVersion, today: Job | None, runs: list[Run], time: int) -> Job:
    """Return the job as it was. Its last run is the latest that it can have been."""
    began = version.began
    last = max((min(run.latest, time) for run in runs if run.earliest <= time), default=began.time)
    later = sum(day.runs for day in today.stats.days(time) if next(day.spans())[0] > time) if today else 0
    return Job(
        id=version.job_id,
        signature=today.signature if today else "",
        kind=version.kind,
        sql=version.sql,
        first_seen=min(today.first_seen, last) if today else began.time,
        last_seen=last,
        logged=last > 0,
        lineage=version.lineage,
        user=began.user or (today.user if today else None),
        label=version.name,
        stats=RunStats(total=max(1, today.runs - later) if today else 1),
        replaces=version.replaces,
    )


def _can_retire(replacer: Job, job: Job) -> bool:
    """Return False where the job is known to outlast the other's runs, as a stream does, or under a rebuild."""
    has_outlasted = job.retired_at is None and job.rank < replacer.rank
    return job.id != replacer.id and job.kind not in DEFINITIONS and not has_outlasted


def without_later_views(store: Store, resolver: Resolver, job: Job, time: int) -> Job:
    """Return the job without its links through views whose first logged definition came after `time`.

    That definition mended the job's version, but it may have replaced another one that the log never showed.
    """
    views = {view for via in job.lineage.dataflow.tables.values() for view in via}
    firsts = (version for key in views for version in table_versions(store, key)[:1])
    if not any(one.kind == "view" and one.began.logged and one.began.time > time for one in firsts):
        return job
    return job._replace(lineage=_own_lineage(store, resolver, job, or_partial=True) or job.lineage)


def with_fillings(store: Store, resolver: Resolver, job: Job, time: int, passed: frozenset[str] = frozenset()) -> Job:
    """Return the job linked to its shared work tables as it was at `time`.

    The links to such a table flip each time that another pipeline fills it, which starts no version.
    """
    shared = [key for key in job.lineage.reads if key not in passed and _is_shared(store, key)]
    if not shared or job.kind in DEFINITIONS or (lineage := _own_lineage(store, resolver, job)) is None:
        return job
    for key in shared:
        read, held = (
            tuple(with_fillings(store, resolver, one, time, passed | {key}).lineage for one in jobs_at(store, key, at))
            for at in (job.last_seen, time)
        )
        previous, new = ({source for one in side for source in one.dataflow.tables} - {key} for side in (read, held))
        if is_other_pipeline(previous, new) and key in lineage.dataflow.tables:
            lineage = through_filling(lineage, key, read)
    return job._replace(lineage=lineage)


def _is_shared(store: Store, key: str) -> bool:
    """Return whether a current job looks through the table, perhaps behind views and other work tables."""

    def readers(name: str) -> set[str]:
        table = store.table(name)
        return store.downstream(name) if table and (table.kind == "view" or table.refilled_rank) else set()

    table = store.table(key)
    if table is None or table.kind != "table" or not table.refilled_rank:
        return False
    reached = reach([key], one_by_one(readers), max_depth=_MAX_WORK_TABLES).depths
    store.prefetch(reached, reached)
    jobs = (job for reader in reached for job in store.incoming(reader).current_jobs())
    return any(key in via for job in jobs for via in job.lineage.dataflow.tables.values())


def _own_lineage(store: Store, resolver: Resolver, job: Job, *, or_partial: bool = False) -> JobLineage | None:
    """Resolve a job of one statement again as of its last run, with only views looked through."""
    if len(job.lineage.statements) != 1:
        return None
    (stored,), catalog = job.lineage.statements, CatalogAt(store, job.last_seen)
    effects = [one for read in resolver.read(stored.sql) for one in resolver.resolve(read, stored.session, catalog)]
    write = effects[stored.place] if stored.place < len(effects) else None
    if not isinstance(write, Write) or (write.problems and not or_partial):
        return None
    dataflow = with_generated_columns(write.dataflow, catalog.schema(write.target))
    versions = {key: catalog.version(key) for key in dataflow.tables}
    views = {
        key: [one.definition.dataflow] for key, one in versions.items() if one and one.kind == "view" and one.definition
    }
    problems = write.problems or job.lineage.problems
    return replace(job.lineage, dataflow=look_through(dataflow, views, as_views=True), problems=problems)
