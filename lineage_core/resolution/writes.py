"""INSERT, UPDATE, DELETE, exports, and whatever is created from a query."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from lineage_core.model.effects import Mode, Write
from lineage_core.model.lineage import UNKNOWN, ColumnSpec, Origin, Schema
from lineage_core.model.names import TableName, location_name
from lineage_core.model.problems import OUTGROWN_STAR, Code
from lineage_core.model.types import spelled
from lineage_core.resolution import targets
from lineage_core.resolution.columns import Field, Origins, merge, table_columns
from lineage_core.resolution.context import ResolutionContext
from lineage_core.resolution.findings import Findings, Result
from lineage_core.resolution.generated import looked_up
from lineage_core.resolution.naming import completed
from lineage_core.resolution.queries import Queries
from lineage_core.resolution.scope import FromItem, Scope
from lineage_core.resolution.types import stored
from lineage_core.resolution.types.typer import checked
from lineage_core.resolution.types.uses import check_assignment
from lineage_core.syntax import nodes
from lineage_core.syntax import statement_nodes as statements

_OWN_ROW = "`target`."
"""Before its id, stands for the target of an UPDATE or DELETE where it is not read anew."""


def insert(node: statements.Insert, context: ResolutionContext, dynamic_overwrite: bool | None) -> Write:
    target = context.table(node.target)
    result = Queries(context).statement(node.source)
    findings, partitions = result.findings, node.partitions
    if findings.reads:
        schema = context.schema(target, findings)
        placed = targets.within(_inserted(node, result, target, schema, context), target, schema, findings)
        listed = list(placed) if node.by_name or node.columns else []
        placed |= looked_up(target, schema, context, findings) if any(placed.values()) else {}
    else:
        placed, listed = {}, _constants(node, result, target, context)
    findings.named.update(Origin(target.id, name) for name in listed)
    mode = Mode.ADD
    if node.overwrite and partitions is None and not dynamic_overwrite:
        mode = Mode.OVERWRITE if dynamic_overwrite is None else Mode.REPLACE
    write = targets.write("insert", target, mode, placed, result)
    if findings.reads and ((names := _positions(node, target, context)) or node.by_name):
        fields = targets.fields_of(result.items, () if node.by_name else names)
        write = replace(write, types={name: field.type for name, field in fields.items()})
    return replace(write, temporary_partition=True) if partitions and partitions.temporary else write


def _constants(node: statements.Insert, result: Result, target: TableName, context: ResolutionContext) -> list[str]:
    """Check an INSERT that reads no table against the target, if that is known, and give the columns that it lists."""
    findings, schema = result.findings, context.schema(target)
    if isinstance(node.source.first, nodes.Values):  # long rows are cut short before parsing, so they cannot be checked
        if not findings.required:
            findings.problems = {problem for problem in findings.problems if problem.code is Code.UNKNOWN_SCHEMA}
        placed: targets.Placed = {name: {} for name in node.columns}
    else:
        placed = _inserted(node, result, target, schema, context)
    placed = targets.within(placed, target, schema, findings)
    return list(placed) if node.by_name or node.columns else []


def _inserted(
    node: statements.Insert, result: Result, target: TableName, schema: Schema | None, context: ResolutionContext
) -> targets.Placed:
    if node.by_name:
        return _by_own_names(result)
    if schema is None and not node.columns:
        return targets.guessed(result.items)
    return targets.by_position(result.items, _positions(node, target, context), target, result.findings)


def _positions(node: statements.Insert, target: TableName, context: ResolutionContext) -> Sequence[str]:
    """Return the columns that an INSERT fills, in the order of its values."""
    constant = node.partitions.static_keys if node.partitions and not context.naming.is_built_in(target) else ()
    schema = context.schema(target) or ()
    return node.columns or [one.name for one in schema if one.generated is None and one.name not in constant]


def export(node: statements.Export, context: ResolutionContext) -> Write:
    """An output without a name of its own is called by its position, as a CSV file's columns are."""
    result = Queries(context).statement(node.source)
    named = targets.by_name(result.items)
    items = [
        Field(f"${place}", item.origins) if isinstance(item, Field) and item.name not in named else item
        for place, item in enumerate(result.items, 1)
    ]
    return targets.write("export", location_name(node.target.uris[0]), Mode.ADD, targets.by_name(items), result)


def create_from_query(node: statements.CreateFromQuery, context: ResolutionContext) -> Write:
    target = context.table(node.table)
    context.freezes_stars = node.kind != "ctas"
    result = Queries(context).statement(node.source)
    if context.freezes_stars and 0 < len(node.columns) < len(result.items):
        result = _as_first_defined(node, result, context)
    if node.columns:
        placed, is_whole = targets.by_position(result.items, node.columns, target, result.findings), True
    else:
        placed = _by_own_names(result)
        is_whole = UNKNOWN not in placed
    schema = _created_schema(node, result, placed, context.naming.is_built_in(target)) if is_whole else None
    write = targets.write(node.kind, target, Mode.REPLACE, placed, result)
    dataflow = write.dataflow if is_whole else replace(write.dataflow, passes_on=targets.passed_on(result.items))
    write = replace(write, if_not_exists=node.if_not_exists, or_replace=node.or_replace, temporary=node.temporary)
    return replace(write, dataflow=dataflow, schema=schema)


