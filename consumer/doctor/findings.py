"""What a check says."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warning", "failed"]
    """`failed` means that no lineage can flow, or that lineage is being lost. A `warning` is a risk or a gap."""
    text: str
    fix: str = ""
    """Empty when all is well, or when the text is another module's error, which names its own fix."""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, fix: str) -> Finding:
    return Finding("warning", text, fix)


def failed(text: str, fix: str) -> Finding:
    return Finding("failed", text, fix)
