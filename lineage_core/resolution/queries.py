"""The columns of a query: SELECT, WITH and set operations."""

from collections.abc import Sequence

from lineage_core.model.formulas import quoted
from lineage_core.model.lineage import ROWS, UNKNOWN, Kind
from lineage_core.model.problems import Code
from lineage_core.model.types import UNKNOWN_TYPE, Type
from lineage_core.resolution.columns import (
    Columns,
    Field,
    Gap,
    Item,
    Origins,
    blurred,
    leading_fields,
    lined_up,
    merge,
    without,
)
from lineage_core.resolution.context import ResolutionContext
from lineage_core.resolution.expressions import Aliases, Evaluator
from lineage_core.resolution.findings import Findings, Result
from lineage_core.resolution.relations import Ctes, Relations, renamed
from lineage_core.resolution.scope import FromItem, Joined, Match, Scope
from lineage_core.resolution.types.coercions import common
from lineage_core.resolution.types.typer import checked
from lineage_core.resolution.types.uses import Use
from lineage_core.syntax import nodes

_STEPS_PER_ROUND = 50  # for each column of a recursive CTE; nested ones multiply their rounds


class Queries:
    def __init__(self, context: ResolutionContext) -> None:
        self._context = context
        self.ctes = Findings()
        """What the CTEs met so far name, whether or not they are read."""

    def statement(self, node: nodes.Query) -> Result:
        """Resolve the query of a whole statement, all of whose outputs are used."""
        context = self._context
        result = self.query(node, {}, None)
        result.findings.add(self.ctes)
        result.findings.carry(result.items)
        if context.has_blanked and not context.keeps_empty_flows:
            # Nothing flows out of `LIMIT 0`, but the columns behind its `*` must still exist.
            context.keeps_empty_flows = True
            again = self.statement(node).findings
            context.keeps_empty_flows = False
            result.findings.named |= again.named
            result.findings.carried |= again.carried
        return result

    def query(self, node: nodes.Query, ctes: Ctes, outer: Scope | None, order: Sequence[nodes.Keys] = ()) -> Result:
        """Resolve a query. `order` is that of any parentheses around it."""
        ctes = self.with_ctes(node.prelude, ctes, outer)
        order = [node.order, *order] if node.order else order
        if node.rest:
            result = self._combined(self._leader(node.first, ctes, outer), node.rest, ctes, outer)
            self._sort_outputs(result, order, ctes)
        else:
            result = self._leader(node.first, ctes, outer, order)
        if any(isinstance(value, nodes.Variable) for value in node.limit):
            relations = self.relations(ctes)
            relations.evaluator(Scope(Joined())).influence(node.limit, "filter")
            result.findings.add(relations.findings)
        return self._emptied(result) if node.empty else result

    def with_ctes(self, prelude: nodes.With | None, ctes: Ctes, outer: Scope | None) -> Ctes:
        if prelude is None:
            return ctes
        ctes = dict(ctes)
        for cte in prelude.ctes:
            body = _unwrapped(cte.query)
            if prelude.recursive and body.rest:
                result = self._recursive(cte._replace(query=body), ctes, outer)
            else:
                result = _named(self.query(cte.query, ctes, outer), cte.columns)
            ctes[self._context.naming.cte(cte.name)] = result
            self.ctes.add_unread(result.findings)
        return ctes

    def relations(self, ctes: Ctes, outer: Scope | None = None) -> Relations:
        return Relations(self._context, self.query, ctes, outer)

    def _recursive(self, cte: nodes.Cte, ctes: Ctes, outer: Scope | None) -> Result:
        """The later branches see the CTE itself, and are gone through again until nothing new reaches a column."""
        node = cte.query
        visible = dict(self.with_ctes(node.prelude, ctes, outer))
        result = first = _named(self._leader(node.first, visible, outer), cte.columns)
        while True:
            self._context.spend(_STEPS_PER_ROUND * (len(first.items) + 100))
            known = result
            visible[self._context.naming.cte(cte.name)] = known._replace(items=list(map(_by_name_only, known.items)))
            result = self._combined(first, node.rest, visible, outer)
            if _kinds(result) == _kinds(known) and result.rows == known.rows:
                result = result._replace(items=list(map(_as_anchored, result.items, first.items)))
                self._sort_outputs(result, [node.order] if node.order else [], visible)
                return self._emptied(result) if node.empty else result

    def _leader(
        self, term: nodes.QueryTerm, ctes: Ctes, outer: Scope | None, order: Sequence[nodes.Keys] = ()
    ) -> Result:
        if isinstance(term, nodes.Select):
            return self._select(term, ctes, outer, order)
        if isinstance(term, nodes.Query):
            return self.query(term, ctes, outer, order)
        relations = self.relations(ctes, outer)
        evaluator = relations.evaluator(Scope(Joined(), outer))
        items = []
        for place, (cells, text) in enumerate(term.columns):
            origins = evaluator.value(cells, text)
            types = map(evaluator.types.type, cells.items if isinstance(cells, nodes.Constructor) else ())
            items.append(Field(f"column_{place}", origins, checked(relations.findings, common, types) or UNKNOWN_TYPE))
        return Result(items, frozenset(), relations.findings)

    def _select(self, node: nodes.Select, ctes: Ctes, outer: Scope | None, order: Sequence[nodes.Keys]) -> Result:
        relations = self.relations(ctes, outer)
        findings = relations.findings
        joined = relations.joined(node.source)
        if node.pivot is not None:
            joined = relations.pivoted(joined, node.pivot)
        # WHERE goes first: it cannot see aliases, so the names in it are surely columns.
        evaluator = relations.evaluator(Scope(joined, outer, correlated=True))
        evaluator.influence([node.where], "filter")
        evaluator.types.check([node.where])
        evaluator.scope = Scope(joined, outer)
        evaluator.declare(node.items)

        items: list[Item] = []
        plain: list[Item] = []
        starred: list[Item] = []
        for item in node.items:
            before = evaluator.aggregates
            if isinstance(item, nodes.Star):
                found = self._starred(item, joined, evaluator, findings)
                self._context.check_width(len(items) + len(found))
                starred += found
            else:
                found = [Field(item.name, evaluator.output(item), evaluator.types.output(item))]
            items += found
            plain += found if evaluator.aggregates == before else ()
        self._context.check_width(len(items))
        if node.distinct:
            findings.compare(items)
            _check(items, Use.DISTINCT, findings)

        evaluator.aliases = Aliases.GROUPING
        if node.group is not None:
            _influence(node.group, "group_by", plain if node.group.everything else items, evaluator, findings)
        in_keys = len(evaluator.shadowed)
        evaluator.aliases = Aliases.SECOND_BUT_LIKELY
        evaluator.influence([node.having, node.qualify], "filter")
        evaluator.types.check([node.having, node.qualify])
        if node.group is not None and (evaluator.shadowed or starred):
            _check_grouping(evaluator, in_keys, plain, starred, findings)
        if order:
            evaluator.aliases, evaluator.outputs = Aliases.FIRST, Columns(items).by_name
        for keys in order:
            _influence(keys, "sort", items, evaluator, findings)

        result = Result(items, joined.rows, findings)
        if joined.empty or node.never:
            has_one_row = evaluator.aggregates > 0 and node.group is None
            return self._emptied(result)._replace(empty=not has_one_row)
        return result

    def _combined(self, first: Result, rest: Sequence[nodes.Branch], ctes: Ctes, outer: Scope | None) -> Result:
        """INTERSECT binds tighter than UNION and EXCEPT."""
        groups = [("union", [first])]
        for operator, term, _ in rest:
            if operator != "intersect":
                groups.append((operator, []))
            groups[-1][1].append(self._leader(term, ctes, outer))
        findings, rows, empty = Findings(), set[str](), True
        columns = [{} if isinstance(item, Gap) else dict(item.origins) for item in first.items]
        compares = any(branch.operator != "union" or not branch.keeps_duplicates for branch in rest)
        types = _common_types([result.items for _, results in groups for result in results], findings)
        for operator_before, results in groups:
            for result in results:
                findings.carry(result.items)
            if any(result.empty for result in results) or (empty and operator_before == "except"):
                for result in results:
                    findings.add(result.findings.without_flow())
                    self._placed(result, first, findings)
                if results[0] is first:
                    first = self._emptied(first)
                    columns = [{} for _ in columns]
                continue
            empty = False
            for result in results:
                findings.add(result.findings)
                if compares:
                    findings.compare(result.items)
                if operator_before == "except":
                    self._placed(result, first, findings)
                    findings.influence([origin for item in result.items for origin in item.origins], "filter")
                    continue
                rows |= result.rows
                if result is not first:
                    for column, origins in zip(columns, self._placed(result, first, findings), strict=True):
                        merge(column, origins)
        items = [
            item._replace(others={**item.others, **column})
            if isinstance(item, Gap)
            else item._replace(origins=column or item.origins, type=type_)
            for item, column, type_ in zip(first.items, columns, types, strict=True)
        ]
        if compares:
            _check(items, Use.SET_OPERATION, findings)
        return Result(items, frozenset(rows), findings, empty)

    def _starred(self, star: nodes.Star, joined: Joined, evaluator: Evaluator, findings: Findings) -> Sequence[Item]:
        items = joined.starred
        if star.qualifier:
            sources = joined.named(star.qualifier, any_case=False) or joined.named(star.qualifier, any_case=True)
            items = [item for source in sources for item in source.starred]
            if not sources:
                findings.report(Code.UNKNOWN_COLUMN, f"no source is called `{'.'.join(star.qualifier)}`")
                return [Gap(None, blurred(item.origins for item in joined.starred))]
        if star.excluded:
            columns = Columns(items)
            for name in star.excluded:
                # A view keeps only the columns that are left, so it does not need the others.
                for field in () if self._context.freezes_stars else columns.by_name.get(name, ()):
                    findings.name(name, field.origins)
                if name not in columns.by_name:
                    evaluator.certain(Match(name, (), columns.gaps))
            items = without(items, star.excluded)
        if self._context.freezes_stars:
            items = without(items, self._context.later_columns)
            findings.carry(items)
        return items

    def _emptied(self, result: Result) -> Result:
        items = self._context.blanked(result.items)
        return Result(items, frozenset(), result.findings.without_flow(), empty=True)

    def _placed(self, branch: Result, first: Result, findings: Findings) -> list[Origins]:
        lined = lined_up(branch.items, first.items)
        placed = [field.origins for field in lined or ()]
        if lined is None:
            message = f"the branches of a set operation have {len(first.items)} and {len(branch.items)} columns"
            findings.report(Code.COLUMN_COUNT_MISMATCH, message)
            placed = [blurred(item.origins for item in branch.items)] * len(first.items)
        self._context.spend(sum(map(len, placed)))
        return placed

    def _sort_outputs(self, result: Result, order: Sequence[nodes.Keys], ctes: Ctes) -> None:
        """Resolve the ORDER BY of a set operation, which can name only the outputs."""
        for keys in order:
            relations = self.relations(ctes)
            joined = Joined([FromItem(("",), Columns(result.items), result.items)], rows=result.rows)
            _influence(keys, "sort", result.items, relations.evaluator(Scope(joined)), relations.findings)
            result.findings.add(relations.findings)


