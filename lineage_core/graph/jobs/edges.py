"""Jobs are the evidence and edges their summary: every change to a job goes through here."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from heapq import heappop, heappush
from operator import attrgetter

from lineage_core.graph.jobs.edits import with_column_renamed, without_columns
from lineage_core.graph.state.store import Store
from lineage_core.model.constants import flows_agree
from lineage_core.model.incoming import Edge, IncomingLineage, run_order
from lineage_core.model.job_lineage import STAND_INS, ColumnRename, EdgeKey, EdgeProperties, JobLineage
from lineage_core.model.options import HOUR
from lineage_core.model.records import Job, OffSchemaColumn, Table
from lineage_core.model.versions import Stamp, is_short_gap

JOBS_ON_AN_EDGE = 20
_ABSENCES_ON_AN_EDGE = 50
_Periods = tuple[tuple[int, int], ...]
_name_of = attrgetter("name")


class EdgeAggregator:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._unsettled: set[str] = set()
        self.cause = Stamp()
        """The statement that is being applied."""
        self.overwritten: dict[str, dict[str, Job]] | None = None
        """While it is set, it gathers each job as it was before its first change, by table and id."""
        self.half_read = range(0)
        """The times that an unfinished backfill has covered. What it has defined may change as it goes on."""

    def record(self, table: Table, jobs: Collection[Job], time: int, *, correction: bool = False) -> None:
        """Store new versions of jobs all at once, so that an edge one of them restates never retires.

        An edge left with no evidence retires at `time`; after a correction it was never true, and is deleted.
        """
        if not jobs:
            return
        incoming = self._store.incoming(table.key)
        affected: set[EdgeKey] = set()
        restated: set[EdgeKey] = set()
        ran: list[Job] = []
        unneeded: set[str] = set()
        for job in jobs:
            old = incoming.job(job.id)
            if self.overwritten is not None and not table.scratch:
                first = old or job.retired(time)._replace(baseline=None)
                self.overwritten.setdefault(table.key, {}).setdefault(job.id, first)
            elif job.baseline is not None and (old is None or not job.has_same_edges(old)):
                job = job._replace(baseline=None)  # no backfill may undo what the live log does
            if not table.scratch and (began := self._began(table, old, job, correction)) is not job.began:
                job = job._replace(began=began)
            incoming.put_job(job)
            if table.scratch:
                if job.retired_at is not None:
                    incoming.delete_job(job.id)
                continue
            if old is not None and old.retired_at is not None:
                old = None
            if job.retired_at is not None:
                affected.update(old.lineage.edge_properties if old else ())
                unneeded |= (old or job).lineage.needed_tables
                continue
            if old is None or old.lineage is not job.lineage:
                before, after = old.lineage.needed_tables if old else frozenset(), job.lineage.needed_tables
                self._store.note_downstream(after - before, table.key, is_current=True)
                unneeded |= before - after
            has_run = old is None or old.runs < job.runs or run_order(old) < run_order(job)
            if has_run:
                ran.append(job)
            if old is None or not old.lineage.has_same_evidence(job.lineage):
                self.register(table, job.lineage, job.rank)
            elif old.first_seen == job.first_seen and old.last_seen <= job.last_seen and old.rank <= job.rank:
                if not has_run:
                    continue
                if incoming.ran_last(job):
                    _note_run(incoming, job, _hour(old.last_seen))
                    continue
            if old is None and len(incoming.jobs) > JOBS_ON_AN_EDGE and incoming.ran_last(job):
                restated.update(_join_edges(incoming, job, time))
            else:
                affected.update(old.lineage.edge_properties if old else ())
                restated.update(job.lineage.edge_properties)
        if affected or restated:
            self._summarise(incoming, affected | restated, restated, ran, time, correction)
        if unneeded:
            self._leave_downstream(table, unneeded)

    def stop_watching(self) -> None:
        """End a backfill's review, which has also decided what the dropped tables keep."""
        self.overwritten = None
        self._unsettled.clear()

    def _leave_downstream(self, table: Table, sources: set[str]) -> None:
        """Note that the table is no longer downstream of those sources that none of its current jobs needs."""
        for job in self._store.incoming(table.key).jobs.values():
            if job.retired_at is None and not (sources := sources - job.lineage.needed_tables):
                return
        self._store.note_downstream(sources, table.key, is_current=False)

    def _began(self, table: Table, old: Job | None, job: Job, correction: bool) -> Stamp | None:
        """Return when the job's present version began, and store the one that this ends."""
        cause = self.cause
        if old is None:
            return cause if cause.logged and job.logged else Stamp(job.first_seen if job.logged else 0)
        is_same = old.lineage is job.lineage and old.first_seen == job.first_seen
        if is_same and (old.retired_at is None or is_short_gap(old.retired_at, cause.time, None)):
            return old.began
        last = old.version()
        if last.began.time >= old.first_seen > job.first_seen and cause.time == job.first_seen:
            return old.began if self._store.past_job_versions(table.key) else cause  # an earlier run has come to light
        until = cause.time if last.until is None else last.until
        if correction or job.retired_at is not None or not cause.logged or not last.began.time < cause.time >= until:
            return old.began
        if is_short_gap(until, cause.time, old.usual_interval) and not _has_changed(old.lineage, job.lineage):
            return old.began
        self._store.add_job_version(table.key, last._replace(until=until))
        return cause

    def trimmed(self, lineage: JobLineage, target: Table | None, rank: int) -> JobLineage:
        """Return the lineage without the columns that have left since it ran, and with the new names of others."""
        sources = {}
        for key in lineage.dataflow.tables:
            if (source := self._store.table(key)) and source.off_schema_columns:
                sources[key] = source.gone_columns(rank)
                for old in sorted(sources[key]):
                    if (new := source.present_name(old)) and lineage.reads_column(key, old):
                        lineage = with_column_renamed(lineage, ColumnRename(key, old, new), "")
        return without_columns(lineage, sources, target.gone_columns(rank) if target else ())

    def recovered_jobs(self, table: Table) -> list[Job]:
        return [
            job.recovered()._replace(lineage=self.trimmed(job.lineage, table, job.rank))
            for job in self._store.incoming(table.key).recoverable_jobs()
        ]

    def end_recovery(self, table: Table, time: int) -> None:
        """Call before a table is dropped: what it lost by an earlier DROP must not come back after this one."""
        earlier = self._store.incoming(table.key).recoverable_jobs()
        self.record(table, [job.retired(job.retired_at or time) for job in earlier], time)

    def mark_dropped(self, table: Table) -> None:
        self._unsettled.add(table.key)

    def settle(self, time: int) -> None:
        """Let each dropped table keep its upstream exactly as long as it leads to a table that is still there."""
        if not self._unsettled:
            return
        self._store.prefetch_downstream([key for key in self._unsettled if self._dropped(key)])
        verdicts: dict[str, bool] = {}
        waiting: list[str] = []
        queued: set[str] = set()
        while self._unsettled or waiting:
            for key in self._unsettled - queued:
                heappush(waiting, key)
            queued |= self._unsettled
            self._unsettled.clear()
            key = heappop(waiting)
            queued.remove(key)
            if (table := self._dropped(key)) is None:
                continue
            if table.kind == "view" or not self._leads_to_live_table(key, verdicts):
                jobs = self._store.incoming(key).current_jobs()
                self.record(table, [job.retired(time, recoverable=True) for job in jobs], time)
            elif recovered := self.recovered_jobs(table):
                self.record(table, recovered, time)
                verdicts.clear()

    def settle_as_of(self, table: Table, time: int) -> None:
        """Settle a dropped table that a backfill makes again. The jobs that read it after `time` read the new one."""
        if not self._leads_to_live_table(table.key, {}, until=time):
            jobs = [job for job in self._store.incoming(table.key).current_jobs() if job.rank <= time]
            self.record(table, [job.retired(time, recoverable=True) for job in jobs], time)

    def _dropped(self, key: str) -> Table | None:
        table = self._store.table(key)
        return None if table is None or table.dropped_at is None else table

    def _leads_to_live_table(self, key: str, verdicts: dict[str, bool], *, until: int | None = None) -> bool:
        """`verdicts` keeps what earlier searches found, or dropping a database would take a search for each table."""
        if key in verdicts:
            return verdicts[key]
        came_from: dict[str, str | None] = {key: None}
        waiting = [key]
        while waiting:
            source = waiting.pop()
            for reader in self._store.downstream(source):
                if reader in came_from or verdicts.get(reader) is False:
                    continue
                table = self._store.table(reader)
                if table is None or not (jobs := self._store.incoming(reader).jobs_behind(EdgeKey(source))):
                    continue
                if until and all(job.logged and job.first_seen > until for job in jobs):
                    continue
                if table.dropped_at is None or reader in verdicts:
                    step: str | None = source
                    while step is not None:
                        verdicts[step], step = True, came_from[step]
                    return True
                came_from[reader] = source
                waiting.append(reader)
        verdicts.update(dict.fromkeys(came_from, False))
        return False

    def register(self, table: Table, lineage: JobLineage, rank: int) -> None:
        """Give each column that a job names a node."""
        targets, sources, used = lineage.remembered("named", None, lambda: _named_columns(lineage))
        _note_columns(table, targets, rank)
        for key, columns in sources.items():
            if source_table := self._store.table(key):
                _note_columns(source_table, columns, rank)
        for key, names in used.items():
            if (used_table := self._store.table(key)) and used_table.is_node:
                _note_used_columns(used_table, names)

    def _summarise(
        self,
        incoming: IncomingLineage,
        keys: set[EdgeKey],
        restated: set[EdgeKey],
        ran: list[Job],
        time: int,
        correction: bool,
    ) -> None:
        known, hour = incoming.find_edges(keys), _hour(time)
        turns = {job.id: turn for turn, job in enumerate(ran, 1)}
        for key, jobs in incoming.jobs_behind_each(keys):
            old = known.get(key)
            if jobs:
                first_seen = hour if old is None or (hour < old.first_seen and key in restated) else old.first_seen
                away = _absences(old, jobs, time) if old is not None else ()
                incoming.put_edge(key, _summary(key, jobs, first_seen, old, turns, away))
            elif old is not None and correction:
                incoming.delete_edge(key)
            elif old is not None:
                incoming.put_edge(key, old._replace(retired_at=time))
            if key.source_column is None and (old is not None and old.retired_at is None) != bool(jobs):
                self._unsettled.add(key.source)


