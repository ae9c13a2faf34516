"""From a resolved statement to a job's lineage, both when it runs and again when a schema arrives."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.edits import with_column_renamed, with_source_renamed
from lineage_core.graph.jobs.inline import look_through, with_generated_columns
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Catalog, Write
from lineage_core.model.job_lineage import InlinedTable, JobLineage, ResolutionInputs, StoredStatement
from lineage_core.model.lineage import ROWS, Origin, Schema
from lineage_core.model.names import TableName
from lineage_core.model.problems import Code, Problem
from lineage_core.model.records import Table
from lineage_core.resolution.resolver import Resolver

NO_VIEW = InlinedTable(None, ())
_MAX_STATEMENTS = 64  # a scratch table that is never emptied would gather them for ever


class Resolved(NamedTuple):
    lineage: JobLineage
    schema: Schema | None
    """That the statement gives its target."""


class InputsCatalog:
    """The schemas a statement had when it ran, and today's for the tables it lacked."""

    def __init__(self, store: Store, schemas: Mapping[str, Schema | None]) -> None:
        self._store = store
        self._schemas = schemas

    def schema(self, table: TableName) -> Schema | None:
        if table.id in self._schemas:
            return self._schemas[table.id]
        known = self._store.table(table.id)
        return known.schema if known else None

    def routine_load(self, handle: str) -> tuple[TableName, TableName] | None:
        return None


