"""The garbage collector's setting, which every process of this program makes at its start."""

import atexit
import gc


def collect_rarely() -> None:
    """Spare most collections. At Python's threshold of 700 they walk the graph and the caches again and again."""
    gc.set_threshold(50_000, 20)
    atexit.register(gc.freeze)  # or Python takes the whole graph apart before it exits
