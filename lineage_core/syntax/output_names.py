"""The name StarRocks gives an output that has no alias: its expression printed anew, as in `a + (b * 2)`."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from lineage_core.model.credentials import redact
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.literals import quoted, unquoted
from lineage_core.syntax.runtime import Context
from lineage_core.syntax.source import Source, plain

MAX_NAME_TOKENS = 1024  # StarRocks refuses a column name of more characters than this

_LITERAL = re.compile(r"'(?:[^'\\]|\\.)*'|(?<![\w.])[0-9]+(?:\.[0-9]+)?(?!\w)")
_PRINTED = re.compile(r"[(\[{' ]|^-|^[0-9.]+$")
_TAKES_A_KEY = re.compile(r"(?:aes|sm4)_(?:en|de)crypt", re.IGNORECASE)
_LOOSEST_FIRST = ("or", "and", "= <=> != < <= > >= is", "", "bitshiftleft bitshiftright bitshiftrightlogical")
_BINDING = {
    operator: level
    for level, operators in enumerate((*_LOOSEST_FIRST, "|", "&", "+ -", "* / % div", "^", "->"))
    for operator in operators.split()
}
_PREDICATE = _LOOSEST_FIRST.index("")
_SPELLINGS = {"<>": "!=", "&&": "and", "||": "or", "mod": "%"}
_SPACED_BEFORE_BRACKET = frozenset({"over", "filter", "exists", "in", "not", "when", "then", "else", "by", ","})


def possibly_printed(texts: Iterable[str]) -> set[str]:
    """The backquoted names that could refer to a printed one, such as `sum(a)`, with their literals masked."""
    names = [text[1:-1].lower() for text in texts if text[0] == "`" and not text[1:-1].isidentifier()]
    return {_LITERAL.sub("?", name) for name in names if _PRINTED.search(name)}


class _Printed(NamedTuple):
    text: str
    is_plain: bool
    """A column or a literal."""

    def as_operand(self) -> str:
        return self.text if self.is_plain else f"({self.text})"


class Printer:
    def __init__(self, source: Source, expressions: Mapping[int, Context], *, exact: bool) -> None:
        """Unless `exact`, literals are masked."""
        self._source = source
        self._expressions = expressions
        self._exact = exact

    def name(self, expression: Context) -> str | None:
        if expression.stop - expression.start > MAX_NAME_TOKENS:
            return None
        if any(map(_TAKES_A_KEY.match, self._source.texts[expression.start : expression.stop])):
            self._exact = False
        return plain(redact(self._expression(expression).text).lower())

    def _expression(self, context: Context) -> _Printed:
        operands = [self._operand(context.operands[0])]
        pending: list[tuple[int, str]] = []

        def combine(down_to: int) -> None:
            while pending and pending[-1][0] >= down_to:
                (_, operator), right, left = pending.pop(), operands.pop(), operands.pop()
                operands.append(_Printed(_infix(left, operator, right), is_plain=False))

        for index, operand in zip(context.operators, context.operands[1:], strict=True):
            operator = self._source.texts[index].lower()
            operator = _SPELLINGS.get(operator, operator)
            level = _BINDING.get(operator, _PREDICATE)
            if operator == "and":
                combine(_PREDICATE + 1)
                if pending and pending[-1][1].endswith("between"):
                    level = _PREDICATE
            combine(level)
            is_negated = level == _PREDICATE and self._source.types[index - 1] == Sql.NOT
            pending.append(
                (level, "…and" if operator == "and" and level == _PREDICATE else "not " * is_negated + operator)
            )
            operands.append(self._operand(operand, is_list=operator == "in"))
        combine(0)
        return operands[0]

    def _operand(self, context: Context, *, is_list: bool = False) -> _Printed:
        group = context.parentheses
        if group is not None and len(group.values) == 1 and not (is_list or context.prefixes or context.suffixes):
            return self._expression(group.values[0])
        words: list[str] = []
        index = context.start
        while index < context.stop:
            inner = self._expressions.get(index) if index > context.start else None
            word = self._token(index) if inner is None else self._expression(inner).text
            if words and _is_spaced(words[-1], word, is_bracket=inner is None):
                words.append(" ")
            words.append(word)
            index = index + 1 if inner is None else inner.stop
        is_column = context.word is not None and all(suffix.arguments is None for suffix in context.suffixes)
        return _Printed("".join(words), is_list or context.constant is not None or (is_column and not context.prefixes))

    def _token(self, index: int) -> str:
        kind = self._source.types[index]
        if kind not in (Sql.NUMBER, Sql.STRING, Sql.BINARY_STRING):
            return self._source.texts[index].replace("`", "").lower()
        literal = self._source.literal(index) if self._exact else None
        if literal is None:
            return "?"
        return literal if kind == Sql.NUMBER else quoted(unquoted(literal))


def _infix(left: _Printed, operator: str, right: _Printed) -> str:
    if operator == "…and":
        return f"{left.text} and {right.as_operand()}"
    if operator == "->":
        return f"{left.text}->{right.text}" if right.text[:1] in "'?" else f"{left.text} -> {right.text}"
    return f"{left.as_operand()} {operator} {right.as_operand()}"


def _is_spaced(before: str, word: str, *, is_bracket: bool) -> bool:
    if before in ("(", "[", "{", ".", "-", "~", "<", ":") or (is_bracket and word[:1] in ")]},.<>:"):
        return False
    return not is_bracket or word not in ("(", "[", "{") or before in _SPACED_BEFORE_BRACKET
