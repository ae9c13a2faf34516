"""A whole graph kept in memory."""

from collections.abc import Sequence

from lineage_core.graph.engine import LineageEngine
from lineage_core.graph.state.store import MemoryStore
from lineage_core.model.events import Event, Outcome
from lineage_core.model.options import Options
from lineage_core.model.problems import Problem
from lineage_core.report.current import Report, report
from lineage_core.resolution.resolver import Resolver


class Analysis:
    """Only `to_dict` is public."""

    def __init__(self, options: Options, resolver: Resolver | None = None) -> None:
        self.store = MemoryStore()
        self.graph = LineageEngine(self.store, options, resolver or Resolver(options))
        self._problems: dict[tuple[Problem, str], None] = {}

    def apply(self, events: Sequence[Event]) -> list[Outcome]:
        outcomes = self.graph.apply(events)
        for event, outcome in zip(events, outcomes, strict=True):
            for problem in outcome.unreadable:
                self.report(problem, event.place)
        return outcomes

    def end_scripts(self, time: int = 0) -> None:
        self.graph.end_scripts(time)

    def report(self, problem: Problem, place: str) -> None:
        self._problems[problem, place] = None

    def to_dict(self) -> Report:
        """The current graph, sorted, with the problems of unreadable statements and of current jobs."""
        result = report((table, self.store.incoming(key)) for key, table in self.store.tables.items())
        unreadable = [{"code": code.value, "message": text, "place": place} for (code, text), place in self._problems]
        result["problems"][:0] = unreadable
        return result


def analyze(script: str, database: str = "db") -> Analysis:
    """Apply a script's statements in order to an empty graph. A bad statement is a problem, never an exception."""
    analysis = Analysis(Options())
    analysis.apply([Event(sql=script.removeprefix("\ufeff"), time=0, key="", database=database, logged=False)])
    analysis.end_scripts()
    return analysis
