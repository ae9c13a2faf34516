"""SQL text in, lineage out. `analyze` is the only public name."""

from lineage_core.analysis import analyze

__all__ = ["analyze"]
