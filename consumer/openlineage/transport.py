"""Events go to the transport that OpenLineage's own settings name, or else to standard output."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from openlineage.client import OpenLineageClient
from openlineage.client.client import Event
from openlineage.client.serde import Serde
from openlineage.client.transport import Transport

from consumer.errors import UserError
from lineage_core.model.credentials import redact


class _StandardOutput(Transport):
    """OpenLineage's console transport writes to a log; this gives one event a line."""

    kind = "standard output"

    def emit(self, event: Event) -> None:
        print(Serde.to_json(event))


class _Failures(logging.Handler):
    """The Kafka, asynchronous and composite transports log a lost event instead of raising."""

    first: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        composite = record.name.endswith(".composite") and record.levelno >= logging.WARNING
        if self.first is None and (composite or record.levelno >= logging.ERROR):
            self.first = record.getMessage()


def send(events: Iterable[Event]) -> tuple[int, str]:
    """Gives the number sent and the transport's kind. Raises UserError as soon as an event is known to be lost."""
    failures = _Failures()
    logger = logging.getLogger("openlineage")
    logger.addHandler(failures)
    try:
        with _explained("OpenLineage's settings are wrong", failures):
            client = _client()
        return _send_all(client, events, failures), client.transport.kind or "its transport"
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


def _send_all(client: OpenLineageClient, events: Iterable[Event], failures: _Failures) -> int:
    sent = 0
    context = f"the {client.transport.kind} transport failed (it is safe to export again)"
    try:
        for event in events:
            with _explained(context, failures):
                client.emit(event)
            sent += 1
    except BaseException:
        client.close(timeout=0)
        raise
    with _explained(context, failures):
        if not client.close():
            raise ValueError("some events were not delivered")
    return sent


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
