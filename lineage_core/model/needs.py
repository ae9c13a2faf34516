"""What a job needs of other tables, and a table of itself. Whatever cannot be ruled out is needed."""

from collections import defaultdict

from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.lineage import ROWS, UNKNOWN
from lineage_core.model.records import VALUES, Job, Table

ANY_COLUMN = UNKNOWN
"""As a source column it means all of them. As a target column, whichever is needed."""

_POSITIONAL = ("insert", VALUES, "load", "routine_load", "pipe", "stream_load")


def sources(lineage: JobLineage, target: str) -> set[str]:
    """Return the tables that a job reads, also those behind views."""
    return lineage.source_tables - {target}


def required_tables(lineage: JobLineage, target: str) -> set[str]:
    """Return its sources and all that must exist for it to run, such as a table that it fills and then swaps in."""
    named = {*(use.table for use in lineage.uses), *(statement.target for statement in lineage.statements)}
    return sources(lineage, target) | (named - {target})


def fills_by_position(job: Job, target: str) -> bool:
    """Whether it depends on all of its target's columns without naming any."""
    return job.kind in _POSITIONAL and all(use.table != target for use in job.lineage.uses)


def column_needs(job: Job, target: str) -> dict[str, list[str]]:
    """Return, by source table, flattened pairs: a column of the target, and a column of that table which it needs."""
    lineage, dataflow = job.lineage, job.lineage.dataflow
    feeds = [(name, *origin) for name, origins in dataflow.columns.items() for origin in origins]
    # A column that it names and that feeds nothing may still decide rows. A view's columns are among these.
    always = {use for use in lineage.uses if use.table != target}.difference(feed[1:] for feed in feeds)
    if job.kind in ("update", "delete"):
        always.update(use for use in lineage.uses if use.table == target)
    feeds += [(ANY_COLUMN, *origin) for origin in sorted(always.union(dataflow.influences, dataflow.compared))]
    if lineage.problems or not lineage.statements:
        feeds += [(ANY_COLUMN, table, ANY_COLUMN) for table in lineage.reads]
    needs: defaultdict[str, list[str]] = defaultdict(list)
    for name, table, column in feeds:
        if column != ROWS:
            needs[table] += (name, column)
    return needs


def fixed_columns(table: Table) -> set[str]:
    """Return the columns that must stay: a key decides the rows, and layouts and generated columns rest on others."""
    schema, layout = table.schema or (), table.layout
    fixed = {name for column in schema for name in ((column.name, *column.inputs) if column.key else column.inputs)}
    return fixed if layout is None else fixed.union(layout.sort, layout.distribution, layout.partition_columns)
