"""Words for people. Names come from other people's SQL, so they must never act on a terminal."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from lineage_core.model.options import DAY, HOUR

# Beyond ASCII's controls: DEL and C1, line separators, the marks that reorder text, and what UTF-8 cannot encode.
_UNSAFE = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_JSON = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_TEXT = re.compile(f"[\x00-\x1f{_UNSAFE}]")
_TIME_EXAMPLES = "a date, time and zone, such as 2026-02-08T01:30Z or 2026-02-08T09:30+08:00"
_UNITS = {"m": 60_000, "h": HOUR, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}


def printable(text: str) -> str:
    """Return the text as one line, with each control character spelt out as Python would: `\\n`, `\\x1b`."""
    return _UNSAFE_IN_TEXT.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def printable_json(value: object, indent: int | None = None) -> str:
    """Return JSON in which Chinese stays readable, and controls are escapes that parse back to the same text."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(counts: Mapping[str, int]) -> str:
    """Join counts, as in `2 jobs and 1 reader`. Nouns with a count of 0 are left out."""
    *first, last = [counted(number, noun) for noun, number in counts.items() if number] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def short_name(node: str) -> str:
    return node.removeprefix("default_catalog.")


def short_time(time: str) -> str:
    """Shorten an ISO 8601 time in UTC to the minute."""
    return f"{time[:10]}T{time[11:16]}Z"


def duration(text: str) -> int:
    """Return the milliseconds in `36h`, `90d`, `26w` or `2y`. Raises ValueError."""
    match = re.fullmatch(r"(\d{1,6}) ?(min|minutes?|h|hours?|d|days?|w|weeks?|y|years?)", text.strip().lower())
    if match is None:
        raise ValueError("give a number and a unit (min, h, d, w or y), such as 90d")
    return int(match[1]) * _UNITS[match[2][0]]


def moment(text: str, now: int) -> int:
    """Return the milliseconds since 1970 of a time with its zone, or of an age before `now`. Raises ValueError."""
    with suppress(ValueError):
        return max(now - duration(text), 0)
    try:
        time = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise ValueError(f"give {_TIME_EXAMPLES}, or an age such as 36h") from None
    if time.tzinfo is None:
        raise ValueError(f"{printable(text)} is ambiguous without a time zone; give {_TIME_EXAMPLES}")
    if not 1970 < time.year < 9999:
        raise ValueError("the year must be from 1971 to 9998")
    return round(time.timestamp() * 1000)


def spoken(milliseconds: int) -> str:
    """Word a length of time in the largest unit that it nearly fills twice, or almost exactly once."""
    for unit, noun in (("d", "day"), ("h", "hour"), ("m", "minute")):
        units = milliseconds / _UNITS[unit]
        if units >= 1.9 or 0.95 <= units <= 1.05:
            return counted(round(units), noun)
    return counted(round(milliseconds / 1000), "second")
