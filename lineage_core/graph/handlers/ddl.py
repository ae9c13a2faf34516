"""Statements that create, alter, empty and drop tables."""

from dataclasses import replace
from operator import attrgetter

from lineage_core.graph.copies import stays
from lineage_core.graph.copies.recording import note_altered, note_generated_gone
from lineage_core.graph.handlers.late_definitions import LateDefinitions
from lineage_core.graph.handlers.later_drops import LaterDrops
from lineage_core.graph.handlers.versioning import described
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.late_changes import is_news
from lineage_core.graph.jobs.late_notes import LateNotes
from lineage_core.graph.jobs.layouts import created_layout, edited_layout
from lineage_core.graph.jobs.retirement import RetirementPolicy
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.jobs.series import note_copy
from lineage_core.graph.jobs.unfinished_models import finish_model
from lineage_core.graph.state.history import table_versions
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model import effects
from lineage_core.model.events import Status
from lineage_core.model.layout import StorageEdit
from lineage_core.model.names import TableName
from lineage_core.model.records import EventTime, Table
from lineage_core.model.versions import DROPPED, Stamp, TableVersion

_CLOCK_SKEW = 60_000


class Ddl:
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
        self.late = LateDefinitions(store, aggregator, propagator, retirement)
        self.later_drops = LaterDrops(store, aggregator)

    def create(self, create: effects.CreateTable, connection: str, at: EventTime) -> Status:
        is_guess = create.if_not_exists and not create.temporary and self.is_unknown(create.table, at)
        if create.temporary:
            existing = self._lookup.find_temporary(create.table, connection, at)
            if existing is not None and (create.if_not_exists or at.rank < existing.defined_rank):
                return Status.IRRELEVANT if create.if_not_exists else Status.LATE
            table = self._lookup.new_temporary(create.table, connection, at)
        elif newer := self._defined_since(create.table, at):
            if not (create.if_not_exists and self.late.existed(newer, at)):
                version = TableVersion(described(self._aggregator.cause, create, newer.key), "table", create.schema)
                version = version._replace(guessed=create.if_not_exists and at.logged)
                self.late.insert(newer, version, at, empties=not create.if_not_exists)
            return Status.LATE
        else:
            table = self._lookup.ensure(create.table)
        if create.if_not_exists:
            table.note_if_not_exists(at.rank)
        if table.dropped_at is None:
            if create.if_not_exists and (table.schema is not None or table.created or table.altered_unseen):
                return Status.IRRELEVANT
            if not create.if_not_exists and at.logged and at.rank >= table.written_rank:
                stays.empty(table, at)
                if table.created:
                    table.emptied_rank = at.rank  # its DROP is not in the log
                elif not table.written_at:
                    table.replaced_rank = max(
                        table.replaced_rank, at.rank - _CLOCK_SKEW
                    )  # older rows were in another table
        if create.like is not None and at.logged:
            note_copy(self._store, table, create.like, at.time)
        layout = created_layout(self._store, create)
        self._propagator.define(table, "table", create.schema, at)
        table.layout = layout
        if table.gone_columns(at.time):
            self._retirement.work_tables.keep_filling(table, at)
        table.created, table.comment = True, create.comment
        table.guessed, table.guess_rank = is_guess, (table.guess_rank or at.rank) if is_guess else 0
        return Status.APPLIED

    def is_unknown(self, name: TableName, at: EventTime) -> bool:
        """Return whether a logged CREATE … IF NOT EXISTS of the name is a guess, as nothing says that it was free."""
        table = self._store.table(name.id)
        if not at.logged or self._lookup.is_scratch(name):
            return False
        return not self.later_drops.has_seen_drop(name) if table is None else table.dropped_at is None

    def is_known_to_exist(self, table: Table, at: EventTime) -> bool:
        if table.dropped_at is not None or table.schema is not None or table.created:
            return table.dropped_at is None
        last = table_versions(self._store, table.key)[-1:]
        was_defined = any(one.began.verb and one.began.time >= table.defined_rank for one in last)
        return was_defined or table.altered_unseen or 0 < table.written_rank <= at.rank

    def is_news(self, table: Table, at: EventTime) -> bool:
        return is_news(self._store, table, at)

    def set_comment(self, name: TableName, comment: str | None, at: EventTime) -> Status:
        if self._lookup.is_excluded(name):
            return Status.EXCLUDED
        if self._defined_since(name, at):
            return Status.LATE
        self._lookup.ensure(name).comment = comment
        return Status.APPLIED

    def alter_columns(self, alter: effects.AlterColumns, stamp: Stamp, at: EventTime) -> Status:
        if newer := self._defined_since(alter.table, at):
            version = TableVersion(described(stamp, alter, newer.key), "table", alter.schema)
            if at.logged:
                self.late.insert(newer, version, at, empties=False)
            return Status.LATE
        table = self._lookup.ensure(alter.table)
        if table.dropped_at is not None:  # its CREATE is not in the log, so the old columns cannot be trusted
            self._propagator.define(table, "table", None, at)
            alter = replace(alter, schema=None)
        table.note_definition(at.rank)
        note_generated_gone(table, alter.schema, at)
        if alter.dropped or alter.renamed:
            note_altered(self._store, table, alter.dropped, dict(alter.renamed), at)
            table.reshaped_rank = max(table.reshaped_rank, at.rank)
        for old, new in alter.renamed:
            if old != new:
                self._propagator.rename_column(table, old, new, at)
        for name in alter.dropped:
            self._propagator.rename_column(table, name, None, at)
        table.altered_unseen, table.layout = alter.schema is None, edited_layout(table.layout, alter.edits)
        if {column.name for column in alter.schema or ()}.intersection(alter.dropped):
            self._propagator.propagate(at)  # dropped and added in one statement, it is a new column
        self._propagator.set_schema(table, alter.schema, at)
        return Status.APPLIED

    def alter_layout(self, alter: effects.AlterLayout, at: EventTime) -> Status:
        table = self._store.table(alter.table.id)
        if table is None or (layout := edited_layout(table.layout, alter.edits)) == table.layout:
            return Status.IRRELEVANT
        if at.rank < table.defined_rank:
            return Status.LATE
        table.layout = layout
        if any(isinstance(edit, StorageEdit) for edit in alter.edits):
            table.note_definition(at.rank)
        return Status.APPLIED

    def truncate(self, name: TableName, connection: str, at: EventTime) -> Status:
        table = self._lookup.find(name, connection, at)
        if table is None:
            if at.logged and not self._lookup.is_scratch(name) and not self._lookup.is_excluded(name):
                self.later_drops.add_tombstone(name, at, is_truncate=True)
            return Status.IRRELEVANT
        stays.empty(table, at, is_truncate=True)
        if table.layout and table.layout.temporary_partitions and at.rank >= table.defined_rank:
            table.layout = table.layout._replace(temporary_partitions=())
        if table.scratch or at.rank < max(table.written_rank, table.emptied_rank or 0):
            self._empty(table, at)
        else:
            table.emptied_rank = at.rank
        return Status.IRRELEVANT if table.tombstone else Status.APPLIED

    def drop(self, drop: effects.Drop, connection: str, at: EventTime) -> Status:
        table = self._lookup.find_temporary(drop.table, connection, at)
        if table is None and not drop.temporary:
            table = self._store.table(drop.table.id)
        if table is not None:
            return self.drop_table(table, at)
        if drop.temporary or self._lookup.is_scratch(drop.table):
            return Status.IRRELEVANT
        if not drop.if_exists:
            return self.drop_table(self._lookup.ensure(drop.table), at)
        if at.logged:
            self.later_drops.add_tombstone(drop.table, at)
        return Status.IRRELEVANT

    def drop_table(self, table: Table, at: EventTime) -> Status:
        if at.rank < table.defined_rank:
            self.late.insert(table, TableVersion(self._aggregator.cause, DROPPED), at)
            return Status.LATE
        if at.rank < max(table.written_rank, table.if_not_exists_rank if at.logged else 0):
            # It has been made again since, with columns that are not known yet.
            self._empty(table, at, streams_too=True)
            if at.logged and table.is_node and self.is_news(table, at):
                self._propagator.define(table, table.kind, None, at)
                table.created = False
        elif table.scratch:
            finish_model(self._store, table.name, at)
            self._store.remove(table.key)
        elif table.dropped_at is None:
            self._aggregator.end_recovery(table, at.time)
            note_generated_gone(table, None, at)
            stays.empty(table, at)
            table.note_drop(at)
            if table.kind == "view" and table.has_late_note:
                self._notes.settle(table, (), at.rank)
            self._aggregator.mark_dropped(table)
        else:
            table.defined_rank = table.replaced_rank = at.rank
        return Status.APPLIED

    def recover(self, table: Table | None, at: EventTime) -> Status:
        if table is None or not table.is_node or table.dropped_at is None or table.moved:
            return Status.IRRELEVANT
        if at.rank < table.defined_rank:
            return Status.LATE
        stays.recover(table, at)
        table.dropped_at, table.dropped_with_database, table.defined_rank, table.before_drop = (
            None,
            False,
            at.rank,
            None,
        )
        self._aggregator.record(table, self._aggregator.recovered_jobs(table), at.time)
        self._propagator.announce(table)  # a schema may have arrived meanwhile
        return Status.APPLIED

    def drop_database(self, catalog: str, database: str, at: EventTime) -> Status:
        self.later_drops.note_database_drop(catalog, database, at)
        for table in self.tables_in(catalog, database):
            if table.dropped_at is None:
                self.drop_table(table, at)
                table.dropped_with_database = table.dropped_at is not None
        return Status.APPLIED

    def recover_database(self, catalog: str, database: str, at: EventTime) -> Status:
        self.later_drops.note_database_recovery(catalog, database, at)
        for table in self.tables_in(catalog, database):
            if table.dropped_with_database:
                self.recover(table, at)
        return Status.APPLIED

    def tables_in(self, catalog: str, database: str) -> list[Table]:
        keys = sorted(self._store.tables_in(catalog, database))
        self._store.prefetch(keys, keys)
        self._store.prefetch_downstream(keys)
        return [table for key in keys if (table := self._store.table(key))]

    def _defined_since(self, name: TableName, at: EventTime) -> Table | None:
        table = self._store.table(name.id)
        return table if table is not None and at.rank < table.defined_rank else None

    def _empty(self, table: Table, at: EventTime, *, streams_too: bool = False) -> None:
        newer = [job for job in self._store.incoming(table.key).current_jobs() if job.rank > at.rank]
        if at.logged and newer:  # in order, the first of them would have been the refill
            self._retirement.work_tables.note_refill(table, [min(newer, key=attrgetter("rank"))], at)
        jobs = self._retirement.replaced_jobs(table, at.rank, at.time, streams_too=streams_too and at.logged)
        self._aggregator.record(table, jobs, at.time)
