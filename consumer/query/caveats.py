"""Why an answer may be incomplete. Each cause is one entry, which names its tables and says how to clear it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from consumer.query.answers import Caveat
from consumer.query.coverage import Coverage, IncompleteJob, Role
from consumer.runtime.clock import wall_time
from consumer.text import counted, short_name, short_time, spoken
from lineage_core.graph.handlers import unreadable
from lineage_core.graph.jobs import late_notes
from lineage_core.graph.readers.records import USERS_EXCLUDED
from lineage_core.model.markers import ANY_TABLE
from lineage_core.model.problems import Code
from lineage_core.model.states import ACTIVE_WITHIN
from lineage_core.report.rows import iso_time

MAX_NAMES = 20
"""The most tables that one caveat names. It counts the rest."""
_LAG_ALLOWED = 120_000
_SCHEMA_CODES = (Code.UNKNOWN_SCHEMA, Code.UNKNOWN_COLUMN, Code.AMBIGUOUS_COLUMN, Code.COLUMN_COUNT_MISMATCH)
_REMEDIES: dict[str, str] = {
    Code.SQL_WITHHELD: "Let StarRocks log the SQL, and `ingest` or `sync` what was missed.",
    Code.TRUNCATED: "Let the log keep whole statements, then `ingest` the missing ones.",
    **dict.fromkeys(_SCHEMA_CODES, "A schema is missing or out of date: run `sync`, or `ingest` the DDL."),
}
_RETRY = "Mend the input or report the SQL; `retry` or another `ingest` then clears it."


def left_out(message: str) -> Caveat:
    """The answer reached a limit of its own."""
    return {"code": "left_out", "message": message}


def named(tables: Iterable[str], most: int = 3) -> str:
    """Name the first few of the tables, and count the rest."""
    tables = list(tables)
    more = f" and {counted(len(tables) - most, 'other table')}" if len(tables) > most else ""
    return ", ".join(map(short_name, tables[:most])) + more


def all_named(tables: Iterable[str]) -> str:
    """Name the tables that a caveat is about."""
    return named(sorted(set(tables)), MAX_NAMES)


def spelt(time: int) -> str:
    return short_time(iso_time(time))


def log_caveats(coverage: Coverage, tables: Collection[str] | None, subject: str, since: int = 0) -> list[Caveat]:
    """Report the statements that ran and are not in the graph. With no `tables`, those on any table."""
    caveats = _unreadable(coverage, tables, subject, since) + _late(coverage, tables)
    if (lost := coverage.lost_at()) is not None and lost >= since:
        message = (
            f"Records were lost unread before {spelt(lost)}, so statements or queries on {subject} may be missing."
        )
        caveats.append({"code": "lost_offsets", "message": message})
    caveats += _unfinished(coverage, subject)
    now = wall_time()
    for consumer in coverage.consumers():
        if now - consumer.checked_at > _LAG_ALLOWED:
            state = f"has not been heard from for {spoken(now - consumer.checked_at)}"
        elif consumer.checked_at - (consumer.caught_up_at or 0) > _LAG_ALLOWED and consumer.records_behind:
            state = f"is {counted(consumer.records_behind, 'record')} behind"
        else:
            continue
        message = f"The consumer of {consumer.topic} {state}, so the newest statements on {subject} may be missing."
        caveats.append({"code": "consumer_lag", "message": message})
    return caveats


def job_caveats(
    coverage: Coverage,
    tables: Sequence[str],
    *roles: Role,
    of_columns: bool = True,
    will_run: Callable[[IncompleteJob], bool] | None = None,
) -> list[Caveat]:
    """Report the jobs that are in the graph only in part: the current ones, or those that `will_run` picks.

    Unknown uses matter only to an answer `of_columns`.
    """
    by_cause = defaultdict(list)
    for job in (job for role in roles for job in coverage.incomplete_jobs(tables, role)):
        if (job.code or of_columns) and (will_run(job) if will_run else not job.is_retired):
            by_cause[job.code].append(job)
    caveats: list[Caveat] = []
    for code, jobs in sorted(by_cause.items()):
        count, first = len({job.id for job in jobs}), min(jobs)
        verbs = " or ".join(role if count == 1 else role.removesuffix("s") for role in roles)
        subject = f"{counted(count, 'job')} that {verbs} {all_named(job.table for job in jobs)}"
        if code:
            which = f"{'It' if count == 1 else 'One'} writes {short_name(first.target)}"
            message = f"{subject} could not be fully resolved. {which}: {_shortened(first.problem)}."
            caveats.append({"code": "unresolved_job", "message": f"{message} {_remedy(code)}"})
        else:
            message = f"{subject} last ran before an upgrade, so some columns may be missing until the next run."
            caveats.append({"code": "uses_unknown", "message": message})
    return caveats


def watch_caveats(coverage: Coverage, subject: str, since: int | None = None) -> list[Caveat]:
    """Whether queries were watched up to the graph's newest event, and without a gap `since`."""
    periods = coverage.queries.watched() if coverage.queries else []
    if not periods:
        message = f"Queries are not tracked, so who reads {subject} is not known. See LINEAGE_TRACK_QUERIES."
        return [{"code": "queries_not_tracked", "message": message}]
    start, end = max(periods, key=lambda period: period[1])
    if (coverage.newest_time() or 0) - end > _LAG_ALLOWED:
        extent = f"only until {spelt(end)}"
    elif since is not None and start > since:
        extent = f"without a gap only since {spelt(start)}, which is about {spoken(end - start)}"
    else:
        return []
    message = f"Queries were watched {extent}, so a reader of {subject} may be missing."
    return [{"code": "queries_not_watched", "message": message}]


