"""A limit on the CPU time that one statement's analysis may take."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Self

from lineage_core.model.problems import DeadlineExceeded

_TICK_SECONDS = 0.05


class Deadline:
    """Pass it as a LineageEngine's `deadline`. It acts only inside `ticking`, in the main thread.

    One timer runs throughout, so that entering and leaving cost no system call.
    """

    def __init__(self, seconds: float, uninterruptible: Sequence[str] = ()) -> None:
        """Give the names of the store's modules that load tables on demand, as `working_set.LOADING_MODULES` has them.

        An exception thrown in one of them, or in Neo4j's driver, would leave a query or the cache half done.
        """
        self._uninterruptible = (*uninterruptible, "neo4j.", __name__)
        self._seconds = seconds
        self._is_inside = False
        self._since: float | None = None

    def __call__(self) -> Self:
        return self

    def __enter__(self) -> None:
        self._since, self._is_inside = None, True

    def __exit__(self, *exception: object) -> None:
        self._is_inside = False

    @contextmanager
    def ticking(self) -> Iterator[None]:
        if not hasattr(signal, "setitimer"):  # Windows has only the limits on a statement's size
            yield
            return
        previous = signal.signal(signal.SIGVTALRM, self._tick)
        signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_SECONDS, _TICK_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, previous)

    def _tick(self, number: int, frame: FrameType | None) -> None:
        if not self._is_inside:
            return
        if self._since is None:
            self._since = time.thread_time()
        elif time.thread_time() - self._since >= self._seconds and _may_interrupt(frame, self._uninterruptible):
            self._since = None
            raise DeadlineExceeded


def _may_interrupt(frame: FrameType | None, uninterruptible: tuple[str, ...]) -> bool:
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith(uninterruptible):
            return False
        frame = frame.f_back
    return True
