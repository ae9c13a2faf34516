"""SIGTERM and Ctrl-C."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

_GRACE_SECONDS = 20  # Kubernetes allows 30


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Give a function that says whether a signal has asked us to stop.

    A second signal, or a server that holds up the stop, ends the process at once. That loses nothing, as no crash does.
    """
    timer = threading.Timer(_GRACE_SECONDS, _give_up)
    timer.daemon = True
    asked = False

    def handle(number: int, _: object) -> None:
        nonlocal asked
        if asked:
            os._exit(128 + number)
        asked = True
        timer.start()

    previous = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: asked
    finally:
        timer.cancel()
        for number, handler in previous.items():
            signal.signal(number, handler)


def _give_up() -> None:
    log.warning("still busy after %d seconds; stopping now, and what was not committed is read again", _GRACE_SECONDS)
    os._exit(0)
