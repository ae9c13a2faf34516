"""The place in the topic, kept in the graph so that it commits with the changes it led to."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import neo4j
import orjson

_READ = """
MATCH (o:LineageOffset {cluster: $cluster, topic_id: $id, topic: $name})
RETURN o.partition, o.offset, o.clock, o.outcomes, o.stamp
"""
# Writers take turns under the state node's lock, so MERGE needs no constraint.
_WRITE = """
UNWIND $rows AS row
MERGE (o:LineageOffset {cluster: row.cluster, topic_id: row.topic_id, topic: row.topic, partition: row.partition})
SET o += row
"""


class Topic(Protocol):
    """What offsets are keyed by, so that a topic made anew starts from its earliest record."""

    @property
    def cluster(self) -> str: ...
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...


class Checkpoint(NamedTuple):
    offset: int
    """Of the first record not yet applied."""
    clock: tuple[int, ...]
    """The state of the partition's `PartitionClock` after the events before it."""
    outcomes: dict[str, int]
    """How many of the partition's records had each outcome. Unlike a metric, it survives a crash."""
    stamp: str
    """New with every write, so that a writer can tell its own from another's."""


def read(tx: neo4j.Transaction | neo4j.Session, topic: Topic) -> dict[int, Checkpoint]:
    """Return the checkpoints by partition. One that is absent starts from its earliest record."""
    rows = tx.run(_READ, cluster=topic.cluster, id=topic.id, name=topic.name).values()
    return {
        number: Checkpoint(offset, tuple(clock), orjson.loads(outcomes), stamp)
        for number, offset, clock, outcomes, stamp in rows
    }


def update(topic: Topic, checkpoints: Mapping[int, Checkpoint]) -> tuple[str, list[dict[str, Any]]]:
    """Return the statement that stores the checkpoints, and its rows, for `WriteTransaction.defer`."""
    return _WRITE, [
        {
            "cluster": topic.cluster,
            "topic_id": topic.id,
            "topic": topic.name,
            "offset": checkpoint.offset,
            "clock": checkpoint.clock,
            "stamp": checkpoint.stamp,
            "partition": number,
            "outcomes": orjson.dumps(checkpoint.outcomes, option=orjson.OPT_NON_STR_KEYS).decode(),
        }
        for number, checkpoint in checkpoints.items()
    ]
