"""Marking the jobs that a change of schema breaks, and clearing the mark when what they need comes back."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.jobs.recheck import Recheck, is_gone
from lineage_core.graph.state.store import Store
from lineage_core.model.incoming import IncomingLineage
from lineage_core.model.job_lineage import StoredStatement
from lineage_core.model.lineage import Schema
from lineage_core.model.record import Record
from lineage_core.model.records import VALUES, EventTime, Job, Table
from lineage_core.model.states import has_given_way
from lineage_core.model.types import Type, parse_type
from lineage_core.syntax.mentions import may_take

_MAX_VISITS = 100  # StarRocks rejects views that read each other, but a log with gaps can seem to hold some
_PLAIN = ("insert", "ctas", "update", "delete", "view", "materialized_view")

ChangedColumns = frozenset[str] | None
"""The columns that a table has gained, lost or retyped. None when more than its columns has changed."""


class Outline(Record):
    """All that decides whether a statement that names a table can run."""

    is_dropped: bool = False
    is_broken_view: bool = False
    gone_columns: frozenset[str] = frozenset()
    columns: tuple[tuple[str, bool, Type], ...] | None = None
    """Each name, whether it is generated, and its type. None while the schema is unknown."""


class BreakDetector:
    """Call `outlines` before a change, and `settle` with its result afterwards."""

    def __init__(self, store: Store, aggregator: EdgeAggregator, recheck: Recheck) -> None:
        self._store = store
        self._aggregator = aggregator
        self._recheck = recheck

    def outlines(self, keys: Iterable[str]) -> dict[str, Outline]:
        return {key: outline(self._store, key) for key in keys}

    def settle(self, before: Mapping[str, Outline], at: EventTime) -> None:
        """Check the jobs around each table that has changed, and in turn those around each view that breaks or mends.

        A job that has run since the rank `at.rank` is left alone: it has shown that it survives the change.
        """
        waiting: deque[tuple[str, ChangedColumns]] = deque()
        for key, old in before.items():
            if (new := outline(self._store, key)) != old and _differs(old, new):
                waiting.append((key, difference(old, new)))
        followed: set[str] = set()
        visits: dict[str, int] = {}
        while waiting:
            key, columns = waiting.popleft()
            visits[key] = visits.get(key, 0) + 1
            if visits[key] > _MAX_VISITS:
                continue
            keys = [key, *sorted(self._store.downstream(key) - {key})]
            self._store.prefetch(keys, keys)
            for table in filter(None, map(self._store.table, keys)):
                has_turned = table.is_node and self._check(table, {key: columns}, at)
                if table.kind == "view" and (has_turned or self._may_be_retyped(table, key, columns, followed)):
                    waiting.append((table.key, None))

    def _may_be_retyped(self, view: Table, source: str, columns: ChangedColumns, followed: set[str]) -> bool:
        """Whether the view uses a changed column, and so may have passed on a new type. It is true once for a view."""
        uses = (use for job in self._store.incoming(view.key).current_jobs() for use in job.lineage.uses)
        if view.key in followed or not any(
            key == source and (columns is None or name in columns) for key, name in uses
        ):
            return False
        followed.add(view.key)
        return True

    def note_model_run(self, key: str, dbt_node: str, at: EventTime) -> None:
        """A run of a dbt model mends all its jobs: an incremental model's first build is one, and never runs again."""
        table = self._store.table(key)
        if table is not None and table.is_node:
            jobs = self._store.incoming(key).jobs_of_model(dbt_node)
            mended = [job for job in jobs if job.broken_at is not None and job.broken_at <= at.time]
            self._aggregator.record(
                table, [job._replace(broken_at=None, broken_reason=None) for job in mended], at.time
            )

    def _check(self, table: Table, changes: Mapping[str, ChangedColumns], at: EventTime) -> bool:
        """Check the table's jobs that may notice the change, and say whether any of them broke or mended."""
        incoming, revised, has_turned = self._store.incoming(table.key), [], False
        for job in incoming.current_jobs():
            is_broken = job.broken_at is not None
            if (job.rank > at.rank and not is_broken) or not may_notice(table, job, changes):
                continue
            reason = None if is_gone(table) else self._recheck.reason(table, job)
            if reason is not None and is_superseded(job, incoming):
                reason = None
            if reason != job.broken_reason:
                broken_at = None if reason is None else job.broken_at if is_broken else at.time
                revised.append(job._replace(broken_at=broken_at, broken_reason=reason))
                has_turned = has_turned or is_broken != (reason is not None)
        if revised:
            self._aggregator.record(table, revised, at.time)
        return has_turned


