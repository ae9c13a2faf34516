"""The entry to this layer. It remembers what each statement resolved to, and with which schemas."""

from typing import NamedTuple

from cachetools import LRUCache

from lineage_core.model.effects import Catalog, Effect, Session, Unreadable, Write
from lineage_core.model.lineage import ColumnSpec, Schema
from lineage_core.model.names import TableName
from lineage_core.model.options import Options
from lineage_core.model.problems import Code, Problem
from lineage_core.resolution.context import ResolutionContext
from lineage_core.resolution.dispatch import effects_of
from lineage_core.resolution.generated import with_expression
from lineage_core.resolution.naming import Naming, Unresolvable
from lineage_core.syntax.parsing import TOO_DEEP, parse_expression
from lineage_core.syntax.statement import Statement, StatementParser
from lineage_core.syntax.statement_nodes import RoutineLoad

REMEMBERED_BYTES = 80_000_000


class _Resolved(NamedTuple):
    schemas: tuple[tuple[TableName, Schema | None], ...]
    effects: tuple[Effect, ...]
    size: int
    """Roughly, in bytes."""


class Resolver:
    def __init__(self, options: Options, cache: bool = True) -> None:
        self._options = options
        self._naming = Naming(options)
        self.parser = StatementParser(remember=cache)
        self._resolved: LRUCache[tuple[str, Session, bool | None], _Resolved]
        self._resolved = LRUCache(REMEMBERED_BYTES * cache, lambda resolved: resolved.size)
        self.hits = 0
        self.misses = 0

    def read(self, text: str, *, succeeded: bool = False, dialect: str = "starrocks") -> list[Statement]:
        """If the text is known to have `succeeded`, its plain queries are not checked for errors."""
        return self.parser.read(text, succeeded=succeeded, dialect=dialect)

    def resolve(self, statement: Statement, session: Session, catalog: Catalog) -> tuple[Effect, ...]:
        key = (statement.skeleton, session, statement.dynamic_overwrite)
        known = self._resolved.get(key) if statement.skeleton else None
        if known is not None and all(catalog.schema(table) == schema for table, schema in known.schemas):
            self.hits += 1
            return known.effects
        node = statement.tree()
        if node is None or isinstance(node, Problem):
            return () if node is None else (Unreadable(node),)
        self.misses += 1
        context = ResolutionContext(self._options, self._naming, _running_in(statement, session), catalog)
        try:
            effects = tuple(effects_of(node, context, key[2]))
        except Unresolvable as error:
            return (Unreadable(error.problem),)
        except RecursionError:
            return (Unreadable(Problem(Code.TOO_LARGE, TOO_DEEP)),)
        resolved = _Resolved(tuple(context.schemas.items()), effects, _size(statement, context, effects))
        # ALTER ROUTINE LOAD depends on more than schemas.
        if resolved.size * 20 <= self._resolved.maxsize and not isinstance(node, RoutineLoad):
            self._resolved[key] = resolved
        return effects

    def mentions(self, statement: Statement, session: Session) -> tuple[str, ...]:
        """The ids of the tables that it may name, the written one first."""
        return self._naming.ids(statement.parsed_template.tables, _running_in(statement, session))

    def name(self, catalog: str, database: str, name: str) -> TableName:
        return self._naming.name(catalog, database, name)

    def generated(self, column: ColumnSpec) -> ColumnSpec:
        """Read a generated column's expression as StarRocks' catalog shows it."""
        return with_expression(column._replace(generated="?"), parse_expression(column.generated or ""))


def _running_in(statement: Statement, session: Session) -> Session:
    task = statement.parsed_template.task
    return session._replace(database=task.name[-2]) if task and len(task.name) > 1 else session


def _size(statement: Statement, context: ResolutionContext, effects: tuple[Effect, ...]) -> int:
    dataflows = [effect.dataflow for effect in effects if isinstance(effect, Write)]
    edges = sum(len(one.influences) + sum(len(origins) + 1 for origins in one.columns.values()) for one in dataflows)
    columns = sum(len(schema or ()) for schema in context.schemas.values())
    return 2000 + 3 * len(statement.skeleton) + 250 * edges + 50 * columns
