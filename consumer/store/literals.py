"""What each statement's literals have held lately, as digests, in Neo4j."""

from collections.abc import Collection, Iterator

import neo4j
import orjson
from msgspec.structs import astuple

from lineage_core.model.constants import LiteralHistory, Place

_MAX_CACHED = 50_000
_LOAD = "MATCH (n:LineageLiterals) WHERE n.id IN $keys RETURN n.id, n.data"


class LiteralCache:
    def __init__(self) -> None:
        self._known: dict[str, LiteralHistory | None] = {}
        self._changed: dict[str, LiteralHistory] = {}

    def begin(self) -> None:
        self._changed = {}
        if len(self._known) > _MAX_CACHED:
            self._known = {}

    def load(self, tx: neo4j.Transaction, keys: Collection[str]) -> None:
        if absent := [key for key in keys if key not in self._known]:
            found = dict(tx.run(_LOAD, keys=absent).values())
            self._known.update({key: _decoded(found[key]) if key in found else None for key in absent})

    def get(self, tx: neo4j.Transaction, key: str) -> LiteralHistory | None:
        if key not in self._known:
            self.load(tx, [key])
        return self._known[key]

    def put(self, key: str, history: LiteralHistory) -> None:
        self._known[key] = self._changed[key] = history

    def rows(self) -> Iterator[list[object]]:
        """Yield the id, expiry and data of each history that has changed since `begin`."""
        for key, history in self._changed.items():
            yield [key, history.expires_at, orjson.dumps([history.day, *map(astuple, history.places)]).decode()]


def _decoded(data: str) -> LiteralHistory:
    day, *places = orjson.loads(data)
    return LiteralHistory(day, [Place(*place) for place in places])
