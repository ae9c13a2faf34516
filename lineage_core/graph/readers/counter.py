"""From query events to counts. Each query is read, linked as of its own time, and added to its reader's."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from lineage_core.graph.readers.clients import UNKNOWN_CLIENT, client_in, client_of
from lineage_core.graph.readers.counts import QueryCounts
from lineage_core.graph.readers.links import Linker
from lineage_core.graph.readers.periods import Watch
from lineage_core.graph.readers.prepared import LoadPrepared, PreparedStatements, involves_prepared
from lineage_core.graph.readers.recent import Recent
from lineage_core.graph.readers.records import USERS_EXCLUDED, Client, Prepared, Usage
from lineage_core.graph.readers.shapes import MAX_SKELETON_CHARACTERS, QueryKey, Resolved, ShapeCache
from lineage_core.graph.readers.timeline import Timeline
from lineage_core.graph.state.earlier import ConnectionsThen
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.credentials import redact
from lineage_core.model.effects import Read, Session, Use
from lineage_core.model.events import Event
from lineage_core.model.markers import ANY_TABLE
from lineage_core.model.options import Options
from lineage_core.model.problems import Code, DeadlineExceeded, Problem
from lineage_core.resolution.naming import completed
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax import damage, tables_named_in
from lineage_core.syntax.errors import ENDS_EARLY, NEVER_CLOSED
from lineage_core.syntax.prepared import Execute, Prepare, prepared
from lineage_core.syntax.query_cache import QueryCache
from lineage_core.syntax.statement import Statement
from lineage_core.syntax.statement_nodes import SetVariables
from lineage_core.syntax.table_names import ends_among_tables

Deadline = Callable[[], AbstractContextManager[object]]
_Query = tuple[Statement, Session, Client]

_REMEMBERED_KEYS = 150_000
_REMEMBERED_TEXTS = 30_000
_MAX_NOTED_TABLES = 100
_TOO_SLOW = Problem(Code.TOO_LARGE, "the query could not be analysed within the deadline")
_TOO_LARGE = Problem(Code.TOO_LARGE, "analysing the query took more memory or time than there is")
_NOT_LOGGED = Problem(Code.SQL_WITHHELD, "the log has `?` in place of the SQL; see enable_audit_sql in fe.conf")
_CUT = Problem(Code.TRUNCATED, "the log cut off or damaged the query's text")
_ERASED = Problem(Code.SQL_WITHHELD, "StarRocks took part of the query for a credential, and may have erased more")
_NEVER_PREPARED = Problem(Code.SQL_WITHHELD, "the PREPARE of this EXECUTE was not seen")
# With what a bug raises: unlike an outage of the store, that would stop counting at the same query after each restart.
_FAILURES = (
    DeadlineExceeded,
    AssertionError,
    AttributeError,
    LookupError,
    MemoryError,
    RecursionError,
    TypeError,
    ValueError,
)


class QueryCounter:
    """Counts queries. It only reads the store, which must already hold the DDL that came before them."""

    def __init__(self, store: Store, options: Options, resolver: Resolver, deadline: Deadline = nullcontext) -> None:
        self.store = store
        """May be replaced between two calls."""
        self.counts = QueryCounts(options)
        self._options = options
        self._resolver = resolver
        self._deadline = deadline
        self._texts = QueryCache()
        self._shapes = ShapeCache(options, resolver)
        self._timeline = Timeline(store)
        self._prepared = PreparedStatements()
        self._recent_keys = Recent(_REMEMBERED_KEYS)
        """Shippers send batches again, and the console shows a slow query twice."""
        self.copies = 0
        """How many queries were passed over for that."""
        self._recent_texts = Recent(_REMEMBERED_TEXTS)
        self._has_analysed = False
        self._watch = Watch()
        self.may_analyse: Callable[[Event], bool] = lambda _: True
        """Asked before a query is parsed or resolved. One that may not be is noted as too large."""

    def count(self, events: Sequence[Event], prepared: LoadPrepared | None = None) -> None:
        """Add the queries among a log's events to `counts`, and note that their period was watched."""
        self._watch.extend(events, self.counts)
        if self._options.excludes_users or any(event.is_query for event in events):
            self.count_some(events, prepared)

    def count_some(
        self,
        events: Sequence[Event],
        prepared: LoadPrepared | None = None,
        is_enough: Callable[[], bool] = bool,
        *,
        is_unchanged: bool = False,
    ) -> int:
        """Add queries to `counts` until it `is_enough`, and return how many events that took.

        One that cannot be read is noted, and never raises. `prepared` finds the statements that were prepared before
        this process started. Say `is_unchanged` if the store holds what it did at the last call.
        """
        self._timeline.begin(self.store, is_unchanged=is_unchanged)
        if not events:
            return 0
        if prepared is not None:
            self._prepared.load([event for event in events if event.is_query], prepared, self.counts)
        if self._options.excludes_users:
            self.counts.note(ANY_TABLE, USERS_EXCLUDED, "", Usage(0, events[0].time, events[-1].time))
        session_of, counts, is_copy = self._sessions(events), self.counts, self._recent_keys.is_repeat
        checked: dict[QueryKey, Resolved] = {}
        is_new = False
        for place, event in enumerate(events, 1):
            if not event.is_query or event.failed:
                continue
            if is_copy(event.key):
                self.copies += not event.is_prepare
                continue
            opening_session, connection = session_of(event)
            for statement, session, client in self._queries(event, opening_session):
                shape = (statement.skeleton, session, event.hit_mvs, connection)
                resolved = checked.get(shape)
                if resolved is None or not resolved.valid_from <= event.time < resolved.valid_until:
                    if (resolved := self._resolved(shape, statement, event)) is None:
                        continue
                    checked[shape] = resolved
                is_new |= counts.add(client, resolved.links, event)
                for (table, code), problem in resolved.notes.items():
                    usage = Usage(0 if event.is_prepare else 1, event.time, event.time)
                    counts.note(table, code.value, problem.message, usage)
            if is_new or self._has_analysed:  # any other query adds next to no time and no rows
                is_new = self._has_analysed = False
                if is_enough():
                    return place
        return len(events)

    def take(self) -> QueryCounts:
        """Hand over the counts and start anew."""
        counts, self.counts = self.counts, QueryCounts(self._options)
        return counts

    def discard(self) -> None:
        """Void the counts that were not stored, so that their events count when they are given again."""
        self.take()
        self._recent_keys = Recent(_REMEMBERED_KEYS)

    def _sessions(self, events: Sequence[Event]) -> Callable[[Event], tuple[Session, str]]:
        """Make a function that gives a query's settings, and its connection's id if that has TEMPORARY tables."""
        connections, known = ConnectionsThen(self.store, self._options), self.store.connections
        times = [event.time for event in events]
        is_steady = connections.is_steady(min(times), max(times))
        shared: dict[tuple[str, str], tuple[Session, str]] = {}

        def session_of(event: Event) -> tuple[Session, str]:
            if event.connection in known or not is_steady:
                state = connections.get(event.connection, event.time)
                return connections.session(event), event.connection if state and state.has_temporary_tables else ""
            home = event.catalog, event.database
            return shared.get(home) or shared.setdefault(home, (connections.session(event), ""))

        return session_of

    def _queries(self, event: Event, session: Session) -> Sequence[_Query]:
        """Return those of the event's queries that can be read."""
        sql = event.sql
        if sql == "?":
            self._unreadable(event, "", session, _NOT_LOGGED)
            return ()
        if event.cut or ("\\" in sql and damage.has_lost_text(sql)):
            self._unreadable(event, sql, session, _CUT)
            return ()
        is_cached = session.dialect == "starrocks" and "***" not in sql
        if is_cached and not event.is_prepare and (found := self._texts.get(sql)):
            client = client_in(found[1]) if found[1] else UNKNOWN_CLIENT
            if event.prepared_id is not None and (known := self._prepared.executed(event, self.counts)):
                client = known.client if client is UNKNOWN_CLIENT else client
            return ((found[0], session, client),)
        try:
            with self._analysing(event):
                if involves_prepared(event):
                    return self._prepared_queries(event, session)
                return self._parsed(event, sql, session, client_of(sql))
        except _FAILURES as error:
            self._unreadable(event, sql, session, _problem_of(error))
            return ()

    def _parsed(self, event: Event, sql: str, session: Session, client: Client) -> list[_Query]:
        statements = self._resolver.read_queries(sql, session.dialect)
        if len(statements) == 1 and statements[0].is_query and session.dialect == "starrocks" and "***" not in sql:
            if self._recent_texts.is_repeat(statements[0].skeleton):  # one-off queries would push out the dashboards'
                self._texts.add(sql, statements[0])
        elif statements and statements[-1].is_malformed and (repaired := damage.without_stray_quote(sql)):
            statements = self._resolver.read_queries(repaired, session.dialect)
        queries = []
        for statement in statements:
            if statement.is_query and "***" in sql and damage.erasure(statement.text) is not damage.Erasure.NONE:
                self._unreadable(event, statement.text, session, _ERASED)
            elif statement.is_query:
                queries.append((statement, session, client))
            elif statement.is_unreadable_query and isinstance(problem := statement.tree(), Problem):
                self._unreadable(event, statement.text, session, problem)
            elif statement.verb.changes_session:
                for text in _assigned_queries(statement):
                    queries += self._parsed(event, text, session._replace(dialect="starrocks"), client)
                for effect in self._resolver.resolve(statement, session, self._linker(event)):
                    session = effect.session if isinstance(effect, Use) else session
        return queries

    def _prepared_queries(self, event: Event, session: Session) -> list[_Query]:
        command, client = prepared(event.sql), client_of(event.sql)
        if event.is_prepare:
            sql = command.sql if isinstance(command, Prepare) else event.sql
            client = client_of(sql) if client is UNKNOWN_CLIENT else client
            queries = self._parsed(event, sql, session, client)
            skeleton = queries[0][0].skeleton if command and queries else ""
            kept = skeleton if 0 < len(skeleton) <= MAX_SKELETON_CHARACTERS else None
            statement = Prepared(client, kept, event.authorized_user or event.user, event.time)
            self._prepared.prepare(event, statement, self.counts)
            return queries
        known = self._prepared.executed(event, self.counts)
        client = known.client if known and client is UNKNOWN_CLIENT else client
        if not isinstance(command, Execute):
            return self._parsed(event, event.sql, session, client)
        if known is None or known.sql is None:
            self._unreadable(event, "", session, _NEVER_PREPARED)
            return []
        return self._parsed(event, known.sql, session._replace(dialect="starrocks"), client)  # a skeleton is native

    def _resolved(self, shape: QueryKey, statement: Statement, event: Event) -> Resolved | None:
        """Link a query as of its own time. None if that failed, which is noted."""
        resolved: Resolved | Problem | None = self._shapes.get(self._timeline, shape, event.time)
        if resolved is None:
            try:
                with self._analysing(event):
                    resolved = self._shapes.resolve(self._timeline, shape, statement, event.time)
            except _FAILURES as error:
                resolved = _problem_of(error)
        if isinstance(resolved, Problem):
            self._unreadable(event, statement.skeleton, shape[1], resolved)
            return None
        return resolved

    def _analysing(self, event: Event) -> AbstractContextManager[object]:
        self._has_analysed = True
        if not self.may_analyse(event):
            raise MemoryError
        return self._deadline()

    def _linker(self, event: Event) -> Linker:
        known = self.store.connections.get(event.connection)
        connection = event.connection if known and (known.has_temporary_tables or known.changed_at) else ""
        return Linker(self._timeline, TableLookup(self.store, self._options), connection, event.time)

    def _unreadable(self, event: Event, text: str, session: Session, problem: Problem) -> None:
        """Note that any column may have been read: of the tables that the text shows, and of any that it may hide."""
        shown = tables_named_in(text)
        written = (completed(parts, session) for parts in shown[:_MAX_NOTED_TABLES])
        names = tuple(self._resolver.name(*parts) for parts in written if len(parts) == 3 and parts[1])
        linker = self._linker(event)
        linker.link(Read(reads=names))
        if names and not linker.tables:
            return
        self.counts.unreadable += 1
        if problem.code is Code.TRUNCATED or problem.message.endswith((ENDS_EARLY, NEVER_CLOSED)):
            # A name that the graph does not know may be a CTE's, or only the start of one.
            may_read_any = not any(linker.consulted.values()) and all(len(parts) < 3 for parts in shown)
            may_read_any = may_read_any or ends_among_tables(text)
        else:
            may_read_any = not names and (problem.code is not Code.SYNTAX_ERROR or "from" in text.lower())
        for table in (*linker.tables, *([ANY_TABLE] if may_read_any or len(shown) > _MAX_NOTED_TABLES else [])):
            self.counts.note(table, problem.code.value, redact(problem.message), Usage(1, event.time, event.time))


def _assigned_queries(statement: Statement) -> list[str]:
    """Return a query for each value of a SET that reads a table. The SET needs it even if nothing uses the variable."""
    tree = statement.tree() if statement.tables else None
    values = [text for _, (_, text) in tree.assignments] if isinstance(tree, SetVariables) else []
    return [f"SELECT {value}" for value in values if tables_named_in(value)]


def _problem_of(error: Exception) -> Problem:
    if isinstance(error, DeadlineExceeded | MemoryError):
        return _TOO_SLOW if isinstance(error, DeadlineExceeded) else _TOO_LARGE
    return Problem(Code.UNDECODABLE, f"analysing the query failed with {type(error).__name__}; please report this")
