"""Prepared statements. An execution's record has lost the client's comment, or is only `EXECUTE name`."""

from collections.abc import Callable, Collection, Mapping, Sequence

from cachetools import LRUCache

from lineage_core.graph.readers.counts import QueryCounts
from lineage_core.graph.readers.records import Prepared
from lineage_core.model.events import Event
from lineage_core.model.names import digest
from lineage_core.model.options import HOUR
from lineage_core.syntax.prepared import Execute, prepared

LoadPrepared = Callable[[Collection[str]], Mapping[str, Prepared]]

_MAX_STATEMENTS = 50_000


class PreparedStatements:
    """Changes also go into the counts, so that they are stored with them and survive a restart."""

    def __init__(self) -> None:
        self._known: LRUCache[str, Prepared | None] = LRUCache(_MAX_STATEMENTS)

    def load(self, events: Sequence[Event], load: LoadPrepared, counts: QueryCounts) -> None:
        """The graph is asked in every batch, since another process may have counted this partition in between."""
        if keys := set(map(_key, filter(involves_prepared, events))) - counts.prepared.keys():
            found = load(keys)
            self._known.update({key: found.get(key) for key in keys})

    def executed(self, event: Event, counts: QueryCounts) -> Prepared | None:
        known = self._known.get(_key(event))
        if known is not None and event.time - known.last_seen > HOUR:
            self.prepare(event, known._replace(last_seen=event.time), counts)
        return known

    def prepare(self, event: Event, statement: Prepared, counts: QueryCounts) -> None:
        """Most drivers add no comment. Their statements are not kept, unless one takes the place of another."""
        key = _key(event)
        if statement.sql or any(statement.client) or self._known.get(key):
            self._known[key] = counts.prepared[key] = statement
            if len(counts.prepared) > _MAX_STATEMENTS:
                del counts.prepared[next(iter(counts.prepared))]


def involves_prepared(event: Event) -> bool:
    """Return whether the event prepares or executes a statement. Before 3.5 only its text shows that."""
    if event.is_prepare or event.prepared_id is not None:
        return True
    return event.sql[:1] not in "sSwW" and isinstance(prepared(event.sql), Execute)


def _key(event: Event) -> str:
    command = None if event.prepared_id else prepared(event.sql)
    return digest(event.connection, (event.prepared_id or (command.name if command else "")).lower())
