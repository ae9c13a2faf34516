"""The entry to this layer: events and snapshots in, changes to a store out."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from lineage_core.graph.handlers.context import StatementCatalog, StatementContext
from lineage_core.graph.handlers.ddl import Ddl
from lineage_core.graph.handlers.dispatch import Dispatcher
from lineage_core.graph.handlers.snapshots import Snapshots
from lineage_core.graph.handlers.writes import Writes
from lineage_core.graph.jobs.builder import JobLineageBuilder, defined_kind
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.retirement import RetirementPolicy
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.state.dedup import statement_key
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model import effects
from lineage_core.model.effects import Effect, Session
from lineage_core.model.events import Event, Outcome, Snapshot, Status
from lineage_core.model.ids import temporary_key
from lineage_core.model.names import TableName
from lineage_core.model.options import Options
from lineage_core.model.problems import Code, DeadlineExceeded, Problem
from lineage_core.model.records import EventTime
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax import logged
from lineage_core.syntax.statement import Statement

Deadline = Callable[[], AbstractContextManager[object]]

_TOO_SLOW = Problem(Code.TOO_LARGE, "the statement could not be analysed within the deadline")
_MAX_DEFINING_KEYS_CHARACTERS = 1000
_NOT_KEYED = (effects.Use, effects.Unreadable)
_PRECEDENCE = {status: place for place, status in enumerate(Status)}


class LineageEngine:
    """After an exception the store's records are half changed, and neither it nor this object may be used again."""

    def __init__(self, store: Store, options: Options, resolver: Resolver, deadline: Deadline = nullcontext) -> None:
        self._store = store
        self._resolver = resolver
        self._deadline = deadline
        self._lookup = lookup = TableLookup(store, options)
        self._aggregator = aggregator = EdgeAggregator(store)
        self._builder = builder = JobLineageBuilder(store, lookup, aggregator, resolver)
        self._propagator = propagator = SchemaPropagator(store, aggregator, builder)
        self._retirement = retirement = RetirementPolicy(store, aggregator, options)
        self._writes = Writes(store, options, resolver, lookup, aggregator, builder, propagator, retirement)
        self._ddl = Ddl(store, lookup, aggregator, propagator, retirement)
        self._dispatcher = Dispatcher(store, lookup, aggregator, propagator, retirement, self._writes, self._ddl)
        self._snapshots = Snapshots(store, resolver, lookup, aggregator, propagator, self._writes, self._runs_of)
        self.newest_time: int | None = None
        """Of the logged events applied."""

    def apply(self, events: Sequence[Event]) -> list[Outcome]:
        """Apply the events in the order given. Bad SQL is reported in its outcome and never raises."""
        parsed_events = [self._read(event) for event in events]
        self._prefetch(events, parsed_events)
        return [self._apply_event(event, read) for event, read in zip(events, parsed_events, strict=True)]

    def learn(self, snapshots: Sequence[Snapshot], time: int, *, repair_drift: bool) -> int:
        """Take in what StarRocks showed at `time`, and count the objects that this changed.

        While the log is behind, the present would misdescribe its events, so `repair_drift` should be off.
        """
        return self._snapshots.learn(snapshots, time, repair_drift=repair_drift)

    def _read(self, event: Event) -> logged.ParsedEvent:
        if event.failed or event.is_query:
            return logged.ParsedEvent([])
        try:
            with self._deadline():
                read = logged.read(event, self._resolver.parser)
                repaired = logged.without_stray_quote(event)
                if repaired is not None and read.statements and self._is_malformed(read.statements[-1]):
                    statements = self._resolver.read(repaired, succeeded=True)
                    if statements and not self._is_malformed(statements[-1]):
                        return logged.ParsedEvent(statements)
                return read
        except DeadlineExceeded:
            return logged.ParsedEvent([], _TOO_SLOW)

    def _is_malformed(self, statement: Statement) -> bool:
        found = self._resolver.resolve(statement, Session("default_catalog", "db"), self._catalog("", EventTime(0)))
        return any(isinstance(e, effects.Unreadable) and e.problem.code == Code.SYNTAX_ERROR for e in found)

    def _prefetch(self, events: Sequence[Event], parsed_events: Sequence[logged.ParsedEvent]) -> None:
        tables: set[str] = set()
        targets: set[str] = set()
        connections = set(self._store.connections)
        for event, read in zip(events, parsed_events, strict=True):
            session = Session(event.catalog, event.database)
            for statement in read.statements:
                if ids := self._resolver.mentions(statement, session):
                    tables.update(ids)
                    targets.add(ids[0])
                if statement.shape.startswith(" create temporary"):
                    connections.add(event.connection)
                if event.connection in connections:
                    tables.update(temporary_key(key, event.connection) for key in ids)
        self._store.prefetch(tables, targets)

    def _apply_event(self, event: Event, read: logged.ParsedEvent) -> Outcome:
        outcome = Outcome()
        if event.failed or event.is_query:
            return outcome
        at = EventTime(event.time, event.logged)
        session = Session(event.catalog, event.database)
        self._lookup.keep_alive(event.connection, at)
        for place, statement in enumerate(read.statements):
            context = StatementContext(event, at, session, statement, self._catalog(event.connection, at), outcome)
            status = self._apply_statement(context, statement_key(event.key, place))
            if _PRECEDENCE[status] > _PRECEDENCE[outcome.status]:
                outcome.status = status
            session = context.session
        if read.problem is not None:
            outcome.status = Status.UNREADABLE
            outcome.unreadable.append(read.problem)
        if event.logged:
            self.newest_time = max(self.newest_time or 0, event.time)
        return outcome

    def _apply_statement(self, context: StatementContext, key: bytes) -> Status:
        try:
            with self._deadline():
                found = self._resolver.resolve(context.statement, context.session, context.catalog)
        except DeadlineExceeded:
            found = (effects.Unreadable(_TOO_SLOW),)
        at, seen = context.at, self._store.seen
        defined: list[TableName] = []
        is_keyed = False
        for effect in found:
            defined += _defined_by(effect)
            # A replayed USE still governs its batch, and an unreadable statement may be retried by a later release.
            is_keyed = is_keyed or not isinstance(effect, _NOT_KEYED)
        if is_keyed:
            if seen.holds(key, at.time if at.logged else None):
                return Status.DUPLICATE
            seen.add(key, at.rank)
        if defined and at.logged:
            return self._define_once(found, defined, context, key.hex())
        return self._dispatcher.apply(found, context)

    def _define_once(
        self, found: Sequence[Effect], names: Sequence[TableName], context: StatementContext, key: str
    ) -> Status:
        """A table's last SWAP or RENAME must be recognised even when its key is older than all that are remembered."""
        at = context.at
        tables = [self._lookup.find_permanent(name, at) for name in names]
        earlier = [table.defined_by if table and table.defined == at.rank else "" for table in tables]
        if any(key in keys for keys in earlier):
            return Status.DUPLICATE
        status = self._dispatcher.apply(found, context)
        for name, keys in zip(names, earlier, strict=True):
            if (table := self._store.table(name.id)) and table.defined == at.rank:
                table.defined_by = f"{key} {keys}"[:_MAX_DEFINING_KEYS_CHARACTERS]
        return status

    def _catalog(self, connection: str, at: EventTime) -> StatementCatalog:
        return StatementCatalog(self._store, self._lookup, self._builder, connection, at)

    def _runs_of(self, event: Event) -> list[StatementContext]:
        at, session = EventTime(event.time, event.logged), Session(event.catalog, event.database)
        statements = self._read(event).statements
        return [
            StatementContext(event, at, session, statement, self._catalog("", at), Outcome())
            for statement in statements
        ]


def _defined_by(effect: Effect) -> tuple[TableName, ...]:
    match effect:
        case effects.Write():
            return (effect.target,) if defined_kind(effect) else ()
        case effects.Rename(table, other) | effects.Swap(table, other):
            return table, other
        case effects.CreateTable(table) | effects.AlterColumns(table) | effects.Drop(table) | effects.Recover(table):
            return (table,)
    return ()
