"""Statements that change what a name means."""

from dataclasses import replace

from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.edits import with_source_renamed
from lineage_core.graph.jobs.retirement import RetirementPolicy, feeds_from
from lineage_core.graph.jobs.runs import merged
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.state.lookup import TableLookup, expiry
from lineage_core.graph.state.store import Store
from lineage_core.model import effects
from lineage_core.model.events import Status
from lineage_core.model.ids import job_id
from lineage_core.model.names import TableName, table_name
from lineage_core.model.records import EventTime, Job, Table


class Ddl:
    def __init__(
        self,
        store: Store,
        lookup: TableLookup,
        aggregator: EdgeAggregator,
        propagator: SchemaPropagator,
        retirement: RetirementPolicy,
    ) -> None:
        self._store = store
        self._lookup = lookup
        self._aggregator = aggregator
        self._propagator = propagator
        self._retirement = retirement

    def create(self, create: effects.CreateTable, connection: str, at: EventTime) -> Status:
        if create.temporary:
            if create.if_not_exists and self._lookup.find_temporary(create.table, connection, at):
                return Status.IRRELEVANT
            table = self._lookup.new_temporary(create.table, connection, at)
        elif self._is_late(create.table, at):
            return Status.LATE
        else:
            table = self._lookup.ensure(create.table)
        if table.dropped_at is None:
            if create.if_not_exists and table.schema is not None:
                return Status.IRRELEVANT
            if table.created and not create.if_not_exists and at.logged and at.rank >= table.written:
                table.emptied = at.rank  # its DROP is not in the log
        self._propagator.define(table, "table", create.schema, at)
        table.created, table.comment = True, create.comment
        return Status.APPLIED

    def set_comment(self, name: TableName, comment: str | None, at: EventTime) -> Status:
        if self._lookup.is_excluded(name):
            return Status.EXCLUDED
        if self._is_late(name, at):
            return Status.LATE
        self._lookup.ensure(name).comment = comment
        return Status.APPLIED

    def alter_columns(self, alter: effects.AlterColumns, at: EventTime) -> Status:
        if self._is_late(alter.table, at):
            return Status.LATE
        table = self._lookup.ensure(alter.table)
        table.defined = max(table.defined, at.rank)
        if alter.dropped or alter.renamed:
            table.reshaped = max(table.reshaped, at.rank)
        for old, new in alter.renamed:
            if old != new:
                self._propagator.rename_column(table, old, new, at)
        for name in alter.dropped:
            self._propagator.rename_column(table, name, None, at)
        table.altered_unseen = alter.schema is None
        if {column.name for column in alter.schema or ()}.intersection(alter.dropped):
            self._propagator.propagate(at)  # dropped and added in one statement, it is a new column
        self._propagator.set_schema(table, alter.schema, at)
        return Status.APPLIED

    def truncate(self, name: TableName, connection: str, at: EventTime) -> Status:
        table = self._lookup.find(name, connection, at)
        if table is None or table.tombstone:
            return Status.IRRELEVANT
        if table.scratch or at.rank < table.written:
            self._empty(table, at)
        else:
            table.emptied = max(table.emptied or 0, at.rank)
        return Status.APPLIED

    def drop(self, drop: effects.Drop, connection: str, at: EventTime) -> Status:
        table = self._lookup.find_temporary(drop.table, connection, at)
        if table is None and not drop.temporary:
            table = self._store.table(drop.table.id)
        if table is not None:
            return self._drop(table, at)
        if drop.temporary or self._lookup.is_scratch(drop.table):
            return Status.IRRELEVANT
        if not drop.if_exists:
            return self._drop(self._lookup.ensure(drop.table), at)
        if at.logged:
            tombstone = Table(drop.table.id, drop.table, tombstone=True, dropped_at=at.time, expires_at=expiry(at))
            tombstone.defined = tombstone.replaced = at.rank
            self._store.add(tombstone)
        return Status.IRRELEVANT

    def recover(self, table: Table | None, at: EventTime) -> Status:
        if table is None or not table.is_node or table.dropped_at is None or table.moved:
            return Status.IRRELEVANT
        if at.rank < table.defined:
            return Status.LATE
        table.dropped_at, table.dropped_with_database, table.defined = None, False, at.rank
        self._aggregator.record(table, self._aggregator.recovered_jobs(table), at.time)
        self._propagator.announce(table)  # a schema may have arrived meanwhile
        return Status.APPLIED

    def rename(self, old: TableName, new: TableName, at: EventTime) -> Status:
        if old == new or self._is_late(old, at) or self._is_late(new, at):
            return Status.IRRELEVANT if old == new else Status.LATE
        held, jobs = self._take(old, at)
        if not self._lookup.is_excluded(old):
            source = self._lookup.ensure(old)
            self._drop(source, at)
            if source.dropped_at is not None:
                source.moved = True
                source.renamed_to = None if self._lookup.is_scratch(new) else new.id
                self._aggregator.record(source, [job.retired(at.time, recoverable=True) for job in jobs], at.time)
        self._fill(new, held, jobs, at)
        return Status.APPLIED

    def swap(self, one: TableName, other: TableName, at: EventTime) -> Status:
        if self._is_late(one, at) or self._is_late(other, at):
            return Status.LATE
        first, second = self._take(one, at), self._take(other, at)
        self._fill(one, *second, at)
        self._fill(other, *first, at)
        return Status.APPLIED

    def drop_database(self, catalog: str, database: str, at: EventTime) -> Status:
        for table in self._tables_in(catalog, database):
            if table.dropped_at is None:
                self._drop(table, at)
                table.dropped_with_database = table.dropped_at is not None
        return Status.APPLIED

    def recover_database(self, catalog: str, database: str, at: EventTime) -> Status:
        for table in self._tables_in(catalog, database):
            if table.dropped_with_database:
                self.recover(table, at)
        return Status.APPLIED

    def rename_database(self, catalog: str, database: str, to: str, at: EventTime) -> Status:
        for table in self._tables_in(catalog, database):
            if table.dropped_at is None and table.key == table.name.id:
                self.rename(table.name, table_name(catalog, to, table.name.name), at)
        return Status.APPLIED

    def _tables_in(self, catalog: str, database: str) -> list[Table]:
        keys = sorted(self._store.tables_in(catalog, database))
        self._store.prefetch(keys, keys)
        self._store.prefetch_readers(keys)
        return [table for key in keys if (table := self._store.table(key))]

    def _is_late(self, name: TableName, at: EventTime) -> bool:
        table = self._store.table(name.id)
        return table is not None and at.rank < table.defined

    def _drop(self, table: Table, at: EventTime) -> Status:
        if at.rank < table.defined:
            return Status.LATE
        if at.rank < table.written:
            self._empty(table, at)  # it has been made again and written since
        elif table.scratch:
            self._store.remove(table.key)
        elif table.dropped_at is None:
            earlier = self._store.incoming(table.key).recoverable_jobs()
            self._aggregator.record(table, [job.retired(job.retired_at or at.time) for job in earlier], at.time)
            table.dropped_at = at.time
            table.defined = table.replaced = at.rank
            self._aggregator.mark_dropped(table)
        else:
            table.defined = table.replaced = at.rank
        return Status.APPLIED

    def _empty(self, table: Table, at: EventTime) -> None:
        self._aggregator.record(table, self._retirement.replaced_jobs(table, at.rank, at.time), at.time)

    def _take(self, name: TableName, at: EventTime) -> tuple[Table, list[Job]]:
        """A copy of what the name holds, to be put under another."""
        table = self._store.table(name.id)
        if table is None or table.dropped_at is not None:
            return Table(name.id, name), []
        jobs = [job for job in self._store.incoming(table.key).current_jobs() if job.rank <= at.rank]
        trimmed = [job._replace(lineage=self._aggregator.trimmed(job.lineage, table, job.rank)) for job in jobs]
        return replace(table), trimmed

    def _fill(self, name: TableName, held: Table, jobs: list[Job], at: EventTime) -> None:
        if self._lookup.is_excluded(name):
            return
        table = self._lookup.ensure(name)
        self._propagator.define(table, "table" if held.kind == "unknown" else held.kind, held.schema, at)
        self._propagator.announce(table)
        table.created, table.altered_unseen = held.created, held.altered_unseen
        table.comment = held.comment
        if at.rank < table.replaced:
            return
        if not table.scratch and feeds_from(jobs, table):
            changes = self._aggregator.recovered_jobs(table)
            table.replaced = at.rank
        else:
            changes = self._retirement.replaced_jobs(table, at.rank, at.time, streams_too=True)
        incoming = self._store.incoming(table.key)
        for job in jobs:
            lineage = job.lineage if table.scratch else with_source_renamed(job.lineage, held.key, table.key)
            job = job._replace(id=job_id(job.signature, table.key), lineage=lineage)
            old = incoming.job(job.id)
            if old is None:
                changes.append(job)
            elif old.retired_at is not None or old.rank <= at.rank:
                changes.append(merged(old, job, all_new=held.scratch and not at.logged))
        self._aggregator.record(table, changes, at.time)
        if at.rank >= table.written:
            table.emptied, table.written, table.written_at = held.emptied, held.written, held.written_at
