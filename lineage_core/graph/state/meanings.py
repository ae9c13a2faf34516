"""What a name means to a query: its columns, and what lies behind a view or a scratch table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Session
from lineage_core.model.job_lineage import STAND_INS, JobLineage
from lineage_core.model.lineage import ColumnSpec, Origin, Schema
from lineage_core.model.names import TableName
from lineage_core.model.records import Table


class LinkKey(NamedTuple):
    table: str
    column: str | None = None
    """None for the link to the table itself."""


class Filling(NamedTuple):
    """A view's definition, or one statement's rows in a scratch table."""

    rows: tuple[LinkKey, ...]
    """Its tables, and the columns that choose its rows."""
    columns: Mapping[str, tuple[LinkKey, ...]]
    passes_on: str | None
    """The table of unknown columns that a `*` copies."""
    missing: tuple[TableName, ...]
    steps: tuple[tuple[str, Session], ...]
    """For a scratch table, its statements."""

    @classmethod
    def of(cls, lineage: JobLineage, *, with_steps: bool) -> "Filling":
        flow = lineage.dataflow
        return cls(
            (*map(LinkKey, sorted(lineage.source_tables)), *_keys({*flow.influences, *flow.compared})),
            {name: _keys(origins) for name, origins in flow.columns.items()},
            flow.passes_on,
            lineage.missing,
            tuple((one.sql, one.session) for one in lineage.statements) if with_steps else (),
        )

    def behind(self, column: str | None) -> Sequence[LinkKey]:
        """List what feeds a column, or with None what the table itself needs."""
        if column is None:
            return self.rows
        if column not in self.columns and self.passes_on is not None:
            return [LinkKey(self.passes_on, column)]
        return self.columns.get(column, ())


class Meaning(NamedTuple):
    name: TableName
    kind: str
    is_scratch: bool
    schema: Schema | None
    fillings: tuple[Filling, ...] = ()

    def to_json(self) -> list[Any]:
        """Return a scratch table's meaning as a marker's data. It is stored format."""
        schema = self.schema and [[column.name, column.type] for column in self.schema]
        return _as_lists([self.name, schema, self.fillings])  # type: ignore[no-any-return]

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> "Meaning":
        name, schema, fillings = data
        schema = schema and tuple(ColumnSpec(*column) for column in schema)
        return cls(TableName(*name), "table", True, schema, tuple(_filling(*one) for one in fillings))


def scratch_meaning(store: Store, table: Table) -> Meaning:
    """Return what a scratch table, TEMPORARY table or variable holds now."""
    fillings = tuple(Filling.of(job.lineage, with_steps=True) for job in store.incoming(table.key).definitions())
    return Meaning(table.name, "table", True, table.schema, fillings)


def _keys(origins: Iterable[Origin]) -> tuple[LinkKey, ...]:
    return tuple(LinkKey(*origin) for origin in sorted(origins) if origin.column not in STAND_INS)


def _as_lists(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_lists(one) for key, one in value.items()}
    return [_as_lists(one) for one in value] if isinstance(value, tuple | list) else value


def _filling(rows: Any, columns: Any, passes_on: str | None, missing: Any, steps: Any) -> Filling:
    return Filling(
        tuple(LinkKey(*key) for key in rows),
        {name: tuple(LinkKey(*key) for key in keys) for name, keys in columns.items()},
        passes_on,
        tuple(TableName(*name) for name in missing),
        tuple((sql, Session(*session)) for sql, session in steps),
    )
