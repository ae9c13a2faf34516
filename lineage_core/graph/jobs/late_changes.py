"""Bringing a lineage of some earlier time up to the present, through the versions that its tables have had since."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from lineage_core.graph.jobs.edits import with_column_renamed, without_columns
from lineage_core.graph.state.history import table_versions
from lineage_core.graph.state.store import Store
from lineage_core.graph.traversal import one_by_one, reach
from lineage_core.model.job_lineage import ColumnRename, EdgeKey, JobLineage
from lineage_core.model.lineage import ROWS, UNKNOWN
from lineage_core.model.options import HOUR
from lineage_core.model.records import EventTime, Job, Table
from lineage_core.model.versions import DROPPED, Stamp, TableVersion

MAX_TABLES = 500
_SLIGHTLY_LATE = HOUR  # too short a time for a work table's reader to have come and retired unseen


def is_news(store: Store, table: Table, at: EventTime) -> bool:
    """Return whether a late event is certainly no replay of one that was applied in its time."""
    return at.logged and (at.time < table.first_defined or store.seen.covers(at.time))


def is_late(store: Store, at: EventTime) -> bool:
    """Return whether a newer event has been applied, to any table."""
    return at.logged and at.time < store.seen.newest


def is_backfill(store: Store, at: EventTime) -> bool:
    """Return whether an event is later than the partitions of a live stream would make it."""
    return at.logged and at.time < store.seen.newest - _SLIGHTLY_LATE


def tables_reached(store: Store, keys: Iterable[str], step: Callable[[Table], Iterable[str]]) -> list[Table]:
    """Return the tables and those that any number of steps lead to, nearest first and up to a limit."""
    neighbours = one_by_one(lambda key: sorted(step(table)) if (table := store.table(key)) else ())
    return list(filter(None, map(store.table, reach(sorted(keys), neighbours, limit=MAX_TABLES).depths)))


def heirs_of(store: Store, key: str) -> list[Table]:
    """Return the table, and then those that a RENAME or SWAP has moved its rows to."""
    return tables_reached(store, [key], lambda table: table.heirs)


def views_above(store: Store, table: Table) -> list[Table]:
    """Return the table and, if it is a view, the views that read it through any others."""

    def views_on(below: Table) -> list[str]:
        readers = map(store.table, store.downstream(below.key) if below.kind == "view" else ())
        return [reader.key for reader in readers if reader and reader.kind == "view"]

    return tables_reached(store, [table.key], views_on)


def has_moved(job: Job, table: Table) -> bool:
    """Return whether a RENAME or SWAP brought the job to the table."""
    return named_target(job) not in (None, table.key)


def named_target(job: Job) -> str | None:
    """Return the table that the job's SQL writes, if that is known."""
    return job.lineage.statements[-1].target if job.lineage.statements else None


def arrival(job: Job) -> int:
    """Return when the job last ran, or was moved to its table if that was later."""
    return max(job.rank, job.began.time if job.began else 0)


def certain_edges(lineage: JobLineage) -> set[EdgeKey]:
    return {key for key, properties in lineage.edge_properties.items() if not properties.guessed}


def brought_forward(store: Store, lineage: JobLineage, target: str, time: int, but: Iterable[str] = ()) -> JobLineage:
    """Return the lineage without the columns known to have left its tables since `time`, and with their new names.

    The tables in `but` are skipped, and so are the views that a view follows.
    """
    own = lineage.definition.dataflow.tables if lineage.definition else ()
    for table in filter(None, map(store.table, sorted({*lineage.dataflow.tables, *own, target}.difference(but)))):
        if lineage.definition is None or table.kind != "view":
            lineage = _through_versions(lineage, table.key, target, versions_after(store, table, time))
    return lineage


def taken_back(store: Store, lineage: JobLineage, table: Table, target: str, time: int) -> JobLineage:
    """Return the lineage with the names that the table's columns had at `time`."""
    for version in reversed(versions_after(store, table, time)):
        for old, new in reversed(version.began.columns):
            if new is not None:
                lineage = with_column_renamed(lineage, ColumnRename(table.key, new, old), target)
    return lineage


def view_between(store: Store, lineage: JobLineage, start: int, end: int) -> JobLineage:
    """Return a view's own lineage at `end`, after what has happened to its sources' columns since `start`."""
    for table in filter(None, map(store.table, sorted(lineage.dataflow.tables))):
        if table.kind != "view":
            versions = [one for one in versions_after(store, table, start) if one.began.time <= end]
            lineage = _through_versions(replace(lineage, definition=lineage), table.key, "", versions)
    return replace(lineage, definition=None)


def versions_after(store: Store, table: Table, time: int) -> list[TableVersion]:
    """Return the definitions that the table has been given since `time`, with an unknown one for any not kept."""
    if not table.has_changed_since(time):
        return []
    versions = table_versions(store, table.key)
    later = [version for version in versions if version.began.time > time and version.kind != DROPPED]
    if not versions or versions[0].began.time > max(time, table.first_defined):
        return [TableVersion(Stamp(), table.kind), *later]  # those in between were pruned, or never kept
    return later


def _through_versions(lineage: JobLineage, key: str, target: str, versions: Sequence[TableVersion]) -> JobLineage:
    """A view regains a column that comes back, so only the columns that its source has in the end count for it."""
    absent, dropped = set[str](), set[str]()
    for version in versions:
        changes = dict(version.began.columns)
        dropped = {old for old, new in changes.items() if new is None}
        if lineage.definition is None:  # a column that had one of the new names must have left before
            lineage = _without(lineage, key, target, dropped | set(filter(None, changes.values())) - changes.keys())
        for old, new in changes.items():
            lineage = with_column_renamed(lineage, ColumnRename(key, old, new), target) if new else lineage
        if version.is_certain:
            absent = _columns_of(lineage, key, target).difference(column.name for column in version.schema or ())
            dropped = set()
        elif version.began.verb != "alter":
            absent = set()
        if lineage.definition is None:
            lineage, absent, dropped = _without(lineage, key, target, absent), set(), set()
    return _without(lineage, key, target, absent | dropped)


def outlast(columns: set[str], versions: Sequence[TableVersion]) -> bool:
    """Return whether each of a table's last versions is known to have kept these columns, as they are named now."""
    for version in reversed(versions):
        changes = dict(version.began.columns)
        if version.is_certain:
            has_all = columns <= {column.name for column in version.schema or ()}
        else:
            has_all = version.began.verb == "alter"
        if not has_all or not columns.isdisjoint(changes.keys() - changes.values()):
            return False
        earlier_names = {new: old for old, new in changes.items()}
        columns = {earlier_names.get(name, name) for name in columns}
    return True


def _columns_of(lineage: JobLineage, key: str, target: str) -> set[str]:
    flow = lineage.dataflow
    read = {column for group in (flow.influences, *flow.columns.values()) for table, column in group if table == key}
    own = _columns_of(lineage.definition, key, target) if lineage.definition else ()
    return read.union(own, flow.columns if key == target else ()) - {ROWS, UNKNOWN}


def _without(lineage: JobLineage, key: str, target: str, columns: set[str]) -> JobLineage:
    if columns and lineage.definition is not None:
        lineage = replace(lineage, definition=_without(lineage.definition, key, target, columns))
    return without_columns(lineage, {key: columns}, columns if key == target else ())
