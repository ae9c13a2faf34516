import random

import pytest

from lineage_core.graph.state import dedup
from lineage_core.graph.state.dedup import DedupWindow, statement_key
from lineage_core.model.options import DAY, HOUR


@pytest.fixture(autouse=True)
def _small_window(monkeypatch):
    monkeypatch.setattr(dedup, "SEGMENT_KEYS", 16)
    monkeypatch.setattr(dedup, "SEGMENTS", 64)


def test_the_window_holds_exactly_its_keys_whatever_the_order_of_their_times():
    rng, window, added = random.Random(1), DedupWindow(), []
    for number in range(5_000):
        key, time = statement_key(str(number), 0), rng.randrange(400 * DAY)
        assert not window.holds(key, time)
        window.add(key, time)
        added.append((key, time))
        assert window.holds(*rng.choice(added[-1_000:]))
    assert not any(window.holds(key, time) for key, time in added[:3_900])


def test_a_record_far_ahead_does_not_make_later_ones_search_the_whole_window():
    class CountedKeys(bytearray):
        searches = 0

        def __contains__(self, key):
            CountedKeys.searches += 1
            return super().__contains__(key)

    window = DedupWindow()
    window.add(statement_key("ahead", 0), 3650 * DAY)
    for number in range(1_000):
        window.add(statement_key(str(number), 0), number * HOUR)
    for segment in window.segments:
        segment.keys = CountedKeys(segment.keys)

    assert not any(window.holds(statement_key(str(number), 0), number * HOUR) for number in range(1_000, 11_000))
    assert CountedKeys.searches < 10_000


def test_the_window_covers_only_the_times_of_which_it_has_forgotten_nothing():
    window = DedupWindow()
    for number in range(1_000):
        window.add(statement_key(str(number), 0), number * HOUR)
    assert window.covers(0)
    for number in range(1_000, 2_000):
        window.add(statement_key(str(number), 0), number * HOUR)
    assert (window.covers(900 * HOUR), window.covers(1_100 * HOUR)) == (False, True)
