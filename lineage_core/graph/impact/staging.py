"""Dropped tables that a pipeline may make again at its next run, though the log has not shown that it does."""

from collections.abc import Iterable

from lineage_core.graph.impact.overlay import Overlay
from lineage_core.graph.jobs.recheck import is_gone
from lineage_core.graph.state.store import Store


def with_staging_tables(store: Store, base: Store, keys: Iterable[str]) -> Store:
    """A copy of `store` as in the middle of a run, when those of the tables that `base` has as dropped exist."""
    copy = Overlay(store)
    for key in keys:
        before, table = base.table(key), copy.table(key)
        if before and table and not before.moved and is_gone(before) and table.dropped_at == before.dropped_at:
            table.dropped_at = None
    return copy
