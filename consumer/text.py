"""Names come from other people's SQL, so they must never act on a terminal."""

import json
import re

# Beyond ASCII's controls: DEL and C1, line separators, the marks that reorder text, and what UTF-8 cannot encode.
_UNSAFE = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_JSON = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_TEXT = re.compile(f"[\x00-\x1f{_UNSAFE}]")


def printable(text: str) -> str:
    """One line, with each control character spelt out as Python would: `\\n`, `\\x1b`."""
    return _UNSAFE_IN_TEXT.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def printable_json(value: object, indent: int | None = None) -> str:
    """Chinese stays readable; controls become escapes that parse back to the same text."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
