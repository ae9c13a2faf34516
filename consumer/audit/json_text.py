"""JSON as it arrives: several values in a row, a slice of an array, AuditLoader's unescaped SQL, or cut off."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*+")
_STMT = re.compile(r'"stmt"\s*+:\s*+"', re.IGNORECASE)
_ROW_END = re.compile(
    r'"\s*+,\s*+"digest"\s*+:\s*+"\w*+"(?:[^{}"]++|"(?!digest"))*+\}'
    r'(?=[\s\]]*+,?\s*+\Z|[\s,\[\]]++\{\s*+"\w*id"\s*+:)',
    re.IGNORECASE,
)
_MEMBER = re.compile(r'"([\w@.]++)"\s*+:\s*+(?:"((?:[^"\\]++|\\u\w{4}|\\[^u])*+)|([\w.-]++))')
_DECODER = json.JSONDecoder()


class Remains(dict[str, Any]):
    """The plain members that can be made out, at any depth, in JSON that is cut off or broken."""


def read_json(text: str) -> Iterator[object]:
    """Yield each value in the text. The brackets and commas of an array around them are ignored."""
    position = _skip(text, 0)
    # Unescaped SQL that quotes the end of a row can make valid JSON by chance.
    if not 0 < text.count('"stmt":"') < text.count('","digest":"'):
        with suppress(orjson.JSONDecodeError):
            yield orjson.loads(text)
            return
        with suppress(ValueError, RecursionError):
            while position < len(text):
                value, end = _DECODER.raw_decode(text, position)
                yield value
                position = _skip(text, end)
    while (stmt := _STMT.search(text, position)) and (row_end := _ROW_END.search(text, stmt.end())):
        yield _row(text[position : stmt.end()], text[stmt.end() : row_end.start()], row_end[0])
        position = _skip(text, row_end.end())
    if position < len(text):
        yield Remains(_members(text[position:]))


def _skip(text: str, position: int) -> int:
    gap = _BETWEEN_VALUES.match(text, position)
    return gap.end() if gap else position


def _row(head: str, sql: str, tail: str) -> object:
    with suppress(orjson.JSONDecodeError):
        sql = orjson.loads(f'"{sql}"')
    fields = _members(tail.removeprefix('"')) | _members(head)
    return {name: value for name, value in fields.items() if name.lower() != "stmt"} | {"stmt": sql}


def _members(text: str) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for member in _MEMBER.finditer(text):
        members.setdefault(member[1], member[3] or _unescaped(member[2]))
    return members


def _unescaped(content: str) -> str:
    try:
        return str(json.loads(f'"{content}"', strict=False))
    except ValueError:
        return content
