"""A `CREATE … IF NOT EXISTS` of an unknown table is only a guess, since the table may have been there already.

An earlier definition overrules it. If that table then turns out to have been dropped in time, the guess stands again.
"""

from lineage_core.graph.handlers.versioning import Versioning
from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.schema_changes import SchemaPropagator
from lineage_core.graph.state.history import last_definition
from lineage_core.graph.state.store import Store
from lineage_core.model.records import EventTime, Overruled, Table
from lineage_core.model.runs import RunStats
from lineage_core.model.versions import DROPPED


class Guesses:
    def __init__(
        self, store: Store, aggregator: EdgeAggregator, propagator: SchemaPropagator, versioning: Versioning
    ) -> None:
        self._store = store
        self._aggregator = aggregator
        self._propagator = propagator
        self._versioning = versioning

    def overrule(self, table: Table, at: EventTime) -> None:
        """Before an earlier definition is applied, take back the guess that the table still rests on."""
        rank = table.guess_rank
        if not at.rank < rank == table.defined_rank or table.dropped_at is not None:
            return
        if any(one.kind == DROPPED and one.began.time > at.rank for one in self._store.past_versions(table.key)):
            return  # the name was free again by then
        jobs = [job for job in self._store.incoming(table.key).current_jobs() if job.first_seen == job.rank == rank]
        table.overruled = Overruled(last_definition(self._store, table), jobs[0] if jobs else None)
        never_ran = [job.retired(rank)._replace(logged=False, stats=RunStats()) for job in jobs[:1]]
        self._aggregator.record(table, never_ran, rank, correction=True)
        times = [version.began.time for version in self._store.past_versions(table.key)] or [0]
        table.first_defined, table.defined_rank, table.reshaped_rank = times[0], times[-1], times[-1]
        if table.replaced_rank == rank and not table.has_late_note:  # what was set aside may have replaced it too
            table.replaced_rank = times[-1]
        if table.written_rank == rank:
            table.written_rank, table.written_at = 0, None
        table.began, table.guess_rank, table.guessed, table.created = None, 0, False, False
        self._propagator.set_schema(table, None, EventTime(0))
        table.reshaped_rank = times[-1]
        self._propagator.revise_past(table, at)

    def restore(self, table: Table, at: EventTime) -> None:
        """Before the table is dropped or renamed, bring back a later guess, which then did make it."""
        if table.overruled is None or not table.defined_rank <= at.rank < table.overruled.version.began.time:
            return
        (version, job), table.overruled = table.overruled, None
        made, before = EventTime(version.began.time), self._versioning.before([table.key])
        self._propagator.define(table, version.kind, version.schema, made)
        table.layout, table.created, table.guessed, table.guess_rank = version.layout, True, True, made.rank
        older = [one.retired(at.time) for one in self._store.incoming(table.key).current_jobs() if one.rank <= at.rank]
        is_current = job is not None and table.replaced_rank < made.rank
        self._aggregator.record(table, [*older, job] if job and is_current else older, made.time)
        table.replaced_rank = max(table.replaced_rank, made.rank if job else 0)
        self._versioning.begin(table, before[table.key], version.began)
        self._propagator.revise_past(table, at)
