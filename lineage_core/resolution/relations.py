"""FROM: tables, CTEs, subqueries, table functions, joins and PIVOT."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, repeat

from lineage_core.model.formulas import Formula, Key, quoted, substituted
from lineage_core.model.lineage import Derivation, Kind, Origin
from lineage_core.model.names import location_name
from lineage_core.model.problems import Code
from lineage_core.model.types import UNKNOWN_TYPE
from lineage_core.resolution import functions
from lineage_core.resolution.columns import (
    Columns,
    Field,
    Gap,
    Item,
    Origins,
    blurred,
    lined_up,
    merge,
    without,
)
from lineage_core.resolution.columns import table_columns as columns_of
from lineage_core.resolution.context import ResolutionContext
from lineage_core.resolution.expressions import Evaluator
from lineage_core.resolution.findings import Findings, Result
from lineage_core.resolution.naming import completed
from lineage_core.resolution.scope import FromItem, Joined, Scope
from lineage_core.resolution.types.coercions import common
from lineage_core.resolution.types.functions import is_built_in, table_columns
from lineage_core.resolution.types.typer import checked
from lineage_core.resolution.types.uses import Use, check_comparison
from lineage_core.syntax import nodes

USING_MERGES_SINCE = (4, 0, 2)

Ctes = Mapping[str, Result]
ResolveQuery = Callable[[nodes.Query, Ctes, Scope | None], Result]


class Relations:
    """Resolves the FROM clause of one SELECT."""

    def __init__(self, context: ResolutionContext, queries: ResolveQuery, ctes: Ctes, outer: Scope | None) -> None:
        self.findings = Findings()
        self._context = context
        self._queries = queries
        self._ctes = ctes
        self._outer = outer

    def evaluator(self, scope: Scope) -> Evaluator:
        return Evaluator(self._context, scope, self.findings, self._subquery)

    def joined(self, source: nodes.From | None, before: Sequence[Joined] = ()) -> Joined:
        """`before` is what stands to its left, which only a table function can see."""
        result = Joined()
        chains = source.chains if source else ()
        for linked in chains:
            left = self._relation(linked.first, [*before, result])
            for join in linked.joins:
                is_outermost = not before and len(chains) == 1 and join is linked.joins[-1]
                left = self._join(left, self._relation(join.right, [*before, result, left]), join, is_outermost)
            result = _side_by_side([result, left]) if result.sources else left
            self._context.check_width(len(result.starred))
        return result

    def pivoted(self, joined: Joined, pivot: nodes.Pivot) -> Joined:
        evaluator = self.evaluator(Scope(joined))
        keys = [nodes.Column((key,)) for key in pivot.keys]
        aggregates = [
            Field(None, evaluator.value(nodes.Choice(keys, [item.value]), item.text), evaluator.types.output(item))
            for item in pivot.aggregates
        ]
        items = without(joined.starred, frozenset(evaluator.mentioned))
        for item in items:
            self.findings.influence(item.origins, "group_by")
        self.findings.carry(items)
        suffixes = [_pivot_suffix(aggregate, joined) for aggregate in pivot.aggregates]
        self._context.check_width(len(pivot.values) * len(aggregates))
        for value in pivot.values:
            for suffix, field in zip(suffixes, aggregates, strict=True):
                items.append(field._replace(name=value if len(aggregates) == 1 else f"{value}_{suffix}"))
        columns = Columns(items)
        sources = [FromItem(source.qualifier, columns, items) for source in joined.sources]
        unqualified = {name: found[0] for name, found in columns.by_name.items() if name and len(found) == 1}
        return Joined(sources, items, unqualified, joined.rows, joined.empty)

    def _subquery(self, query: nodes.Query, scope: Scope) -> Result:
        return self._queries(query, self._ctes, scope)

    def _relation(self, relation: nodes.Relation, before: Sequence[Joined]) -> Joined:
        match relation:
            case nodes.Table(name, alias):
                cte = self._ctes.get(self._context.naming.cte(name[0])) if self._ctes and len(name) == 1 else None
                return self._table(relation) if cte is None else self._derived(cte, alias or name[0], ())
            case nodes.Derived(query, alias, names):
                return self._derived(self._queries(query, self._ctes, self._outer), alias or "", names)
            case nodes.TableFunction():
                return self._function(relation, Scope(_side_by_side(before), self._outer))
            case nodes.Files():
                return self._files(relation)
            case _:
                return self.joined(relation, before)

    def _table(self, node: nodes.Table) -> Joined:
        table = self._context.table(node.name)
        self.findings.read(table)
        catalog, database, name = completed(node.name, self._context.session)
        columns = columns_of(table.id, self._context.schema(table, self.findings))
        return _only((catalog, database, node.alias or name), columns, frozenset([table.id]))

    def _derived(self, result: Result, alias: str, names: Sequence[str]) -> Joined:
        self.findings.add(result.findings)
        self._context.spend(len(result.items) + (len(result.findings.influences) + len(result.findings.named)) // 16)
        items = renamed(result.items, names, self.findings)
        return _only((alias,), Columns(items), result.rows, result.empty)

    def _files(self, node: nodes.Files) -> Joined:
        first, *others = locations = [location_name(uri) for uri in node.uris]
        for location in locations:
            self.findings.read(location)
        gap = Gap(first.id, twins=tuple(location.id for location in others))
        return _only((node.alias or "",), Columns([gap]), frozenset(location.id for location in locations))

    def _function(self, node: nodes.TableFunction, scope: Scope) -> Joined:
        evaluator = self.evaluator(scope)
        arguments = [evaluator.value(value, text, Kind.TRANSFORMATION) for value, text in node.arguments]
        together: dict[Origin, Derivation] = {}
        for origins in arguments:
            merge(together, origins)
        if node.function == "native_query":
            self.findings.report(Code.UNKNOWN_SCHEMA, "what native_query reads in another system is not known")
        names = node.columns or functions.default_columns(node.function, len(arguments))
        if not is_built_in(node.function):
            self.findings.functions.add(node.function)
        inputs = [evaluator.types.type(value) for value, _ in node.arguments]
        types = chain(checked(self.findings, table_columns, node.function, inputs) or (), repeat(UNKNOWN_TYPE))
        items: Sequence[Item]
        if node.function == "unnest":
            items = renamed([Field("unnest", one, next(types)) for one in arguments], node.columns, self.findings)
        else:
            items = [Field(name, together, next(types)) for name in names] if names else [Gap(None, together)]
        return _only((node.alias or f"table_function_{node.function}",), Columns(items), frozenset())

    def _join(self, left: Joined, right: Joined, join: nodes.Join, is_outermost: bool) -> Joined:
        if join.never and join.side in ("left", "right"):
            left, right = (left, self._unmatched(right)) if join.side == "left" else (self._unmatched(left), right)
        both = _side_by_side([left, right])
        self._context.check_width(len(both.starred))
        evaluator = self.evaluator(Scope(both, self._outer))
        evaluator.influence([join.on], "join")
        evaluator.types.check_join(join.on)
        merged = {name: self._using(name, left, right, join.side, evaluator) for name in join.using}
        result = both
        if join.filtering:
            result = right if join.side == "right" else left
            result.empty |= join.filtering == "semi" and (join.never or both.empty)
        else:
            result.empty = {
                "inner": left.empty or right.empty or join.never,
                "left": left.empty,
                "right": right.empty,
                "full": left.empty and right.empty,
            }[join.side]
        if merged and self._context.options.starrocks_version >= USING_MERGES_SINCE:
            result.merged.update(merged)
            if is_outermost or not join.filtering:
                result.starred = _in_front(merged, result.starred)
            if not join.filtering and join.side != "full":
                result.sources = [
                    source._replace(starred=_starred_after_using(source, merged, is_kept=is_kept))
                    for side, is_kept in ((left, join.side != "right"), (right, join.side == "right"))
                    for source in side.sources
                ]
        return result

    def _unmatched(self, joined: Joined) -> Joined:
        """The side of an outer join that never matches gives only nulls."""
        blanked = self._context.blanked
        sources = [
            FromItem(one.qualifier, Columns(blanked(one.columns.items)), blanked(one.starred)) for one in joined.sources
        ]
        merged = {name: field._replace(origins={}) for name, field in joined.merged.items()}
        return Joined(sources, blanked(joined.starred), merged)

    def _using(self, name: str, left: Joined, right: Joined, side: str, evaluator: Evaluator) -> Field:
        """Return a column of USING, which both sides have. Before 4.0.2 a side that was itself joined by it has two."""
        sides, types = [], []
        for joined in (left, right):
            match = joined.match(name, self._context.proven)
            sides.append(evaluator.certain(match._replace(known=match.known[:1])))
            types.append(match.known[0].type if match.known else UNKNOWN_TYPE)
            checked(self.findings, Use.JOIN.check, types[-1])
            self.findings.influence(sides[-1], "join")
        checked(self.findings, check_comparison, *types)
        if side != "full":
            return Field(name, sides[side == "right"], types[side == "right"])
        both = {**sides[0], **sides[1]}
        merge(both, sides[0])
        steps: dict[Key, Origins] = {("left", name): sides[0], ("right", name): sides[1]}
        formula = Formula(f"coalesce(left.{quoted(name)}, right.{quoted(name)})", steps)
        origins = {
            origin: inner._replace(
                kind=inner.kind.then(Kind.TRANSFORMATION), expression=_without_sides(formula.of(origin))
            )
            for origin, inner in both.items()
        }
        return Field(name, origins, checked(self.findings, common, types) or UNKNOWN_TYPE)


def _without_sides(formula: str) -> str:
    return substituted(formula, lambda key: quoted(key[1]) if key[:-1] in (("left",), ("right",)) else "")


def _in_front(columns: Mapping[str, Field], items: Sequence[Item]) -> list[Item]:
    return [*columns.values(), *without(items, frozenset(columns))]


def _starred_after_using(source: FromItem, merged: Mapping[str, Field], *, is_kept: bool) -> list[Item]:
    """Return a side's `*`: after `l JOIN r USING (id)`, `l.*` starts with `id` and `r.*` lacks it."""
    if not is_kept:
        return without(source.starred, frozenset(merged))
    columns = Columns(source.starred)
    own = {
        name: field
        for name, field in merged.items()
        if name in columns.by_name or any(gap.column(name) == field.origins for gap in columns.gaps)
    }
    return _in_front(own, source.starred)


