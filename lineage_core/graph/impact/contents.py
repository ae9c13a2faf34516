"""Whose rows each table holds after a change's own statements, which may empty, copy, update and move them."""

from collections.abc import Iterator
from typing import NamedTuple

from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.impact.refusals.rules import known_table
from lineage_core.graph.jobs.builder import defined_kind
from lineage_core.graph.jobs.recheck import PresentCatalog
from lineage_core.graph.state.store import Store
from lineage_core.model import effects
from lineage_core.model.effects import Effect, Mode, Write
from lineage_core.model.job_lineage import StoredStatement
from lineage_core.model.layout import ColumnEdit, PartitionEdit, PropertyEdit
from lineage_core.resolution.differences import meaning_of
from lineage_core.resolution.meaning import Base
from lineage_core.resolution.resolver import Resolver


class Held(NamedTuple):
    rows_of: str | None
    """The table that had exactly these rows before the change, if any did."""
    other_values: frozenset[str] = frozenset()
    """The columns that do not hold what that table's columns of their names did."""
    is_empty: bool = False


_EMPTY, _OTHER = Held(None, is_empty=True), Held(None)
_RETENTION = {
    *("partition_live_number", "partition_retention_condition", "partition_ttl", "partition_ttl_number"),
    *("dynamic_partition.enable", "dynamic_partition.start", "dynamic_partition.time_unit"),
}
"""The properties that say which old partitions StarRocks drops."""


class Contents:
    def __init__(self, store: Store, resolver: Resolver) -> None:
        self._store = store
        self._resolver = resolver
        self._held: dict[str, Held] = {}
        self._before_write: dict[str, Held] = {}

    def changed(self) -> Iterator[tuple[str, Held]]:
        return ((key, held) for key, held in sorted(self._held.items()) if held != Held(key))

    def moved(self) -> dict[str, str]:
        """Lead from a table to another name that now holds just what it did."""
        return {held.rows_of: key for key, held in self.changed() if held.rows_of and not held.other_values}

    def note(self, effect: Effect, context: StatementContext) -> None:
        """Call once the effect has been applied, unless it did nothing."""
        held = self._held
        match effect:
            case effects.CreateTable(table) if not effect.temporary:
                held[table.id] = _EMPTY
            case effects.Truncate(table):
                held[table.id] = _EMPTY
            case effects.Rename(table, to):
                held[to.id], held[table.id] = self._of(table.id), _EMPTY
            case effects.Swap(table, other):
                held[table.id], held[other.id] = self._of(other.id), self._of(table.id)
            case effects.AlterColumns(table, schema, dropped, renamed):
                self._give_other_values(table.id, {*dropped, *(name for pair in renamed for name in pair)})
                # A generated column's strings are not stored, so one that is given again may have others.
                given = {edit.name for edit in effect.edits if isinstance(edit, ColumnEdit)}
                self._give_other_values(
                    table.id, given & {one.name for one in schema or () if "?" in (one.generated or "")}
                )
            case effects.AlterLayout(table, edits) if any(map(_removes_rows, edits)):
                held[table.id] = _OTHER
            case Write(target=target):
                self._before_write[target.id] = self._of(target.id)
                if effect.kind == "update":
                    self._give_other_values(target.id, set(effect.dataflow.columns))
                else:
                    held[target.id] = self._written(effect, context)

    def note_new_version(self, key: str, *, replaces: bool) -> None:
        """Take back the last write of a table, since it only shows what a known job will do from now on."""
        self._held[key] = Held(key) if replaces else self._before_write.get(key, Held(key))

    def _of(self, key: str) -> Held:
        return self._held.get(key, Held(key))

    def _give_other_values(self, key: str, columns: set[str]) -> None:
        self._held[key] = self._of(key)._replace(other_values=self._of(key).other_values | columns)

    def _written(self, write: Write, context: StatementContext) -> Held:
        """Return what the target holds now. Only a whole copy of one table, with nothing beside it, keeps its rows."""
        is_alone = defined_kind(write) or write.mode is not Mode.ADD or self._of(write.target.id).is_empty
        if not is_alone or len(write.reads) != 1 or write.dataflow.influences:
            return _OTHER
        source = write.reads[0].id
        stored = StoredStatement(context.statement.skeleton, context.session, 0, write.target.id, {})
        meaning = meaning_of([stored], PresentCatalog(self._store), self._resolver, exact=True)
        if meaning is None or meaning.rows != Base(source, None) or self._merges_more(write.target.id, source):
            return _OTHER
        target, copied = (
            self._store.table(write.target.id),
            {name for name, term in meaning.outputs if term == Base(source, name)},
        )
        columns = [one.name for one in (target and target.schema) or () if not one.generated]
        return Held(self._of(source).rows_of, self._of(source).other_values.union(set(columns) - copied))

    def _merges_more(self, target: str, source: str) -> bool:
        """Whether rows that the source keeps apart can have one key in the target."""
        new, old = (table and known_table(table) for table in map(self._store.table, (target, source)))
        return bool(new and new.merges_rows and not (old and old.merges_rows and set(old.keys) <= set(new.keys)))


def _removes_rows(edit: object) -> bool:
    if isinstance(edit, PropertyEdit):
        return not _RETENTION.isdisjoint(edit.names)
    return isinstance(edit, PartitionEdit) and not edit.temporary and edit.verb in ("drop", "truncate", "replace")
