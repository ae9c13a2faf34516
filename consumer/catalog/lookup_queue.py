"""The tables waiting to be looked up, and a memory of those that were."""

import time
from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

from cachetools import TTLCache

MEMORY_SECONDS = 600
MAX_WAITING = 1000
MAX_REMEMBERED = 20_000


class LookupRequest(NamedTuple):
    """In StarRocks' own names."""

    catalog: str
    database: str
    table: str


class LookupQueue:
    """Safe for any thread. Hits are remembered like misses: a view whose text is hidden stays wanted for ever."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._lock = Lock()
        self._waiting: dict[LookupRequest, None] = {}
        self._asked: TTLCache[LookupRequest, None] = TTLCache(MAX_REMEMBERED, MEMORY_SECONDS, clock)

    def add(self, request: LookupRequest) -> None:
        """Queue a request. One that finds no room comes again with its job's next run, or with the next sync."""
        with self._lock:
            if request not in self._asked and len(self._waiting) < MAX_WAITING:
                self._waiting[request] = None

    def first(self) -> LookupRequest | None:
        """Return the oldest request, which stays on the list until it is `done`."""
        with self._lock:
            return next(iter(self._waiting), None)

    def done(self, request: LookupRequest) -> None:
        with self._lock:
            del self._waiting[request]
            self._asked[request] = None
