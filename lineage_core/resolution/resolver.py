"""The entry to this layer. It remembers what each statement resolved to, and with which schemas."""

from typing import cast

from cachetools import LRUCache

from lineage_core.model.effects import Catalog, Effect, Read, Session, Unreadable, Use, Write
from lineage_core.model.lineage import ColumnSpec, Schema
from lineage_core.model.names import TableName
from lineage_core.model.options import Options
from lineage_core.model.problems import Code, Problem
from lineage_core.model.record import Record
from lineage_core.model.types import Type
from lineage_core.resolution import reads, variables
from lineage_core.resolution.context import ResolutionContext
from lineage_core.resolution.dispatch import effects_of
from lineage_core.resolution.generated import type_of_expression, with_expression
from lineage_core.resolution.naming import Naming, Unresolvable
from lineage_core.syntax.nodes import Shown
from lineage_core.syntax.parsing import TOO_DEEP, parse_expression
from lineage_core.syntax.statement import REMEMBERED_CHARACTERS, Statement, StatementParser
from lineage_core.syntax.statement_nodes import PlainQuery, RoutineLoad

REMEMBERED_BYTES = 80_000_000
_RESOLUTIONS_PER_STATEMENT = 3  # a nightly rebuild takes a statement's tables through the same few states


class _Resolved(Record):
    schemas: tuple[tuple[TableName, Schema | None], ...]
    effects: tuple[Effect | Read, ...]
    size: int
    """Roughly, in bytes."""

    def holds_in(self, catalog: Catalog) -> bool:
        for table, schema in self.schemas:
            if (present := catalog.schema(table)) is not schema and present != schema:
                return False
        return True


