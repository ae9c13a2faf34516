"""Finished Stream Loads, from StarRocks' load tables."""

import logging
from collections.abc import Iterable, Iterator
from itertools import groupby

from consumer.catalog import information_schema
from consumer.catalog.batches import Spool
from consumer.catalog.connection import CatalogError, Connection
from consumer.catalog.scope import is_wanted_database, matches
from consumer.settings import Settings
from lineage_core.model.events import STREAM_LOADS_WERE_READ, Snapshot, StreamLoads
from lineage_core.model.names import BUILT_IN_CATALOG
from lineage_core.model.options import DAY

# `loads` is the leader's memory, and forgets early on a busy cluster. The history is copied from it a minute late.
_MEMORY = ("information_schema", "loads")
_HISTORY = ("_statistics_", "loads_history")
_NEEDED = frozenset({"DB_NAME", "TABLE_NAME", "STATE", "TYPE", "LOAD_FINISH_TIME"})
_IS_STREAM_LOAD = "`STATE` = 'FINISHED' AND `TYPE` IN ('STREAM_LOAD', 'PARALLEL_STREAM_LOAD', 'MERGE_COMMIT', 'STREAM')"
_FINISHED = "unix_timestamp(`LOAD_FINISH_TIME`)"

_SETTLING = 5000  # times are whole seconds, and a second is counted only once all its loads show
_BY_THE_SECOND = 2 * DAY  # older loads are read as one row a day
_OVERLAP = 300_000
_HISTORY_DELAY = 120_000
_REST_AFTER_FAILURE = 1_800_000
_ALWAYS_UTC_8 = ("4.1.0", "4.1.1")  # these write the times of loads in UTC+8, whatever `time_zone` says

log = logging.getLogger(__name__)

_Table = tuple[str, str]
_Row = tuple[_Table, StreamLoads]


def load_tables(connection: Connection) -> dict[tuple[str, str], bool]:
    """Return the load tables that this release has and this user sees, each with whether it names the user."""
    found = {table: information_schema.column_names(connection, *table) for table in (_MEMORY, _HISTORY)}
    return {table: "USER" in columns for table, columns in found.items() if columns >= _NEEDED}


def describe_load_tables(connection: Connection) -> tuple[list[str], list[str]]:
    """Return the names of the load tables that can be read, and of the others."""
    found = load_tables(connection)
    return [".".join(table) for table in found], [".".join(t) for t in (_MEMORY, _HISTORY) if t not in found]


class LoadReader:
    """Each reading goes on from a little before the last one ended. The graph counts no load twice."""

    def __init__(self, connection: Connection, settings: Settings) -> None:
        self._connection = connection
        self._settings = settings
        self._since = self._memory_rests_until = 0
        self._zone: str | None = None
        self.found = 0
        """The loads in the last reading."""

    def read(self) -> Spool:
        """Read the loads since the last reading. Raises CatalogError."""
        spool, self.found = Spool(), 0
        tables = load_tables(self._connection)
        if not tables:
            return spool
        now = information_schema.clock(self._connection)
        [(version,)] = self._connection.rows("SELECT current_version()")
        self._zone = "+08:00" if version.partition("-")[0] in _ALWAYS_UTC_8 else None
        for (database, name), loads in self._by_table(tables, now):
            if is_wanted_database(self._settings, BUILT_IN_CATALOG, database):
                self.found += sum(each.total for each in loads)
                home = Snapshot(
                    catalog=BUILT_IN_CATALOG, database=database, name=name, kind="table", schema=(), loads=loads
                )
                spool.add(home, now)
        spool.add(STREAM_LOADS_WERE_READ, now)
        self._since = now - _OVERLAP
        return spool

    def _by_table(
        self, tables: dict[tuple[str, str], bool], now: int
    ) -> Iterator[tuple[_Table, tuple[StreamLoads, ...]]]:
        """Yield each table's loads. Memory is read first: what leaves it meanwhile is then in the history."""
        has_user, until = all(tables.values()), now - _SETTLING
        recent: dict[_Table, list[StreamLoads]] = {}
        if _MEMORY in tables and now >= self._memory_rests_until:
            try:
                for table, loads in self._rows(_MEMORY, has_user, until):
                    recent.setdefault(table, []).append(loads)
            except CatalogError as error:
                if _HISTORY not in tables:
                    raise
                # Before 4.0.7 each query ships every remembered load to a backend, and very many are too large.
                log.warning("Reading only the history of Stream Loads for half an hour: %s", error)
                recent, self._memory_rests_until = {}, now + _REST_AFTER_FAILURE
        if now < self._memory_rests_until:
            until = now - _HISTORY_DELAY
        if _HISTORY in tables:
            for table, rows in groupby(self._rows(_HISTORY, has_user, until), lambda row: row[0]):
                yield table, _united([*(loads for _, loads in rows), *recent.pop(table, ())], until)
        for table, rest in recent.items():
            yield table, _united(rest, until)

    def _rows(self, source: tuple[str, str], has_user: bool, until: int) -> Iterator[_Row]:
        """Yield one table's rows. The frontend may read the plain bounds in another zone, so they only narrow."""
        if self._zone is not None:
            list(self._connection.rows("SET time_zone = %s", self._zone))
        user = "`USER`" if has_user else "''"
        period = f"if({_FINISHED} < {_seconds_start(until) // 1000}, floor({_FINISHED} / 86400), {_FINISHED})"
        query = (
            f"SELECT `DB_NAME`, `TABLE_NAME`, who, min(finished), max(finished), count(*) FROM ("
            f"SELECT `DB_NAME`, `TABLE_NAME`, {user} AS who, {_FINISHED} AS finished, {period} AS span "
            f"FROM `{BUILT_IN_CATALOG}`.`{source[0]}`.`{source[1]}` WHERE {_IS_STREAM_LOAD} "
            f"AND `LOAD_FINISH_TIME` >= from_unixtime({max(self._since - DAY, 0) // 1000}) "
            f"AND `LOAD_FINISH_TIME` < from_unixtime({(until + DAY) // 1000}) "
            f"AND {_FINISHED} >= {self._since // 1000} AND {_FINISHED} < {until // 1000}"
            ") finished_loads GROUP BY `DB_NAME`, `TABLE_NAME`, who, span ORDER BY `DB_NAME`, `TABLE_NAME`"
        )
        for database, name, who, first, last, total in self._connection.rows(query):
            if database and name and not (who and matches(self._settings.exclude_users, who)):
                yield (database, name), StreamLoads(who or None, int(first) * 1000, int(last) * 1000, int(total))


def _seconds_start(until: int) -> int:
    return (until - _BY_THE_SECOND) // DAY * DAY


def _united(loads: Iterable[StreamLoads], until: int) -> tuple[StreamLoads, ...]:
    """Keep the fuller of two rows for one period, since both tables tell of the same loads."""
    fullest = {
        (each.user, each.last if each.last >= _seconds_start(until) else each.last // DAY): each
        for each in sorted(loads, key=lambda each: each.total)
    }
    return tuple(sorted(fullest.values(), key=lambda each: each.last))
