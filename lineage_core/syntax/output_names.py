"""The name StarRocks gives an output that has no alias: its expression printed anew, as in `a + (b * 2)`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import takewhile
from typing import NamedTuple

from lineage_core.model.credentials import redact
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.literals import TAKES_A_KEY, masked_name, quoted, unquoted
from lineage_core.syntax.precedence import BINDING, PREDICATE, SPELLINGS
from lineage_core.syntax.runtime import Context
from lineage_core.syntax.source import Source, plain

MAX_NAME_TOKENS = 1024  # StarRocks refuses a column name of more characters than this

_PRINTED = re.compile(r"[(\[{' ]|^-|^[0-9.]+$")
_TYPE_NAMES = {"string": "varchar(65533)", "text": "varchar(65533)", "integer": "int", "bool": "boolean"}
_ADD_DAYS = frozenset({"date_add", "date_sub", "adddate", "subdate", "days_add", "days_sub"})
_SPACED_BEFORE_BRACKET = frozenset({"over", "filter", "exists", "in", "not", "when", "then", "else", "by", ","})


def possibly_printed(texts: Iterable[str]) -> set[str]:
    """The backquoted names that could refer to a printed one, such as `sum(a)`, with their literals masked."""
    names = [text[1:-1].lower() for text in texts if text[0] == "`" and not text[1:-1].isidentifier()]
    return {masked_name(name) for name in names if _PRINTED.search(name)}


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
        if any(map(TAKES_A_KEY.match, self._source.texts[expression.start : expression.stop])):
            self._exact = False
        return plain(redact(self._expression(expression).text).lower())

    def _expression(self, context: Context, first: int = 0) -> _Printed:
        """The parser leaves operators in a flat list, so they are grouped here. Operands before `first` are skipped."""
        if not first and self._is_lambda(context):
            parameters = self._operand(context.operands[0]).text
            return _Printed(f"{parameters} -> {self._expression(context, 1).text}", is_plain=False)
        operands: list[_Printed] = []
        pending: list[tuple[int, str]] = []

        def combine(down_to: int) -> None:
            while pending and pending[-1][0] >= down_to:
                operator, right = pending.pop()[1], operands.pop()
                text = f"not {right.as_operand()}" if operator == "not" else _infix(operands.pop(), operator, right)
                operands.append(_Printed(text, is_plain=False))

        operator = ""
        for place in range(first, len(context.operands)):
            operand = context.operands[place]
            if place > first:
                index = context.operators[place - 1]
                operator = self._source.texts[index].lower()
                operator = SPELLINGS.get(operator, operator)
                level = BINDING[operator]
                if operator == "and":
                    combine(PREDICATE + 1)
                    if pending and pending[-1][1].endswith("between"):
                        level, operator = PREDICATE, "…and"
                combine(level)
                pending.append((level, "not " * (self._source.types[index - 1] == Sql.NOT) + operator))
            if operator == "is":
                operands.append(_Printed(self._tokens(operand.start, operand.stop), is_plain=True))
                continue
            # NOT binds more loosely than a comparison, although the parser hangs it on the first operand.
            nots = len(list(takewhile(lambda prefix: self._source.types[prefix] == Sql.NOT, operand.prefixes)))
            pending += [(BINDING["not"], "not")] * nots
            operands.append(self._list(operand) if operator == "in" else self._signed(operand, operand.prefixes[nots:]))
        combine(0)
        return operands[0]

    def _is_lambda(self, context: Context) -> bool:
        if not context.operators or self._source.types[context.operators[0]] != Sql.ARROW:
            return False
        return context.operands[1].constant is None or context.operands[0].parentheses is not None

    def _list(self, context: Context) -> _Printed:
        if context.parentheses is None or not context.parentheses.values:
            return self._operand(context)._replace(is_plain=True)
        return _Printed(
            f"({', '.join(self._expression(one).as_operand() for one in context.parentheses.values)})", True
        )

    def _signed(self, context: Context, prefixes: Sequence[int]) -> _Printed:
        value = self._operand(context)
        for sign in (self._source.texts[prefix].lower() for prefix in reversed(prefixes)):
            if sign == "-" and context.constant is not None and value.is_plain:
                value = _Printed(value.text[1:] if value.text[0] == "-" else f"-{value.text}", is_plain=True)
            elif sign != "+":
                value = _Printed({"-": "-1 * ", "~": "~"}.get(sign, "not ") + value.as_operand(), is_plain=False)
        return value

    def _operand(self, context: Context) -> _Printed:
        """Print an operand without its prefixes."""
        suffixes = context.suffixes
        call = next((suffix for suffix in suffixes if suffix.arguments is not None), None)
        if call is not None:
            value, stop = _Printed(self._call(self._source.texts[call.start - 1], call.arguments), False), call.stop
        elif context.word is not None:
            is_column = all(self._source.texts[suffix.start] != "[" for suffix in suffixes)
            return _Printed(self._tokens(context.word.start, context.stop), is_column)
        elif context.constant is not None:
            value, stop = _Printed(self._token(context.constant.stop - 1), is_plain=True), context.constant.stop
        elif context.special is not None:
            value, stop = self._special(context.special), context.special.stop
        else:
            group = context.parentheses
            is_bracketed = len(group.values) == 1 and group.tail.start == group.tail.stop
            value = self._expression(group.values[0]) if is_bracketed else _Printed(self._whole(group), False)
            stop = group.stop
        return value if stop == context.stop else _Printed(value.text + self._tokens(stop, context.stop), False)

    def _special(self, context: Context) -> _Printed:
        first = self._source.types[context.start]
        if isinstance(context, Sql.ReservedCallContext):
            return _Printed(self._call(self._source.texts[context.function], context.arguments), is_plain=False)
        if isinstance(context, Sql.CaseFormContext):
            parts = sorted((*context.conditions, *context.results), key=lambda part: part.start)
            words = [f"{self._token(part.start - 1)} {self._expression(part).as_operand()}" for part in parts]
            return _Printed(f"case {' '.join(words).removeprefix('case ')} end", is_plain=False)
        if first == Sql.CONVERT:
            value = context.values[0]
            return _Printed(self._cast(value, value.stop + 1, context.stop - 1), is_plain=False)
        if first == Sql.MAP:
            texts = [self._expression(value).text for value in context.values]
            return _Printed("map{" + ",".join(map(":".join, zip(texts[::2], texts[1::2], strict=True))) + "}", False)
        return _Printed(self._whole(context), is_plain=first == Sql.INTERVAL)

    def _call(self, function: str, call: Context) -> str:
        function = plain(function).lower().removeprefix(".")
        if call.cast is not None and call.values:
            return self._cast(call.values[0], call.cast.start, call.cast.stop)
        if call.extracted is not None:
            return f"{self._token(call.start + 1)}({self._expression(call.extracted).text})"
        arguments = ["*"] if call.star is not None else [self._expression(value).text for value in call.values]
        if function in _ADD_DAYS and len(arguments) == 2 and not arguments[1].startswith("interval "):
            arguments[1] = f"interval {arguments[1]} day"
        elif function in ("time_slice", "date_slice") and len(arguments) == 2:
            arguments.append("floor")
        elif arguments and "ignore" in (text.lower() for text in self._source.texts[call.start : call.stop]):
            arguments[0] += " ignore nulls"
        if call.where is not None:
            function += "_if"
            arguments.append(self._expression(call.where).text)
        text = "distinct " * (call.distinct is not None) + ("," if function == "group_concat" else ", ").join(arguments)
        if call.order is not None:
            text += f" {self._order(call.order)}"
        if function == "group_concat":
            text += " separator " + (self._expression(call.separator).text if call.separator else "','")
        return f"{function}({text})" + (f" over ({self._window(call.over)})" if call.over else "")

    def _window(self, over: Context) -> str:
        text = f"partition by {', '.join(self._expression(key).text for key in over.keys)} " if over.keys else ""
        if over.order is None:
            return text
        return f"{text}{self._order(over.order)} {self._tokens(over.order.stop, over.stop - 1)}"

    def _order(self, order: Context) -> str:
        """The direction is always printed, and the place of nulls only when it is not the usual one."""
        keys = []
        for key, stop in zip(order.keys, [*(key.start - 1 for key in order.keys[1:]), order.stop], strict=False):
            words = self._tokens(key.stop, stop).split()
            direction, unusual = ("desc", "first") if "desc" in words else ("asc", "last")
            keys.append(f"{self._expression(key).text} {direction}" + f" nulls {unusual}" * (unusual in words))
        return f"order by {', '.join(keys)}"

    def _cast(self, value: Context, type_start: int, type_stop: int) -> str:
        written = self._tokens(type_start, type_stop).replace(", ", ",")
        type_ = re.sub(r"\w+", lambda word: _TYPE_NAMES.get(word[0], word[0]), written)
        if type_.startswith(("signed", "unsigned")):
            type_ = "bigint"
        elif decimal := re.fullmatch(r"(?:decimal|numeric|number)(?:\((\d{1,3}|\?)(?:,(\d+|\?))?\))?", type_):
            precision, scale = decimal[1] or "10", decimal[2] or "0"
            bits = 64 if precision == "?" or int(precision) <= 18 else 128 if int(precision) <= 38 else 256
            type_ = f"decimal{bits}({precision},{scale})"
        return f"cast({self._expression(value).as_operand()} as {type_})"

    def _whole(self, context: Context) -> str:
        return self._tokens(context.start, context.stop)

    def _tokens(self, start: int, stop: int) -> str:
        """What StarRocks prints much as it is written. The expressions inside are printed anew."""
        words: list[str] = []
        index = start
        while index < stop:
            inner = self._expressions.get(index) if index > start else None
            word = self._token(index) if inner is None else self._expression(inner).text
            if words and _is_spaced(words[-1], word, is_bracket=inner is None):
                words.append(" ")
            words.append(word)
            index = index + 1 if inner is None else inner.stop
        return "".join(words)

    def _token(self, index: int) -> str:
        kind = self._source.types[index]
        if kind not in (Sql.NUMBER, Sql.STRING, Sql.BINARY_STRING):
            return self._source.texts[index].replace("`", "").lower()
        literal = self._source.literal(index) if self._exact else None
        if literal is None:
            return "?"
        return _number(literal) if kind == Sql.NUMBER else quoted(unquoted(literal))


def _number(literal: str) -> str:
    """`1e3` is printed as `1000e0`."""
    if not re.fullmatch(r"[0-9.]+e[+-]?[0-9]{1,2}", literal, re.IGNORECASE):
        return literal
    digits = f"{Decimal(literal):f}"
    return digits if "." in digits else f"{digits}e0"


def _infix(left: _Printed, operator: str, right: _Printed) -> str:
    if operator == "…and":
        return f"{left.text} and {right.as_operand()}"
    if operator == "->":
        return f"{left.text}->{right.text}"
    if operator in ("not like", "not regexp"):
        return f"not ({_infix(left, operator.removeprefix('not '), right)})"
    if right.text.startswith("interval ") or left.text.startswith("interval "):
        return f"{left.text} {operator} {right.text}"
    return f"{left.as_operand()} {operator} {right.as_operand()}"


def _is_spaced(before: str, word: str, *, is_bracket: bool) -> bool:
    if before in ("(", "[", "{", ".", "-", "~", "<", ":") or (is_bracket and word[:1] in ")]},.<>:"):
        return False
    return not is_bracket or word not in ("(", "[", "{") or before in _SPACED_BEFORE_BRACKET
