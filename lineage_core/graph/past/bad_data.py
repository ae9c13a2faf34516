"""Follows bad data from one table or column through every run that came after it.

A run takes bad data in if a source that it uses may have been bad at any time while it ran. What it wrote stays bad
until a run that certainly came later replaces the table's rows. So rough times only ever count a run in.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from lineage_core.graph.past.renames import names_during
from lineage_core.graph.past.runs import Run, runs_of
from lineage_core.graph.past.spans import NEVER, Spans
from lineage_core.graph.past.swaps import Held, is_built_in, swapped_away
from lineage_core.graph.state.history import CatalogAt, job_versions, name_today
from lineage_core.graph.state.store import Store
from lineage_core.model.ids import task_handle
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.lineage import ROWS, UNKNOWN, Origin
from lineage_core.model.names import column_id
from lineage_core.model.records import DEFINITIONS, Job, Table
from lineage_core.model.versions import JobVersion

_Reach = Mapping[str, Mapping[str, set[str]]]
"""The target's columns that each source table and column can spoil.

On either side ROWS is the whole table, and as a source UNKNOWN is any column.
"""


class Intake(NamedTuple):
    """A run that took in bad data."""

    job: Job | None
    """None if a SWAP brought rows that no known job wrote."""
    run: Run
    sources: frozenset[str]
    """The tables that were bad."""
    start: int
    end: int
    """The period in which its bad data was there. The end is NEVER while it still is."""


@dataclass
class BadData:
    columns: defaultdict[str, defaultdict[str, Spans]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(Spans))
    )
    """The times at which each table's columns were bad. ROWS stands for the whole table."""
    intakes: defaultdict[str, list[Intake]] = field(default_factory=lambda: defaultdict(list))
    """Each table's bad runs, oldest first."""


def follow(store: Store, origin: Origin, start: int, end: int, tables: Iterable[str]) -> BadData:
    """Follow what `origin` held from `start` until `end` into `tables`, which are all that may lie downstream.

    The column ROWS stands for the whole table.
    """
    bad, source = BadData(), store.table(origin.table)
    assert source is not None
    origin = Origin(origin.table, name_today(source, origin.column))
    generated = [column.name for column in source.schema or () if origin.column in column.inputs]
    periods = [Held(*period) for period in names_during(store, origin.table, start, end)]
    own_names = {period.table for period in periods}
    periods = [period for period in periods if period.start < period.end]
    for held in periods + swapped_away(store, periods):
        for name in (origin.column, *generated):
            bad.columns[held.table][name].add(held.start, held.end)
        if held.source:
            swap = Run(held.start, held.last_move, held.start, held.last_move, replaced=True)
            bad.intakes[held.table].append(Intake(None, swap, frozenset([held.source]), held.start, held.end))
    reaches = _Reaches(store, origin, start)
    found = filter(None, map(store.table, dict.fromkeys([*sorted(own_names), *tables])))
    targets = [_Target(store, table, start) for table in found if table.kind != "view"]
    # That a table was mended at `end` holds whatever its own jobs read. An UPDATE can still spoil its other columns.
    runs = [
        (run, target, job)
        for target in targets
        for job, run in target.runs
        if run.shown >= start
        and (target.table.key not in own_names or (job.kind == "update" and origin.column != ROWS))
    ]
    runs.sort(key=lambda entry: entry[0])
    known: dict[int, tuple[Intake, set[str]]] = {}
    is_settled = False
    while not is_settled:  # runs whose times overlap can feed each other in either order
        is_settled = True
        for place, (run, target, job) in enumerate(runs):
            if place in known and ROWS in known[place][1] and known[place][0].start == run.earliest:
                continue  # it can get no worse
            taken = list(_taken(bad, [reaches.of(one, target.table) for one in target.versions_in(job, run)], run))
            if target.table.key not in own_names and is_built_in(job.lineage, origin.table) and run.earliest < end:
                taken.append((start, origin.table, {origin.column, *generated}))
            spoilt = {name for _, _, names in taken for name in names}
            spoilt -= {ROWS, origin.column} if target.table.key in own_names else set()
            spoilt = {ROWS} if ROWS in spoilt else spoilt
            if not spoilt:
                continue
            first = max(run.earliest, min(time for time, _, _ in taken))
            sources = frozenset(table for _, table, _ in taken)
            gone = target.gone_at(job, run)
            ends = {name: min(gone, target.dropped_at(name, run)) for name in spoilt}
            intake = Intake(job, run, sources, first, max(ends.values()))
            if first < intake.end and known.get(place) != (intake, spoilt):
                known[place], is_settled = (intake, spoilt), False
                for name, gone in ends.items():
                    bad.columns[target.table.key][name].add(first, gone)
    for place, (intake, _) in sorted(known.items()):
        bad.intakes[runs[place][1].table.key].append(intake)
    return bad


def runs_unseen(job: Job) -> bool:
    """Return whether the job writes at times that the log does not show, so that it may have run at any of them."""
    if job.kind == "materialized_view":
        return job.last_seen == job.first_seen or not job.logged
    # A log may show the SUBMIT of a scheduled task, and none of its runs.
    is_silent_task = job.submitted and job.label is not None and job.handle == task_handle(job.label)
    return job.kind in DEFINITIONS or not job.logged or is_silent_task


