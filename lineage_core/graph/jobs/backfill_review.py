"""The one rule that keeps a backfill harmless: what it cannot prove stays as the graph had it.

The handlers apply an old statement as well as they can. Afterwards the jobs around it are reviewed:

- A job gains edges from a source only if `_is_proved` holds. It loses them if that ends.
- A late job needs no proof for an edge that it takes over from a job which the graph had.
- A newer job neither retires nor comes back, and loses no edge while its table or a source has a note.
- A job from before a gap loses none then either. If it gains an edge, it needs the proofs of a late job.
- Whatever is undone leaves a note, and a new note starts the review of its neighbours.
"""

from collections.abc import Collection
from dataclasses import replace

from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.edits import with_edges_of, without_table
from lineage_core.graph.jobs.late_changes import certain_edges, is_backfill, outlast, tables_reached, versions_after
from lineage_core.graph.jobs.late_notes import LateNotes
from lineage_core.graph.jobs.work_tables import may_be_shared
from lineage_core.graph.state.history import CatalogAt
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import reach
from lineage_core.model.effects import Session
from lineage_core.model.job_lineage import EdgeKey, JobLineage, ResolutionInputs
from lineage_core.model.records import DEFINITIONS, STREAMS, EventTime, Job, Table
from lineage_core.model.versions import TableVersion

_NOTHING = JobLineage(())
_NO_SQL = ResolutionInputs("", Session("", ""), 0, "", {}, {}, {}, provisional=True)
"""Holds what a job first had, if it has no inputs of its own."""


