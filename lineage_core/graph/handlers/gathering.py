"""Joining an application's like INSERTs of constants, so that a batch applies each kind once."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace
from stringzilla import contains

from lineage_core.model.connection import Connection
from lineage_core.model.events import Event
from lineage_core.syntax.relevance import GAP, TEXT_FLAGS
from lineage_core.syntax.values import target_of

COPY = -1
"""The place of an INSERT that the batch holds already."""

_CHANGES_NO_TABLE = re.compile(r"\s*+(?:commit|rollback|begin|start|use|set\s++(?!@))\b[^;]*+\Z", TEXT_FLAGS).match
_CHANGES_ONLY_ROWS = re.compile(rf"{GAP}(?:insert|update|delete)\b[^;]*+[;\s]*+\Z", TEXT_FLAGS).match


def gathered(events: Sequence[Event], connections: Mapping[str, Connection]) -> tuple[list[Event], list[int]]:
    """Join the like INSERTs of constants between which nothing can have touched their table.

    Returns the events to apply, each in the order of the last that it stands for, and the place of each given event.
    """
    groups: list[list[int]] = []
    keys: set[str] = set()
    open_groups: defaultdict[str, dict[tuple[object, ...], list[int]]] = defaultdict(dict)
    with_own_tables = {key for key, connection in connections.items() if connection.has_temporary_tables}
    for number, event in enumerate(events):
        if not event.is_values or event.failed:
            groups.append([number])
            if event.is_query or _CHANGES_NO_TABLE(event.sql):
                continue
            if _CHANGES_ONLY_ROWS(event.sql):
                text = event.sql.lower().encode(errors="replace")
                for name in [name for name in open_groups if contains(text, name)]:
                    del open_groups[name]
            else:
                open_groups.clear()
                with_own_tables.add(event.connection)
        elif event.key not in keys:
            keys.add(event.key)
            connection = event.connection if event.connection in with_own_tables else None
            kinds, kind = (
                open_groups[target_of(event.sql)],
                (event.sql, event.user, event.catalog, event.database, connection),
            )
            if (group := kinds.get(kind)) is None:
                groups.append(group := kinds.setdefault(kind, []))
            group.append(number)
    groups.sort(key=lambda group: group[-1])
    places = [COPY] * len(events)
    for place, group in enumerate(groups):
        for number in group:
            places[number] = place
    return [_joined([events[number] for number in group]) for group in groups], places


def _joined(group: list[Event]) -> Event:
    """Return the newest, which stands for them all: if it has been applied before, so have the others."""
    if len(group) == 1:
        return group[0]
    *earlier, newest = sorted(group, key=lambda event: (event.time, event.query_id or ""))
    return replace(newest, earlier=earlier)