class JobLineageBuilder:
    def __init__(self, store: Store, lookup: TableLookup, aggregator: EdgeAggregator, resolver: Resolver) -> None:
        self._store = store
        self._lookup = lookup
        self._aggregator = aggregator
        self._resolver = resolver

    def build(self, write: Write, inputs: ResolutionInputs) -> JobLineage:
        """Look through the inputs' scratch tables and views, else today's, and make a node of each table read."""
        own, uses, nodes = write.remembered("own", inputs, lambda: self._own(write, inputs))
        for name in nodes:
            self._lookup.ensure(name)
        views = {**self.views_read(own), **inputs.views}
        unknown = self._unknown_views(own, views)
        lineage = write.remembered(
            "seen through", (own, unknown, views), lambda: _through_views(own, write.kind, unknown, views)
        )
        may_change = bool(lineage.problems) or self._rests_on_guess(write, inputs, views)
        if may_change and write.kind != "view":
            inputs = inputs._replace(views={key: self._pinned(held, {key}) for key, held in views.items()})

        def whole() -> JobLineage:
            return replace(
                lineage,
                dataflow=with_generated_columns(lineage.dataflow, inputs.schemas.get(write.target.id)),
                inputs=inputs.bounded() if may_change else None,
                definition=own if write.kind == "view" else None,
                uses=uses,
                statements=_statements(write, inputs),
                tolerated=frozenset(write.rejections).union(
                    *(one.tolerated for one in _scratch_lineages(write, inputs))
                ),
            )

        return write.remembered("whole", (lineage, own, inputs, may_change), whole)

    def _own(self, write: Write, inputs: ResolutionInputs) -> tuple[JobLineage, frozenset[Origin], list[TableName]]:
        """Return the lineage through scratch tables, the columns used, and the tables that must have a node."""
        reads: set[str] = set()
        nodes: list[TableName] = []
        hidden: dict[str, tuple[JobLineage, ...]] = {}
        excluded = [name.id for name in write.reads if self._lookup.is_excluded_source(name)]
        for name in write.reads:
            if name.id in inputs.scratch:
                hidden[name.id] = inputs.scratch[name.id].lineages
                reads.update(table for held in hidden[name.id] for table in held.reads)
            elif name.id in excluded:
                hidden[name.id] = ()
            else:
                reads.add(name.id)
                nodes.append(name)

        dataflow = write.dataflow
        if dataflow.passes_on is not None and write.kind not in ("ctas", "view"):
            dataflow = replace(dataflow, passes_on=None)  # other writes go by position, not by name
        problems = write.problems
        if excluded:
            named = [name.id for name in tables_used(write)]
            problems = tuple(one for one in problems if not any(_is_about(one, key, named) for key in excluded))
        missing = tuple(name for name in write.missing if name.id not in hidden and name.id not in inputs.scratch)
        lineage = JobLineage(tuple(sorted(reads)), dataflow, _flows(write.kind, dataflow.columns), problems, missing)
        uses, used = self._uses(write, inputs)
        return _through(lineage, write.kind, hidden, as_views=False), uses, list(dict.fromkeys(nodes + used))

    def _rests_on_guess(self, write: Write, inputs: ResolutionInputs, views: Mapping[str, InlinedTable]) -> bool:
        if any(lineage.inputs for held in (*inputs.scratch.values(), *views.values()) for lineage in held.lineages):
            return True
        keys = {name.id for name in tables_used(write)}
        if self._aggregator.half_read:
            keys = keys.union(*(one.passed_tables for held in views.values() for one in held.lineages))
        return any(map(self.may_be_overruled, filter(None, map(self._store.table, keys))))

    def may_be_overruled(self, table: Table) -> bool:
        """Return whether an older log may yet show that the table's definition is another."""
        return table.guessed or table.defined_rank in self._aggregator.half_read

    def _pinned(self, view: InlinedTable, within: set[str]) -> InlinedTable:
        """Return the view with the views below it as they are now, which a repair must use whatever they become."""
        lineages = []
        for lineage in view.lineages:
            if lineage.inputs and lineage.definition and not lineage.inputs.views:
                below = self.views_read(lineage.definition).items()
                views = {key: self._pinned(held, within | {key}) for key, held in below if key not in within}
                lineage = replace(lineage, inputs=lineage.inputs._replace(views=views).bounded())
            lineages.append(lineage)
        return InlinedTable(view.schema, tuple(lineages))

    def _uses(self, write: Write, inputs: ResolutionInputs) -> tuple[frozenset[Origin], list[TableName]]:
        """Return the columns used and their tables, among them any that only an unused CTE names."""
        named = {name.id: name for name in (*write.named_tables, *write.reads, write.target)}
        left_out, uses, tables = set(inputs.scratch), write.uses, []
        if unread := _sources(write)[len(write.reads) :]:
            uses |= {Origin(name.id, ROWS) for name in unread}
        for key in {origin.table for origin in uses} - left_out:
            if key not in named or self._lookup.is_excluded_source(named[key]):
                left_out.add(key)
            else:
                tables.append(named[key])
        own = frozenset(origin for origin in uses if origin.table not in left_out) if left_out else uses
        held = [lineage.uses for lineage in _scratch_lineages(write, inputs)]
        return own.union(*held) if held else own, tables

    def views_read(self, lineage: JobLineage) -> dict[str, InlinedTable]:
        """Return the views that feed it and whose definition is known, as they are now."""
        return {key: inlined for key in lineage.dataflow.tables if (inlined := inlined_view(self._store, key))}

    def through_views(self, lineage: JobLineage, kind: str, views: Mapping[str, InlinedTable]) -> JobLineage:
        return _through_views(lineage, kind, self._unknown_views(lineage, views), views)

    def _unknown_views(self, lineage: JobLineage, views: Mapping[str, InlinedTable]) -> list[TableName]:
        tables = map(self._store.table, sorted(lineage.dataflow.tables.keys() - views.keys()))
        return [view.name for view in tables if view and view.kind == "view" and view.name not in lineage.missing]

    def inlined(self, table: Table) -> InlinedTable:
        """Return what a scratch table holds now."""
        jobs = sorted(self._store.incoming(table.key).current_jobs())
        inlined = self._refreshed(InlinedTable(table.schema, tuple(job.lineage for job in jobs)))
        trimmed = (
            self._aggregator.trimmed(lineage, table, job.rank)
            for lineage, job in zip(inlined.lineages, jobs, strict=True)
        )
        return InlinedTable(inlined.schema, tuple(trimmed))

    def resolved_again(
        self,
        inputs: ResolutionInputs,
        target: str | None,
        target_schema: Schema | None,
        *,
        drifted: str | None = None,
        keep: bool = False,
    ) -> Resolved | None:
        """Resolve a statement with the schemas that it had, and today's for those that it lacked or that `drifted`.

        With `keep`, a full repair keeps its inputs, since the schemas of its own time may yet arrive.
        """
        scratch = {key: self._refreshed(inlined, keep=keep) for key, inlined in inputs.scratch.items()}
        views = {key: self._refreshed(inlined, keep=keep) for key, inlined in inputs.views.items() if key != drifted}
        schemas: dict[str, Schema | None] = {key: inlined.schema for key, inlined in (scratch | views).items()}
        schemas[inputs.target] = target_schema
        stale = inputs.target if drifted == target else drifted
        placed = {key: schema for key, schema in inputs.schemas.items() if not any(one.unplaced for one in schema)}
        schemas.update({key: schema for key, schema in placed.items() if drifted is None or key != stale})
        catalog = InputsCatalog(self._store, schemas)
        write = self.stored_write(inputs, catalog)
        if write is None:
            return None
        known = known_schemas(write, catalog)
        lineage = self.build(write, inputs._replace(schemas=known, scratch=scratch, views=views, renames=()))
        lineage = with_renames(lineage, inputs, target)
        if keep and not lineage.problems:
            lineage = replace(lineage, inputs=inputs._replace(schemas=known, views=views, provisional=True))
        return Resolved(lineage, write.schema)

    def stored_write(self, inputs: ResolutionInputs, catalog: Catalog) -> Write | None:
        write = self._resolver.stored_effect(inputs.sql, inputs.session, inputs.place, catalog)
        return write if isinstance(write, Write) else None

    def _refreshed(self, inlined: InlinedTable, *, keep: bool = False) -> InlinedTable:
        """Scratch tables are not told when a schema arrives; they catch up when they are read."""
        schema, lineages = inlined.schema, []
        for lineage in inlined.lineages:
            again = None
            if lineage.inputs and any(self._is_known(name) for name in lineage.missing):
                again = self.resolved_again(lineage.inputs, None, schema, keep=keep)
            lineages.append(again[0] if again else lineage)
            if again and schema is None:
                schema = again[1]
        return InlinedTable(schema, tuple(lineages))

    def _is_known(self, name: TableName) -> bool:
        table = self._store.table(name.id)
        return table is not None and table.schema is not None


