"""The settings in force on each connection: its own SET, else a SET GLOBAL from before it opened, else the options."""

import re
import sys
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any

from lineage_core.graph.state.lookup import expiry
from lineage_core.graph.state.store import Store
from lineage_core.model.connection import Connection, Settings
from lineage_core.model.effects import Session, Setting
from lineage_core.model.events import Event
from lineage_core.model.markers import Marker
from lineage_core.model.options import Options
from lineage_core.model.records import EventTime

_GLOBAL_SETTINGS = "global_settings"
"""The key of a marker that lists the rank, name and value of each SET GLOBAL, so that none governs an older event."""
_MAX_GLOBAL_HISTORY = 20
_UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}").fullmatch
_session = lru_cache(maxsize=1024)(Session)


class Connections:
    """It remembers the global settings, so make a new one whenever another writer may have changed the store."""

    def __init__(self, store: Store, options: Options) -> None:
        self._store = store
        self._options = options
        self._configured: Settings = {
            "dynamic_overwrite": options.dynamic_overwrite,
            "sql_dialect": options.sql_dialect,
            "enable_groupby_use_output_alias": False,
            "enable_sql_transaction": True,
        }
        self.changes = 0
        """Rises whenever a setting may have changed."""

    def get(self, connection: str, time: int) -> Connection | None:
        """A client's address and port come round again, so an expired connection is a different one."""
        known = self._store.connections.get(connection)
        return known if known is not None and known.expires_at >= time else None

    def opened(self, connection: str, at: EventTime) -> Connection:
        return self.get(connection, at.time) or Connection(expiry(at))

    def put(self, connection: str, state: Connection) -> None:
        self.changes += 1
        if state.is_empty:
            self._store.connections.pop(connection, None)
        else:
            self._store.connections[connection] = state

    def keep_alive(self, connection: str, at: EventTime) -> None:
        known = self._store.connections.get(connection)
        if known is not None and known.expires_at < expiry(at):
            self.put(connection, self.opened(connection, at)._replace(expires_at=expiry(at)))

    def settings(self, connection: str, at: EventTime) -> Settings:
        known = self.get(connection, at.time)
        # SET GLOBAL holds only for connections that are opened afterwards.
        opened = min(at.rank, _opened_at(connection)) if self._global_history else at.rank
        if known is None or not known.settings or at.time < known.settings_since:
            return self.defaults(opened)
        return {**self.defaults(min(opened, known.settings_since)), **known.settings}

    def defaults(self, rank: int) -> Settings:
        """Return the settings of a connection that was opened at this rank."""
        if not self._global_history:
            return self._configured
        logged = {name: value for since, name, value in self._global_history if since <= rank}
        return {**self._configured, **{name: value for name, value in logged.items() if value is not None}}

    def session(self, event: Event) -> Session:
        """Where the event's first statement runs."""
        if not self._global_history and event.connection not in self._store.connections:
            return _session(event.catalog, event.database, self._options.sql_dialect)
        settings = self.settings(event.connection, EventTime(event.time, event.logged))
        return with_settings(event.catalog, event.database, settings)

    def set(self, connection: str, name: Setting, value: bool | str | None, at: EventTime) -> None:
        """Change one of a connection's settings. None goes back to the default."""
        known = self.opened(connection, at)
        settings = {key: old for key, old in known.settings.items() if key != name}
        if value is not None:
            settings[name] = value
        since = known.settings_since if known.settings else at.time
        self.put(connection, known._replace(settings=settings, settings_since=since))

    def set_global(self, name: Setting, value: bool | str | None, at: EventTime) -> None:
        history = sorted([*self._global_history, [at.rank, name, value]], key=itemgetter(0))
        of_this_name = [entry for entry in history if entry[1] == name]
        if len(of_this_name) > _MAX_GLOBAL_HISTORY:
            history.remove(of_this_name[0])
        self._store.put_marker(Marker(_GLOBAL_SETTINGS, {"history": history}))
        self._global_history = history
        self.changes += 1

    @cached_property
    def _global_history(self) -> list[list[Any]]:
        marker = self._store.marker(_GLOBAL_SETTINGS)
        return list(marker.data["history"]) if marker else []


def _opened_at(connection: str) -> int:
    """Read the time from a session's id, which StarRocks makes as a UUID of version 7. Any other is of no known age."""
    found = _UUID_7(connection)
    return int(found[1] + found[2], 16) if found else sys.maxsize


def with_settings(catalog: str, database: str, settings: Settings) -> Session:
    return Session(catalog, database, str(settings["sql_dialect"]), bool(settings["enable_groupby_use_output_alias"]))
