"""What each name meant at any time, so that a query is linked the same however late it is counted."""

from bisect import bisect_right
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple

from cachetools import LRUCache

from lineage_core.graph.state.earlier import earlier_states
from lineage_core.graph.state.history import CatalogAt
from lineage_core.graph.state.meanings import Filling, Meaning, scratch_meaning
from lineage_core.graph.state.store import Store
from lineage_core.model.records import Table
from lineage_core.model.versions import DROPPED

_SHARED_MEANINGS = 5_000


class Span(NamedTuple):
    meaning: Meaning | None
    since: float
    until: float


class Timeline:
    def __init__(self, store: Store) -> None:
        self._shared: LRUCache[str, Meaning] = LRUCache(_SHARED_MEANINGS)
        self.version = object()
        """Spans hold for as long as this is the same object."""
        self.begin(store)

    def begin(self, store: Store, *, is_unchanged: bool = False) -> None:
        """Call it before each batch of queries. Unless the store `is_unchanged`, earlier spans are void."""
        self.store = store
        self.version = self.version if is_unchanged else object()
        self._spans: dict[str, Span] = {}
        self._earlier: dict[str, list[tuple[int, Any]]] = {}

    def at(self, key: str, time: int) -> Span:
        """Return what the table with this key was at `time`, and from when until when it was so."""
        span = self._spans.get(key)
        if span is None or not span.since <= time < span.until:
            table = self.store.table(key)
            span = self._node(table, time) if table and table.is_node else self._scratch(key, table, time)
            if span.meaning is not None:  # one object for many cached shapes saves memory and comparing
                if self._shared.get(key) != span.meaning:
                    self._shared[key] = span.meaning
                span = span._replace(meaning=self._shared[key])
            self._spans[key] = span
        return span

    def _node(self, table: Table, time: int) -> Span:
        catalog = CatalogAt(self.store, time)
        version, (since, until) = catalog.version(table.key), catalog.span(table.key)
        if version is not None and version.kind == DROPPED:  # the query succeeded, so it came just before the drop
            catalog = CatalogAt(self.store, version.began.time - 1)
            version = catalog.version(table.key)
        if version is None:
            return Span(Meaning(table.name, "unknown", False, None), since, until)
        fillings = (Filling.of(view, with_steps=False),) if (view := catalog.view(table.key)) else ()
        return Span(Meaning(table.name, version.kind, False, version.schema, fillings), since, until)

    def _scratch(self, key: str, table: Table | None, time: int) -> Span:
        # The present is read first: a writer that changes it in between has then left its marker too.
        present = scratch_meaning(self.store, table) if table and table.scratch else None
        if key not in self._earlier:
            self._earlier[key] = earlier_states(self.store, key)
        states = self._earlier[key]
        place = bisect_right(states, time, key=itemgetter(0))
        since, until = states[place - 1][0] if place else -inf, states[place][0] if place < len(states) else inf
        meaning = present if place == len(states) else states[place][1] and Meaning.from_json(states[place][1])
        if meaning is None and place and states[place - 1][1] is not None:
            if since == time:  # where the log has only seconds, a query and the drop after it share a time
                return Span(Meaning.from_json(states[place - 1][1]), time, time + 1)
            since += 1
        return Span(meaning, since, until)
