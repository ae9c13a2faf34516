"""Bringing a job's stored lineage in line with columns and tables that have gone or changed their names."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from lineage_core.graph.jobs.inline import Origins, add_origin, look_through
from lineage_core.model.job_lineage import ColumnRename, EdgeKey, JobLineage
from lineage_core.model.lineage import UNKNOWN, Dataflow, Derivation, Origin
from lineage_core.model.names import TableName, column_id


def without_columns(
    lineage: JobLineage, sources: Mapping[str, Collection[str]], targets: Collection[str] = ()
) -> JobLineage:
    """Return the lineage without these columns. A source table leaves too when nothing else of it is left."""
    if not targets and not any(lineage.reads_column(key, name) for key, names in sources.items() for name in names):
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
    if (inputs := lineage.inputs) is not None:
        inputs = inputs._replace(renames=(*inputs.renames, rename))
    if rename.new is None:
        gone = [rename.old]
        lineage = without_columns(lineage, {rename.table: gone}, gone * (rename.table == target))
        return lineage if inputs is None else replace(lineage, inputs=inputs)
    old, new = Origin(rename.table, rename.old), Origin(rename.table, rename.new)
    dataflow = _with_origins(lineage.dataflow, lambda origin: new if origin == old else origin)
    fillings = lineage.earlier_fillings
    if rename.table == target:
        dataflow = _with_target_column(dataflow, rename.old, rename.new)
        fillings = {
            key: replace(one, dataflow=_with_target_column(one.dataflow, rename.old, rename.new))
            for key, one in fillings.items()
        }
    return replace(
        lineage,
        dataflow=dataflow,
        inputs=inputs,
        earlier_fillings=fillings,
        definition=lineage.definition and with_column_renamed(lineage.definition, rename, target),
    )


def with_source_renamed(lineage: JobLineage, old: str, new: str) -> JobLineage:
    if old == new:
        return lineage
    if (inputs := lineage.inputs) is not None:
        renames = tuple(one._replace(table=new) if one.table == old else one for one in inputs.renames)
        lineage = replace(lineage, inputs=inputs._replace(renames=renames))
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


def with_tables_moved(lineage: JobLineage, moved: Mapping[str, TableName], database: str, to: str) -> JobLineage:
    """Return the lineage after a database is renamed. `moved` leads from its tables' old ids to their new names."""

    def new_id(key: str) -> str:
        return moved[key].id if key in moved else key

    def new_step(step: Derivation) -> Derivation:
        views = step.via & moved.keys()
        columns = {
            next(
                (column_id(new_id(view), name[len(view) + 1 :]) for view in views if name.startswith(f"{view}.")), name
            )
            for name in step.via_columns
        }
        return step._replace(via=frozenset(map(new_id, step.via)), via_columns=frozenset(columns))

    old = _with_origins(lineage.dataflow, lambda origin: origin._replace(table=new_id(origin.table)))
    dataflow = replace(
        old,
        columns={
            name: {origin: new_step(step) for origin, step in group.items()} for name, group in old.columns.items()
        },
        tables={new_id(key): frozenset(map(new_id, via)) for key, via in old.tables.items()},
        rows=frozenset(map(new_id, old.rows)),
        passes_on=old.passes_on and new_id(old.passes_on),
    )
    statements = tuple(
        one._replace(session=one.session._replace(database=to), target=new_id(one.target))
        if one.session.database == database
        else one
        for one in lineage.statements
    )
    return replace(
        lineage,
        reads=tuple(sorted(map(new_id, lineage.reads))),
        dataflow=dataflow,
        missing=tuple(moved.get(name.id, name) for name in lineage.missing),
        inputs=lineage.inputs if moved.keys().isdisjoint(lineage.reads) else None,  # a repair would use the old names
        definition=lineage.definition and with_tables_moved(lineage.definition, moved, database, to),
        uses=frozenset(Origin(new_id(table), column) for table, column in lineage.uses),
        statements=statements,
        earlier_fillings={},
    )


def with_column_passed_on(lineage: JobLineage, column: Origin, heirs: Sequence[tuple[str, Derivation]]) -> JobLineage:
    """What feeds the column also feeds each of its heirs, through the step that copied it there."""
    sources = {origin: step for origin, step in lineage.dataflow.columns[column.column].items() if origin != column}
    held = {column.table: [Dataflow({column.column: sources})]}
    dataflow = lineage.dataflow
    for heir, step in heirs:
        passed = look_through(Dataflow({heir: {column: step}}), held, as_views=False).columns[heir]
        inherited = {origin: new for origin, new in passed.items() if origin != (column.table, heir)}
        dataflow = combined(dataflow, Dataflow({heir: inherited}))
    return replace(lineage, dataflow=dataflow, inputs=None)  # a repair would know nothing of the copy


def with_edges_of(lineage: JobLineage, other: JobLineage, keys: Collection[EdgeKey]) -> JobLineage:
    """Return the lineage with these edges of another."""
    flow, sources = other.dataflow, {key.source for key in keys}
    columns = {
        name: kept
        for name, origins in flow.columns.items()
        if (kept := {origin: step for origin, step in origins.items() if (*origin, name) in keys})
    }
    influences = {origin: kinds for origin, kinds in flow.influences.items() if (*origin, None) in keys}
    part = Dataflow(columns, influences, {key: via for key, via in flow.tables.items() if key in sources})
    return replace(lineage, dataflow=combined(lineage.dataflow, part) if lineage.flows else part, flows=True)


def without_table(dataflow: Dataflow, key: str) -> Dataflow:
    return look_through(dataflow, {key: ()}, as_views=False)


def combined(one: Dataflow, other: Dataflow) -> Dataflow:
    columns = {target: dict(origins) for target, origins in one.columns.items()}
    for target, origins in other.columns.items():
        for origin, step in origins.items():
            add_origin(columns.setdefault(target, {}), origin, step)
    influences, tables = dict(one.influences), dict(one.tables)
    influences.update((origin, kinds | influences.get(origin, kinds)) for origin, kinds in other.influences.items())
    tables.update((key, via | tables.get(key, via)) for key, via in other.tables.items())
    formulas = {target: text for target, text in one.formulas.items() if not other.columns.get(target)}
    rows, compared = one.rows | other.rows, one.compared | other.compared
    return Dataflow(columns, influences, tables, rows, one.passes_on, {**formulas, **other.formulas}, compared)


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
    return replace(dataflow, columns=columns, influences=influences, compared=frozenset(map(change, dataflow.compared)))


def _tables_behind(dataflow: Dataflow) -> set[str]:
    feeding = {origin.table for origins in dataflow.columns.values() for origin in origins}
    return feeding | {origin.table for origin in dataflow.influences}
