"""Resolving a job again, once more is known of the tables that it names."""

from dataclasses import replace
from typing import NamedTuple

from lineage_core.graph.jobs.as_of import AsOf
from lineage_core.graph.jobs.builder import JobLineageBuilder, Resolved, gave_schema, with_renames
from lineage_core.graph.jobs.edits import without_columns
from lineage_core.graph.jobs.late_changes import (
    arrival,
    brought_forward,
    certain_edges,
    is_backfill,
    is_late,
    named_target,
)
from lineage_core.graph.jobs.late_notes import LateNotes
from lineage_core.graph.jobs.view_types import with_types_of
from lineage_core.graph.state.store import Store
from lineage_core.model.job_lineage import JobLineage, ResolutionInputs
from lineage_core.model.lineage import UNKNOWN, Schema
from lineage_core.model.problems import Code
from lineage_core.model.records import EventTime, Job, Table

_CREATING = ("ctas", "view", "materialized_view")


class Repair(NamedTuple):
    lineage: JobLineage
    schema: Schema | None
    """What the job's table has from now on."""
    guessed: bool
    """That schema rests on something that an older log may overrule."""


class Repairs:
    def __init__(self, store: Store, builder: JobLineageBuilder, notes: LateNotes) -> None:
        self._store = store
        self._builder = builder
        self._notes = notes

    def attempt(self, table: Table, job: Job, changed: str, whole: bool, at: EventTime) -> Repair | None:
        """Repair a job with what its tables are now.

        `whole` says that the changed table's schema was given in full, and so can correct one that had drifted.
        """
        old, inputs = job.lineage, job.lineage.inputs
        if inputs is None or not old.problems:
            return None
        if is_backfill(self._store, at) or (job.is_late and is_late(self._store, at)):
            return None  # what it lacked may be known to the logs in order, and differ from this later definition
        if inputs.provisional:
            return None if at.logged else self.as_it_ran(table, job, at)
        views = filter(None, map(self._store.table, set(old.reads) - {*old.dataflow.tables, *inputs.views}))
        if job.kind != "view" and any(view.kind == "view" and view.reshaped_rank > job.rank for view in views):
            return self.as_it_ran(table, job, at)  # its inputs lack a view that has changed since
        predates_job = at.time < job.rank
        drifted = changed if _misfits(old) and (whole or predates_job) else None
        if not whole and not predates_job and self._had_columns_of(changed, table, inputs):
            return None
        named = filter(None, map(self._store.table, (*old.reads, inputs.target)))
        keep = at.logged or any(one.first_defined > job.rank for one in named)
        again = self._builder.resolved_again(inputs, table.key, table.schema, drifted=drifted, keep=keep)
        if again is None:
            return None
        lineage, schema = again
        if predates_job and _misfits(lineage) > _misfits(old):
            return None  # an old schema that the job contradicts has been altered since
        is_no_better = lineage.problems == old.problems or len(lineage.problems) > len(old.problems)
        if is_no_better and set(old.missing) <= set(lineage.missing):
            return None
        if table.schema is None and not table.altered_unseen:
            return Repair(lineage, schema, guessed=schema is not None and lineage.inputs is not None)
        if table.schema is not None and self._defines(job, table):
            return Repair(lineage, _completed(table.schema, schema), table.guessed)
        return Repair(lineage, table.schema, table.guessed)

    def as_it_ran(self, table: Table, job: Job, at: EventTime) -> Repair | None:
        """Repair a job with the versions of its own time. More of those may follow, so it keeps its inputs.

        It takes only proved edges, and stays as it first was if that would cost it an edge that may be true.
        A dump is trusted, as it would have been had it come first.
        """
        inputs = job.lineage.inputs
        if inputs is None:
            return None
        original = lineage = replace((job.baseline and job.baseline.lineage) or job.lineage, inputs=None)
        hoped = proved = self._resolved(table, job, inputs, hopeful=True)
        if hoped is None:
            return Repair(replace(original, inputs=inputs), table.schema, table.guessed)
        if at.logged:
            proved = self._resolved(table, job, inputs, hopeful=False)
            if proved is not None and _misfits(proved.lineage):
                proved = None  # a definition that the job contradicts was altered before it ran
        at_stake = certain_edges(original)
        if not _misfits(hoped.lineage):
            at_stake &= certain_edges(hoped.lineage)
        if proved is not None and at_stake <= certain_edges(proved.lineage):
            lineage = proved.lineage
        if lineage.problems or (proved is not None and certain_edges(proved.lineage) == certain_edges(hoped.lineage)):
            self._notes.settle(table, [job.signature])
        else:
            self._notes.add(table, job.signature, hoped.lineage.dataflow.tables)
        inputs, schema, guessed = inputs._replace(provisional=True), table.schema, table.guessed
        if _is_as_made(table, inputs, original) and self._defines(job, table):
            schema = proved and proved.schema
            schema, guessed = schema or hoped.schema, schema is None and hoped.schema is not None
            inputs = inputs._replace(gave=tuple(column.name for column in schema or ()))
        return Repair(replace(lineage, inputs=inputs), schema, guessed)

    def _resolved(self, table: Table, job: Job, inputs: ResolutionInputs, *, hopeful: bool) -> Resolved | None:
        """A job moves with its target's rows, so that table's changes come from its inputs and not from a name."""
        # If an earlier CREATE turns up, a guess that nothing has followed is taken back together with its job.
        took_effect = table.defined_rank == job.rank and table.guess_rank in (0, job.rank)
        again = AsOf(self._store, self._builder, job.rank, hopeful=hopeful).resolved(inputs, took_effect=took_effect)
        if again is None:
            return None
        lineage = brought_forward(self._store, again.lineage, "", job.rank, but=[inputs.target])
        own = tuple(rename for rename in inputs.renames if rename.table == table.key)
        lineage = with_renames(lineage, inputs._replace(renames=own), table.key)
        if not self._defines(job, table) and table.schema is not None and table.has_changed_since(job.rank):
            gone = lineage.dataflow.columns.keys() - {column.name for column in table.schema} - {UNKNOWN}
            lineage = without_columns(lineage, {}, gone)
        return Resolved(lineage, again.schema)

    def _had_columns_of(self, source: str, table: Table, inputs: ResolutionInputs) -> bool:
        """Return whether the job was resolved with this source's columns known, so that altering it repairs nothing."""
        known = self._store.table(source)
        is_plain = known is not None and known.kind == "table" and not inputs.scratch and not inputs.views
        return is_plain and source != table.key and source in inputs.schemas

    def _defines(self, job: Job, table: Table) -> bool:
        """Return whether the job made the table as it is now."""
        if job.kind not in _CREATING or table.altered_unseen or table.emptied_rank is not None:
            return False
        verb = table.began.verb if table.began else ""
        if verb == "move" and named_target(job) == table.key:
            return False  # the table's columns came with the rows that were moved in
        return verb != "alter" and not self._is_spared(job, table)

    def _is_spared(self, job: Job, table: Table) -> bool:
        """Return whether it may have outlasted a replacement only because that was taken for a rebuild."""
        defined, since = (table.before_drop or table).defined_rank, arrival(job)
        return any(
            (
                arrival(other) > since
                or other.rank > job.rank
                or (job.replaces and other.replaces and arrival(other) == since)
            )
            and (other.replaces or other.rank <= defined)
            for other in self._store.incoming(table.key).current_jobs()
            if other.id != job.id
        )


def _completed(schema: Schema, repaired: Schema | None) -> Schema | None:
    """Give a table's columns the types, and a materialized view's the places, that were not known before."""
    columns = {column.name: column for column in with_types_of(schema, repaired) or ()}
    if any(column.unplaced for column in schema) and columns.keys() == {column.name for column in repaired or ()}:
        return tuple(columns[one.name]._replace(unplaced=one.unplaced) for one in repaired or ())
    return tuple(columns.values())


def _is_as_made(table: Table, inputs: ResolutionInputs, original: JobLineage) -> bool:
    """Return whether the table still has the columns that the job was taken to give it."""
    if any(rename.table == table.key for rename in inputs.renames):
        return False
    names = tuple(column.name for column in table.schema or ())
    return table.schema is None or names == inputs.gave or gave_schema(original, table.schema)


def _misfits(lineage: JobLineage) -> int:
    """Count the problems which say that a schema that the job did have was wrong."""
    return sum(problem.code != Code.UNKNOWN_SCHEMA for problem in lineage.problems)
