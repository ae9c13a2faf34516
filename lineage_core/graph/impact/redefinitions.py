"""The tables and columns to which a change itself gives other contents: by a new definition, or by its statements."""

from collections.abc import Iterator

from lineage_core.graph.impact.change import Change, NewJob
from lineage_core.graph.impact.comparison import Comparison, Difference
from lineage_core.graph.impact.refusals.rules import known_table
from lineage_core.graph.impact.results import Redefinition
from lineage_core.graph.jobs.recheck import is_gone
from lineage_core.graph.jobs.spelling import formulas_of, sql_of
from lineage_core.graph.state.store import Store
from lineage_core.model.records import Job, Table
from lineage_core.model.types import DATES, NUMBERS, STRINGS, Type, holds, parse_type
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.statement_nodes import Insert, Partitions


class Redefinitions:
    def __init__(self, base: Store, change: Change, comparison: Comparison, resolver: Resolver) -> None:
        self._base = base
        self._change = change
        self._comparison = comparison
        self._resolver = resolver

    def all(self) -> list[Redefinition]:
        """Return one entry for each column, or for each table whose rows differ. The first found says the most."""
        found: dict[tuple[str, str], Redefinition] = {}
        for one in (*self._of_jobs(), *self._of_tables(), *self._of_contents()):
            found.setdefault((one.table, one.column or ""), one)
        return [found[key] for key in sorted(found)]

    def _of_jobs(self) -> Iterator[Redefinition]:
        for new in self._change.new_jobs.values():
            if new.restates and (table := self._change.store.table(new.target)) and table.dropped_at is None:
                old, difference = self._closest(new)
                yield from self._entries(table, old, new.job, difference)

    def _closest(self, new: NewJob) -> tuple[Job, Difference]:
        """An incremental dbt model has a job for its first build and one for later runs, and may be given as either."""
        newest = {job.kind: job for job in sorted(new.restates, key=lambda job: job.rank)}
        rivals = newest.values() if new.job.dbt_node else [max(new.restates, key=lambda job: job.rank)]
        pairs = [(old, self._comparison.of(new.target, old, new.job)) for old in rivals]
        return min(pairs, key=lambda pair: pair[1].weight)

    def _entries(self, table: Table, old: Job, new: Job, difference: Difference) -> Iterator[Redefinition]:
        """A column that comes or goes with the change has no other values to compare."""
        both = self._lasting_columns(table.key)
        moved = [name for name in (*difference.lost, *difference.gained) if name in both or table.kind == "location"]
        columns = [*difference.refilled, *moved]
        if difference.rows or self._replaces_other_rows(old, new) or any(name.startswith("#") for name in columns):
            yield Redefinition(table.key, None, *(sql_of(self._resolver, job.lineage) or None for job in (old, new)))
        for name in columns:
            if not name.startswith("#"):
                yield Redefinition(table.key, name, *formulas_of(table, old.lineage, new.lineage, name))

    def _replaces_other_rows(self, old: Job, new: Job) -> bool:
        """Whether an INSERT starts or stops overwriting, or names other partitions. It may still follow a TRUNCATE."""
        if not old.kind == new.kind == "insert" or new.dbt_node:
            return False
        return not old.replaces if new.replaces else self._mode(old) != self._mode(new)

    def _mode(self, job: Job) -> list[tuple[bool, Partitions | None]]:
        trees = (one.tree() for stored in job.lineage.statements[-1:] for one in self._resolver.read(stored.sql))
        return [(tree.overwrite, tree.partitions) for tree in trees if isinstance(tree, Insert)]

    def _of_tables(self) -> Iterator[Redefinition]:
        """Yield what follows from a table's own definition. A dbt manifest shows only a model's query."""
        made = {
            new.target: new.job for new in self._change.new_jobs.values() if new.restates and new.job.kind == "ctas"
        }
        for key in sorted(self._change.defined):
            before, after = self._base.table(key), self._change.store.table(key)
            if before is None or after is None or after.dropped_at is not None or after.kind != "table":
                continue
            if before.kind.endswith("view") and (key not in made or made[key].dbt_node is None):
                yield Redefinition(key, None, None, None)  # its rows no longer follow those of its sources
            if key not in made:  # a known job gives its table the same values, whatever their types
                yield from _of_columns(before, after)
            if (key not in made or made[key].dbt_node is None) and _merges_otherwise(before, after):
                yield Redefinition(key, None, None, None)

    def _of_contents(self) -> Iterator[Redefinition]:
        for key, held in self._change.contents.changed():
            before, after = self._base.table(key), self._change.store.table(key)
            if before is None or after is None or not before.is_node:
                continue
            if is_gone(before) or after.dropped_at is not None:
                continue
            if held.rows_of != key:
                yield Redefinition(key, None, None, None)
            else:
                names = held.other_values if before.schema is None else held.other_values & self._lasting_columns(key)
                names -= after.gone_columns()
                yield from (Redefinition(key, name, None, None) for name in sorted(names))

    def _lasting_columns(self, key: str) -> set[str]:
        """Return the names that a table's columns have both before and after the change."""
        tables = (store.table(key) for store in (self._base, self._change.store))
        before, after = ({column.name for column in (table and table.schema) or ()} for table in tables)
        return before & after


def _of_columns(before: Table, after: Table) -> Iterator[Redefinition]:
    columns = {column.name: column for column in after.schema or ()}
    for old in before.schema or ():
        if (new := columns.get(after.present_name(old.name) or "")) is None:
            continue
        was, now = parse_type(old.type), parse_type(new.type)
        if old.generated != new.generated:
            yield Redefinition(after.key, new.name, old.generated, new.generated)
        elif not _keeps_values(was, now):
            yield Redefinition(after.key, new.name, str(was), str(now))
        elif before.layout and after.layout:
            had, has = before.layout.options(old.name), after.layout.options(new.name)
            if (had.default, had.aggregation) != (has.default, has.aggregation):
                yield Redefinition(after.key, new.name, None, None)


def _merges_otherwise(before: Table, after: Table) -> bool:
    """Whether the rows that are written from now on become one row by another key, or cease to, or start to."""
    old, new = known_table(before), known_table(after)
    if old is None or new is None or not (old.merges_rows or new.merges_rows):
        return False
    return old.merges_rows != new.merges_rows or set(map(after.present_name, old.keys)) != set(new.keys)


def _keeps_values(old: Type, new: Type) -> bool:
    """Whether values read, sort and compare as they did. A struct's other fields do when one comes or goes."""
    if not old.is_known or not new.is_known or old.name == new.name == "struct":
        return True
    if old.parts and old.name == new.name:
        return all(map(_keeps_values, old.parts, new.parts))
    is_alike = old.name == new.name or any({old.name, new.name} <= family for family in (NUMBERS, STRINGS, DATES))
    return is_alike and holds(new, old)
