"""The one source of time for the long-running loops, so that a test can replace it."""

import time


class Clock:
    def monotonic(self) -> float:
        """Seconds from some fixed moment."""
        return time.monotonic()

    def now(self) -> int:
        """Milliseconds since 1970."""
        return time.time_ns() // 1_000_000

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
