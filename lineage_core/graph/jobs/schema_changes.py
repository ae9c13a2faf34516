"""Changes to a table's columns or a view's definition, and what they do to the jobs around it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from lineage_core.graph.copies.recording import note_repair
from lineage_core.graph.jobs.builder import NO_VIEW, JobLineageBuilder
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.edits import with_column_passed_on, with_column_renamed
from lineage_core.graph.jobs.inline import with_generated_columns
from lineage_core.graph.jobs.late_changes import heirs_of, is_backfill, is_late
from lineage_core.graph.jobs.late_notes import LateNotes
from lineage_core.graph.jobs.older_jobs import OlderJobs
from lineage_core.graph.jobs.repairs import Repair, Repairs
from lineage_core.graph.jobs.view_types import ViewTypes, retyped_columns, with_types_of
from lineage_core.graph.state.store import Store
from lineage_core.model.job_lineage import ColumnRename, JobLineage
from lineage_core.model.lineage import Origin, Schema
from lineage_core.model.records import STREAMS, EventTime, Job, OffSchemaColumn, Table

_MAX_VISITS = 100  # StarRocks rejects views that read each other, but a log with gaps can seem to hold some
_FOLLOWERS = ("view", "materialized_view")
"""These look their sources' columns up each time, so they regain one that comes back."""


@dataclass(slots=True)
class _Change:
    whole: bool = False
    """The schema was given in full, and so can correct one that had drifted."""
    lost_columns: bool = False


