"""Deleting the TEMPORARY tables, connections, markers and histories of literals that have expired."""

import neo4j

from consumer.store.readers import StoredQueries
from consumer.store.working_set import WorkingSet
from lineage_core.model.options import HOUR

_SWEEP = """
MATCH (state:LineageState {id: 'state'})
SET state.swept_until = CASE WHEN state.swept_until > $until THEN state.swept_until ELSE $until END
WITH state
CALL () {
    MATCH (n:LineageTable) WHERE $since <= n.expires_at < $until
    CALL (n) { MATCH (job:LineageJob {target: n.id}) DELETE job }
    WITH n, n.id AS id DETACH DELETE n RETURN id
  UNION ALL
    MATCH (n:LineageConnection) WHERE $since <= n.expires_at < $until
    DELETE n RETURN '' AS id
  UNION ALL
    MATCH (n:LineageMarker) WHERE $since <= n.expires_at < $until
    CALL (n) { MATCH (mention)-[:MENTIONED_IN]->(n) DETACH DELETE mention }
    DELETE n RETURN '' AS id
  UNION ALL
    MATCH (n:LineageLiterals) WHERE $since <= n.expires_at < $until
    DELETE n RETURN '' AS id
}
RETURN collect(DISTINCT id)
"""


class Sweeper:
    """Each writer sweeps only the time that its own events pass through.

    So `run` leaves alone the TEMPORARY tables of an old log that is being ingested.
    """

    def __init__(self) -> None:
        self._since: int | None = None
        self._until = 0
        self._newest_before: int | None = None
        self._swept: list[str] = []

    def is_due(
        self, oldest: int | None, newest: int | None, stored_newest: int | None, swept_until: int | None
    ) -> bool:
        """Call it in every transaction, with the times of its oldest and newest event and the two on the state node.

        A sweep goes only as far as two transactions in a row have reached, so no single record's time ends anything.
        """
        self._swept = []
        if oldest is None or newest is None:
            return False
        start = oldest - oldest % HOUR
        if self._newest_before is None and stored_newest is None:
            # In a new graph there is no earlier time for this writer to have passed through.
            self._newest_before, self._since = newest, start
            return False
        reached, self._newest_before = min(newest, self._newest_before or stored_newest or 0), newest
        self._until = reached - reached % HOUR
        self._since = min(self._until, min(start, swept_until or 0) if self._since is None else self._since)
        return self._since < self._until

    def sweep(self, tx: neo4j.Transaction, *, track_queries: bool) -> bool:
        """Delete what has expired, and say whether there was any. Queries yet to be counted may still need it."""
        until = self._until
        if track_queries:
            counted = max((end for _, end in StoredQueries(tx).watched()), default=0)
            until = min(until, counted - counted % HOUR)
        if until > (self._since or 0):
            self._swept = tx.run(_SWEEP, since=self._since, until=until).single(strict=True)[0]
            self._since = until
        return bool(self._swept)

    def update(self, records: WorkingSet) -> None:
        """Drop from memory what the sweep has deleted. Call it after the commit."""
        if self._swept:
            records.forget(self._swept, connections=True, markers=True)
