"""The jobs that write one table, and the edges that sum them up."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lineage_core.model.job_lineage import EdgeKey, EdgeProperties
from lineage_core.model.records import Job


class Edge(NamedTuple):
    properties: EdgeProperties
    jobs: tuple[str, ...]
    first_seen: int
    last_seen: int
    retired_at: int | None = None


@dataclass(slots=True)
class IncomingLineage:
    """The jobs that write one table and the edges into it, retired ones included."""

    jobs: dict[str, Job] = field(default_factory=dict)
    edges: dict[EdgeKey, Edge] = field(default_factory=dict)

    def current_jobs(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.retired_at is None]

    def definitions(self) -> list[Job]:
        """A view's jobs, even while it is dropped."""
        return self.current_jobs() or self.recoverable_jobs()

    def recoverable_jobs(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.recoverable]
