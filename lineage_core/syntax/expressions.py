"""Builds expressions from the parser's contexts."""

from collections.abc import Sequence
from typing import Protocol

from lineage_core.syntax.errors import Malformed
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.nodes import (
    CONSTANT,
    Call,
    Choice,
    Column,
    Computed,
    Expression,
    Lambda,
    Lookup,
    Query,
    Shown,
    Subquery,
    Variable,
)
from lineage_core.syntax.runtime import Context
from lineage_core.syntax.source import Source, plain

_NOT_COLUMNS = frozenset(
    {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "current_user"}
    | {"current_role", "current_group", "current_warehouse", "default", "floor", "ceil"}
)
_UNIT_COMES_FIRST = ("timestampadd", "timestampdiff")
_TAKE_A_LAMBDA = frozenset(
    {"array_map", "transform", "array_filter", "array_sortby", "any_match", "all_match"}
    | {"map_apply", "map_filter", "transform_keys", "transform_values"}
)
_LOOKUPS = ("dict_mapping", "dictionary_get")


class Subqueries(Protocol):
    def subquery(self, context: Context) -> Query: ...

    def continued(self, first: Query, tail: Context) -> Query: ...


class ExpressionBuilder:
    def __init__(self, source: Source, queries: Subqueries) -> None:
        self._source = source
        self._types = source.types
        self._queries = queries
        self.by_start: dict[int, Context] = {}
        """Every expression met, for printing."""

    def expression(self, context: Context) -> Expression:
        self.by_start[context.start] = context
        return self._joined(context.operands)

    def optional(self, context: Context | None) -> Expression | None:
        return None if context is None else self.expression(context)

    def each(self, contexts: Sequence[Context]) -> list[Expression]:
        return [self.expression(context) for context in contexts]

    def shown(self, context: Context) -> Shown:
        return Shown(self.expression(context), self._source.text(context.start, context.stop))

    def argument(self, context: Context, *, named_by_equals: bool = False) -> Expression:
        if context.operators:
            operator = self._types[context.operators[0]]
            if operator == Sql.FAT_ARROW or (named_by_equals and operator == Sql.EQUAL):
                self.by_start[context.start] = context
                return self._joined(context.operands[1:])
        return self.expression(context)

    def is_only(self, context: Context, kind: int) -> bool:
        return bool(context.stop == context.start + 1 and self._types[context.start] == kind)

    def _arguments(self, function: str, values: Sequence[Context]) -> list[Expression]:
        """`x -> 'k'` is a JSON path, unless the function takes a lambda and has no other."""
        arrows = {place: arrow for place, value in enumerate(values) if (arrow := self._arrow(value))}
        lambdas = [place for place, arrow in arrows.items() if not self._is_path(arrow)]
        if not lambdas and function in _TAKE_A_LAMBDA:
            lambdas = list(arrows)[:1]
        return [self._lambda(arrows[n]) if n in lambdas else self.argument(value) for n, value in enumerate(values)]

    def _arrow(self, context: Context) -> Context | None:
        """The expression, out of any parentheses, if it is plain names and then an arrow."""
        first = context.operands[0]
        if not context.operators:
            group = None if first.suffixes or first.prefixes else first.parentheses
            return self._arrow(group.values[0]) if group and len(group.values) == 1 else None
        if self._types[context.operators[0]] != Sql.ARROW or first.suffixes:
            return None
        return context if all(name.stop == name.start + 1 for name in _parameters(context)) else None

    def _is_path(self, arrow: Context) -> bool:
        return self._types[arrow.operands[1].start] in (Sql.STRING, Sql.PARAMETER) and len(_parameters(arrow)) == 1

    def _lambda(self, arrow: Context) -> Lambda:
        self.by_start[arrow.start] = arrow
        return Lambda(frozenset(map(self._source.column, _parameters(arrow))), self._joined(arrow.operands[1:]))

    def _joined(self, operands: Sequence[Context]) -> Expression:
        if len(operands) == 1:
            return self._operand(operands[0])
        values = []
        for place, operand in enumerate(operands):
            if operand.constant is None:
                value = self._operand(operand)
                if place and isinstance(value, Subquery) and (row := operands[place - 1].parentheses):
                    value = value._replace(width=len(row.values) or 1)
                values.append(value)
        return Computed(values)

    def _operand(self, context: Context) -> Expression:
        suffixes = context.suffixes
        value: Expression
        if context.word is not None:
            value, suffixes = self._named(context.word.start, suffixes)
        elif context.constant is not None:
            value = CONSTANT
        elif context.parentheses is not None:
            value = self._parenthesized(context.parentheses)
        else:
            value = self._special(context.special)
        for suffix in suffixes:
            value = self._with_suffix(value, suffix)
        return Computed([value]) if context.prefixes else value

    def _named(self, start: int, suffixes: list[Context]) -> tuple[Expression, list[Context]]:
        """A dotted name, called or not, and the suffixes that are left."""
        word = self._source.texts[start]
        if not suffixes:
            return CONSTANT if word.lower() in _NOT_COLUMNS else Column((plain(word),)), suffixes
        parts = [plain(word)]
        for used, suffix in enumerate(suffixes):
            if suffix.arguments is not None:
                return self._call(".".join(parts).lower(), suffix.arguments), suffixes[used + 1 :]
            field = self._field(suffix)
            if field is None:
                return Column(tuple(parts)), suffixes[used:]
            parts.append(field)
        return Column(tuple(parts)), []

    def _field(self, suffix: Context) -> str | None:
        if suffix.field is not None:
            return self._source.word(suffix.field)
        return plain(self._source.texts[suffix.start][1:]) if self._types[suffix.start] == Sql.DOT_IDENTIFIER else None

    def _with_suffix(self, value: Expression, suffix: Context) -> Expression:
        if suffix.arguments is not None:
            raise Malformed(suffix.start)
        if self._types[suffix.start] == Sql.COLLATE:
            return value
        if isinstance(value, Lookup) and value.in_dictionary and value.column is None and value.position is None:
            if field := self._field(suffix):
                return value._replace(column=field.lower())
            if len(suffix.bounds) == 1 and (position := self.ordinal(suffix.bounds[0])):
                return value._replace(position=position)
        earlier = value.operands if isinstance(value, Computed) else [value]
        return Computed([*earlier, *self.each(suffix.bounds)])

    def _parenthesized(self, context: Context) -> Expression:
        if context.subquery is not None:
            query = self._queries.subquery(context.subquery)
            return Subquery(query, text=self._source.text(context.start, context.stop))
        values = self.each(context.values)
        value = values[0] if len(values) == 1 else Computed([value for value in values if value is not CONSTANT])
        if context.tail.start == context.tail.stop:
            return value
        if not isinstance(value, Subquery) or value.exists:
            raise Malformed(context.tail.start)
        return Subquery(self._queries.continued(value.query, context.tail))

    def _special(self, context: Context) -> Expression:
        if isinstance(context, Sql.CaseFormContext):
            return Choice(self.each(context.conditions), self.each(context.results))
        if isinstance(context, Sql.ExistsFormContext):
            return Subquery(self._queries.subquery(context.subquery), exists=True)
        if isinstance(context, Sql.ReservedCallContext):
            return self._call(self._source.texts[context.function].lower(), context.arguments)
        return self.variable(context) or Computed(self.each(context.values))

    def variable(self, context: Context) -> Variable | None:
        """`@name`, and not a system variable such as `@@time_zone`."""
        is_variable = self._types[context.start] == Sql.AT and context.stop == context.start + 2
        if is_variable and self._types[context.start + 1] == Sql.STRING:
            self._source.blank_in_shape(context.start + 1, context.stop)  # job ids have always had it as a literal
        return Variable(self._source.word_at(context.start + 1).lower()) if is_variable else None

    def _call(self, function: str, call: Context) -> Expression:
        values = call.values
        if function in _LOOKUPS and values:
            return self._lookup(function, values)
        if call.extracted is not None:
            if function != "extract":
                raise Malformed(call.extracted.start - 1)
            return Computed([self.expression(call.extracted)])
        arguments = self._arguments(function, values[1:] if function in _UNIT_COMES_FIRST else values)
        if call.distinct is not None and not values and self._source.types[call.distinct + 2] == Sql.SKEW:
            arguments = [Computed([Column(("skew",))])]  # with no argument after it, `[skew]` is an array
        if function == "if" and arguments:
            return Choice(arguments[:1], arguments[1:])
        if call.separator is not None:
            arguments.append(self.expression(call.separator))
        window = None
        if call.over is not None:
            window = self.each(call.over.keys) + (self.each(call.over.order.keys) if call.over.order else [])
        return Call(function, arguments, self._order_of(call, arguments), self.optional(call.where), window)

    def _order_of(self, call: Context, arguments: Sequence[Expression]) -> list[Expression]:
        """An ordinal counts the call's own arguments."""
        keys: list[Expression] = []
        for key in call.order.keys if call.order else ():
            position = self.ordinal(key)
            keys += [self.expression(key)] if position is None else arguments[position - 1 : position]
        return keys

    def ordinal(self, context: Context) -> int | None:
        number = self._source.literal(context.start, shown=True) if self.is_only(context, Sql.NUMBER) else None
        return int(number) if number and number.isdigit() and len(number) < 10 else None

    def _lookup(self, function: str, values: list[Context]) -> Lookup:
        table, *keys = values
        if not (self.is_only(table, Sql.STRING) or self.is_only(table, Sql.PARAMETER)):
            raise Malformed(table.start, f"{function} takes a name in quotes first")
        source = tuple(self._source.string(table.start).replace("`", "").split("."))[-3:]
        if function == "dictionary_get":
            return Lookup(True, source, self.each(keys), None)
        self._source.tables.append(source)
        if len(keys) > 1 and (self.is_only(keys[-1], Sql.TRUE) or self.is_only(keys[-1], Sql.FALSE)):
            keys.pop()
        if len(keys) > 1 and self.is_only(keys[-1], Sql.STRING):
            return Lookup(False, source, self.each(keys[:-1]), self._source.string(keys[-1].start).lower())
        return Lookup(False, source, self.each(keys), None)


def _parameters(arrow: Context) -> Sequence[Context]:
    left = arrow.operands[0]
    return [left] if left.parentheses is None else list(left.parentheses.values)
