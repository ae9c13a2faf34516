"""Markers in Neo4j. A list property cannot be indexed, so each table that a marker names has a node of its own."""

from collections.abc import Collection
from typing import Any

import neo4j
import orjson

from lineage_core.graph.state.store import MarkerIndex
from lineage_core.model.markers import Marker

_LOADED_AT_ONCE = 2_000
_MAX_CACHED = 20_000
_RETURN = "RETURN m.id, m.data, m.tables, m.expires_at"
_FIRST = f"MATCH (m:LineageMarker) {_RETURN} LIMIT $limit"
_BY_KEY = f"MATCH (m:LineageMarker {{id: $key}}) {_RETURN}"
_BY_TABLE = f"""
MATCH (n:LineageMention) WHERE n.table IN $tables
MATCH (n)-[:MENTIONED_IN]->(m:LineageMarker) WITH DISTINCT m {_RETURN}
"""


def markers_on(tx: neo4j.Transaction, table_ids: Collection[str]) -> list[Marker]:
    return _load(tx, _BY_TABLE, tables=list(table_ids))


def markers_starting(tx: neo4j.Transaction, prefix: str) -> list[Marker]:
    return _load(tx, f"MATCH (m:LineageMarker) WHERE m.id STARTS WITH $prefix {_RETURN}", prefix=prefix)


def _load(tx: neo4j.Transaction, query: str, **parameters: Any) -> list[Marker]:
    rows = tx.run(query, parameters).values()
    return [Marker(key, orjson.loads(data), tuple(tables), expires_at) for key, data, tables, expires_at in rows]


class MarkerCache:
    """Most graphs have few markers, and one query loads them all. Otherwise each is loaded when it is asked for."""

    def __init__(self, tx: neo4j.Transaction) -> None:
        first = _load(tx, _FIRST, limit=_LOADED_AT_ONCE)
        self._is_whole = len(first) < _LOADED_AT_ONCE
        self._index = MarkerIndex()
        self._asked_keys: set[str] = set()
        self._asked_tables: set[str] = set()
        self.changed: dict[str, Marker | None] = {}
        """Since the last commit. None stands for one that was removed."""
        self._keep(first)

    @property
    def is_oversized(self) -> bool:
        return len(self._index) + len(self._asked_keys) + len(self._asked_tables) > _MAX_CACHED

    def get(self, tx: neo4j.Transaction, key: str) -> Marker | None:
        if not self._is_whole and key not in self._asked_keys:
            self._keep(_load(tx, _BY_KEY, key=key))
            self._asked_keys.add(key)
        return self._index.get(key)

    def on(self, tx: neo4j.Transaction, table_id: str) -> list[Marker]:
        if not self._is_whole and table_id not in self._asked_tables:
            self._keep(markers_on(tx, [table_id]))
            self._asked_tables.add(table_id)
        return self._index.on(table_id)

    def put(self, marker: Marker) -> None:
        if self._index.get(marker.key) != marker:
            self._index.put(marker)
            self.changed[marker.key] = marker

    def remove(self, key: str) -> None:
        if self._index.get(key) is not None or not (self._is_whole or key in self._asked_keys):
            self._index.remove(key)
            self.changed[key] = None

    def _keep(self, loaded: list[Marker]) -> None:
        for marker in loaded:
            if marker.key not in self.changed:
                self._index.put(marker)
