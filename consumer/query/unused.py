"""The tables, views and columns that no reader has needed for some time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from sys import intern

from consumer.query.answers import Audience, JobSummary, ReaderSummary, UnusedAnswer, UnusedColumn, UnusedTable
from consumer.query.caveats import left_out, log_caveats, query_caveats, watch_caveats
from consumer.query.costs import TableCosts, period_caveats
from consumer.query.coverage import StoredCoverage
from consumer.query.needs import Column, TableNeeds, needed_tables, needs_of, unneeded_columns
from consumer.query.owners import unused_audience
from consumer.query.session import ReadQuery, with_nulls
from consumer.query.summaries import dated, job_summary, optional_time
from consumer.query.unknowns import Unknowns
from consumer.query.uses import READER_SUMMARY
from consumer.query.workload import StoredWorkload
from consumer.store import recorded
from consumer.store.paging import pages
from consumer.store.sketches import JobSketch
from consumer.store.working_set import WorkingSet
from lineage_core.graph.handlers import unreadable
from lineage_core.graph.jobs.series import recurring_copies
from lineage_core.graph.state.history import name_today, table_versions
from lineage_core.graph.traversal import in_order, one_by_one
from lineage_core.model.names import column_id
from lineage_core.model.records import Table
from lineage_core.model.series import LIKE_PREFIX
from lineage_core.model.states import Period, came_with_its_rows
from lineage_core.model.versions import DROPPED, TableVersion, is_short_gap

_PAGE = 2000
_JOBS_LISTED = 50

_LAST_READER = f"""
    UNWIND $ids AS id MATCH (n:%s {{id: id}})
    RETURN id, COLLECT {{ MATCH (n)-[q:QUERIED_BY]->(r) RETURN r {{{READER_SUMMARY}}}
                          ORDER BY q.last_seen DESC LIMIT 1 }}[0] AS reader"""
_USERS = f"""
    UNWIND $ids AS id MATCH (c:Column {{id: id}})
    RETURN id, COLLECT {{ MATCH (c)-[:USED_BY|WAS_USED_BY]->(j)-[:WRITES|WROTE]->(t)
                          WHERE j.retired_at IS NULL OR j.expected_until.epochMillis > $now
                          RETURN [t.id, j.id] ORDER BY j.last_seen DESC, j.id LIMIT {_JOBS_LISTED} }} AS jobs"""


def unused(read: ReadQuery, age: int, *, columns: bool, limit: int, offset: int) -> UnusedAnswer:
    """Look at the last `age` milliseconds before the graph's newest event. `limit` and `offset` page both lists."""
    coverage = StoredCoverage(read)
    now = coverage.newest_time()
    period = Period(now or 0, age)
    unwatched = watch_caveats(coverage, "any table", period.since)
    answer: UnusedAnswer = {
        "total": TableCosts(read, [], period.since).total(),
        **dated(period.since, now),
        "watched": not unwatched,
        "tables": [],
        "columns": [],
        "table_count": 0,
        "column_count": 0,
        **Audience(notify=[]),
        "caveats": unwatched,
    }
    if unwatched:
        return answer

    survey = _Survey(read, period, with_columns=columns)
    tables, ids = survey.tables, list(survey.tables)
    whole = survey.read_elsewhere | _in_doubt(coverage, ids, period.since) | _templates(coverage, period)
    queried = {table for table, _ in _queried(coverage, survey.ever_queried, period, with_columns=False)}
    needed = needed_tables(tables, whole | queried)
    if new := set(_too_new(read, sorted(survey.recently_defined - needed), period.since)):
        whole |= new
        needed = needed_tables(tables, whole | queried)

    order, made_from_it = _leaves_first(tables, needed)
    order = [table for table in order if table not in survey.gone]
    costs = TableCosts(read, order, period.since)
    answer["table_count"], answer["total"] = len(order), costs.total()
    answer["tables"] = _described_tables(read, period, order[offset : offset + limit], made_from_it, survey.gone, costs)
    if columns:
        page = []
        named = _queried(coverage, sorted(queried), period, with_columns=True)
        added = _added_columns(read, sorted(survey.recently_changed & needed - whole), period.since)
        for table, names in unneeded_columns(tables, needed, whole, chain(named, added)):
            for name in () if table in survey.gone else names:
                if offset <= answer["column_count"] < offset + limit:
                    page.append((table, name))
                answer["column_count"] += 1
        answer["columns"] = _described_columns(read, period, page)

    answer["caveats"] += log_caveats(coverage, None, "any table", period.since)
    answer["caveats"] += query_caveats(coverage, ids, period.since)
    unknowns = Unknowns(WorkingSet(read.tx), coverage, period)
    answer["caveats"] += unknowns.undefined_names("nothing is surely unused")
    answer["caveats"] += period_caveats(age) if answer["total"]["seconds"] is not None else ()
    if max(answer["table_count"], answer["column_count"]) > offset + limit:
        answer["caveats"].append(left_out(f"There are more; the next page starts at offset {offset + limit}."))
    return {**answer, **unused_audience(read, answer)}


