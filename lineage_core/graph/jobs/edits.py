"""Bringing a job's stored lineage in line with columns and tables that have gone or changed their names."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from lineage_core.graph.jobs.inline import Origins, add_origin
from lineage_core.model.job_lineage import ColumnRename, Work
from lineage_core.model.lineage import UNKNOWN, Lineage, Origin


def without_columns(work: Work, sources: Mapping[str, Collection[str]], targets: Collection[str] = ()) -> Work:
    """A source table leaves too when nothing else of it is left."""
    if not targets and not any(sources.values()):
        return work
    old = work.lineage

    def stays(origin: Origin) -> bool:
        return origin.column not in sources.get(origin.table, ())

    columns = {
        target: {origin: derivation for origin, derivation in origins.items() if stays(origin)}
        for target, origins in old.columns.items()
        if target not in targets
    }
    influences = {origin: kinds for origin, kinds in old.influences.items() if stays(origin)}
    new = replace(old, columns=columns, influences=influences)
    emptied = _tables_behind(old) - _tables_behind(new)
    tables = {table: via for table, via in old.tables.items() if table not in emptied}
    return replace(work, lineage=replace(new, tables=tables))


def without_guesses(work: Work, keep: Collection[str] = ()) -> Work:
    """The data still flows, but into no column that can be named."""
    columns: dict[str, Origins] = {}
    for target, origins in work.lineage.columns.items():
        for origin, derivation in origins.items():
            is_withdrawn = derivation.guessed and target not in keep
            add_origin(columns.setdefault(UNKNOWN if is_withdrawn else target, {}), origin, derivation)
    return replace(work, lineage=replace(work.lineage, columns=columns))


def as_guess(lineage: Lineage) -> Lineage:
    columns = {
        target: {origin: derivation._replace(guessed=True) for origin, derivation in origins.items()}
        for target, origins in lineage.columns.items()
    }
    return replace(lineage, columns=columns)


def with_column_renamed(work: Work, rename: ColumnRename, target: str) -> Work:
    recipe = work.recipe and work.recipe._replace(renames=(*work.recipe.renames, rename))
    if rename.new is None:
        gone = [rename.old]
        return replace(without_columns(work, {rename.table: gone}, gone * (rename.table == target)), recipe=recipe)
    old, new = Origin(rename.table, rename.old), Origin(rename.table, rename.new)
    lineage = _with_origins(work.lineage, lambda origin: new if origin == old else origin)
    if rename.table == target:
        columns = {rename.new if name == rename.old else name: origins for name, origins in lineage.columns.items()}
        lineage = replace(lineage, columns=columns)
    return replace(
        work,
        lineage=lineage,
        recipe=recipe,
        definition=work.definition and with_column_renamed(work.definition, rename, target),
    )


def with_source_renamed(work: Work, old: str, new: str) -> Work:
    if old == new or (old not in work.reads and old not in work.lineage.tables):
        return work

    def renamed(table: str) -> str:
        return new if table == old else table

    tables: dict[str, frozenset[str]] = {}
    for table, via in work.lineage.tables.items():
        tables[renamed(table)] = tables.get(renamed(table), frozenset()) | via
    lineage = _with_origins(work.lineage, lambda origin: origin._replace(table=renamed(origin.table)))
    lineage = replace(lineage, tables=tables, rows=frozenset(map(renamed, lineage.rows)))
    return replace(work, lineage=lineage, reads=tuple(sorted(set(map(renamed, work.reads)))))


def _with_origins(lineage: Lineage, change: Callable[[Origin], Origin]) -> Lineage:
    columns: dict[str, Origins] = {target: {} for target in lineage.columns}
    for target, origins in lineage.columns.items():
        for origin, derivation in origins.items():
            add_origin(columns[target], change(origin), derivation)
    influences: dict[Origin, frozenset[str]] = {}
    for origin, kinds in lineage.influences.items():
        influences[change(origin)] = influences.get(change(origin), frozenset()) | kinds
    return replace(lineage, columns=columns, influences=influences)


def _tables_behind(lineage: Lineage) -> set[str]:
    feeding = {origin.table for origins in lineage.columns.values() for origin in origins}
    return feeding | {origin.table for origin in lineage.influences}
