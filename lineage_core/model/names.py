"""Names of tables and columns, and the ids they have in the graph."""

from hashlib import blake2b
from typing import NamedTuple

BUILT_IN_CATALOG = "default_catalog"
MAX_ID_BYTES = 1024
MAX_NAME_BYTES = 4096  # more than any name that StarRocks allows
_DICTIONARIES = "`dictionary`"
_VARIABLES = "`variable`"
VARIABLE_COLUMN = "value"
"""The only column of the table that stands for a user variable."""


class TableName(NamedTuple):
    """Build one with `table_name`, `location_name`, `dictionary_name` or `variable_name`."""

    id: str
    catalog: str
    database: str
    name: str

    @property
    def is_location(self) -> bool:
        return not self.catalog and not self.database

    @property
    def is_dictionary(self) -> bool:
        return self.database == _DICTIONARIES

    @property
    def is_variable(self) -> bool:
        return self.database == _VARIABLES


def table_name(catalog: str, database: str, name: str) -> TableName:
    """The parts are final: already completed, renamed and folded."""
    return TableName(_bounded(f"{_quoted(catalog)}.{_quoted(database)}.{_quoted(name)}"), catalog, database, name)


def location_name(uri: str) -> TableName:
    """The URI is final: without credentials, and folded."""
    return TableName(_bounded(uri), "", "", bounded_name(uri))


def dictionary_name(catalog: str, name: str) -> TableName:
    """Dictionaries have one namespace in a cluster, which `catalog`, its built-in catalog, stands for."""
    return table_name(catalog, _DICTIONARIES, name)


def variable_name(name: str) -> TableName:
    """A user variable, without its `@`. It is treated as a temporary table with the one column `VARIABLE_COLUMN`."""
    return TableName(_bounded(f"@{_quoted(name.lower())}"), "", _VARIABLES, f"@{name.lower()}")


def column_id(table_id: str, column: str) -> str:
    return _bounded(f"{table_id}.{_quoted(column)}")


def bounded_name(name: str) -> str:
    return name if len(name) <= MAX_NAME_BYTES // 4 else _bounded(name, MAX_NAME_BYTES)


def digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(errors="replace"), digest_size=12).hexdigest()


def _quoted(part: str) -> str:
    return f"`{part}`" if "." in part else part


def _bounded(text: str, most: int = MAX_ID_BYTES) -> str:
    """Neo4j cannot index long strings."""
    if len(text) * 4 <= most:
        return text
    encoded = text.encode(errors="replace")
    if len(encoded) <= most:
        return text
    suffix = f"#{digest(text)}"
    return encoded[: most - len(suffix)].decode(errors="ignore") + suffix
