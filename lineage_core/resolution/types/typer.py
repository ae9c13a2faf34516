"""Works out the types of the expressions of one SELECT, once their names have been resolved."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import ParamSpec, TypeVar

from lineage_core.model.record import Record
from lineage_core.model.types import (
    BOOLEAN,
    DATE,
    DATETIME,
    DOUBLE,
    JSON,
    MAX_DECIMAL_DIGITS,
    NULL,
    TINYINT,
    UNKNOWN_TYPE,
    VARCHAR,
    Type,
    array_of,
    decimal,
    has_cast,
    parse_type,
)
from lineage_core.resolution.findings import Findings
from lineage_core.resolution.types import functions
from lineage_core.resolution.types.coercions import ARITHMETIC, Rejected, arithmetic, common
from lineage_core.resolution.types.signatures import NOT_A_DATE
from lineage_core.resolution.types.uses import Use, check_comparison, check_is, check_pattern
from lineage_core.syntax import nodes

_P = ParamSpec("_P")
_T = TypeVar("_T")

_LITERALS = {
    "string": VARCHAR,
    "binary": Type("varbinary"),
    "boolean": BOOLEAN,
    "null": NULL,
    "date": DATE,
    "datetime": DATETIME,
}
_INTEGER_BITS = {"tinyint": 7, "smallint": 15, "int": 31, "bigint": 63, "largeint": 127}
_COMPARISONS = frozenset({"=", "<=>", "!=", "<", "<=", ">", ">="})


class Binding(Record):
    """What a name or a subquery was found to be."""

    source: Type | nodes.Output
    """The type of its column, or the item of the select list whose alias it is."""
    fields: int = 0
    """How many of the name's last parts lead into a struct."""


def checked(findings: Findings, rule: Callable[_P, _T], *arguments: _P.args, **named: _P.kwargs) -> _T | None:
    """Apply a rule. If it rejects the statement, note that and return None."""
    try:
        return rule(*arguments, **named)
    except Rejected as rejection:
        findings.rejections.add(str(rejection))
        return None