def inlined_view(store: Store, key: str) -> InlinedTable | None:
    """Return a view as it is now, or None unless its definition is known."""
    view = store.table(key)
    if view and view.kind == "view" and (jobs := store.incoming(key).definitions()):
        return InlinedTable(view.schema, tuple(job.lineage for job in jobs))
    return None


def tables_used(write: Write) -> tuple[TableName, ...]:
    """Return the tables whose schema bears on the statement."""
    return _sources(write) if defined_kind(write) else (*_sources(write), write.target)


def gave_schema(lineage: JobLineage, schema: Schema) -> bool:
    """Return whether the table's columns are still those that the defining statement gave it."""
    return [column.name for column in schema] == list(lineage.dataflow.columns)


def known_schemas(write: Write, catalog: Catalog) -> dict[str, Schema]:
    return {name.id: schema for name in tables_used(write) if (schema := catalog.schema(name)) is not None}


def with_renames(lineage: JobLineage, inputs: ResolutionInputs, target: str | None) -> JobLineage:
    """Return the lineage with the moves of its target and the renames of columns that came after the statement."""
    if target is not None:
        lineage = with_source_renamed(lineage, inputs.target, target)
    for rename in inputs.renames:
        lineage = with_column_renamed(lineage, rename, target or inputs.target)
    return lineage


def _sources(write: Write) -> tuple[TableName, ...]:
    """Return the tables read, and those that only an unused CTE names."""
    unread = [name for name in write.named_tables if name not in write.reads and name != write.target]
    return (*write.reads, *unread)


def _scratch_lineages(write: Write, inputs: ResolutionInputs) -> list[JobLineage]:
    return [held for name in _sources(write) if name.id in inputs.scratch for held in inputs.scratch[name.id].lineages]


def _statements(write: Write, inputs: ResolutionInputs) -> tuple[StoredStatement, ...]:
    """Return the job's statements, or none if a scratch table's are not known, which makes its uses unknown."""
    if not all(lineage.statements for lineage in _scratch_lineages(write, inputs)):
        return ()
    schemas = {key: inlined.schema for key, inlined in inputs.scratch.items()}
    own = StoredStatement(inputs.sql, inputs.session, inputs.place, inputs.target, schemas)
    earlier = {
        (statement.sql, statement.session, statement.place): statement
        for lineage in _scratch_lineages(write, inputs)
        for statement in lineage.statements
    }
    return (*list(earlier.values())[1 - _MAX_STATEMENTS :], own)


def defined_kind(write: Write) -> str | None:
    """Return the kind of table that the statement creates, if it does."""
    if write.kind in ("ctas", "dictionary"):
        return "table"
    return write.kind if write.kind in ("view", "materialized_view") else None


def _through_views(
    lineage: JobLineage, kind: str, unknown: Iterable[TableName], views: Mapping[str, InlinedTable]
) -> JobLineage:
    for name in unknown:
        problem = Problem(Code.UNKNOWN_SCHEMA, f"the definition of the view {name.id} is not known")
        lineage = replace(lineage, problems=(*lineage.problems, problem), missing=(*lineage.missing, name))
    held = {key: inlined.lineages for key, inlined in views.items() if inlined.lineages}
    return _through(lineage, kind, held, as_views=True)


def _through(
    lineage: JobLineage, kind: str, held: Mapping[str, tuple[JobLineage, ...]], *, as_views: bool
) -> JobLineage:
    if not held:
        return lineage
    dataflows = {key: [inner.dataflow for inner in lineages] for key, lineages in held.items()}
    dataflow = look_through(lineage.dataflow, dataflows, as_views=as_views)
    parts = [lineage, *(inner for key in sorted(held) for inner in held[key])]
    return JobLineage(
        lineage.reads,
        dataflow,
        _flows(kind, dataflow.columns),
        tuple(dict.fromkeys(problem for part in parts for problem in part.problems)),
        tuple(dict.fromkeys(name for part in parts for name in part.missing)),
    )


def _is_about(problem: Problem, key: str, named: Iterable[str]) -> bool:
    """A message about `orders_v2` holds the id of `orders` too, so the longer ids are taken out first."""
    message = problem.message
    for other in named:
        if other != key and key in other:
            message = message.replace(other, "")
    return key in message


def _flows(kind: str, columns: Mapping[str, Iterable[object]]) -> bool:
    return kind == "delete" or any(columns.values())