def _named_columns(lineage: JobLineage) -> tuple[dict[str, bool], dict[str, dict[str, bool]], dict[str, set[str]]]:
    """Return the columns that its edges lead to and from, each with whether it is guessed, and those that it uses."""
    used: defaultdict[str, set[str]] = defaultdict(set)
    for key, column in lineage.uses:
        used[key].add(column)
    sources: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    targets: dict[str, bool] = {}
    for (source, source_column, target_column), properties in lineage.edge_properties.items():
        if source_column is not None:
            sources[source][source_column] = False
        if target_column is not None:
            targets[target_column] = properties.guessed and targets.get(target_column, True)
    return targets, sources, used


def _has_changed(old: JobLineage, new: JobLineage) -> bool:
    """Return whether a job does something else now, as opposed to being better known."""
    if old is new or (len(new.problems) < len(old.problems) and new.reads == old.reads):
        return False
    if _looks_through(old, new) or _looks_through(new, old):
        return old.uses != new.uses
    return not flows_agree(old.dataflow, new.dataflow) or not old.has_same_definition(new)


def _looks_through(one: JobLineage, other: JobLineage) -> bool:
    """Return whether it passes through a table that feeds the other, as the reader of a shared work table does."""
    return any(not via.isdisjoint(other.dataflow.tables) for via in one.dataflow.tables.values())


