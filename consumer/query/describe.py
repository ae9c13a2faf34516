"""All that is known about one table or column."""

from collections import Counter
from collections.abc import Iterable
from typing import NotRequired, cast

from typing_extensions import TypedDict

from consumer.query.answers import Audience, Caveat, Costs, Dated
from consumer.query.caveats import left_out
from consumer.query.costs import TableCosts, period_caveats, runs_by_day
from consumer.query.coverage import StoredCoverage
from consumer.query.descriptions import Description, Descriptions, reading_row
from consumer.query.owners import Owners
from consumer.query.picture import reader_links, whole_tables, writers_of
from consumer.query.session import ReadQuery
from consumer.query.summaries import dated
from consumer.query.trace import trace
from consumer.query.uses import MAX_PER_NODE
from lineage_core.graph.readers.records import Link
from lineage_core.model.options import DAY
from lineage_core.model.runs import DAYS_KEPT
from lineage_core.report.rows import ColumnRow, Owned, iso_time


class DescribedColumn(ColumnRow):
    tags: NotRequired[list[str]]
    """Those that the annotations put on it. `spread` tells where their values have gone."""


class DescribedTable(Owned):
    id: str
    catalog: NotRequired[str | None]
    database: NotRequired[str | None]
    name: str
    kind: str
    dropped: bool
    comment: NotRequired[str | None]
    written_at: NotRequired[str]
    renamed_to: NotRequired[str]
    upstream: int
    downstream: int
    """How many edges it has on each side."""
    columns: list[DescribedColumn]


class DayCounts(TypedDict):
    day: str
    runs: int
    """Of the jobs that write the table."""
    queries: int


class DescribeAnswer(Description, Dated, Audience):
    """Its period is that of `cost`, `days` and the counts of `queried_by`."""

    id: str
    table: DescribedTable
    """The table itself, or that of the column."""
    column: DescribedColumn | None
    cost: Costs
    """Of writing the table."""
    days: list[DayCounts]
    """The days with a run or a query, oldest first, in UTC."""
    caveats: list[Caveat]


def describe(read: ReadQuery, name: str, age: int) -> DescribeAnswer:
    """Describe a table or column, with counts for the last `age` milliseconds. Raises UserError for an unknown name."""
    start, _, near, *_ = trace(read, name, depth=1)
    now = StoredCoverage(read).newest_time()
    since = max((now or 0) - age, 0)
    (table,) = whole_tables(read, [start.table], near["tables"])
    links = reader_links(read, "Column" if start.is_column else "Table", [start.id])
    graph = {
        **near,
        "jobs": writers_of(read, [start.table]),
        "queried_by": [reading_row(*link, since, now or 0) for link in links[:MAX_PER_NODE]],
    }
    description, owners = Descriptions(graph).of(start.id), Owners.of(read)
    owners.table(start.table)
    owners.stored_jobs(read, description["used_by"])
    for reader in description["queried_by"]:
        owners.reader(reader)
    # Only the neighbours were asked for, so nothing is missing beyond them.
    caveats = [one for one in near["caveats"] if one["code"] != "left_out" or "beyond --depth" not in one["message"]]
    if len(links) > MAX_PER_NODE:
        caveats.append(left_out(f"Of {len(links):,} readers, the latest {MAX_PER_NODE} are listed."))
    runs, queries = runs_by_day(read, start.table, since), _queries_by_day((link for *_, link in links), since)
    return {
        "id": start.id,
        "table": cast("DescribedTable", table),
        "column": next((column for column in table["columns"] if column["id"] == start.id), None),
        **description,
        **owners.audience(),
        **dated(since, now),
        "cost": TableCosts(read, [start.table], since).of(start.table),
        "days": [
            {"day": iso_time(day * DAY)[:10], "runs": runs[day], "queries": queries[day]}
            for day in sorted(runs + queries)[-DAYS_KEPT - 1 :]
        ],
        "caveats": [*caveats, *period_caveats(age)],
    }


def _queries_by_day(links: Iterable[Link], since: int) -> Counter[int]:
    counts = Counter[int]()
    for link in links:
        counts.update(dict(zip(range(link.last_seen // DAY, since // DAY - 1, -1), link.daily, strict=False)))
    return counts
