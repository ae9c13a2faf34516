"""Builds expressions from the parser's contexts."""

from collections.abc import Sequence
from typing import Protocol

from lineage_core.syntax.errors import Malformed
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.nodes import (
    Call,
    Cast,
    Choice,
    Column,
    Constructor,
    Expression,
    Frame,
    Key,
    Keys,
    Lambda,
    Literal,
    Lookup,
    Operator,
    Query,
    Shown,
    Subquery,
    Subscript,
    Variable,
    Window,
)
from lineage_core.syntax.precedence import BINDING, PREDICATE, SPELLINGS, grouped
from lineage_core.syntax.runtime import Context
from lineage_core.syntax.samples import LiteralBuilder, Reading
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
_ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "div"})
_CASTS = ("cast", "try_cast")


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
        self.literals = LiteralBuilder(source)

    def reading(self, context: Context, reading: Reading) -> Expression:
        """Build an expression, and read this much of its literals."""
        outside, self.literals.reading = self.literals.reading, reading
        value = self.expression(context)
        self.literals.reading = outside
        return value

    def optional(self, context: Context | None) -> Expression | None:
        return None if context is None else self.expression(context)

    def each(self, contexts: Sequence[Context]) -> list[Expression]:
        return [self.expression(context) for context in contexts]

    def shown(self, context: Context, reading: Reading = Reading.NOTHING) -> Shown:
        return Shown(self.reading(context, reading), self._source.text(context.start, context.stop))

    def argument(self, context: Context, *, named_by_equals: bool = False) -> Expression:
        if context.operators:
            operator = self._types[context.operators[0]]
            if operator == Sql.FAT_ARROW or (named_by_equals and operator == Sql.EQUAL):
                return self.expression(context, 1)
        return self.expression(context)

    def is_only(self, context: Context, kind: int) -> bool:
        return bool(context.stop == context.start + 1 and self._types[context.start] == kind)

    def _arguments(self, function: str, values: Sequence[Context]) -> list[Expression]:
        """Build a call's arguments. `x -> 'k'` is a JSON path, unless the function takes a lambda and has no other."""
        arrows = {place: arrow for place, value in enumerate(values) if (arrow := self._arrow(value))}
        lambdas = [place for place, arrow in arrows.items() if not self._is_path(arrow)]
        if not lambdas and function in _TAKE_A_LAMBDA:
            lambdas = list(arrows)[:1]
        return [
            self._lambda(arrows[place])
            if place in lambdas
            else self.literals.deciding(function, place, value) or self.argument(value)
            for place, value in enumerate(values)
        ]

    def _arrow(self, context: Context) -> Context | None:
        """Return the expression, out of any parentheses, if it is plain names and then an arrow."""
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
        return Lambda([self._source.column(name) for name in _parameters(arrow)], self.expression(arrow, 1))

    def expression(self, context: Context, first: int = 0) -> Expression:
        """Build an expression from its operand at `first` on."""
        self.by_start[context.start] = context
        if len(context.operands) == first + 1:
            return self._operand(context.operands[first])
        operands = context.operands[first:]
        symbols = [self._symbol(index) for index in context.operators[first:]]
        outside = self.literals.reading
        if outside and min(map(BINDING.__getitem__, symbols)) <= PREDICATE:
            self.literals.reading = Reading.NOTHING  # the result is a boolean whatever they are
        values, negations = [], []
        for place, operand in enumerate(operands):
            # NOT binds more loosely than a comparison, although the parser hangs it on the next operand.
            nots = self._negations(operand.prefixes) if operand.prefixes else 0
            value = self._operand(operand, nots)
            symbol = symbols[place - 1] if place else ""
            if symbol == "is" and nots:
                symbols[place - 1], nots = "is not", nots - 1
            elif isinstance(value, Subquery):
                if place and (row := operands[place - 1].parentheses):
                    value = value._replace(width=len(row.values) or 1)
            elif symbol.endswith("in") and not isinstance(value, Constructor):
                value = Constructor("list", [value])
            if symbol in _ARITHMETIC or (place < len(symbols) and symbols[place] in _ARITHMETIC):
                self._note_operand(value)
            values.append(value)
            negations.append(nots)
        self.literals.reading = outside
        return grouped(values, symbols, negations)

    def _note_operand(self, value: Expression) -> None:
        if isinstance(value, Operator) and len(value.operands) == 1:
            value = value.operands[0]
        if isinstance(value, Literal) and value.kind == "number":
            self._source.operand(value.place)

    def _symbol(self, index: int) -> str:
        symbol = self._source.texts[index].lower()
        symbol = SPELLINGS.get(symbol, symbol)
        return f"not {symbol}" if BINDING.get(symbol) == PREDICATE and self._types[index - 1] == Sql.NOT else symbol

    def _negations(self, prefixes: Sequence[int]) -> int:
        return next((place for place, index in enumerate(prefixes) if self._types[index] != Sql.NOT), len(prefixes))

    def _operand(self, context: Context, skipped_prefixes: int = 0) -> Expression:
        suffixes = context.suffixes
        value: Expression
        if context.word is not None:
            value, suffixes = self._named(context.word.start, suffixes)
        elif context.constant is not None:
            value = self.literals.literal(context.constant.start)
        elif context.parentheses is not None:
            value = self._parenthesized(context.parentheses)
        else:
            value = self._special(context.special)
        if suffixes:
            value = self._with_suffixes(value, suffixes)
        if len(context.prefixes) > skipped_prefixes:
            return Operator([self._symbol(index) for index in context.prefixes[skipped_prefixes:]], [value])
        return value

    def _named(self, start: int, suffixes: list[Context]) -> tuple[Expression, list[Context]]:
        """Build a dotted name, called or not, and return it with the suffixes that are left."""
        word = self._source.texts[start]
        if not suffixes:
            return Call(word.lower(), ()) if word.lower() in _NOT_COLUMNS else Column((plain(word),)), suffixes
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

    def _with_suffixes(self, value: Expression, suffixes: list[Context]) -> Expression:
        steps: list[Expression | str] = []
        for suffix in suffixes:
            if suffix.arguments is not None:
                raise Malformed(suffix.start)
            if self._types[suffix.start] == Sql.COLLATE:
                continue
            field = self._field(suffix)
            if not steps and (picked := self._picked(value, field, suffix.bounds)):
                value = picked
            elif field is not None:
                steps.append(field.lower())
            elif [(bound.start - 1, bound.stop + 1) for bound in suffix.bounds] == [(suffix.start, suffix.stop)]:
                steps.append(self.literals.deciding("[]", 0, suffix.bounds[0]) or self.expression(suffix.bounds[0]))
            else:
                steps.append(
                    Constructor("slice", self.each(suffix.bounds), self._source.text(suffix.start, suffix.stop))
                )
        return Subscript(value, steps) if steps else value

    def _picked(self, value: Expression, field: str | None, bounds: list[Context]) -> Lookup | None:
        """Return the look-up of one column, if a suffix picks one from a dictionary's row."""
        if isinstance(value, Lookup) and value.in_dictionary and value.column is None and value.position is None:
            if field:
                return value._replace(column=field.lower())
            if len(bounds) == 1 and (position := self.ordinal(bounds[0])):
                return value._replace(position=position)
        return None

    def _parenthesized(self, context: Context) -> Expression:
        if context.subquery is not None:
            return Subquery(self._subquery(context.subquery), text=self._source.text(context.start, context.stop))
        values = self.each(context.values)
        value = values[0] if len(values) == 1 else Constructor("list", values)
        if context.tail.start == context.tail.stop:
            return value
        if not isinstance(value, Subquery) or value.exists:
            raise Malformed(context.tail.start)
        return Subquery(self._queries.continued(value.query, context.tail))

    def _subquery(self, context: Context) -> Query:
        outside, self.literals.reading = self.literals.reading, Reading.NOTHING
        query = self._queries.subquery(context)
        self.literals.reading = outside
        return query

    def _special(self, context: Context) -> Expression:
        source, start = self._source, context.start
        if isinstance(context, Sql.CaseFormContext):
            conditions = [self.reading(condition, Reading.NOTHING) for condition in context.conditions]
            is_searched = self._types[start + 1] == Sql.WHEN
            return Choice(conditions, self.each(context.results), "case" if is_searched else "case_of")
        if isinstance(context, Sql.ExistsFormContext):
            return Subquery(self._subquery(context.subquery), exists=True)
        if isinstance(context, Sql.ReservedCallContext):
            return self._call(source.texts[context.function].lower(), context.arguments)
        first = self._types[start]
        if first == Sql.AT:
            return self.value_of_variable(context)
        if first == Sql.INTERVAL:
            amount = self.reading(context.values[0], Reading.NOTHING)
            return Constructor("interval", [amount], source.texts[context.stop - 1].lower())
        values = self.each(context.values)
        if first == Sql.CONVERT:
            return Cast(values[0], source.type_text(context.values[0].stop + 1, context.stop - 1))
        if first == Sql.LEFT_BRACE:
            return Operator(["+"], values)  # ODBC's `{fn x}` is x, as `+x` is
        opening = context.values[0].start - 1 if values else context.stop - 2
        type_ = source.type_text(start, opening) if opening > start + 1 else None
        return Constructor("map" if first == Sql.MAP else "array", values, type_)

    def value_of_variable(self, context: Context) -> Variable | Call:
        """Build `@name`. A system variable such as `@@time_zone` is a call without arguments."""
        if context.stop != context.start + 2:
            return Call(self._source.text(context.start, context.stop).lower(), ())
        if self._types[context.start + 1] == Sql.STRING:
            self._source.blank_in_shape(context.start + 1, context.stop)  # job ids have always had it as a literal
        return Variable(self._source.word_at(context.start + 1).lower())

    def _call(self, function: str, call: Context) -> Expression:
        source, values = self._source, call.values
        if function in _LOOKUPS and values:
            return self._lookup(function, values)
        if call.extracted is not None:
            if function != "extract":
                raise Malformed(call.extracted.start - 1)
            return Call(function, [self.expression(call.extracted)], modifiers=(source.texts[call.start + 1].lower(),))
        arguments = self._arguments(function, values[1:] if function in _UNIT_COMES_FIRST else values)
        if call.distinct is not None and not values and source.types[call.distinct + 2] == Sql.SKEW:
            arguments = [Constructor("array", [Column(("skew",))])]  # with no argument after it, `[skew]` is an array
        if function == "if" and arguments:
            return Choice(arguments[:1], arguments[1:], "if")
        if call.cast is not None and function in _CASTS and len(arguments) == 1:
            return Cast(arguments[0], source.type_text(call.cast.start, call.cast.stop))
        if call.separator is not None:
            arguments.append(self.expression(call.separator))
        outside, self.literals.reading = self.literals.reading, Reading.NOTHING
        window = self._window(call.over) if call.over else None
        order = self._order_of(call.order, arguments) if call.order else None
        where = self.optional(call.where)
        self.literals.reading = outside
        return Call(function, arguments, order, where, window, self._modifiers(function, call))

    def _modifiers(self, function: str, call: Context) -> tuple[str, ...]:
        words: tuple[str, ...] = ()
        if call.distinct is not None:
            words += ("distinct",)
        if call.star is not None:
            words += ("*",)
        if call.over is not None and Sql.IGNORE in self._types[call.start : call.over.start]:
            words += ("ignore nulls",)
        if call.separator is not None:
            words += ("separator",)
        if function in _UNIT_COMES_FIRST and call.values:
            words += (self._source.texts[call.values[0].start].lower(),)
        return words

    def _window(self, over: Context) -> Window:
        partition = self.each(over.keys)
        order = [self.key(self.expression(key), key.stop) for key in over.order.keys] if over.order else []
        start = over.order.stop if over.order else over.keys[-1].stop if over.keys else over.start + 2
        tokens = range(start, over.stop - 1)
        offsets = [self.literals.literal(at) for at in tokens if self._types[at] in (Sql.NUMBER, Sql.PARAMETER)]
        frame = Frame(self._source.text(start, over.stop - 1).lower(), offsets) if tokens else None
        return Window(partition, Keys(order), frame)

    def _order_of(self, order: Context, arguments: Sequence[Expression]) -> Keys:
        """Build a call's ORDER BY, in which an ordinal counts the call's own arguments."""
        keys: list[Key] = []
        for key in order.keys:
            position = self.ordinal(key)
            values = [self.expression(key)] if position is None else arguments[position - 1 : position]
            keys += [self.key(value, key.stop) for value in values]
        return Keys(keys)

    def key(self, value: Expression | int | None, start: int) -> Key:
        """Build a key with the direction that is written at `start`, if any. NULL is the least value by default."""
        words = self._types[start : start + 3]
        descending = words[:1] == [Sql.DESC]
        words = words[1:] if descending or words[:1] == [Sql.ASC] else words
        return Key(value, descending, words[1:2] == [Sql.FIRST] if words[:1] == [Sql.NULLS] else not descending)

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
