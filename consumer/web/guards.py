"""Who may ask, and how much: the token, the Host header, and the limits on bodies and on requests in progress."""

import ipaddress
import re
from hmac import compare_digest

import anyio
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from consumer.errors import UserError
from consumer.render.page import content_security_policy
from consumer.settings.fields import password_from
from consumer.settings.serve import ServeSettings
from consumer.web.refusals import Refusal

MAX_BODY_BYTES = 256 * 1024
MAX_REQUESTS = 100
BODY_SECONDS = 10

_PROBES = ("/healthz", "/readyz", "/metrics")
_WITHOUT_TOKEN = ("/", "/openapi.json", *_PROBES)
"""None holds anything from the graph, and the page must load before it can ask for the token."""
_PORT = re.compile(r":\d*$")


class Access:
    def __init__(self, settings: ServeSettings) -> None:
        """Read the token. Raises UserError for settings that would leave the graph open to the network."""
        self.token = password_from(settings.serve_token, settings.serve_token_file)
        self._proxy_hosts = {_host_name(host) for host in settings.serve_proxy_hosts}
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise UserError("the token of `serve` must be printable ASCII without spaces, and not empty")
        if not (self.token or self._proxy_hosts or _is_loopback(settings.serve_address)):
            raise UserError(
                f"on {settings.serve_address} other machines could read the lineage: set LINEAGE_SERVE_TOKEN, "
                "or LINEAGE_SERVE_PROXY_HOSTS if a proxy decides who may enter"
            )

    def check(self, path: str, headers: Headers) -> None:
        if self.token is None:
            self._check_host(path, _host_name(headers.get("host", "")))
        elif path not in _WITHOUT_TOKEN:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer":
                raise Refusal(401, "a token is needed; send it as `Authorization: Bearer TOKEN`")
            if not compare_digest(token.strip().encode(), self.token.encode()):
                raise Refusal(401, "the token is wrong")

    def _check_host(self, path: str, host: str) -> None:
        """Another site can point its own name at loopback, and so read this one through a visitor's browser."""
        is_probe = self._proxy_hosts and path in _PROBES  # Kubernetes and Prometheus ask by a pod's address
        if not (_is_loopback(host) or host in self._proxy_hosts or is_probe):
            raise Refusal(
                403,
                f"the host name {host[:100]!r} is not served; use localhost, set LINEAGE_SERVE_TOKEN, "
                "or have your proxy pass on the Host header and list that name in LINEAGE_SERVE_PROXY_HOSTS",
            )


class Guards:
    """ASGI middleware. It also gives every response its security headers."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access
        self._in_progress = 0
        self._headers = {
            "Content-Security-Policy": f"{content_security_policy(live=True)}; frame-ancestors 'none'",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-store",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        self._in_progress += 1
        try:
            headers = Headers(scope=scope)
            self._access.check(scope["path"], headers)
            if self._in_progress > MAX_REQUESTS and scope["path"] not in _PROBES:
                raise Refusal(429, f"{MAX_REQUESTS} requests are in progress; try again shortly")
            await self._app(scope, await _with_bounded_body(headers, receive), send_with_headers)
        except Refusal as refusal:
            await refusal.response()(scope, receive, send_with_headers)
        finally:
            self._in_progress -= 1


async def _with_bounded_body(headers: Headers, receive: Receive) -> Receive:
    too_large = Refusal(413, f"the body is over {MAX_BODY_BYTES // 1024} KiB; use the impact command for such a change")
    if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    with anyio.move_on_after(BODY_SECONDS) as wait:
        while True:
            message = await receive()
            body += message.get("body", b"")
            if len(body) > MAX_BODY_BYTES:
                raise too_large
            if not message.get("more_body"):
                break
    if wait.cancelled_caught:
        raise Refusal(408, f"the body did not arrive within {BODY_SECONDS} seconds")
    unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _host_name(header: str) -> str:
    return _PORT.sub("", header).strip("[]").lower()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
