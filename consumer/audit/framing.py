"""Finds where each record starts in a run of lines, given that SQL spans lines and may quote a log."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from consumer.audit.logged_sql import is_well_formed
from consumer.audit.text_body import read_text_body

_TIME = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d(?::?\d\d)?)?"
_CONSOLE = r"(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL) ++\([^\n]{0,300}?\) \[[^\]\n]{0,300}+\]"
# Logstash, container runtimes and grep put a prefix of their own before StarRocks'.
PREFIX = re.compile(
    rf"(?!--|/\*)[^\n|{{'\"]{{0,300}}?(?P<time>{_TIME}) ++(?:\[(?P<module>\w++)\](?= *+[|{{])|{_CONSOLE}) *+",
    re.IGNORECASE,
)
BARE_BODY = re.compile(r"\|(?:timestamp|client)=", re.IGNORECASE)
JSON_START = re.compile(r'[\[\s]*+\{\s*+(?:["}]|\Z)|[\[\]\s]++\Z')
PREFIX_OF_JSON = re.compile(r'\d{4}-\d\d-\d\dT\S++ \S++ (?:F )?(?=\[?\{")')
_JSON_LINE = re.compile(r'(?:\[ ?|[ \t]{0,2})\{ ?(?:"|$)|\[$')
_ROW = re.compile(r'\[?\{"(?:query)?id": ?"', re.IGNORECASE)
_LAST_ROW_ENDS = re.compile(r'"digest": ?"\w*+"[^{}]*+\}[\],\s]*+\Z', re.IGNORECASE)
_AUDIT_KEY = re.compile(r'"(?:stmt|message|log|@?timestamp)" ?:', re.IGNORECASE)
_LOOK_AHEAD = 20


class Frame(NamedTuple):
    line: int
    text: str


def frames(lines: Iterable[str]) -> Iterator[Frame]:
    """Each record with the lines that follow it up to the next. The lines come without their ends."""
    source = _split_at_starts(lines)
    ahead: deque[Frame] = deque()
    while frame := ahead.popleft() if ahead else next(source, None):
        if _is_open(frame.text):
            ahead.extend(islice(source, _LOOK_AHEAD - len(ahead)))
            if count := _count_quoted(frame.text, [later.text for later in ahead]):
                frame = Frame(frame.line, "\n".join([frame.text, *(ahead.popleft().text for _ in range(count))]))
        yield frame


def starts_record(line: str) -> bool:
    return bool(PREFIX.match(line) or _JSON_LINE.match(line) or BARE_BODY.match(line) or PREFIX_OF_JSON.match(line))


def _split_at_starts(lines: Iterable[str]) -> Iterator[Frame]:
    first, held, in_rows, in_sql = 0, list[str](), False, False
    for number, line in enumerate(lines, 1):
        line = line.lstrip("\ufeff\0")  # left by joining files, and by truncating one in place
        # AuditLoader's SQL is not escaped, so until a row has ended only another row starts a record.
        if held and (_ROW.match(line) if in_rows else starts_record(line) and not (in_sql and _is_data(line))):
            yield Frame(first, "\n".join(held))
            held = []
        if not held:
            first, in_rows = number, _ROW.match(line) is not None
            in_sql = "|Stmt=" in line and not JSON_START.match(line) and not PREFIX_OF_JSON.match(line)
        in_sql = in_sql and "|Digest=" not in line
        if held or line.strip():
            held.append(line)
        in_rows = in_rows and _LAST_ROW_ENDS.search(line[-2000:]) is None
    if held:
        yield Frame(first, "\n".join(held))


def _is_data(line: str) -> bool:
    """JSON that a statement may hold, as against JSON that holds a record or a shipper's line."""
    return bool(_JSON_LINE.match(line)) and not _AUDIT_KEY.search(line)


def _sql_of(text: str) -> tuple[str, bool] | None:
    """The SQL of a text record, and whether its end is there."""
    prefix = PREFIX.match(text)
    start = prefix.end() if prefix else 0
    if not text.startswith("|", start):
        return None
    body = read_text_body(text[start:])
    return (str(body.fields["stmt"]), not body.cut) if "stmt" in body.fields else None


def _is_open(text: str) -> bool:
    """Whether it stops inside a string or a comment, where anything may stand."""
    found = None if "|Digest=" in text else _sql_of(text)
    return found is not None and not found[1] and not is_well_formed(found[0])


def _count_quoted(text: str, later: list[str]) -> int:
    """How many of the next frames are really part of this one's SQL. None are, if it was simply cut off."""
    for count, last in enumerate(later, 1):
        if not _is_whole(last) and _is_whole("\n".join([text, *later[:count]])):
            return count
    return 0


def _is_whole(text: str) -> bool:
    found = _sql_of(text)
    return found is not None and found[1] and is_well_formed(found[0])
