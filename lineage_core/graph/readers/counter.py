"""From query events to counts. A query's shape is resolved once, and again only when one of its tables changes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache

from lineage_core.graph.readers.clients import UNKNOWN_CLIENT, client_of
from lineage_core.graph.readers.counts import QueryCounts
from lineage_core.graph.readers.links import Linker, state_of
from lineage_core.graph.readers.periods import Watch
from lineage_core.graph.readers.records import Access, Client, LinkKey, Prepared, Query, ReaderKey, Usage
from lineage_core.graph.state.connections import Connections
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.credentials import redact
from lineage_core.model.effects import Read, Session, Use
from lineage_core.model.events import Event
from lineage_core.model.names import TableName, digest
from lineage_core.model.options import HOUR, Options
from lineage_core.model.problems import Code, DeadlineExceeded, Problem
from lineage_core.resolution.naming import completed
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax import damage, tables_named_in
from lineage_core.syntax import prepared as prepared_sql
from lineage_core.syntax.statement import Statement

Deadline = Callable[[], AbstractContextManager[object]]
LoadPrepared = Callable[[Collection[str]], Mapping[str, Prepared]]

MAX_SQL_CHARACTERS = 10_000
MAX_SKELETON_CHARACTERS = 200_000

_SHAPE_BYTES = 50_000_000
_MAX_PREPARED = 50_000
_MAX_RECENT_KEYS = 50_000
_MAX_NOTED_TABLES = 100
_TOO_SLOW = Problem(Code.TOO_LARGE, "the query could not be analysed within the deadline")
_CUT = Problem(Code.TRUNCATED, "the log cut off or damaged the query's text")
_ERASED = Problem(Code.SQL_WITHHELD, "StarRocks took part of the query for a credential, and may have erased more")
_NEVER_PREPARED = Problem(Code.SQL_WITHHELD, "the PREPARE of this EXECUTE was not seen")


class _Shape(NamedTuple):
    """All that a query's links depend on, apart from the tables."""

    skeleton: str
    session: Session
    hit_mvs: tuple[str, ...]
    connection: str
    """Only if it has TEMPORARY tables."""


@dataclass(slots=True, eq=False)
class _Resolved:
    query: Query
    links: Mapping[LinkKey, Access]
    tables: Mapping[str, TableName]
    notes: Mapping[tuple[str, Code], Problem]
    states: Mapping[str, object]
    """Of the tables that it was resolved against."""
    valid_from: float
    valid_until: float

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        return 1500 + 2 * len(self.query.skeleton or "") + 250 * len(self.links) + 400 * len(self.states)


class _Run(NamedTuple):
    event: Event
    client: Client
    statement: Statement
    session: Session


