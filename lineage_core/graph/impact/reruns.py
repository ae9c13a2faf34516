"""The tables that a CTAS or a LIKE would make with other columns or types at its next run, because of the change."""

from collections import Counter, deque
from collections.abc import Iterator

from lineage_core.graph.impact.change import Change
from lineage_core.graph.impact.expected import ExpectedGraph
from lineage_core.graph.impact.jobs import jobs_near
from lineage_core.graph.impact.sides import Side
from lineage_core.graph.impact.staging import with_staging_tables
from lineage_core.graph.impact.unchecked import Reason, Unchecked
from lineage_core.graph.jobs.breaks import outline
from lineage_core.graph.jobs.recheck import Recheck, is_gone
from lineage_core.graph.jobs.series import recurring_copies
from lineage_core.graph.jobs.view_types import retyped_columns
from lineage_core.graph.state.store import Store
from lineage_core.model.lineage import Schema
from lineage_core.model.records import Job, Table
from lineage_core.model.series import has_date
from lineage_core.syntax.mentions import has_unnamed_columns

_MAX_REMAKES = 10  # of one table, since jobs that copy each other's `*` can add a column at every turn


class Reruns:
    def __init__(self, base: ExpectedGraph, change: Change, before: Side, after: Side) -> None:
        self._base = base
        self._change = change
        self._sides = before, after

    def apply(self, *, regular_only: bool) -> list[str]:
        """Give those tables their new columns in the change's copy, and return their ids.

        A CTAS is regular if it has run more than once. Any other may have been a one-off.
        """
        copy, remade = self._change.store, Counter[str]()
        waiting = deque(self._change.candidates())
        while waiting:
            keys = [key for key in waiting if self._has_other_columns(key)]
            waiting.clear()
            for table, job in self._jobs_near(keys):
                if (regular_only and job.runs < 2) or remade[table.key] >= _MAX_REMAKES:
                    continue
                if (schema := self._new_schema(table, job, with_types=regular_only)) and _differs(
                    copy, table.key, schema
                ):
                    self._change.remake(table.key, schema)
                    remade[table.key] += 1
                    waiting.append(table.key)
            for key, schema in self._copies(keys) if regular_only else ():
                if remade[key] < _MAX_REMAKES and _differs(copy, key, schema):
                    self._change.remake(key, schema)
                    remade[key] += 1
                    waiting.append(key)
        if regular_only:
            self._note_lost_templates()
        return list(remade)

    def _copies(self, templates: list[str]) -> Iterator[tuple[str, Schema]]:
        """Yield the tables that are made LIKE one of these in each run, with their new columns."""
        for key in templates:
            template = self._change.store.table(key)
            for series in recurring_copies(self._base.markers_on(key), self._base.period):
                table = self._base.table(series.table)
                if table is None or not table.is_node or has_date(table.name):
                    self._change.validation.note(Unchecked(Reason.TEMPLATE, key))
                elif template and template.schema and not table.moved and table.key not in self._change.defined:
                    yield table.key, template.schema

    def _note_lost_templates(self) -> None:
        after = self._change.store
        for table in filter(None, map(after.table, sorted(self._change.defined))):
            copies = recurring_copies(self._base.markers_on(table.key), self._base.period)
            if is_gone(table) and not all(series.fills_template for series in copies):
                self._change.validation.note(Unchecked(Reason.TEMPLATE, table.key))

    def _has_other_columns(self, key: str) -> bool:
        before, after = outline(self._base, key).columns, outline(self._change.store, key).columns
        return before is not None and after is not None and before != after

    def _jobs_near(self, keys: list[str]) -> Iterator[tuple[Table, Job]]:
        change = self._change
        for table, job in jobs_near(self._base, keys):
            if job.kind != "ctas" or table.moved or table.key in change.defined:
                continue
            if job.id in change.restated or change.dbt.replaces(job) or change.dbt.is_copy(table):
                continue
            if self._base.is_expected(table.key, job):
                yield table, job

    def _new_schema(self, table: Table, job: Job, *, with_types: bool) -> Schema | None:
        """Return None if the job would make the same columns as it did, or none at all."""
        texts = (stored.sql for stored in job.lineage.statements if has_unnamed_columns(stored.sql))
        statements = (one for text in texts for one in self._sides[0].resolver.read(text))
        has_star = any(statement.parsed_template.has_unnamed_columns for statement in statements)
        if not has_star and not (with_types and self._is_retyped(job)):
            return None
        before, after = (
            Recheck(with_staging_tables(side.store, self._base, job.lineage.reads), side.resolver)
            for side in self._sides
        )
        old, new = (writes[-1].schema if (writes := one.writes(table, job)) else None for one in (before, after))
        if old is None or new is None:
            return None
        retyped = retyped_columns(old, new) if with_types else set()
        if (_names(old) == _names(new) and not retyped) or after.reason(table, job) is not None:
            return None
        known = {column.name: column for column in table.schema or ()}
        # A column that ALTER TABLE added after the CTAS is taken to be added again.
        added = [column for name, column in known.items() if name not in {*_names(old), *_names(new)}]
        return (*(column if column.name in retyped else known.get(column.name, column) for column in new), *added)

    def _is_retyped(self, job: Job) -> bool:
        return any(column in self._change.retyped(key) for key, column in job.lineage.uses)


def _names(schema: Schema) -> list[str]:
    return [column.name for column in schema]


def _differs(store: Store, key: str, schema: Schema) -> bool:
    table = store.table(key)
    return table is None or _names(table.schema or ()) != _names(schema) or bool(retyped_columns(table.schema, schema))
