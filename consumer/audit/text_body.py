"""The `|Name=value` body, in which nothing is escaped."""

import re
from collections.abc import Callable
from operator import itemgetter

from consumer.audit.records import Fields, field_name

_STMT = re.compile(r"\|stmt=", re.IGNORECASE)
# Greedy, since the SQL may hold a look-alike and the real one comes last.
_UP_TO_LAST_DIGEST = re.compile(r"(.*)\|digest=(?:[0-9a-f]{32})?(?=\|\w++=|\|?\w*+[ \t]*+$)", re.I | re.S | re.M)
_NAMED_FIELDS = re.compile(r"(?:\|[A-Za-z][A-Za-z0-9]{0,60}+=[^|]*+){0,100}+").fullmatch
_NAMES = re.compile(r"\|(\w++)=").findall
_READ = Fields.__struct_fields__
_LAYOUTS_KEPT = 16

_Values = tuple[str | None, ...]
_Tail = tuple[re.Pattern[str], Callable[[_Values], _Values]]
"""The fields after the SQL, and what puts None, the SQL and the groups of head and tail into the order of `Fields`."""

_layouts: dict[re.Pattern[str], tuple[_Tail, ...]] = {}
"""The orders of fields that have been met, by those before the SQL. A log has few, and a match beats a split."""


def read_text_body(text: str, start: int = 0) -> tuple[Fields, bool, str]:
    """Split what stands before and after the SQL on pipes. Without `stmt`, the record was cut before the SQL.

    Returns the fields, whether the SQL lost its end, and the lines after the record's last.
    """
    end = text.rfind("|Digest=")
    for before, tails in _layouts.items():
        if (head := before.match(text, start)) and end >= (first := head.end()) and text.find("\n", end) < 0:
            for after, in_order in tails:
                if last := after.fullmatch(text, end):
                    values = (None, text[first:end]) + head.groups() + last.groups()  # noqa: RUF005 - it is faster
                    return Fields(*in_order(values)), False, ""
    stmt = _STMT.search(text, start)
    if stmt is None:
        return Fields.of(_pairs(text[start:])), True, ""
    fields = _pairs(text[start : stmt.start()])
    if whole := _UP_TO_LAST_DIGEST.match(text, stmt.end()):
        tail, _, rest = text[whole.end() :].partition("\n")
        more = _pairs(tail)
        if "state" not in more:  # else this was a look-alike, and the real end is lost
            if "digest" not in more:
                _learn(text[start : stmt.start()], tail)
            return Fields.of(more | fields | {"stmt": whole[1]}), False, rest
    return Fields.of(fields | {"stmt": text[stmt.end() :]}), True, ""


def _learn(head: str, tail: str) -> None:
    global _layouts  # replaced whole, since another thread may be matching
    if not (_NAMED_FIELDS(head) and _NAMED_FIELDS(tail)):
        return
    names = ["", "stmt"]
    before = re.compile(_pattern(head, names) + r"\|Stmt=")
    after = re.compile(r"\|Digest=(?:[0-9a-f]{32})?+" + _pattern(tail, names))
    in_order = itemgetter(*(names.index(name) if name in names else 0 for name in _READ))
    tails = [known for known in _layouts.get(before, ()) if known[0] != after][1 - _LAYOUTS_KEPT :]
    _layouts = dict(list(_layouts.items())[1 - _LAYOUTS_KEPT :]) | {before: (*tails, (after, in_order))}


def _pattern(text: str, names: list[str]) -> str:
    """Write a pattern for fields in this order, and add the name of each of its groups to `names`."""
    pattern = ""
    for written in _NAMES(text):
        name = field_name(written)
        is_read = name in _READ and name not in names
        pattern += rf"\|{written}=" + (r"(?!\s)([^|]*+)(?<!\s)" if is_read else "[^|]*+")
        names += [name] * is_read
    return pattern


def _pairs(text: str) -> dict[str, str]:
    """Split fields by name. The first of a name wins: a later one is inside some free text."""
    parts = (part.partition("=") for part in reversed(text.split("|")))
    return {field_name(name): value.strip() for name, equals, value in parts if equals}
