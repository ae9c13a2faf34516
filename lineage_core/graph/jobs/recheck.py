"""Resolving a job's stored statements against today's schemas, to learn whether StarRocks would still accept them."""

from collections.abc import Iterable, Iterator

from lineage_core.graph.jobs.builder import defined_kind
from lineage_core.graph.jobs.view_types import incompatible_outputs
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Write
from lineage_core.model.job_lineage import StoredStatement
from lineage_core.model.lineage import Origin, Schema
from lineage_core.model.names import BUILT_IN_CATALOG, TableName
from lineage_core.model.problems import OUTGROWN_STAR, Code, Problem
from lineage_core.model.records import Job, Table
from lineage_core.model.states import is_step
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.mentions import has_unnamed_columns, is_only_qualified, may_define

_REJECTED = (Code.UNKNOWN_COLUMN, Code.AMBIGUOUS_COLUMN, Code.COLUMN_COUNT_MISMATCH)
_FROZEN = ("view", "materialized_view")
"""StarRocks expands the `*` and binds the names of these when they are created, so a new column seldom breaks them."""


def rejections(problems: Iterable[Problem]) -> list[Problem]:
    """The problems for which StarRocks would refuse a statement."""
    return [problem for problem in problems if problem.code in _REJECTED]


def short_names(text: str) -> str:
    """An id, or a message with ids in it, as people write them."""
    return text.replace(f"{BUILT_IN_CATALOG}.", "")


def is_gone(table: Table) -> bool:
    """Return whether the table is dropped, and is not merely absent between two runs of a pipeline that makes it."""
    return table.dropped_at is not None and table.dropped_at != table.absent_at and not is_step(table)


