"""Starts a new version of each table that a statement has changed."""

from collections.abc import Iterable, Mapping

from lineage_core.graph.state.history import last_definition, present_versions
from lineage_core.graph.state.store import Store
from lineage_core.model import effects
from lineage_core.model.effects import Effect
from lineage_core.model.records import Table
from lineage_core.model.versions import DROPPED, Stamp, TableVersion, restated, with_version

Before = Mapping[str, list[TableVersion]]
"""By table, the versions that its record held."""


class Versioning:
    """Call `before` ahead of an effect, and `settle` with its result afterwards.

    What is merely learnt about a table in between, as by a repair, corrects its version and starts none.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def before(self, keys: Iterable[str]) -> Before:
        tables = {key: self._store.table(key) for key in keys}
        return {key: present_versions(self._store, one) if one and one.is_node else [] for key, one in tables.items()}

    def settle(self, before: Before, stamp: Stamp, effect: Effect) -> None:
        for key, versions in before.items() if stamp.logged else ():
            table = self._store.table(key)
            if table is None or not table.is_node or table.defined_rank != stamp.time:
                continue
            if table.dropped_at is None:
                self.begin(table, versions, described(stamp, effect, key))
            elif table.dropped_at == stamp.time:
                table.dropped_by = stamp

    def settle_snapshots(self, before: Before, time: int) -> None:
        """Start a version where StarRocks shows other columns than the log had left, since a change was missed."""
        for key, versions in before.items():
            table = self._store.table(key)
            if table is None or not versions or not table.first_defined or table.dropped_at is not None:
                continue
            had = [column.name for column in versions[-1].schema or ()]
            if versions[-1].kind == DROPPED or (
                had and not versions[-1].guessed and had != [column.name for column in table.schema or ()]
            ):
                self.begin(table, versions, Stamp(time))

    def begin(self, table: Table, versions: list[TableVersion], began: Stamp) -> None:
        """Make the table's definition its newest version. `versions` are those that its record held before."""
        new = last_definition(self._store, table)._replace(began=began)
        interval = usual_interval(self._store, table) if versions[-1:] and versions[-1].kind == DROPPED else None
        place = restated(versions, new, interval)
        if place is not None and new.is_certain:
            table.began = versions[place].began
            return
        *past, present = with_version([*self._store.past_versions(table.key), *versions], new, interval)
        self._store.put_past_versions(table.key, past)
        table.began = present.began
        if past:
            table.reshaped_rank = max(table.reshaped_rank, present.began.time if present.began.logged else 0)


def usual_interval(store: Store, table: Table) -> int | None:
    """Return the longest usual time between the runs of a job that fills the table."""
    return max((job.usual_interval or 0 for job in store.incoming(table.key).jobs.values()), default=None)


def described(stamp: Stamp, effect: Effect, key: str) -> Stamp:
    """Return the stamp with what the effect does to the table."""
    match effect:
        case effects.CreateTable(like=like):
            return stamp._replace(verb="create", made_from=(like.id,) if like else ())
        case effects.Write(kind="insert"):
            return stamp
        case effects.Write() | effects.Restore():
            return stamp._replace(verb="create")
        case effects.AlterColumns():
            renamed = [(old, new) for old, new in effect.renamed if old != new]
            return stamp._replace(verb="alter", columns=(*renamed, *((name, None) for name in effect.dropped)))
        case effects.AlterLayout():
            return stamp._replace(verb="alter")
        case effects.Rename(one, other) | effects.Swap(one, other):
            return stamp._replace(verb="move", made_from=(one.id if key == other.id else other.id,))
        case effects.RenameDatabase():
            return stamp._replace(verb="move")
    return stamp