class _Survey:
    """What one pass over all the tables finds."""

    def __init__(self, read: ReadQuery, period: Period, *, with_columns: bool) -> None:
        self.tables: dict[str, TableNeeds] = {}
        self.gone: set[str] = set()
        self.read_elsewhere: set[str] = set()
        """Exported files, and tables in external catalogs, have readers that StarRocks' log does not show."""
        self.recently_defined: set[str] = set()
        self.recently_changed: set[str] = set()
        """Those of them that a logged statement defined or altered."""
        self.ever_queried: list[str] = []
        workload = StoredWorkload(read, period)
        for table in workload.scan(recorded.catalog_names(read.tx), with_columns=with_columns):
            key = intern(table.key)
            self.tables[key] = needs_of(table, workload.writers(key))
            if table.was_queried:
                self.ever_queried.append(key)
            if table.is_dropped and not workload.is_still_made(key):
                self.gone.add(key)
            elif not table.is_built_in:
                self.read_elsewhere.add(key)
            elif table.since is None or table.since > period.since:
                self.recently_defined.add(key)
                if table.since is not None:
                    self.recently_changed.add(key)


def _queried(coverage: StoredCoverage, tables: list[str], period: Period, *, with_columns: bool) -> Iterator[Column]:
    """Yield what readers need. A table itself comes with an empty name for its column."""
    for page in pages(tables, _PAGE):
        for key in coverage.queries.needed(page, period, with_columns=with_columns):
            yield key.table, key.column or ""


def _in_doubt(coverage: StoredCoverage, tables: list[str], since: int) -> set[str]:
    """Find the tables named by a statement or a query that could not be read or resolved."""
    statements = {table for statement in coverage.notes(unreadable.KEY_PREFIX, None) for table in statement.tables}
    notes = coverage.queries.notes_on(tables)
    return statements | {note.table for note in notes if note.last_seen >= since}


def _templates(coverage: StoredCoverage, period: Period) -> set[str]:
    """Find the tables that another is made LIKE in each run, unless that only serves to fill them."""
    copies = recurring_copies(coverage.notes(LIKE_PREFIX, None), period)
    return {series.template for series in copies if series.template and not series.fills_template}


def _too_new(read: ReadQuery, candidates: list[str], since: int) -> Iterator[str]:
    """Yield the tables that the log shows to have been created `since`, and so cannot have gone unread for as long.

    One that is made anew each night is not new, and neither is one of unknown age, as from a dump.
    """
    for key, table, versions in _with_versions(read, candidates):
        births = [
            after.began
            for before, after in pairwise(versions)
            if before.kind == DROPPED and not is_short_gap(before.began.time, after.began.time, None)
        ]
        birth = births[-1] if births else versions[0].began if versions else None
        if birth is not None and birth.time > since and birth.verb != "alter":
            # An older format kept these times, but not that a logged statement set them.
            times = (table.first_defined, table.reshaped_rank) if table is not None and table.created else ()
            if birth.logged or birth.time in times:
                yield key


