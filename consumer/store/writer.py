"""One transaction at a time on the stored graph, whoever else is writing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import neo4j

from consumer.runtime.clock import wall_time
from consumer.settings import Settings
from consumer.store import cypher, journal, migrations, schema
from consumer.store.rebuild import RebuildUnderWay
from consumer.store.recorded import RecordedSettings
from consumer.store.save import FORGET_ALL, ChangeSet, run_statement
from consumer.store.sweep import Sweeper
from consumer.store.working_set import MAX_BYTES, TooManyTables, WorkingSet
from lineage_core.graph.engine import Deadline, LineageEngine
from lineage_core.resolution.resolver import Resolver

_Result = TypeVar("_Result")
_DEADLOCK = "Neo.TransientError.Transaction.DeadlockDetected"
_DEADLOCK_RETRIES = 10
_TABLES_PER_TIME_LIMIT = 1_000

# Writing a property takes the node's lock before anything is read, and holds it until the commit.
_LOCK = f"""
MERGE (state:LineageState {{id: 'state'}})
ON CREATE SET state.format_version = $known, state.revision = $turn, state.graph_id = $turn,
              state.resolver_version = {schema.RESOLVER_VERSION}
SET state.locked = true REMOVE state.locked
WITH state, state.turn AS last_turn
SET state.turn = $turn
RETURN {schema.VERSION_OF_STATE}, state.revision, last_turn, state.settings, state.journal IS NOT NULL,
       state.swept_until, state.newest_time, coalesce(state.resolver_version, 0), state.rebuilding
"""
_RECORD_SETTINGS = "MATCH (state:LineageState {id: 'state'}) SET state.settings = $settings"
# `revision` tells writers that their records are out of date. `structure` and `recent_changes` tell a ReadCache.
_REVISE = """
UNWIND $rows AS row
MATCH (state:LineageState {id: 'state'})
SET state.revision = row[0], state.newest_time = coalesce(row[1], state.newest_time)
WITH state, row[2] AS notice WHERE notice IS NOT NULL
SET state.structure = coalesce(state.structure, 0) + 1,
    state.recent_changes = coalesce(state.recent_changes[-15..], []) + notice
"""


class _State(NamedTuple):
    version: int
    revision: str
    last_turn: str | None
    settings: str | None
    has_journal: bool
    swept_until: int | None
    newest_time: int | None
    resolver_version: int
    rebuilding: str | None


@dataclass(slots=True)
class WriteTransaction:
    graph: LineageEngine
    tx: neo4j.Transaction
    records: WorkingSet
    is_undisturbed: bool
    """The last transaction that any writer committed was this writer's, and it heard so."""
    deferred: dict[str, list[Any]] = field(default_factory=dict)

    def defer(self, statement: str, rows: list[Any]) -> None:
        """Write just before the commit, at no round trip of its own. It takes `$rows`, and returns nothing."""
        self.deferred.setdefault(statement, []).extend(rows)


