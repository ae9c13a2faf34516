"""Order within a partition."""

_SLACK = 2000


class PartitionClock:
    """A time under two seconds before its predecessor's counts as after it, since some formats give whole seconds.

    Give it the times of events only. Records that are skipped must not move it, or a filter would change the answer.
    """

    def __init__(self, newest: int = 0) -> None:
        self.newest = newest
        """Enough to carry on with after a restart."""
        self._previous = newest

    def place(self, time: int) -> int:
        # One late straggler must not separate the two records around it, so the newest time counts as well.
        for earlier in (self.newest, self._previous):
            if 0 < earlier - time < _SLACK:
                time = earlier
                break
        self._previous = time
        self.newest = max(self.newest, time)
        return time
