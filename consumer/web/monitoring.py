"""`/healthz`, `/readyz` and `/metrics` of `serve`."""

import time

from fastapi import APIRouter, Request
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.exposition import choose_encoder
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from consumer.runtime.metrics import PREFIX
from consumer.web.questions import Questions

SERVE = CollectorRegistry()
ProcessCollector(registry=SERVE)
_REQUESTS = Counter(
    "http_requests", "Requests answered by `serve`.", ["route", "status"], namespace=PREFIX, registry=SERVE
)
_SECONDS = Histogram(
    "http_request_seconds", "How long `serve` took to answer.", ["route"], namespace=PREFIX, registry=SERVE
)


class Counting:
    """ASGI middleware. A request that reached no route counts as `none`, so the number of series is fixed."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.monotonic(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            route = getattr(scope.get("route"), "path", "none")
            _REQUESTS.labels(route, status).inc()
            _SECONDS.labels(route).observe(time.monotonic() - started)


def monitoring_routes(questions: Questions) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.api_route("/healthz", methods=["GET", "HEAD"])
    async def get_health() -> Response:
        return PlainTextResponse("ok\n")

    @router.api_route("/readyz", methods=["GET", "HEAD"])
    async def get_readiness() -> Response:
        fault = await questions.why_unready()
        return PlainTextResponse(f"{fault or 'ok'}\n", 503 if fault else 200)

    @router.get("/metrics")
    async def get_metrics(request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(SERVE), media_type=content_type)

    return router
