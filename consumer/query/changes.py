"""What changed, when and by whom."""

from typing_extensions import TypedDict

from consumer.query.answers import Caveat
from consumer.query.caveats import job_caveats, left_out, log_caveats, spelt
from consumer.query.lookup import find_start, require_tables
from consumer.query.past import Past, history_unknown, origin_of
from consumer.query.session import ReadQuery
from consumer.store.versions import tables_changed_since
from consumer.text import counted, short_name
from lineage_core.graph.past.change import Change, Kind
from lineage_core.graph.past.changes import ChangeFinder, bears_on
from lineage_core.graph.past.made_from import made_from, scope_of
from lineage_core.model.lineage import UNKNOWN
from lineage_core.model.names import column_id
from lineage_core.report.rows import iso_time

MAX_UPSTREAM = 20_000
"""Tables and columns."""


class ChangeRow(TypedDict):
    time: str
    """The time of the first statement that showed it."""
    user: str | None
    table: str
    column: str | None
    kind: Kind
    before: str | None
    after: str | None
    """The formula, type, name or SQL, as suits the kind."""
    values_only: bool
    """The two differ only in constants. Those that are not shown stay `?`, so the two can read the same."""
    job: str | None
    query_id: str | None


class ChangesAnswer(TypedDict):
    since: str
    as_of: str
    changes: list[ChangeRow]
    """Newest first."""
    change_count: int
    caveats: list[Caveat]


def changes(read: ReadQuery, name: str | None, since: str, *, upstream: bool, limit: int) -> ChangesAnswer:
    """List the changes to one table or column, with all that it is made from if asked, or else to every table."""
    past = Past(read)
    time, caveats = past.time(since), list[Caveat]()
    if name is None:
        require_tables(read)
        scope, tables, subject = None, sorted(tables_changed_since(read.tx, time)), "any table"
    else:
        start = find_start(read, name)
        scope, subject = scope_of(past.store, origin_of(start, UNKNOWN), time), short_name(start.table)
        if upstream:
            reached = made_from(past.store, origin_of(start, UNKNOWN), time, MAX_UPSTREAM)
            scope = set(reached.depths)
            if reached.is_cut:
                caveats.append(left_out(f"Only the nearest {MAX_UPSTREAM:,} tables and columns were looked at."))
        tables = sorted({origin.table for origin in scope})
    finder = ChangeFinder(past.store, past.clusters, time, past.now, past.log_start, past.known_since)
    found = [change for change in finder.of(tables) if scope is None or bears_on(change, scope)]
    if len(found) > limit:
        caveats.append(
            left_out(f"Left out {counted(len(found) - limit, 'older change')}; raise the limit to see them.")
        )
    caveats += past.caveats(time, f"earlier changes to {subject} are not shown", from_log_start=not past.log_start)
    if time > past.now > 0:
        caveats.append(history_unknown(f"The graph's newest event is from {spelt(past.now)}, before that time."))
    caveats += log_caveats(past.coverage, tables if name else None, subject, time)
    caveats += job_caveats(past.coverage, tables, "writes", of_columns=False) if name else []
    return {
        "since": iso_time(time),
        "as_of": iso_time(past.now),
        "changes": list(map(_row, found[:limit])),
        "change_count": len(found),
        "caveats": caveats,
    }


def _row(change: Change) -> ChangeRow:
    return {
        "time": iso_time(change.by.time),
        "user": change.by.user,
        "table": change.table,
        "column": change.column and column_id(change.table, change.column),
        "kind": change.kind,
        "before": change.before,
        "after": change.after,
        "values_only": change.values_only,
        "job": change.job,
        "query_id": change.by.query_id,
    }
