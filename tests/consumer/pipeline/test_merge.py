"""The order in which partitions' records are released."""

import random

import pytest

from consumer.pipeline.decode import DecodedMessage
from consumer.pipeline.merge import EndOffsets, PartitionBuffer, release
from consumer.runtime.metrics import RecordOutcome
from lineage_core.model.events import Event

WAIT = 3
WALL = 10_000_000


def add(buffer, time, end_offsets, now=0):
    record = DecodedMessage(b"", WALL, [Event(sql="", time=time, key="")])
    buffer.correct_times([record], 0, WALL)
    buffer.add(buffer.next_offset, record, end_offsets, now, WALL)


def times(buffers, end_offsets, room=1000):
    for buffer in buffers:
        buffer.advance_watermark(end_offsets)
    return [item.time for item in release(buffers, WAIT, room, 10**9)]


@pytest.mark.parametrize("seed", range(20))
def test_a_backlog_comes_out_in_time_order_however_it_is_fetched(seed):
    rng, buffers = random.Random(seed), [PartitionBuffer(number, 0) for number in range(3)]
    unread = [[], [], []]
    for time in range(5000, 1_000_000, 5000):
        rng.choice(unread).append(time)
    ends, released = [len(each) for each in unread], []
    for now in range(1000):
        end_offsets, number = EndOffsets(ends, now, now), rng.choice([0, 0, 0, 1, 1, 2])
        for _ in range(min(rng.randrange(9), len(unread[number]))):
            add(buffers[number], unread[number].pop(0), end_offsets, now)
        released += times(buffers, end_offsets, room=rng.randrange(1, 9))
    assert released == list(range(5000, 1_000_000, 5000))


def test_an_idle_partition_is_waited_for_a_few_seconds_and_a_backlog_waits_once():
    buffers, first = [PartitionBuffer(0, 0), PartitionBuffer(1, 0)], EndOffsets([2, 0], 10, 10)
    add(buffers[0], 5000, first, now=10)
    assert times(buffers, EndOffsets([2, 0], 12, 12)) == []
    later = EndOffsets([2, 0], 13, 13)
    assert times(buffers, later) == [5000]
    add(buffers[0], 6000, later, now=13)
    add(buffers[0], 7000, later, now=13)  # this one is new
    assert times(buffers, later) == [6000]


def test_a_busy_partition_of_queries_holds_nothing_up_for_ever():
    buffers = [PartitionBuffer(0, 0), PartitionBuffer(1, 0)]
    add(buffers[0], 5000, EndOffsets([1, 0], 0, 0))
    released = []
    for now in range(1, 8):
        buffers[1].next_offset = 100 * (now - 1)  # always one look behind
        released += times(buffers, EndOffsets([1, 100 * now], now, now))
    assert released == [5000]


def test_a_partition_is_never_reordered_and_its_clock_survives_a_restart():
    buffer, end_offsets = PartitionBuffer(0, 0), EndOffsets([9], 0, 0)
    for time in (90_000, 20_500):
        add(buffer, time, end_offsets)
    items = release([buffer], WAIT, 9, 10**9)
    assert [item.time for item in items] == [90_000, 20_500]
    buffer = PartitionBuffer(0, items[-1].next_offset, items[-1].clock)
    for time in (20_000, 89_000):
        add(buffer, time, end_offsets)
    assert times([buffer], end_offsets) == [20_500, 90_000]


def test_counted_records_never_commit_ahead_of_a_waiting_one():
    buffer = PartitionBuffer(0, 0)
    add(buffer, 5000, EndOffsets([4], 0, 0))
    buffer.passed[RecordOutcome.IRRELEVANT], buffer.next_offset = 3, 4
    assert buffer.tail() is None
    assert [item.next_offset for item in release([buffer], 0, 9, 10**9)] == [1]
    tail = buffer.tail()
    assert (tail.next_offset, tail.passed, buffer.tail()) == (4, {RecordOutcome.IRRELEVANT: 3}, None)