class QueryCounter:
    """It only reads the store, which must already hold the DDL that came before the queries."""

    def __init__(self, store: Store, options: Options, resolver: Resolver, deadline: Deadline = nullcontext) -> None:
        self.store = store
        """May be replaced between two calls."""
        self.counts = QueryCounts(options.max_readers)
        self._options = options
        self._resolver = resolver
        self._deadline = deadline
        self._resolved: LRUCache[_Shape, _Resolved] = LRUCache(_SHAPE_BYTES, lambda resolved: resolved.size)
        self._prepared: LRUCache[str, Prepared | None] = LRUCache(_MAX_PREPARED)
        self._recent_keys: dict[str, None] = {}
        self._watch = Watch()

    def count(self, events: Sequence[Event], prepared: LoadPrepared | None = None) -> None:
        """Add the queries among the events to `counts`. One that cannot be read is noted, and never raises.

        `prepared` finds the statements that were prepared before this process started.
        """
        self._watch.extend(events, self.counts)
        queries = [event for event in events if event.is_query and not event.failed and self._is_new(event.key)]
        if not queries:
            return
        if prepared is not None:
            self._load_prepared(queries, prepared)
        connections = Connections(self.store, self._options)
        by_shape: dict[_Shape, list[_Run]] = {}
        for event in queries:
            known = connections.get(event.connection, event.time)
            connection = event.connection if known and known.has_temporary_tables else ""
            for run in self._runs(event, connections.session(event)):
                by_shape.setdefault(_Shape(run.statement.skeleton, run.session, event.hit_mvs, connection), []).append(
                    run
                )
        self.store.prefetch({key for runs in by_shape.values() for key in self._resolver.mentions(*runs[0][2:])})
        states: dict[str, object] = {}
        for shape, runs in by_shape.items():
            self._count_shape(shape, runs, states)

    def take(self) -> QueryCounts:
        """Hand over the counts and start anew. Events that are given again after this are counted again."""
        counts, self.counts = self.counts, QueryCounts(self._options.max_readers)
        self._recent_keys = {}
        return counts

    def watch(self, time: int) -> None:
        """Say that the log has been read up to a record of this time, which was no query."""
        self._watch.reach(time, self.counts)

    def interrupt(self) -> None:
        """Say that records were lost, so that the time up to the next one is a gap."""
        self._watch = Watch()

    def _is_new(self, key: str) -> bool:
        """On the console, a slow query's second record looks just like its first."""
        if key in self._recent_keys:
            return False
        if len(self._recent_keys) >= _MAX_RECENT_KEYS:
            self._recent_keys = dict.fromkeys(list(self._recent_keys)[-_MAX_RECENT_KEYS // 10 :])
        self._recent_keys[key] = None
        return True

    def _runs(self, event: Event, session: Session) -> list[_Run]:
        if event.cut or damage.has_lost_text(event.sql):
            self._unreadable(event, event.sql, session, _CUT)
            return []
        client = client_of(event.sql)
        try:
            with self._deadline():
                if event.is_prepare or _is_execution(event):
                    return self._prepared_runs(event, client, session)
                return self._queries(event, client, event.sql, session)
        except DeadlineExceeded:
            self._unreadable(event, event.sql, session, _TOO_SLOW)
            return []

    def _queries(self, event: Event, client: Client, sql: str, session: Session) -> list[_Run]:
        """Those that can be read, of a text that may be a batch."""
        statements = self._resolver.read_queries(sql, session.dialect)
        if statements and statements[-1].is_malformed and (repaired := damage.without_stray_quote(sql)):
            statements = self._resolver.read_queries(repaired, session.dialect)
        runs = []
        for statement in statements:
            if statement.is_query and "***" in sql and damage.erasure(statement.text) is not damage.Erasure.NONE:
                self._unreadable(event, statement.text, session, _ERASED)
            elif statement.is_query:
                runs.append(_Run(event, client, statement, session))
            elif statement.is_unreadable_query and isinstance(problem := statement.tree(), Problem):
                self._unreadable(event, statement.text, session, problem)
            elif statement.shape.startswith((" use ", " set ")):
                for effect in self._resolver.resolve(statement, session, self._linker("", event.time)):
                    session = effect.session if isinstance(effect, Use) else session
        return runs

    def _prepared_runs(self, event: Event, client: Client, session: Session) -> list[_Run]:
        """An execution's record has lost the client's comment, or is just `EXECUTE name`."""
        command, key = prepared_sql.prepared(event.sql), _prepared_key(event)
        sql = command.sql if isinstance(command, prepared_sql.Prepare) else event.sql
        if not event.is_prepare:
            known = self._prepared.get(key)
            if known is not None:
                client = known.client if client is UNKNOWN_CLIENT else client
                if event.time - known.last_seen > HOUR:
                    self._remember(key, known._replace(last_seen=event.time))
            if isinstance(command, prepared_sql.Execute):
                if known is None or known.sql is None:
                    self._unreadable(event, "", session, _NEVER_PREPARED)
                    return []
                sql = known.sql
        elif client is UNKNOWN_CLIENT:
            client = client_of(sql)
        runs = self._queries(event, client, sql, session)
        if event.is_prepare and (command or client is not UNKNOWN_CLIENT or self._prepared.get(key)):
            is_kept = command and runs and len(runs[0].statement.skeleton) <= MAX_SKELETON_CHARACTERS
            self._remember(
                key, Prepared(client, runs[0].statement.skeleton if is_kept else None, _user(event), event.time)
            )
        return runs

    def _remember(self, key: str, prepared: Prepared) -> None:
        self._prepared[key] = self.counts.prepared[key] = prepared
        if len(self.counts.prepared) > _MAX_PREPARED:
            del self.counts.prepared[next(iter(self.counts.prepared))]

    def _load_prepared(self, events: Sequence[Event], load: LoadPrepared) -> None:
        """The graph is asked in every batch, since another process may have counted this partition in between."""
        if keys := set(map(_prepared_key, filter(_is_execution, events))) - self.counts.prepared.keys():
            found = load(keys)
            self._prepared.update({key: found.get(key) for key in keys})

    def _count_shape(self, shape: _Shape, runs: Sequence[_Run], states: dict[str, object]) -> None:
        resolved = self._resolved.get(shape)
        if resolved is not None and any(self._state(key, states) != old for key, old in resolved.states.items()):
            resolved = None
        usages: dict[tuple[_Resolved, str | None, Client], Usage] = {}
        for run in runs:
            event = run.event
            if resolved is None or not resolved.valid_from <= event.time < resolved.valid_until:
                resolved = self._resolve(shape, run, states)
                if resolved is None:
                    continue
            # Old versions log only the preparing of a statement, so it makes the links, though it reads nothing.
            usage = Usage(int(not event.is_prepare), event.time, event.time)
            earlier = usages.setdefault((resolved, _user(event), run.client), usage)
            if earlier is not usage:
                earlier.add(usage)
        for (one, user, client), usage in usages.items():
            if one.links:
                self.counts.add(ReaderKey(user, *client), usage, one.query, one.links)
                self.counts.tables.update(one.tables)
            for (table, _), problem in one.notes.items():
                self.counts.note(table, problem, usage)

    def _resolve(self, shape: _Shape, run: _Run, states: dict[str, object]) -> _Resolved | None:
        event, _, statement, session = run
        linker = self._linker(shape.connection, event.time)
        try:
            with self._deadline():
                read = self._resolver.resolve_read(statement, session, linker)
        except DeadlineExceeded:
            self._unreadable(event, statement.text, session, _TOO_SLOW)
            return None
        if not isinstance(read, Read):
            if read is not None:
                self._unreadable(event, statement.text, session, read.problem)
            return None
        linker.link(read)
        found_all = linker.link_rewrites(shape.hit_mvs, session)
        skeleton = statement.skeleton if len(statement.skeleton) <= MAX_SKELETON_CHARACTERS else None
        query = Query(statement.masked[:MAX_SQL_CHARACTERS], skeleton, session)
        consulted = {key: self._state(key, states) for key in linker.consulted}
        resolved = _Resolved(
            query, linker.links, linker.tables, linker.notes, consulted, linker.valid_from, linker.valid_until
        )
        if found_all and skeleton and resolved.size * 20 <= _SHAPE_BYTES:
            self._resolved[shape] = resolved
        return resolved

    def _state(self, key: str, states: dict[str, object]) -> object:
        if key not in states:
            states[key] = state_of(self.store, key)
        return states[key]

    def _linker(self, connection: str, time: int) -> Linker:
        return Linker(self.store, TableLookup(self.store, self._options), connection, time)

    def _unreadable(self, event: Event, text: str, session: Session, problem: Problem) -> None:
        """Any column may have been read, of the tables that it names and of those behind its views."""
        written = (completed(parts, session) for parts in tables_named_in(text)[:_MAX_NOTED_TABLES])
        names = tuple(self._resolver.name(*parts) for parts in written if len(parts) == 3 and parts[1])
        linker = self._linker("", event.time)
        linker.link(Read(reads=names))
        if names and not linker.tables:
            return
        self.counts.unreadable += 1
        problem = problem._replace(message=redact(problem.message))
        for table in linker.tables:
            self.counts.note(table, problem, Usage(1, event.time, event.time))


def _user(event: Event) -> str | None:
    return event.authorized_user or event.user


def _is_execution(event: Event) -> bool:
    """Before 3.5 the record has no id of the prepared statement."""
    return event.prepared_id is not None or isinstance(prepared_sql.prepared(event.sql), prepared_sql.Execute)


def _prepared_key(event: Event) -> str:
    command = None if event.prepared_id else prepared_sql.prepared(event.sql)
    return digest(event.connection, (event.prepared_id or (command.name if command else "")).lower())
