"""Recognising a statement that has been applied before, so that playing a log again changes nothing."""

from collections.abc import Mapping, Sequence

from lineage_core.graph.jobs.builder import defined_kind
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model import effects
from lineage_core.model.effects import Effect
from lineage_core.model.names import TableName
from lineage_core.model.records import EventTime

_MAX_DEFINING_KEYS_CHARACTERS = 1000


class Replays:
    """Recent statements are known by the store's window of keys.

    A table also keeps the keys of the statements that last defined it, because a repeated SWAP or RENAME must be
    recognised even when it is older than the whole window.
    """

    def __init__(self, store: Store, lookup: TableLookup) -> None:
        self._store = store
        self._lookup = lookup

    def is_replay(self, found: Sequence[Effect], at: EventTime, key: bytes) -> bool:
        """Return whether the statement has been applied before, and remember its key if not."""
        first, seen = found[0], self._store.seen
        if isinstance(first, effects.Use):
            return False  # a replayed USE still governs the rest of its batch
        if seen.holds(key, at.time if at.logged else None):
            return True
        if not isinstance(first, effects.Unreadable):  # a later release may be able to read it
            seen.add(key, at.rank)
        return False

    def defining_keys(self, found: Sequence[Effect], at: EventTime) -> dict[str, str]:
        """Return, for each table that the effects define, the keys of the statements that defined it at this time."""
        keys = {}
        for effect in found if at.logged else ():
            for name in defined_by(effect):
                table = self._lookup.find_permanent(name, at)
                keys[name.id] = table.defined_by if table and table.defined_rank == at.rank else ""
        return keys

    def add_defining_key(self, earlier: Mapping[str, str], at: EventTime, key: bytes) -> None:
        for table_id, keys in earlier.items():
            if (table := self._store.table(table_id)) and table.defined_rank == at.rank:
                table.defined_by = f"{key.hex()} {keys}"[:_MAX_DEFINING_KEYS_CHARACTERS]


def defined_by(effect: Effect) -> tuple[TableName, ...]:
    """The tables that an effect creates, alters, moves or drops."""
    match effect:
        case effects.Write():
            return (effect.target,) if defined_kind(effect) and not effect.target.is_variable else ()
        case effects.Rename(table, other) | effects.Swap(table, other):
            return table, other
        case effects.CreateTable(table) | effects.AlterColumns(table) | effects.Drop(table) | effects.Recover(table):
            return (table,)
    return ()