def _pivot_suffix(aggregate: nodes.Output, joined: Joined) -> str:
    """Name an aggregate. One with no alias is printed with its columns qualified, as in `max(db.t.a)`."""

    def qualified(key: Key) -> str:
        owners = [source for source in joined.sources if key[-1] in source.columns.by_name]
        return ".".join((*owners[0].qualifier[-2:], key[-1])).lower() if len(owners) == 1 else ""

    name = aggregate.name or ""
    return name if aggregate.aliased else substituted(name, qualified)


def renamed(items: Sequence[Item], names: Sequence[str], findings: Findings) -> Sequence[Item]:
    """Apply a column list, which must be complete."""
    if not names:
        return items
    placed = lined_up(items, [Field(name, {}) for name in names])
    if placed is None:
        findings.report(Code.COLUMN_COUNT_MISMATCH, f"{len(names)} names are listed for {len(items)} columns")
        placed = [Field(None, blurred(item.origins for item in items))] * len(names)
    return [field._replace(name=name) for name, field in zip(names, placed, strict=True)]


def _only(qualifier: nodes.Name, columns: Columns, rows: frozenset[str], empty: bool = False) -> Joined:
    return Joined([FromItem(qualifier, columns, columns.items)], list(columns.items), {}, rows, empty)


def _side_by_side(parts: Sequence[Joined]) -> Joined:
    result = Joined()
    for part in parts:
        result.sources += part.sources
        result.starred += part.starred
        result.merged |= part.merged
        result.rows |= part.rows
        result.empty |= part.empty
    return result
