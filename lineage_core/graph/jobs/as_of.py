"""Resolving a statement with the tables and views that its names meant when it ran."""

from dataclasses import replace

from lineage_core.graph.jobs.builder import NO_VIEW, JobLineageBuilder, Resolved, gave_schema, known_schemas
from lineage_core.graph.jobs.late_changes import view_between
from lineage_core.graph.state.history import CatalogAt
from lineage_core.graph.state.store import Store
from lineage_core.model.job_lineage import InlinedTable, JobLineage, ResolutionInputs
from lineage_core.model.lineage import Schema
from lineage_core.model.names import TableName
from lineage_core.model.problems import Code, Problem
from lineage_core.model.versions import TableVersion


class AsOf:
    """The `Catalog` of one time, with each view's whole lineage.

    It gives only what is proved. A `hopeful` one also trusts guesses, and what the statement `had` when it was applied.
    """

    def __init__(
        self,
        store: Store,
        builder: JobLineageBuilder,
        time: int,
        *,
        hopeful: bool = False,
        had: ResolutionInputs | None = None,
        within: frozenset[str] = frozenset(),
    ) -> None:
        self._store = store
        self._builder = builder
        self._time = time
        self._hopeful = hopeful
        self._had = had
        self._within = within
        """The views that are being worked out. A log with gaps can seem to hold some that read each other."""
        self._catalog = CatalogAt(store, time)
        self._views: dict[str, InlinedTable] = {}

    def schema(self, table: TableName) -> Schema | None:
        had = self._had
        if had is not None and table.id in had.scratch:
            return had.scratch[table.id].schema
        if (view := self.view(table.id)).lineages:
            return view.schema
        version = self._catalog.version(table.id)
        if version is not None and version.schema is not None and (self._hopeful or not version.guessed):
            return version.schema
        return had.schemas.get(table.id) if had is not None and self._hopeful else None

    def routine_load(self, handle: str) -> tuple[TableName, TableName] | None:
        return None

    def view(self, key: str) -> InlinedTable:
        """Return what a view held, with a problem in place of a definition that is not known, or else `NO_VIEW`."""
        if key not in self._views:
            self._views[key] = self._view(key)
        return self._views[key]

    def resolved(self, inputs: ResolutionInputs, *, took_effect: bool = False) -> Resolved | None:
        """Return the lineage that a stored statement had at the time, with the names that columns had then.

        A CREATE … IF NOT EXISTS proves nothing, unless the caller takes it that it `took_effect`.
        """
        inputs = inputs._replace(scratch={key: self._filled(held) for key, held in inputs.scratch.items()})
        catalog = self._at(self._time, had=inputs)
        write = self._builder.stored_write(inputs, catalog)
        if write is None or (write.if_not_exists and not (self._hopeful or took_effect)):
            return None
        views = {name.id: catalog.view(name.id) for name in write.reads if name.id not in inputs.scratch}
        behind = {
            key: NO_VIEW for held in inputs.scratch.values() for one in held.lineages for key in one.dataflow.tables
        }
        inputs = inputs._replace(schemas=known_schemas(write, catalog), views=behind | views, renames=())
        return Resolved(replace(self._builder.build(write, inputs), inputs=None), write.schema)

    def _at(self, time: int, *, had: ResolutionInputs | None = None, view: str | None = None) -> "AsOf":
        within = self._within | {view} if view else self._within
        return AsOf(self._store, self._builder, time, hopeful=self._hopeful, had=had, within=within)

    def _filled(self, scratch: InlinedTable) -> InlinedTable:
        schema, lineages = scratch.schema, []
        for old in scratch.lineages:
            again = self.resolved(old.inputs) if old.inputs else None
            lineages.append(again.lineage if again else old)
            if again and (schema is None or gave_schema(old, schema)):
                schema = again.schema or (schema if self._hopeful else None)
        return InlinedTable(schema, tuple(lineages))

    def _view(self, key: str) -> InlinedTable:
        had = self._had.views.get(key, NO_VIEW) if self._had else NO_VIEW
        if had.lineages and had.lineages[0].definition is None:
            return had if self._hopeful else _unknown(key)  # what a shared work table held, which has no versions
        version, table = self._catalog.version(key), self._store.table(key)
        if version is not None and version.kind == "view":
            if version.definition is not None and key not in self._within:
                return self._defined(key, version, version.definition)
        elif version is not None or not (had.lineages or (table is not None and table.kind == "view")):
            return NO_VIEW
        elif self._had and self._had.views.get(key) == NO_VIEW:
            return NO_VIEW  # it is still the unknown table that the statement took it for
        return had if self._hopeful and had.lineages else _unknown(key)

    def _defined(self, key: str, version: TableVersion, lineage: JobLineage) -> InlinedTable:
        """A view's names were bound when it was made, and it shows the views below it as they were at this time."""
        made = self._at(version.began.time if version.began.logged else self._time, view=key)
        inputs = lineage.inputs
        if inputs is None and version.began.logged and lineage.statements:
            inputs = lineage.statements[-1].inputs()
        again = inputs and made.resolved(inputs)
        if again is None or (again.lineage.problems and lineage.inputs is None):
            if (version.guessed or lineage.inputs is not None) and not self._hopeful:
                return _unknown(key)
            again = Resolved(lineage, version.schema)
        tables = {name: NO_VIEW for name, held in self._had.views.items() if held == NO_VIEW} if self._had else {}
        below = self._at(self._time, had=self._had and self._had._replace(views=tables, scratch={}), view=key)
        own = again.lineage.definition or again.lineage
        own = view_between(self._store, own, made._time, self._time)
        whole = self._builder.through_views(own, "view", {read: below.view(read) for read in own.dataflow.tables})
        schema = again.schema or (version.schema if self._hopeful else None)
        return InlinedTable(schema, (replace(whole, definition=own),))


def _unknown(key: str) -> InlinedTable:
    """It gives its readers a problem, and no edge."""
    problem = Problem(Code.UNKNOWN_SCHEMA, f"the definition that the view {key} had at the time is not known")
    return InlinedTable(None, (JobLineage((), problems=(problem,)),))
