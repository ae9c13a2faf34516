"""The tables waiting to be looked up, and a memory of those that were."""

import time
from collections import OrderedDict
from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

MEMORY_SECONDS = 600
MAX_WAITING = 1000
MAX_REMEMBERED = 20_000


class Wish(NamedTuple):
    """In StarRocks' own names."""

    catalog: str
    database: str
    table: str


class Wishlist:
    """Safe for any thread. Hits are remembered like misses: a view whose text is hidden stays wanted for ever."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = Lock()
        self._waiting: dict[Wish, None] = {}
        self._asked: OrderedDict[Wish, float] = OrderedDict()

    def add(self, wish: Wish) -> None:
        """One that finds no room comes again with its job's next run, or with the next sync."""
        with self._lock:
            asked = self._asked.get(wish)
            if (asked is None or self._clock() - asked >= MEMORY_SECONDS) and len(self._waiting) < MAX_WAITING:
                self._waiting[wish] = None

    def first(self) -> Wish | None:
        """It stays on the list until it is `done`."""
        with self._lock:
            return next(iter(self._waiting), None)

    def done(self, wish: Wish) -> None:
        with self._lock:
            del self._waiting[wish]
            self._asked[wish] = self._clock()
            self._asked.move_to_end(wish)
            if len(self._asked) > MAX_REMEMBERED:
                self._asked.popitem(last=False)
