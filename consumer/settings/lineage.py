"""The settings that change what statements mean."""

from pydantic import Field, PositiveInt

from consumer.settings.fields import CommaList, Group
from lineage_core.model.options import Options

_DEFAULT = Options()


class LineageSettings(Group):
    starrocks_version: str = Field(".".join(map(str, _DEFAULT.starrocks_version)), pattern=r"^\d+(\.\d+){0,2}$")
    """The cluster's version. `JOIN ... USING` changed in 4.0.2."""
    default_catalog_name: str = Field(_DEFAULT.default_catalog_name, min_length=1)
    """What `default_catalog` is called in the graph, so that clusters can share one."""
    fold_case_catalogs: CommaList = _DEFAULT.fold_case_catalogs
    """Patterns of catalogs whose table names are folded to lower case; `*` for all."""
    scratch_tables: CommaList = _DEFAULT.scratch_tables
    """Patterns of tables that are looked through and are no nodes. `<dated-tmp>` is names like `tmp_x_20260105`."""
    exclude_tables: CommaList = _DEFAULT.exclude_tables
    """Patterns of tables to leave out: `name`, `database.name` or a whole id."""
    exclude_databases: CommaList = _DEFAULT.exclude_databases
    """Patterns of databases to leave out. StarRocks' own still appear where a job reads them."""
    dynamic_overwrite: bool = _DEFAULT.dynamic_overwrite
    """The cluster's global `dynamic_overwrite`."""
    zero_scan_is_empty: bool = _DEFAULT.zero_scan_is_empty
    """Take `ScanRows=0` to mean that a statement wrote no rows."""
    keep_literals: bool = _DEFAULT.keep_literals
    """Keep literals in a job's `sql`. Credentials are removed anyway."""
    retire_after_days: PositiveInt = _DEFAULT.retire_after_days
    """How long other jobs must have written a table before an idle job retires."""
    sql_dialect: str = Field(_DEFAULT.sql_dialect, pattern="^(starrocks|trino)$")
    """The cluster's global `sql_dialect`: `starrocks` or `trino`."""
    track_queries: bool = _DEFAULT.track_queries
    """Count successful SELECTs, and record who reads each table and column."""
    max_readers: PositiveInt = _DEFAULT.max_readers
    """Past this many readers, a new one counts under its user alone."""
    max_query_shapes: PositiveInt = _DEFAULT.max_query_shapes
    """How many shapes of query each reader keeps. Past that, the longest overdue go."""
    adopt_settings: CommaList = ()
    """Names of settings whose new values the graph should take for new statements, in place of refusing to start."""

    def options(self) -> Options:
        values = {name: getattr(self, name) for name in LineageSettings.model_fields if name != "adopt_settings"}
        values["starrocks_version"] = tuple(int(part) for part in self.starrocks_version.split("."))
        return Options(**values)
