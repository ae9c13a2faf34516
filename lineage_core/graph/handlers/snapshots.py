"""What StarRocks' own catalog adds to the log: schemas and definitions that are unknown or have drifted."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from lineage_core.graph.handlers.context import StatementCatalog, StatementContext
from lineage_core.graph.handlers.writes import Writes
from lineage_core.graph.jobs.builder import JobLineageBuilder
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.edits import as_guess
from lineage_core.graph.jobs.retirement import merged
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Session, Write
from lineage_core.model.events import Event, Outcome, Snapshot
from lineage_core.model.lineage import Schema
from lineage_core.model.names import TableName
from lineage_core.model.problems import Code, DeadlineExceeded
from lineage_core.model.records import EventTime, Table
from lineage_core.resolution.resolver import Resolver


class Snapshots:
    def __init__(
        self,
        store: Store,
        resolver: Resolver,
        lookup: TableLookup,
        aggregator: EdgeAggregator,
        propagator: SchemaPropagator,
        writes: Writes,
        runs_of: object = None,
        *,
        builder: JobLineageBuilder | None = None,
        deadline: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self._store = store
        self._resolver = resolver
        self._lookup = lookup
        self._aggregator = aggregator
        self._propagator = propagator
        self._writes = writes
        self._builder = builder or JobLineageBuilder(store, lookup, aggregator, resolver)
        self._deadline = deadline

    def learn(self, snapshots: Sequence[Snapshot], time: int, *, repair_drift: bool) -> int:
        at = EventTime(time, logged=False)
        named = {self._resolver.name(found.catalog, found.database, found.name): found for found in snapshots}
        self._store.prefetch([name.id for name in named], [name.id for name in named if named[name].definition])
        wanted = {name: found for name, found in named.items() if self._is_wanted(name, time, repair_drift)}
        # Schemas first, since a definition can name any of them.
        changed = {name for name, found in wanted.items() if self._learn_schema(name, found, at, repair_drift)}
        for name, found in wanted.items():
            if found.definition and self._learn_definition(self._lookup.ensure(name), found, at, repair_drift):
                changed.add(name)
        self._propagator.propagate(at)
        self._aggregator.settle(time)
        return len(changed)

    def _is_wanted(self, name: TableName, time: int, repair_drift: bool) -> bool:
        if self._lookup.is_excluded(name) or self._lookup.is_scratch(name):
            return False
        table = self._store.table(name.id)
        return table is None or (table.defined <= time and (repair_drift or table.dropped_at is None))

    def _learn_schema(self, name: TableName, found: Snapshot, at: EventTime, repair_drift: bool) -> bool:
        table = self._lookup.ensure(name)
        if not found.schema or (table.schema is not None and not repair_drift):
            return False
        schema = tuple(self._resolver.generated(column) if column.generated else column for column in found.schema)
        counters = {column.name for column in table.schema or () if column.auto_increment}  # a snapshot omits this
        schema = tuple(column._replace(auto_increment=True) if column.name in counters else column for column in schema)
        if found.kind == "materialized_view":
            schema = _in_order_of(table.schema, schema)
        before = (table.kind, table.schema, table.dropped_at)
        self._propagator.define(table, found.kind, schema, at)
        return before != (table.kind, table.schema, table.dropped_at)

    def _learn_definition(self, view: Table, found: Snapshot, at: EventTime, repair_drift: bool) -> bool:
        incoming = self._store.incoming(view.key)
        defining = [job for job in incoming.current_jobs() if job.kind == found.kind]
        if view.kind != found.kind or (defining and not repair_drift):
            return False
        definition = self._read_definition(found, at)
        if definition is None:
            return False
        context, write = definition[0], replace(definition[1], target=view.name)

        # StarRocks does not say in which database the definition's unqualified names were meant.
        elsewhere = self._definition(context, context.session._replace(database=f"{found.database} "))
        assumed = set(write.reads).difference(elsewhere.reads if elsewhere else ())
        if assumed.intersection(write.missing):
            return False
        if assumed:
            write = replace(write, dataflow=as_guess(write.dataflow))
        lineage = self._writes.trace(write, 0, context)
        if lineage is None:
            return False
        for job in defining:
            if job.lineage.edge_properties.keys() == lineage.edge_properties.keys() or (
                job.logged and (assumed or lineage.problems)
            ):
                return False
        job = self._writes.job(view, write, self._aggregator.trimmed(lineage, view, 0), context, replaces=True)
        retired = [old.retired(at.time) for old in incoming.current_jobs()]
        self._aggregator.record(view, [*retired, merged(incoming.jobs.get(job.id, job), job)], at.time)
        self._propagator.announce(view)
        return True

    def _read_definition(self, found: Snapshot, at: EventTime) -> tuple[StatementContext, Write] | None:
        """The first reading that fits the view's columns, else the first that can be read."""
        readings = []
        for sql in _statements_for(found):
            context = self._parsed(sql, found, at)
            if context and (write := self._definition(context, context.session)):
                if all(problem.code is Code.UNKNOWN_SCHEMA for problem in write.problems):
                    return context, write
                readings.append((context, write))
        return readings[0] if readings else None

    def _parsed(self, sql: str, found: Snapshot, at: EventTime) -> StatementContext | None:
        try:
            with self._deadline():
                statements = self._resolver.read(sql)
        except DeadlineExceeded:
            return None
        if not statements:
            return None
        event = Event(sql=sql, time=at.time, key="", catalog=found.catalog, database=found.database, logged=False)
        catalog = StatementCatalog(self._store, self._lookup, self._builder, "", at)
        return StatementContext(event, at, Session(found.catalog, found.database), statements[0], catalog, Outcome())

    def _definition(self, context: StatementContext, session: Session) -> Write | None:
        effects = self._resolver.resolve(context.statement, session, context.catalog)
        return effects[0] if effects and isinstance(effects[0], Write) else None


def _statements_for(found: Snapshot) -> list[str]:
    """A `*` in a view's original text can have grown since, and then only names can match it to the view."""
    query = (found.definition or "").rstrip("; \t\r\n")
    if found.kind != "view":
        return [query]
    create, columns = f"CREATE VIEW `{found.name}`", ", ".join(f"`{column.name}`" for column in found.schema)
    if not columns:
        return [f"{create} AS {query}"]
    return [f"{create} ({columns}) AS {query}", f"{create} AS SELECT {columns} FROM ({query}\n) definition"]


def _in_order_of(known: Schema | None, found: Schema) -> Schema:
    """A materialized view stores its sort key first, which is no change from the order it was defined in."""
    by_name = {column.name: column for column in found}
    if known is None or by_name.keys() != {column.name for column in known}:
        return found
    return tuple(by_name[column.name] for column in known)
