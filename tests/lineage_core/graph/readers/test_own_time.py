"""A query is linked the same however late it is counted."""

import pytest

from lineage_core.analysis import Analysis
from lineage_core.graph.engine import LineageEngine
from lineage_core.graph.readers.counter import QueryCounter
from lineage_core.graph.state.store import MemoryStore
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver
from tests.lineage_core.graph.describing import event
from tests.lineage_core.graph.readers.counting import SHOP, links, query
from tests.lineage_core.graph.readers.interleaved import interleaved

OPTIONS = Options(track_queries=True)


def counted_late(events, batch):
    """Count each batch's queries after all of its other statements, a few at a time."""
    store = MemoryStore()
    counter = QueryCounter(store, OPTIONS, Resolver(OPTIONS))
    for start in range(0, len(events), batch):
        LineageEngine(store, OPTIONS, Resolver(OPTIONS), queries_lag=True).apply(events[start : start + batch])
        counted = events[start : start + batch]
        for first in range(0, len(counted), 5):
            counter.count_some(counted[first : first + 5], is_unchanged=first > 0)
    return counter.counts


@pytest.mark.parametrize("seed", range(24))
def test_counting_late_gives_what_counting_in_order_does(seed):
    step = (0.0001, 0.01, 0.2)[seed % 3]  # with the longest, connections expire
    events = [
        event(sql, 1 + place * step, connection=str(connection), user=f"u{place}", is_query=sql.startswith("SELECT"))
        for place, (sql, connection) in enumerate(interleaved(seed, 80))
    ]
    analysis = Analysis(OPTIONS)
    analysis.apply(events)
    late = counted_late(events, 1000 if seed % 2 else 13)
    assert len(late.readers) > 10
    assert (late.readers, late.notes) == (analysis.queries.readers, analysis.queries.notes)


def test_a_query_that_shares_its_time_with_the_drop_after_it_still_sees_the_table():
    same = {"connection": "c"}
    events = [
        event(SHOP),
        event("CREATE TEMPORARY TABLE picked AS SELECT town FROM shop", 2, **same),
        query("SELECT town FROM picked", 2, **same),
        event("DROP TEMPORARY TABLE picked", 2, **same),
    ]
    assert links(counted_late(events, 10)).keys() == {"shop", "shop.town"}
