"""Tables and the states of their jobs, loaded from Neo4j a page at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from operator import attrgetter

from consumer.query.session import ReadQuery
from consumer.store import load, markers, sketches
from consumer.store.paging import pages
from consumer.store.sketches import JobSketch, TableSketch
from lineage_core.model.ids import stop_key
from lineage_core.model.records import Job, Table
from lineage_core.model.sqlmesh import model_view
from lineage_core.model.states import SHORTEST_STOP, Period, State, expected_until, is_made_anew, job_state

_PAGE = 1000


class StoredWorkload:
    """Implements `Workload` for the tables that have been loaded. Only `with_days` do jobs have their runs by day."""

    def __init__(self, read: ReadQuery, period: Period, *, with_days: bool = False) -> None:
        self._read = read
        self.period = period
        self._with_days = with_days
        self._tables: dict[str, Table | None] = {}
        self._jobs: dict[str, list[JobSketch]] = {}
        self._named: dict[str, list[Job]] = {}

    def load(self, keys: Collection[str]) -> None:
        unloaded = sorted({key for key in keys if key not in self._tables})
        for page in map(_with_model_views, pages(unloaded, _PAGE)):
            self._load_page(page, page, with_needs=False)

    def scan(self, catalogs: Collection[str], *, with_columns: bool) -> Iterator[TableSketch]:
        """Yield each table of the graph while its jobs are loaded, and keep none, so that any number fit in memory."""
        tx = self._read.tx
        with_retired = sketches.with_retired_writers(tx, self.period.now)
        last, page = sketches.tables(tx, "", _PAGE, catalogs, with_columns=with_columns)
        while last is not None:
            # Loading the tables' own records takes long, and few states depend on them.
            special = [table.key for table in page if table.is_dropped or table.key in with_retired]
            self._load_page(_with_model_views([table.key for table in page]), special, with_needs=with_columns)
            yield from page
            self._tables, self._jobs, self._named = {}, {}, {}
            last, page = sketches.tables(tx, last, _PAGE, catalogs, with_columns=with_columns)

    def writers(self, key: str) -> list[tuple[JobSketch, State]]:
        """Return the table's jobs that are current or will run again, each with its state."""
        states = ((one, job_state(one.job, key, self, self.period)) for one in self._jobs.get(key, ()))
        return [(one, state) for one, state in states if state is not None]

    def active_writers(self, key: str) -> list[JobSketch]:
        return [one for one, state in self.writers(key) if state is State.ACTIVE]

    def is_made_anew(self, key: str) -> bool:
        """Whether the table is dropped, but only absent between two runs of a job that makes it."""
        table = self.table(key)
        return table is not None and is_made_anew(table, self, self.period)

    def is_still_made(self, key: str) -> bool:
        """Whether the table is made anew, and its pipeline has not ended for good."""
        table = self.table(key)
        is_recent = table is not None and (table.dropped_at or 0) >= self.period.since
        return self.is_made_anew(key) and (is_recent or bool(self.active_writers(key)))

    def table(self, key: str) -> Table | None:
        return self._tables.get(key)

    def jobs_of(self, key: str) -> Sequence[Job]:
        return [one.job for one in self._jobs.get(key, ())]

    def jobs_named(self, name: str) -> Sequence[Job]:
        return self._named.get(name, ())

    def stopped_at(self, handle: str) -> int:
        return self._stops.get(stop_key(handle), 0)

    @cached_property
    def _stops(self) -> dict[str, int]:
        return {marker.key: marker.data["at"] for marker in markers.markers_starting(self._read.tx, stop_key(""))}

    def _load_page(self, keys: Sequence[str], in_full: Sequence[str], *, with_needs: bool) -> None:
        """Load the tables' jobs. Of the tables `in_full`, also load their records and their retired jobs."""
        tx, now = self._read.tx, self.period.now
        self._tables |= dict.fromkeys(keys) | load.tables(tx, in_full)
        found = sketches.writers(tx, keys, in_full, now, with_days=self._with_days, with_needs=with_needs)
        jobs = defaultdict(list)
        names, moved_into = set(), set()
        for one in sorted(found, key=attrgetter("job.id")):
            job = one.job
            if job.retired_at is None or (expected_until(job) or 0) > now:
                jobs[one.target].append(one)
                is_silent = now - job.last_seen >= SHORTEST_STOP
                if is_silent and job.name and job.name not in self._named:
                    names.add(job.name)
                if is_silent and job.began is not None and self.table(one.target) is None:
                    moved_into.add(one.target)
        self._tables |= load.tables(tx, moved_into)
        self._jobs |= jobs
        self._named |= {name: [] for name in names}
        for one in sketches.named(tx, names) if names else ():
            self._named.setdefault(one.job.name or "", []).append(one.job)


def _with_model_views(keys: list[str]) -> list[str]:
    return list({*keys, *filter(None, map(model_view, keys))})
