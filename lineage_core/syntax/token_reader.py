"""A cursor over the tokens of a clause that the grammar skips loosely."""

import re

from lineage_core.syntax.errors import Malformed
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.source import Source, plain

_OPENING = ("(", "[", "{")
_CLOSING = (")", "]", "}")
_VALUES = (Sql.STRING, Sql.NUMBER, Sql.PARAMETER, Sql.REDACTED)


class TokenReader:
    def __init__(self, source: Source, tokens: range) -> None:
        self._source = source
        self.index, self._stop = tokens.start, tokens.stop

    def word(self, ahead: int = 0) -> str:
        """Return a token in lower case without taking it. Past the end it is empty."""
        index = self.index + ahead
        return self._source.texts[index].lower() if index < self._stop else ""

    def kind(self) -> int | None:
        return self._source.types[self.index] if self.index < self._stop else None

    def take(self) -> str:
        word = self.word()
        self.index += bool(word)
        return word

    def takes(self, *words: str) -> bool:
        """Take the words if they come next, and say whether they did."""
        are_next = all(self.word(ahead) == word for ahead, word in enumerate(words))
        self.index += len(words) * are_next
        return are_next

    def skip_rest(self) -> None:
        self.index = self._stop

    def expect(self, *words: str) -> None:
        if not self.takes(*words):
            raise Malformed(self.index)

    def expect_end(self, *allowed: str) -> None:
        """Make sure that only these phrases are left, each with any brackets after it. `_` stands for any one token."""
        self.items()
        while self.word():
            phrases = (phrase.split() for phrase in allowed)
            fitting = [words for words in phrases if all(one in ("_", self.word(n)) for n, one in enumerate(words))]
            if not fitting or not self.word(len(fitting[0]) - 1):
                raise Malformed(self.index)
            self.index += len(fitting[0])
            self.items()

    def name(self) -> str:
        """Take a name, in lower case."""
        if not re.match(r"[\w$`]", self.word()) and self.kind() != Sql.STRING:
            raise Malformed(self.index)
        self.index += 1
        is_text = self._source.types[self.index - 1] == Sql.STRING
        return (
            (self._source.comment(self.index - 1) or "") if is_text else plain(self._source.texts[self.index - 1])
        ).lower()

    def is_at_value(self) -> bool:
        return self.kind() in _VALUES or self.word() in ("-", "+")

    def value(self) -> str | None:
        """Take a literal and return what it holds, which stays out of the skeleton if it is a string."""
        sign = "-" * self.takes("-")
        self.takes("+")
        index, kind = self.index, self.kind()
        self.take()
        text = self._source.literal(index) if kind == Sql.NUMBER else self._source.comment(index)
        return None if text is None else sign + text

    def term(self) -> "TokenReader":
        """Take a word with any brackets after it."""
        start = self.index
        self.take()
        self.items()
        return TokenReader(self._source, range(start, self.index))

    def items(self) -> list["TokenReader"]:
        """Take a list in brackets, if one comes next."""
        if self.word() not in _OPENING:
            return []
        items, depth, start = [], 0, self.index + 1
        while word := self.take():
            depth += (word in _OPENING) - (word in _CLOSING)
            if depth == 0 or (depth == 1 and word == ","):
                if start < self.index - 1:
                    items.append(TokenReader(self._source, range(start, self.index - 1)))
                start = self.index
            if depth == 0:
                break
        return items

    def names(self) -> tuple[str, ...]:
        """Take a list of names in brackets."""
        items = self.items()
        names = tuple(item.name() for item in items)
        for item in items:
            item.expect_end("asc", "desc", "nulls _")
        if not names:
            raise Malformed(self.index)
        return names
