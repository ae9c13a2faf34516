"""Joining one statement's lineage to that of the views, scratch tables and generated columns it goes through."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lineage_core.model.lineage import ROWS, UNKNOWN, Dataflow, Derivation, Kind, Origin, Schema

Origins = dict[Origin, Derivation]
_UNCHANGED = Derivation(Kind.IDENTITY, "")


def add_origin(origins: Origins, origin: Origin, new: Derivation) -> None:
    old = origins.get(origin)
    if old is not None:
        strongest = max(old, new, key=lambda derivation: (derivation.kind, derivation.expression))
        new = strongest._replace(guessed=old.guessed and new.guessed, via=old.via | new.via)
    origins[origin] = new


def look_through(outer: Dataflow, held: Mapping[str, Sequence[Dataflow]], *, as_views: bool) -> Dataflow:
    """Replace each table in `held` by what fills it.

    With `v` as `SELECT a + 1 AS x FROM s WHERE b > 0`, `SELECT x FROM v` is fed by s.a and influenced by s.b.
    """
    via = {table: frozenset([table] if as_views else []) for table in held}
    columns: dict[str, Origins] = {}
    for target, origins in outer.columns.items():
        merged = columns[target] = {}
        for origin, step in origins.items():
            if origin.table not in held:
                add_origin(merged, origin, step)
                continue
            for base, inner in _behind(origin, held[origin.table]):
                add_origin(merged, base, _chained(inner, step, via[origin.table]))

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

    rows = outer.rows.difference(held).union(*(inner.rows for table in outer.rows for inner in held.get(table, ())))
    return Dataflow(columns, influences, tables, rows, _passed_on(outer.passes_on, held))


def with_generated_columns(dataflow: Dataflow, schema: Schema | None) -> Dataflow:
    generated = [column for column in schema or () if column.generated is not None]
    if not generated:
        return dataflow
    columns = dict(dataflow.columns)
    for column in generated:
        # What it looks up in other tables stays for as long as its expression does.
        earlier = dataflow.columns.get(column.name, {})
        origins = {origin: old for origin, old in earlier.items() if old.expression == column.generated}
        for name in column.inputs:
            kind = Kind.CONDITIONAL if name in column.conditions else Kind.TRANSFORMATION
            step = Derivation(kind, column.generated or "")
            for origin, inner in dataflow.columns.get(name, {}).items():
                add_origin(origins, origin, _chained(inner, step, frozenset()))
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
            yield Origin(dataflow.passes_on, origin.column), _UNCHANGED
        else:
            yield from ((Origin(base.table, UNKNOWN), _UNCHANGED) for base in dataflow.columns.get(UNKNOWN, ()))


def _chained(inner: Derivation, outer: Derivation, via: frozenset[str]) -> Derivation:
    """The expression shown is that of the step which gave the edge its kind."""
    kind = inner.kind.then(outer.kind)
    expression = outer.expression if outer.kind == kind != Kind.IDENTITY else inner.expression
    return Derivation(kind, expression, inner.guessed or outer.guessed, inner.via | outer.via | via)


def _passed_on(table: str | None, held: Mapping[str, Sequence[Dataflow]]) -> str | None:
    if table is None or table not in held:
        return table
    is_plain_copy = len(held[table]) == 1 and held[table][0].columns.keys() <= {UNKNOWN}
    return held[table][0].passes_on if is_plain_copy else None
