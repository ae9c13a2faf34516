"""Keeps counting behind the lineage writer, so that a query sees the DDL that came before it on any partition.

Nothing here reads a clock or a socket. Offsets are lists by partition.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

_MAX_WAITING = 200


class _Stretch(NamedTuple):
    ends: list[int]
    """What may be counted once the wait is over."""
    since: float
    awaited: list[int]


class WriterGate:
    """End offsets pass through up to three waits, and then become the `limits`.

    1. `wait_seconds`, in which an earlier record of another frontend may still arrive.
    2. Behind `sift`, until it has copied all that had arrived by then.
    3. Until the writer has committed all that its own topic held by then.
    """

    def __init__(self, partitions: int, wait_seconds: float) -> None:
        self.limits = [0] * partitions
        """The first offsets that may not be counted yet."""
        self._wait_seconds = wait_seconds
        self._newest: list[int] | None = None
        self._written: Sequence[int] = ()
        self._for_time: deque[_Stretch] = deque()
        self._for_sift: deque[_Stretch] = deque()
        self._for_writer: deque[_Stretch] = deque()

    def advance(
        self,
        moment: float,
        ends: list[int],
        written: Sequence[int],
        sift: tuple[Sequence[int], Callable[[], list[int]]] | None = None,
    ) -> None:
        """`sift` is how far it has copied, and a way to ask for the end offsets of its copies."""
        if self._written and not reaches(written, self._written):  # as when the graph was emptied
            self.limits, self._newest = [0] * len(self.limits), None
        self._written = written
        if ends != self._newest:
            self._newest = ends
            _join(self._for_time, _Stretch(ends, moment, []))
        if stretch := _pass(self._for_time, lambda each: each.since + self._wait_seconds <= moment):
            _join(self._for_writer if sift is None else self._for_sift, stretch._replace(awaited=ends))
        if sift is not None and (stretch := _pass(self._for_sift, lambda each: reaches(sift[0], each.awaited))):
            _join(self._for_writer, stretch._replace(awaited=sift[1]()))
        if stretch := _pass(self._for_writer, lambda each: reaches(written, each.awaited)):
            self.limits = stretch.ends


def reaches(offsets: Sequence[int], goal: Sequence[int]) -> bool:
    return all(offset >= end for offset, end in zip(offsets, goal, strict=True))


def _join(queue: deque[_Stretch], stretch: _Stretch) -> None:
    """A later stretch covers the one before it, so in a long wait the last is replaced."""
    if len(queue) >= _MAX_WAITING:
        queue.pop()
    queue.append(stretch)


def _pass(queue: deque[_Stretch], is_over: Callable[[_Stretch], bool]) -> _Stretch | None:
    stretch = None
    while queue and is_over(queue[0]):
        stretch = queue.popleft()
    return stretch