class BackfillReview:
    """Call `watch` before a statement, and `review` after it."""

    def __init__(self, store: Store, aggregator: EdgeAggregator, notes: LateNotes) -> None:
        self._store = store
        self._aggregator = aggregator
        self._notes = notes

    def watch(self, at: EventTime) -> None:
        self._aggregator.overwritten = {} if is_backfill(self._store, at) else None
        self._notes.unreviewed.clear()

    def review(self, at: EventTime) -> None:
        before, unreviewed = self._aggregator.overwritten, self._notes.unreviewed
        if before is None:
            return
        changed = {key for key, jobs in before.items() if any(self._has_changed(key, job) for job in jobs.values())}
        self._notes.doubt_copied_columns(at.rank)
        self._notes.doubt_rebuilds(changed | unreviewed, at.rank)
        self._review_around(set(before), changed, before, at)
        self._aggregator.settle(at.time)  # an edge that was undone may have been a dropped table's last reader
        dropped = {table.key for table in map(self._store.table, before) if table and table.dropped_at is not None}
        self._review_around(dropped, set(), before, at)
        self._aggregator.stop_watching()

    def _review_around(
        self, keys: set[str], changed: set[str], before: dict[str, dict[str, Job]], at: EventTime
    ) -> None:
        unreviewed = self._notes.unreviewed
        while keys or unreviewed:
            self._store.prefetch_downstream(changed | unreviewed)
            doubted = unreviewed.union(*map(self._store.downstream, changed | unreviewed))
            unreviewed.clear()
            self._store.prefetch(doubted, doubted)
            reached = reach(keys | doubted, self._notes.dropped_sources).depths
            for table in filter(None, map(self._store.table, sorted(reached))):
                self._review(table, before.get(table.key, {}), at, is_doubted=table.key in doubted)
            keys, changed = set(), set()

    def _has_changed(self, key: str, old: Job) -> bool:
        job = self._store.incoming(key).job(old.id)
        return job is not None and _edges(job) != _edges(old)

    def _review(self, table: Table, before: dict[str, Job], at: EventTime, *, is_doubted: bool) -> None:
        incoming = self._store.incoming(table.key)
        # A write that only adds rows, and is too recent to age any job, leaves the late jobs' proofs standing.
        is_doubted |= table.replaced_rank >= at.rank or table.written_rank - at.rank >= self._notes.lifetime
        for job_id in sorted({*incoming.jobs, *before}) if table.is_node else ():
            job = incoming.job(job_id)
            if job is None:
                continue
            old = before.get(job_id, job)
            if (min(old.rank, job.rank) > at.rank and not job.is_stopped) or _is_retired_early(table, old, job, at):
                new = self._newer(table, old, job)
            elif job.is_late and job.retired_at is None and (is_doubted or table.dropped_at or job_id in before):
                new = self._late(table, job, [*before.values(), old])
            elif job.kind not in DEFINITIONS and 0 < job.rank < at.rank and not _edges(job) <= _edges(old):
                new = self._older(table, job, before.values())
            else:
                new = job
            if new is not job:
                self._aggregator.record(table, [new], at.time, correction=True)
        self._keep_older(table, before.values(), at)
        self._keep_guess(table, before, at)
        if (table.dropped_at or 0) > at.time and table.kind != "view":
            self._notes.doubt_drop(table)

    def _newer(self, table: Table, old: Job, job: Job) -> Job:
        if (old.retired_at, old.recoverable) != (job.retired_at, job.recoverable):
            if (old.retired_at is None) != (job.retired_at is None):
                self._notes.add(table, reads=old.lineage.dataflow.tables)
            return old
        if job.retired_at is not None:
            return job
        first = _first_lineage(old)
        job = self._within_proof(table, job, first)
        return job if certain_edges(job.lineage) == certain_edges(first) else _with_original(job, first)

    def _late(self, table: Table, job: Job, before: Collection[Job]) -> Job:
        """Return the job with its proved edges, and those that it repeats from older jobs which the graph had."""
        older = (one for one in before if one.retired_at is None and one.rank <= job.rank)
        had = certain_edges(job.lineage) & set().union(*map(_edges_before_backfill, older))
        if not had:
            return self._within_proof(table, job, _NOTHING)
        first = with_edges_of(_NOTHING, job.lineage, had)
        job = self._within_proof(table, job, first)
        return _with_original(job, replace(job.lineage, dataflow=first.dataflow, inputs=None))

    def _older(self, table: Table, job: Job, before: Collection[Job]) -> Job:
        """Return a job from before a gap with only those new edges that are proved."""
        had = _edges(job) & set().union(*map(_edges, before))
        first = with_edges_of(_NOTHING, job.lineage, had)
        if had == _edges(job):
            return job
        if table.has_late_note:  # the job itself may be only kept
            self._notes.add(table, job.signature, job.lineage.dataflow.tables)
            return job._replace(lineage=replace(job.lineage, dataflow=first.dataflow, inputs=None))
        job = self._within_proof(table, job._replace(is_late=True), first)
        return _with_original(job, replace(job.lineage, dataflow=first.dataflow, inputs=None))

    def _keep_older(self, table: Table, before: Collection[Job], at: EventTime) -> None:
        """Keep the edges of jobs from before a gap, if a statement that is set aside may spare or repeat them."""
        incoming = self._store.incoming(table.key)
        for old in before if table.is_node and table.kind != "view" else ():
            job = incoming.job(old.id)
            if job is None or job.is_stopped or old.kind in DEFINITIONS or old.rank > at.rank:
                continue
            lost = (_edges(old) & _edges_before_backfill(old)) - _edges(job)
            lost = {key for key in lost if not incoming.jobs_behind(key) and self._may_feed(table, key.source)}
            whole = certain_edges(self._aggregator.trimmed(old.lineage, table, old.rank)) if lost else ()
            if kept := {key for key in lost if key in whole or key == EdgeKey(key.source)}:
                if job.retired_at is not None:
                    bare = replace(old.lineage, dataflow=_NOTHING.dataflow, inputs=None)
                    job = old._replace(lineage=bare, is_late=False)
                job = job._replace(lineage=with_edges_of(job.lineage, old.lineage, kept))
                if job.is_late:  # or its next review would ask for proof of them
                    first = with_edges_of(_NOTHING, job.lineage, kept | (_edges(job) & _edges_before_backfill(job)))
                    job = _with_original(job._replace(lineage=replace(job.lineage, inputs=None)), first)
                self._notes.add(table, job.signature, {key.source for key in kept})
                self._aggregator.record(table, [job], at.time, correction=True)

    def _within_proof(self, table: Table, job: Job, first: JobLineage) -> Job:
        """Return the job with the edges that it `first` had, wherever a change to them is not proved."""
        lineage, has, had = job.lineage, certain_edges(job.lineage), certain_edges(first)
        changed = {key.source for key in has ^ had}
        if not first.reads or lineage.inputs or lineage.definition:  # a source lost whole may be misjudged too
            changed |= set(lineage.reads) - {key.source for key in has}
        unproved = {source for source in changed if not self._is_proved(table, job, source)}
        kept = {key for key in had if key.source in unproved}
        kept |= {key for key in had - has if self._may_feed(table, key.source) or not self._is_refuted(job, first, key)}
        if not unproved and not kept:
            return job
        self._notes.add(table, job.signature, changed)
        for source in unproved if lineage.flows else lineage.dataflow.tables:
            lineage = replace(lineage, dataflow=without_table(lineage.dataflow, source))
        return job._replace(lineage=with_edges_of(lineage, first, kept))

    def _is_refuted(self, job: Job, first: JobLineage, key: EdgeKey) -> bool:
        """Return whether an edge that a job has lost came from a misread view, or from a misplaced or absent column."""
        source, column = self._store.table(key.source), key.source_column
        if source is None or source.kind == "view":
            return True
        kinds = {one and one.kind for one in map(self._store.table, first.dataflow.tables[key.source])}
        if kinds == {"view"} and not job.lineage.problems and not source.gone_columns(job.rank):
            return True
        versions = [
            CatalogAt(self._store, job.rank).version(source.key),
            *versions_after(self._store, source, job.rank),
        ]
        names = [{one.name for one in version.schema or ()} for version in versions if version and version.is_certain]
        return column is not None and (
            job.lineage.reads_column(source.key, column) or any(column not in each for each in names)
        )

    def _may_feed(self, table: Table, source: str) -> bool:
        """Return whether the table may have edges from the source that the graph could not work out."""
        lineages = [job.lineage for job in self._store.incoming(table.key).current_jobs()]
        near = {table.key, source}.union(*((*one.reads, *one.dataflow.tables) for one in lineages))
        is_noted = any(one.has_late_note for one in filter(None, map(self._store.table, near)))
        return is_noted or any(one.problems and source in one.dataflow.tables for one in lineages)

    def _is_proved(self, table: Table, job: Job, key: str) -> bool:
        """Return whether nothing since the job ran can have changed its edges from a source in a way not known."""
        return self._has_lasted(table, job, key) and (table.dropped_at is None or self._is_surely_needed(table.key))

    def _has_lasted(self, table: Table, job: Job, key: str) -> bool:
        source, passed = self._store.table(key), job.lineage.dataflow.tables.get(key)
        own = versions_after(self._store, table, job.rank)
        arrival = next((one.began.time for one in own if _has_moved(job, table) and one.began.verb == "move"), job.rank)
        if source is None or self._may_have_ended(table, job, arrival) or not self._is_way_known(job, passed or ()):
            return False
        if source.kind == "view":
            return any(key in via for via in job.lineage.dataflow.tables.values())  # it is looked through
        if job.kind not in DEFINITIONS and may_be_shared(self._store, source, job.rank):
            return False
        # An edge leaves with its column, and a table edge with its last one, so all of them must be known.
        views = filter(None, map(CatalogAt(self._store, job.rank).version, passed or ()))
        named_at = min([job.rank, *(view.began.time for view in views if view.began.logged)])
        later, own = versions_after(self._store, source, named_at), [one for one in own if one.began.time > arrival]
        remade = any(view.defined_rank > job.rank for view in filter(None, map(self._store.table, passed or ())))
        if job.kind == "view" and remade and any(one.began.columns for one in later):
            return False  # a `*` in the view below has taken the new names, although its text is the same
        edges = [one for one in certain_edges(job.lineage) if one.source == key]
        read = {one.source_column for one in edges if one.source_column}
        written = {one.target_column for one in edges if one.target_column}
        return not (later or own) or (bool(read) and outlast(read, later) and outlast(written, own))

    def _may_have_ended(self, table: Table, job: Job, arrival: int) -> bool:
        """Return whether the logs in order may lack the job: as a guess, by its age, or as no rebuild spared it."""
        if table.has_late_note and table.guess_rank == job.rank:
            return True
        if job.kind in DEFINITIONS:
            return job.kind in STREAMS and _has_moved(job, table)  # a later move may have taken it on
        replaced, others = (table.before_drop or table).replaced_rank, self._store.incoming(table.key).jobs.values()
        later = [one for one in others if one.rank > job.rank]
        is_spared = any(one.replaces or _is_swapped_copy(one, job, table) for one in later) or (
            replaced > arrival and (not _has_moved(job, table) or any(one.rank <= replaced for one in later))
        )
        # A rival starts a job's ageing only if it moved data, which a late one may no longer show.
        rivals = [one.first_seen for one in later if one.lineage.reads and one.kind != "delete"]
        since = job.rank if table.has_late_note else max(job.rank, min(rivals, default=table.written_rank))
        is_outlived = table.written_rank - since >= self._notes.lifetime
        return is_outlived or (is_spared and (table.has_late_note or not job.is_late))

    def _is_way_known(self, job: Job, passed: Collection[str]) -> bool:
        """Return whether the work tables that the job passes, and the views that a view follows, are as it saw them."""
        for table in filter(None, map(self._store.table, {*passed, *job.lineage.reads})):
            is_followed = job.kind == "view" if table.kind == "view" else table.key in passed
            # A view with a note may hold edges that are only kept, and a late reader takes those too.
            if table.has_late_note and (is_followed or (job.is_late and table.kind == "view")):
                return False
            if is_followed and not self._is_as_seen(table, job.rank):
                return False
        return True

    def _is_as_seen(self, table: Table, rank: int) -> bool:
        """Return whether a table is unchanged. A view need only keep its columns, since the views on it follow it."""
        then = CatalogAt(self._store, rank).version(table.key)
        later = versions_after(self._store, table, rank)
        if table.dropped_at is not None or then is None:
            return False
        return all(then.is_same(one) or _is_view_like(one, then) for one in later)

    def _is_surely_needed(self, key: str) -> bool:
        """Return whether proved edges lead from a dropped table to one that is still there."""
        return any(table.dropped_at is None for table in tables_reached(self._store, [key], self._sure_readers))

    def _sure_readers(self, source: Table) -> list[str]:
        readers = self._store.downstream(source.key) if source.dropped_at is not None else ()
        return [
            reader.key
            for reader in filter(None, map(self._store.table, readers))
            for job in self._store.incoming(reader.key).jobs_behind(EdgeKey(source.key))
            if not reader.has_late_note and self._has_lasted(reader, job, source.key)
        ]

    def _keep_guess(self, table: Table, before: dict[str, Job], at: EventTime) -> None:
        """Keep the edges of an overruled IF NOT EXISTS that an older, unproved statement may have made too."""
        guess = table.overruled and table.overruled.job
        if table.overruled is None or guess is None or guess.rank <= at.rank:
            return
        if before.get(guess.id, guess).recoverable:  # its table was dropped, so the graph did not have them
            table.overruled = table.overruled._replace(job=None)
            return
        first, jobs = _first_lineage(guess), self._store.incoming(table.key).current_jobs()
        lost = certain_edges(first).difference(*map(_edges, jobs))
        if kept := {key for key in lost if self._may_feed(table, key.source)}:
            bare = guess._replace(lineage=JobLineage(first.reads, uses=first.uses))  # its SQL never ran
            job = next((job for job in jobs if job.id == guess.id or table.kind == "view"), bare)
            self._notes.add(table, guess.signature, {key.source for key in kept})
            self._aggregator.record(table, [job._replace(lineage=with_edges_of(job.lineage, first, kept))], guess.rank)


