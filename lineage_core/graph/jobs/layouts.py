"""The layout that a table has after a statement or a snapshot, where that depends on what the graph knew."""

from collections.abc import Iterable, Mapping
from functools import reduce

from lineage_core.graph.state.store import Store
from lineage_core.model.effects import CreateTable, Write
from lineage_core.model.layout import UNSEEN, LayoutEdit, TableLayout, edited
from lineage_core.model.lineage import Derivation, Kind, Origin


def created_layout(store: Store, create: CreateTable) -> TableLayout | None:
    if create.like is None:
        return create.layout
    model = store.table(create.like.id)
    return model.layout.copied() if model and model.layout and model.dropped_at is None else None


def written_layout(store: Store, write: Write) -> TableLayout | None:
    """Return the layout of a CTAS's table, where a column is NOT NULL if the value that it selects cannot be null."""
    layout = write.layout
    if layout is None or write.kind != "ctas":
        return layout
    originals = write.remembered("originals", None, lambda: list(map(_original, write.dataflow.columns.values())))
    copied = [origin and _not_null(store, write, origin) for origin in originals]

    def with_nulls() -> TableLayout:
        options = (
            (name, layout.options(name), flag) for name, flag in zip(write.dataflow.columns, copied, strict=True)
        )
        return layout.with_columns({name: own._replace(not_null=own.not_null or flag) for name, own, flag in options})

    return write.remembered("layout", copied, with_nulls)


def edited_layout(layout: TableLayout | None, edits: Iterable[LayoutEdit]) -> TableLayout | None:
    return None if layout is None else reduce(edited, edits, layout)


def learnt_layout(known: TableLayout | None, found: TableLayout | None) -> TableLayout | None:
    """Return a snapshot's layout, with what only the log can tell if that is evidently of the same table."""
    if known is None or found is None:
        return found or known
    if (known.model, known.partition_columns) != (found.model, found.partition_columns):
        return known if known.model == found.model and known.partitioning == "expression" else found
    columns = {}
    for name in {*known.columns, *found.columns}:
        old, new = known.options(name), found.options(name)
        aggregation = old.aggregation or UNSEEN if new.aggregation else None
        columns[name] = new._replace(aggregation=aggregation, first_name=old.first_name)
    if known.indexes is None:
        known = known._replace(rollup_columns=found.rollup_columns)
    return known.with_columns(columns)._replace(sort=found.sort, distribution=found.distribution)


def _original(origins: Mapping[Origin, Derivation]) -> Origin | None:
    """Return the column of which a value is a plain copy, if it is one."""
    return next(iter(origins)) if [step.kind for step in origins.values()] == [Kind.IDENTITY] else None


def _not_null(store: Store, write: Write, original: Origin) -> bool | None:
    """Say what a copy of one column allows. An outer join can add nulls."""
    key, name = original
    source = store.table(key)
    not_null = source.layout.options(name).not_null if source and source.layout and source.kind == "table" else None
    return None if not_null and len(write.dataflow.tables) > 1 else not_null
