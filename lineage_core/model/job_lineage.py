"""A job's own lineage, and the edges it is evidence for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from lineage_core.model.constants import flows_agree, has_changed_constant
from lineage_core.model.effects import Session
from lineage_core.model.lineage import ROWS, UNKNOWN, Dataflow, Kind, Origin, Schema
from lineage_core.model.names import TableName
from lineage_core.model.problems import Problem
from lineage_core.model.record import Remembering

STAND_INS = (ROWS, UNKNOWN)
_MAX_NESTED_LINEAGES = 64  # a scratch table that keeps reading itself would double its inputs every time


class EdgeKey(NamedTuple):
    """An edge into a table: with no column a table edge, with only a source column an influence."""

    source: str
    source_column: str | None = None
    target_column: str | None = None


class EdgeProperties(NamedTuple):
    """What is said of an edge, by one job or by all of them."""

    direct: bool = False
    kind: Kind = Kind.CONDITIONAL
    expression: str = ""
    guessed: bool = False
    via: frozenset[str] = frozenset()
    kinds: frozenset[str] = frozenset()
    via_columns: frozenset[str] = frozenset()


class InlinedTable(NamedTuple):
    """What a table that is looked through holds."""

    schema: Schema | None
    lineages: tuple["JobLineage", ...]


class ColumnRename(NamedTuple):
    table: str
    old: str
    new: str | None
    """None when it was dropped."""


class StoredStatement(NamedTuple):
    """One of a job's statements, kept so that it can be resolved against other schemas."""

    sql: str
    """Without the literals that do not bear on its lineage."""
    session: Session
    place: int
    """Among the statement's effects."""
    target: str
    """The table id as the statement named it; the job may have moved since."""
    scratch_schemas: Mapping[str, Schema | None]
    """By table id, of the scratch tables that it reads or inserts into, as they were when it ran."""

    def inputs(self) -> "ResolutionInputs":
        """Return inputs that leave all its tables to the versions of its time."""
        return ResolutionInputs(self.sql, self.session, self.place, self.target, {}, {}, {}, provisional=True)


class ResolutionInputs(NamedTuple):
    """What it takes to resolve a statement again as of when it ran."""

    sql: str
    session: Session
    place: int
    """Among the statement's effects."""
    target: str
    """As the statement named it; the job may have moved since."""
    schemas: Mapping[str, Schema]
    scratch: Mapping[str, InlinedTable]
    views: Mapping[str, InlinedTable]
    """As they were then. One with no lineages was not a view at all."""
    renames: tuple[ColumnRename, ...] = ()
    provisional: bool = False
    """Only the versions of the job's own time may repair it, and no later definition."""
    gave: tuple[str, ...] = ()
    """The columns that the last repair by a backfill gave its target."""

    def bounded(self) -> "ResolutionInputs":
        if sum(lineage.weight for lineage in self.nested_lineages()) <= _MAX_NESTED_LINEAGES:
            return self
        return self._replace(scratch=_without_inputs(self.scratch), views=_without_inputs(self.views))

    def nested_lineages(self) -> list["JobLineage"]:
        return [lineage for inlined in (*self.scratch.values(), *self.views.values()) for lineage in inlined.lineages]


