"""A working set for a process that only reads lineage, such as one that counts queries."""

import neo4j
import orjson

from consumer.store import schema
from consumer.store.working_set import MAX_BYTES, WorkingSet

# `recent_changes` ends with the change that gave the present `structure`.
_STATE = f"""
MATCH (state:LineageState {{id: 'state'}})
WITH state, CASE WHEN state.graph_id = $graph_id THEN coalesce(state.structure, 0) - $structure END AS missed
RETURN {schema.VERSION_OF_STATE}, state.graph_id, coalesce(state.structure, 0), state.journal IS NOT NULL,
       CASE WHEN missed = 0 THEN [] WHEN 0 < missed <= size(state.recent_changes)
            THEN state.recent_changes[-missed..] END
"""


class ReadCache:
    """Takes no lock. Tables, views, connections and markers are kept up to date; the times of runs are not."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._records: WorkingSet | None = None
        self._graph_id: str | None = None
        self._structure = 0
        self.version = 0
        """Rises whenever `on` finds that something has changed."""
        self.is_unfinished = False
        """A writer is part of the way through a very large change, so the graph is behind its offsets."""

    def on(self, tx: neo4j.Transaction) -> WorkingSet:
        """Call it first in each transaction. It costs one query, and forgets only the tables that have changed."""
        row = tx.run(_STATE, known=schema.FORMAT_VERSION, graph_id=self._graph_id, structure=self._structure).single()
        version, graph_id, structure, self.is_unfinished, missed = row or (None, None, 0, False, None)
        schema.require_format(version)
        changes = [None] if missed is None else [orjson.loads(change) for change in missed]
        if self._records is None or None in changes:
            self._records = WorkingSet(tx, self._max_bytes)
        else:
            self._records.shrink()
            self._records.begin(tx)
            for change in filter(None, changes):
                self._records.forget(change["tables"], connections=change["connections"], markers=change["markers"])
            if any(change and change["tables"] for change in changes):
                self._records.forget_downstream()
        self._graph_id, self._structure = graph_id, structure
        self.version += bool(changes)
        return self._records
