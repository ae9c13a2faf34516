"""One transaction at a time on the stored graph, whoever else is writing."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple
from uuid import uuid4

import neo4j

from consumer.settings import Settings
from consumer.store import schema as stored_format
from consumer.store.save import FORGET_ALL, ChangeSet
from consumer.store.working_set import MAX_BYTES, WorkingSet
from lineage_core.graph.engine import Deadline, LineageEngine
from lineage_core.model.options import HOUR
from lineage_core.resolution.resolver import Resolver

# Writing a property takes the node's lock before anything is read, and holds it until the commit.
_LOCK = """
MERGE (state:LineageState {id: 'state'})
ON CREATE SET state.format_version = $format_version, state.revision = $revision, state.graph_id = $revision
SET state.locked = true REMOVE state.locked
RETURN state.format_version, state.revision, state.swept_until
"""
_REVISE = """
MATCH (state:LineageState {id: 'state'})
SET state.revision = $revision
WITH state WHERE $notice IS NOT NULL
SET state.structure = coalesce(state.structure, 0) + 1,
    state.recent_changes = coalesce(state.recent_changes[-15..], []) + $notice
"""
_SWEEP = """
MATCH (state:LineageState {id: 'state'})
SET state.swept_until = CASE WHEN state.swept_until > $until THEN state.swept_until ELSE $until END
WITH state
CALL () {
    MATCH (n:LineageTable) WHERE $since <= n.expires_at < $until
    OPTIONAL MATCH (job:LineageJob {target: n.id})
    DELETE n, job RETURN null AS ignored
  UNION ALL
    MATCH (n:LineageConnection) WHERE $since <= n.expires_at < $until
    DELETE n RETURN null AS ignored
}
RETURN count(*)
"""


class WriteTransaction(NamedTuple):
    graph: LineageEngine
    tx: neo4j.Transaction
    records: WorkingSet


class GraphWriter:
    """Not for use from two threads."""

    def __init__(
        self, driver: neo4j.Driver, settings: Settings, deadline: Deadline = nullcontext, cache_bytes: int = MAX_BYTES
    ) -> None:
        self._driver = driver
        self._settings = settings
        self._options = settings.options()
        self._deadline = deadline
        self._cache_bytes = cache_bytes
        self._records: WorkingSet | None = None
        self._revision: str | None = None
        self._swept_until: int | None = None
        self.resolver = Resolver(self._options)

    def prepare(self) -> None:
        """Create what is missing of the constraints, the indexes and the state node. Refuses a newer format."""
        with self._driver.session(database=self._settings.neo4j_database) as session:
            version = stored_format.stored_version(session)
            stored_format.refuse_newer(version)
            stored_format.create_schema(session)
        if version is None:
            with self.transaction():
                pass

    @contextmanager
    def transaction(self, *, bypasses_records: bool = False) -> Iterator[WriteTransaction]:
        """Blocks until no other writer is in a transaction. Commits on the way out, unless something was raised.

        Say `bypasses_records` when changing the graph through `tx`, so that every writer loads it anew.
        """
        records, self._records = self._records, None  # half-changed records must not outlive a failure
        with (
            self._driver.session(database=self._settings.neo4j_database) as session,
            session.begin_transaction(timeout=self._settings.neo4j_transaction_seconds) as tx,
        ):
            lock = tx.run(_LOCK, format_version=stored_format.FORMAT_VERSION, revision=uuid4().hex)
            version, revision, swept_until = lock.single(strict=True)
            stored_format.refuse_newer(version)
            if records is None or revision != self._revision:
                records = WorkingSet(tx, self._cache_bytes)
            records.begin(tx)
            graph = LineageEngine(records, self._options, self.resolver, self._deadline)
            yield WriteTransaction(graph, tx, records)

            difference = ChangeSet(records)
            difference.write(tx)
            is_stale = self._sweep(tx, graph.newest_time, swept_until) or bypasses_records
            if difference or is_stale:
                revision = uuid4().hex
                tx.run(_REVISE, revision=revision, notice=FORGET_ALL if is_stale else difference.notice())
            tx.commit()
        if not is_stale:
            records.shrink()
            self._records, self._revision = records, revision

    def _sweep(self, tx: neo4j.Transaction, newest: int | None, stored: int | None) -> bool:
        """Delete the expired records, and say whether there were any.

        Each writer sweeps only the time that its own events pass through, so that `run` leaves alone
        the TEMPORARY tables of an old log that is being ingested.
        """
        if newest is None:
            return False
        until = newest - newest % HOUR
        since = (stored or 0) if self._swept_until is None else self._swept_until
        self._swept_until = until
        return since < until and bool(tx.run(_SWEEP, since=since, until=until).single(strict=True)[0])
