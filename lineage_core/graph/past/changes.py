"""All that was changed about a table: by DDL, by a new definition of a view, and by edits to its jobs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from lineage_core.graph.jobs.spelling import sql_of
from lineage_core.graph.past.change import Change
from lineage_core.graph.past.clusters import Clusters
from lineage_core.graph.past.definitions import Definition, edits
from lineage_core.graph.past.successions import Past, Succession, successions
from lineage_core.graph.past.table_changes import is_first_sight, lasting_versions, table_changes
from lineage_core.graph.state.history import job_versions, table_versions
from lineage_core.graph.state.store import Store
from lineage_core.model.lineage import ROWS, UNKNOWN, Origin
from lineage_core.model.options import DAY
from lineage_core.model.records import VALUES, Job, Table
from lineage_core.model.states import is_step
from lineage_core.model.versions import JobVersion, Stamp, TableVersion, is_short_gap

_PAGE = 500
_WITHOUT_SQL = (VALUES, "stream_load")
_OF_VIEWS = ("view", "materialized_view")


class ChangeFinder:
    """Finds the changes from `since` on. Up to `known_since` versions may have been lost, so it finds none there."""

    def __init__(
        self, store: Store, clusters: Clusters, since: int, now: int, log_start: int, known_since: int
    ) -> None:
        self._store, self._clusters = store, clusters
        self._since, self._now = max(since, known_since + 1), now
        # A graph that has lost versions had a log before that, whose start says nothing any more.
        self._log_start = 0 if known_since else log_start

    def of(self, keys: Sequence[str]) -> list[Change]:
        """Return the changes to the tables, newest first."""
        found: dict[object, Change] = {}
        for start in range(0, len(keys), _PAGE):
            self._store.prefetch_versions(keys[start : start + _PAGE], of_jobs=True)
            for change in (one for key in keys[start : start + _PAGE] for one in self._of_table(key)):
                found[change.by.time, *change[1:]] = change  # both names tell of a rename
        return sorted(_once(found.values()), key=lambda one: (-one.by.time, one.table, one.column or "", one.kind))

    def _of_table(self, key: str) -> list[Change]:
        table = self._store.table(key)
        if table is None or not table.is_node:
            return []
        versions = lasting_versions(self._store, table, self._now)
        found = [
            *table_changes(self._store, self._clusters.resolver(table), table, versions, self._log_start),
            *self._of_views(table, versions),
            *self._of_jobs(table, versions),
        ]
        # The type of a view's or a CTAS's column follows from its formula, so that is the one change.
        edited = {(one.by.time, one.column) for one in found if one.kind == "formula"}
        return [
            one
            for one in found
            if one.by.time >= self._since and not (one.kind == "retyped" and (one.by.time, one.column) in edited)
        ]

    def _of_views(self, table: Table, versions: Sequence[TableVersion]) -> Iterator[Change]:
        for old, new in pairwise(versions):
            if old.definition and new.definition and new.began.logged and new.began.time >= self._since:
                newest = versions[-1].definition if versions[-1].signature == new.signature else None
                before, after = (
                    Definition(old.definition, old.began.time),
                    Definition(new.definition, new.began.time, newest),
                )
                yield from self._edits(table, before, after, new.began)

    def _edits(self, table: Table, old: Definition, new: Definition, by: Stamp) -> Iterator[Change]:
        return edits(self._store, self._clusters.resolver(table), table, old, new, by)

    def _of_jobs(self, table: Table, versions: Sequence[TableVersion]) -> Iterator[Change]:
        jobs = {job.id: job for job in self._store.all_jobs(table.key) if job.kind not in (*_WITHOUT_SQL, *_OF_VIEWS)}
        periods = job_versions(self._store, table.key)
        for event in successions(list(jobs.values()), periods, self._since, self._now):
            if not isinstance(event, Succession):
                first, step = (sql_of(self._clusters.resolver(table), one.lineage) for one in (event.first, event.step))
                yield Change(event.by, table.key, "rows", None, f"{first};\n{step}", first, job=event.step.job_id)
                continue
            new, old, build = event
            if new.began.time < self._since or _is_put_aside(table, new, old, jobs) or self._follows_ddl(table, new):
                continue
            found = self._between(table, old, new, jobs)
            if build is not None:
                # dbt builds an incremental model by CTAS at first and on a full refresh, without its usual filter.
                formulas = [one for one in self._between(table, build, new, jobs) if one.kind == "formula"]
                found = formulas + [one for one in found if one.kind == "rows"]
            elif old is None and self._is_added(jobs[new.job_id], new.began.time, versions):
                found = [Change(new.began, table.key, "job_added", after=new.sql)]
            target = new.lineage.statements[-1].target if new.lineage.statements else table.key
            yield from (one._replace(job=new.job_id, built_in=None if target == table.key else target) for one in found)

    def _between(self, table: Table, old: Past | None, new: JobVersion, jobs: Mapping[str, Job]) -> list[Change]:
        if old is None:
            return []
        before = Definition(old.version.lineage, old.last_run, jobs[old.version.job_id].lineage)
        after = Definition(new.lineage, new.began.time, jobs[new.job_id].lineage)
        return list(self._edits(table, before, after, new.began))

    def _follows_ddl(self, table: Table, version: JobVersion) -> bool:
        """Return whether the job's version began without a run, because one of its tables was altered."""
        keys = {table.key, *version.lineage.source_tables}
        stamps = (one.began for key in keys for one in table_versions(self._store, key))
        return any(stamp.verb == "alter" and stamp.time == version.began.time for stamp in stamps)

    def _is_added(self, job: Job, time: int, versions: Sequence[TableVersion]) -> bool:
        """Return False for a job that came with its table or by a RENAME, or that the log had had no chance to show."""
        arrivals = [*versions[:1], *(new for old, new in pairwise(versions) if old.kind != new.kind)]
        is_new_table = any(one.began.logged and 0 <= time - one.began.time < DAY for one in arrivals)
        return job.first_seen >= time and not is_new_table and not is_first_sight(time, [job], self._log_start)


