"""Each question's parameters, with their limits, defaults and descriptions, declared once for every front end."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from consumer.errors import UserError
from consumer.query.answers import StatusAnswer, TraceAnswer, UnusedAnswer
from consumer.query.changes import ChangesAnswer, changes
from consumer.query.describe import DescribeAnswer, describe
from consumer.query.incident import IncidentAnswer, incident
from consumer.query.owners import trace_audience
from consumer.query.past_trace import trace_as_of
from consumer.query.search import SearchAnswer, search
from consumer.query.session import ReadQuery
from consumer.query.spread import SpreadAnswer, spread
from consumer.query.status import status
from consumer.query.top import Ranking, TopAnswer, top
from consumer.query.trace import Trace, trace
from consumer.query.unused import unused
from consumer.query.walk import Direction
from consumer.text import duration, moment
from lineage_core.model.options import DAY
from lineage_core.model.states import ACTIVE_WITHIN

MAX_NAME = 1100
"""An id is cut at 1,024 bytes."""
MAX_MATCHES = 200
MAX_COUNT = 1_000_000


def _encodable(name: object) -> object:
    """Replace the bytes of a command-line argument that are not UTF-8."""
    return name.encode(errors="replace").decode() if isinstance(name, str) else name


def _checked_age(text: str) -> str:
    duration(text)
    return text


def _checked_time(text: str) -> str:
    moment(text, 0)
    return text


Age = Annotated[str, Field(max_length=20, json_schema_extra={"format": "age"}), AfterValidator(_checked_age)]
"""A length of time as it is typed, such as `30d`. `duration` gives its milliseconds."""
Time = Annotated[str, Field(max_length=40, json_schema_extra={"format": "time-or-age"}), AfterValidator(_checked_time)]
"""A time with its zone, or an age that is counted back from the graph's newest event."""
Name = Annotated[str, Field(max_length=MAX_NAME), BeforeValidator(_encodable)]
Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]


class Parameters(BaseModel):
    """What a user may ask for. The docstrings of the class and its fields are shown to users."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Question(Parameters):
    """Parameters that are answered from one read transaction."""

    @abstractmethod
    def answer(self, read: ReadQuery) -> Mapping[str, object]:
        """Return the answer, whose type the subclass declares. Raises UserError if the question is at fault."""


class SearchQuestion(Question):
    """Find tables and columns by name or comment."""

    q: str = Field(max_length=MAX_NAME)
    """Part of a name, or words of a comment."""
    limit: int = Field(20, ge=1, le=MAX_MATCHES)
    """The most matches to give."""

    def answer(self, read: ReadQuery) -> SearchAnswer:
        return search(read, self.q, limit=self.limit)


class DescribeQuestion(Question):
    """Describe a table or column: its owners, tags, neighbours, formulas, jobs, readers and cost."""

    name: Name
    """A whole id, or as many of its last parts as make it unique."""
    since: Age = "30d"
    """How far back from the graph's newest event to count runs, queries and cost."""

    def answer(self, read: ReadQuery) -> DescribeAnswer:
        return describe(read, self.name, duration(self.since))


class TraceQuestion(Question):
    """Show what feeds a table or column, and what it feeds."""

    name: Name
    """A whole id, or as many of its last parts as make it unique."""
    direction: Literal["upstream", "downstream", "both"] = "both"
    """Which way to follow the edges."""
    depth: Count | None = None
    """Stop after this many steps."""
    history: bool = False
    """Follow retired edges too."""
    as_of: Time | None = None
    """Show the lineage and formulas of this time, such as 2026-02-08T01:30Z, or of this long ago, such as 3d."""

    def answer(self, read: ReadQuery) -> TraceAnswer:
        return self.trace(read).graph

    def trace(self, read: ReadQuery, *, detailed: bool = True) -> Trace:
        directions: list[Direction] = ["upstream", "downstream"] if self.direction == "both" else [self.direction]
        if self.as_of is not None and self.history:
            raise UserError("ask for the lineage of one time or for all history, not both")
        if self.as_of is not None:
            past = trace_as_of(read, self.name, directions, self.as_of, depth=self.depth, detailed=detailed)
            return past._replace(graph={**past.graph, **trace_audience(read, past.graph)})
        return trace(read, self.name, directions, depth=self.depth, history=self.history, detailed=detailed)


