"""RENAME and SWAP, which put a table's columns and jobs under another name. Readers stay with the name."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from lineage_core.graph.copies.recording import note_move
from lineage_core.graph.handlers.ddl import Ddl
from lineage_core.graph.handlers.late_writes import LateWrites
from lineage_core.graph.handlers.later_drops import UndoneDrop
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.edits import with_source_renamed, with_tables_moved
from lineage_core.graph.jobs.late_changes import is_late
from lineage_core.graph.jobs.late_notes import ANY_JOB, LateNotes
from lineage_core.graph.jobs.rebuilds import is_rebuild
from lineage_core.graph.jobs.retirement import RetirementPolicy
from lineage_core.graph.jobs.runs import merged, noting_drop
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.jobs.unfinished_models import finish_model, unfinished_models
from lineage_core.graph.state.history import CatalogAt
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.events import Outcome, Status
from lineage_core.model.ids import job_id, job_signature
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.names import TableName, table_name
from lineage_core.model.problems import Code, Problem
from lineage_core.model.records import EventTime, Job, Table
from lineage_core.model.versions import DROPPED, TableVersion

_MAX_HEIRS = 8


class _Contents(NamedTuple):
    """What a name holds."""

    table: Table
    """A copy."""
    jobs: list[Job]
    is_whole: bool = True
    """False if it may have had jobs that the graph has set aside or no longer has."""


class Moves:
    def __init__(
        self,
        store: Store,
        lookup: TableLookup,
        aggregator: EdgeAggregator,
        propagator: SchemaPropagator,
        retirement: RetirementPolicy,
        ddl: Ddl,
        late: LateWrites,
        notes: LateNotes,
    ) -> None:
        self._store = store
        self._lookup = lookup
        self._aggregator = aggregator
        self._propagator = propagator
        self._retirement = retirement
        self._ddl = ddl
        self._late = late
        self._notes = notes

    def rename(self, old: TableName, new: TableName, at: EventTime, outcome: Outcome) -> Status:
        if old == new:
            return Status.IRRELEVANT
        status = self._status([old, new], at)
        if status is None:
            return Status.LATE
        contents = self._take(old, at, outcome if status is Status.APPLIED else None)
        dumped = self._store.table(new.id)
        if dumped and any(
            job.kind == "view" and new.id in job.lineage.reads and not job.logged for job in contents.jobs
        ):
            # A dump from after the RENAME shows the view that has taken the old name.
            names = [[column.name for column in one.schema or ()] for one in (dumped, contents.table)]
            fits = names[0] == names[1]  # the jobs were resolved with the view's columns
            jobs = [job for job in contents.jobs if job.kind != "view" and fits]
            contents = _Contents(dumped.copy(key=old.id), jobs, fits or len(contents.jobs) == 1)
        self._vacate(old, new, at)
        self._fill(new, contents, at)
        return status

    def swap(self, one: TableName, other: TableName, at: EventTime, outcome: Outcome) -> Status:
        status = self._status([one, other], at)
        if status is None:
            return Status.LATE
        first, second = (self._take(name, at, outcome if status is Status.APPLIED else None) for name in (one, other))
        if not self._lookup.is_excluded(other) and not self._lookup.is_scratch(other):
            self._lookup.ensure(other)  # so that it learns where its rows go
        self._fill(one, second, at)
        self._fill(other, first, at)
        return status

    def rename_database(self, catalog: str, database: str, to: str, at: EventTime) -> Status:
        """Edges between two of its tables move whole."""
        self._ddl.later_drops.note_database_drop(catalog, database, at)
        tables = [t for t in self._ddl.tables_in(catalog, database) if t.dropped_at is None and t.key == t.name.id]
        names = {table.name: table_name(catalog, to, table.name.name) for table in tables if not table.tombstone}
        moves = {old: new for old, new in names.items() if self._status([old, new], at) is not None}
        ids = {old.id: new for old, new in moves.items() if not self._lookup.is_excluded(new)}
        taken = {old: self._take(old, at, None) for old in moves}
        for new in ids.values():
            self._lookup.ensure(new)
        for old, new in moves.items():
            self._vacate(old, new, at)
            jobs = [job._replace(lineage=with_tables_moved(job.lineage, ids, database, to)) for job in taken[old].jobs]
            self._fill(new, taken[old]._replace(jobs=jobs), at)
        return Status.APPLIED

    def follow_renames(self, undone: Iterable[UndoneDrop], rank: int) -> None:
        """After a late event on a table that has since been renamed, give the new name what the old one now holds."""
        for table, dropped, _ in undone:
            new = self._store.table(dropped.renamed_to) if dropped.renamed_to else None
            if new is None:
                continue
            if table.emptied_rank == rank < new.written_rank:
                self._notes.add(new)  # its next write has not retired the jobs whose rows went
            if new.dropped_at is not None or not new.defined_rank == new.replaced_rank == dropped.dropped_at:
                for job in self._store.incoming(table.key).current_jobs():
                    if job.is_late or job.rank == rank:
                        self._notes.add(new, job.signature, job.lineage.reads, job.rank)
                continue
            at = EventTime(new.defined_rank)
            if new.first_defined == at.rank:
                new.first_defined = 0  # so that the columns count as learnt, not as changed
            self._fill(new.name, self._take(table.name, at, None), at)

    def finish_models(self, at: EventTime) -> None:
        """Take each `X__dbt_tmp` that scripts made and left alone as `X`, which is what dbt's `target/run` holds."""
        for scratch, model in unfinished_models(self._store):
            self.rename(scratch, model, at, Outcome())

    def _status(self, names: Iterable[TableName], at: EventTime) -> Status | None:
        """LATE if it can only say what the names held in the past, and None if not even that."""
        late = [table for name in names if (table := self._store.table(name.id)) and at.rank < table.defined_rank]
        if not late:
            return Status.APPLIED
        return Status.LATE if all(self._ddl.is_news(table, at) for table in late) else None

    def _take(self, name: TableName, at: EventTime, outcome: Outcome | None) -> _Contents:
        """With an `outcome`, a scratch table that was never seen is reported."""
        table = self._store.table(name.id)
        finish_model(self._store, name, at)
        if table is None and outcome is not None and self._lookup.is_scratch(name):
            job = _unseen_job(name, at)
            outcome.problems += job.lineage.problems
            return _Contents(Table(name.id, name), [job])
        if table is not None and at.rank < table.defined_rank:
            past = CatalogAt(self._store, at.rank).version(table.key)
            if past is None or past.kind == DROPPED:
                return _Contents(Table(name.id, name), [], is_whole=False)
            return _Contents(Table(name.id, name, past.kind, schema=past.schema, guessed=past.guessed), [], False)
        if table is None or table.dropped_at is not None:
            return _Contents(Table(name.id, name), [])
        begun = [
            job for job in self._store.incoming(table.key).current_jobs() if min(job.first_seen, job.rank) <= at.rank
        ]
        jobs = [job for job in begun if job.rank <= at.rank]  # the others' lineage is that of a later run
        trimmed = [job._replace(lineage=self._aggregator.trimmed(job.lineage, table, job.rank)) for job in jobs]
        is_whole = len(jobs) == len(begun) and not table.has_late_note and table.replaced_rank <= at.rank
        return _Contents(table.copy(), trimmed, is_whole)

    def _vacate(self, old: TableName, new: TableName, at: EventTime) -> None:
        """The old name is dropped like any table, so it keeps its upstream while it feeds another."""
        if self._lookup.is_excluded(old):
            return
        table = self._lookup.ensure(old)
        if self._ddl.drop_table(table, at) is Status.APPLIED and table.dropped_at is not None:
            table.moved, table.renamed_to = True, None if self._lookup.is_scratch(new) else new.id

    def _fill(self, name: TableName, contents: _Contents, at: EventTime) -> None:
        if self._lookup.is_excluded(name):
            return
        held, jobs, is_whole = contents
        source = self._store.table(held.key)
        if source and source.is_node and name.id not in source.heirs and not self._lookup.is_scratch(name):
            source.heirs = (*source.heirs[1 - _MAX_HEIRS :], name.id)
        kind = "table" if held.kind == "unknown" else held.kind
        if (table := self._store.table(name.id)) and at.rank < table.defined_rank:
            began = self._aggregator.cause._replace(verb="move", made_from=(held.key,))
            self._ddl.late.insert(table, TableVersion(began, kind, held.schema, guessed=held.guessed), at)
            self._pass_over(table, contents, at)
            return
        table = self._lookup.ensure(name)
        rebuilds = (
            not table.scratch and self._may_rebuild(table, jobs) and is_rebuild(self._store, table, jobs, at.rank)
        )
        kept = self._aggregator.recovered_jobs(table) if rebuilds else []
        self._propagator.define(table, kind, held.schema, at)
        table.layout = held.layout
        self._propagator.announce(table)
        table.created, table.altered_unseen, table.comment = held.created, held.altered_unseen, held.comment
        table.guessed, table.guess_rank = held.guessed, 0
        if at.rank < table.replaced_rank:
            self._pass_over(table, contents, at)
            return
        note_move(self._store, held, table, at)
        if not is_whole:
            # Rows that arrive now have gone nowhere else, or two swapped tables would pass a note round for ever.
            self._notes.add(table, heirs=is_late(self._store, at))
            table.has_late_note = True
        elif table.has_late_note:
            self._notes.settle(table, [ANY_JOB, *(job.signature for job in jobs)], at.rank)
        if rebuilds:
            table.replaced_rank = at.rank
        else:
            self._retirement.work_tables.note_refill(table, jobs, at)
            kept = self._retirement.replaced_jobs(table, at.rank, at.time, streams_too=True)
        if newest := max((job.rank for job in jobs), default=0):
            kept = [job._replace(stats=job.stats.undone_after(newest)) for job in kept]
        arrivals = self._arrivals(table, contents, {job.id: job for job in kept}, at)
        self._aggregator.record(table, [*kept, *arrivals], at.time)
        for job in arrivals:
            self._retirement.work_tables.note_read(table, job, at)
        if at.rank >= table.written_rank:
            table.emptied_rank, table.written_rank, table.written_at = (
                held.emptied_rank,
                held.written_rank,
                held.written_at,
            )

    def _pass_over(self, table: Table, contents: _Contents, at: EventTime) -> None:
        """Set aside what a late move brought to a name that has been replaced since."""
        for job in contents.jobs if at.logged else ():
            self._late.pass_over(table, job.signature, list(job.lineage.reads), at, job.stats)
        if at.logged and not contents.is_whole:
            self._late.pass_over(table, ANY_JOB, [], at, None)

    def _may_rebuild(self, table: Table, jobs: list[Job]) -> bool:
        """A pipeline that brings the same lineage each day loses nothing, so its upstream need not be searched."""
        if any(table.key in job.lineage.value_sources for job in jobs):
            return True
        arriving = {job.signature: job.lineage for job in jobs}
        present = self._store.incoming(table.key).definitions()
        return not all(
            old.signature in arriving and arriving[old.signature].has_same_flow(old.lineage) for old in present
        )

    def _arrivals(self, table: Table, contents: _Contents, kept: Mapping[str, Job], at: EventTime) -> list[Job]:
        held, incoming, arrivals = contents.table, self._store.incoming(table.key), []
        for job in contents.jobs:
            lineage = job.lineage if table.scratch else with_source_renamed(job.lineage, held.key, table.key)
            job = job._replace(id=job_id(job.signature, table.key), lineage=lineage)
            if job.rank > table.written_rank:
                job = job._replace(stats=job.stats.noting(moved=at.rank))
            old = kept.get(job.id) or incoming.job(job.id)
            if at.rank < table.written_rank and self._retirement.is_outlived(table, job):
                continue
            if old is None:
                arrivals.append(job)
            elif old.retired_at is not None or old.rank <= at.rank:
                arrivals.append(noting_drop(table, old, merged(old, job, all_new=held.scratch and not at.logged)))
        return arrivals


def _unseen_job(name: TableName, at: EventTime) -> Job:
    """Stands for whatever filled the scratch table, so that the gap shows until the table is next replaced."""
    problem = Problem(Code.UNKNOWN_SCHEMA, f"the statements that filled {name.id} were not seen")
    signature = job_signature("unseen", (), True, None)
    return Job("", signature, "ctas", "", at.time, at.time, at.logged, JobLineage((), problems=(problem,)))
