"""The public routes. Each gives what its command prints as JSON."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

from consumer.query.answers import ImpactAnswer, StatusAnswer, TraceAnswer, UnusedAnswer
from consumer.query.search import SearchAnswer, search
from consumer.query.status import status
from consumer.query.trace import trace
from consumer.query.unused import unused
from consumer.query.walk import Direction
from consumer.text import duration
from consumer.web.guards import MAX_BODY_BYTES
from consumer.web.questions import Questions
from consumer.web.refusals import Error, Refusal

MAX_MATCHES = 200
MAX_ROWS = 1000
MAX_NAME = 1100
"""An id is cut at 1,024 bytes."""

_NAME = "A whole id, or as many of its last parts as make it unique."
_REFUSALS: dict[int | str, dict[str, Any]] = {
    code: {"model": Error, "description": meaning}
    for code, meaning in {
        400: "The question is at fault, such as an ambiguous name or SQL that does not parse",
        401: "The token is missing or wrong",
        403: "There is no token, and the Host header is not one that is served",
        404: "No table or column has this name",
        408: "The body did not arrive in time",
        413: "The body is too large",
        422: "A parameter is missing or out of range",
        429: "Too many requests are in progress",
        503: "Neo4j is away, or holds a graph in another format",
        504: "The time limit passed",
    }.items()
}


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sql: str = Field(
        min_length=1,
        max_length=MAX_BODY_BYTES,
        description="DDL, or new definitions of views and jobs. It is never run.",
        examples=["ALTER TABLE shop.orders DROP COLUMN email"],
    )
    database: str | None = Field(
        None, max_length=MAX_NAME, description="The database of names that give none; else `db`."
    )


def api_routes(questions: Questions, *, needs_token: bool) -> APIRouter:
    # This only describes the token; the guards check it.
    described = [Security(HTTPBearer(auto_error=False))] if needs_token else []
    router = APIRouter(prefix="/api/v1", responses=_REFUSALS, dependencies=described)

    @router.get("/search", response_model=SearchAnswer, name="search")
    async def get_search(
        q: Annotated[str, Query(max_length=MAX_NAME, description="Part of a name, or words of a comment.")],
        limit: Annotated[int, Query(ge=1, le=MAX_MATCHES)] = 20,
    ) -> Response:
        """Tables and columns by name or comment."""
        return await questions.ask(lambda read: search(read, q, limit=limit))

    @router.get("/trace", response_model=TraceAnswer, name="trace")
    async def get_trace(
        name: Annotated[str, Query(min_length=1, max_length=MAX_NAME, description=_NAME)],
        direction: Literal["upstream", "downstream", "both"] = "both",
        depth: Annotated[int | None, Query(ge=1, le=10_000, description="Stop after this many steps.")] = None,
        history: Annotated[bool, Query(description="Follow retired edges too.")] = False,
    ) -> Response:
        """What feeds a table or column, and what it feeds."""
        directions: list[Direction] = ["upstream", "downstream"] if direction == "both" else [direction]
        return await questions.ask(lambda read: trace(read, name, directions, depth=depth, history=history).graph)

    @router.get("/unused", response_model=UnusedAnswer, name="unused")
    async def get_unused(
        since: Annotated[str, Query(max_length=20, description="How far back to look, such as 30d or 12h.")] = "30d",
        limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = MAX_ROWS,
        offset: Annotated[int, Query(ge=0, le=1_000_000_000)] = 0,
        tables_only: Annotated[bool, Query(description="Leave out columns, which take longer.")] = False,
    ) -> Response:
        """The tables, views and columns that no reader needs."""
        try:
            period = duration(since)
        except ValueError as error:
            raise Refusal(422, f"since: {error}") from None
        return await questions.ask(
            lambda read: unused(read, period, columns=not tables_only, limit=limit, offset=offset)
        )

    @router.get("/status", response_model=StatusAnswer, name="status")
    async def get_status(
        name: Annotated[str | None, Query(max_length=MAX_NAME, description=f"One table. {_NAME}")] = None,
        limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = 200,
    ) -> Response:
        """Broken and failing jobs, and overdue tables with their causes."""
        return await questions.ask(lambda read: status(read, name or None, limit=limit))

    @router.post("/impact", response_model=ImpactAnswer, name="impact")
    async def post_impact(change: Change) -> Response:
        """What a change would break. Nothing is written."""
        return await questions.impact(change.sql, change.database or "db")

    return router