class Resolver:
    def __init__(
        self,
        options: Options,
        cache: bool = True,
        *,
        resolved_bytes: int = REMEMBERED_BYTES,
        parsed_characters: int = REMEMBERED_CHARACTERS,
    ) -> None:
        self.options = options
        self._naming = Naming(options)
        self.parser = StatementParser(remember=cache, characters=parsed_characters)
        self._resolved: LRUCache[tuple[str, Session, bool | None, tuple[str, ...], bool], tuple[_Resolved, ...]]
        self._resolved = LRUCache(resolved_bytes * cache, lambda all_kept: sum(one.size for one in all_kept))
        self.hits = 0
        self.misses = 0

    def read(self, text: str, *, succeeded: bool = False, dialect: str = "starrocks") -> list[Statement]:
        """Text that is not known to have `succeeded` is read as a script, and its queries are checked for errors."""
        return self.parser.read(text, succeeded=succeeded, dialect=dialect)

    def read_queries(self, text: str, dialect: str = "starrocks") -> list[Statement]:
        """Return the statements of a logged text, with its plain queries parsed too."""
        return self.parser.read(text, succeeded=True, dialect=dialect, queries=True)

    def resolve(self, statement: Statement, session: Session, catalog: Catalog) -> tuple[Effect, ...]:
        """A plain query has no effect."""
        if statement.parsed_template.is_query:
            return ()
        return self._resolve(statement, session, catalog)  # type: ignore[return-value]

    def stored_effect(self, sql: str, session: Session, place: int, catalog: Catalog) -> Effect | None:
        """Resolve one effect of a stored statement again. None if it no longer has that many."""
        effects = [effect for statement in self.read(sql) for effect in self.resolve(statement, session, catalog)]
        return effects[place] if place < len(effects) else None

    def resolve_read(
        self, statement: Statement, session: Session, catalog: Catalog, *, typed: bool = True
    ) -> Read | Unreadable | None:
        """Resolve a statement from `read_queries`. None if it is not a plain query.

        Unless `typed`, its expressions are not checked, which is faster. Its links are the same.
        """
        if not statement.is_query and not statement.is_unreadable_query:
            return None
        return cast("Read | Unreadable", self._resolve(statement, session, catalog, typed)[0])

    def resolve_query(self, sql: str, session: Session, catalog: Catalog) -> list[Read | Unreadable]:
        """Return what the plain queries of a logged text read. A USE in the text governs the queries after it."""
        found: list[Read | Unreadable] = []
        for statement in self.read_queries(sql, session.dialect):
            if (read := self.resolve_read(statement, session, catalog)) is not None:
                found.append(read)
            elif statement.verb.changes_session:
                for effect in self.resolve(statement, session, catalog):
                    session = effect.session if isinstance(effect, Use) else session
        return found

    def _resolve(
        self, statement: Statement, session: Session, catalog: Catalog, typed: bool = True
    ) -> tuple[Effect | Read, ...]:
        key = (statement.skeleton, session, statement.dynamic_overwrite, statement.parsed_template.comments, typed)
        try:
            earlier = self._resolved[key] if statement.skeleton else ()
        except KeyError:
            earlier = ()
        for known in earlier:
            if known.holds_in(catalog):
                self.hits += 1
                return known.effects
        node = statement.tree()
        if node is None or isinstance(node, Problem):
            return () if node is None else (Unreadable(node),)
        self.misses += 1
        context = ResolutionContext(self.options, self._naming, _running_in(statement, session), catalog)
        context.in_task = statement.parsed_template.task is not None
        context.is_typed = typed
        effects: tuple[Effect | Read, ...]
        try:
            variables.bind(statement.hinted_variables(), context)
            if isinstance(node, PlainQuery):
                effects = (reads.read(node.query, context),)
            else:
                effects = tuple(effects_of(node, context, statement.dynamic_overwrite))
        except Unresolvable as error:
            return (Unreadable(error.problem),)
        except RecursionError:
            return (Unreadable(Problem(Code.TOO_LARGE, TOO_DEEP)),)
        resolved = _Resolved(tuple(context.schemas.items()), effects, _size(statement, context, effects))
        # ALTER ROUTINE LOAD depends on more than schemas.
        if resolved.size * 20 <= self._resolved.maxsize and not isinstance(node, RoutineLoad):
            self._resolved[key] = (resolved, *earlier[: _RESOLUTIONS_PER_STATEMENT - 1])
        return effects

    def mentions(self, statement: Statement, session: Session) -> tuple[str, ...]:
        """Return the ids of the tables that it may name, the written one first."""
        return self._naming.ids(statement.tables, _running_in(statement, session))

    def name(self, catalog: str, database: str, name: str) -> TableName:
        return self._naming.name(catalog, database, name)

    def type_of(self, expression: Shown, schema: Schema, session: Session, catalog: Catalog) -> tuple[Type, list[str]]:
        """Return the type of an expression over the columns of one table, and what StarRocks rejects in it."""
        return type_of_expression(expression, schema, ResolutionContext(self.options, self._naming, session, catalog))

    def generated(self, column: ColumnSpec) -> ColumnSpec:
        """Read a generated column's expression as StarRocks' catalog shows it."""
        return with_expression(column._replace(generated="?"), parse_expression(column.generated or ""))


def _running_in(statement: Statement, session: Session) -> Session:
    if statement.group_by_alias is not None:
        session = session._replace(group_by_alias=statement.group_by_alias)
    task = statement.parsed_template.task
    return session._replace(database=task.name[-2]) if task and len(task.name) > 1 else session


def _size(statement: Statement, context: ResolutionContext, effects: tuple[Effect | Read, ...]) -> int:
    dataflows = [effect.dataflow for effect in effects if isinstance(effect, Write)]
    edges = sum(len(one.influences) + sum(len(origins) + 1 for origins in one.columns.values()) for one in dataflows)
    columns = sum(len(schema or ()) for schema in context.schemas.values())
    uses = sum(len(effect.uses) for effect in effects if isinstance(effect, Write | Read))
    text = len(statement.skeleton) + sum(map(len, statement.parsed_template.comments))
    return 2000 + 3 * text + 250 * edges + 150 * uses + 50 * columns