def _absences(old: Edge, jobs: Iterable[Job], time: int) -> _Periods:
    """Return the periods in which an edge that holds now did not. A pause between two runs of a job is none."""
    if old.retired_at is None or is_short_gap(old.retired_at, time, None):
        return old.away
    if any(job.version().began.time <= old.retired_at for job in jobs):
        return old.away
    return (*old.away[1 - _ABSENCES_ON_AN_EDGE :], (old.retired_at, time))


def _note_run(incoming: IncomingLineage, job: Job, hour_before: int) -> None:
    """The job is as it was, and has now run last."""
    hour, edges = _hour(job.last_seen), incoming.edges
    if hour == hour_before and len(incoming.jobs) == 1:
        return
    for key, own in job.lineage.edge_properties.items():
        if (edge := edges.get(key)) is None:
            continue
        if edge.properties.expression != own.expression:
            edge = edges[key] = edge._replace(properties=edge.properties._replace(expression=own.expression))
        if edge.last_seen < hour:
            edges[key] = Edge(edge.properties, edge.jobs, edge.first_seen, hour, None, edge.away)


def _join_edges(incoming: IncomingLineage, job: Job, time: int) -> list[EdgeKey]:
    """Add a new job that ran last to the edges that exist, without a look at all their jobs. Returns the others."""
    absent = []
    for key, own in job.lineage.edge_properties.items():
        edge = incoming.edges.get(key)
        # A listed job that has left means that this edge is about to be worked out anew anyway.
        if edge is None or not all(job_id in incoming.jobs for job_id in edge.jobs):
            absent.append(key)
            continue
        listed = sorted([job, *(incoming.jobs[job_id] for job_id in edge.jobs if job_id != job.id)], key=_newest_first)
        incoming.edges[key] = Edge(
            _combined([edge.properties, own], own.expression),
            tuple(each.id for each in listed[:JOBS_ON_AN_EDGE]),
            min(edge.first_seen, _hour(time)),
            max(edge.last_seen, _hour(job.last_seen)),
            away=edge.away,
        )
    return absent