def outline(store: Store, key: str) -> Outline:
    table = store.table(key)
    if table is None or not table.is_node:
        return Outline()
    return Outline(
        is_gone(table),
        table.kind == "view" and any(job.broken_at is not None for job in store.incoming(key).current_jobs()),
        frozenset(table.gone_columns()),
        _columns(table.schema) if table.schema else None,
    )


@lru_cache(maxsize=1024)
def _columns(schema: Schema) -> tuple[tuple[str, bool, Type], ...]:
    return tuple((column.name, column.generated is not None, parse_type(column.type)) for column in schema)


def _differs(old: Outline, new: Outline) -> bool:
    """Merely learning a table's schema changes nothing in StarRocks."""
    return old != (new._replace(columns=None) if old.columns is None else new)


def is_superseded(job: Job, incoming: IncomingLineage) -> bool:
    """Whether a later job stands for the same dbt model or statement, and this one is kept only for its old rows."""
    others = [other for other in incoming.current_jobs() if other.rank > job.rank]
    if job.dbt_node:
        return _is_earlier_build(job, [other for other in others if other.dbt_node == job.dbt_node])
    last = () if job.kind == VALUES else job.lineage.statements[-1:]  # each user's INSERTs are a job of their own
    return any(_is_same(last, other.lineage.statements[-1:]) for other in others)


def _is_earlier_build(job: Job, later: Sequence[Job]) -> bool:
    """Whether the model has gone on without the job. Its hooks carry its name too, and run in turn with it.

    An incremental model's INSERT follows its first build for good, but outlasts a full refresh.
    """
    kinds = ("ctas", "view", "materialized_view", "insert") if job.kind in ("ctas", "view") else (job.kind,)
    builds = [other for other in later if other.kind in kinds]
    due = job.last_seen + 1.5 * (job.stats.gap(job.last_seen) or 0) if job.logged else 0
    return any(other.last_seen > due for other in builds) or has_given_way(job, builds)


def _is_same(ones: Sequence[StoredStatement], others: Sequence[StoredStatement]) -> bool:
    """A statement that reads a scratch table says too little: different jobs can share it."""
    return bool(ones) and ones == others and not ones[0].scratch_schemas


def difference(old: Outline, new: Outline) -> ChangedColumns:
    if old.columns is None or new.columns is None or old.is_dropped or new.is_dropped:
        return None
    if old.is_broken_view or new.is_broken_view:
        return None
    return frozenset(name for name, *_ in set(old.columns) ^ set(new.columns))


def may_notice(table: Table, job: Job, changes: Mapping[str, ChangedColumns]) -> bool:
    """Whether the changes can bear on a job that writes `table`. This spares resolving most readers of a busy table."""
    lineage = job.lineage
    if table.key in changes:
        return True
    named = {*lineage.reads, *(use.table for use in lineage.uses)}
    differences = [changes[key] for key in named if key in changes]
    if not differences:
        return False
    if None in differences or job.broken_at is not None or job.kind not in _PLAIN or not lineage.statements:
        return True
    columns = [name for names in differences for name in names or ()]
    return any(stored.target in changes or may_take(stored.sql, columns) for stored in lineage.statements)
