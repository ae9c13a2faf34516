"""Joining one statement's lineage to that of the views, scratch tables and generated columns it goes through."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from lineage_core.model.formulas import Constant, Formula, Key, formula_without_columns, parts_of, references
from lineage_core.model.lineage import ROWS, UNKNOWN, Dataflow, Derivation, Form, Kind, Origin, Schema
from lineage_core.model.names import column_id
from lineage_core.resolution.generated import generated_forms

Origins = dict[Origin, Derivation]
Held = Mapping[str, Sequence[Dataflow]]
"""What fills each table that is looked through."""

_UNCHANGED = Derivation(Kind.IDENTITY, "")


def add_origin(origins: Origins, origin: Origin, new: Derivation) -> None:
    old = origins.get(origin)
    if old is not None:
        strongest = max(old, new, key=lambda derivation: (derivation.kind, derivation.expression))
        new = strongest._replace(
            guessed=old.guessed and new.guessed,
            via=old.via | new.via,
            via_columns=old.via_columns | new.via_columns,
            form=max(old.form, new.form),
        )
    origins[origin] = new


def look_through(outer: Dataflow, held: Held, *, as_views: bool) -> Dataflow:
    """Replace each table in `held` by what fills it.

    With `v` as `SELECT a + 1 AS x FROM s WHERE b > 0`, `SELECT x FROM v` is fed by s.a and influenced by s.b.
    """
    via = {table: frozenset([table] if as_views else []) for table in held}
    columns: dict[str, Origins] = {}
    formulas = dict(outer.formulas)
    for target, origins in outer.columns.items():
        merged = columns[target] = {}
        if not any(origin.table in held for origin in origins):
            merged.update(origins)
            continue
        written = _formulas(origins, outer.influences, held)
        for origin, step in origins.items():
            formula = written.get(step.expression)
            if origin.table not in held:
                add_origin(merged, origin, step._replace(expression=formula.of(origin)) if formula else step)
                continue
            is_view_column = as_views and origin.column not in (ROWS, UNKNOWN)
            passed = step._replace(
                via=step.via | via[origin.table],
                via_columns=step.via_columns | ({column_id(*origin)} if is_view_column else set()),
            )
            for base, inner in _behind(origin, held[origin.table]):
                add_origin(merged, base, _chained(inner, passed, formula.of(base) if formula else inner.expression))
        if text := formula_without_columns(merged or _constant(origins, written, held)):
            formulas[target] = text

    tables = {table: views for table, views in outer.tables.items() if table not in held}
    influences = {origin: kinds for origin, kinds in outer.influences.items() if origin.table not in held}
    reached = [
        (base, kinds)
        for origin, kinds in outer.influences.items()
        for base, _ in _behind(origin, held.get(origin.table, ()))
    ]
    for table in outer.tables.keys() & held.keys():
        for dataflow in held[table]:
            reached.extend(dataflow.influences.items())
            for source, views in dataflow.tables.items():
                tables[source] = tables.get(source, frozenset()) | views | via[table] | outer.tables[table]
    for origin, kinds in reached:
        influences[origin] = influences.get(origin, frozenset()) | kinds

    compared = {origin for origin in outer.compared if origin.table not in held}
    for origin in outer.compared - compared:
        compared.update(base for base, _ in _behind(origin, held[origin.table]) if base.column not in (ROWS, UNKNOWN))
    compared.update(*(inner.compared for table in outer.tables.keys() & held.keys() for inner in held[table]))

    rows = outer.rows.difference(held).union(*(inner.rows for table in outer.rows for inner in held.get(table, ())))
    return Dataflow(columns, influences, tables, rows, _passed_on(outer.passes_on, held), formulas, frozenset(compared))


def with_generated_columns(dataflow: Dataflow, schema: Schema | None) -> Dataflow:
    generated = [column for column in schema or () if column.generated is not None]
    if not generated:
        return dataflow
    columns = dict(dataflow.columns)
    for column in generated:
        # What it looks up in other tables stays for as long as its expression does.
        earlier = dataflow.columns.get(column.name, {})
        origins = {origin: old for origin, old in earlier.items() if old.expression == column.generated}
        formula = Formula(column.generated or "", {(name,): _column(dataflow, name) for name in column.inputs})
        for name in column.inputs:
            kind = Kind.CONDITIONAL if name in column.conditions else Kind.TRANSFORMATION
            step = Derivation(
                kind, column.generated or "", form=generated_forms(column.generated).get(name, Form.CLEAR)
            )
            for origin, inner in dataflow.columns.get(name, {}).items():
                add_origin(origins, origin, _chained(inner, step, formula.of(origin)))
        columns.pop(column.name, None)
        if origins:
            columns[column.name] = origins
    return replace(dataflow, columns=columns)


def _behind(origin: Origin, dataflows: Sequence[Dataflow]) -> Iterator[tuple[Origin, Derivation]]:
    for dataflow in dataflows:
        if origin.column == ROWS:
            yield from ((Origin(table, ROWS), _UNCHANGED) for table in dataflow.rows)
        elif origin.column == UNKNOWN:
            tables = {base.table for origins in dataflow.columns.values() for base in origins}
            yield from ((Origin(table, UNKNOWN), _UNCHANGED) for table in tables)
        elif origin.column in dataflow.columns:
            yield from dataflow.columns[origin.column].items()
        elif dataflow.passes_on is not None:
            yield Origin(dataflow.passes_on, origin.column), Derivation(Kind.IDENTITY, origin.column)
        else:
            yield from ((Origin(base.table, UNKNOWN), _UNCHANGED) for base in dataflow.columns.get(UNKNOWN, ()))


def _chained(inner: Derivation, outer: Derivation, formula: str) -> Derivation:
    guessed = inner.guessed or outer.guessed
    kind = inner.kind.then(outer.kind)
    via, via_columns = inner.via | outer.via, inner.via_columns | outer.via_columns
    return Derivation(kind, formula, guessed, via, via_columns, inner.form.then(outer.form))


def _formulas(origins: Mapping[Origin, Derivation], influences: Iterable[Origin], held: Held) -> dict[str, Formula]:
    """Write the held tables' formulas into each formula of one target column.

    Only the text is stored, so its names are matched anew: to the origins that have this formula, else to the
    column's other origins, else to the influences, which is where the keys of a window are.
    """
    groups: dict[str, list[Origin]] = {}
    for origin, step in origins.items():
        if step.kind is not Kind.IDENTITY:
            groups.setdefault(step.expression, []).append(origin)
    others = [_by_name(origins), _by_name(influences)] if groups else []
    formulas = {}
    for text, members in groups.items():
        candidates = [_by_name(members), *others]
        matches = (_meant(reference.key, candidates) for reference in references(text))
        formulas[text] = Formula(text, {key: _step(meant, held) for key, meant in matches if meant})
    return formulas


def _by_name(origins: Iterable[Origin]) -> dict[str, list[Origin]]:
    found: dict[str, list[Origin]] = {}
    for origin in origins:
        found.setdefault(origin.table if origin.table[0] == "@" else origin.column, []).append(origin)
    return found


def _meant(key: Key, candidates: Sequence[Mapping[str, list[Origin]]]) -> tuple[Key, list[Origin]]:
    """The part of a dotted name that is a column, and the columns it may be. A table's name before it decides."""
    for length in range(len(key), 0, -1):
        groups = [group for by_name in candidates if (group := by_name.get(key[length - 1]))]
        if groups:
            qualifier = key[: length - 1]
            everyone = dict.fromkeys(origin for group in groups for origin in group) if qualifier else ()
            exact = [origin for origin in everyone if parts_of(origin.table.lower())[1 - length :] == qualifier]
            return key[:length], exact or groups[0]
    return key, []


def _step(origins: Sequence[Origin], held: Held) -> Mapping[Origin, Derivation]:
    """What a name stands for once the held tables are looked through."""
    found: Origins = {}
    for origin in origins:
        if origin.table in held:
            found.update(_behind(origin, held[origin.table]))
        else:
            found[origin] = Derivation(Kind.IDENTITY, origin.column)
    return found or next((_column(inner, one.column) for one in origins for inner in held[one.table]), found)


def _constant(
    origins: Mapping[Origin, Derivation], written: Mapping[str, Formula], held: Held
) -> Mapping[Origin, Derivation]:
    """Return the origins of a column that only constants in the held tables turn out to feed."""
    origin, step = next(iter(origins.items()))
    return Constant(written[step.expression].of()) if step.expression in written else _step([origin], held)


def _column(dataflow: Dataflow, name: str) -> Mapping[Origin, Derivation]:
    return dataflow.columns.get(name) or (Constant(dataflow.formulas[name]) if name in dataflow.formulas else {})


def _passed_on(table: str | None, held: Held) -> str | None:
    if table is None or table not in held:
        return table
    is_plain_copy = len(held[table]) == 1 and held[table][0].columns.keys() <= {UNKNOWN}
    return held[table][0].passes_on if is_plain_copy else None
