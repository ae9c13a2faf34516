"""The leader's check-in, from which an answer can tell that the graph is behind the log."""

from typing import NamedTuple

import neo4j

_READ = """
MATCH (p:LineageProgress)
RETURN p.id, p.topic, p.records_behind, p.checked_at, p.caught_up_at, p.newest_event ORDER BY p.id
"""
# It takes no lock on the graph. A new leader knows less than the last one did, so two of the times only rise.
_WRITE = """
MERGE (p:LineageProgress {id: $catalog})
SET p.topic = $topic, p.records_behind = $records_behind, p.checked_at = $checked_at,
    p.caught_up_at = coalesce($caught_up_at, p.caught_up_at),
    p.newest_event = CASE WHEN $newest_event IS NULL OR p.newest_event > $newest_event
                          THEN p.newest_event ELSE $newest_event END
"""


class Progress(NamedTuple):
    """Times are in milliseconds since 1970."""

    catalog: str
    """The StarRocks cluster, by its `default_catalog_name`."""
    topic: str
    records_behind: int
    """Above zero on any busy stream."""
    checked_at: int
    """By the wall clock. It is renewed every few seconds while a leader lives."""
    caught_up_at: int | None
    """By the wall clock. Everything that had reached Kafka by then is in the graph."""
    newest_event: int | None
    """The newest event time that was read, queries included."""


def read(tx: neo4j.Transaction | neo4j.Session) -> list[Progress]:
    """Return each cluster's check-in. There is none if `run` has never written this graph."""
    return [Progress(*row) for row in tx.run(_READ).values()]


def write(session: neo4j.Session, progress: Progress) -> None:
    session.run(_WRITE, progress._asdict()).consume()
