"""Finds the rules that bear on each statement of a change, and the table as they must see it."""

from collections.abc import Callable, Iterator, Sequence

from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.impact.refusals.alter import ClauseChecker
from lineage_core.graph.impact.refusals.columns import can_generate
from lineage_core.graph.impact.refusals.create import create_doubts, create_refusals
from lineage_core.graph.impact.refusals.properties import is_known_property
from lineage_core.graph.impact.refusals.rules import KnownTable, known_table
from lineage_core.graph.impact.refusals.writes import write_refusal
from lineage_core.graph.impact.unchecked import Reason, Unchecked
from lineage_core.graph.jobs.recheck import short_names
from lineage_core.graph.state.store import Store
from lineage_core.model import effects
from lineage_core.model.effects import Effect, Write
from lineage_core.model.layout import IndexEdit, PropertyEdit, TableLayout
from lineage_core.model.lineage import Kind
from lineage_core.model.names import TableName
from lineage_core.model.records import Table
from lineage_core.model.types import parse_type
from lineage_core.resolution.naming import completed
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax import statement_nodes as statements
from lineage_core.syntax.verbs import Verb

_KINDS = {"table": "a table", "view": "a view", "materialized_view": "a materialized view"}


class Refusals:
    def __init__(self, store: Store, resolver: Resolver, note: Callable[[Unchecked], None]) -> None:
        self._store = store
        self._resolver = resolver
        self._note = note
        self._rewriting: dict[str, str] = {}
        """Each table whose rows StarRocks is still rewriting, with the file that asked for it."""

    def of(self, found: Sequence[Effect], context: StatementContext) -> Iterator[str]:
        """Yield why StarRocks would refuse a statement that has not been applied yet."""
        node, effect = context.statement.tree(), found[0] if found else None
        match node:
            case statements.AlterTable():
                yield from self._altering(node, context)
            case statements.CreateTable() | statements.CreateFromQuery() if isinstance(
                effect, effects.CreateTable | Write
            ):
                yield from self._creating(node, effect, context)
            case statements.TableCommand("drop" | "truncate" | "refresh"):
                kind = "materialized_view" if node.verb == "refresh" else node.kind
                yield from _wrong_kind(self._table(node.table, context), kind)
            case statements.Insert() | statements.RowChange() if isinstance(effect, Write):
                table = self._table(node.target, context)
                yield from _wrong_kind(table, "table")
                if context.statement.dbt_node is not None:
                    return  # a manifest does not show the layout of the model that a hook writes
                if table and (known := known_table(table)) and not effect.problems:
                    yield from filter(None, [write_refusal(node, effect, known)])
                elif table and isinstance(node, statements.RowChange) and table.layout is None:
                    self._note(Unchecked(Reason.UNKNOWN_LAYOUT, table.key, detail=f"this {effect.kind.upper()}"))

    def _creating(
        self,
        node: statements.CreateTable | statements.CreateFromQuery,
        effect: effects.CreateTable | Write,
        context: StatementContext,
    ) -> Iterator[str]:
        name = effect.target if isinstance(effect, Write) else effect.table
        kind = node.kind if isinstance(node, statements.CreateFromQuery) else "table"
        old = None if node.temporary or context.statement.dbt_node else self._table(node.table, context)
        if context.statement.verb is Verb.ALTER_VIEW or (
            isinstance(node, statements.CreateFromQuery) and node.or_replace
        ):
            yield from _wrong_kind(old, kind)
        elif old is not None and node.if_not_exists:
            return
        elif old is not None and not (kind == "ctas" and self._is_made_by_each_run(old)):
            yield f"{short_names(old.key)} exists already"
        if kind == "view" or (isinstance(node, statements.CreateTable) and node.like):
            return
        if isinstance(effect, Write) and kind == "materialized_view" and context.statement.dbt_node is None:
            yield from self._unfit_sources(effect)
        if effect.layout is None:
            self._note(Unchecked(Reason.UNKNOWN_LAYOUT, name.id, detail="its CREATE"))
        elif effect.schema is not None and effect.layout.model != "external":
            self._check_properties(node.storage.properties, name)
            known = KnownTable(short_names(name.id), effect.schema, effect.layout)
            yield from create_refusals(node, known)
            for doubt in create_doubts(node.storage, known):
                self._note(Unchecked(Reason.UNKNOWN_LAYOUT, name.id, detail=doubt))
            definitions = node.columns if isinstance(node, statements.CreateTable) else ()
            yield from self._generated_types(definitions, known, name, context)

    def _unfit_sources(self, view: Write) -> Iterator[str]:
        """Yield why a materialized view cannot be built on its tables, as far as their layouts are known."""
        layout = view.layout or TableLayout()
        tables = filter(None, (self._store.table(name.id) for name in view.reads))
        known = {table.key: one for table in tables if (one := known_table(table)) and one.model != "external"}
        for source in known.values() if layout.model == "rollup" else ():
            if source.model == "primary" or len(known) > 1:
                yield "without REFRESH it is synchronous, and can read only one table, which has no primary key"
        for name in layout.partition_columns:
            origins = view.dataflow.columns.get(name, ())
            if origins and all(key in known and not known[key].is_partitioned_by(column) for key, column in origins):
                yield f"it is partitioned by `{name}`, which comes from no partition column"

    def _is_made_by_each_run(self, table: Table) -> bool:
        """Whether a CREATE TABLE … AS of it is a new version of its job, whose DROP the change need not repeat."""
        jobs = self._store.incoming(table.key).current_jobs()
        return any(job.kind == "ctas" and (job.runs > 1 or not job.logged) for job in jobs)

    def _altering(self, node: statements.AlterTable, context: StatementContext) -> Iterator[str]:
        table = self._table(node.table, context)
        if table is None:
            return
        verb, clauses = context.statement.verb, node.actions
        kind = "materialized_view" if node.materialized else "table"
        if verb is Verb.OTHER and table.kind == "materialized_view" and isinstance(clauses[0], IndexEdit):
            kind = table.kind
        if wrong := list(_wrong_kind(table, kind)):
            yield from wrong
            return
        for clause in clauses:
            match clause:
                case statements.RenameTable(other, True):
                    yield from _wrong_kind(self._table((*node.table[:-1], other), context), kind)
                case statements.OtherClause(words):
                    self._note(Unchecked(Reason.NOT_FOLLOWED, table.key, detail=words.upper()))
                case statements.PlaceColumn(is_new=True) if node.materialized:
                    self._note(Unchecked(Reason.NOT_FOLLOWED, table.key, detail="ADD COLUMN"))
                    return
                case PropertyEdit(names):
                    self._check_properties(names, table.name)
        if self._rewriting.get(table.key) == context.event.connection:
            yield (
                f"StarRocks is still rewriting {short_names(table.key)} for an earlier MODIFY COLUMN. "
                "Join the clauses in one statement, or put this one in a later file"
            )
        elif table.key in self._rewriting:
            self._note(Unchecked(Reason.STILL_REWRITING, table.key))
        if table.schema is not None:
            yield from self._clauses(clauses, table, context)

    def _clauses(
        self, clauses: Sequence[statements.AlterAction], table: Table, context: StatementContext
    ) -> Iterator[str]:
        known = KnownTable(short_names(table.key), table.schema or (), table.layout or TableLayout())
        has_layout = table.layout is not None and known.model != "external"
        reshapes = any(isinstance(clause, statements.ColumnAction | IndexEdit) for clause in clauses)
        checker = ClauseChecker(table.name, known, self._rollups(table) if reshapes else {}, has_layout=has_layout)
        yield from checker.refusals(clauses)
        placed = [clause.column for clause in clauses if isinstance(clause, statements.PlaceColumn)]
        yield from self._generated_types(placed, known, table.name, context)
        for doubt in checker.doubts:
            self._note(Unchecked(Reason.UNKNOWN_LAYOUT, table.key, detail=doubt))
        for column in checker.indexed_columns:
            self._note(Unchecked(Reason.INDEXED_COLUMN, table.key, detail=column))
        if checker.rewrites_rows:
            self._rewriting[table.key] = context.event.connection

    def _generated_types(
        self,
        columns: Sequence[statements.ColumnDefinition],
        known: KnownTable,
        name: TableName,
        context: StatementContext,
    ) -> Iterator[str]:
        for column in columns:
            if column.generated is not None and column.type is not None:
                value, faults = self._resolver.type_of(column.generated, known.schema, context.session, context.catalog)
                if faults:
                    yield from faults
                elif not value.is_known:
                    self._note(Unchecked(Reason.UNKNOWN_TYPE, name.id, detail=column.name))
                elif not can_generate(parse_type(column.type), value):
                    yield f"`{column.name}` is declared as {column.type}, and its expression is {value}"

    def _rollups(self, table: Table) -> dict[str, str]:
        """Lead from each column to a synchronous materialized view that aggregates, computes or filters with it."""
        keys = sorted(self._store.downstream(table.key))
        self._store.prefetch(keys)
        found: dict[str, str] = {}
        for view in filter(None, map(self._store.table, keys)):
            if view.layout is None or view.layout.model != "rollup" or view.dropped_at is not None:
                continue
            for job in self._store.incoming(view.key).current_jobs():
                flow = job.lineage.dataflow
                steps = [step for origins in flow.columns.values() for step in origins.values()]
                if flow.influences or any(step.kind is not Kind.IDENTITY for step in steps):
                    found |= {use.column: short_names(view.key) for use in job.lineage.uses if use.table == table.key}
        return found

    def _check_properties(self, names: Sequence[str], table: TableName) -> None:
        for name in names:
            if not is_known_property(name):
                self._note(Unchecked(Reason.UNKNOWN_PROPERTY, table.id, detail=name))

    def _table(self, parts: tuple[str, ...], context: StatementContext) -> Table | None:
        """Find a table that exists. A scratch table is left out, since a change may show only some of its steps."""
        table = context.catalog.find(self._resolver.name(*completed(parts, context.session)))
        return table if table is not None and table.is_node and table.dropped_at is None else None


def _wrong_kind(table: Table | None, kind: str) -> Iterator[str]:
    """A table whose definition was never seen may be of any kind."""
    if table is not None and table.schema is not None and table.kind in _KINDS and table.kind != kind:
        yield f"{short_names(table.key)} is {_KINDS[table.kind]}, not {_KINDS[kind]}"
