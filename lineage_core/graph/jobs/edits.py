"""Bringing a job's stored lineage in line with columns and tables that have gone or changed their names."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from lineage_core.graph.jobs.inline import Origins, add_origin
from lineage_core.model.job_lineage import ColumnRename, JobLineage
from lineage_core.model.lineage import UNKNOWN, Dataflow, Origin


def without_columns(
    lineage: JobLineage, sources: Mapping[str, Collection[str]], targets: Collection[str] = ()
) -> JobLineage:
    """A source table leaves too when nothing else of it is left."""
    if not targets and not any(sources.values()):
        return lineage
    old = lineage.dataflow

    def stays(origin: Origin) -> bool:
        return origin.column not in sources.get(origin.table, ())

    columns = {
        target: {origin: derivation for origin, derivation in origins.items() if stays(origin)}
        for target, origins in old.columns.items()
        if target not in targets
    }
    influences = {origin: kinds for origin, kinds in old.influences.items() if stays(origin)}
    formulas = {target: formula for target, formula in old.formulas.items() if target not in targets}
    new = replace(old, columns=columns, influences=influences, formulas=formulas)
    emptied = _tables_behind(old) - _tables_behind(new)
    tables = {table: via for table, via in old.tables.items() if table not in emptied}
    return replace(lineage, dataflow=replace(new, tables=tables))


def without_guesses(lineage: JobLineage, keep: Collection[str] = ()) -> JobLineage:
    """The data still flows, but into no column that can be named."""
    columns: dict[str, Origins] = {}
    for target, origins in lineage.dataflow.columns.items():
        for origin, derivation in origins.items():
            is_withdrawn = derivation.guessed and target not in keep
            add_origin(columns.setdefault(UNKNOWN if is_withdrawn else target, {}), origin, derivation)
    return replace(lineage, dataflow=replace(lineage.dataflow, columns=columns))


def as_guess(dataflow: Dataflow) -> Dataflow:
    columns = {
        target: {origin: derivation._replace(guessed=True) for origin, derivation in origins.items()}
        for target, origins in dataflow.columns.items()
    }
    return replace(dataflow, columns=columns)


def with_column_renamed(lineage: JobLineage, rename: ColumnRename, target: str) -> JobLineage:
    inputs = lineage.inputs and lineage.inputs._replace(renames=(*lineage.inputs.renames, rename))
    if rename.new is None:
        gone = [rename.old]
        return replace(without_columns(lineage, {rename.table: gone}, gone * (rename.table == target)), inputs=inputs)
    old, new = Origin(rename.table, rename.old), Origin(rename.table, rename.new)
    dataflow = _with_origins(lineage.dataflow, lambda origin: new if origin == old else origin)
    if rename.table == target:
        dataflow = _with_target_column(dataflow, rename.old, rename.new)
    return replace(
        lineage,
        dataflow=dataflow,
        inputs=inputs,
        definition=lineage.definition and with_column_renamed(lineage.definition, rename, target),
    )


def with_source_renamed(lineage: JobLineage, old: str, new: str) -> JobLineage:
    if old == new:
        return lineage
    if any(origin.table == old for origin in lineage.uses):
        uses = frozenset(
            Origin(new, column) if table == old else Origin(table, column) for table, column in lineage.uses
        )
        lineage = replace(lineage, uses=uses)
    if old not in lineage.reads and old not in lineage.dataflow.tables:
        return lineage

    def renamed(table: str) -> str:
        return new if table == old else table

    tables: dict[str, frozenset[str]] = {}
    for table, via in lineage.dataflow.tables.items():
        tables[renamed(table)] = tables.get(renamed(table), frozenset()) | via
    dataflow = _with_origins(lineage.dataflow, lambda origin: origin._replace(table=renamed(origin.table)))
    dataflow = replace(dataflow, tables=tables, rows=frozenset(map(renamed, dataflow.rows)))
    return replace(lineage, dataflow=dataflow, reads=tuple(sorted(set(map(renamed, lineage.reads)))))


def _with_target_column(dataflow: Dataflow, old: str, new: str) -> Dataflow:
    columns = {new if name == old else name: origins for name, origins in dataflow.columns.items()}
    formulas = {new if name == old else name: formula for name, formula in dataflow.formulas.items()}
    return replace(dataflow, columns=columns, formulas=formulas)


def _with_origins(dataflow: Dataflow, change: Callable[[Origin], Origin]) -> Dataflow:
    columns: dict[str, Origins] = {target: {} for target in dataflow.columns}
    for target, origins in dataflow.columns.items():
        for origin, derivation in origins.items():
            add_origin(columns[target], change(origin), derivation)
    influences: dict[Origin, frozenset[str]] = {}
    for origin, kinds in dataflow.influences.items():
        influences[change(origin)] = influences.get(change(origin), frozenset()) | kinds
    return replace(dataflow, columns=columns, influences=influences)


def _tables_behind(dataflow: Dataflow) -> set[str]:
    feeding = {origin.table for origins in dataflow.columns.values() for origin in origins}
    return feeding | {origin.table for origin in dataflow.influences}
