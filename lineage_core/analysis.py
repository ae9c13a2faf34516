"""A whole graph kept in memory."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from msgspec.structs import replace

from lineage_core.graph.engine import LineageEngine
from lineage_core.graph.readers.counter import QueryCounter
from lineage_core.graph.readers.counts import QueryCounts
from lineage_core.graph.state.store import MemoryStore
from lineage_core.model.events import Event, Outcome
from lineage_core.model.markers import ANY_TABLE
from lineage_core.model.options import Options
from lineage_core.model.problems import Code, Problem
from lineage_core.report.current import report
from lineage_core.report.rows import ProblemRow, QueryProblemRow, Report
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.migration_text import as_run


class Analysis:
    """Only `to_dict` is public."""

    def __init__(self, options: Options, resolver: Resolver | None = None) -> None:
        resolver = resolver or Resolver(options)
        self.options = options
        self.store = MemoryStore()
        self.graph = LineageEngine(self.store, options, resolver)
        self._counter = QueryCounter(self.store, options, resolver) if options.track_queries else None
        self._problems: dict[tuple[Problem, str], None] = {}

    @property
    def queries(self) -> QueryCounts | None:
        """The counts of queries, or None unless they are tracked."""
        return None if self._counter is None else self._counter.counts

    def apply(self, events: Sequence[Event]) -> list[Outcome]:
        if self._counter is None:
            outcomes = self.graph.apply(events)
        else:
            # A query must see the tables as they were when it ran.
            outcomes = []
            for _, group in groupby(events, attrgetter("is_query")):
                run = list(group)
                outcomes += self.graph.apply(run)
                self._counter.count([event for event in run if event.logged])
        for event, outcome in zip(events, outcomes, strict=True):
            for problem in outcome.unreadable:
                self.report(problem, event.place)
        return outcomes

    def expect_queries(self, events: Sequence[Event]) -> None:
        """Count the queries among unlogged events as just run, as dbt's tests are about to. No period is watched."""
        self._counter = self._counter or QueryCounter(self.store, self.options, Resolver(self.options))
        time = max([self.graph.newest_time or 0, *(end for _, end in self._counter.counts.watched())]) + 1
        self._counter.count_some([replace(event, is_query=True, time=time) for event in events])

    def end_scripts(self, time: int = 0) -> None:
        self.graph.end_scripts(time)

    def report(self, problem: Problem, place: str) -> None:
        self._problems[problem, place] = None

    def to_dict(self) -> Report:
        """The current graph, sorted, with the problems of unreadable statements and of current jobs."""
        result = report((table, self.store.incoming(key)) for key, table in self.store.tables.items())
        result["problems"][:0] = [
            ProblemRow(code=problem.code.value, message=problem.message, place=place)
            for problem, place in (*self._problems, *self._uncommitted())
        ]
        if self.queries is not None:
            result["readers"] = self.queries.rows()
            result["unreadable_queries"] = self.queries.unreadable_queries()
            result["query_problems"] = [
                QueryProblemRow(table=note.table, code=note.code, message=note.message, queries=note.queries)
                for _, note in sorted(self.queries.notes.items())
                if note.table != ANY_TABLE
            ]
        return result

    def _uncommitted(self) -> list[tuple[Problem, str]]:
        problem = Problem(Code.UNCOMMITTED, "a transaction was neither committed nor rolled back, so it is left out")
        return [
            (problem, connection.begun_in)
            for connection in self.store.connections.values()
            if not all(statement.survives_rollback for statement in connection.pending)
        ]


def analyze(script: str, database: str = "db") -> Analysis:
    """Apply a script's statements in order to an empty graph. A bad statement is a problem, never an exception."""
    analysis = Analysis(Options())
    sql = as_run(script.removeprefix("\ufeff"))
    analysis.apply([Event(sql=sql, time=0, key="", database=database, logged=False)])
    analysis.end_scripts()
    return analysis
