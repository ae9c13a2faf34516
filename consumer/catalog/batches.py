"""Snapshots in portions that suit one transaction."""

import pickle
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from lineage_core.model.events import Snapshot

# About the work of writing 4,000 columns, so that the log never waits long for its turn.
_BATCH_WEIGHT = 4000
_OBJECT_WEIGHT = 5
_DEFINITION_WEIGHT = 40


class SnapshotBatch(NamedTuple):
    snapshots: list[Snapshot]
    time: int
    """StarRocks' clock before it was asked, so that the graph can tell which logged events are newer."""


class Spool:
    """Batches kept compressed, at a few bytes a column.

    A reply is read at StarRocks' pace, since it ends a query that waits, and written at Neo4j's.
    """

    def __init__(self) -> None:
        self._packed: list[bytes] = []
        self._filling = SnapshotBatch([], 0)
        self._weight = 0

    def add(self, snapshot: Snapshot, time: int) -> None:
        """Add a snapshot. They must come in order of time, since a batch has the time of its first."""
        if not self._filling.snapshots:
            self._filling = SnapshotBatch([], time)
        self._filling.snapshots.append(snapshot)
        self._weight += _OBJECT_WEIGHT + len(snapshot.schema) + len(snapshot.loads) // 10
        if snapshot.definition:
            self._weight += _DEFINITION_WEIGHT + len(snapshot.definition) // 20
        if self._weight >= _BATCH_WEIGHT:
            self._packed.append(zlib.compress(pickle.dumps(self._filling), 1))
            self._filling, self._weight = SnapshotBatch([], 0), 0

    def __iter__(self) -> Iterator[SnapshotBatch]:
        for packed in self._packed:
            yield pickle.loads(zlib.decompress(packed))
        if self._filling.snapshots:
            yield self._filling
