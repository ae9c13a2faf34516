"""Changes to a table's columns or a view's definition, and what they do to the jobs around it."""

from dataclasses import replace

from lineage_core.graph.jobs.builder import JobLineageBuilder
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.edits import with_column_renamed
from lineage_core.graph.jobs.inline import with_generated_columns
from lineage_core.graph.jobs.pinned_views import pin_views
from lineage_core.graph.state.store import Store
from lineage_core.model.job_lineage import ColumnRename, JobLineage
from lineage_core.model.lineage import Schema
from lineage_core.model.problems import Code
from lineage_core.model.records import EventTime, Job, OffSchemaColumn, Table

_MAX_VISITS = 100  # StarRocks rejects views that read each other, but a log with gaps can seem to hold some
STREAMS = ("routine_load", "pipe")


class SchemaPropagator:
    def __init__(self, store: Store, aggregator: EdgeAggregator, builder: JobLineageBuilder) -> None:
        self._store = store
        self._aggregator = aggregator
        self._builder = builder
        self._changed: dict[str, bool] = {}

    def define(self, table: Table, kind: str, schema: Schema | None, at: EventTime) -> None:
        """The name now means a table of this kind. It keeps its readers."""
        changes_sort = (table.kind == "view") != (kind == "view")
        if table.dropped_at is not None:
            if changes_sort:
                pin_views(table, self._store, self._aggregator, at.time)
            streams = [job for job in self._store.incoming(table.key).current_jobs() if job.kind in STREAMS]
            self._aggregator.record(table, [job.retired(at.time) for job in streams], at.time)
            table.emptied = table.defined
        if changes_sort:
            self.announce(table)
        table.kind, table.defined = kind, max(table.defined, at.rank)
        table.dropped_at, table.renamed_to, table.moved, table.dropped_with_database = None, None, False, False
        table.altered_unseen = False
        self.set_schema(table, schema, at, whole=True)

    def set_schema(self, table: Table, schema: Schema | None, at: EventTime, *, whole: bool = False) -> None:
        """`whole` says that the schema was given in full, and so can correct one that had drifted."""
        old = table.schema
        if schema == old:
            return
        types = {name: column.type for name, column in table.off_schema_columns.items()}
        types.update((column.name, column.type) for column in old or ())
        table.off_schema_columns.update((column.name, OffSchemaColumn(column.type)) for column in old or ())
        if schema is not None:
            # CTAS and views name no types; those that a snapshot gave stay.
            schema = tuple(column if column.type else column._replace(type=types.get(column.name)) for column in schema)
            for column in schema:
                table.off_schema_columns.pop(column.name, None)
            self.drop_columns(table, set(table.off_schema_columns) - table.gone_columns(), at)
        table.schema = schema
        if _layout(old) != _layout(schema):
            if old is not None:
                table.reshaped = max(table.reshaped, at.rank)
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
        self.announce(table)

    def rename_column(self, table: Table, old: str, new: str | None, at: EventTime) -> None:
        """With no new name it is dropped, and no later repair of an older job brings it back."""
        self.drop_columns(table, {old}, at)
        if new is not None:
            table.off_schema_columns[old] = table.off_schema_columns[old]._replace(renamed_to=new)
            table.off_schema_columns[new] = OffSchemaColumn(table.off_schema_columns[old].type)
        for target in self._around(table.key):
            jobs = [
                job._replace(lineage=with_column_renamed(job.lineage, ColumnRename(table.key, old, new), target.key))
                for job in self._store.incoming(target.key).current_jobs()
                if job.rank <= at.time and (target is table or table.key in job.lineage.dataflow.tables)
                if new is not None or job.kind != "view"  # a view looks its columns up each time
            ]
            self._aggregator.record(target, jobs, at.time)

    def announce(self, table: Table, *, whole: bool = False) -> None:
        if not table.scratch:
            self._changed[table.key] = whole or self._changed.get(table.key, False)

    def propagate(self, at: EventTime) -> None:
        """Revise the jobs that write or read each table announced, and in turn those around any view that changes."""
        visits: dict[str, int] = {}
        while self._changed:
            key = next(iter(self._changed))
            whole = self._changed.pop(key)
            visits[key] = visits.get(key, 0) + 1
            if visits[key] > _MAX_VISITS:
                continue
            for table in self._around(key):
                for job in sorted(self._store.incoming(table.key).current_jobs()):
                    if table.key == key or key in job.lineage.reads or key in job.lineage.dataflow.tables:
                        self._revise(table, self._repaired(table, job, key, whole, at), at)
                if table.key == key:
                    self._delete_wrong_guesses(table)

    def _around(self, key: str) -> list[Table]:
        readers = sorted(self._store.readers(key) - {key})
        self._store.prefetch(readers, readers)
        return [table for name in (key, *readers) if (table := self._store.table(name))]

    def _repaired(self, table: Table, job: Job, changed: str, whole: bool, at: EventTime) -> Job:
        old = job.lineage
        if old.inputs is None:
            return job
        predates_job = at.time < job.rank
        drifted = changed if _misfits(old) and (whole or predates_job) else None
        again = self._builder.resolved_again(old.inputs, table.key, table.schema, drifted=drifted)
        if again is None:
            return job
        lineage, schema = again
        if predates_job and _misfits(lineage) > _misfits(old):
            return job  # an old schema that the job contradicts has been altered since
        is_no_better = lineage.problems == old.problems or len(lineage.problems) > len(old.problems)
        if is_no_better and set(old.missing) <= set(lineage.missing):
            return job
        if schema is not None and table.schema is None and not table.altered_unseen:
            self.set_schema(table, schema, at, whole=True)
        job = job._replace(lineage=self._aggregator.trimmed(lineage, table, job.rank))
        self._aggregator.record(table, [job], job.first_seen, correction=True)
        if job.kind == "view":
            self.announce(table)
        return job

    def _revise(self, table: Table, job: Job, at: EventTime) -> None:
        lineage = job.lineage
        if lineage.definition is not None:
            views = self._builder.views_read(lineage.definition)
            followed = self._builder.through_views(lineage.definition, job.kind, views)
            lineage = replace(
                lineage,
                dataflow=followed.dataflow,
                flows=followed.flows,
                problems=followed.problems,
                missing=followed.missing,
            )
        elif (dataflow := with_generated_columns(lineage.dataflow, table.schema)) is not lineage.dataflow:
            lineage = replace(lineage, dataflow=dataflow)
        lineage = self._aggregator.trimmed(lineage, table, 0 if lineage.definition else job.rank)
        self._aggregator.record(table, [job._replace(lineage=lineage)], at.time)
        self._aggregator.register(
            table, lineage, job.rank
        )  # a column that a newer job uses outlives a late DROP COLUMN
        if job.kind == "view" and lineage != job.lineage:
            table.reshaped = max(table.reshaped, at.rank)
            self.announce(table)

    def _delete_wrong_guesses(self, table: Table) -> None:
        wrong = {name for name in table.gone_columns() if table.off_schema_columns[name].guessed}
        self._store.incoming(table.key).delete_edges_into(wrong)
        for name in wrong:
            del table.off_schema_columns[name]


def _layout(schema: Schema | None) -> object:
    return schema and [(column.name, column.generated) for column in schema]


def _misfits(lineage: JobLineage) -> int:
    """How many of its problems say that a schema it did have was wrong."""
    return sum(problem.code != Code.UNKNOWN_SCHEMA for problem in lineage.problems)
