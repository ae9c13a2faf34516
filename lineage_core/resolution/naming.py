"""Completing the names in a statement."""

from fnmatch import fnmatchcase
from functools import lru_cache

from lineage_core.model.effects import Session
from lineage_core.model.names import BUILT_IN_CATALOG as BUILT_IN_CATALOG
from lineage_core.model.names import TableName, dictionary_name, table_name, variable_name
from lineage_core.model.options import Options
from lineage_core.model.problems import Code, Problem
from lineage_core.syntax.nodes import Name


class Unresolvable(Exception):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class Naming:
    def __init__(self, options: Options) -> None:
        self._options = options
        self.name = lru_cache(maxsize=16_384)(self._name)
        self.ids = lru_cache(maxsize=8192)(self._ids)

    def table(self, parts: Name, session: Session) -> TableName:
        catalog, database, name = completed(parts, session)
        if not database:
            raise Unresolvable(Problem(Code.UNKNOWN_SCHEMA, f"no database is in use, so `{name}` cannot be found"))
        return self.name(catalog, database, name)

    def database(self, parts: Name, session: Session) -> tuple[str, str]:
        name = self.name(session.catalog if len(parts) == 1 else parts[0], parts[-1], "")
        return name.catalog, name.database

    def dictionary(self, name: str) -> TableName:
        return dictionary_name(self._options.default_catalog_name, name)

    def variable(self, name: str) -> TableName:
        return variable_name(name)

    def is_built_in(self, table: TableName) -> bool:
        return table.catalog == self.name(BUILT_IN_CATALOG, "", "").catalog

    def cte(self, name: str) -> str:
        return name.lower() if self._folds(BUILT_IN_CATALOG) else name

    def _name(self, catalog: str, database: str, name: str) -> TableName:
        if self._folds(catalog):
            catalog, database, name = catalog.lower(), database.lower(), name.lower()
        if catalog.lower() == BUILT_IN_CATALOG:
            catalog = self._options.default_catalog_name
        return table_name(catalog, database, name)

    def _ids(self, names: tuple[Name, ...], session: Session) -> tuple[str, ...]:
        return tuple(self.name(*completed(parts, session)).id for parts in names)

    def _folds(self, catalog: str) -> bool:
        return any(fnmatchcase(catalog.lower(), pattern.lower()) for pattern in self._options.fold_case_catalogs)


def completed(parts: Name, session: Session) -> Name:
    """Catalog, database and name. `d.t` takes the session's catalog, and is never a catalog and a table."""
    return (*(session.catalog, session.database)[: 3 - len(parts)], *parts)
