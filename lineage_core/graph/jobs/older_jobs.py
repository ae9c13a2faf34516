"""What a version that has only now come to light does to the jobs that ran before it."""

from collections.abc import Iterable
from dataclasses import replace

from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.late_changes import brought_forward, has_moved, taken_back, versions_after
from lineage_core.graph.jobs.late_notes import EARLIER_RUNS, LateNotes
from lineage_core.graph.state.store import Store
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.records import Job, Table


class OlderJobs:
    def __init__(self, store: Store, aggregator: EdgeAggregator, notes: LateNotes) -> None:
        self._store = store
        self._aggregator = aggregator
        self._notes = notes

    def take_through(self, table: Table, around: Iterable[Table], rank: int, *, is_new: bool) -> list[Table]:
        """Take the jobs that ran before `rank` through the table's versions since. Returns the views that changed.

        Unless the version that began at `rank` `is_new` to them, the jobs already have the names that it gave.
        """
        views, known_after = [], rank if is_new else rank - 1
        for target in around:
            changed = []
            for job in self._jobs(target, rank):
                if target is table and has_moved(job, table) and table.replaced_rank > rank:
                    continue  # it may have come later, with the table's present columns
                if job.lineage.definition is not None and table.defined_rank <= rank:
                    continue  # a view follows the present columns, and regains one that comes back
                others = {*job.lineage.reads, *job.lineage.dataflow.tables, target.key} - {table.key}
                then = taken_back(self._store, replace(job.lineage, inputs=None), table, target.key, known_after)
                lineage = brought_forward(self._store, then, target.key, rank - 1, but=others)
                is_open = table.dropped_at is not None or table.schema is None or table.guessed
                if is_open and lineage.definition != job.lineage.definition:
                    self._notes.add(target, job.signature, [table.key])  # the column may have come back
                if (lineage.dataflow, lineage.definition) != (job.lineage.dataflow, job.lineage.definition):
                    changed.append(job._replace(lineage=lineage))
            self._aggregator.record(target, changed, rank)
            if changed and target.kind == "view":
                views.append(target)
        return views

    def doubt_copies(self, readers: Iterable[Table], rank: int) -> None:
        """Note the tables that took their columns from a guessed version of a reader, which no repair reaches now."""
        for reader in readers:
            versions = self._store.past_versions(reader.key) if reader.has_changed_since(rank) else ()
            if not any(version.guessed and version.began.time > rank for version in versions):
                continue
            for copy in filter(None, map(self._store.table, sorted(self._store.downstream(reader.key)))):
                if copy.guessed and rank < copy.defined_rank and reader.has_changed_since(copy.defined_rank):
                    self._notes.add(copy, reads=[reader.key])

    def doubt_earlier_runs(self, table: Table, job: Job, repaired: JobLineage) -> None:
        """Note an append whose views changed between its runs, since a repair works out only the last run."""
        if job.replaces or job.first_seen >= job.rank:
            return
        passed = set(repaired.reads).union(*repaired.dataflow.tables.values())
        views = [one for one in map(self._store.table, sorted(passed)) if one and one.kind == "view"]
        changes = [one.began.time for view in views for one in versions_after(self._store, view, job.first_seen)]
        if any(job.first_seen < time <= job.rank for time in changes):
            self._notes.add(table, EARLIER_RUNS, [view.key for view in views], time=job.first_seen)

    def _jobs(self, target: Table, rank: int) -> list[Job]:
        return sorted(job for job in self._store.incoming(target.key).jobs.values() if 0 < job.rank < rank)