class PresentCatalog:
    """Today's schemas, with those of the scratch tables that one job works through."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.own: dict[str, Schema | None] = {}

    def schema(self, table: TableName) -> Schema | None:
        if table.id in self.own:
            return self.own[table.id]
        known = self._store.table(table.id)
        return known.schema if known is not None and not is_gone(known) else None

    def routine_load(self, handle: str) -> tuple[TableName, TableName] | None:
        return None


class Recheck:
    def __init__(self, store: Store, resolver: Resolver) -> None:
        self._store = store
        self._resolver = resolver

    def writes(self, table: Table, job: Job) -> list[Write]:
        """What each of the job's statements resolves to today. `table` is the one that the job writes."""
        catalog, statements = PresentCatalog(self._store), job.lineage.statements
        made: dict[str, Schema | None] = {}
        if statements and statements[-1].target != table.key and not self._exists(statements[-1].target):
            made[statements[-1].target] = table.schema  # it fills a table that is then renamed to this one
        writes = []
        for stored in statements:
            catalog.own = {**stored.scratch_schemas, **made}
            if write := self._write(stored, catalog):
                writes.append(write)
                if defined_kind(write):
                    made[write.target.id] = write.schema
        return writes

    def reason(self, table: Table, job: Job) -> str | None:
        """Why StarRocks would now reject the job, or None. A problem that the job had when it ran is no reason."""
        lineage = job.lineage
        if job.kind == "restore":
            return None  # it reads a snapshot, which outlives the table
        own = {name for stored in lineage.statements for name in (stored.target, *stored.scratch_schemas)}
        named = {*lineage.reads, *(origin.table for origin in lineage.uses)} - own
        if reason := self.missing_table(named - {table.key}, job.rank):
            return reason
        if job.kind in _FROZEN or not lineage.statements:
            return self.missing_column(lineage.uses, job.rank) or self._rejected_definition(table, job)
        if reason := self.missing_column(self._named_for_good(job), job.rank):
            return reason
        had = rejections(lineage.problems)
        for write in self.writes(table, job):
            for problem in rejections(write.problems):
                if not any(_is_same_fault(problem, old) for old in had):
                    return self.explained(problem, lineage.uses, job.rank)
            if column := self._generated_column(write):
                return f"{short_names(write.target.id)}.{column} is generated, and cannot be written"
            if reason := _first_new(write.rejections, job):
                return reason
            unknown = {name.id for name in write.missing} - own.difference([table.key])
            if reason := self.missing_column([use for use in write.uses if use.table in unknown], job.rank):
                return reason
        return None

    def _named_for_good(self, job: Job) -> Iterator[Origin]:
        """Yield the lost columns whose names can mean nothing else in the job. Most breaks then need no parse."""
        lineage = job.lineage
        tables = {key: self._store.table(key) for key in {*lineage.reads, *(use.table for use in lineage.uses)}}
        lost = [use for use in lineage.uses if (one := tables[use.table]) and use.column in one.off_schema_columns]
        if not lost or len(lineage.statements) > 1 or lineage.problems or job.kind not in ("insert", "ctas"):
            return
        sql = lineage.statements[0].sql
        for use in () if has_unnamed_columns(sql) else lost:
            if use.table in lineage.reads and not may_define(sql, use.column):
                schemas = (table.schema if table else None for table in tables.values())
                is_taken = any(not schema or any(one.name == use.column for one in schema) for schema in schemas)
                if not is_taken or is_only_qualified(sql, use.column):
                    yield use

    def definition(self, view: Table, job: Job) -> Write | None:
        """Resolve a view's definition against today's types, without the columns that its sources have gained.

        A new column stays if it has the name of an output, which it takes from that alias in GROUP BY.
        """
        uses, catalog = job.lineage.uses, PresentCatalog(self._store)
        aliases = {column.name for column in view.schema or ()} - {use.column for use in uses}
        for key in {use.table for use in uses}:
            if (table := self._store.table(key)) and (schema := catalog.schema(table.name)):
                catalog.own[key] = tuple(one for one in schema if (key, one.name) in uses or one.name in aliases)
        return next((write for stored in job.lineage.statements[-1:] if (write := self._write(stored, catalog))), None)

    def _write(self, stored: StoredStatement, catalog: PresentCatalog) -> Write | None:
        statements = self._resolver.read(stored.sql)[:1]
        effects = [effect for one in statements for effect in self._resolver.resolve(one, stored.session, catalog)]
        return next((effect for effect in effects[stored.place :][:1] if isinstance(effect, Write)), None)

    def _rejected_definition(self, view: Table, job: Job) -> str | None:
        write = self.definition(view, job)
        if write is None:
            return None
        refresh = incompatible_outputs(view.schema, write.schema) if job.kind == "materialized_view" else ()
        return _first_new((one for one in (*write.rejections, *refresh) if one != OUTGROWN_STAR), job)

    def explained(self, problem: Problem, uses: Iterable[Origin], since: int) -> str:
        """The problem's message, or better, which table lost which of the columns that were used."""
        if problem.code is Code.UNKNOWN_COLUMN:
            named = [use for use in uses if f"`{use.column}`" in problem.message]
            return self.missing_column(named, since) or short_names(problem.message)
        return short_names(problem.message)

    def missing_table(self, keys: Iterable[str], since: int) -> str | None:
        """Names a table that was dropped, or a view that broke, at the rank `since` or later."""
        for table in filter(None, map(self._store.table, sorted(keys))):
            if table.is_node and table.defined_rank >= since and is_gone(table):
                fate = f"was renamed to {short_names(table.renamed_to)}" if table.renamed_to else "does not exist"
                return f"{short_names(table.key)} {fate}"
            if table.kind == "view":
                for job in self._store.incoming(table.key).current_jobs():
                    if job.broken_at is not None and job.broken_at >= since:
                        return f"the view {short_names(table.key)} is broken"
        return None

    def missing_column(self, uses: Iterable[Origin], since: int) -> str | None:
        """Names a column that left its table at the time `since` or later."""
        for key, column in sorted(uses):
            table = self._store.table(key)
            gone = table.off_schema_columns.get(column) if table else None
            if gone is not None and gone.dropped_at is not None and gone.dropped_at >= since:
                return f"{short_names(key)} has no column `{column}`"
        return None

    def _generated_column(self, write: Write) -> str | None:
        """Return a generated column that an INSERT lists or an UPDATE sets, if there is one."""
        table = self._store.table(write.target.id) if write.kind in ("insert", "update") else None
        for column in (table.schema or ()) if table else ():
            origins = write.dataflow.columns.get(column.name) if column.generated is not None else None
            is_named = origins is not None and (write.target.id, column.name) in write.uses
            # What the column's own expression looks up in other tables is in the dataflow too.
            if is_named and all(step.expression != column.generated for step in (origins or {}).values()):
                return column.name
        return None

    def _exists(self, key: str) -> bool:
        table = self._store.table(key)
        return table is not None and table.is_node and not is_gone(table)


def _first_new(rejections: Iterable[str], job: Job) -> str | None:
    return next((one for one in rejections if one not in job.lineage.tolerated), None)


def _is_same_fault(one: Problem, other: Problem) -> bool:
    """The message of a wrong count holds the counts, which any change of the tables alters."""
    return one == other or one.code == other.code == Code.COLUMN_COUNT_MISMATCH