def _once(changes: Collection[Change]) -> Iterator[Change]:
    """List an edit of a job that fills a staging table once, under the table that the rows are for.

    It shows again in the staging table, backwards too if a SWAP brings the old rows there, and in a backup.
    """
    first: dict[object, Change] = {}
    for one in sorted((one for one in changes if one.built_in), key=lambda one: one.by.time):
        first.setdefault((one.built_in, *one[2:6]), one)
    for one in changes:
        is_backwards = one.built_in is None and (one.table, one.kind, one.column, one.after, one.before) in first
        is_backup = first.get((one.built_in, *one[2:6]), one).table != one.table
        if one[1:6] not in first and not is_backwards and not is_backup:
            yield one


def _is_put_aside(table: Table, new: JobVersion, old: Past | None, jobs: Mapping[str, Job]) -> bool:
    """Return whether a SWAP or RENAME only brought another table's old rows here, on their way out."""
    job, statements = jobs[new.job_id], new.lineage.statements
    if is_step(table) and statements and statements[-1].target != table.key:
        return True
    if old is None or job.last_seen >= new.began.time:
        return False
    end = new.until or table.dropped_at
    is_older = job.first_seen < jobs[old.version.job_id].first_seen
    return is_older and end is not None and is_short_gap(new.began.time, end, None)


def bears_on(change: Change, scope: Collection[Origin]) -> bool:
    """Return whether the change touches one of the columns. UNKNOWN stands for all of a table's, ROWS for none."""
    tables = [change.table, change.after or ""] if change.kind == "renamed" else [change.table]
    names = [change.column, change.after] if change.kind == "column_renamed" else [change.column]
    return any(Origin(table, name or ROWS) in scope for table in tables for name in (*names, UNKNOWN))
