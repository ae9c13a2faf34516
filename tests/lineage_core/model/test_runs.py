"""`RunStats` against a plain list of all the runs."""

import json
import random
from functools import reduce
from itertools import pairwise

import pytest

from lineage_core.model.options import DAY, HOUR
from lineage_core.model.runs import UNKNOWN_COST, Cost, RunStats

START = 20_000 * DAY


def counted(times, cost=UNKNOWN_COST):
    return reduce(lambda stats, time: stats.add(time, cost), times, RunStats())


def random_times(rng, days):
    step = rng.choice([HOUR // 7, 3 * HOUR, DAY, 9 * DAY])
    times = [START + rng.randrange(DAY)]
    while times[-1] < START + days * DAY and len(times) < 150:
        times.append(times[-1] + rng.randrange(1, rng.choice([step, step, 4 * step])))
    return [time for time in times if time < START + days * DAY]


@pytest.mark.parametrize("seed", range(30))
def test_the_order_and_grouping_of_runs_make_no_difference(seed):
    rng = random.Random(seed)
    times, cost = random_times(rng, 88), Cost(3, None, 5)
    in_order = counted(times, cost)
    hours = sorted({time - time % HOUR for time in times})
    assert (in_order.total, in_order.first, in_order.last) == (len(times), times[0], times[-1])
    assert (in_order.hours(), in_order.day_count) == (hours, len({time // DAY for time in times}))
    assert all(any(start <= time <= end for start, end in in_order.spans()) for time in times[::10])
    assert in_order.gap(times[-1]) == max(b - a for a, b in pairwise(hours))
    assert in_order.kept_cost() == Cost(3 * len(times), None, 5 * len(times))
    for since in (START - DAY, *rng.choices(times, k=5), times[-1], times[-1] + DAY):
        assert in_order.hours(since) == [hour for hour in hours if hour >= since - since % DAY]

    assert RunStats.of((time, cost) for time in times) == in_order
    shuffled = rng.sample(times, len(times))
    cuts = [0, *sorted(rng.choices(range(len(times)), k=9)), len(times)]
    for order in (times, shuffled):
        parts = [counted(order[start:end], cost) for start, end in pairwise(cuts)]
        assert reduce(RunStats.merge, parts)._replace(intervals=()) == in_order._replace(intervals=())
    assert RunStats.from_json(json.loads(json.dumps(in_order.to_json())), in_order.earlier_days) == in_order


def test_nothing_grows_after_90_days():
    times = [START + day * DAY for day in range(500)]
    short, long = counted(times[:120]), counted(times)
    assert (len(long.days()), len(long.earlier_days), len(long.gaps)) == (91, len(short.earlier_days), 1)
    assert (long.total, sum(day.runs for day in long.days(times[-7]))) == (500, 7)


def test_a_gap_is_remembered_for_400_days():
    times = [START, *(START + day * DAY for day in range(50, 460))]
    assert counted(times[:300]).gap(times[299]) == 50 * DAY
    assert counted(times[:300]).gap(START + 451 * DAY) == DAY
    assert counted(times).gap(times[-1]) == DAY


def test_an_older_log_closes_the_gap_that_its_first_run_opened():
    times = [START + day * DAY for day in range(300)]
    stats = counted([*times[200:], *times[:200]])
    assert (stats.gap(times[-1]), stats.first, stats.total) == (DAY, START, 300)


def test_an_unknown_cost_is_not_zero():
    assert counted([START, START + DAY]).kept_cost().cpu_seconds is None
    assert counted([START]).add(START + 1, Cost(1_500_000, 20)).kept_cost() == Cost(1_500_000, 20, None)
