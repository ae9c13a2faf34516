"""Giving stored views, materialized views and CTAS the types and the order of columns that today's rules give them."""

from collections.abc import Iterator

from lineage_core.graph.impact.overlay import Overlay
from lineage_core.graph.jobs.recheck import Recheck
from lineage_core.graph.jobs.view_types import ViewTypes, with_types_of
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import in_order, one_by_one, reach
from lineage_core.model.effects import Write
from lineage_core.model.lineage import Schema
from lineage_core.model.records import CREATING, Job, Table
from lineage_core.resolution.resolver import Resolver
from lineage_core.resolution.types.stored import sort_key_first


class SchemaUpgrader:
    def __init__(self, store: Store, resolver: Resolver) -> None:
        self._store = store
        self._resolver = resolver
        self._recheck = Recheck(store, resolver)
        self._view_types = ViewTypes(store, self._recheck.definition)
        self._done: set[str] = set()

    def __call__(self, table: Table) -> None:
        """Upgrade the table's schema, after those of the tables that it was created from."""
        sources = one_by_one(self._sources)
        for key in in_order(sorted(reach([table.key], sources).depths.keys() - self._done), sources):
            self._done.add(key)
            if (one := self._store.table(key)) and one.schema and (job := self._creator(key)):
                one.schema = self._schema(one, one.schema, job)

    def _sources(self, key: str) -> Iterator[str]:
        job = None if key in self._done else self._creator(key)
        return iter(job.lineage.reads if job else ())

    def _creator(self, key: str) -> Job | None:
        jobs = [job for job in self._store.incoming(key).current_jobs() if job.kind in CREATING]
        return max(jobs, key=lambda job: job.rank, default=None)

    def _schema(self, table: Table, schema: Schema, job: Job) -> Schema:
        is_as_it_ran = all(
            _last_defined(one) <= job.rank for one in filter(None, map(self._store.table, job.lineage.reads))
        )
        if job.kind != "ctas":
            write = self._recheck.definition(table, job)
        else:  # its columns are those of the day it ran
            write = self._with_dropped_sources(table, job) if is_as_it_ran else None
        if write is None or write.schema is None:
            return schema
        if job.kind == "view":
            schema = self._view_types.current(table, schema)
        typed = with_types_of(schema, write.schema) if is_as_it_ran or job.kind != "view" else schema
        columns = {column.name: column for column in typed or ()}
        if columns.keys() != {column.name for column in write.schema}:
            return tuple(columns.values())
        if write.layout is not None and job.kind == "materialized_view" and write.layout.model != "rollup":
            # The stored types may be the catalog's, and tell more than the SQL does.
            in_query = (columns[name]._replace(unplaced=False) for name in write.dataflow.columns if name in columns)
            return sort_key_first(tuple(in_query), write.layout.sort)
        if not is_as_it_ran or (job.kind == "ctas" and table.defined_rank > job.rank):
            return tuple(columns.values())
        return tuple(columns[one.name]._replace(unplaced=one.unplaced) for one in write.schema)

    def _with_dropped_sources(self, table: Table, job: Job) -> Write | None:
        """Resolve a CTAS, with the last columns of any source that has been dropped since."""
        copy = Overlay(self._store)
        for source in filter(None, map(copy.table, job.lineage.reads)):
            source.absent_at = source.dropped_at
        return next(reversed(Recheck(copy, self._resolver).writes(table, job)), None)


def _last_defined(table: Table) -> int:
    """Return the rank of the statement that gave the table its columns, which a DROP does not change."""
    return table.before_drop.defined_rank if table.dropped_at and table.before_drop else table.defined_rank