class GraphWriter:
    """Not for use from two threads. One that never `applies_sql`, such as `prune`, may have any lineage settings."""

    def __init__(
        self,
        driver: neo4j.Driver,
        settings: Settings,
        deadline: Deadline = nullcontext,
        cache_bytes: int = MAX_BYTES,
        *,
        applies_sql: bool = True,
        rebuild_token: str | None = None,
    ) -> None:
        self._driver = driver
        self._settings = settings
        self._deadline = deadline
        self._cache_bytes = cache_bytes
        self._applies_sql = applies_sql
        self._rebuild_token = rebuild_token
        self._records: WorkingSet | None = None
        self._revision: str | None = None
        self._turn: str | None = None
        self._topic: str | None = None
        self._recorded: str | None = None
        self._may_adopt = True
        self._on_progress: Callable[[], object] = lambda: None
        self._sweeper = Sweeper()
        self.transaction_seconds = settings.neo4j_transaction_seconds
        self.options = settings.options()
        """After `prepare`, with the graph's own defaults."""
        self.resolver = Resolver(self.options)

    def prepare(self, *, topic: str | None = None, on_progress: Callable[[], object] | None = None) -> None:
        """Make the indexes, upgrade an older graph, and check the settings. Refuses a newer format.

        `topic` names the log that will be read, so that a change of the catalog's name is noticed.
        `on_progress` is called after each transaction of an upgrade or of a very large change, and may raise.
        """
        self._topic, self._recorded = topic, None
        self._on_progress = on_progress or self._on_progress
        with self._driver.session(database=self._settings.neo4j_database) as session:
            schema.refuse_newer(schema.stored_version(session))
            schema.create_schema(session)
        with self.transaction():
            pass
        self._may_adopt = False  # or two writers could take turns to undo each other's settings

    def run(self, work: Callable[[WriteTransaction], _Result], *, bypasses_records: bool = False) -> _Result:
        """A transaction that starts again, so `work` may be called more than once.

        It does so if Neo4j ends it to break a deadlock with a process that counts queries. It also does so, with a
        longer time limit, on meeting a statement about a large database, since a running one cannot be given more.
        """
        deadlocks, tables = 0, _TABLES_PER_TIME_LIMIT
        while True:
            try:
                with self.transaction(bypasses_records=bypasses_records, tables=tables) as transaction:
                    return work(transaction)
            except TooManyTables as error:
                tables = 2 * error.tables
            except neo4j.exceptions.TransientError as error:
                deadlocks += 1
                if error.code != _DEADLOCK or deadlocks > _DEADLOCK_RETRIES:
                    raise

    @contextmanager
    def transaction(self, *, bypasses_records: bool = False, tables: int | None = None) -> Iterator[WriteTransaction]:
        """Blocks until no other writer is in a transaction. Commits on the way out, unless something was raised.

        Say `bypasses_records` when changing the graph through `tx`, so that every writer loads it anew.
        `tables` is the size of the largest database that it may work on, and sets its time limit.
        A very large change takes more transactions after that commit. If one fails, the next writer finishes it.
        """
        records, self._records = self._records, None  # half-changed records must not outlive a failure
        last_turn, self._turn = self._turn, None
        turn = uuid4().hex
        with self._caught_up(turn, (tables or _TABLES_PER_TIME_LIMIT) / _TABLES_PER_TIME_LIMIT) as (tx, state):
            self._agree_on_settings(tx, state)
            if records is None or state.revision != self._revision:
                records = WorkingSet(tx, self._cache_bytes)
            records.begin(tx)
            records.table_limit = tables
            graph = LineageEngine(
                records, self.options, self.resolver, self._deadline, queries_lag=self.options.track_queries
            )
            transaction = WriteTransaction(graph, tx, records, last_turn is not None and state.last_turn == last_turn)
            yield transaction
            revision, is_journaled = self._save(transaction, state, turn, bypasses_records=bypasses_records)
            tx.commit()
        if is_journaled:
            with self._caught_up(uuid4().hex):
                pass
        elif not bypasses_records:
            records.shrink()
            self._sweeper.update(records)
            self._records, self._revision, self._turn = records, revision, turn

    @contextmanager
    def _caught_up(self, turn: str, time_limits: float = 1) -> Iterator[tuple[neo4j.Transaction, _State]]:
        """A transaction that holds the lock, once any unfinished change and any upgrade are done."""
        with self._driver.session(database=self._settings.neo4j_database) as session:
            while True:
                with session.begin_transaction(timeout=time_limits * self.transaction_seconds) as tx:
                    state = _State(*tx.run(_LOCK, known=schema.FORMAT_VERSION, turn=turn).single(strict=True))
                    schema.refuse_newer(state.version)
                    if state.has_journal:
                        journal.apply_next(tx)
                    elif state.version < schema.FORMAT_VERSION or state.resolver_version < schema.RESOLVER_VERSION:
                        self._use(RecordedSettings.from_json(state.settings))
                        migrations.run_batch(tx, state.version, self.resolver)
                    elif state.rebuilding != self._rebuild_token:
                        raise RebuildUnderWay
                    else:
                        yield tx, state
                        if not tx.closed():
                            tx.rollback()
                        return
                    tx.run(_REVISE, rows=[[uuid4().hex, None, FORGET_ALL]])
                    tx.commit()
                self._on_progress()

    def _agree_on_settings(self, tx: neo4j.Transaction, state: _State) -> None:
        if not self._applies_sql or (state.settings is not None and state.settings == self._recorded):
            return
        recorded = RecordedSettings.from_json(state.settings)
        recorded.check(self._settings, self._topic, may_adopt=self._may_adopt)
        recorded.record(self._settings, self._topic)
        self._use(recorded)
        if (text := recorded.to_json()) == state.settings:
            self._recorded = text
        else:
            tx.run(_RECORD_SETTINGS, settings=text)

    def _use(self, recorded: RecordedSettings) -> None:
        if (options := recorded.options(self._settings)) != self.options:
            self.options, self.resolver = options, Resolver(options)

    def _save(
        self, transaction: WriteTransaction, state: _State, turn: str, *, bypasses_records: bool
    ) -> tuple[str, bool]:
        """Returns the graph's revision, and whether the change went into the journal."""
        tx, changes = transaction.tx, ChangeSet(transaction.records)
        newest = transaction.graph.newest_time
        if newest is not None:
            newest = min(newest, wall_time())
        # The sweep goes by what is stored, so it must come after the changes, which may put off an expiry.
        is_due = self._sweeper.is_due(transaction.graph.oldest_time, newest, state.newest_time, state.swept_until)
        revision = turn if changes or bypasses_records else state.revision
        notice = FORGET_ALL if bypasses_records else changes.notice()
        newest_time = max(newest or 0, state.newest_time or 0) or None
        is_journaled = _write(tx, changes, {**transaction.deferred, _REVISE: [[revision, newest_time, notice]]})
        if is_due and not is_journaled and self._sweeper.sweep(tx, track_queries=self.options.track_queries):
            revision = turn
            tx.run(_REVISE, rows=[[revision, newest_time, FORGET_ALL]])
        return revision, is_journaled


def _write(tx: neo4j.Transaction, changes: ChangeSet, others: dict[str, list[Any]]) -> bool:
    """Says whether the changes went into the journal. A batch in which jobs only ran again takes one query."""
    together = {cypher.PUT_SEEN.cypher: changes.take(cypher.PUT_SEEN)}
    is_journaled = changes.weight() > journal.MAX_WEIGHT
    for statement in (cypher.TABLE_RAN, cypher.JOB_RAN):
        together[statement.cypher] = [] if is_journaled else changes.take(statement)
    if is_journaled:
        journal.append(tx, changes)
    else:
        for statement, rows in changes:
            run_statement(tx, statement, rows)
    together |= others
    tx.run(_joined(*together), {f"rows{number}": rows for number, rows in enumerate(together.values())}).consume()
    return is_journaled


@cache
def _joined(*statements: str) -> str:
    return "\n".join(f"CALL () {{ {text.replace('$rows', f'$rows{n}')} }}" for n, text in enumerate(statements))
