"""The choices that change what a statement means."""

from dataclasses import dataclass

from lineage_core.model.names import BUILT_IN_CATALOG

HOUR = 3_600_000  # every time in this package is in milliseconds since 1970, UTC
DAY = 24 * HOUR

SYSTEM_DATABASES = ("information_schema", "sys", "_statistics_", "starrocks_audit_db__", "_starrocks_audit_db_")

DATED_TMP = "<dated-tmp>"
"""As a scratch pattern: a name with both a part `tmp` or `temp` and a part of eight or more digits, split at `_`."""
DBT_TMP = "__dbt_tmp"
"""dbt builds a model under its name with this after it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """Patterns are shell-style (`*`, `?`) and ignore case."""

    starrocks_version: tuple[int, ...] = (4, 0, 2)
    default_catalog_name: str = BUILT_IN_CATALOG
    fold_case_catalogs: tuple[str, ...] = ()
    """Patterns of the catalogs whose names are folded to lower case; `*` is all."""
    scratch_tables: tuple[str, ...] = (f"*{DBT_TMP}*", "*__dbt_backup", "__temp_*", "__bruin_tmp_*", DATED_TMP)
    """Patterns matched against `name`, `database.name` and the whole id."""
    exclude_tables: tuple[str, ...] = ()
    """Matched like `scratch_tables`."""
    exclude_databases: tuple[str, ...] = SYSTEM_DATABASES
    dynamic_overwrite: bool = False
    zero_scan_is_empty: bool = False
    keep_literals: bool = False
    retire_after_days: int = 100
    sql_dialect: str = "starrocks"
    """The cluster's default: `starrocks` or `trino`."""
    track_queries: bool = False
    max_readers: int = 20_000
    max_query_shapes: int = 1_000
    """How many each reader keeps."""
    excludes_users: bool = False
    """Some users' records are left out before they become events."""