@dataclass(frozen=True)
class JobLineage(Remembering):
    reads: tuple[str, ...]
    """The tables and views named, through any scratch tables."""
    dataflow: Dataflow = field(default_factory=Dataflow)
    flows: bool = False
    """False when only constants are written. The lineage is still needed by whoever counts a view's rows."""
    problems: tuple[Problem, ...] = ()
    missing: tuple[TableName, ...] = ()
    inputs: ResolutionInputs | None = None
    """Only while there are problems, or while an older log may overrule what it rests on."""
    definition: "JobLineage | None" = None
    """A view's lineage before other views were looked through, so that it can follow them."""
    uses: frozenset[Origin] = frozenset()
    """The columns that its SQL names, through any scratch tables. One that is dropped or renamed stays here.

    A table that only an unused CTE names, with none of its columns, is here with the stand-in ROWS.
    """
    statements: tuple[StoredStatement, ...] = ()
    """Those that fill its scratch tables, then its own. Empty for a job from format 1 that is not yet filled in."""
    earlier_fillings: Mapping[str, "JobLineage"] = field(default_factory=dict)
    """By work table that has been refilled from elsewhere since the job ran, what the job really got from it."""
    tolerated: frozenset[str] = frozenset()
    """The rejections that it resolved to when it ran. StarRocks took it, so these never break it."""

    def has_same_flow(self, other: "JobLineage") -> bool:
        """Whether the two differ at most in their SQL and in the columns that it names."""
        return self is other or self._flow == other._flow

    def has_same_evidence(self, other: "JobLineage") -> bool:
        """Return whether the two differ at most in their SQL, as with each new length of an IN list."""
        return self is other or (self.has_same_flow(other) and self.uses == other.uses)

    def has_same_definition(self, other: "JobLineage") -> bool:
        """Return whether two lineages of one statement mean the same. A view's ignore the views below it."""
        if self is other:
            return True
        ours, theirs = self.definition or self, other.definition or other
        pairs = zip(self.statements[::-1], other.statements[::-1], strict=False)
        if any(has_changed_constant(one.sql, again.sql) for one, again in pairs):
            return False
        return (ours.reads, self.uses) == (theirs.reads, other.uses) and flows_agree(ours.dataflow, theirs.dataflow)

    @property
    def _flow(self) -> object:
        return self.reads, self.dataflow, self.flows, self.problems, self.missing, self.definition

    @cached_property
    def derived(self) -> dict[object, Any]:  # type: ignore[override]
        return {}

    @cached_property
    def edge_properties(self) -> dict[EdgeKey, EdgeProperties]:
        if not self.flows:
            return {}
        edge_properties: dict[EdgeKey, EdgeProperties] = {}
        direct = set()
        for target, origins in self.dataflow.columns.items():
            for (table, column), step in origins.items():
                direct.add(table)
                if target != UNKNOWN and column not in STAND_INS:
                    edge_properties[EdgeKey(table, column, target)] = EdgeProperties(
                        False, step.kind, step.expression, step.guessed, step.via, via_columns=step.via_columns
                    )
        for (table, column), kinds in self.dataflow.influences.items():
            if column not in STAND_INS:
                edge_properties[EdgeKey(table, column)] = EdgeProperties(kinds=kinds)
        for table, via in self.dataflow.tables.items():
            edge_properties[EdgeKey(table)] = EdgeProperties(direct=table in direct, via=via)
        return edge_properties

    @property
    def source_tables(self) -> set[str]:
        """The tables that it names, and those that feed it from behind them."""
        return {*self.reads, *self.dataflow.tables}

    @property
    def passed_tables(self) -> set[str]:
        """The source tables, and every view or work table in between."""
        return self.source_tables.union(*self.dataflow.tables.values())

    @cached_property
    def needed_tables(self) -> frozenset[str]:
        """The tables that it names, uses a column of or is fed by, and the views that a repair would look through."""
        tables = self.dataflow.tables
        needed = frozenset({*self.reads, *tables, *self.earlier_fillings, *(use.table for use in self.uses)})
        return needed if self.inputs is None else needed.union(*tables.values())

    @cached_property
    def value_sources(self) -> frozenset[str]:
        columns = self.dataflow.columns.values()
        return frozenset(origin.table for origins in columns for origin in origins if origin.column != ROWS)

    def reads_column(self, table: str, column: str) -> bool:
        return any(
            (table, column) in origins for origins in (self.dataflow.influences, *self.dataflow.columns.values())
        )

    @cached_property
    def weight(self) -> int:
        """How many lineages are nested in this one."""
        return 1 + sum(lineage.weight for lineage in self.inputs.nested_lineages()) if self.inputs else 1


def _without_inputs(inlined_tables: Mapping[str, InlinedTable]) -> dict[str, InlinedTable]:
    return {
        key: InlinedTable(inlined.schema, tuple(replace(lineage, inputs=None) for lineage in inlined.lineages))
        for key, inlined in inlined_tables.items()
    }
