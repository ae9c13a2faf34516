"""The node `LineageQueries`: the lock on all readers, and the watched periods."""

from collections.abc import Sequence

import neo4j

from lineage_core.graph.readers.records import Period

MAX_PERIODS = 1_000

_LOCK = """
MERGE (state:LineageQueries {id: 'queries'})
SET state.locked = true REMOVE state.locked
RETURN coalesce(state.watched, [])
"""
_SET_STATE = """
MATCH (state:LineageQueries {id: 'queries'})
SET state.watched = $watched, state.unreadable = coalesce(state.unreadable, 0) + $unreadable
"""


def lock(tx: neo4j.Transaction) -> list[Period]:
    """Wait until no other transaction changes readers, and return the watched periods."""
    return as_periods(tx.run(_LOCK).single(strict=True)[0])


def as_periods(times: Sequence[int]) -> list[Period]:
    return list(zip(times[::2], times[1::2], strict=True))


def set_state(tx: neo4j.Transaction, watched: Sequence[Period], unreadable: int = 0) -> None:
    times = [time for period in watched[-MAX_PERIODS:] for time in period]
    tx.run(_SET_STATE, watched=times, unreadable=unreadable).consume()
