"""A table or column held bad data for a time: what took it in, who saw it, and what to run again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from typing_extensions import TypedDict

from consumer.query.answers import Audience, Caveat, JobSummary, ReaderSummary
from consumer.query.caveats import job_caveats, left_out, log_caveats, named, query_caveats, spelt, watch_caveats
from consumer.query.lookup import find_start
from consumer.query.owners import Owners
from consumer.query.past import Past, history_unknown, origin_of
from consumer.query.session import ReadQuery
from consumer.query.summaries import job_summary, optional_time, reader_summary
from consumer.text import short_name
from lineage_core.graph.past.bad_data import BadData, Intake, follow, runs_unseen
from lineage_core.graph.past.renames import names_during
from lineage_core.graph.past.repair import Repair, repairs
from lineage_core.graph.past.runs import forgotten_span
from lineage_core.graph.past.spans import NEVER
from lineage_core.graph.past.swaps import with_heirs
from lineage_core.graph.past.witnesses import witnesses
from lineage_core.graph.traversal import one_by_one, reach
from lineage_core.model.lineage import ROWS
from lineage_core.model.records import Job, Table
from lineage_core.model.states import is_step
from lineage_core.report.rows import Owned, grouped, iso_time

MAX_TABLES = 5000


class Rerun(Owned):
    table: str
    jobs: list[JobSummary]
    """The jobs to run, in order. One that writes another table fills a work table that the next reads.

    There is none if a SWAP brought rows that no known job wrote.
    """
    first_run: str
    last_run: str
    """The bounds of the runs that have kept it bad. If it `appends`, of those whose rows are still there."""
    appends: bool
    """The bad rows were added to the others, and must be deleted first."""
    columns: list[str] | None
    """The columns that are bad. Null if whole rows are."""


Healed = TypedDict("Healed", {"table": str, "from": str, "to": str, "dropped": bool})


class BadExport(Owned):
    id: str
    jobs: list[JobSummary]
    first_run: str
    last_run: str


class BadReader(ReaderSummary):
    tables: list[str]
    """The tables that it queried on a day when they were bad."""


_Period = TypedDict("_Period", {"from": str, "to": str | None})


class IncidentAnswer(_Period, Audience):
    source: str
    rerun: list[Rerun]
    """What is still bad, in an order that works."""
    healed: list[Healed]
    clean: list[str]
    exports: list[BadExport]
    readers: list[BadReader]
    caveats: list[Caveat]


def incident(read: ReadQuery, name: str, start: str, end: str | None) -> IncidentAnswer:
    """Follow the bad data. With no `end`, the table or column is still bad."""
    past = Past(read)
    first, last = past.period(start, end)
    source = find_start(read, name)
    names = [name for name, _, _ in names_during(past.store, source.table, first, NEVER)]
    tables, downstream, is_cut = _downstream(past, with_heirs(past.store, names), first)
    past.store.prefetch_versions(tables, of_jobs=True)
    bad = follow(past.store, origin_of(source, ROWS), first, NEVER if last is None else last + 1, tables)
    records = {key: table for key in tables if (table := past.store.table(key)) and table.kind != "view"}
    stored = {key: table for key, table in records.items() if table.kind != "location"}
    to_repair = repairs(past.store, bad, [key for key in stored if key in bad.intakes])
    still_bad = {repair.table for repair in to_repair}
    # A table that was renamed is listed under its new name, and one that lasts for a single run only passes rows on.
    healed = [
        _healed(table, bad.intakes[key])
        for key, table in stored.items()
        if key in bad.intakes and key not in still_bad and table.renamed_to not in bad.intakes and not is_step(table)
    ]
    clean = (stored.keys() & downstream) - {*bad.columns, *names}
    caveats = [left_out(f"Only the nearest {MAX_TABLES:,} tables downstream were followed.")] if is_cut else []
    answer: IncidentAnswer = {
        "source": source.id,
        "from": iso_time(first),
        "to": optional_time(last),
        "rerun": [_rerun(repair, past.now) for repair in to_repair],
        "healed": sorted(healed, key=lambda row: (row["from"], row["table"])),
        "clean": sorted(key for key in clean if stored[key].dropped_at is None),
        "exports": [
            {"id": key, "jobs": _jobs((key, one.job) for one in intakes if one.job), **_bounds(intakes, past.now)}
            for key in sorted(records.keys() - stored.keys())
            if (intakes := bad.intakes.get(key))
        ],
        "readers": _readers(past, bad),
        "notify": [],
        "caveats": caveats + _caveats(past, bad, source.table, tables, first),
    }
    return {**answer, **_audience(read, answer, bad, source.table)}


def _audience(read: ReadQuery, answer: IncidentAnswer, bad: BadData, source: str) -> Audience:
    """Gather the owners of all that showed the bad data, views and tables that have healed included."""
    owners = Owners.of(read)
    owners.stored_jobs(read, [job for row in answer["rerun"] for job in row["jobs"]])
    owners.stored_jobs(read, [job for export in answer["exports"] for job in export["jobs"]])
    for row in answer["rerun"]:
        owners.table(row["table"], row)
    for export in answer["exports"]:
        owners.table(export["id"], export)
    for reader in answer["readers"]:
        owners.reader(reader)
    owners.expose(bad.columns)
    for table in bad.columns:
        owners.table(table, notify=table != source)
    return owners.audience()


def _downstream(past: Past, sources: list[str], since: int) -> tuple[list[str], set[str], bool]:
    """Return all that the bad data can have reached, those of them that lie downstream today, and if more were left."""
    rows = []

    def targets(level: list[str]) -> Iterator[tuple[str, str]]:
        rows.extend(found := past.led_to(level, since))
        return ((row["id"], row["target"]) for row in found)

    reached = reach(sources, targets, limit=MAX_TABLES)
    current = grouped((row for row in rows if row["is_current"]), "id")
    today = reach(sources, one_by_one(lambda key: [row["target"] for row in current[key]]))
    return list(reached.depths), set(today.depths), reached.is_cut


class _Bounds(Owned):
    first_run: str
    last_run: str


def _bounds(intakes: Sequence[Intake], now: int) -> _Bounds:
    first = min(one.start for one in intakes)
    last = min(max(one.run.latest for one in intakes), max(now, first))
    return {"first_run": iso_time(first), "last_run": iso_time(last)}


def _rerun(repair: Repair, now: int) -> Rerun:
    bounds = _bounds(repair.intakes, now)
    return {
        "table": repair.table,
        "jobs": _jobs(repair.jobs),
        "first_run": bounds["first_run"] if repair.appends else iso_time(repair.since),
        "last_run": bounds["last_run"],
        "appends": repair.appends,
        "columns": repair.columns,
    }


def _healed(table: Table, intakes: Sequence[Intake]) -> Healed:
    start, end = min(one.start for one in intakes), max(one.end for one in intakes)
    return {"table": table.key, "from": iso_time(start), "to": iso_time(end), "dropped": table.dropped_at is not None}


def _jobs(jobs: Iterable[tuple[str, Job]]) -> list[JobSummary]:
    return list({job.id: job_summary(job, target) for target, job in jobs}.values())


def _readers(past: Past, bad: BadData) -> list[BadReader]:
    readers = past.coverage.queries.readers_of(list(bad.columns))
    return [
        {**reader_summary(reader.key, max(link.last_seen for link in reader.links.values())), "tables": tables}
        for reader, tables in witnesses(past.store, bad, readers, past.now)
    ]


def _caveats(past: Past, bad: BadData, source: str, tables: Sequence[str], since: int) -> list[Caveat]:
    coverage, subject, spoilt = past.coverage, short_name(source), sorted(bad.columns)
    caveats = past.caveats(since, f"what took in data from {subject} before then may be missing")
    if since > past.now:
        caveats.append(
            history_unknown(f"The graph's newest event is from {spelt(past.now)}, before the bad data came.")
        )
    caveats += _rough_times(bad.intakes)
    caveats += log_caveats(coverage, tables, subject, since) + job_caveats(coverage, spoilt, "reads")
    return caveats + watch_caveats(coverage, subject, since) + query_caveats(coverage, spoilt, since)


def _rough_times(intakes: Mapping[str, Sequence[Intake]]) -> Iterator[Caveat]:
    unseen, forgotten = [], []
    for key, found in sorted(intakes.items()):
        earliest = {one.job.id: (one.job, one.start) for one in reversed(found) if one.job}.values()
        if any(runs_unseen(job) for job, _ in earliest):
            unseen.append(key)
        elif any((span := forgotten_span(job)) and start <= span[1] for job, start in earliest) or any(
            one.job is None and one.run.earliest < one.run.latest for one in found
        ):
            forgotten.append(key)
    for keys, reason in ((unseen, "does not show when"), (forgotten, "no longer tells at what times")):
        if keys:
            yield history_unknown(f"The graph {reason} jobs wrote {named(keys)}, so they are counted in.")