def _added_columns(read: ReadQuery, tables: list[str], since: int) -> Iterator[Column]:
    """Yield the columns that the tables did not have at `since`, under any name."""
    for key, table, versions in _with_versions(read, tables):
        if table is not None and (known := [one for one in versions if one.schema]):
            then = next((one for one in reversed(known) if one.began.time <= since), known[0])
            had = {name for one in then.schema or () for name in (one.name, name_today(table, one.name))}
            yield from ((key, one.name) for one in table.schema or () if one.name not in had)


def _with_versions(read: ReadQuery, keys: list[str]) -> Iterator[tuple[str, Table | None, Sequence[TableVersion]]]:
    """Yield each key with its table and its versions, keeping only a page of them in memory."""
    for page in pages(keys, _PAGE):
        store = WorkingSet(read.tx)
        store.prefetch_versions(page)
        yield from ((key, store.table(key), table_versions(store, key)) for key in page)


def _leaves_first(tables: Mapping[str, TableNeeds], needed: Collection[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Order the unused tables so that they can be dropped, and give for each those that are made from it."""
    unneeded = [table for table in tables if table not in needed]
    made_from_it: dict[str, list[str]] = {table: [] for table in unneeded}
    for table in unneeded:
        for source in tables[table].made_from:
            if source in made_from_it:
                made_from_it[source].append(table)
    return in_order(unneeded, one_by_one(made_from_it.__getitem__)), made_from_it


def _described_tables(
    read: ReadQuery,
    period: Period,
    page: list[str],
    made_from_it: Mapping[str, list[str]],
    gone: Collection[str],
    costs: TableCosts,
) -> list[UnusedTable]:
    workload, readers = StoredWorkload(read, period), _last_readers(read, "Table", page)
    workload.load(page)
    return [
        {
            "id": table.key,
            "kind": table.kind,
            "written_at": optional_time(table.written_at),
            "last_reader": readers.get(table.key),
            "read_by": [other for other in made_from_it[table.key] if other not in gone],
            "jobs": _summaries(
                [one for one, _ in workload.writers(table.key) if not came_with_its_rows(one.job, table)]
            ),
            **costs.of(table.key),  # type: ignore[typeddict-item]  # mypy wants the optional `owners` here
        }
        for table in filter(None, map(workload.table, page))
    ]


def _described_columns(read: ReadQuery, period: Period, page: list[Column]) -> list[UnusedColumn]:
    ids = [column_id(*column) for column in page]
    readers, workload = _last_readers(read, "Column", ids), StoredWorkload(read, period)
    users = {row["id"]: row["jobs"] for row in read.each(_USERS, ids, now=period.now)}
    targets = {table for table, _ in page}.union(target for jobs in users.values() for target, _ in jobs)
    workload.load(targets)
    writers = {target: workload.active_writers(target) for target in targets}
    active = {one.job.id: one for jobs in writers.values() for one in jobs}

    def to_change(key: str, table: str) -> list[JobSketch]:
        naming = [active[job] for _, job in sorted(users.get(key, ())) if job in active]
        return [*(one for one in writers[table] if one.fills_by_position), *naming]

    return [
        {
            "id": key,
            "table": column[0],
            "last_reader": readers.get(key),
            "used_by": _summaries(to_change(key, column[0])),
        }
        for key, column in zip(ids, page, strict=True)
    ]


def _last_readers(read: ReadQuery, label: str, ids: Sequence[str]) -> dict[str, ReaderSummary]:
    return {row["id"]: with_nulls(row["reader"]) for row in read.each(_LAST_READER % label, ids) if row["reader"]}


def _summaries(jobs: Sequence[JobSketch]) -> list[JobSummary]:
    return [job_summary(one.job, one.target) for one in jobs[:_JOBS_LISTED]]
