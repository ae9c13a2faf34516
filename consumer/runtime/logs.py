"""Logs on standard error: text or JSON, without credentials, and without floods."""

import logging
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson

from consumer.settings.service import ServiceSettings
from lineage_core.model.credentials import redact

BURST = 5
WINDOW_SECONDS = 60


@dataclass(slots=True)
class _Window:
    opened: float
    count: int = 0


class FloodGate(logging.Filter):
    """Lets each logging call through a few times a minute. The next line from it says how many were left out."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._clock = clock
        self._windows: dict[tuple[str, int], _Window] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place, now = (record.pathname, record.lineno), self._clock()
        window = self._windows.setdefault(place, _Window(now))
        if now - window.opened >= WINDOW_SECONDS:
            record.left_out = max(0, window.count - BURST)
            window = self._windows[place] = _Window(now)
        window.count += 1
        return window.count <= BURST


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC)
        message = redacted_line(record.getMessage())
        if left_out := getattr(record, "left_out", 0):
            message += f" ({left_out:,} more like this were left out)"
        trace = redact(self.formatException(record.exc_info)) if record.exc_info else None
        if not self._as_json:
            return f"{moment:%Y-%m-%d %H:%M:%S}Z {record.levelname:<7} {message}" + (f"\n{trace}" if trace else "")
        entry = {"time": moment, "level": record.levelname.lower(), "logger": record.name, "message": message}
        return orjson.dumps(entry | ({"exception": trace.encode(errors="replace").decode()} if trace else {})).decode()


def redacted_line(text: str) -> str:
    """Return the text as one line without credentials. A name can hold a line break or a terminal's escape code."""
    text = redact(text)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def configure(settings: ServiceSettings) -> None:
    debug = settings.log_level == "debug"
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(settings.log_format == "json"))
    if not debug:
        handler.addFilter(FloodGate())
    logging.basicConfig(level=settings.log_level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    # Both repeat the errors that we report in our own words, and the driver's debug lines hold query parameters.
    logging.getLogger("librdkafka").disabled = not debug
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)