class UnusedQuestion(Question):
    """List the tables, views and columns that no reader needs."""

    since: Age = "30d"
    """How far back from the graph's newest event to look for readers."""
    tables_only: bool = False
    """Leave out columns, which take longer on a large graph."""
    limit: Count = 1000
    """The most entries in each list."""
    offset: int = Field(0, ge=0, le=1_000_000_000)
    """Skip this many of each list."""

    def answer(self, read: ReadQuery) -> UnusedAnswer:
        return unused(read, duration(self.since), columns=not self.tables_only, limit=self.limit, offset=self.offset)


class StatusQuestion(Question):
    """Show broken and failing jobs, and overdue tables with their causes."""

    name: Name | None = None
    """Look only at this table and everything upstream of it: a whole id, or its last parts."""
    limit: Count = 200
    """The most entries in each list."""

    def answer(self, read: ReadQuery) -> StatusAnswer:
        return status(read, self.name or None, limit=self.limit)


class ChangesQuestion(Question):
    """List what changed, when and by whom, newest first: formulas, filters, jobs, columns and tables."""

    name: Name | None = None
    """Look only at this table or column: a whole id, or as many of its last parts as make it unique."""
    since: Time = "7d"
    """How far back from the graph's newest event to look, or a time such as 2026-02-08T01:30Z."""
    upstream: bool = False
    """Also look at all that the table or column is made from."""
    limit: Count = 200
    """The most changes to list."""

    def answer(self, read: ReadQuery) -> ChangesAnswer:
        if self.upstream and not self.name:
            raise UserError("to look upstream, give the name of a table or column")
        return changes(read, self.name or None, self.since, upstream=self.upstream, limit=self.limit)


class IncidentQuestion(Question):
    """Follow bad data from a table or column: what to run again and in which order, and who saw it."""

    name: Name
    """The table or column that held bad data: a whole id, or as many of its last parts as make it unique."""
    start: Time = Field(alias="from")
    """When it became bad, such as 2026-02-08T01:30Z, or how long ago, such as 6h."""
    end: Time | None = Field(None, alias="to")
    """When it was mended. Leave this out if it is still bad."""

    def answer(self, read: ReadQuery) -> IncidentAnswer:
        return incident(read, self.name, self.start, self.end)


class SpreadQuestion(Question):
    """List the columns, exports and readers that a tag's values have reached: in clear, hashed or only counted."""

    tag: Name
    """A tag that the annotations declare, such as pii."""
    limit: Count = 1000
    """The most entries in each list. Violations come first."""

    def answer(self, read: ReadQuery) -> SpreadAnswer:
        return spread(read, self.tag, limit=self.limit)


class TopQuestion(Question):
    """Rank tables by the CPU time that it took to write them, by their queries, or by how much is made from them."""

    by: Ranking = "cpu"
    """What to rank them by."""
    since: Age = "30d"
    """How far back from the graph's newest event to sum costs and queries."""
    limit: Count = 20
    """How many tables to give."""

    def answer(self, read: ReadQuery) -> TopAnswer:
        return top(read, self.by, duration(self.since), limit=self.limit)


class ImpactParameters(Parameters):
    """How a change is judged, whether it comes as text or in files."""

    database: str | None = Field("db", max_length=MAX_NAME)
    """The database of names that give none."""
    active_within: Age = f"{ACTIVE_WITHIN // DAY}d"
    """A job or reader that has not run for longer is dormant, and sets no exit status."""


class ImpactQuestion(ImpactParameters):
    """Say what a change would break. Nothing is written."""

    model_config = ConfigDict(extra="forbid")

    sql: str = Field(min_length=1, examples=["ALTER TABLE shop.orders DROP COLUMN email"])
    """DDL, or new definitions of views and jobs. It is never run."""


QUESTIONS: dict[str, type[Question]] = {
    "search": SearchQuestion,
    "describe": DescribeQuestion,
    "trace": TraceQuestion,
    "unused": UnusedQuestion,
    "status": StatusQuestion,
    "changes": ChangesQuestion,
    "incident": IncidentQuestion,
    "spread": SpreadQuestion,
    "top": TopQuestion,
}
"""Each gets the route `GET /api/v1/NAME`. `impact` is apart, since it parses SQL in a process of its own."""
