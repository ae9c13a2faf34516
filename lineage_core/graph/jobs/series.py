"""Following tables that are made in each run: LIKE a template, or by a CTAS whose name holds the date."""

from collections.abc import Iterable

from lineage_core.graph.jobs.edges import EdgeAggregator
from lineage_core.graph.state.store import Store
from lineage_core.model.markers import Marker
from lineage_core.model.names import TableName
from lineage_core.model.needs import required_tables
from lineage_core.model.records import Job, Table
from lineage_core.model.series import DATED_PREFIX, LIKE_PREFIX, Series, has_date, series_key
from lineage_core.model.states import LONGEST_STEP, Period, is_recurring


def note_copy(store: Store, copy: Table, like: TableName, time: int) -> None:
    """Remember a logged CREATE TABLE … LIKE, which is no job but needs its template each time."""
    template, key = store.table(like.id), series_key(LIKE_PREFIX, copy.name, like.id)
    earlier = _series(store, key)
    if template is None or not template.is_node or (earlier is not None and earlier.at >= time):
        return
    fills_template = any(
        copy.key in required_tables(job.lineage, template.key)
        or (copy.scratch and any(stored.target != template.key for stored in job.lineage.statements))
        for job in store.incoming(template.key).current_jobs()
    )
    series = Series(copy.key, time, template=template.key, fills_template=fills_template)
    store.put_marker(series.after(earlier).to_marker(key))


def copies_like(store: Store, key: str) -> dict[str, int]:
    """Return when each table was last made LIKE this one. Of a dated series only the latest is known."""
    found = (Series.from_marker(marker) for marker in store.markers_on(key) if marker.key.startswith(LIKE_PREFIX))
    return {series.table: series.at for series in found}


def recurring_copies(markers: Iterable[Marker], period: Period) -> list[Series]:
    """Pick the CREATE TABLE … LIKE statements that are expected to run again."""
    found = (Series.from_marker(marker) for marker in markers if marker.key.startswith(LIKE_PREFIX))
    return [series for series in found if is_recurring(series.at, series.gap, period)]


def in_dated_series(store: Store, aggregator: EdgeAggregator, table: Table, job: Job) -> Job:
    """Return a new job with the rhythm of its series, if the table before it was made, used and dropped.

    The job of that table is then over, so the latest always stands for the series.
    """
    if job.kind != "ctas" or not job.logged or table.scratch or not has_date(table.name):
        return job
    key = series_key(DATED_PREFIX, table.name, job.user or "")
    earlier, series = _series(store, key), Series(table.key, job.last_seen, job=job.id)
    if earlier is not None and earlier.at >= series.at:
        return job
    last = store.table(earlier.table) if earlier else None
    if earlier and last and last.key != table.key and not last.moved and last.dropped_at is not None:
        if (old := store.incoming(last.key).job(earlier.job or "")) and old.runs == 1 and old.inherited_gap:
            aggregator.record(last, [old._replace(outlived_drop=False, inherited_gap=None)], series.at)
        if last.dropped_at - earlier.at < LONGEST_STEP:
            series = series.after(earlier)
            job = job._replace(outlived_drop=True, inherited_gap=series.gap)
    store.put_marker(series.to_marker(key))
    return job


def _series(store: Store, key: str) -> Series | None:
    marker = store.marker(key)
    return marker and Series.from_marker(marker)
