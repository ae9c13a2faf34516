"""One statement at the moment it ran, and the schemas as they were then."""

from dataclasses import dataclass

from lineage_core.graph.jobs.builder import Tracer
from lineage_core.graph.state.lookup import Namespace
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Session
from lineage_core.model.events import Event, Outcome
from lineage_core.model.job_lineage import Content
from lineage_core.model.lineage import Schema
from lineage_core.model.names import TableName
from lineage_core.model.records import Moment, Table
from lineage_core.syntax.statement import Statement


class RunCatalog:
    """Implements resolution's `Catalog` for one statement."""

    def __init__(self, store: Store, names: Namespace, tracer: Tracer, connection: str, at: Moment) -> None:
        self._store = store
        self._names = names
        self._tracer = tracer
        self._connection = connection
        self._at = at
        self._contents: dict[str, Content | None] = {}
        self.hidden: set[str] = set()
        """Tables whose present schema must not be used."""

    def find(self, name: TableName) -> Table | None:
        return self._names.find(name, self._connection, self._at)

    def schema(self, table: TableName) -> Schema | None:
        known = self.find(table)
        if known is None:
            return None
        if self._at.logged and max(known.reshaped, known.defined if known.scratch else 0) > self._at.time:
            self.hidden.add(table.id)
        if table.id in self.hidden:
            return None
        content = self.scratch_content(table) if known.scratch else None
        return content.schema if content else known.schema

    def scratch_content(self, name: TableName) -> Content | None:
        if name.id not in self._contents:
            table = self.find(name)
            if table is None:
                self._contents[name.id] = Content(None, ()) if self._names.is_scratch(name) else None
            else:
                self._contents[name.id] = self._tracer.content(table) if table.scratch else None
        return self._contents[name.id]

    def routine_load(self, handle: str) -> tuple[TableName, TableName] | None:
        for key in sorted(self._store.targets_of(handle)):
            for job in self._store.inflow(key).current_jobs():
                source = self._store.table(job.work.reads[0]) if job.handle == handle and job.work.reads else None
                if source and (target := self._store.table(key)):
                    return source.name, target.name
        return None


@dataclass(slots=True)
class Run:
    event: Event
    at: Moment
    session: Session
    statement: Statement
    catalog: RunCatalog
    outcome: Outcome
