"""Assignments to user variables."""

from collections.abc import Sequence
from dataclasses import replace

from lineage_core.model.effects import Mode, Write
from lineage_core.model.lineage import ColumnSpec
from lineage_core.model.names import VARIABLE_COLUMN
from lineage_core.resolution import targets
from lineage_core.resolution.context import ResolutionContext
from lineage_core.resolution.queries import Queries
from lineage_core.syntax import nodes
from lineage_core.syntax.statement_nodes import Assignment


def assign(assignments: Sequence[Assignment], context: ResolutionContext) -> list[Write]:
    """`SET @a = …, @b = …`. Each variable is a TEMPORARY table of one column, and a later value sees the earlier."""
    writes = []
    for assignment in assignments:
        bind([assignment], context)
        result = context.variables[assignment.column.lower()]
        placed = {VARIABLE_COLUMN: result.items[0].origins}
        write = targets.write("ctas", context.naming.variable(assignment.column), Mode.REPLACE, placed, result)
        writes.append(replace(write, schema=(ColumnSpec(VARIABLE_COLUMN),), temporary=True))
    return writes


def bind(assignments: Sequence[Assignment], context: ResolutionContext) -> None:
    """Give variables their values for the rest of this statement only, as a SET_USER_VARIABLE hint does."""
    for name, (value, text) in assignments:
        select = nodes.Select([nodes.Output(value, text, VARIABLE_COLUMN)])
        context.variables[name.lower()] = Queries(context).statement(nodes.Query(select))