class Typer:
    def __init__(self, bindings: Mapping[int, Binding], findings: Findings, dialect: str) -> None:
        """`bindings` are by the id of the node."""
        self._dialect = dialect
        self._bindings = bindings
        self._findings = findings
        self._outputs: dict[int, Type] = {}
        self._parameters: Mapping[str, Type] = {}
        self._in_join = False

    def output(self, item: nodes.Output) -> Type:
        """Type an item of the select list once, however many others use its alias."""
        if id(item) not in self._outputs:
            outside, self._parameters = self._parameters, {}
            self._outputs[id(item)] = UNKNOWN_TYPE
            self._outputs[id(item)] = self.type(item.value)
            self._parameters = outside
        return self._outputs[id(item)]

    def check(self, expressions: Iterable[nodes.Expression | None], use: Use | None = None) -> None:
        for expression in expressions:
            if expression is not None:
                type_ = self.type(expression)
                if use is not None:
                    checked(self._findings, use.check, type_)

    def check_join(self, condition: nodes.Expression | None) -> None:
        self._in_join = True
        self.check([condition])
        self._in_join = False

    def type(self, expression: nodes.Expression) -> Type:
        try:
            if isinstance(expression, nodes.Column):
                return self._column(expression.parts, self._bindings.get(id(expression)))
            return self._type(expression)
        except Rejected as rejection:
            self._findings.rejections.add(str(rejection))
            return UNKNOWN_TYPE

    def _type(self, expression: nodes.Expression) -> Type:
        match expression:
            case nodes.Operator():
                return self._operator(expression)
            case nodes.Literal():
                kind = expression.kind
                return _number(expression.sample) if kind == "number" else _LITERALS.get(kind, UNKNOWN_TYPE)
            case nodes.Call():
                return self._call(expression)
            case nodes.Choice(conditions, results, form):
                self.check(conditions)
                types = list(map(self.type, results))
                return functions.picked(types) if form == "if" else common(types)
            case nodes.Cast(value, written):
                return _cast(self.type(value), parse_type(written))
            case nodes.Subscript(value, steps):
                return self._subscript(self.type(value), steps)
            case nodes.Constructor():
                return self._constructor(expression)
            case nodes.Subquery(exists=exists):
                return BOOLEAN if exists else self._column((), self._bindings.get(id(expression)))
            case nodes.Lookup(keys=keys):
                self.check(keys)
        return UNKNOWN_TYPE

    def _column(self, parts: nodes.Name, binding: Binding | None) -> Type:
        if binding is None:
            parameter = self._parameters.get(parts[0].lower(), UNKNOWN_TYPE) if parts else UNKNOWN_TYPE
            binding = Binding(parameter, len(parts[1:]))
        source, fields = binding.source, binding.fields
        type_ = source if isinstance(source, Type) else self.output(source)
        for place in range(len(parts) - fields, len(parts)) if fields else ():
            type_ = _field(type_, parts[place].lower(), f"`{'.'.join(parts[:place])}`")
        return type_

    def _operator(self, operator: nodes.Operator) -> Type:
        symbols, operands = operator
        if len(operands) == 1:
            return _prefixed(symbols, operands[0], self.type(operands[0]))
        if symbols[0] in ("and", "or"):
            # In the Trino dialect `||` joins strings, and the tree does not tell it from OR.
            may_join = BOOLEAN not in list(map(self.type, operands)) and self._dialect == "trino" and symbols[0] == "or"
            return UNKNOWN_TYPE if may_join else BOOLEAN
        left, result = operands[0], self.type(operands[0])
        for symbol, right in zip(symbols, operands[1:], strict=True):
            if symbol in ARITHMETIC:
                result = _shifted_or_computed(symbol, (left, right), (result, self.type(right)))
            elif symbol == "->":
                check_is("json", result, "`->`")
                result = JSON
            else:
                self._test(symbol.removeprefix("not "), result, right)
                result = result if symbol.endswith("between") else BOOLEAN
            left = operator
        return result

    def _test(self, symbol: str, left: Type, right: nodes.Expression) -> None:
        if symbol == "in" and isinstance(right, nodes.Constructor):
            for item in right.items:
                check_comparison(left, self.type(item))
            return
        other = self.type(right)
        if symbol == "in":
            Use.IN_SUBQUERY.check(left)
            Use.IN_SUBQUERY.check(other)
        elif symbol in ("like", "regexp"):
            check_pattern(symbol, left)
            check_pattern(symbol, other)
        elif symbol in _COMPARISONS or symbol in ("between", "and"):
            check_comparison(left, other)
            if self._in_join and symbol == "=" and left.name == other.name:
                Use.JOIN.check(left)

    def _call(self, call: nodes.Call) -> Type:
        function = call.modifiers[0] if call.function == "extract" and call.modifiers else call.function
        if not functions.is_built_in(call.function):
            self._findings.functions.add(call.function)
        lambdas = [value for value in call.arguments if isinstance(value, nodes.Lambda)]
        values = [value for value in call.arguments if not isinstance(value, nodes.Lambda)]
        types = list(map(self.type, values))
        bodies = [self._lambda(one, function, types) for one in lambdas]
        self.check([call.where])
        self.check(call.order.expressions if call.order else (), Use.ORDER_BY)
        if call.window is not None:
            self.check(call.window.partition, Use.PARTITION_BY)
            self.check(call.window.order.expressions, Use.ORDER_BY)
        for type_ in types if function == "count" and "distinct" in call.modifiers else ():
            checked(self._findings, Use.COUNT_DISTINCT.check, type_)
        return functions.result_of(function, functions.Arguments([*bodies, *types], [*lambdas, *values]))

    def _lambda(self, node: nodes.Lambda, function: str, inputs: Sequence[Type]) -> Type:
        """Type a lambda's body. Its parameters are the key and value of one map, or an element of each array."""
        is_on_a_map = function.startswith(("map_", "transform_"))
        for type_ in inputs:
            check_is("map" if is_on_a_map else "array", type_, f"{function}()")
        types = inputs[0].parts if is_on_a_map and inputs else list(map(functions.element, inputs))
        parameters = dict.fromkeys(node.parameters, UNKNOWN_TYPE) | dict(zip(node.parameters, types, strict=False))
        outside, self._parameters = self._parameters, {**self._parameters, **parameters}
        body = self.type(node.body)
        self._parameters = outside
        return body

    def _subscript(self, type_: Type, steps: Sequence[nodes.Expression | str]) -> Type:
        for step in steps:
            if isinstance(step, str):
                type_ = _field(type_, step, str(type_))
                continue
            self.check([step])
            if type_.name == "struct":
                fields = {str(position): part for position, part in enumerate(type_.parts, 1)}
                type_ = fields.get(step.sample or "" if isinstance(step, nodes.Literal) else "", UNKNOWN_TYPE)
            elif type_.name not in ("array", "map", "unknown", "null_type"):
                raise Rejected(f"a subscript takes an array, map or struct, not {type_}")
            elif not (isinstance(step, nodes.Constructor) and step.kind == "slice"):
                type_ = functions.element(type_)
        return type_

    def _constructor(self, constructor: nodes.Constructor) -> Type:
        kind, items, written = constructor
        types = list(map(self.type, items))
        if kind not in ("array", "map"):
            return UNKNOWN_TYPE
        if written is not None:
            return parse_type(written)
        return array_of(common(types)) if kind == "array" else functions.map_of(types)