def _as_first_defined(node: statements.CreateFromQuery, result: Result, context: ResolutionContext) -> Result:
    """Resolve a view without the columns that its `*` did not cover, if its column list shows which those are.

    SHOW CREATE prints the `*` as it was typed, and its table may have gained columns since.
    """
    surplus = Counter(item.name for item in result.items if isinstance(item, Field)) - Counter(node.columns)
    context.later_columns = frozenset(filter(None, surplus))
    earlier = Queries(context).statement(node.source)
    context.later_columns = frozenset()
    if len(earlier.items) != len(node.columns) or earlier.findings.problems:
        return result
    names = [item.name if isinstance(item, Field) else None for item in earlier.items]
    if any(name != listed and name in node.columns for name, listed in zip(names, node.columns, strict=True)):
        return result  # the list has another order, so it does not show which column is which
    earlier.findings.rejections.add(OUTGROWN_STAR)
    return earlier


def _created_schema(
    node: statements.CreateFromQuery, result: Result, placed: targets.Placed, is_built_in: bool
) -> Schema:
    fields = targets.fields_of(result.items, node.columns)
    columns = []
    for name in placed:
        if name != UNKNOWN:
            field = fields.get(name) or Field(name, {})
            type_, unplaced = field.type, field.unplaced
            if node.kind != "view":
                type_ = stored.in_table(type_ if is_built_in else stored.in_other_catalog(type_), node.kind)
            columns.append(ColumnSpec(name, spelled(type_), key=name in node.keys, unplaced=unplaced))
    if node.kind != "materialized_view" or (node.layout and node.layout.model == "rollup"):
        return tuple(columns)
    return stored.sort_key_first(tuple(columns), node.layout.sort if node.layout else ())


def _by_own_names(result: Result) -> targets.Placed:
    placed = targets.by_name(result.items)
    for item in result.items:
        if isinstance(item, Field) and item.name not in placed:
            what = f"more than one output is called `{item.name}`" if item.name else "an output has no usable name"
            result.findings.report(Code.AMBIGUOUS_COLUMN, what)
    return placed


def dictionary(node: statements.Dictionary, context: ResolutionContext) -> Write:
    source = nodes.From([nodes.Chain(nodes.Table(node.source), [])])
    items = [nodes.Output(nodes.Column((name,)), name, name) for name in (*node.values, *node.keys)]
    result = Queries(context).statement(nodes.Query(nodes.Select(items, source)))
    for key in result.items[len(node.values) :]:
        result.findings.influence(key.origins, "join")
    placed = targets.by_name(result.items[: len(node.values)])
    write = targets.write("dictionary", context.naming.dictionary(node.name), Mode.REPLACE, placed, result)
    return replace(write, schema=tuple(ColumnSpec(name) for name in node.values))


def row_change(node: statements.RowChange, context: ResolutionContext) -> Write:
    """The target is its own source only where one of its columns feeds a value, or where it is read again."""
    target = context.table(node.target)
    schema = context.schema(target)
    queries = Queries(context)
    relations = queries.relations(queries.with_ctes(node.prelude, {}, None))
    findings = relations.findings
    joined = relations.joined(node.sources)
    catalog, database, name = completed(node.target, context.session)
    own_row = _OWN_ROW + target.id
    own = table_columns(own_row, schema)
    joined.sources.insert(0, FromItem((catalog, database, node.alias or name), own, own.items))
    joined.rows |= {own_row}
    context.proven.update(Origin(own_row, assignment.column) for assignment in node.assignments)
    evaluator = relations.evaluator(Scope(joined))
    evaluator.influence([node.where], "filter")
    placed = {column: _as_target(evaluator.value(*value), target, findings) for column, value in node.assignments}
    evaluator.types.check([node.where])
    types = {column: evaluator.types.type(value) for column, (value, _) in node.assignments}
    for column, (value, _) in node.assignments:
        for field in own.by_name.get(column, ()):
            checked(findings, check_assignment, value, types[column], field)
    findings.influences = {(origin, kind) for origin, kind in findings.influences if origin.table != own_row}
    findings.add(queries.ctes)
    if findings.reads and schema is None:
        findings.missing.add(target)
    placed = targets.within(placed, target, schema, findings)
    own_columns = [column for table, column in findings.named if table == own_row]
    findings.named.update(Origin(target.id, column) for column in (*own_columns, *placed))
    if node.never or joined.empty:
        placed, findings = {}, findings.without_flow()
    result = Result([], joined.rows - {own_row}, findings)
    write = targets.write("update" if node.assignments else "delete", target, Mode.ADD, placed, result)
    return replace(write, types={name: type_ for name, type_ in types.items() if name in placed})


def _as_target(origins: Origins, target: TableName, findings: Findings) -> Origins:
    """A name that could as well be another table's makes no self-loop."""
    own_row = _OWN_ROW + target.id
    if not origins:
        return origins
    result = {origin: derivation for origin, derivation in origins.items() if origin.table != own_row}
    for (table, column), derivation in origins.items():
        if table == own_row and (column != UNKNOWN or not result):
            findings.read(target)
            merge(result, {Origin(target.id, column): derivation})
    return result