def _summary(
    key: EdgeKey, jobs: list[Job], first_seen: int, old: Edge | None, turns: dict[str, int], away: _Periods
) -> Edge:
    """`turns` orders the jobs that have just run, since all the statements of a script have one time."""
    if len(jobs) == 1:
        only = jobs[0]
        hour = only.last_seen - only.last_seen % HOUR
        last_seen = hour if hour > first_seen else first_seen
        return Edge(only.lineage.edge_properties[key], (only.id,), first_seen, last_seen, None, away)
    jobs.sort(key=_newest_first)
    shown = old.properties.expression if old else None
    own = {job.id: job.lineage.edge_properties[key] for job in jobs}
    last = max(jobs, key=lambda job: (run_order(job), turns.get(job.id, 0), own[job.id].expression == shown))
    last_seen = max(first_seen, _hour(max(job.last_seen for job in jobs)))
    properties = _combined(own.values(), own[last.id].expression)
    return Edge(properties, tuple(job.id for job in jobs[:JOBS_ON_AN_EDGE]), first_seen, last_seen, None, away)


def _newest_first(job: Job) -> tuple[int, str]:
    return -job.first_seen, job.id


def _combined(several: Collection[EdgeProperties], expression: str) -> EdgeProperties:
    return EdgeProperties(
        direct=any(each.direct for each in several),
        kind=max(each.kind for each in several),
        expression=expression,
        guessed=all(each.guessed for each in several),
        via=frozenset().union(*(each.via for each in several)),
        kinds=frozenset().union(*(each.kinds for each in several)),
        via_columns=frozenset().union(*(each.via_columns for each in several)),
    )


def _note_used_columns(table: Table, names: set[str]) -> None:
    """A use never brings back a column that has left, but it does show that a guessed one exists."""
    for name in sorted(names.difference(STAND_INS, map(_name_of, table.schema or ()))):
        table.off_schema_columns[name] = table.off_schema_columns.get(name, OffSchemaColumn())._replace(guessed=False)


def _note_columns(table: Table, guessed_by_name: dict[str, bool], rank: int) -> None:
    """A column that has left is back only if a newer job names it, or if nothing says which columns there are."""
    unknown = guessed_by_name.keys() - map(_name_of, table.schema or ())
    for name in unknown - table.gone_columns(rank) if unknown and table.schema else unknown:
        old = table.off_schema_columns.get(name, OffSchemaColumn(guessed=True))
        table.off_schema_columns[name] = OffSchemaColumn(old.type, guessed=old.guessed and guessed_by_name[name])


def _hour(time: int) -> int:
    return time - time % HOUR