def _unwrapped(query: nodes.Query) -> nodes.Query:
    while isinstance(query.first, nodes.Query) and not (query.rest or query.prelude or query.order or query.empty):
        query = query.first
    return query


def _influence(keys: nodes.Keys, kind: str, items: Sequence[Item], evaluator: Evaluator, findings: Findings) -> None:
    use = Use.ORDER_BY if kind == "sort" else Use.GROUP_BY
    evaluator.influence(keys.expressions, kind)
    evaluator.types.check(keys.expressions, use)
    certain = leading_fields(items) if keys.ordinals else 0
    for position in keys.ordinals:
        if 1 <= position <= certain:
            findings.influence(items[position - 1].origins, kind)
            findings.carry([items[position - 1]])
            _check([items[position - 1]], use, findings)
        elif position < 1 or certain == len(items):
            findings.report(Code.UNKNOWN_COLUMN, f"a key's position is not among the {len(items)} outputs")
    for item in items if keys.everything else ():
        findings.influence(item.origins, kind)
        findings.carry([item])
        _check([item], use, findings)


def _check(items: Sequence[Item], use: Use, findings: Findings) -> None:
    for item in items:
        if isinstance(item, Field):
            checked(findings, use.check, item.type)


def _check_grouping(
    evaluator: Evaluator, in_keys: int, plain: Sequence[Item], starred: Sequence[Item], findings: Findings
) -> None:
    """Reject a grouping that a new source column has spoilt, by joining a `*` or taking the name of a select alias.

    The first `in_keys` such names were met in GROUP BY, where the alias's own columns are then no keys. In HAVING it
    is the source column that is none.
    """
    keys = {origin for origin, kind in findings.influences if kind == "group_by"}

    def is_ungrouped(origins: Origins) -> bool:
        return any(origin not in keys and origin.column not in (ROWS, UNKNOWN) for origin in origins)

    for one in starred:
        if isinstance(one, Field) and is_ungrouped(one.origins):
            findings.rejections.add(f"`*` takes `{one.name}`, which is not in GROUP BY")
    for place, (column, item) in enumerate(evaluator.shadowed):
        is_plain = any(one.origins is evaluator.output(item) for one in plain)
        needed = column.origins if place >= in_keys else evaluator.output(item) if is_plain else {}
        if is_ungrouped(needed):
            findings.rejections.add(f"`{item.name}` is a source's column, so the grouping no longer means the alias")


