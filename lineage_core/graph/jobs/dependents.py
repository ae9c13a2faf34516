"""Which tables a backfill must look at again when it learns of another one's past.

`CREATE TABLE t AS SELECT * FROM s` leaves t's columns unknown while those of s are. Once t has been replaced, no job
leads from s to it, so a marker does.
"""

from collections.abc import Iterable

from lineage_core.graph.state.store import Store
from lineage_core.model.markers import Marker
from lineage_core.model.options import DAY
from lineage_core.model.records import EventTime, Table

_PREFIX = "depends_on_unknown:"
"""Stored format."""
_LIFE = 400 * DAY
_MAX_SOURCES = 64  # the first are kept, since those are the ones that an older log can know


def note_dependent(store: Store, table: Table, sources: Iterable[str], at: EventTime) -> None:
    """Something was decided for the table while too little was known of the sources."""
    if not at.logged or table.scratch or not (keys := sorted(sources)):
        return
    old = store.marker(_PREFIX + table.key)
    tables = tuple(dict.fromkeys((*(old.tables if old else ()), *keys)))[:_MAX_SOURCES]
    time = max(at.time, old.data["at"] if old else 0)
    store.put_marker(Marker(_PREFIX + table.key, {"at": time}, tables, time + _LIFE))


def dependents(store: Store, source: str, at: EventTime) -> list[Table]:
    """Those for which something was decided after `at`."""
    markers = [marker for marker in store.markers_on(source) if marker.key.startswith(_PREFIX)]
    keys = [marker.key.removeprefix(_PREFIX) for marker in markers if marker.data["at"] > at.time]
    store.prefetch(keys)
    return list(filter(None, map(store.table, keys)))
