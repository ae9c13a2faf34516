"""What StarRocks' own catalog adds to the log: schemas and definitions that are unknown or have drifted."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from lineage_core.graph.handlers.constants import stated
from lineage_core.graph.handlers.context import StatementCatalog, StatementContext
from lineage_core.graph.handlers.guesses import Guesses
from lineage_core.graph.handlers.stream_loads import record_loads
from lineage_core.graph.handlers.writes import Writes
from lineage_core.graph.jobs.builder import JobLineageBuilder
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.edits import as_guess
from lineage_core.graph.jobs.layouts import learnt_layout
from lineage_core.graph.jobs.runs import merged
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.jobs.view_types import incompatible_outputs, with_types_of
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.credentials import redact
from lineage_core.model.effects import Session, Write
from lineage_core.model.events import Event, Outcome, Snapshot
from lineage_core.model.lineage import ColumnSpec, Schema
from lineage_core.model.names import BUILT_IN_CATALOG, TableName
from lineage_core.model.problems import Code, DeadlineExceeded
from lineage_core.model.records import EventTime, Table
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.catalog_text import statements_for


class Snapshots:
    def __init__(
        self,
        store: Store,
        resolver: Resolver,
        lookup: TableLookup,
        aggregator: EdgeAggregator,
        propagator: SchemaPropagator,
        writes: Writes,
        guesses: Guesses,
        builder: JobLineageBuilder,
        deadline: Callable[[], AbstractContextManager[object]],
    ) -> None:
        self._store = store
        self._resolver = resolver
        self._lookup = lookup
        self._aggregator = aggregator
        self._propagator = propagator
        self._writes = writes
        self._guesses = guesses
        self._builder = builder
        self._deadline = deadline

    def learn(self, snapshots: Sequence[Snapshot], time: int, *, repair_drift: bool) -> int:
        at = EventTime(time, logged=False)
        named = {self._resolver.name(found.catalog, found.database, found.name): found for found in snapshots}
        self._store.prefetch(
            [name.id for name in named], [name.id for name in named if named[name].definition or named[name].loads]
        )
        wanted = {name: found for name, found in named.items() if self._is_wanted(name, time, repair_drift)}
        # Schemas first, since a definition can name any of them.
        changed = {name for name, found in wanted.items() if self._learn_schema(name, found, at, repair_drift)}
        for name, found in wanted.items():
            if found.definition and self._learn_definition(self._lookup.ensure(name), found, at, repair_drift):
                changed.add(name)
            if found.loads and self._learn_loads(name, found):
                changed.add(name)
        for name, found in named.items():
            if found.bytes is not None and (table := self._store.table(name.id)) is not None:
                table.bytes = found.bytes
        self._propagator.propagate(at)
        self._aggregator.settle(time)
        return len(changed)

    def _is_wanted(self, name: TableName, time: int, repair_drift: bool) -> bool:
        if self._lookup.is_excluded(name) or self._lookup.is_scratch(name):
            return False
        table = self._store.table(name.id)
        return table is None or (table.defined_rank <= time and (repair_drift or table.dropped_at is None))

    def _learn_schema(self, name: TableName, found: Snapshot, at: EventTime, repair_drift: bool) -> bool:
        if not found.schema:
            return False
        table = self._lookup.ensure(name)
        before = (table.kind, table.schema, table.layout, table.dropped_at, table.comment)
        if table.guessed and [one.name for one in found.schema] != [one.name for one in table.schema or ()]:
            self._guesses.overrule(table, at)
            self._propagator.revise_past(table, at)
        if table.schema is None or repair_drift or table.guessed or any(column.unplaced for column in table.schema):
            layout = learnt_layout(table.layout if table.dropped_at is None else None, found.layout)
            self._propagator.define(table, _kind_of(found, table), self._completed(found, table), at)
            table.layout = layout
            table.comment = _comment(found.comment) or table.comment
        else:
            comments = {column.name: _comment(column.comment) for column in found.schema}
            schema = tuple(old._replace(comment=old.comment or comments.get(old.name)) for old in table.schema)
            schema = with_types_of(schema, found.schema) or schema
            if table.layout is None and found.layout is not None:
                keys = {column.name for column in found.schema if column.key}
                table.layout, schema = found.layout, tuple(old._replace(key=old.name in keys) for old in schema)
            self._propagator.set_schema(table, schema, at)
            table.comment = table.comment or _comment(found.comment)
        return before != (table.kind, table.schema, table.layout, table.dropped_at, table.comment)

    def _completed(self, found: Snapshot, table: Table) -> Schema:
        """The snapshot's columns, with what only the log can tell of them."""
        known = {column.name: column for column in table.schema or ()} if table.dropped_at is None else {}
        names = {column.name for column in found.schema}
        schema = []
        for shown in found.schema:
            old = known.get(shown.name, ColumnSpec(shown.name))
            column = self._resolver.generated(shown) if shown.generated else shown
            # Older releases show no expression, and newer ones keep a renamed column's first name in it.
            if old.generated and not (column.generated and names.issuperset(column.inputs)):
                column = column._replace(generated=old.generated, inputs=old.inputs, conditions=old.conditions)
            auto_increment, comment = old.auto_increment or column.auto_increment, _comment(column.comment)
            schema.append(column._replace(auto_increment=auto_increment, comment=comment or old.comment))
        if found.kind == "view" and tuple(schema) != table.schema:
            return self._propagator.view_types.current(table, tuple(schema))  # the catalog shows its first types
        return tuple(schema)

    def _learn_loads(self, name: TableName, found: Snapshot) -> bool:
        table = self._store.table(name.id)
        if table is not None and (table.dropped_at is not None or table.kind not in ("table", "unknown")):
            return False
        table = self._lookup.ensure(name)
        table.kind = "table"
        return record_loads(table, found.loads, self._store, self._aggregator)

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
        if found.kind == "materialized_view":  # another release may have stored other types than 4.1 does
            lineage = replace(
                lineage, tolerated=lineage.tolerated.union(incompatible_outputs(view.schema, write.schema))
            )
        for job in defining:
            is_same = job.lineage.edge_properties.keys() == lineage.edge_properties.keys()
            if (is_same or assumed or lineage.problems) if job.logged else (is_same and not job.uses_unknown):
                return False
        job = self._writes.job(view, write, self._aggregator.trimmed(lineage, view, 0), context, replaces=True)
        retired = [each.retired(at.time) for each in incoming.current_jobs()]
        old = incoming.job(job.id)
        self._aggregator.record(view, [*retired, merged(old, job) if old else job], at.time)
        self._propagator.announce(view)
        self._propagator.set_schema(view, view.schema and self._propagator.view_types.current(view, view.schema), at)
        return True

    def _read_definition(self, found: Snapshot, at: EventTime) -> tuple[StatementContext, Write] | None:
        """The first reading that fits the view's columns, else the first that can be read."""
        readings = []
        for sql in statements_for(found):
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
        statement = stated(statements[0], self._resolver)
        return StatementContext(event, at, Session(found.catalog, found.database), statement, catalog, Outcome())

    def _definition(self, context: StatementContext, session: Session) -> Write | None:
        effects = self._resolver.resolve(context.statement, session, context.catalog)
        return effects[0] if effects and isinstance(effects[0], Write) else None


def _kind_of(found: Snapshot, table: Table) -> str:
    """An external catalog calls its views tables too."""
    is_live_view = table.kind == "view" and table.dropped_at is None
    return "view" if is_live_view and found.catalog != BUILT_IN_CATALOG else found.kind


def _comment(text: str | None) -> str | None:
    return redact(text) if text else None
