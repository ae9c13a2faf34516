"""Finds where each record starts in a run of lines, given that SQL spans lines and may quote a log."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from math import inf

from consumer.audit.json_arrays import cut_array
from consumer.audit.logged_sql import is_well_formed
from consumer.audit.text_body import read_text_body
from lineage_core.model.record import Record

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
SLICE_CHARACTERS = 256 * 1024


class Frame(Record):
    line: int
    text: str


class RestOfLine(str):
    """A further piece of a line that is too long to read at once."""


def frames(lines: Iterable[str], max_characters: float = inf) -> Iterator[Frame]:
    """Yield each record with the lines that follow it up to the next. The lines come without their ends.

    A large JSON array comes as several. A record that grows past `max_characters` loses its end.
    """
    source = _split_at_starts(lines, max_characters)
    ahead: deque[Frame] = deque()
    while frame := ahead.popleft() if ahead else next(source, None):
        if _is_open(frame.text):
            ahead.extend(islice(source, _LOOK_AHEAD - len(ahead)))
            if count := _count_quoted(frame.text, [later.text for later in ahead]):
                frame = Frame(frame.line, "\n".join([frame.text, *(ahead.popleft().text for _ in range(count))]))
        yield frame


def starts_record(line: str) -> bool:
    if "[" not in line and "{" not in line and not line.startswith("|"):  # as with most lines of SQL
        return False
    return bool(_JSON_LINE.match(line) or PREFIX.match(line) or BARE_BODY.match(line) or PREFIX_OF_JSON.match(line))


def _split_at_starts(lines: Iterable[str], max_characters: float) -> Iterator[Frame]:
    held, in_rows, in_sql, number = _Held(), False, False, 0
    for line in lines:
        if type(line) is not RestOfLine:
            number += 1
            line = line.lstrip("\ufeff\0")  # left by joining files, and by truncating one in place
            # AuditLoader's SQL is not escaped, so until a row has ended only another row starts a record.
            is_start = not held.size or (
                _ROW.match(line) if in_rows else starts_record(line) and not (in_sql and _is_data(line))
            )
            if not is_start:
                held.add("\n")
                held.add(line)
            elif line and not line.isspace():
                if frame := held.release(line):
                    yield frame
                held.line, in_rows = number, _ROW.match(line) is not None
                is_open = "|Digest=" not in line and "|Stmt=" in line
                in_sql = is_open and not JSON_START.match(line) and not PREFIX_OF_JSON.match(line)
            else:
                continue
        else:
            held.add(line)
        in_sql = in_sql and "|Digest=" not in line
        in_rows = in_rows and _LAST_ROW_ENDS.search(line[-2000:]) is None
        if held.size > held.next_check:
            yield from held.shrink(max_characters)
    if frame := held.release():
        yield frame


class _Held:
    """The text of the frame being read."""

    def __init__(self) -> None:
        self.line = 0
        self._parts: list[str] = []
        self._restart("")

    def add(self, text: str) -> None:
        if not self._is_dropping:
            self._parts.append(text)
            self.size += len(text)

    def release(self, next_start: str = "") -> Frame | None:
        frame = Frame(self.line, "".join(self._parts)) if self._parts else None
        self._parts, self.size = [next_start], len(next_start)
        self.next_check, self._is_dropping = SLICE_CHARACTERS, False
        return frame

    def shrink(self, max_characters: float) -> Iterator[Frame]:
        """Give up what need not be held: the whole rows of an array, or lines that belong to no record."""
        text = "".join(self._parts)
        if cut := cut_array(text):
            yield Frame(self.line, cut[0])
            self.line += cut[0].count("\n")
            self._restart(cut[1])
        elif len(text) > max_characters or _ends_outside_a_record(text):
            yield Frame(self.line, text)
            self._parts, self.size, self._is_dropping = [], 1, True
        else:
            self._restart(text)

    def _restart(self, text: str) -> None:
        self._parts = [text] if text else []
        self.size = len(text)
        self.next_check = max(SLICE_CHARACTERS, 2 * len(text))
        self._is_dropping = False
        """The frame has been given out, and what is left of it adds nothing."""


def _ends_outside_a_record(text: str) -> bool:
    if starts_record(text.partition("\n")[0]):
        return _is_whole(text) and "\n" in text[text.rfind("|Digest=") :]
    return not JSON_START.match(text)


def _is_data(line: str) -> bool:
    """Return whether it is JSON that a statement may hold, as against a record or a shipper's line."""
    return bool(_JSON_LINE.match(line)) and not _AUDIT_KEY.search(line)


def _sql_of(text: str) -> tuple[str, bool] | None:
    """Return the SQL of a text record, and whether its end is there."""
    prefix = PREFIX.match(text)
    start = prefix.end() if prefix else 0
    if not text.startswith("|", start):
        return None
    fields, is_cut, _ = read_text_body(text, start)
    return None if fields.stmt is None else (fields.stmt, not is_cut)


def _is_open(text: str) -> bool:
    """Return whether it stops inside a string or a comment, where anything may stand."""
    found = None if "|Digest=" in text else _sql_of(text)
    return found is not None and not found[1] and not is_well_formed(found[0])


def _count_quoted(text: str, later: list[str]) -> int:
    """Count the next frames that are really part of this one's SQL. None are, if it was simply cut off."""
    for count, last in enumerate(later, 1):
        if not _is_whole(last) and _is_whole("\n".join([text, *later[:count]])):
            return count
    return 0


def _is_whole(text: str) -> bool:
    found = _sql_of(text)
    return found is not None and found[1] and is_well_formed(found[0])
