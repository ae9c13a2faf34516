"""Events go to the transport that OpenLineage's own settings name, or else to standard output."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from openlineage.client import OpenLineageClient
from openlineage.client.client import Event
from openlineage.client.event_v2 import RunEvent
from openlineage.client.serde import Serde
from openlineage.client.transport import Transport
from requests.exceptions import HTTPError, RetryError

from consumer.errors import UserError
from lineage_core.model.credentials import redact

MAX_REFUSALS_IN_A_ROW = 10
_EVENT_AT_FAULT = (400, 409, 413, 422, 500)
"""The statuses by which a receiver refuses one event. Any other would be the answer to every event."""


@dataclass
class Delivery:
    transport: str
    jobs: int = 0
    events: int = 0
    refused: dict[str, str] = field(default_factory=dict)
    """From a job's name to the reason."""


class _StandardOutput(Transport):
    """OpenLineage's console transport writes to a log; this gives one event a line."""

    kind = "standard output"

    def emit(self, event: Event) -> None:
        print(Serde.to_json(event), flush=True)


class _Failures(logging.Handler):
    """The Kafka, asynchronous and composite transports log a lost event instead of raising."""

    first: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        composite = record.name.endswith(".composite") and record.levelno >= logging.WARNING
        if self.first is None and (composite or record.levelno >= logging.ERROR):
            self.first = record.getMessage()


def send(jobs: Iterable[Sequence[RunEvent]], refused: set[str]) -> Delivery:
    """Goes on after a job that the receiver refuses. Raises UserError for any other failure, as soon as it is known.

    It keeps `refused`, the names of the jobs that were refused when last sent, up to date. Those are no sign
    that the receiver refuses everything, and must not keep the jobs after them from being sent.
    """
    failures = _Failures()
    logger = logging.getLogger("openlineage")
    logger.addHandler(failures)
    try:
        with _explained("OpenLineage's settings are wrong", failures):
            client = _client()
        return _send_all(client, jobs, refused, failures)
    finally:
        logger.removeHandler(failures)


def _client() -> OpenLineageClient:
    if (path := os.environ.get("OPENLINEAGE_CONFIG")) and not Path(path).is_file():
        raise ValueError(f"OPENLINEAGE_CONFIG names {path}, which is no file")
    client = OpenLineageClient()
    if client.transport.kind == "noop":
        raise ValueError("they turn it off (OPENLINEAGE_DISABLED, or the noop transport)")
    if client.transport.kind == "console":
        if client.config.transport and set(client.config.transport) - {"type"}:
            raise ValueError("the transport has settings but no type, such as http")
        client.transport = _StandardOutput()
    return client


def _send_all(
    client: OpenLineageClient, jobs: Iterable[Sequence[RunEvent]], refused: set[str], failures: _Failures
) -> Delivery:
    delivery, in_a_row = Delivery(client.transport.kind or "its transport"), 0
    context = f"the {client.transport.kind} transport failed (it is safe to export again)"
    try:
        for events in jobs:
            with _explained(context, failures):
                reason = _refusal_of(client, events)
            name = events[0].job.name
            if reason is None:
                refused.discard(name)
                delivery.jobs, delivery.events, in_a_row = delivery.jobs + 1, delivery.events + len(events), 0
                continue
            delivery.refused[name] = reason
            in_a_row += name not in refused
            refused.add(name)
            if in_a_row == MAX_REFUSALS_IN_A_ROW:
                raise UserError(f"{context}: {in_a_row} jobs in a row were refused, the last with {reason}")
    except BaseException:
        client.close(timeout=0)
        raise
    with _explained(context, failures):
        if not client.close():
            raise ValueError("some events were not delivered")
    return delivery


def _refusal_of(client: OpenLineageClient, events: Sequence[RunEvent]) -> str | None:
    """Sends one job's events, and says why if the receiver refuses one."""
    try:
        for event in events:
            client.emit(event)
    except HTTPError as error:
        if error.response is None or error.response.status_code not in _EVENT_AT_FAULT:
            raise
        return f"HTTP {error.response.status_code}"
    except RetryError as error:  # the client repeats a 5xx, and then keeps the status only in its message
        if "too many 500 error" not in str(error):
            raise
        return "HTTP 500"
    return None


@contextmanager
def _explained(context: str, failures: _Failures) -> Iterator[None]:
    try:
        yield
        reason = failures.first
    except BrokenPipeError:
        raise  # `| head`: click ends quietly
    except Exception as error:  # transports are plug-ins, and raise whatever their libraries do
        reason = failures.first or _reason(error)
    if reason:
        raise UserError(f"{context}: {' '.join(redact(reason).split())}")


def _reason(error: Exception) -> str:
    """The composite transport wraps the error that says what went wrong."""
    reason = str(error) or type(error).__name__
    return f"{reason}: {error.__cause__}" if isinstance(error, RuntimeError) and error.__cause__ else reason
