"""Resolving stored jobs again, so that a corrected rule reaches those that are never logged again."""

from collections.abc import Iterator
from dataclasses import replace

from lineage_core.graph.jobs.builder import JobLineageBuilder, defined_kind, tables_used
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.edits import with_source_renamed
from lineage_core.graph.jobs.recheck import Recheck
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import in_order, one_by_one, reach
from lineage_core.model.job_lineage import InlinedTable, JobLineage, ResolutionInputs
from lineage_core.model.lineage import Schema
from lineage_core.model.records import CREATING, VALUES, Job, Table
from lineage_core.resolution.resolver import Resolver


class JobCorrector:
    def __init__(self, store: Store, resolver: Resolver) -> None:
        self._store = store
        self._aggregator = EdgeAggregator(store)
        self._builder = JobLineageBuilder(store, TableLookup(store, resolver.options), self._aggregator, resolver)
        self._recheck = Recheck(store, resolver)
        self._done: set[str] = set()

    def __call__(self, table: Table) -> None:
        """Correct the table's current jobs, after those of the views that they look through."""
        views = one_by_one(self._views_read)
        for key in in_order(sorted(reach([table.key], views).depths.keys() - self._done), views):
            self._done.add(key)
            if (one := self._store.table(key)) is not None:
                for job in sorted(self._store.incoming(key).current_jobs()):
                    if (lineage := self._corrected(one, job)) is not None and lineage != job.lineage:
                        self._aggregator.record(one, [job._replace(lineage=lineage)], job.first_seen, correction=True)

    def _views_read(self, key: str) -> Iterator[str]:
        jobs = () if key in self._done else self._store.incoming(key).current_jobs()
        tables = filter(None, (self._store.table(read) for job in jobs for read in job.lineage.reads))
        return (table.key for table in tables if table.kind == "view")

    def _corrected(self, table: Table, job: Job) -> JobLineage | None:
        """Return the job's lineage by today's rules, or None if today's tables cannot stand for those that it met."""
        old = job.lineage
        new = None if job.kind == VALUES else self._resolved(table, job)
        if new is None or new.reads != old.reads or not set(new.problems) <= set(old.problems):
            return None
        if self._met_todays_tables(table, job, new):
            return new
        is_same = old.inputs is None and new.edge_properties == old.edge_properties
        return replace(new, earlier_fillings=old.earlier_fillings) if is_same else None

    def _resolved(self, table: Table, job: Job) -> JobLineage | None:
        """Resolve its statements in turn, each looking through the scratch tables that those before it filled."""
        statements, writes = job.lineage.statements, self._recheck.writes(table, job)
        if not statements or len(writes) != len(statements):
            return None
        filled: dict[str, InlinedTable] = {}
        for stored, write in zip(statements, writes, strict=True):
            scratch = {key: filled.get(key, InlinedTable(schema, ())) for key, schema in stored.scratch_schemas.items()}
            known = {name.id: self._schema(name.id, scratch, table, job) for name in tables_used(write)}
            schemas = {key: schema for key, schema in known.items() if schema is not None}
            inputs = ResolutionInputs(stored.sql, stored.session, stored.place, stored.target, schemas, scratch, {})
            lineage = self._builder.build(write, inputs)
            before = InlinedTable(write.schema, ()) if defined_kind(write) else scratch.get(write.target.id)
            if before is not None:
                filled[write.target.id] = InlinedTable(before.schema, (*before.lineages, lineage))
        return replace(with_source_renamed(lineage, stored.target, table.key), statements=statements)

    def _schema(self, key: str, scratch: dict[str, InlinedTable], table: Table, job: Job) -> Schema | None:
        if key in scratch:
            return scratch[key].schema
        known = table if key == job.lineage.statements[-1].target else self._store.table(key)
        return None if known is None else known.schema

    def _met_todays_tables(self, table: Table, job: Job, new: JobLineage) -> bool:
        old = job.lineage
        if old.earlier_fillings or not old.flows or any(one.guessed for one in old.edge_properties.values()):
            return False  # its lineage rests on more than its SQL
        if not job.logged and new.uses != old.uses:
            return False  # scripts have no times, so only this shows that a later one changed a table
        if job.kind in CREATING:
            if table.gone_columns(job.rank):
                return False
        elif old.statements[-1].target != table.key or table.has_changed_since(job.rank):
            return False
        named = old.passed_tables | {use.table for use in old.uses}
        sources = filter(None, map(self._store.table, named - {table.key}))
        # A work table that was refilled from elsewhere may have been looked through, which its SQL does not show.
        return not any(
            one.dropped_at is not None or one.has_changed_since(job.rank) or one.refilled_rank > job.rank
            for one in sources
        )
