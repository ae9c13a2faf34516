"""One statement at the moment it ran, and the schemas as they were then."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lineage_core.graph.jobs.as_of import AsOf
from lineage_core.graph.jobs.builder import JobLineageBuilder
from lineage_core.graph.jobs.late_changes import is_late, taken_back
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Session, Write
from lineage_core.model.events import Event, Outcome
from lineage_core.model.ids import job_signature
from lineage_core.model.job_lineage import InlinedTable
from lineage_core.model.lineage import Schema
from lineage_core.model.names import TableName
from lineage_core.model.records import EventTime, Table
from lineage_core.syntax.statement import Statement


class StatementCatalog:
    """Implements resolution's `Catalog` for one statement."""

    def __init__(
        self, store: Store, lookup: TableLookup, builder: JobLineageBuilder, connection: str, at: EventTime
    ) -> None:
        self._store = store
        self._lookup = lookup
        self._builder = builder
        self._connection = connection
        self._at = at
        self._inlined_tables: dict[str, InlinedTable | None] = {}
        self.hidden: set[str] = set()
        """Tables whose present schema must not be used."""
        self.withheld: set[str] = set()
        """Tables of which no schema must be used."""

    @cached_property
    def past(self) -> AsOf:
        return AsOf(self._store, self._builder, self._at.rank)

    def find(self, name: TableName) -> Table | None:
        return self._lookup.find(name, self._connection, self._at)

    def schema(self, table: TableName) -> Schema | None:
        known = self._lookup.find(table, self._connection, self._at)
        if known is None:
            return None
        if table.id in self.withheld:
            self.hidden.add(table.id)
            return None
        if is_late(self._store, self._at) and self._has_changed(known):
            self.hidden.add(table.id)
            return None if known.scratch else self.past.schema(table)
        inlined = self.inlined_scratch(table) if known.scratch else None
        return inlined.schema if inlined else known.schema

    def _has_changed(self, table: Table) -> bool:
        """Return whether a table's columns have changed since the statement, or those behind a view."""
        time = self._at.time
        jobs = self._store.incoming(table.key).definitions() if table.kind == "view" else ()
        behind = filter(None, (self._store.table(key) for job in jobs for key in job.lineage.dataflow.tables))
        is_remade = table.scratch and table.defined_rank > time
        return is_remade or table.has_changed_since(time) or any(one.gone_columns(time) for one in behind)

    def inlined_scratch(self, name: TableName) -> InlinedTable | None:
        if name.id not in self._inlined_tables:
            table = self.find(name)
            if table is None:
                is_scratch = name.is_variable or self._lookup.is_scratch(name)
                self._inlined_tables[name.id] = InlinedTable(None, ()) if is_scratch else None
            else:
                self._inlined_tables[name.id] = self._as_named_then(table) if table.scratch else None
        return self._inlined_tables[name.id]

    def _as_named_then(self, scratch: Table) -> InlinedTable:
        """Return what it holds without the newer renames of columns, which a late lineage is taken through later."""
        held = self._builder.inlined(scratch)
        if not is_late(self._store, self._at):
            return held
        lineages = list(held.lineages)
        for place, lineage in enumerate(lineages):
            for source in filter(None, map(self._store.table, sorted(lineage.dataflow.tables))):
                lineages[place] = taken_back(self._store, lineages[place], source, "", self._at.rank)
        return held._replace(lineages=tuple(lineages))

    def sources(self, write: Write) -> list[str] | None:
        """Return the tables that a write reads, through any scratch tables, or None if one of those has gone."""
        reads: set[str] = set()
        for name in write.reads:
            if (held := self.inlined_scratch(name)) is None:
                reads.add(name.id)
            elif held.lineages or name.is_variable:
                reads.update(*(lineage.reads for lineage in held.lineages))
            else:
                return None
        return sorted(reads)

    def routine_load(self, handle: str) -> tuple[TableName, TableName] | None:
        targets = filter(None, map(self._store.table, sorted(self._store.targets_of(handle))))
        for target in sorted(targets, key=lambda table: table.dropped_at is not None):  # an old name keeps its jobs
            for job in self._store.incoming(target.key).current_jobs():
                source = self._store.table(job.lineage.reads[0]) if job.handle == handle and job.lineage.reads else None
                if source:
                    return source.name, target.name
        return None


@dataclass(slots=True)
class StatementContext:
    event: Event
    at: EventTime
    session: Session
    statement: Statement
    catalog: StatementCatalog
    outcome: Outcome
    dynamic_overwrite: bool = False
    """The setting in force, which decides an overwrite that has no hint."""
    defers_changes: bool = False
    """Another view follows in the same script, so what this one changes can be spread after that."""

    def signature(self, write: Write, target: Table, reads: Sequence[str], *, replaces: bool) -> str:
        """Return the signature of the write's job, in which the names of scratch tables do not count."""
        shape = self.statement.shape
        tables = [name for name in write.reads if not name.is_variable]
        scratch = {name.name.lower() for name in tables if self.catalog.inlined_scratch(name) is not None}
        if target.scratch:
            scratch.add(target.name.name.lower())

        def make() -> str:
            masked = " ".join(["?" if token in scratch else token for token in shape.split(" ")]) if scratch else shape
            return job_signature(masked, reads, replaces, write.handle)

        return write.remembered("signature", (shape, scratch, reads, replaces), make)
