"""FROM: tables, CTEs, subqueries, table functions, joins and PIVOT."""

from collections.abc import Callable, Mapping, Sequence

from lineage_core.model.lineage import Derivation, Kind, Origin
from lineage_core.model.names import location_name
from lineage_core.model.problems import Code
from lineage_core.resolution import functions
from lineage_core.resolution.columns import (
    Columns,
    Field,
    Gap,
    Item,
    Origins,
    blanked,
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
from lineage_core.syntax import nodes

USING_MERGES_SINCE = (4, 0, 2)

Ctes = Mapping[str, Result]
ResolveQuery = Callable[[nodes.Query, Ctes, Scope | None], Result]


class Relations:
    """For the FROM of one SELECT."""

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
        for chain in source.chains if source else ():
            left = self._relation(chain.first, [*before, result])
            for join in chain.joins:
                left = self._join(left, self._relation(join.right, [*before, result, left]), join)
            result = _side_by_side([result, left]) if result.sources else left
            self._context.check_width(len(result.starred))
        return result

    def pivoted(self, joined: Joined, pivot: nodes.Pivot) -> Joined:
        evaluator = self.evaluator(Scope(joined))
        keys = [nodes.Column((key,)) for key in pivot.keys]
        aggregates = [evaluator.value(nodes.Choice(keys, [item.value]), item.text) for item in pivot.aggregates]
        items = without(joined.starred, frozenset(evaluator.mentioned))
        for item in items:
            self.findings.influence(item.origins, "group_by")
        self._context.check_width(len(pivot.values) * len(aggregates))
        for value in pivot.values:
            for aggregate, origins in zip(pivot.aggregates, aggregates, strict=True):
                items.append(Field(value if len(aggregates) == 1 else f"{value}_{aggregate.name}", origins))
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
        self._context.spend(len(result.items) + len(result.findings.influences) // 8)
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
        items: Sequence[Item] = [Field(name, together) for name in names] if names else [Gap(None, together)]
        if node.function == "unnest":
            items = renamed([Field("unnest", origins) for origins in arguments], node.columns, self.findings)
        return _only((node.alias or f"table_function_{node.function}",), Columns(items), frozenset())

    def _join(self, left: Joined, right: Joined, join: nodes.Join) -> Joined:
        if join.never and join.side in ("left", "right"):
            left, right = (left, _unmatched(right)) if join.side == "left" else (_unmatched(left), right)
        both = _side_by_side([left, right])
        self._context.check_width(len(both.starred))
        evaluator = self.evaluator(Scope(both, self._outer))
        evaluator.influence([join.on], "join")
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
            names = frozenset(merged)
            result.merged.update(merged)
            result.starred = [*(Field(*pair) for pair in merged.items()), *without(result.starred, names)]
            if not join.filtering and join.side != "full":
                other = left if join.side == "right" else right
                stripped = [source._replace(starred=without(source.starred, names)) for source in other.sources]
                result.sources = stripped + right.sources if other is left else left.sources + stripped
        return result

    def _using(self, name: str, left: Joined, right: Joined, side: str, evaluator: Evaluator) -> Origins:
        """Both sides are known to have the column. Before 4.0.2 a side that was itself joined by it has two."""
        sides = []
        for joined in (left, right):
            match = joined.match(name, self._context.proven)
            sides.append(evaluator.certain(match._replace(known=match.known[:1])))
            self.findings.influence(sides[-1], "join")
        if side != "full":
            return sides[side == "right"]
        step = Derivation(Kind.TRANSFORMATION, f"coalesce({name}, {name})")
        return {
            origin: step if inner.kind is Kind.IDENTITY else inner for origin, inner in {**sides[0], **sides[1]}.items()
        }


def renamed(items: Sequence[Item], names: Sequence[str], findings: Findings) -> Sequence[Item]:
    """Apply a column list, which must be complete."""
    if not names:
        return items
    placed = lined_up(items, [Field(name, {}) for name in names])
    if placed is None:
        findings.report(Code.COLUMN_COUNT_MISMATCH, f"{len(names)} names are listed for {len(items)} columns")
        placed = [blurred(item.origins for item in items)] * len(names)
    return [Field(name, origins) for name, origins in zip(names, placed, strict=True)]


def _only(qualifier: nodes.Name, columns: Columns, rows: frozenset[str], empty: bool = False) -> Joined:
    return Joined([FromItem(qualifier, columns, columns.items)], list(columns.items), {}, rows, empty)


def _unmatched(joined: Joined) -> Joined:
    """The side of an outer join that never matches gives only nulls."""
    sources = [
        FromItem(one.qualifier, Columns(blanked(one.columns.items)), blanked(one.starred)) for one in joined.sources
    ]
    return Joined(sources, blanked(joined.starred), {name: {} for name in joined.merged})


def _side_by_side(parts: Sequence[Joined]) -> Joined:
    result = Joined()
    for part in parts:
        result.sources += part.sources
        result.starred += part.starred
        result.merged |= part.merged
        result.rows |= part.rows
        result.empty |= part.empty
    return result
