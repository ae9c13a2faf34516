"""Whether a change that a backfill makes to a job's edges is one that the logs in order make too."""

from collections.abc import Collection

from lineage_core.graph.jobs.corrections import column_names
from lineage_core.graph.jobs.late_changes import (
    certain_edges,
    has_moved,
    named_target,
    outlast,
    tables_reached,
    versions_after,
)
from lineage_core.graph.jobs.work_tables import may_be_shared
from lineage_core.graph.state.history import CatalogAt
from lineage_core.graph.state.store import Store
from lineage_core.model.job_lineage import EdgeKey, JobLineage
from lineage_core.model.records import CREATING, DEFINITIONS, STREAMS, EventTime, Job, Table
from lineage_core.model.versions import TableVersion


class Proofs:
    """The tests that a backfill's change must pass. Each may fail for a change that is right."""

    def __init__(self, store: Store, lifetime: int) -> None:
        self._store = store
        self._lifetime = lifetime
        """The time after which other writers of its table retire a job."""

    def proves_source(self, table: Table, job: Job, key: str) -> bool:
        """Return whether nothing since the job ran can have changed its edges from a source in a way not known."""
        return self._has_lasted(table, job, key) and (table.dropped_at is None or self._is_surely_needed(table.key))

    def may_stay(self, table: Table, job: Job, at: EventTime) -> bool:
        """Return whether the logs in order may still have a job that the backfill has retired."""
        if job.is_stopped or not job.logged:
            return False
        if job.recoverable and table.dropped_at is None:
            return True  # a reader that has gone since may have needed it when the table was made again
        remade = 0 if job.recoverable else max(table.defined_rank, table.replaced_rank, table.emptied_rank or 0)
        return max(job.rank, remade) > at.rank

    def disproves_edge(self, job: Job, first: JobLineage, key: EdgeKey) -> bool:
        """Return whether an edge that a job has lost came from a misread view, or from a misplaced or absent column."""
        source, column = self._store.table(key.source), key.source_column
        if source is None or source.kind == "view":
            return True
        kinds = {one and one.kind for one in map(self._store.table, first.dataflow.tables[key.source])}
        if kinds == {"view"} and not job.lineage.problems and not source.gone_columns(job.rank):
            return True
        versions = [
            CatalogAt(self._store, job.rank).version(source.key),
            *versions_after(self._store, source, job.rank),
        ]
        names = [{one.name for one in version.schema or ()} for version in versions if version and version.is_certain]
        return column is not None and (
            job.lineage.reads_column(source.key, column) or any(column not in each for each in names)
        )

    def _has_lasted(self, table: Table, job: Job, key: str) -> bool:
        source, passed = self._store.table(key), job.lineage.dataflow.tables.get(key, ())
        own = versions_after(self._store, table, job.rank)
        arrival = next((one.began.time for one in own if has_moved(job, table) and one.began.verb == "move"), job.rank)
        if source is None or self._may_have_ended(table, job, arrival) or not self._is_way_known(job, passed):
            return False
        if any(one.guessed and one.has_late_note for one in (source, table)):
            return False
        if source.kind == "view":
            return any(key in via for via in job.lineage.dataflow.tables.values())  # it is looked through
        if job.kind not in DEFINITIONS and may_be_shared(self._store, source, job.rank):
            return False
        return self._columns_have_lasted(table, job, source, [one for one in own if one.began.time > arrival])

    def _columns_have_lasted(self, table: Table, job: Job, source: Table, own: list[TableVersion]) -> bool:
        """Return whether the columns of the job's edges are known to be in each later version, `own` for its table.

        An edge leaves with its column, and a table edge with its last one.
        """
        passed = job.lineage.dataflow.tables.get(source.key, ())
        views = filter(None, map(CatalogAt(self._store, job.rank).version, passed))
        named_at = min([job.rank, *(view.began.time for view in views if view.began.logged)])
        later = versions_after(self._store, source, named_at)
        remade = any(view.defined_rank > job.rank for view in filter(None, map(self._store.table, passed)))
        if job.kind == "view" and remade and any(one.began.columns for one in later):
            return False  # a `*` in the view below has taken the new names, although its text is the same
        jobs = self._store.incoming(table.key).jobs.values()
        if any(one.began.columns for one in own) and any(table.key in one.lineage.value_sources for one in jobs):
            return False  # a column that was copied within its table has left its sources to the copy
        edges = [one for one in certain_edges(job.lineage) if one.source == source.key]
        read = {one.source_column for one in edges if one.source_column}
        written = {one.target_column for one in edges if one.target_column}
        return not (later or own) or (bool(read) and outlast(read, later) and outlast(written, own))

    def _may_have_ended(self, table: Table, job: Job, arrival: int) -> bool:
        """Return whether the logs in order may lack the job: as a guess, by its age, or as no rebuild spared it."""
        may_be_guess = job.kind in CREATING and job.rank <= table.if_not_exists_rank
        if table.has_late_note and (may_be_guess or has_moved(job, table)):
            return True
        if job.kind in DEFINITIONS:
            moves = [one for one in versions_after(self._store, table, job.rank) if one.began.verb == "move"]
            return job.kind in STREAMS and (bool(moves) or has_moved(job, table))  # a move may have taken it on
        replaced, others = (table.before_drop or table).replaced_rank, self._store.incoming(table.key).jobs.values()
        later = [one for one in others if one.rank > job.rank]
        is_spared = any(one.replaces or _is_swapped_copy(one, job, table) for one in later) or (
            replaced > arrival and (not has_moved(job, table) or any(one.rank <= replaced for one in later))
        )
        # A rival starts a job's ageing only if it moved data, which a late one may no longer show.
        rivals = [one.first_seen for one in later if one.lineage.reads and one.kind != "delete"]
        since = job.rank if table.has_late_note else max(job.rank, min(rivals, default=table.written_rank))
        is_outlived = table.written_rank - since >= self._lifetime
        return is_outlived or (is_spared and (table.has_late_note or not job.is_late))

    def _is_way_known(self, job: Job, passed: Collection[str]) -> bool:
        """Return whether the work tables that the job passes, and the views that a view follows, are as it saw them."""
        for table in filter(None, map(self._store.table, {*passed, *job.lineage.reads})):
            is_followed = job.kind == "view" if table.kind == "view" else table.key in passed
            # A view with a note may hold edges that are only kept, and a late reader takes those too.
            if table.has_late_note and (is_followed or (job.is_late and table.kind == "view")):
                return False
            if is_followed and not self._is_as_seen(table, job.rank):
                return False
        return True

    def _is_as_seen(self, table: Table, rank: int) -> bool:
        """Return whether a table is unchanged. A view need only keep its columns, since the views on it follow it."""
        then = CatalogAt(self._store, rank).version(table.key)
        later = versions_after(self._store, table, rank)
        if table.dropped_at is not None or then is None:
            return False
        return all(then.is_same(one) or _is_view_like(one, then) for one in later)

    def _is_surely_needed(self, key: str) -> bool:
        """Return whether proved edges lead from a dropped table to one that is still there."""
        return any(table.dropped_at is None for table in tables_reached(self._store, [key], self._sure_readers))

    def _sure_readers(self, source: Table) -> list[str]:
        readers = self._store.downstream(source.key) if source.dropped_at is not None else ()
        return [
            reader.key
            for reader in filter(None, map(self._store.table, readers))
            for job in self._store.incoming(reader.key).jobs_behind(EdgeKey(source.key))
            if not reader.has_late_note and self._has_lasted(reader, job, source.key)
        ]


def _is_view_like(one: TableVersion, other: TableVersion) -> bool:
    """Return whether both are views that are known to have the same columns."""
    are_known = one.is_certain and other.is_certain
    return one.kind == other.kind == "view" and are_known and column_names(one) == column_names(other)


def _is_swapped_copy(later: Job, job: Job, table: Table) -> bool:
    """Return whether a later job copied what the job wrote to another name, and moves have brought both here."""
    written = named_target(job)
    return has_moved(later, table) and written in later.lineage.passed_tables and written != named_target(later)
