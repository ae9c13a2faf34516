"""The tokens of a template. They equal those of the grammar's lexer, and are made several times faster."""

import re

from lineage_core.syntax.generated.SqlParser import SqlParser
from lineage_core.syntax.script import NUMBER_SLOT, STRING_SLOT, WORD_PART

SPACES = " \t\r\n\u3000"

_REMEMBERED_TOKENS, _REMEMBERED_CHARACTERS = 20_000, 100
_TOKEN = re.compile(
    rf"""[{SPACES}]*+ (?:
        [xX]{STRING_SLOT}
      | [0-9]++ (?: \.[0-9]*+ (?:[eE][+-]?[0-9]++)? | [eE][+-][0-9]++ )
      | [{WORD_PART}]++
      | \. (?: [0-9]++[eE][+-][0-9]++ | [0-9][{WORD_PART}]*+ )
      | (?:`[^`]*+`)++
      | <=> | \*\*\* | \.\.\. | <> | [!<>]= | && | \|\| | [-=]>
      | .
      | \Z
    )""",
    re.VERBOSE | re.DOTALL,
)
_NUMBER = re.compile(r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_FIXED: dict[str, int] = {
    spelling: number
    for number, name in enumerate(SqlParser.literalNames)
    if name.startswith("'")
    for spelling in (name[1:-1].upper(), name[1:-1].lower())
} | {
    NUMBER_SLOT: SqlParser.NUMBER,
    STRING_SLOT: SqlParser.STRING,
    "x" + STRING_SLOT: SqlParser.BINARY_STRING,
    "X" + STRING_SLOT: SqlParser.BINARY_STRING,
}
_IDENTIFIER: int = SqlParser.IDENTIFIER


class _Types(dict[str, int]):
    """The type of each token met lately, since the same names come again and again."""

    def __missing__(self, text: str) -> int:
        kind = _FIXED.get(text) or _type_of(text)
        if len(self) > _REMEMBERED_TOKENS:
            self.clear()
        if len(text) <= _REMEMBERED_CHARACTERS:
            self[text] = kind
        return kind


_TYPES = _Types()


class Tokens:
    def __init__(self, template: str) -> None:
        self.spaced: list[str] = _TOKEN.findall(template)
        """Each with the white space before it."""
        while self.spaced and not self.spaced[-1].lstrip(SPACES):
            self.spaced.pop()
        self.texts = [token.lstrip(SPACES) for token in self.spaced]
        self.types = list(map(_TYPES.__getitem__, self.texts))
        self._lengths: dict[int, int] = {}
        """In the template, of the tokens that have been replaced."""

    def replace(self, index: int, text: str, kind: int) -> None:
        self._lengths.setdefault(index, len(self.spaced[index]))
        self.spaced[index] = self.spaced[index][: -len(self.texts[index])] + text
        self.texts[index], self.types[index] = text, kind

    def offset(self, index: int) -> int:
        """Into the template. Past the last token it is that token's end."""
        shift = sum(length - len(self.spaced[place]) for place, length in self._lengths.items() if place < index)
        return shift + sum(map(len, self.spaced[: index + 1])) - sum(map(len, self.texts[index : index + 1]))


def _type_of(text: str) -> int:
    first = text[0]
    if first.isalpha() or first in "_$" or first > "\x7f":
        return _FIXED.get(text.lower(), _IDENTIFIER) if text.isascii() else _IDENTIFIER
    if first == "`" and len(text) > 1:
        return int(SqlParser.QUOTED_IDENTIFIER)
    if _NUMBER.fullmatch(text):
        return int(SqlParser.NUMBER)
    if first.isdigit():
        return _IDENTIFIER
    return int(SqlParser.DOT_IDENTIFIER if first == "." else SqlParser.UNRECOGNIZED)