def _is_retired_early(table: Table, old: Job, job: Job, at: EventTime) -> bool:
    """Return whether it retired a job that a newer SWAP brought, which may stand for a run that is set aside."""
    was_brought = table.dropped_at is None and table.defined_rank > at.rank < table.replaced_rank and table.heirs
    return bool(was_brought) and not old.is_late and old.retired_at is None and job.retired_at is not None


def _is_view_like(one: TableVersion, other: TableVersion) -> bool:
    """Return whether both are views that are known to have the same columns."""
    names = [[column.name for column in each.schema or ()] for each in (one, other)]
    return one.kind == other.kind == "view" and one.is_certain and other.is_certain and names[0] == names[1]


def _has_moved(job: Job, table: Table) -> bool:
    return any(last.target != table.key for last in job.lineage.statements[-1:])


def _is_swapped_copy(later: Job, job: Job, table: Table) -> bool:
    """Return whether a later job copied what the job wrote to another name, and moves have brought both here."""
    return _has_moved(later, table) and any(
        last.target in later.lineage.passed_tables and last.target != own.target
        for last, own in zip(job.lineage.statements[-1:], later.lineage.statements[-1:], strict=False)
    )


def _edges(job: Job) -> set[EdgeKey]:
    return certain_edges(job.lineage) if job.retired_at is None else set()


def _edges_before_backfill(job: Job) -> set[EdgeKey]:
    inputs = job.lineage.inputs
    return set() if job.is_late and not (inputs and inputs.original) else certain_edges(_first_lineage(job))


def _with_original(job: Job, first: JobLineage) -> Job:
    """Return the job with a record of what it first had, unless it has one."""
    inputs = job.lineage.inputs or _NO_SQL
    return (
        job if inputs.original else job._replace(lineage=replace(job.lineage, inputs=inputs._replace(original=first)))
    )


def _first_lineage(job: Job) -> JobLineage:
    """Return what the job had before any backfill."""
    inputs = job.lineage.inputs
    return job.lineage if inputs is None else inputs.original or replace(job.lineage, inputs=None)