def query_caveats(coverage: Coverage, tables: Collection[str], since: int = 0) -> list[Caveat]:
    """Report the queries that were left out, or were seen and could not be read or resolved."""
    notes = coverage.queries.notes_on([*tables, ANY_TABLE]) if coverage.queries and tables else []
    notes = sorted((note for note in notes if note.last_seen >= since), key=lambda note: note.last_seen)
    caveats: list[Caveat] = []
    subject = named(sorted(tables))
    for code in sorted({note.code for note in notes if note.table != ANY_TABLE}):
        alike = [note for note in notes if note.code == code and note.table != ANY_TABLE]
        message = (
            f"Queries of {all_named(note.table for note in alike)} could not be read or resolved, "
            f"the last at {spelt(alike[-1].last_seen)}: {code}: {_shortened(alike[-1].message)}."
        )
        remedy = _remedy(code) if code in _SCHEMA_CODES else "It clears when they have stopped for the period."
        caveats.append({"code": "unreadable_query", "message": f"{message} {remedy}"})
    if hidden := [note for note in notes if note.table == ANY_TABLE and note.code != USERS_EXCLUDED]:
        queries, last = counted(sum(note.queries for note in hidden), "query", "queries"), hidden[-1]
        message = f"{queries} showed no table and may have read {subject}, the last at {spelt(last.last_seen)}"
        caveats.append({"code": "unreadable_query", "message": f"{message}: {last.code}: {last.message}."})
    if any(note.code == USERS_EXCLUDED for note in notes):
        message = f"Some users were excluded or forgotten, so a reader of {subject} may be missing."
        caveats.append({"code": "queries_not_watched", "message": f"{message} See LINEAGE_EXCLUDE_USERS."})
    return caveats


def _unfinished(coverage: Coverage, subject: str) -> list[Caveat]:
    state = coverage.unfinished()
    if state.is_rebuilding:
        code, cause = "rebuilding", "A rebuild has not finished. If it was stopped, run `rebuild` again"
    elif state.needs is not None:
        code, cause = "rebuilding", "The graph was rebuilt, and `run` has not yet caught up with the topic"
    elif state.has_journal:
        code, cause = "unfinished_change", "A very large change is only partly written. Any writer finishes it"
    else:
        return []
    return [{"code": code, "message": f"{cause}. Until then, statements on {subject} may be missing."}]


def _unreadable(coverage: Coverage, tables: Collection[str] | None, subject: str, since: int) -> list[Caveat]:
    """A statement that shows no table bears on every answer, but only for a period: a job would be logged again."""
    wanted = None if tables is None else set(tables)
    by_cause = defaultdict(list)
    for marker in coverage.notes(unreadable.KEY_PREFIX, None if wanted is None else {*wanted, ANY_TABLE}):
        names = {name for name in marker.tables if name != ANY_TABLE and (wanted is None or name in wanted)}
        at = marker.data["at"]
        if names or not at or at >= (since or (coverage.newest_time() or 0) - ACTIVE_WITHIN):
            by_cause[not names, marker.data["code"]].append((marker.data, names))
    caveats: list[Caveat] = []
    for (is_hidden, code), notes in sorted(by_cause.items()):
        last = max((data for data, _ in notes), key=lambda data: (data["at"] or 0, data["message"]))
        origin = [last["user"] and f"by {last['user']}", last["place"] or (last["at"] and spelt(last["at"]))]
        which = ", ".join(filter(None, ["the newest" if len(notes) > 1 else "", *origin]))
        about = f"that may bear on {subject}" if is_hidden else f"naming {all_named(n for _, ns in notes for n in ns)}"
        message = (
            f"{counted(len(notes), 'statement')} {about} could not be read{f' ({which})' if which else ''}: "
            f"{code}: {last['message']}. {_remedy(code)}"
        )
        caveats.append({"code": "unreadable_statement", "message": message})
    return caveats


def _late(coverage: Coverage, tables: Collection[str] | None) -> list[Caveat]:
    now = coverage.newest_time() or 0
    notes = [note for note in coverage.notes(late_notes.KEY_PREFIX, tables) if (note.expires_at or 0) >= now]
    names = {name for note in notes for name in note.tables}
    if tables is not None:
        names.intersection_update(tables)
    message = (
        f"A statement on {all_named(names)} arrived out of order and was set aside, in whole or in part. "
        "This usually clears when its job next runs; `rebuild` applies the logs in order, and clears it now."
    )
    return [{"code": "late_statement", "message": message}] if names else []


def _remedy(code: str) -> str:
    return _REMEDIES.get(code, _RETRY)


def _shortened(problem: str | None) -> str:
    return " ".join(map(short_name, (problem or "").split(" ")))
