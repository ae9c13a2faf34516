"""PREPARE, EXECUTE and DEALLOCATE. The record of an EXECUTE holds only the name, so its query must be remembered."""

import re
from typing import NamedTuple

from lineage_core.syntax.literals import unquoted

_GAP = r"(?:\s++|--[^\r\n]*+|/\*(?>.*?\*/))*+"
_NAME = r"(?:[\w$]++|`[^`]++`)"
_COMMAND = re.compile(
    rf"""{_GAP} (?: prepare\b {_GAP} (?P<prepare>{_NAME}) {_GAP} from\b \s*+ (?P<sql>.+)
                  | execute\b {_GAP} (?P<execute>{_NAME}) {_GAP} (?: using\b.* | [;\s]*+ )
                  | (?:deallocate|drop)\b {_GAP} prepare\b {_GAP} (?P<deallocate>{_NAME}) {_GAP} [;\s]*+ )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_STRING = re.compile(r"""(?:'(?:[^'\\]++|\\.)*+')++|(?:"(?:[^"\\]++|\\.)*+")++""", re.DOTALL)


class Prepare(NamedTuple):
    name: str
    sql: str


class Execute(NamedTuple):
    name: str


class Deallocate(NamedTuple):
    name: str


def prepared(sql: str) -> Prepare | Execute | Deallocate | None:
    """Read one PREPARE, EXECUTE or DEALLOCATE. `EXECUTE AS` is none of these."""
    found = _COMMAND.fullmatch(sql)
    if found is None:
        return None
    if found["execute"]:
        return Execute(found["execute"].strip("`"))
    if found["deallocate"]:
        return Deallocate(found["deallocate"].strip("`"))
    string = _STRING.match(found["sql"])
    return Prepare(found["prepare"].strip("`"), unquoted(string[0]) if string else found["sql"].rstrip("; \t\r\n"))
