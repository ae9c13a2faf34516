"""The entry to this layer: events and snapshots in, changes to a store out.

For each statement of each event, in order: resolve it, drop it if it is a replay, hold it if a transaction is open,
and otherwise give its effects to their handlers. Nothing below calls back into this loop.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext

from msgspec.structs import replace

from lineage_core.graph.handlers.constants import Constants
from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.handlers.dispatch import Dispatcher, stronger
from lineage_core.graph.handlers.gathering import COPY, gathered
from lineage_core.graph.handlers.replays import Replays
from lineage_core.graph.handlers.unreadable import UnreadableNotes
from lineage_core.graph.jobs.costs import with_own_costs
from lineage_core.graph.jobs.late_changes import is_backfill
from lineage_core.graph.jobs.recheck import Recheck
from lineage_core.graph.state.connections import Connections
from lineage_core.graph.state.dedup import statement_key
from lineage_core.graph.state.earlier import EarlierStates
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model import effects
from lineage_core.model.connection import PendingStatement
from lineage_core.model.effects import Effect, Session
from lineage_core.model.events import STREAM_LOADS_WERE_READ, Event, Outcome, Snapshot, Status
from lineage_core.model.ids import temporary_key
from lineage_core.model.markers import STREAM_LOADS_READ, Marker
from lineage_core.model.options import HOUR, Options
from lineage_core.model.problems import Code, DeadlineExceeded, Problem
from lineage_core.model.records import EventTime
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax import logged
from lineage_core.syntax.statement import Statement
from lineage_core.syntax.verbs import Verb

Deadline = Callable[[], AbstractContextManager[object]]

_TOO_SLOW = Problem(Code.TOO_LARGE, "the statement could not be analysed within the deadline")
_NO_STATEMENTS = logged.ParsedEvent([])


class LineageEngine:
    """After an exception the store's records are half changed, and neither it nor this object may be used again."""

    def __init__(
        self,
        store: Store,
        options: Options,
        resolver: Resolver,
        deadline: Deadline = nullcontext,
        *,
        queries_lag: bool = False,
    ) -> None:
        """With `queries_lag`, it keeps what queries need if they are counted after later statements."""
        self._constants = Constants(store, resolver)
        self._earlier = EarlierStates(store) if queries_lag else None
        self._store = store
        self._resolver = resolver
        self._deadline = deadline
        self._lookup = TableLookup(store, options)
        self._connections = Connections(store, options)
        recheck = Recheck(store, resolver)
        self._handlers = Dispatcher(store, options, resolver, self._lookup, self._connections, recheck, deadline)
        self._transactions = self._handlers.transactions
        self._replays = Replays(store, self._lookup)
        self._notes = UnreadableNotes(store, options, resolver)
        self.oldest_time: int | None = None
        self.newest_time: int | None = None
        """The oldest and the newest time among the logged events applied."""

    def apply(self, events: Sequence[Event]) -> list[Outcome]:
        """Apply the events in the order given. Bad SQL is reported in its outcome and never raises."""
        if not any(event.is_values for event in events):
            return self._apply_each(events)
        joined, places = gathered(events, self._store.connections)
        outcomes = [*self._apply_each(joined), Outcome(Status.DUPLICATE)]
        return [
            outcomes[COPY if event.key in outcomes[place].repeated_keys else place]
            for event, place in zip(events, places, strict=True)
        ]

    def _apply_each(self, events: Sequence[Event]) -> list[Outcome]:
        sessions = list(map(self._connections.session, events))
        parsed_events = [self._read(event, session) for event, session in zip(events, sessions, strict=True)]
        self._prefetch(events, sessions, parsed_events)
        changes = self._connections.changes
        outcomes = []
        for event, foreseen, parsed in zip(events, sessions, parsed_events, strict=True):
            # An earlier event of this batch may have changed a setting.
            session = foreseen if self._connections.changes == changes else self._connections.session(event)
            in_dialect = parsed if session.dialect == foreseen.dialect else self._read(event, session)
            if self._earlier is None or not event.logged:
                outcomes.append(self._apply_event(event, session, in_dialect))
                continue
            with self._earlier.of_connection(event):
                outcomes.append(self._apply_event(event, session, in_dialect))
        return outcomes

    def learn(self, snapshots: Sequence[Snapshot], time: int, *, repair_drift: bool) -> int:
        """Take in what StarRocks showed at `time`, and count the objects that this changed.

        While the log is behind, the present would misdescribe its events, so `repair_drift` should be off.
        """
        if STREAM_LOADS_WERE_READ in snapshots:
            self._store.put_marker(Marker(STREAM_LOADS_READ, {"at": time - time % HOUR}))
            snapshots = [snapshot for snapshot in snapshots if snapshot != STREAM_LOADS_WERE_READ]
        return self._handlers.learn(snapshots, time, repair_drift=repair_drift)

    def end_scripts(self, time: int = 0) -> None:
        """Call after the last script, with its time. A table that dbt built and never put in place takes its place."""
        self._handlers.end_scripts(EventTime(time, logged=False))

    def end_backfill(self) -> None:
        """Mark the start or end of a log that may be old. What it cannot prove stays as the graph had it before."""
        self._handlers.end_backfill()

    def note_unreadable(self, key: str, text: str, problem: Problem, time: int, catalog: str, database: str) -> None:
        """Note, on the tables that its text names, a record that could not be decoded or stored."""
        event = Event(sql=text, time=time, key=key, catalog=catalog, database=database)
        self._notes.add(event, text, Session(catalog, database), problem)

    def forget_unreadable(self, key: str) -> None:
        """Call before an event is tried again. If it is still unreadable, `apply` notes it anew."""
        self._notes.remove(key)

    def _read(self, event: Event, session: Session) -> logged.ParsedEvent:
        if event.is_query:
            return _NO_STATEMENTS
        try:
            with self._deadline():
                return logged.read(event, self._resolver.parser, session.dialect)
        except DeadlineExceeded:
            return logged.ParsedEvent([], _TOO_SLOW)

    def _prefetch(
        self, events: Sequence[Event], sessions: Sequence[Session], parsed_events: Sequence[logged.ParsedEvent]
    ) -> None:
        tables: set[str] = set()
        targets: set[str] = set()
        histories: set[str] = set()
        backfilled: set[str] = set()
        known, creating = self._store.connections, set[str]()
        for event, session, parsed in zip(events, sessions, parsed_events, strict=True):
            connection = known.get(event.connection)
            for statement in parsed.statements:
                if ids := self._resolver.mentions(statement, session):
                    tables.update(ids)
                    targets.add(ids[0])
                    if is_backfill(self._store, EventTime(event.time, event.logged)):
                        backfilled.update(ids)
                if history := self._constants.key(statement, session):
                    histories.add(history)
                if statement.verb is Verb.CREATE_TEMPORARY_TABLE:
                    creating.add(event.connection)
                if (connection is not None and connection.has_temporary_tables) or event.connection in creating:
                    tables.update(temporary_key(key, event.connection) for key in ids)
        self._store.prefetch(tables, targets)
        if backfilled:
            self._store.prefetch_versions(backfilled, of_jobs=True)
            self._store.prefetch_downstream(backfilled)
        self._store.prefetch_literal_histories(histories)

    def _apply_event(self, event: Event, session: Session, parsed: logged.ParsedEvent) -> Outcome:
        outcome = Outcome()
        if event.is_query:
            return outcome
        at = EventTime(event.time, event.logged)
        self._connections.keep_alive(event.connection, at)
        if event.logged and event.time > (self.newest_time or 0):
            self.newest_time = event.time
        if event.logged and (self.oldest_time is None or event.time < self.oldest_time):
            self.oldest_time = event.time
        if event.failed:
            self._apply_failure(event, session, parsed.statements, outcome)
            return outcome
        statements, has_deferred = parsed.statements, False
        costed = with_own_costs(event, statements)
        for place, statement in enumerate(statements):
            marked, lesson = self._constants.marked(statement, session, event.connection, at)
            context = self._context(costed[place], at, session, marked, outcome)
            if not event.logged and _are_two_views(statements[place : place + 2]):
                context.defers_changes = has_deferred = True  # a dump lists views in any order: repair them in one go
            status = self._apply_statement(context, statement_key(event.key, event.first_place + place))
            if status is Status.APPLIED and lesson is not None:
                self._store.put_literal_history(*lesson)
            if status is Status.UNREADABLE:
                self._notes.add(event, statement.text, session, event.located(outcome.unreadable[-1]))
            outcome.status, session = stronger(outcome.status, status), context.session
        if has_deferred:
            self._handlers.spread_changes(at)
        if parsed.problem is not None:
            outcome.status = Status.UNREADABLE
            outcome.unreadable.append(parsed.problem)
            self._notes.add(event, event.sql, session, parsed.problem)
        if event.lines_before:
            outcome.unreadable = [event.located(problem) for problem in outcome.unreadable]
        return outcome

    def _apply_statement(self, context: StatementContext, key: bytes) -> Status:
        found = self._resolve(context)
        if not found:
            return Status.IRRELEVANT
        in_transaction = self._transactions.is_open(context.event.connection, context.at.time)
        if not in_transaction and isinstance(found[0], (effects.Commit, effects.Rollback)):
            return Status.IRRELEVANT  # drivers and dbt send these all the time
        if self._replays.is_replay(found, context.at, key):
            return Status.DUPLICATE
        if not in_transaction:
            return self._apply_once(found, context, key)
        released = self._transactions.close_before(found, context)
        if released is None:
            return Status.APPLIED if self._transactions.hold(found, context) else self._apply_once(found, context, key)
        self._apply_pending(released, context)
        context.catalog = self._handlers.catalog(context.event.connection, context.at)
        return self._apply_once(self._resolve(context), context, key)

    def _apply_once(self, found: Sequence[Effect], context: StatementContext, key: bytes) -> Status:
        earlier = self._replays.defining_keys(found, context.at)
        if not earlier:
            return self._handle(found, context)
        if any(key.hex() in keys for keys in earlier.values()):
            return Status.DUPLICATE
        status = self._handle(found, context)
        self._replays.add_defining_key(earlier, context.at, key)
        return status

    def _handle(self, found: Sequence[Effect], context: StatementContext) -> Status:
        if self._earlier is None or not context.at.logged:
            return self._handlers.apply(found, context)
        variables = (one.target.id for one in found if isinstance(one, effects.Write) and one.target.is_variable)
        with self._earlier.of_tables(
            {*self._resolver.mentions(context.statement, context.session), *variables}, context.event
        ):
            return self._handlers.apply(found, context)

    def _apply_pending(self, statements: Iterable[PendingStatement], ending: StatementContext) -> None:
        """Apply the statements of a transaction that has ended, each as of its own time."""
        for pending in statements:
            event = replace(
                ending.event,
                sql=pending.sql,
                time=pending.time,
                logged=pending.logged,
                user=pending.user,
                query_id=pending.query_id,
                scanned_nothing=pending.scanned_nothing,
                cost=pending.cost,
            )
            at = EventTime(pending.time, pending.logged)
            for statement in self._resolver.read(pending.sql, succeeded=True, dialect=pending.session.dialect):
                marked = self._constants.marked(statement, pending.session, event.connection, at)[0]
                context = self._context(event, at, pending.session, marked, ending.outcome)
                if self._handle(self._resolve(context), context) is Status.UNREADABLE:
                    ending.outcome.status = Status.UNREADABLE
                    self._notes.add(event, statement.text, pending.session, ending.outcome.unreadable[-1])

    def _apply_failure(self, event: Event, session: Session, statements: Sequence[Statement], outcome: Outcome) -> None:
        """A failed record is never unreadable: bad SQL may be why it failed."""
        at, key = EventTime(event.time, event.logged), statement_key(event.key, 0)
        writes: list[tuple[effects.Write, StatementContext]] = []
        for statement in statements:
            context = self._context(event, at, session, statement, outcome)
            for effect in self._resolve(context):
                if isinstance(effect, effects.Use):
                    session = session._replace(catalog=effect.session.catalog, database=effect.session.database)
                elif isinstance(effect, effects.Write):
                    writes.append((effect, context))
                elif isinstance(effect, effects.Unreadable):
                    self._handlers.failures.note_unparsed(context)
                elif isinstance(effect, effects.Commit) and len(statements) == 1:
                    is_open = self._transactions.is_open(event.connection, at.time)
                    if is_open and not self._replays.is_replay([effect], at, key):
                        self._apply_pending(self._transactions.close(context, commit=False), context)
        if writes and not self._replays.is_replay([writes[0][0]], at, key):
            self._handlers.failures.count(writes)

    def _resolve(self, context: StatementContext) -> Sequence[Effect]:
        try:
            with self._deadline():
                return self._resolver.resolve(context.statement, context.session, context.catalog)
        except DeadlineExceeded:
            return (effects.Unreadable(_TOO_SLOW),)

    def _context(
        self, event: Event, at: EventTime, session: Session, statement: Statement, outcome: Outcome
    ) -> StatementContext:
        return StatementContext(event, at, session, statement, self._handlers.catalog(event.connection, at), outcome)


def _are_two_views(statements: Sequence[Statement]) -> bool:
    return len(statements) == 2 and all(statement.verb is Verb.CREATE_VIEW for statement in statements)
