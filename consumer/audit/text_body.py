"""The `|Name=value` body, in which nothing is escaped."""

import re
from typing import NamedTuple

from consumer.audit.records import field_name

_STMT = re.compile(r"\|stmt=", re.IGNORECASE)
# Greedy, since the SQL may hold a look-alike and the real one comes last.
_UP_TO_LAST_DIGEST = re.compile(r"(.*)\|digest=(?:[0-9a-f]{32})?(?=\|\w++=|\|?\w*+[ \t]*+$)", re.I | re.S | re.M)


class TextBody(NamedTuple):
    fields: dict[str, object]
    cut: bool
    rest: str = ""
    """The lines after its last."""


def read_text_body(text: str) -> TextBody:
    """Only what stands before and after the SQL is split on pipes. Without `stmt`, it was cut before the SQL."""
    stmt = _STMT.search(text)
    if stmt is None:
        return TextBody(_pairs(text), cut=True)
    fields = _pairs(text[: stmt.start()])
    if whole := _UP_TO_LAST_DIGEST.match(text, stmt.end()):
        tail, _, rest = text[whole.end() :].partition("\n")
        more = _pairs(tail)
        if "state" not in more:  # else this was a look-alike, and the real end is lost
            return TextBody(more | fields | {"stmt": whole[1]}, cut=False, rest=rest)
    return TextBody(fields | {"stmt": text[stmt.end() :]}, cut=True)


def _pairs(text: str) -> dict[str, object]:
    """The first of a name wins: a later one is inside some free text."""
    parts = (part.partition("=") for part in reversed(text.split("|")))
    return {field_name(name): value.strip() for name, equals, value in parts if equals}
