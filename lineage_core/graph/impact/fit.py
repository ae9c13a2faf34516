"""The jobs and queries whose names all still resolve, and that no longer fit a table's layout or types."""

import re
from collections.abc import Iterator, Sequence

from lineage_core.graph.impact.change import Change
from lineage_core.graph.impact.refusals.create import create_refusals
from lineage_core.graph.impact.refusals.rules import KnownTable, first, known_table
from lineage_core.graph.impact.refusals.writes import write_refusal
from lineage_core.graph.impact.sides import Side, Step
from lineage_core.graph.impact.unchecked import Reason, Unchecked
from lineage_core.graph.jobs.recheck import short_names
from lineage_core.model.effects import Session
from lineage_core.model.records import VALUES, Job, Table
from lineage_core.model.types import DATES, NUMBERS, STRINGS, Type, has_cast, parse_type
from lineage_core.resolution.naming import completed
from lineage_core.syntax import nodes
from lineage_core.syntax.mentions import may_name_partitions
from lineage_core.syntax.normalize import is_dated
from lineage_core.syntax.statement import Statement
from lineage_core.syntax.statement_nodes import CreateFromQuery, Insert, RowChange
from lineage_core.syntax.walk import nodes_in

_BY_STARROCKS = re.compile(r"\?|p\d{4}")
"""The names that StarRocks may give the partitions that it adds itself."""


class Fit:
    def __init__(self, before: Side, after: Side, change: Change) -> None:
        self._before = before
        self._after = after
        self._lost_partitions = change.lost_partitions
        self._refilled = {key for key, held in change.contents.changed() if held.rows_of != key}
        self._replaced = change.replaced
        self._note = change.validation.note

    def fault(self, table: Table, job: Job) -> str | None:
        """Say why StarRocks would reject a job after the change, and not before it."""
        if job.kind == "materialized_view" and (reason := self._unpartitioned_source(table, job)):
            return reason
        steps = self._after.steps(table, job)
        for step in steps:
            if reason := self.missing_partition(step.statement, step.session):
                return reason
            self._note_dated_partitions(step, job)
        if job.kind == VALUES and steps and (reason := self._unfit_value(steps[-1])):
            return reason
        if reason := first(_refusals(self._after, steps)):
            had = set(_refusals(self._before, self._before.steps(table, job)))
            reason = first(one for one in _refusals(self._after, steps) if one not in had)
        if reason is None and steps and job.kind in ("update", "delete", "insert", VALUES):
            self._note_unknown_layout(steps[-1].write.target.id, job)
        return reason

    def missing_partition(self, statement: Statement, session: Session) -> str | None:
        """Name a partition that a statement names and that the change takes away."""
        for key, names in self._named_partitions(statement, session):
            if name := first(name for name in names if self._is_lost(key, name)):
                return f"{short_names(key)} has no partition `{name}`"
        return None

    def _note_dated_partitions(self, step: Step, job: Job) -> None:
        """A dated name is not stored, so the job may need any such partition that is renamed or that its text shows.

        The drop of another is taken for upkeep, and needs a review anyway for the rows that go.
        """
        for key, names in self._named_partitions(step.statement, step.session):
            for name in sorted(filter(is_dated, self._lost_partitions.get(key, ()))) if "?" in names else ():
                if name in job.sql.lower() or key not in self._refilled:
                    self._note(Unchecked(Reason.DATED_PARTITION, key, job.id, name))

    def _named_partitions(self, statement: Statement, session: Session) -> Iterator[tuple[str, Sequence[str]]]:
        for node in nodes_in(statement.tree()) if may_name_partitions(statement.skeleton) else ():
            match node:
                case nodes.Table(parts, partitions=names) | RowChange(parts, partitions=names):
                    pass
                case Insert(parts, partitions=clause) if clause is not None and not clause.temporary:
                    names = clause.names
                case _:
                    continue
            yield self._after.resolver.name(*completed(parts, session)).id, names

    def _is_lost(self, key: str, partition: str) -> bool:
        """A name that changes from run to run is `?`, and only a table with no partitions surely lacks it."""
        old, new = (
            table.layout if table else None for table in (self._before.store.table(key), self._after.store.table(key))
        )
        if old and new and old.partitioning in ("range", "list") and new.partitioning in ("time", "expression"):
            return not _BY_STARROCKS.fullmatch(partition)
        if new is None or new.partitions is None:
            return partition in self._lost_partitions.get(key, ())
        if new.partitioning is None:
            return old is None or old.partitioning is not None
        had = old is None or old.partitions is None or any(one.name == partition for one in old.partitions)
        return had and partition != "?" and all(one.name != partition for one in new.partitions)

    def _unpartitioned_source(self, view: Table, job: Job) -> str | None:
        """A partitioned materialized view follows the partitions of the table that feeds its partition column."""
        columns = job.lineage.dataflow.columns
        for name in view.layout.partition_columns if view.layout else ():
            for key, column in sorted(columns.get(name, ())):
                before, after = self._before.store.table(key), self._after.store.table(key)
                if before is None or after is None or before.kind == "view":
                    continue
                was_partitioned = before.layout is None or column in before.layout.partition_columns
                is_partitioned = after.kind != "view" and (not after.layout or column in after.layout.partition_columns)
                if was_partitioned and not is_partitioned:
                    return f"it is partitioned by `{name}`, and {short_names(key)} no longer is"
        return None

    def _unfit_value(self, step: Step) -> str | None:
        """No values are stored, so each is taken to be a literal of the type of the column that it filled."""
        before, after = (side.store.table(step.write.target.id) for side in (self._before, self._after))
        if before is None or after is None or not isinstance(step.node, Insert):
            return None
        old, new = (
            {one.name: one.type for one in table.schema or () if not one.generated} for table in (before, after)
        )
        listed = step.node.columns
        for was, now in zip(listed or old, listed or new, strict=False):
            had, has = parse_type(old.get(was)), parse_type(new.get(now))
            if had != has and not _takes_literal(has, had):
                return f"its value for `{was}` is {had}, and would go into `{now}` as {has}"
        return None

    def _note_unknown_layout(self, key: str, job: Job) -> None:
        if key in self._replaced and (table := self._after.store.table(key)) and table.layout is None:
            self._note(Unchecked(Reason.UNKNOWN_LAYOUT, key, job.id, "the jobs that write it"))


def _refusals(side: Side, steps: list[Step]) -> Iterator[str]:
    for step in steps:
        node, write = step.node, step.write
        if isinstance(node, CreateFromQuery) and write.kind == "ctas" and write.schema and write.layout:
            yield from create_refusals(node, KnownTable(short_names(write.target.id), write.schema, write.layout))
        elif isinstance(node, Insert | RowChange) and (table := side.store.table(write.target.id)):
            known = known_table(table) if table.is_node else None
            yield from filter(None, [known and write_refusal(node, write, known)])


def _takes_literal(column: Type, literal: Type) -> bool:
    """StarRocks converts a literal while it plans, and a date or a text is no number."""
    return has_cast(literal, column) and not (literal.name in STRINGS | DATES and column.name in NUMBERS)
