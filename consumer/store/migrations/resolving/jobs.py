"""Giving a job from format 1 the `statements` and `uses` that it lacks, where its stored SQL allows."""

from collections.abc import Iterator
from dataclasses import replace

from lineage_core.graph.jobs.builder import InputsCatalog, JobLineageBuilder, tables_used
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.model.credentials import redact
from lineage_core.model.effects import Session, Write
from lineage_core.model.job_lineage import JobLineage, ResolutionInputs
from lineage_core.model.names import BUILT_IN_CATALOG
from lineage_core.model.records import CREATING, Job, Table
from lineage_core.resolution.resolver import Resolver


class JobUpgrader:
    def __init__(self, store: Store, resolver: Resolver) -> None:
        self._store = store
        self._resolver = resolver
        self._lookup = TableLookup(store, resolver.options)
        self._aggregator = EdgeAggregator(store)
        self._builder = JobLineageBuilder(store, self._lookup, self._aggregator, resolver)

    def __call__(self, table: Table) -> None:
        """Fill in the table's current jobs. One that cannot be is left for its next run."""
        jobs = [self._filled(table, job) for job in self._store.incoming(table.key).current_jobs()]
        self._aggregator.record(table, jobs, max((job.last_seen for job in jobs), default=0))

    def _filled(self, table: Table, job: Job) -> Job:
        old = job.lineage
        if old.statements:
            return job
        for new in self._readings(table, job):
            # Format 1 kept neither the session nor the schemas, so only a reading that gives the same edges is taken.
            if new.reads == old.reads and _outline(new) == _outline(old):
                # Its dataflow is taken too, for the whole formulas and the view columns.
                lineage = replace(old, dataflow=new.dataflow, uses=new.uses, statements=new.statements)
                return job._replace(lineage=replace(lineage, definition=new.definition))
        return job

    def _readings(self, table: Table, job: Job) -> Iterator[JobLineage]:
        if (inputs := job.lineage.inputs) is not None:
            is_whole = all(inlined.lineages == () for inlined in inputs.scratch.values())
            if is_whole and (again := self._builder.resolved_again(inputs, table.key, table.schema)):
                yield again[0]
            return
        for statement in self._resolver.read(job.sql)[:1]:
            for session in self._sessions(table, job):
                for place, write in enumerate(self._resolver.resolve(statement, session, self._catalog(table))):
                    if isinstance(write, Write) and self._fits(write, table, job):
                        yield self._built(write, table, redact(statement.skeleton), session, place)

    def _catalog(self, table: Table) -> InputsCatalog:
        return InputsCatalog(self._store, {table.name.id: table.schema})

    def _sessions(self, table: Table, job: Job) -> list[Session]:
        names = [table.name, *(source.name for source in map(self._store.table, job.lineage.reads) if source)]
        built_in = self._resolver.options.default_catalog_name
        homes = [(BUILT_IN_CATALOG if name.catalog == built_in else name.catalog, name.database) for name in names]
        return [Session(catalog, database) for catalog, database in dict.fromkeys(homes) if catalog]

    def _fits(self, write: Write, table: Table, job: Job) -> bool:
        """dbt builds a model under a scratch name and renames it, so that target is as good as the table's own."""
        is_moved = write.kind in CREATING and self._lookup.is_scratch(write.target)
        if write.kind != job.kind or write.problems or (write.target != table.name and not is_moved):
            return False
        return tuple(sorted(name.id for name in write.reads)) == job.lineage.reads

    def _built(self, write: Write, table: Table, sql: str, session: Session, place: int) -> JobLineage:
        catalog = self._catalog(table)
        schemas = {name.id: schema for name in tables_used(write) if (schema := catalog.schema(name)) is not None}
        return self._builder.build(write, ResolutionInputs(sql, session, place, write.target.id, schemas, {}, {}))


def _outline(lineage: JobLineage) -> object:
    """Return all that format 1 knew of the edges but their formulas."""
    no_columns = frozenset[str]()
    return {key: one._replace(expression="", via_columns=no_columns) for key, one in lineage.edge_properties.items()}
