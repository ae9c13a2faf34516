"""Seeded histories whose parts are read out of order.

`python -m tests.lineage_core.graph.backfills half 1000 0` counts those in which the last part does harm.
The arguments are an order from `ORDERS`, the number of histories and the first seed.
"""

import sys
from collections import Counter
from itertools import chain
from typing import NamedTuple

from lineage_core.analysis import Analysis
from lineage_core.graph.jobs.late_notes import KEY_PREFIX
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver
from tests.lineage_core.graph.warehouse import valid_history

STEPS = 50
RESOLVER = Resolver(Options())
ORDERS = {"half": (1, 0), "gap": (0, 1, 0), "backwards": (2, 1, 0), "forwards": (1, 2, 0)}
"""For each equal part of a history, the turn in which it is read."""


class Backfill(NamedTuple):
    false_added: set
    true_removed: set
    unwarned: set
    """The edges that still differ from those of the ordered log, into a table that has no caveat."""
    absent: int
    filled: int


def graph_of(*logs):
    analysis = Analysis(Options(), RESOLVER)
    for log in logs:
        analysis.apply(log)
        analysis.graph.end_backfill()
    return analysis


def certain_edges(analysis):
    """Each edge with the table that it leads into."""
    return {
        (target, *key)
        for target in analysis.store.tables
        for key, edge in analysis.store.incoming(target).edges.items()
        if not edge.properties.guessed
    }


def has_caveat(analysis, target):
    """Whether a trace one step upstream of the table would warn."""
    store, incoming = analysis.store, analysis.store.incoming(target)
    shown = {target, *(key.source for key in incoming.edges)}.union(
        *(one.properties.via for one in incoming.edges.values())
    )
    return any(
        any(job.lineage.problems for job in store.incoming(key).current_jobs())
        or any(marker.key.startswith(KEY_PREFIX) for marker in store.markers_on(key))
        for key in shown
    )


def backfill(*logs):
    """Judge the last of the logs, which are given in the order in which they are read."""
    expected = certain_edges(graph_of(sorted(chain(*logs), key=lambda event: event.time)))
    analysis = graph_of(*logs[:-1])
    before = certain_edges(analysis)
    analysis.apply(logs[-1])
    found = certain_edges(analysis)
    return Backfill(
        found - before - expected,
        (before - found) & expected,
        {edge for edge in found ^ expected if not has_caveat(analysis, edge[0])},
        len(expected - before),
        len((found & expected) - before),
    )


def logs_of(order, seed, steps=STEPS):
    turns = ORDERS[order]
    logs = [[] for _ in set(turns)]
    for place, event in enumerate(valid_history(seed, steps)):
        logs[turns[min(place, steps - 1) * len(turns) // steps]].append(event)
    return logs


if __name__ == "__main__":
    totals, (order, count, first) = Counter(), sys.argv[1:]
    for seed in range(int(first), int(first) + int(count)):
        result = backfill(*logs_of(order, seed))
        faults = [name for name in Backfill._fields[:3] if getattr(result, name)]
        totals.update(faults, absent=result.absent, filled=result.filled)
        if faults:
            print(f"seed {seed}: {', '.join(faults)}")
    print({name: totals[name] for name in Backfill._fields})
