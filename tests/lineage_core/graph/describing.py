"""Short forms of events and edges, for tests of the graph layer."""

from itertools import count

from lineage_core.analysis import Analysis
from lineage_core.model.events import Event
from lineage_core.model.options import DAY, Options

START = 20_458 * DAY  # 5 January 2026
_keys = count()


def short(name):
    return name.removeprefix("default_catalog.").removeprefix("db.")


def arrows(graph, edges="table_edges"):
    return {f"{short(edge['source'])} -> {short(edge['target'])}" for edge in graph[edges]}


def event(sql, day=0.0, **fields):
    return Event(**{"sql": sql, "time": START + int(day * DAY), "key": str(next(_keys)), "database": "db", **fields})


def played(*events, **options):
    analysis = Analysis(Options(**options))
    analysis.apply(events)
    return analysis
