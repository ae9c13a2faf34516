"""Writes that are older than what the graph knows of their tables: what can be proved is kept, the rest set aside."""

from dataclasses import replace

from lineage_core.graph.copies.recording import note_late_write
from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.jobs.builder import defined_kind
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.edits import without_guesses
from lineage_core.graph.jobs.late_changes import brought_forward, certain_edges, is_late
from lineage_core.graph.jobs.late_notes import ANY_JOB, LateNotes
from lineage_core.graph.jobs.retirement import RetirementPolicy
from lineage_core.graph.jobs.runs import one_run
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.jobs.work_tables import may_be_shared
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Write
from lineage_core.model.events import Status
from lineage_core.model.ids import job_id
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.records import DEFINITIONS, EventTime, Job, Table
from lineage_core.model.runs import RunStats


class LateWrites:
    def __init__(
        self,
        store: Store,
        lookup: TableLookup,
        aggregator: EdgeAggregator,
        propagator: SchemaPropagator,
        retirement: RetirementPolicy,
        notes: LateNotes,
    ) -> None:
        self._store = store
        self._lookup = lookup
        self._aggregator = aggregator
        self._propagator = propagator
        self._retirement = retirement
        self._notes = notes

    def read_other_contents(self, write: Write, context: StatementContext) -> bool:
        """Return whether it read a scratch table that has changed or gone since, or a view of unknown definition."""
        catalog, at = context.catalog, context.at
        for name in write.reads if at.logged else ():
            table = catalog.find(name)
            if table is None:
                if not name.is_dictionary and not name.is_variable and catalog.inlined_scratch(name) is not None:
                    target = catalog.find(write.target)
                    if target is not None and target.written_rank >= at.rank:
                        return True
            elif table.scratch:
                if name.id in catalog.hidden or table.written_rank > at.time or table.has_late_note:
                    return True
            elif name.id in catalog.hidden and write.kind != "view":  # a view follows whatever the name means now
                held = catalog.past.view(name.id).lineages
                if any(lineage.problems for lineage in held):
                    return True
        return False

    def as_it_stands(self, lineage: JobLineage, write: Write, context: StatementContext) -> JobLineage | None:
        """Return the part of the lineage that the changes since have left standing.

        Returns None if it read a work table that may have been refilled from elsewhere since.
        """
        catalog, at = context.catalog, context.at
        if not is_late(self._store, at):
            return lineage
        target = catalog.find(write.target)
        tables = [table for table in map(self._store.table, lineage.dataflow.tables) if table]
        others = () if write.kind in DEFINITIONS else (one for one in tables if one is not target)
        if any(may_be_shared(self._store, one, at.rank) for one in others):
            return None
        is_written = target is not None and (not defined_kind(write) or at.rank < target.defined_rank)
        written = target if is_written and target is not None and not target.scratch else None
        if not catalog.hidden and not any(one and one.has_changed_since(at.time) for one in (*tables, written)):
            return lineage
        if not (context.event.source == "MV" and target is not None and target.schema is None):
            lineage = without_guesses(lineage)
        return replace(brought_forward(self._store, lineage, written.key if written else "", at.rank), inputs=None)

    def set_aside(self, target: Table | None, write: Write, context: StatementContext, *, replaces: bool) -> Status:
        """Make no edge of a write. The rows that it replaced are still gone, and older jobs still age."""
        at = context.at
        if target is not None and (at.rank > target.written_rank or self._store.seen.covers(at.time)):
            if replaces:
                self._replace(target, at.rank, at)
            elif (
                target.emptied_rank is not None
                and target.emptied_rank <= at.rank
                and write.kind not in ("update", "delete")
            ):
                self._replace(target, target.emptied_rank, at)
            elif write.kind != "delete" and not target.scratch and any(write.dataflow.columns.values()):
                self._aggregator.record(target, self._retirement.aged_jobs(target, at), at.time)
        return self.replaced_since(target or self._lookup.ensure(write.target), write, context, replaces=replaces)

    def replaced_since(self, target: Table, write: Write, context: StatementContext, *, replaces: bool) -> Status:
        """Count a write whose rows are gone, if it is an earlier run of a current job, and otherwise note it."""
        at = context.at
        if at.logged and write.reads:
            note_late_write(self._store, target, write, at, context.event.user, context.catalog.find)
            reads = context.catalog.sources(write)
            signature = ANY_JOB if reads is None else context.signature(write, target, reads, replaces=replaces)
            run = one_run(at, context.event.cost) if context.statement.task is None else None
            named = [name.id for name in write.reads if context.catalog.inlined_scratch(name) is None]
            self.pass_over(target, signature, reads or named, at, run)
        return Status.LATE

    def pass_over(self, target: Table, signature: str, reads: list[str], at: EventTime, run: RunStats | None) -> None:
        """Deal with a run that makes no edge. It leaves a note, unless its job has run since."""
        incoming = self._store.incoming(target.key)
        if target.scratch:
            target.has_late_note = True
            return
        old = incoming.job(job_id(signature, target.key))
        if old is not None and old.retired_at is None and old.rank >= at.rank:
            self._count(target, old, at, run)
        elif self._store.seen.covers(at.time) or not any(
            job is not None and job.first_seen <= at.time for job in (old, *incoming.jobs.values())
        ):
            self._notes.add(target, signature, reads, at.rank)

    def earlier_run(self, target: Table, old: Job, run: Job, *, replaces: bool) -> Status:
        """Count a late run of a known job. It makes no edge, because a newer run has been applied."""
        at = EventTime(run.last_seen, run.logged)
        if not at.logged:
            return Status.LATE
        if self._store.seen.covers(at.time):
            if replaces:
                self._replace(target, at.rank, at)
            elif old.retired_at is None and self._retirement.admit_earlier(target, old, run):
                old = self._store.incoming(target.key).job(old.id) or old
            elif old.retired_at is not None or not certain_edges(run.lineage) <= certain_edges(old.lineage):
                self._notes.add(target, run.signature, run.lineage.reads)
        if old.retired_at is None:
            # A task's runs are logged without its name, which only its SUBMIT has.
            named = old._replace(label=old.label or run.label, handle=old.handle or run.handle)
            self._count(target, named, at, None if run.submitted else run.stats)
            if named.handle is not None:
                self._retirement.apply_early_stop(named.handle, at.rank)
        return Status.LATE

    def _count(self, target: Table, job: Job, at: EventTime, run: RunStats | None) -> None:
        counted = job._replace(first_seen=min(job.first_seen, at.time))
        if run is not None and job.logged and (at.time < job.first_seen or self._store.seen.covers(at.time)):
            counted = counted._replace(stats=job.stats.merge(run))
        self._aggregator.record(target, [counted], at.time)

    def _replace(self, target: Table, rank: int, at: EventTime) -> None:
        self._aggregator.record(target, self._retirement.replaced_jobs(target, rank, at.time), at.time)
