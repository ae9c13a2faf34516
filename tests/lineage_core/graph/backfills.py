"""Seeded histories whose older half is read last.

`python -m tests.lineage_core.graph.backfills 1000` counts those in which that does harm.
A second number is the first seed, and `gap` after it reads the middle third last instead.
"""

import sys
from collections import Counter
from typing import NamedTuple

from lineage_core.analysis import Analysis
from lineage_core.graph.jobs.late_notes import KEY_PREFIX
from lineage_core.model.options import Options
from lineage_core.resolution.resolver import Resolver
from tests.lineage_core.graph.warehouse import valid_history

STEPS = 50
RESOLVER = Resolver(Options())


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


def backfill(older, newer, oldest=()):
    expected, analysis = certain_edges(graph_of([*oldest, *older], newer)), graph_of([*oldest, *newer])
    before = certain_edges(analysis)
    analysis.apply(older)
    found = certain_edges(analysis)
    return Backfill(
        found - before - expected,
        (before - found) & expected,
        {edge for edge in found ^ expected if not has_caveat(analysis, edge[0])},
        len(expected - before),
        len((found & expected) - before),
    )


def halves(seed):
    history = valid_history(seed, STEPS)
    return history[: STEPS // 2], history[STEPS // 2 :]


def thirds(seed):
    history = valid_history(seed, STEPS)
    return history[17:34], history[34:], history[:17]


if __name__ == "__main__":
    totals = Counter()
    first = int(sys.argv[2]) if sys.argv[2:] else 0
    for seed in range(first, first + int(sys.argv[1])):
        result = backfill(*(thirds if "gap" in sys.argv else halves)(seed))
        faults = [name for name in Backfill._fields[:3] if getattr(result, name)]
        totals.update(faults, absent=result.absent, filled=result.filled)
        if faults:
            print(f"seed {seed}: {', '.join(faults)}")
    print({name: totals[name] for name in Backfill._fields})
