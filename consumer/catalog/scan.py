"""One pass over everything that the settings ask for."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

from consumer.catalog import information_schema
from consumer.catalog.batches import SnapshotBatch, Spool
from consumer.catalog.connection import CatalogError, Connection, UnreachableError
from consumer.catalog.scope import is_wanted_database, matches
from consumer.errors import UserError
from consumer.settings import Settings
from lineage_core.model.names import BUILT_IN_CATALOG

_MAX_FAILURES_IN_A_ROW = 3  # each can cost a whole time-out
GRANT_ADVICE = "grant it SELECT on the tables, views and materialized views, as docs/catalog.md shows"


class CatalogScan:
    """What cannot be read is noted in `failures`, and the rest still is."""

    def __init__(self, connection: Connection, settings: Settings, is_stopped: Callable[[], bool] = bool) -> None:
        self._connection = connection
        self._settings = settings
        self._is_stopped = is_stopped
        self.found: Counter[str] = Counter()
        """By kind."""
        self.failures: list[str] = []

    def batches(self) -> Iterator[SnapshotBatch]:
        """Yield the catalog in batches, holding no connection meanwhile. Raises CatalogError if StarRocks is away."""
        with closing(self._connection):
            catalogs, self.failures = _catalogs(self._connection, self._settings)
        for catalog in catalogs:
            schemas, definitions = Spool(), Spool()
            with closing(self._connection):
                self._read_catalog(catalog, schemas, definitions)
            # A definition can name a table of any database, so every schema goes first.
            yield from schemas
            yield from definitions

    def _read_catalog(self, catalog: str, schemas: Spool, definitions: Spool) -> None:
        try:
            databases = _databases(self._connection, self._settings, catalog)
        except CatalogError as error:
            self._note(catalog, error)
            return
        in_a_row = 0
        for database in databases:
            if self._is_stopped():
                return
            if in_a_row == _MAX_FAILURES_IN_A_ROW:
                self.failures.append(f"{catalog}: gave up at {database}, after {in_a_row} databases in a row failed")
                return
            try:
                self._read_database(catalog, database, schemas, definitions)
                in_a_row = 0
            except CatalogError as error:
                self._note(f"{catalog}.{database}", error)
                in_a_row += 1

    def _read_database(self, catalog: str, database: str, schemas: Spool, definitions: Spool) -> None:
        time = information_schema.clock(self._connection)
        for snapshot in information_schema.snapshots(self._connection, catalog, database):
            self.found[snapshot.kind] += 1
            if snapshot.definition:
                definitions.add(snapshot, time)
                snapshot = replace(snapshot, definition=None)
            schemas.add(snapshot, time)

    def _note(self, what: str, error: CatalogError) -> None:
        if isinstance(error, UnreachableError):
            raise error
        self.failures.append(f"{what}: {error}")


def check(settings: Settings) -> str:
    """Say in one line what the user can see, or raise UserError naming the fix. Reads no columns."""
    with closing(Connection(settings)) as connection:
        [(version,)] = connection.rows("SELECT current_version()")
        catalogs, failures = _catalogs(connection, settings)
        if failures:
            raise UserError(failures[0])
        visible = {catalog: _databases(connection, settings, catalog) for catalog in catalogs}
        if not any(
            information_schema.table_names(connection, catalog, name)
            for catalog in visible
            for name in visible[catalog]
        ):
            raise UserError(f"{connection.place} shows the user {settings.starrocks_user} no table: {GRANT_ADVICE}")
    counts = ", ".join(f"{len(names):,} in {catalog}" for catalog, names in visible.items())
    return f"{connection.place} is version {version}; databases to read: {counts}"


def _catalogs(connection: Connection, settings: Settings) -> tuple[list[str], list[str]]:
    """Return the catalogs to read, and a message for each pattern that names none."""
    patterns = settings.starrocks_catalogs
    external = information_schema.external_catalogs(connection)
    failures = [
        f"{connection.place} shows no catalog like {pattern}: check LINEAGE_STARROCKS_CATALOGS, "
        f"and that the user {settings.starrocks_user} has USAGE on it"
        for pattern in patterns
        if not matches((pattern,), BUILT_IN_CATALOG, *external)
    ]
    return [BUILT_IN_CATALOG, *(name for name in external if matches(patterns, name))], failures


def _databases(connection: Connection, settings: Settings, catalog: str) -> list[str]:
    return [
        name
        for name in information_schema.databases(connection, catalog)
        if is_wanted_database(settings, catalog, name)
    ]
