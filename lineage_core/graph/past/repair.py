"""What to run again after bad data, and in which order."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from lineage_core.graph.past.bad_data import BadData, Intake
from lineage_core.graph.past.runs import running_jobs
from lineage_core.graph.past.spans import NEVER
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import in_order, one_by_one, reach
from lineage_core.model.lineage import ROWS
from lineage_core.model.records import Job

_IN_PLACE = ("update", "delete", "materialized_view", "dictionary")
"""The kinds of job that leave no rows to delete first."""


class Repair(NamedTuple):
    table: str
    intakes: list[Intake]
    """The runs whose bad data is still there."""
    since: int
    """The time from which the table has been bad without a break."""
    jobs: list[tuple[str, Job]]
    """The jobs to run, in order, each with its target."""
    appends: bool
    columns: list[str] | None
    """The bad columns, or None if whole rows are bad."""


def repairs(store: Store, bad: BadData, tables: Collection[str]) -> list[Repair]:
    """Return a repair for each of the tables that is still bad, after those of the tables that its jobs read."""
    found = [_repair(store, bad, key) for key in tables if any(one.end == NEVER for one in bad.intakes[key])]
    by_table = {one.table: one for one in sorted(found, key=lambda one: (one.since, one.table))}

    def sources(key: str) -> set[str]:
        return {table for _, job in by_table[key].jobs for table in job.lineage.source_tables}

    return [by_table[key] for key in in_order(by_table, one_by_one(sources))]


def _repair(store: Store, bad: BadData, key: str) -> Repair:
    intakes = [one for one in bad.intakes[key] if one.end == NEVER]
    running = running_jobs(store.all_jobs(key))
    jobs = {running[one.job.id].id: running[one.job.id] for one in intakes if one.job}
    steps = [step for one in intakes[-1:] + intakes[:1] for step in _steps_before(store, bad, key, one)]
    columns = sorted(name for name, spans in bad.columns[key].items() if any(end == NEVER for _, end in spans))
    since = min(start for spans in bad.columns[key].values() for start, end in spans if end == NEVER)
    appends = any(job and not (job.replaces and run.replaced) and job.kind not in _IN_PLACE for job, run, *_ in intakes)
    return Repair(
        key,
        intakes,
        since,
        steps + [(key, job) for job in jobs.values()],
        appends,
        None if ROWS in columns else columns,
    )


def _steps_before(store: Store, bad: BadData, key: str, intake: Intake) -> Sequence[tuple[str, Job]]:
    """Return the jobs that fill the work tables of a run, which have since been dropped or filled for someone else."""
    if intake.job is None:
        return []
    runs = {(key, intake.job.id): (intake.job, intake)}

    def fillers(node: tuple[str, str]) -> Iterator[tuple[str, str]]:
        reader, taken = runs[node]
        for table in filter(None, map(store.table, sorted(taken.sources - {node[0]}))):
            for job, one in ((one.job, one) for one in bad.intakes.get(table.key, ()) if one.job):
                is_gone = table.dropped_at is not None or (job.retired_at is not None and job.replaces)
                is_in_use = job.last_seen >= reader.last_seen - (reader.usual_interval or 0)
                # A renamed table is mended under its new name.
                is_step = is_gone and is_in_use and table.renamed_to is None
                if is_step and one.start <= taken.run.latest and taken.run.started < one.end:
                    runs[table.key, job.id] = job, one
                    yield table.key, job.id

    reached = reach(list(runs), one_by_one(fillers))
    return [(node[0], runs[node][0]) for node in reversed(list(reached.depths)[1:])]
