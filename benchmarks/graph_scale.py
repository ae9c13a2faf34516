"""The cost of an event, of starting, and the writer's memory, on 100,000 tables against a tenth of that."""

import random
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from typing import NamedTuple

from benchmarks import warehouse
from benchmarks.results import Result
from consumer.settings import Settings
from lineage_core.model.events import Event

MAX_RATIO = 1.5
MAX_MEGABYTES = 500
_ROUNDS = 9
_BATCH = 200


class _Costs(NamedTuple):
    event: float
    start: float


def run(quick: bool) -> list[Result]:
    large = 20_000 if quick else 100_000
    # A process of its own, so that the peak memory is the writer's alone.
    with warehouse.server() as settings, ProcessPoolExecutor(1, get_context("spawn")) as process:
        tenth, whole, megabytes = process.submit(_grow_and_measure, settings, large).result()
    results = []
    for work, ours, peer in zip(("An event", "Starting and writing one event"), whole, tenth, strict=True):
        work = f"{work} on {large:,} tables, against a tenth of that"
        results.append(Result(work, ours, peer, "ms", ours / peer, f"at most {MAX_RATIO}", ours <= MAX_RATIO * peer))
    work = f"Peak memory while writing {large:,} tables, against the limit"
    is_met = megabytes < MAX_MEGABYTES
    return [*results, Result(work, megabytes, MAX_MEGABYTES, "MB", megabytes / MAX_MEGABYTES, "under 1", is_met)]


def _grow_and_measure(settings: Settings, large: int) -> tuple[_Costs, _Costs, float]:
    costs = []
    for first, last in ((0, large // 10), (large // 10, large)):
        with warehouse.writer(settings) as (writer, _):
            for start in range(first, last, 2000):
                warehouse.write(writer, [warehouse.creation(table) for table in range(start, min(start + 2000, last))])
                print(f"{start:>7,} tables", end="\r", file=sys.stderr)
        del writer
        costs.append(_measure(settings, last))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return costs[0], costs[1], peak / (1e6 if sys.platform == "darwin" else 1e3)


def _measure(settings: Settings, tables: int) -> _Costs:
    """Each round has a new writer, so every table has to be loaded, whatever the size."""
    rng, rounds = random.Random(tables), []
    for number in range(_ROUNDS):
        moments = range(tables * 1000 + number * _BATCH, tables * 1000 + (number + 1) * _BATCH)
        first, *events = [_event(rng.randrange(100, tables), moment) for moment in moments]
        began = time.perf_counter()
        with warehouse.writer(settings) as (writer, _):
            warehouse.write(writer, [first])
            started = time.perf_counter()
            warehouse.write(writer, events)
            rounds.append(_Costs(1000 * (time.perf_counter() - started) / len(events), 1000 * (started - began)))
    return _Costs(*map(median, zip(*rounds, strict=True)))


def _event(table: int, moment: int) -> Event:
    """Half restate the table's lineage, and half replace it with another."""
    query = warehouse.query(table - moment % 2, moment)
    return warehouse.event(f"INSERT OVERWRITE {warehouse.name(table)} {query}", moment)