class SchemaPropagator:
    def __init__(
        self,
        store: Store,
        aggregator: EdgeAggregator,
        builder: JobLineageBuilder,
        view_types: ViewTypes,
        notes: LateNotes,
    ) -> None:
        self._store = store
        self._aggregator = aggregator
        self._builder = builder
        self._notes = notes
        self._repairs = Repairs(store, builder, notes)
        self._older = OlderJobs(store, aggregator, notes)
        self._is_of_past = False
        self._changed: dict[str, _Change] = {}
        self.view_types = view_types
        self._retyped: dict[str, set[str]] = {}

    def define(self, table: Table, kind: str, schema: Schema | None, at: EventTime, *, was_free: bool = False) -> None:
        """Make the name mean a table of this kind. It keeps its readers.

        Unless the statement shows that the name `was_free`, earlier readers may have read another view of that name.
        """
        changes_sort = (table.kind == "view") != (kind == "view")
        if kind == "view" and (
            (changes_sort and table.dropped_at is not None)
            or (at.logged and not was_free and not self._store.incoming(table.key).definitions())
        ):
            self._keep_as_table(table, at)
        if table.dropped_at is not None:
            if is_late(self._store, at):
                self._aggregator.settle_as_of(table, at.time)
            if changes_sort:
                table.reshaped_rank = max(table.reshaped_rank, at.rank)
            streams = [job for job in self._store.incoming(table.key).current_jobs() if job.kind in STREAMS]
            self._aggregator.record(table, [job.retired(at.time) for job in streams], at.time)
            table.emptied_rank = table.defined_rank
            if at.logged and not table.moved and 0 < table.defined_rank <= at.rank:
                table.last_absence = (table.dropped_at, at.time)
        if changes_sort:
            self.announce(table)
        table.kind, table.layout = kind, None
        table.dropped_at, table.renamed_to, table.moved, table.dropped_with_database = None, None, False, False
        table.altered_unseen, table.before_drop, table.guessed = False, None, False
        self.set_schema(table, schema, at, whole=True)
        table.note_definition(at.rank)
        if schema is None:
            table.reshaped_rank = max(table.reshaped_rank, at.rank)

    def _keep_as_table(self, table: Table, at: EventTime) -> None:
        """Keep a repair from taking a new view for the dropped table, or the unknown view, that a job read."""
        for reader in self._around(table.key)[1:]:
            jobs = [
                job._replace(lineage=_without_view(job.lineage, table.key))
                for job in self._store.incoming(reader.key).current_jobs()
                if job.lineage.inputs and job.kind != "view" and table.key in job.lineage.dataflow.tables
                if table.dropped_at is not None or (0 < job.rank < at.rank and job.kind not in _FOLLOWERS)
            ]
            self._aggregator.record(reader, jobs, at.time)

    def set_schema(self, table: Table, schema: Schema | None, at: EventTime, *, whole: bool = False) -> None:
        """Give the table these columns. `whole` says that they were given in full, and so can correct a drift."""
        old = table.schema
        if schema == old:
            return
        if not table.scratch and (retyped := retyped_columns(old, schema)):
            self._retyped.setdefault(table.key, set()).update(retyped)
        table.off_schema_columns.update((column.name, OffSchemaColumn(column.type)) for column in old or ())
        if schema is not None:
            for column in schema:
                table.off_schema_columns.pop(column.name, None)
            self.drop_columns(table, set(table.off_schema_columns) - table.gone_columns(), at)
        table.schema = schema
        if _layout(old) != _layout(schema):
            if old is not None or table.first_defined:
                table.reshaped_rank = max(table.reshaped_rank, at.rank)
            self.announce(table, whole=whole)

    def drop_columns(self, table: Table, names: set[str], at: EventTime) -> None:
        if not names:
            return
        types = {column.name: column.type for column in table.schema or ()}
        for name in names:
            column = table.off_schema_columns.get(name, OffSchemaColumn(types.get(name)))
            table.off_schema_columns[name] = column._replace(dropped_at=at.time)
        if table.schema is not None:
            table.schema = tuple(column for column in table.schema if column.name not in names)
        self.announce(table, lost_columns=True)

    def rename_column(self, table: Table, old: str, new: str | None, at: EventTime) -> None:
        """Rename a column or, with no new name, drop it so that no later repair of an older job brings it back."""
        self.drop_columns(table, {old}, at)
        if new is None:
            self._pass_on(table, [old], at)
        else:
            table.off_schema_columns[old] = table.off_schema_columns[old]._replace(renamed_to=new)
            if all(column.name != new for column in table.schema or ()):  # a guessed schema may have it already
                table.off_schema_columns[new] = OffSchemaColumn(table.off_schema_columns[old].type)
        for target in self._around(table.key):
            jobs = [
                job._replace(lineage=with_column_renamed(job.lineage, ColumnRename(table.key, old, new), target.key))
                for job in self._store.incoming(target.key).current_jobs()
                if job.rank <= at.time and (target is table or table.key in job.lineage.dataflow.tables)
                if new is not None or job.kind not in _FOLLOWERS
            ]
            self._aggregator.record(target, jobs, at.time)

    def announce(self, table: Table, *, whole: bool = False, lost_columns: bool = False) -> None:
        if not table.scratch:
            self._notes.unreviewed.add(table.key)
            change = self._changed.setdefault(table.key, _Change())
            change.whole |= whole
            change.lost_columns |= lost_columns

    def revise_past(self, table: Table, at: EventTime, *, is_new: bool = True) -> None:
        """Revise the jobs around a table whose versions from the time `at` have changed.

        Unless the version of that time `is_new`, the jobs already have the names that it gave.
        """
        self._is_of_past = True
        self.announce(table)
        around = self._around(table.key)
        if is_backfill(self._store, at):
            self._older.doubt_copies(around[1:], at.rank)
        for view in self._older.take_through(table, around, at.rank, is_new=is_new):
            self.announce(view)

    def propagate(self, at: EventTime) -> None:
        """Revise the jobs that write or read each table announced, and in turn those around any view that changes."""
        if self._changed:
            self._revise_announced(at)
        self._is_of_past = False
        if self._retyped:
            retyped, self._retyped = self._retyped, {}
            self.view_types.follow(retyped)

    def _revise_announced(self, at: EventTime) -> None:
        visits = Counter[str]()
        while self._changed:
            key = self._next_changed()
            change = self._changed.pop(key)
            visits[key] += 1
            if visits[key] <= _MAX_VISITS:
                around = self._around(key)
                if is_late(self._store, at) and change.lost_columns:
                    # The older jobs lose a column before a newer one, which names it, brings it back.
                    for view in self._older.take_through(around[0], around[1:], at.rank, is_new=False):
                        self.announce(view)
                if is_late(self._store, at):
                    around += [heir for heir in heirs_of(self._store, key) if heir not in around]
                for table in around:
                    self._revise_jobs(table, key, change, at)

    def _next_changed(self) -> str:
        """A view waits for the changed tables that it reads, so that a chain of views is revised once."""
        key, passed = next(iter(self._changed)), set[str]()
        while len(self._changed) > 1 and (view := self._store.table(key)) and view.kind == "view":
            passed.add(key)
            reads = (read for job in self._store.incoming(key).current_jobs() for read in job.lineage.reads)
            source = next((read for read in reads if read in self._changed and read not in passed), None)
            if source is None:
                break
            key = source
        return key

    def _around(self, key: str) -> list[Table]:
        readers = sorted(self._store.downstream(key) - {key})
        self._store.prefetch(readers, readers)
        return [table for name in (key, *readers) if (table := self._store.table(name))]

    def _revise_jobs(self, table: Table, changed: str, change: _Change, at: EventTime) -> None:
        is_own = table.key == changed
        if is_own and change.lost_columns:
            self._pass_on(table, sorted(table.gone_columns(at.time)), at)
        jobs = [
            job
            for job in self._store.incoming(table.key).current_jobs()
            if is_own or change.lost_columns or job.lineage.inputs or job.lineage.definition
            if is_own or _rests_on(job, changed, at)
        ]
        repaired = {job.id: new for job in sorted(jobs) if (new := self._repaired(table, job, changed, change, at))}
        for job in repaired.values():
            self._aggregator.record(table, [job], job.first_seen, correction=True)
            note_repair(self._store, table, job)
        revised = []
        for job in sorted(repaired.get(job.id, job) for job in jobs):
            lineage = self._revised(table, job)
            if lineage is not job.lineage and lineage != job.lineage:
                revised.append(job._replace(lineage=lineage))
                if job.kind == "view":
                    self._note_view_change(table, changed, job.lineage, at)
            elif change.lost_columns:
                # A column that a newer job uses outlives a late DROP COLUMN.
                self._aggregator.register(table, lineage, job.rank)
        if revised:
            self._aggregator.record(table, revised, at.time)
        now = self._store.incoming(table.key).jobs
        if any(job.kind == "view" and now[job.id].lineage != job.lineage for job in jobs):
            self.announce(table)  # only for what is left changed, as a repair and a trim can undo each other
        if is_own:
            self._delete_wrong_guesses(table)

    def _note_view_change(self, view: Table, changed: str, old: JobLineage, at: EventTime) -> None:
        """A column that leaves a table does not change what the view means, so late readers may still go through it."""
        if source := self._store.table(changed):
            view.follow(source)
            if source.kind != "view" and any(changed in via for via in old.dataflow.tables.values()):
                view.reshaped_rank = max(view.reshaped_rank, at.rank)  # a table has taken a view's name

    def _repaired(self, table: Table, job: Job, changed: str, change: _Change, at: EventTime) -> Job | None:
        if job.rank > at.rank and (at.logged or self._is_of_past):
            repair = self._repairs.as_it_ran(table, job, at)
        else:
            repair = self._repairs.attempt(table, job, changed, change.whole, at)
        if repair is None:
            return None
        repair = repair._replace(schema=with_types_of(repair.schema, table.schema))
        if (_layout(repair.schema), repair.guessed) != (_layout(table.schema), table.guessed):
            self._correct_schema(table, job, repair, at)
        else:
            self.set_schema(table, repair.schema, at)
        lineage = self._aggregator.trimmed(repair.lineage, table, job.rank)
        if job.lineage.earlier_fillings:
            lineage = replace(lineage, earlier_fillings=job.lineage.earlier_fillings)
        if at.rank < job.rank:
            self._older.doubt_earlier_runs(table, job, lineage)
        return None if lineage == job.lineage else job._replace(lineage=lineage)

    def _correct_schema(self, table: Table, job: Job, repair: Repair, at: EventTime) -> None:
        """Give the table the columns that it has had ever since the job made it."""
        reshaped, since = table.reshaped_rank, at if at.time >= job.rank else EventTime(job.rank)
        self.set_schema(table, repair.schema, since, whole=True)
        table.reshaped_rank, table.guessed = reshaped, repair.guessed or table.guess_rank == job.rank > 0
        self.announce(table)

    def _revised(self, table: Table, job: Job) -> JobLineage:
        lineage = job.lineage
        if job.kind == "materialized_view":
            return self._with_present_columns(table, lineage)
        if lineage.definition is not None:
            views = self._builder.views_read(lineage.definition)
            new = self._builder.through_views(lineage.definition, job.kind, views)
            lineage = replace(
                lineage, dataflow=new.dataflow, flows=new.flows, problems=new.problems, missing=new.missing
            )
        elif (dataflow := with_generated_columns(lineage.dataflow, table.schema)) is not lineage.dataflow:
            lineage = replace(lineage, dataflow=dataflow)
        return self._aggregator.trimmed(lineage, table, 0 if lineage.definition else job.rank)

    def _with_present_columns(self, view: Table, lineage: JobLineage) -> JobLineage:
        """While a materialized view lacks a source column, its whole lineage is kept as its `definition`."""
        whole = lineage.definition or JobLineage(lineage.reads, lineage.dataflow, lineage.flows)
        dataflow = self._aggregator.trimmed(whole, view, 0).dataflow
        return replace(lineage, dataflow=dataflow, definition=None if dataflow == whole.dataflow else whole)

    def _pass_on(self, table: Table, leaving: Iterable[str], at: EventTime) -> None:
        """A column that was copied within its table, as to change its type, leaves its sources to the copy."""
        incoming = self._store.incoming(table.key)
        for name in leaving:
            jobs = [job for job in incoming.current_jobs() if job.rank <= at.time]
            origin = Origin(table.key, name)
            heirs = [
                (heir, origins[origin])
                for job in jobs
                for heir, origins in job.lineage.dataflow.columns.items()
                if origin in origins and heir != name
            ]
            feeding = [job for job in jobs if heirs and job.lineage.dataflow.columns.get(name)]
            changed = [job._replace(lineage=with_column_passed_on(job.lineage, origin, heirs)) for job in feeding]
            self._aggregator.record(table, changed, at.time)

    def _delete_wrong_guesses(self, table: Table) -> None:
        wrong = {name for name in table.gone_columns() if table.off_schema_columns[name].guessed}
        self._store.incoming(table.key).delete_edges_into(wrong)
        for name in wrong:
            del table.off_schema_columns[name]


def _rests_on(job: Job, key: str, at: EventTime) -> bool:
    """Return whether a job reads the table, or is newer than its change and wrote it before being moved."""
    lineage = job.lineage
    has_written = job.rank > at.rank and lineage.inputs is not None and lineage.inputs.target == key
    return has_written or key in lineage.reads or key in lineage.dataflow.tables


def _without_view(lineage: JobLineage, key: str) -> JobLineage:
    """Return the lineage with inputs that take the name for no view, also behind its scratch tables and views."""
    if (inputs := lineage.inputs) is None or key not in lineage.dataflow.tables:
        return lineage
    scratch, views = (
        {name: one._replace(lineages=tuple(_without_view(held, key) for held in one.lineages)) for name, one in each}
        for each in (inputs.scratch.items(), inputs.views.items())
    )
    return replace(lineage, inputs=inputs._replace(scratch=scratch, views={key: NO_VIEW, **views}))


def _layout(schema: Schema | None) -> object:
    return schema and [(column.name, column.generated, column.unplaced) for column in schema]
