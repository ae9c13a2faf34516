"""Joining an application's like INSERTs of constants, so that a batch applies each kind once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from lineage_core.model.connection import Connection
from lineage_core.model.events import Event
from lineage_core.syntax.values import names_touched, target_of

COPY = -1
"""The place of an INSERT that the batch holds already."""

_Key = tuple[object, ...]


def gathered(events: Sequence[Event], connections: Mapping[str, Connection]) -> tuple[list[Event], list[int]]:
    """Join the like INSERTs of constants between which nothing can have touched their table.

    Returns the events to apply, each in the order of the last that it stands for, and the place of each given event.
    """
    groups: list[list[int]] = []
    keys: set[str] = set()
    open_groups: defaultdict[str, dict[_Key, tuple[_Key, list[int]]]] = defaultdict(dict)
    with_own_tables = {key for key, connection in connections.items() if connection.has_temporary_tables}
    for number, event in enumerate(events):
        if not event.is_values or event.failed:
            groups.append([number])
            ended = () if event.is_query else names_touched(event.sql, open_groups)
            if ended is None:
                open_groups.clear()
                with_own_tables.add(event.connection)
            for name in ended or ():
                del open_groups[name]
        elif event.key not in keys:
            keys.add(event.key)
            connection = event.connection if event.connection in with_own_tables else None
            database, name, columns = target_of(event.sql, event.database)
            job, form = (database, columns, event.user), (event.sql, event.catalog, event.database, connection)
            # A job has one open group, so that its runs are applied in order however they are spelt.
            open_form, group = open_groups[name].get(job) or ((), [])
            if form != open_form:
                # The first goes alone, since it dates what it may bring about: the job, or a dropped table's return.
                open_groups[name][job], group = (form, []), []
            if not group:
                groups.append(group)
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
