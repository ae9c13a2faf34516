"""The origins of an expression's value."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto

from lineage_core.model.formulas import Constant, Formula, Key
from lineage_core.model.lineage import ROWS, UNKNOWN, Derivation, Form, Kind, Origin
from lineage_core.model.names import VARIABLE_COLUMN
from lineage_core.model.problems import Code
from lineage_core.resolution import functions
from lineage_core.resolution.columns import Field, Origins, blurred, leading_fields, merge
from lineage_core.resolution.context import ResolutionContext
from lineage_core.resolution.findings import Findings, Result
from lineage_core.resolution.forms import form_of
from lineage_core.resolution.scope import Match, Scope
from lineage_core.resolution.types.typer import Binding, ColumnTyper, Typer
from lineage_core.syntax import nodes

Subqueries = Callable[[nodes.Query, Scope], Result]
_Found = dict[Origin, Derivation]
# A member takes several times as long to reach through its class.
_CONDITIONAL, _IDENTITY, _TRANSFORMATION = Kind.CONDITIONAL, Kind.IDENTITY, Kind.TRANSFORMATION


class Aliases(Enum):
    """How a select alias stands against a source column of the same name."""

    HIDDEN = auto()
    SECOND = auto()
    """In the select list, where with a schema missing nothing can tell the two apart."""
    SECOND_BUT_LIKELY = auto()
    """In HAVING and QUALIFY, where a source column would also have to be named elsewhere."""
    GROUPING = auto()
    """The same, but an aggregate cannot be a key."""
    FIRST = auto()


class Evaluator:
    """Finds the source columns of each expression in one SELECT."""

    def __init__(self, context: ResolutionContext, scope: Scope, findings: Findings, subqueries: Subqueries) -> None:
        self.scope = scope
        self.aliases = Aliases.HIDDEN
        self.outputs: Mapping[str | None, Sequence[Field]] = {}
        """The outputs by name, which ORDER BY looks at first."""
        self.aggregates = 0
        """How many aggregate calls have been met."""
        self.mentioned: set[str] = set()
        self.shadowed: list[tuple[Field, nodes.Output]] = []
        """The source columns that GROUP BY or HAVING takes in place of a select alias of the same name."""
        self._bindings: dict[int, Binding] = {}
        self.types = (Typer if context.is_typed else ColumnTyper)(self._bindings, findings, context.session.dialect)
        """It types an expression only after this has evaluated it."""
        self._context = context
        self._findings = findings
        self._subqueries = subqueries
        self._items: dict[str, list[nodes.Output]] = {}
        self._values: dict[int, tuple[Origins, bool]] = {}
        self._defining: set[str | None] = set()
        self._parameters: frozenset[str] = frozenset()
        self._in_aggregate = False
        self._steps: dict[Key, Origins] = {}
        """What the names in the expression being evaluated stand for."""

    def declare(self, items: Iterable[nodes.Output | nodes.Star]) -> None:
        for item in items:
            if isinstance(item, nodes.Output) and item.aliased and item.name:
                self._items.setdefault(item.name, []).append(item)

    def output(self, item: nodes.Output) -> Origins:
        """Evaluate an item once, however many other items use its alias."""
        if id(item) not in self._values:
            outside = (self.aliases, self._parameters, self._in_aggregate, self.aggregates)
            self.aliases, self._parameters, self._in_aggregate, self.aggregates = Aliases.SECOND, frozenset(), False, 0
            alias = item.name if item.aliased else None
            self._defining.add(alias)
            self._values[id(item)] = self.value(item.value, item.text), self.aggregates > 0
            self._defining.discard(alias)
            self.aliases, self._parameters, self._in_aggregate, self.aggregates = outside
        origins, aggregates = self._values[id(item)]
        self.aggregates += aggregates
        return origins

    def value(self, expression: nodes.Expression, text: str = "", kind: Kind = Kind.IDENTITY) -> Origins:
        """Return the origins of a value. With its `text`, each origin gets the whole formula."""
        found: _Found = {}
        if not text:
            self._collect(expression, kind, text, found)
            return found
        outside, self._steps = self._steps, {}
        self._collect(expression, kind, text, found)
        steps, self._steps = self._steps, outside
        if kind is Kind.IDENTITY and (copied := steps.get(_key(expression))) is not None:
            return copied
        formula = Formula(text, steps)
        if not found:
            return Constant(formula.of())
        return {origin: Derivation(step.kind, formula.of(origin), form=step.form) for origin, step in found.items()}

    def influence(self, expressions: Iterable[nodes.Expression | None], kind: str) -> None:
        for expression in expressions:
            if expression is not None:
                self._findings.influence(self.value(expression), kind)

    def certain(self, match: Match) -> Origins:
        """Return the origins of a name, as far as they are certain. An unknown or ambiguous name is reported."""
        origins = self._matched(match)
        self._findings.name(match.name, origins)
        return origins

    def _matched(self, match: Match) -> Origins:
        name, known, gaps = match.name, match.known, match.gaps
        if len(known) == 1 and not gaps:
            return known[0].origins
        if len(gaps) == 1 and not known:
            if gaps[0].table is not None:
                self._context.proven.add(Origin(gaps[0].table, name))
            return gaps[0].column(name)
        if known and not gaps:
            self._findings.report(Code.AMBIGUOUS_COLUMN, f"more than one source has a column `{name}`")
        if known or gaps:
            return blurred([*(one.origins for one in known), *(gap.origins for gap in gaps)])
        rows = self.scope.joined.rows
        if functions.is_hidden_column(name):
            return {Origin(table, ROWS): Derivation(Kind.IDENTITY, name) for table in rows}
        self._findings.report(Code.UNKNOWN_COLUMN, f"no source has a column `{name}`")
        return {Origin(table, UNKNOWN): Derivation(Kind.IDENTITY, name) for table in rows}

    def _collect(self, expression: nodes.Expression, kind: Kind, text: str, found: _Found) -> None:
        """`kind` is that of the steps from this expression up to the output, whose `text` is given."""
        if isinstance(expression, nodes.Column):
            self._column(expression, kind, text, found)
        elif isinstance(expression, nodes.Literal):
            return
        elif (form := form_of(expression)) is not Form.CLEAR:
            operands: _Found = {}
            self._collect_parts(expression, kind, text, operands)
            merge(found, {origin: step._replace(form=step.form.then(form)) for origin, step in operands.items()})
        else:
            self._collect_parts(expression, kind, text, found)

    def _collect_parts(self, expression: nodes.Expression, kind: Kind, text: str, found: _Found) -> None:
        if isinstance(expression, nodes.Computed):
            self._collect_all(nodes.operands(expression), kind, text, found)
        elif isinstance(expression, nodes.Call):
            self._call(expression, kind, text, found)
        elif isinstance(expression, nodes.Choice):
            self._collect_all(expression.conditions, Kind.CONDITIONAL, text, found)
            self._collect_all(expression.results, kind, text, found)
        elif isinstance(expression, nodes.Subquery):
            self._subquery(expression, kind, text, found)
        elif isinstance(expression, nodes.Lambda):
            # A parameter stands for an array that is an argument of the same call, and so feeds it already.
            outside = self._parameters
            self._parameters = outside.union(expression.parameters)
            self._collect(expression.body, kind, text, found)
            self._parameters = outside
        elif isinstance(expression, nodes.Variable):
            self._variable(expression, kind, text, found)
        elif isinstance(expression, nodes.Lookup):
            self._lookup(expression, kind, text, found)

    def _collect_all(self, operands: Iterable[nodes.Expression], kind: Kind, text: str, found: _Found) -> None:
        kind = _computed(kind)
        for operand in operands:
            self._collect(operand, kind, text, found)

    def _add(self, origins: Origins, kind: Kind, text: str, found: _Found) -> None:
        self._context.spend(len(origins) + 1)
        for origin, derivation in origins.items():
            inner = derivation.kind
            if kind is not _IDENTITY and inner is not _CONDITIONAL and not _CONDITIONAL < kind < inner:
                derivation = Derivation(kind, text, form=Form.COUNTED if kind is _CONDITIONAL else derivation.form)
            old = found.get(origin)
            found[origin] = derivation if old is None else old.joined(derivation)

    def _column(self, column: nodes.Column, kind: Kind, text: str, found: _Found) -> None:
        parts = column.parts
        first = parts[0].lower()
        if first in self._parameters:
            return
        match = self._sort_key(parts) if self.aliases is Aliases.FIRST and not self._in_aggregate else None
        if match is not None:
            self._bind(column, match)
            self._add(self.certain(match), kind, text, found)
            return
        match = self.scope.match(parts, self._context)
        self.mentioned.add(match.name)
        length = len(parts) - match.fields
        aliased = self._select_alias(match) if length == 1 and first in self._items else None
        origins = self.certain(match) if aliased is None else aliased
        if aliased is None:
            self._bind(column, match)
        elif len(self._items[first]) == 1 and (self.aliases is not Aliases.SECOND or not match.gaps):
            self._bindings[id(column)] = Binding(self._items[first][0], match.fields)
        self._steps[(first,) if length == 1 else tuple(map(str.lower, parts[:length]))] = origins
        self._add(origins, _computed(kind) if match.fields else kind, text, found)

    def _bind(self, column: nodes.Column, match: Match) -> None:
        if len(match.known) != 1 or match.gaps:
            return
        self._bindings[id(column)] = Binding(match.known[0].type, match.fields)
        if match.is_outer and not self.scope.correlated:
            self._findings.rejections.add(f"`{match.name}` is the outer query's, which only a subquery's WHERE may use")
        is_shadowing = len(column.parts) == 1 and match.name in self._items and not self._in_aggregate
        if is_shadowing and self.aliases in (Aliases.GROUPING, Aliases.SECOND_BUT_LIKELY):
            self.shadowed.append((match.known[0], self._items[match.name][0]))

    def _sort_key(self, parts: nodes.Name) -> Match | None:
        """Resolve a name in ORDER BY, where the outputs come before the sources.

        `x.f` can be a field of the output `x`, and `t.x` can be an alias `x` of a plain column of `t`.
        """
        first, last = parts[0].lower(), parts[-1].lower()
        for item in self._items.get(last, ()) if len(parts) > 1 else ():
            if isinstance(item.value, nodes.Column) and item.value.parts[-2:-1] in ((), parts[-2:-1]):
                column = self.scope.joined.qualified((*parts[:-1], item.value.parts[-1]), set(), any_case=False)
                known, gaps = (column.known, column.gaps) if column else ((), ())
                name = item.value.parts[-1].lower()
                if self.output(item) in [*(one.origins for one in known), *(gap.column(name) for gap in gaps)]:
                    return Match(last, [Field(last, self.output(item))])
        if first not in self.outputs:
            return None
        outputs = self.outputs[first]
        if len(parts) > 1:
            has_field = outputs[0].has_field(parts[1])
            if has_field is False or (has_field is None and self.scope.joined.named(parts[:1], any_case=True)):
                return None
        # Outputs of one name are ambiguous unless they are the same value.
        is_one_value = all(other.origins == outputs[0].origins for other in outputs)
        return Match(first, outputs[:1] if is_one_value else outputs, fields=len(parts) - 1)

    def _select_alias(self, match: Match) -> Origins | None:
        """Resolve a name that no FROM item is known to have as another item of the select list.

        In `SELECT a + 1 AS x, x * 2 AS y FROM t`, y comes from t.a, unless t has a column x.
        With `enable_groupby_use_output_alias` it comes from t.a even then.
        """
        wins = self._context.session.group_by_alias and not match.fields
        if (match.known and not wins) or self.aliases is Aliases.HIDDEN or match.name in self._defining:
            return None
        if self.aliases is Aliases.FIRST and self._in_aggregate:
            return None
        items = self._items[match.name]
        before = self.aggregates
        values = [self.output(item) for item in items]
        is_aggregate, self.aggregates = self.aggregates > before, before
        if is_aggregate and (self._in_aggregate or self.aliases is Aliases.GROUPING):
            return None  # aggregates do not nest, and cannot be grouped by
        if match.gaps and not wins:
            # The alias's own definition, as in `sum(x) AS x`, may have shown that the column exists.
            if any((gap.table, match.name) in self._context.proven for gap in match.gaps):
                return None
            if self.aliases is Aliases.SECOND:
                return blurred([*values, *(gap.origins for gap in match.gaps)])
        self.aggregates += is_aggregate
        return self.certain(Match(match.name, [Field(match.name, value) for value in values]))

    def _call(self, call: nodes.Call, kind: Kind, text: str, found: _Found) -> None:
        is_aggregate = functions.is_aggregate(call.function)
        if not is_aggregate and call.window is None and call.where is None and not call.order:
            self._collect_all(call.arguments, kind, text, found)
            return
        kind = kind.then(Kind.AGGREGATION if is_aggregate else Kind.TRANSFORMATION)
        outside = self._in_aggregate
        if is_aggregate and call.window is None:
            self._in_aggregate = True
            self.aggregates += 1
        arguments: _Found = {}
        self._collect_all(call.arguments, kind, text, arguments)
        self.influence(call.order.expressions if call.order else (), "sort")
        self.influence([call.where], "filter")
        self._in_aggregate = outside
        keys: _Found = {}
        if call.window is not None:
            self._collect_all([*call.window.partition, *call.window.order.expressions], Kind.IDENTITY, "", keys)
        self._findings.influence(keys, "window")
        if not arguments and (call.function in functions.COUNTING or call.function in functions.RANKING):
            tables = {origin.table for origin in keys} if call.function in functions.RANKING else None
            arguments = {Origin(table, ROWS): Derivation(kind, text) for table in tables or self.scope.joined.rows}
        self._add(arguments, Kind.IDENTITY, text, found)

    def _subquery(self, subquery: nodes.Subquery, kind: Kind, text: str, found: _Found) -> None:
        result = self._subqueries(subquery.query, self.scope)
        self._findings.add(result.findings)
        if subquery.exists:
            self._add({Origin(table, ROWS): Derivation(kind, text) for table in result.rows}, kind, text, found)
            return
        self._findings.carry(result.items)
        if subquery.width != len(result.items) == leading_fields(result.items):
            message = f"a subquery gives {len(result.items)} columns where {subquery.width} are expected"
            self._findings.report(Code.COLUMN_COUNT_MISMATCH, message)
        if len(result.items) == 1:
            self._steps[_key(subquery)] = result.items[0].origins
            if isinstance(result.items[0], Field):
                self._bindings[id(subquery)] = Binding(result.items[0].type)
        for item in result.items:
            self._add(item.origins, kind, text, found)

    def _variable(self, variable: nodes.Variable, kind: Kind, text: str, found: _Found) -> None:
        """A variable is a table of one column, which the graph looks through. One that was never set is a constant."""
        table = self._context.naming.variable(variable.name)
        if (assigned := self._context.variables.get(variable.name)) is not None:
            self._findings.add(assigned.findings)
            self._steps[(table.id,)] = assigned.items[0].origins
            self._add(assigned.items[0].origins, kind, text, found)
        elif not self._context.in_task and self._context.schema(table) is not None:
            self._findings.read(table)
            self._add({Origin(table.id, VARIABLE_COLUMN): Derivation(Kind.IDENTITY, text)}, kind, text, found)

    def _lookup(self, lookup: nodes.Lookup, kind: Kind, text: str, found: _Found) -> None:
        context = self._context
        table = context.naming.dictionary(lookup.source[-1]) if lookup.in_dictionary else context.table(lookup.source)
        self._findings.read(table)
        self._collect_all(lookup.keys, kind, text, found)
        schema = context.schema(table, self._findings) or ()
        keys = [column.name for column in schema if column.key]
        self._findings.influence([Origin(table.id, key) for key in keys], "join")
        if lookup.position is not None and schema:
            columns = [column.name for column in schema[lookup.position - 1 : lookup.position]]
        elif lookup.column is None or len(keys) > len(lookup.keys):
            columns = [column.name for column in schema if lookup.in_dictionary or column.auto_increment]
        else:
            columns = [lookup.column] if not schema or any(column.name == lookup.column for column in schema) else []
        if schema and not columns:
            self._findings.report(Code.UNKNOWN_COLUMN, f"the column looked up in {table.id} is not known")
        self._findings.named.update(Origin(table.id, column) for column in (*keys, *columns))
        step = Derivation(Kind.TRANSFORMATION, text)
        self._add({Origin(table.id, column): step for column in columns or [UNKNOWN]}, kind, text, found)


def _key(expression: nodes.Expression) -> Key:
    """Return what stands for it in a formula, if it is no more than a name or a subquery."""
    if isinstance(expression, nodes.Column):
        return tuple(map(str.lower, expression.parts))
    if isinstance(expression, nodes.Variable):
        return (f"@{expression.name}",)
    return (expression.text,) if isinstance(expression, nodes.Subquery) else ()


def _computed(kind: Kind) -> Kind:
    return _TRANSFORMATION if kind is _IDENTITY else kind
