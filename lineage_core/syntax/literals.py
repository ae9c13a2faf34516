"""String literals, and the views through which a literal that bears on lineage is read.

A view turns a literal into the plainest one with the same meaning. Two statements with one template whose
literals look alike through the same views have the same tree.
"""

import re
from bisect import bisect
from collections.abc import Callable

from lineage_core.model.credentials import redact
from lineage_core.model.locations import folded_uris

View = Callable[[str], str]

NOT_A_NUMBER = "'x'"
TAKES_A_KEY = re.compile(r"(?:aes|sm4)_(?:en|de)crypt", re.IGNORECASE)

_LITERAL = re.compile(r"'(?:[^'\\]|\\.)*'|(?<![\w.])[0-9]+(?:\.[0-9]+|e0)?(?!\w)|(?<=decimal)[0-9]+")
_NUMBER = re.compile(r"\s*+(?:[-+]?[0-9.]++(?:[eE][-+]?[0-9]++)?\s*+)?")
_LEAST_INTEGERS = (1, 2**7, 2**15, 2**31, 2**63, 2**127)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "0": "\0", "Z": "\x1a", "_": "\\_", "%": "\\%"}


def unquoted(literal: str) -> str:
    quote, body = literal[0], literal[1:-1]
    if "\\" not in body:
        return body.replace(quote * 2, quote)
    return re.sub(rf"\\(.)|{re.escape(quote)}{{2}}", lambda m: _ESCAPES.get(m[1], m[1] or quote), body, flags=re.DOTALL)


def quoted(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def masked_name(name: str) -> str:
    """A column's name that is a printed expression, with `?` for each literal."""
    return _LITERAL.sub("?", name)


def without_secrets(name: str) -> str:
    """Mask the keys and credentials in a name that is a printed expression."""
    return redact(masked_name(name) if TAKES_A_KEY.search(name) else name)


def as_written(literal: str) -> str:
    return literal


def as_zero_or_one(number: str) -> str:
    return "1" if float(number) else "0"


def as_same_type(number: str) -> str:
    """Return the plainest number of the same type: the least that needs such an integer, or as many digits."""
    if number.isdigit():
        return "1" if len(number) < 3 else str(_LEAST_INTEGERS[bisect(_LEAST_INTEGERS, int(number[:100]), 1) - 1])
    mantissa, e, exponent = number.lower().partition("e")
    whole, point, fraction = mantissa.partition(".")
    return ("1" * len(whole.lstrip("0")) or "0") + point + "1" * len(fraction) + e + exponent


def as_number_or_text(string: str) -> str:
    return "'1'" if _NUMBER.fullmatch(string, 1, len(string) - 1) else NOT_A_NUMBER


def as_date_or_time(date_format: str) -> str:
    return "'%H'" if re.search("%[HhIiklSsfTrp]", date_format) else "'%d'"


def order_of_numbers(left: str, right: str) -> str:
    """Return `<`, `=` or `>`. A float could not tell large integers apart."""
    one, other = (int(text) if text.isdigit() and len(text) < 100 else float(text) for text in (left, right))
    return "<" if one < other else ">" if one > other else "="


def equality_of_strings(left: str, right: str) -> str:
    return "=" if unquoted(left) == unquoted(right) else "!="


def as_locations(string: str) -> str:
    return quoted(",".join(folded_uris(unquoted(string))))
