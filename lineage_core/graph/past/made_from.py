"""All that a table or column has been made from since some time, views and earlier sources included."""

from collections.abc import Iterator

from lineage_core.graph.past.renames import earlier_names
from lineage_core.graph.state.history import job_versions
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import Reach, one_by_one, reach
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.lineage import ROWS, UNKNOWN, Origin
from lineage_core.model.names import column_id


def made_from(store: Store, start: Origin, since: int, limit: int) -> Reach[Origin]:
    """Walk upstream. The column ROWS stands for a table's rows, and UNKNOWN for all of its columns."""

    def sources(level: list[Origin]) -> Iterator[tuple[Origin, Origin]]:
        tables = sorted({origin.table for origin in level})
        store.prefetch_versions(tables, of_jobs=True)
        lineages = {
            key: [one.lineage for one in job_versions(store, key) if one.until is None or one.until >= since]
            for key in tables
        }
        for origin in level:
            yield from ((origin, other) for other in _within_table(store, origin, since))
            for lineage in lineages[origin.table]:
                yield from ((origin, source) for source in sorted(_sources(lineage, origin.column)))

    return reach([start], sources, limit=limit)


def scope_of(store: Store, start: Origin, since: int) -> set[Origin]:
    """Return what counts as the table or column itself, without its sources."""
    return set(reach([start], one_by_one(lambda origin: _within_table(store, origin, since))).depths)


def _within_table(store: Store, origin: Origin, since: int) -> Iterator[Origin]:
    """Yield the table's rows, its and the column's earlier names, and the inputs of a generated column."""
    yield Origin(origin.table, ROWS)
    yield from (Origin(name, origin.column) for name, _ in earlier_names(store, origin.table, since))
    if (table := store.table(origin.table)) is not None:
        names = [name for name, gone in table.off_schema_columns.items() if gone.renamed_to == origin.column]
        names += [name for column in table.schema or () if column.name == origin.column for name in column.inputs]
        yield from (Origin(origin.table, name) for name in names)


def _sources(lineage: JobLineage, column: str) -> set[Origin]:
    flow, tables = lineage.dataflow, lineage.passed_tables
    if column == UNKNOWN:
        return {Origin(table, UNKNOWN) for table in tables}
    if lineage.definition is not None:  # a view's own lineage names the views below it
        return _sources(lineage.definition, column)
    # The dataflow looks through views and shared work tables, so their columns are found among the uses.
    passed = {column_id(*used): used for used in lineage.uses if used.table in tables - flow.tables.keys()}
    choosing = {*flow.influences, *flow.compared}
    steps = {name: origins.items() for name, origins in flow.columns.items()}
    if column != ROWS:
        own = [*steps.get(column, ()), *steps.get(UNKNOWN, ())]
        through = {passed[name] for _, step in own for name in step.via_columns if name in passed}
        return {origin for origin, _ in own} | through
    carried = {
        name
        for origins in steps.values()
        for origin, step in origins
        for name in step.via_columns
        if origin not in choosing
    }
    deciding = {used for name, used in passed.items() if name not in carried}
    return {*choosing, *deciding, *(Origin(table, ROWS) for table in tables)}
