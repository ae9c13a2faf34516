"""Finds the keys in calls such as `aes_encrypt(a, unhex('…'))`, by reading the call token by token.

It needs no parser, so it also works on SQL that is cut off, in a quoted name, or inside JSON strings.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

MASK = "***"
# As a word processor or an input method types them. The surrogates are their undecoded bytes in Windows-1252 and GBK.
TYPOGRAPHIC_SINGLE = r"(?:[\u2018-\u201b\uff07\udc91\udc92]|\udca1[\udcae\udcaf])"
TYPOGRAPHIC_DOUBLE = r"(?:[\u201c-\u201f\xab\xbb\uff02\udc93\udc94]|\udca1[\udcb0\udcb1])"
_COMMA = r"(?:[,\uff0c]|\udca3\udcac)"
_WIDE_BRACKET = r"(?:\uff08|\udca3\udca8)"

_FLAGS = re.IGNORECASE | re.ASCII | re.DOTALL | re.VERBOSE
_GAP = r"(?:\s++|\\++[nrt]|/\*.{0,200}?\*/|--[^\n]{0,200}+\n){0,200}+"
_CALL = rf"(?:(?P<cipher>(?:aes|sm4)_(?:en|de)crypt)|(?<![\w.])password)`?{_GAP}(?:\((?!%)|(?<=crypt){_WIDE_BRACKET})"
_MENTION = re.compile(r"(?:aes|sm4)_(?:en|de)crypt|password", _FLAGS)
_FIRST_CALL = re.compile(_CALL, _FLAGS)
# The first two forms of a string are how one looks inside another string.
_TOKEN = re.compile(
    rf"""(?P<call>{_CALL})
      | (?P<comment>/\*(?P<block>.*?)\*/ | (?:--|\#)(?P<line>[^\r\n]*+))
      | (?P<string>(?P<hex>x(?=\\?['"]))? (?:
            \\(?P<mark>['"]) (?P<escaped>(?:[^'"\\]|\\[^'"])*+) \\(?P=mark)
          | '' (?P<doubled>[^\s,()'\]|][^']*+) ''
          | ' (?P<single>(?:[^'\\]++|\\.|'')*+) '
          | " (?P<double>(?:[^"\\]++|\\.|"")*+) "
          | \$\$ (?P<dollars>.*?) \$\$ ))
      | `(?P<name>[^`]*+)`
      | (?P<word>\d*+[a-z_][\w$]*+(?<!\de)) | (?P<number>\d[\w.]*+)
      | (?P<open>[(\[{{]) | (?P<close>[)\]}}]) | (?P<comma>{_COMMA})
      | (?P<broken>['"`\\] | /\* | \$\$ | \|Digest= | {TYPOGRAPHIC_SINGLE} | {TYPOGRAPHIC_DOUBLE})""",
    _FLAGS,
)
_FIRST_COMMA = re.compile(_COMMA)
_CONTENTS = ("block", "line", "escaped", "doubled", "single", "double", "dollars")
_HEX_NUMBER = re.compile(r"0x[\da-f]++|\d++e\d++", _FLAGS)
_END_OF_SQL = re.compile(r'\|Digest= | ",\s*+"digest"\s*+: | \Z', _FLAGS)
_JSON_STRING = re.compile(
    r'":\s*+" ((?:[^"\\]++|\\.)*+) (?= "\s*+ (?: ,\s*+"[^"\\]*+(?:"\s*+:|"?\Z) | [}\]] | ,?\s*+\Z) | \\?\Z)', _FLAGS
)
_JSON_ESCAPE = re.compile(r'\\(?:u([\dA-Fa-f]{4})|(["\\/bfnrt]))')
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_MAX_DEPTH = 10


class Replacement(NamedTuple):
    start: int
    end: int
    text: str = MASK


@dataclass(slots=True)
class _Bracket:
    is_secret: bool
    has_key_next: bool = False


def without_secret_arguments(text: str) -> str:
    """Strings and comments in a secret argument become `***`, and numbers 0. Names stay, for their lineage."""
    kept, copied = [], 0
    for start, end, replacement in _in_text(text, 0):
        kept += [text[copied:start], replacement]
        copied = end
    return "".join(kept) + text[copied:]


def _in_text(text: str, depth: int) -> Iterator[Replacement]:
    """Yield the replacements in order. SQL in a JSON string is read as it was before it was escaped."""
    start = 0
    for found in _JSON_STRING.finditer(text) if depth < _MAX_DEPTH else ():
        if _MENTION.search(found[1]):
            yield from _in_sql(text, start, found.start(1), depth)
            yield from _in_json_string(found[1], found.start(1), depth + 1)
            start = found.end(1)
    yield from _in_sql(text, start, len(text), depth)


def _in_json_string(escaped: str, offset: int, depth: int) -> Iterator[Replacement]:
    places: list[int] = []
    dropped = [0]

    def unescaped(escape: re.Match[str]) -> str:
        places.append(escape.start() - dropped[-1])
        dropped.append(dropped[-1] + len(escape[0]) - 1)
        return chr(int(escape[1], 16)) if escape[1] else _ESCAPED.get(escape[2], escape[2])

    for start, end, text in _in_text(_JSON_ESCAPE.sub(unescaped, escaped), depth):
        start, end = (offset + place + dropped[bisect_left(places, place)] for place in (start, end))
        yield Replacement(start, end, text)


def _in_sql(text: str, start: int, end: int, depth: int) -> Iterator[Replacement]:
    while call := _FIRST_CALL.search(text, start, end):
        replacements, start = _in_call(text, call, end, depth)
        yield from replacements


def _in_call(text: str, call: re.Match[str], end: int, depth: int) -> tuple[list[Replacement], int]:
    """What to replace in one call and the calls inside it, and where it ends."""
    replacements: list[Replacement] = []
    brackets: list[_Bracket] = []
    for token in _TOKEN.finditer(text, call.start(), end):
        kind, is_secret = token.lastgroup, bool(brackets) and brackets[-1].is_secret
        if kind == "broken":
            break
        if kind == "call":
            brackets.append(_Bracket(is_secret or not token["cipher"], has_key_next=True))
        elif kind == "open":
            brackets.append(_Bracket(is_secret))
        elif kind == "comma":
            brackets[-1].is_secret |= brackets[-1].has_key_next
        elif kind == "close":
            brackets.pop()
            if not brackets:
                return replacements, token.end()
        elif is_secret and (kind == "number" or _HEX_NUMBER.fullmatch(token[0])):
            replacements.append(Replacement(*token.span(), "0"))
        elif is_secret and kind in ("string", "comment"):
            if token["hex"]:
                replacements.append(Replacement(*token.span("hex"), ""))
            replacements.append(Replacement(*token.span(next(name for name in _CONTENTS if token[name] is not None))))
        elif kind in ("name", "string", "comment") and depth < _MAX_DEPTH:
            replacements += _in_sql(text, token.start() + 1, token.end() - 1, depth + 1)
    return _rest_of(text, call, end)


def _rest_of(text: str, call: re.Match[str], end: int) -> tuple[list[Replacement], int]:
    """Mask all that could be an argument: in an unclosed call, or with typographic quotes, a key may be anywhere."""
    end = found.start() if (found := _END_OF_SQL.search(text, call.end(), end)) else end
    before = _FIRST_COMMA.search(text, call.end(), end) if call["cipher"] else call
    return [Replacement(before.end(), end)] if before and before.end() < end else [], end
