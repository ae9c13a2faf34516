"""Definitions that are older than a table's present one. They become past versions, and leave the present alone."""

from lineage_core.graph.handlers.versioning import usual_interval
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.late_changes import is_news
from lineage_core.graph.jobs.retirement import RetirementPolicy
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.state.history import CatalogAt, present_versions
from lineage_core.graph.state.store import Store
from lineage_core.model.records import STREAMS, EventTime, Table
from lineage_core.model.versions import DROPPED, Stamp, TableVersion, with_version


class LateDefinitions:
    def __init__(
        self, store: Store, aggregator: EdgeAggregator, propagator: SchemaPropagator, retirement: RetirementPolicy
    ) -> None:
        self._store = store
        self._aggregator = aggregator
        self._propagator = propagator
        self._retirement = retirement

    def existed(self, table: Table, at: EventTime) -> bool:
        """Return whether the name is known to have meant a table then."""
        version = CatalogAt(self._store, at.rank).version(table.key)
        return version is not None and version.kind != DROPPED

    def insert(self, table: Table, version: TableVersion, at: EventTime, *, empties: bool = True) -> None:
        """Take in a late definition or drop, and revise the jobs that ran before it or while it held."""
        if table.scratch or (at.logged and not is_news(self._store, table, at)):
            return
        if empties and at.logged:
            is_decided = at.rank < table.replaced_rank  # a newer replacement has brought or spared what is there
            jobs = self._retirement.replaced_jobs(table, at.rank, at.time, streams_too=True)
            self._aggregator.record(table, [job for job in jobs if job.kind in STREAMS or not is_decided], at.time)
        if not table.is_node:
            return
        present = present_versions(self._store, table)
        versions = [*self._store.past_versions(table.key), *present]
        place = sum(one.began.time <= at.rank for one in versions)
        if not at.logged and (place == len(versions) or version.kind == DROPPED):
            return  # a dump tells only of the time before the log
        earlier = with_version(versions[:place] if at.logged else [], version, usual_interval(self._store, table))
        later = versions[place:]
        if earlier == versions[:place]:
            return
        if place and present and versions[place - 1] is present[0] and present[0].kind != DROPPED:
            # A statement that only repeated the present definition has brought it back since.
            since = table.first_defined if at.rank < table.first_defined else table.defined_rank
            table.began = Stamp(since, logged=True)
            later = [versions[place - 1]._replace(began=table.began), *later]
        past = [*earlier, *later[: max(0, len(later) - len(present))]]
        self._store.put_past_versions(table.key, past)
        table.reshaped_rank = max(table.reshaped_rank, later[0].began.time if later else table.defined_rank)
        self._propagator.revise_past(table, at)
