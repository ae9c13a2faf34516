"""The order in which partitions' records are released."""

import random

import pytest

from consumer.pipeline.decode import Record
from consumer.pipeline.merge import Lane, Survey, release
from consumer.runtime.metrics import Fate
from lineage_core.model.events import Event

WAIT = 3


def add(lane, time, survey, now=0):
    lane.add(lane.next_offset, Record(b"", 0, [Event(sql="", time=time, key="")]), survey, now)


def times(lanes, survey, room=1000):
    for lane in lanes:
        lane.measure(survey)
    return [step.time for step in release(lanes, WAIT, room, 10**9)]


@pytest.mark.parametrize("seed", range(20))
def test_a_backlog_comes_out_in_time_order_however_it_is_fetched(seed):
    rng, lanes = random.Random(seed), [Lane(number, 0) for number in range(3)]
    unread = [[], [], []]
    for time in range(5000, 1_000_000, 5000):
        rng.choice(unread).append(time)
    ends, released = [len(each) for each in unread], []
    for now in range(1000):
        survey, number = Survey(ends, now, now), rng.choice([0, 0, 0, 1, 1, 2])
        for _ in range(min(rng.randrange(9), len(unread[number]))):
            add(lanes[number], unread[number].pop(0), survey, now)
        released += times(lanes, survey, room=rng.randrange(1, 9))
    assert released == list(range(5000, 1_000_000, 5000))


def test_an_idle_partition_is_waited_for_a_few_seconds_and_a_backlog_waits_once():
    lanes, first = [Lane(0, 0), Lane(1, 0)], Survey([2, 0], 10, 10)
    add(lanes[0], 5000, first, now=10)
    assert times(lanes, Survey([2, 0], 12, 12)) == []
    later = Survey([2, 0], 13, 13)
    assert times(lanes, later) == [5000]
    add(lanes[0], 6000, later, now=13)
    add(lanes[0], 7000, later, now=13)  # this one is new
    assert times(lanes, later) == [6000]


def test_a_busy_partition_of_queries_holds_nothing_up_for_ever():
    lanes = [Lane(0, 0), Lane(1, 0)]
    add(lanes[0], 5000, Survey([1, 0], 0, 0))
    released = []
    for now in range(1, 8):
        lanes[1].next_offset = 100 * (now - 1)  # always one survey behind
        released += times(lanes, Survey([1, 100 * now], now, now))
    assert released == [5000]


def test_a_partition_is_never_reordered_and_its_clock_survives_a_restart():
    lane, survey = Lane(0, 0), Survey([9], 0, 0)
    for time in (90_000, 20_500):
        add(lane, time, survey)
    steps = release([lane], WAIT, 9, 10**9)
    assert [step.time for step in steps] == [90_000, 20_500]
    lane = Lane(0, steps[-1].next_offset, steps[-1].clock)
    for time in (20_000, 89_000):
        add(lane, time, survey)
    assert times([lane], survey) == [20_500, 90_000]


def test_counted_records_never_commit_ahead_of_a_waiting_one():
    lane = Lane(0, 0)
    add(lane, 5000, Survey([4], 0, 0))
    lane.passed[Fate.IRRELEVANT], lane.next_offset = 3, 4
    assert lane.tail() is None
    assert lane.pop().next_offset == 1
    tail = lane.tail()
    assert (tail.next_offset, tail.passed, lane.tail()) == (4, {Fate.IRRELEVANT: 3}, None)
