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
