"""No single record's time may do lasting harm."""

import pytest

from consumer.audit.ordering import PartitionClock, in_order
from lineage_core.model.events import Event
from lineage_core.model.options import DAY, HOUR

NOW = 1_800_000_000_000
OLD = NOW - 400 * DAY
FUTURE = NOW + 3650 * DAY


def placed(times, **options):
    return [event.time for event in in_order([Event(sql="", time=time, key="") for time in times], NOW, **options)]


def test_a_time_just_before_its_predecessor_counts_as_after_it():
    clock = PartitionClock()
    times = [10_900, 10_000, 8_900, 3_000, 2_500, 10_100, 12_000]
    assert [clock.place(time) for time in times] == [10_900, 10_900, 8_900, 3_000, 3_000, 10_900, 12_000]
    assert PartitionClock(*clock.state).place(11_000) == 12_000


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([OLD, FUTURE, OLD + 5], [OLD, OLD + 5, OLD + 5]),
        ([FUTURE, OLD, OLD + 5], [OLD, OLD, OLD + 5]),
        ([OLD, FUTURE, FUTURE + 1, FUTURE + 2, OLD + 5], [OLD, *[OLD + 5] * 4]),
        ([OLD, OLD + 30 * DAY, OLD + 30 * DAY, OLD + 5], [OLD, *[OLD + 5] * 3]),
    ],
)
def test_a_time_ahead_of_its_neighbours_is_replaced(times, expected):
    assert placed(times) == expected


@pytest.mark.parametrize(
    "times",
    [
        [OLD, OLD + 200 * DAY, OLD + 201 * DAY],
        [OLD, OLD + 2 * HOUR, OLD + HOUR],
        [OLD + 7 * DAY, OLD, OLD + 5],
        [OLD + 7 * DAY, OLD + 9 * DAY, OLD],
        [OLD + 7 * DAY, OLD, OLD + 7 * DAY + 5, OLD + 5],
        [OLD, NOW - 5, OLD + 5],
        [FUTURE, FUTURE + 5000, FUTURE + 2 * DAY],
    ],
    ids=[
        "pause",
        "late record",
        "backfill",
        "backfill after a pause",
        "two logs interleaved",
        "live among a backlog",
        "all in the future",
    ],
)
def test_other_times_stay(times):
    assert placed(times) == times


def test_no_future_time_reaches_a_stored_graph():
    assert placed([OLD, FUTURE], is_lasting=True) == [OLD, OLD]
    assert placed([FUTURE, FUTURE + 1], is_lasting=True) == [NOW, NOW]


def test_queries_and_failures_change_no_other_time():
    events = [
        Event(sql="", time=OLD, key=""),
        Event(sql="", time=OLD + 1500, key="", is_query=True),
        Event(sql="", time=FUTURE, key="", failed=True),
        Event(sql="", time=OLD + 10, key=""),
    ]
    items = list(in_order([*events[:3], "fault", events[3]], NOW))
    assert items[3] == "fault"
    assert [event.time for event in events] == [OLD, OLD + 1500, OLD + 10, OLD + 10]


def test_a_live_record_that_is_ahead_gets_the_time_of_its_arrival():
    clock = PartitionClock()
    assert clock.place(NOW - HOUR, NOW - HOUR + 900) == NOW - HOUR
    assert [clock.place(NOW + HOUR + step, NOW + step) for step in (0, 5000)] == [NOW, NOW + 5000]
    assert clock.place(NOW + 40_000, NOW + 6000) == NOW + 40_000
    assert clock.corrected == 2


def test_in_a_backlog_it_gets_the_time_before_it_but_not_for_ever():
    clock = PartitionClock()
    clock.place(OLD, NOW)
    clock = PartitionClock(*clock.state)
    assert [clock.place(FUTURE, NOW + step) for step in (10, 200_000, 400_000)] == [OLD, OLD, NOW + 400_000]


def test_a_straggler_from_long_ago_does_not_pull_back_the_wrong_time_after_it():
    clock = PartitionClock()
    clock.place(OLD, clock.arrival(OLD, NOW))
    clock.place(OLD - DAY, clock.arrival(OLD - DAY, NOW))
    assert clock.place(FUTURE, clock.arrival(OLD + HOUR, NOW)) == OLD + HOUR


def test_kafkas_timestamp_is_not_trusted_against_the_log_or_the_present():
    clock = PartitionClock(OLD)
    assert [clock.arrival(stamp, NOW) for stamp in (OLD + 5, OLD - 5 * HOUR, FUTURE)] == [OLD + 5, NOW, NOW]
