"""How far each partition's queries have been counted. It commits with the counts, so a crash changes none."""

from collections.abc import Mapping
from typing import NamedTuple

import neo4j

from consumer.store.offsets import Topic

_KEY = "cluster: $cluster, topic_id: $id, topic: $name"
_READ = f"MATCH (o:LineageQueryOffset {{{_KEY}}}) RETURN o.partition, o.offset, o.time, o.last_key"
# Writing a property takes the node's lock, so that its offset cannot change after it was compared.
_MOVE = f"""
UNWIND $rows AS row
MERGE (o:LineageQueryOffset {{{_KEY}, partition: row.partition}})
SET o.locked = true REMOVE o.locked
WITH o, row WHERE coalesce(o.offset, -1) = row.expected
SET o.offset = row.offset, o.time = row.time, o.last_key = row.last_key
RETURN count(DISTINCT row.partition)
"""


class QueryOffset(NamedTuple):
    offset: int
    """Of the first record not yet counted."""
    time: int | None = None
    """Of the record before it, where the watched period goes on."""
    last_key: str = ""
    """Of the last query. On the console, a slow query's copy follows it and has nothing else to tell it by."""


def read(tx: neo4j.Transaction | neo4j.Session, topic: Topic) -> dict[int, QueryOffset]:
    rows = tx.run(_READ, cluster=topic.cluster, id=topic.id, name=topic.name).values()
    return {number: QueryOffset(*rest) for number, *rest in rows}


def move(
    tx: neo4j.Transaction, topic: Topic, before: Mapping[int, QueryOffset], after: Mapping[int, QueryOffset]
) -> bool:
    """False if another process has moved one of them from `before`. The transaction must then be rolled back."""
    rows = [
        {"partition": number, "expected": before[number].offset if number in before else -1, **place._asdict()}
        for number, place in sorted(after.items())
    ]
    moved = tx.run(_MOVE, cluster=topic.cluster, id=topic.id, name=topic.name, rows=rows).single(strict=True)[0]
    return bool(moved == len(rows))
