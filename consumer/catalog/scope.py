"""Which catalogs and databases the settings ask for."""

from fnmatch import fnmatchcase

from consumer.settings import Settings
from lineage_core.model.names import BUILT_IN_CATALOG, TableName


def matches(patterns: tuple[str, ...], *names: str) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns for name in names)


def is_wanted_database(settings: Settings, catalog: str, database: str) -> bool:
    in_graph = settings.default_catalog_name if catalog == BUILT_IN_CATALOG else catalog
    return not matches(("information_schema", *settings.exclude_databases), database, f"{in_graph}.{database}")


def catalog_to_ask(settings: Settings, name: TableName) -> str | None:
    """StarRocks' own name for the catalog of a table in the graph, or None if it is not to be looked up."""
    if name.is_location or name.is_dictionary or not name.database:
        return None
    if name.catalog.lower() == settings.default_catalog_name.lower():
        catalog = BUILT_IN_CATALOG
    elif matches(settings.starrocks_catalogs, name.catalog):
        catalog = name.catalog
    else:
        return None
    return catalog if is_wanted_database(settings, catalog, name.database) else None
