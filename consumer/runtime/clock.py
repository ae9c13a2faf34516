"""The one source of time for the long-running loops, so that a test can replace it."""

import time


def wall_time() -> int:
    """Return the milliseconds since 1970."""
    return time.time_ns() // 1_000_000


class Clock:
    def monotonic(self) -> float:
        """Seconds from some fixed moment."""
        return time.monotonic()

    def now(self) -> int:
        return wall_time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
