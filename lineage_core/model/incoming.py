"""The jobs that write one table, and the edges that sum them up."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from math import inf
from operator import attrgetter
from typing import Protocol, TypeVar

from lineage_core.model.job_lineage import EdgeKey, EdgeProperties
from lineage_core.model.record import Record
from lineage_core.model.records import Job

_Key = TypeVar("_Key")
_oldest_first = attrgetter("first_seen", "id")


class Edge(Record):
    properties: EdgeProperties
    jobs: tuple[str, ...]
    first_seen: int
    last_seen: int
    retired_at: int | None = None
    away: tuple[tuple[int, int], ...] = ()
    """The periods between `first_seen` and its last return in which it did not hold."""


class Archive(Protocol):
    """The history that a store has not loaded. Each call adds what it finds to the table's `IncomingLineage`."""

    def load_job(self, job_id: str) -> None: ...

    def load_edges(self, keys: Collection[EdgeKey] | None) -> None:
        """Load these retired edges, or with no keys all of them."""


class _JobIndex:
    """Look-ups among a table's current jobs, so that one run need not walk them all."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self.by_edge: defaultdict[EdgeKey, set[str]] = defaultdict(set)
        self.by_model: defaultdict[str, set[str]] = defaultdict(set)
        self.unrivalled: set[str] = set()
        # These two are bounds, which a job that leaves does not move.
        self.oldest_rivalry: float = inf
        self.newest_run = (0, 0)
        for job in jobs:
            self.replace(None, job)

    def replace(self, old: Job | None, new: Job | None) -> None:
        if old is None or new is None or old.lineage is not new.lineage:
            if old is not None:
                for key in old.lineage.edge_properties:
                    _discard(self.by_edge, key, old.id)
            if new is not None:
                for key in new.lineage.edge_properties:
                    self.by_edge[key].add(new.id)
        if old is not None:
            self.unrivalled.discard(old.id)
            if old.dbt_node is not None:
                _discard(self.by_model, old.dbt_node, old.id)
        if new is not None:
            if new.dbt_node is not None:
                self.by_model[new.dbt_node].add(new.id)
            if new.rivals_since is None:
                self.unrivalled.add(new.id)
            elif new.rivals_since < self.oldest_rivalry:
                self.oldest_rivalry = new.rivals_since
            if (order := run_order(new)) > self.newest_run:
                self.newest_run = order


@dataclass(slots=True)
class IncomingLineage:
    """History is kept apart and looked up by id, so that the cost of a write follows the present and not the past.

    Change it only through `EdgeAggregator`.
    """

    jobs: dict[str, Job] = field(default_factory=dict)
    """The current jobs, and those that RECOVER would bring back."""
    edges: dict[EdgeKey, Edge] = field(default_factory=dict)
    """The current edges."""
    retired_jobs: dict[str, Job] = field(default_factory=dict)
    retired_edges: dict[EdgeKey, Edge] = field(default_factory=dict)
    archive: Archive | None = field(default=None, compare=False)
    """None when all of the history is here."""
    _index: _JobIndex | None = field(default=None, compare=False, repr=False)

    def current_jobs(self) -> list[Job]:
        """Return the current jobs, oldest first, so that the order in which a store loaded them never shows."""
        jobs = [job for job in self.jobs.values() if job.retired_at is None]
        return sorted(jobs, key=_oldest_first) if len(jobs) > 1 else jobs

    def definitions(self) -> list[Job]:
        """Return a view's jobs, even while it is dropped."""
        return self.current_jobs() or self.recoverable_jobs()

    def recoverable_jobs(self) -> list[Job]:
        return sorted([job for job in self.jobs.values() if job.recoverable], key=_oldest_first)

    def job(self, job_id: str) -> Job | None:
        """Return the job with this id, current or retired."""
        if (job := self.jobs.get(job_id)) is not None:
            return job
        if self.archive is not None and job_id not in self.retired_jobs:
            self.archive.load_job(job_id)
        return self.retired_jobs.get(job_id)

    def find_edges(self, keys: Collection[EdgeKey]) -> dict[EdgeKey, Edge]:
        """Return those of the edges that are current or retired."""
        edges, retired = self.edges, self.retired_edges
        if self.archive is not None and (unknown := [key for key in keys if key not in edges and key not in retired]):
            self.archive.load_edges(unknown)
        return {key: edge for key in keys if (edge := edges.get(key) or retired.get(key))}

    def jobs_behind(self, key: EdgeKey) -> list[Job]:
        """The current jobs that are evidence for the edge, in no order."""
        return self.jobs_behind_each([key])[0][1]

    def jobs_behind_each(self, keys: Iterable[EdgeKey]) -> list[tuple[EdgeKey, list[Job]]]:
        if len(self.jobs) < 2:
            jobs = self.current_jobs()
            own = jobs[0].lineage.edge_properties if jobs else ()
            return [(key, jobs.copy() if key in own else []) for key in keys]
        by_edge, job_of = self._indexed().by_edge, self.jobs.__getitem__
        return [(key, list(map(job_of, by_edge.get(key, ())))) for key in keys]

    def jobs_of_model(self, dbt_node: str) -> list[Job]:
        """The current jobs with this dbt `node_id`."""
        if len(self.jobs) < 2:
            return [job for job in self.current_jobs() if job.dbt_node == dbt_node]
        return [self.jobs[job_id] for job_id in sorted(self._indexed().by_model.get(dbt_node, ()))]

    def jobs_to_age(self, cutoff: int) -> list[Job]:
        """The current jobs whose `rivals_since` is unset, or no later than `cutoff`."""
        if len(self.jobs) < 2:
            return [job for job in self.current_jobs() if job.rivals_since is None or job.rivals_since <= cutoff]
        index = self._indexed()
        ids = index.unrivalled
        if index.oldest_rivalry <= cutoff:
            times = {job.id: job.rivals_since for job in self.current_jobs() if job.rivals_since is not None}
            index.oldest_rivalry = min(times.values(), default=inf)
            ids = ids | {job_id for job_id, since in times.items() if since <= cutoff}
        return [self.jobs[job_id] for job_id in sorted(ids)]

    def ran_last(self, job: Job) -> bool:
        """Return True only if no current job has run after this one. False may be wrong."""
        return len(self.jobs) < 2 or run_order(job) >= self._indexed().newest_run

    def put_job(self, job: Job) -> None:
        if self._index is not None:
            self._index.replace(_if_current(self.jobs.get(job.id)), _if_current(job))
        if job.retired_at is None or job.recoverable:
            self.jobs[job.id] = job
            self.retired_jobs.pop(job.id, None)
        else:
            self.retired_jobs[job.id] = job
            self.jobs.pop(job.id, None)

    def delete_job(self, job_id: str) -> None:
        old = self.jobs.pop(job_id, None)
        self.retired_jobs.pop(job_id, None)
        if self._index is not None:
            self._index.replace(_if_current(old), None)

    def put_edge(self, key: EdgeKey, edge: Edge) -> None:
        if edge.retired_at is None:
            self.edges[key] = edge
            self.retired_edges.pop(key, None)
        else:
            self.retired_edges[key] = edge
            self.edges.pop(key, None)

    def delete_edge(self, key: EdgeKey) -> None:
        self.edges.pop(key, None)
        self.retired_edges.pop(key, None)

    def delete_edges_into(self, columns: Collection[str]) -> None:
        """Delete the edges into these columns, retired ones too."""
        if not columns:
            return
        if self.archive is not None:
            self.archive.load_edges(None)
        for key in [key for key in (*self.edges, *self.retired_edges) if key.target_column in columns]:
            self.delete_edge(key)

    def _indexed(self) -> _JobIndex:
        if self._index is None:
            self._index = _JobIndex(self.current_jobs())
        return self._index


def run_order(job: Job) -> tuple[int, int]:
    return job.last_seen if job.logged else 0, job.last_seen


def _if_current(job: Job | None) -> Job | None:
    return job if job is not None and job.retired_at is None else None


def _discard(index: dict[_Key, set[str]], key: _Key, job_id: str) -> None:
    ids = index[key]
    ids.discard(job_id)
    if not ids:
        del index[key]