def _taken(bad: BadData, reaches: Sequence[_Reach], run: Run) -> Iterator[tuple[int, str, set[str]]]:
    """Yield each bad source of a run: since when, its table, and the target's columns that it spoils."""
    for reach in reaches:
        for table in reach.keys() & bad.columns.keys():
            for column, spans in bad.columns[table].items():
                spoilt = reach[table].get(column, set()) | reach[table].get(UNKNOWN, set())
                if spoilt and (time := spans.first_within(run.started, run.latest)) is not None:
                    yield time, table, spoilt


class _Target:
    """One table's jobs, and when its rows were replaced."""

    def __init__(self, store: Store, table: Table, since: int) -> None:
        self.table, self._store = table, store
        self.runs = [(job, run) for job in store.all_jobs(table.key) for run in _runs(job, since)]
        replacing = sorted(run for _, run in self.runs if run.replaced)
        self._replaced_from = [run.earliest for run in replacing]
        self._replaced_by = [run.shown + 1 for run in replacing]  # a run can read the rows that it replaces
        for place in reversed(range(len(replacing) - 1)):
            self._replaced_by[place] = min(self._replaced_by[place : place + 2])

    @cached_property
    def _versions(self) -> dict[str, list[JobVersion]]:
        by_job = defaultdict(list)
        for version in job_versions(self._store, self.table.key):
            by_job[version.job_id].append(version)
        return by_job

    def versions_in(self, job: Job, run: Run) -> list[JobVersion]:
        """Return what the job was during the run. One that came by a RENAME ran before its first version here."""
        versions = self._versions[job.id]
        first, last = (sum(one.began.time <= time for one in versions[1:]) for time in (run.earliest, run.shown))
        return versions[first : last + 1]

    def dropped_at(self, column: str, run: Run) -> int:
        """Return when a column that the run wrote left the table, or NEVER."""
        gone = self.table.off_schema_columns.get(column)
        return gone.dropped_at if gone and gone.dropped_at and gone.dropped_at > run.latest else NEVER

    def gone_at(self, job: Job, run: Run) -> int:
        """Return the time by which what the run wrote was certainly gone, or NEVER."""
        table = self.table
        if table.kind == "location":
            return NEVER
        place = bisect_right(self._replaced_from, run.latest)
        times = [*self._replaced_by[place : place + 1], NEVER]
        times += [time for time in (table.dropped_at, table.emptied_rank) if time and time > run.latest]
        if job.retired_at is not None and table.replaced_rank >= max(job.retired_at, run.latest):
            times.append(table.replaced_rank)
        return min(times)


def _runs(job: Job, since: int) -> list[Run]:
    if not runs_unseen(job):
        return runs_of(job, since)
    began = job.first_seen if job.logged else 0
    return [Run(began, job.retired_at or NEVER, began, job.retired_at or NEVER, replaced=False)]


class _Reaches:
    """Works out, once for each version of a job, which of its sources can spoil which of its columns."""

    def __init__(self, store: Store, origin: Origin, time: int) -> None:
        self._store, self._origin = store, origin
        self._known: dict[tuple[str, int], _Reach] = {}
        version = CatalogAt(store, time).version(origin.table)
        view = version.definition if version and version.kind == "view" else None
        self._behind_origin = set(view.dataflow.columns.get(origin.column, ())) if view else set()

    def of(self, version: JobVersion, target: Table) -> _Reach:
        key = version.job_id, version.began.time
        if key not in self._known:
            reach: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
            # A bad key replaces, or is merged into, another row.
            merges = target.layout is not None and target.layout.model != "duplicate"
            whole = {UNKNOWN, *(column.name for column in target.schema or () if merges and column.key)}
            for (table, column), name in self._pairs(version.lineage, version.kind):
                spoilt = ROWS if name_today(target, name) in whole else name_today(target, name)
                reach[table][name_today(self._store.table(table), column)].add(spoilt)
            self._known[key] = reach
        return self._known[key]

    def _pairs(self, lineage: JobLineage, kind: str) -> Iterator[tuple[Origin, str]]:
        """Yield pairs of a source column and a target column that it can spoil."""
        flow, origin, passed = lineage.dataflow, self._origin, lineage.passed_tables
        yield from ((Origin(table, ROWS), ROWS) for table in passed)
        yield from ((source, ROWS) for source in (*flow.influences, *flow.compared))
        for name, sources in flow.columns.items():
            yield from ((source, name) for source in sources if source.column != ROWS)
            if any(column_id(*origin) in step.via_columns for step in sources.values()):
                yield origin, name
        if origin.table in passed and not self._behind_origin.isdisjoint({*flow.influences, *flow.compared}):
            yield origin, ROWS  # the rows are chosen by what the view's column is made from
        if lineage.problems:
            yield from ((Origin(table, UNKNOWN), ROWS) for table in passed)
        carried = {one for sources in flow.columns.values() for step in sources.values() for one in step.via_columns}
        for used in lineage.uses:
            # The edges of a row change leave out its own table, and those through a shared work table leave out that.
            has_no_edges = kind in ("update", "delete") or used.table in lineage.reads
            if has_no_edges and used.table not in flow.tables and column_id(*used) not in carried:
                yield used, ROWS
