"""From a resolved statement to a job's work, both when it runs and again when a schema arrives."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from lineage_core.graph.jobs.edges import Ledger
from lineage_core.graph.jobs.edits import with_column_renamed, with_source_renamed
from lineage_core.graph.jobs.inline import look_through, with_generated_columns
from lineage_core.graph.state.lookup import Namespace
from lineage_core.graph.state.store import Store
from lineage_core.model.effects import Write
from lineage_core.model.job_lineage import Content, Recipe, Work
from lineage_core.model.lineage import Schema
from lineage_core.model.names import TableName
from lineage_core.model.problems import Code, Problem
from lineage_core.model.records import Table
from lineage_core.resolution.resolver import Resolver


class _RecipeCatalog:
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


class Tracer:
    def __init__(self, store: Store, names: Namespace, ledger: Ledger, resolver: Resolver) -> None:
        self._store = store
        self._names = names
        self._ledger = ledger
        self._resolver = resolver

    def work(self, write: Write, recipe: Recipe) -> Work:
        """Looks through the recipe's scratch tables and views, else today's, and makes a node of each table read."""
        reads: set[str] = set()
        hidden: dict[str, tuple[Work, ...]] = {}
        excluded = [name.id for name in write.reads if self._names.is_excluded_source(name)]
        for name in write.reads:
            if name.id in recipe.scratch:
                hidden[name.id] = recipe.scratch[name.id].works
                reads.update(table for held in hidden[name.id] for table in held.reads)
            elif name.id in excluded:
                hidden[name.id] = ()
            else:
                reads.add(self._names.ensure(name).key)

        lineage = write.lineage
        if lineage.passes_on is not None and write.kind not in ("ctas", "view"):
            lineage = replace(lineage, passes_on=None)  # other writes go by position, not by name
        problems = write.problems
        if excluded:
            problems = tuple(problem for problem in problems if not any(key in problem.message for key in excluded))
        missing = tuple(name for name in write.missing if name.id not in hidden and name.id not in recipe.scratch)
        work = Work(tuple(sorted(reads)), lineage, _flows(write.kind, lineage.columns), problems, missing)
        own = _through(work, write.kind, hidden, as_views=False)
        views = {**self.views_read(own), **recipe.views}
        work = self.through_views(own, write.kind, views)
        lineage = with_generated_columns(work.lineage, recipe.schemas.get(write.target.id))
        if lineage is work.lineage and write.kind != "view" and not work.problems:
            return work
        return replace(
            work,
            lineage=lineage,
            recipe=recipe.bounded() if work.problems else None,
            definition=own if write.kind == "view" else None,
        )

    def views_read(self, work: Work) -> dict[str, Content]:
        """Those whose definition is known, as they are now."""
        return {key: content for key in work.lineage.tables if (content := view_content(self._store, key))}

    def through_views(self, work: Work, kind: str, views: Mapping[str, Content]) -> Work:
        for key in sorted(work.lineage.tables.keys() - views.keys()):
            if (view := self._store.table(key)) and view.kind == "view" and view.name not in work.missing:
                problem = Problem(Code.UNKNOWN_SCHEMA, f"the definition of the view {key} is not known")
                work = replace(work, problems=(*work.problems, problem), missing=(*work.missing, view.name))
        held = {key: content.works for key, content in views.items() if content.works}
        return _through(work, kind, held, as_views=True)

    def content(self, table: Table) -> Content:
        """What a scratch table holds now."""
        jobs = sorted(self._store.inflow(table.key).current_jobs())
        content = self._refreshed(Content(table.schema, tuple(job.work for job in jobs)))
        trimmed = (self._ledger.trimmed(work, table, job.rank) for work, job in zip(content.works, jobs, strict=True))
        return Content(content.schema, tuple(trimmed))

    def resolved_again(
        self, recipe: Recipe, target: str | None, target_schema: Schema | None, *, drifted: str | None = None
    ) -> tuple[Work, Schema | None] | None:
        """The work, and the schema that the statement gives its target. `drifted` had a wrong schema at the time."""
        scratch = {key: self._refreshed(content) for key, content in recipe.scratch.items()}
        views = {key: self._refreshed(content) for key, content in recipe.views.items()}
        schemas: dict[str, Schema | None] = {key: content.schema for key, content in (scratch | views).items()}
        schemas[recipe.target] = target_schema
        stale = recipe.target if drifted == target else drifted
        schemas.update({key: schema for key, schema in recipe.schemas.items() if drifted is None or key != stale})
        catalog = _RecipeCatalog(self._store, schemas)
        effects = [
            effect
            for statement in self._resolver.read(recipe.sql)
            for effect in self._resolver.resolve(statement, recipe.session, catalog)
        ]
        write = effects[recipe.place] if recipe.place < len(effects) else None
        if not isinstance(write, Write):
            return None
        known = {name.id: schema for name in tables_used(write) if (schema := catalog.schema(name)) is not None}
        work = self.work(write, recipe._replace(schemas=known, scratch=scratch, views=views, renames=()))
        if target is not None:
            work = with_source_renamed(work, recipe.target, target)
        for rename in recipe.renames:
            work = with_column_renamed(work, rename, target or recipe.target)
        return work, write.schema

    def _refreshed(self, content: Content) -> Content:
        """Scratch tables are not told when a schema arrives; they catch up when they are read."""
        schema, works = content.schema, []
        for work in content.works:
            again = None
            if work.recipe and any(self._is_known(name) for name in work.missing):
                again = self.resolved_again(work.recipe, None, schema)
            works.append(again[0] if again else work)
            if again and schema is None:
                schema = again[1]
        return Content(schema, tuple(works))

    def _is_known(self, name: TableName) -> bool:
        table = self._store.table(name.id)
        return table is not None and table.schema is not None


def view_content(store: Store, key: str) -> Content | None:
    """None unless it is a view whose definition is known."""
    view = store.table(key)
    if view and view.kind == "view" and (jobs := store.inflow(key).definitions()):
        return Content(view.schema, tuple(job.work for job in jobs))
    return None


def tables_used(write: Write) -> tuple[TableName, ...]:
    """The tables whose schema bears on the statement."""
    return write.reads if defined_kind(write) else (*write.reads, write.target)


def defined_kind(write: Write) -> str | None:
    """The kind of table that the statement creates, if it does."""
    if write.kind in ("ctas", "dictionary"):
        return "table"
    return write.kind if write.kind in ("view", "materialized_view") else None


def _through(work: Work, kind: str, held: Mapping[str, tuple[Work, ...]], *, as_views: bool) -> Work:
    if not held:
        return work
    lineages = {key: [inner.lineage for inner in works] for key, works in held.items()}
    lineage = look_through(work.lineage, lineages, as_views=as_views)
    parts = [work, *(inner for key in sorted(held) for inner in held[key])]
    return Work(
        work.reads,
        lineage,
        _flows(kind, lineage.columns),
        tuple(dict.fromkeys(problem for part in parts for problem in part.problems)),
        tuple(dict.fromkeys(name for part in parts for name in part.missing)),
    )


def _flows(kind: str, columns: Mapping[str, Iterable[object]]) -> bool:
    return kind == "delete" or any(columns.values())
