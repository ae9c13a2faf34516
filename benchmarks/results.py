"""One row of the benchmark's table."""

from typing import NamedTuple


class Result(NamedTuple):
    work: str
    ours: float
    peer: float
    unit: str
    ratio: float
    target: str
    met: bool


def speed_up(work: str, ours: float, peer: float, least: float) -> Result:
    """Compare two times in seconds."""
    return Result(work, ours, peer, "s", peer / ours, f"at least {least} times as fast", peer >= least * ours)