def _common_types(branches: Sequence[Sequence[Item]], findings: Findings) -> list[Type]:
    """Return the type of each column of a set operation."""
    lined = [lined_up(items, branches[0]) for items in branches]
    if None in lined:
        return [UNKNOWN_TYPE] * len(branches[0])
    columns = zip(*filter(None, lined), strict=True)
    return [checked(findings, common, [field.type for field in fields]) or UNKNOWN_TYPE for fields in columns]


def _named(result: Result, names: Sequence[str]) -> Result:
    return result._replace(items=renamed(result.items, names, result.findings))


def _by_name_only(item: Item) -> Item:
    """Give a recursive step's column its name for a formula, which would otherwise grow with each round."""
    if isinstance(item, Gap):
        return item
    name = quoted(item.name or "?")
    steps = item.origins.items()
    return item._replace(
        origins={o: step if step.kind is Kind.IDENTITY else step._replace(expression=name) for o, step in steps}
    )


def _as_anchored(item: Item, anchor: Item) -> Item:
    """A recursive CTE's column has a known type only if the later branches leave it that of the first."""
    is_widened = isinstance(item, Field) and isinstance(anchor, Field) and item.type != anchor.type
    return item._replace(type=UNKNOWN_TYPE) if isinstance(item, Field) and is_widened else item


def _kinds(result: Result) -> list[set[tuple[object, ...]]]:
    return [{(origin, step.kind, step.form) for origin, step in item.origins.items()} for item in result.items]