class ColumnTyper(Typer):
    """Types only plain columns, which is all that finding a struct's fields takes."""

    def type(self, expression: nodes.Expression) -> Type:
        return super().type(expression) if isinstance(expression, nodes.Column) else UNKNOWN_TYPE


def _number(sample: str | None) -> Type:
    if sample is None or len(sample) > 2 * MAX_DECIMAL_DIGITS:
        return UNKNOWN_TYPE
    if sample.isdigit():
        return next((Type(name) for name, bits in _INTEGER_BITS.items() if int(sample) < 2**bits), UNKNOWN_TYPE)
    mantissa, _, exponent = sample.partition("e")
    _, digits, places = Decimal(mantissa).as_tuple()
    scale = -int(places) - int(exponent or 0)
    size = max(len(digits) - min(scale, 0), scale)
    return decimal(size, max(scale, 0)) if size <= MAX_DECIMAL_DIGITS else DOUBLE if exponent else UNKNOWN_TYPE


def _prefixed(symbols: Sequence[str], operand: nodes.Expression, type_: Type) -> Type:
    for symbol in reversed(symbols):
        if symbol == "not":
            type_ = BOOLEAN
        elif symbol == "~":
            type_ = arithmetic("&", type_, type_)
        elif symbol == "-" and not (isinstance(operand, nodes.Literal) and operand.kind == "number"):
            type_ = arithmetic("*", TINYINT, type_)
    return type_


def _shifted_or_computed(symbol: str, operands: Sequence[nodes.Expression], types: Sequence[Type]) -> Type:
    """Type arithmetic, which with an INTERVAL moves a date."""
    if not any(isinstance(one, nodes.Constructor) and one.kind == "interval" for one in operands):
        return arithmetic(symbol, *types)
    for type_ in types:
        if type_.name in NOT_A_DATE:
            raise Rejected(f"an INTERVAL cannot be added to {type_}")
    return DATETIME


def _cast(value: Type, target: Type) -> Type:
    if not has_cast(value, target):
        raise Rejected(f"{value} cannot be cast to {target}")
    return target


def _field(type_: Type, name: str, owner: str) -> Type:
    if type_.name in ("unknown", "null_type"):
        return UNKNOWN_TYPE
    field = type_.field(name)
    if field is None:
        raise Rejected(f"{owner} has no field `{name}`")
    return field
