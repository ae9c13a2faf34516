"""Whom an answer concerns: the owners of its tables, jobs and readers, and dbt's exposures."""

from collections.abc import Iterable, Mapping, Sequence

from consumer.annotations.matching import Annotations, split_owners
from consumer.query.answers import (
    Audience,
    Exposed,
    ImpactFindings,
    JobSummary,
    ReaderSummary,
    StatusAnswer,
    TraceAnswer,
    UnusedAnswer,
)
from consumer.query.session import ReadQuery
from consumer.store import annotations as stored
from lineage_core.report.rows import Owned

_COMMENTED = "UNWIND $ids AS id MATCH (j:Job {id: id}) WHERE j.owner IS NOT NULL RETURN id, j.owner AS owner"


class Owners:
    """Gives each entry of an answer its `owners`, if it has any, and gathers them all for `notify`."""

    def __init__(self, annotations: Annotations) -> None:
        self._annotations = annotations
        self._names: set[str] = set()
        self._tables: set[str] = set()

    @classmethod
    def of(cls, read: ReadQuery) -> "Owners":
        return cls(stored.load(read.tx))

    def table(self, key: str, entry: Owned | None = None, *, notify: bool = True) -> None:
        self._tables.update([key] if notify else ())
        self._mark(entry, self._annotations.owners_of(key), notify)

    def column(self, table: str, entry: Owned) -> None:
        """Mark a column with its table's owners. An exposure does not say which columns it uses."""
        self._mark(entry, self._annotations.owners_of(table), notify=True)

    def job(self, job: JobSummary, commented: str | None, *, notify: bool = True) -> None:
        self._tables.update(job["writes"] if notify else ())
        self._mark(job, self._annotations.owners_of_job(job["user"], commented, job["writes"]), notify)

    def stored_jobs(self, read: ReadQuery, jobs: Sequence[JobSummary]) -> None:
        commented = {row["id"]: row["owner"] for row in read.each(_COMMENTED, sorted({job["job"] for job in jobs}))}
        for job in jobs:
            self.job(job, commented.get(job["job"]), notify=not job.get("dormant"))

    def reader(self, reader: ReaderSummary, *, notify: bool = True) -> None:
        self._mark(reader, self._annotations.owners_of_account(reader["user"]), notify)

    def also(self, commented: str | None) -> None:
        self._names.update(split_owners(commented))

    def audience(self) -> Audience:
        """Return everyone met so far, with the exposures that depend on the tables met."""
        exposures: list[Exposed] = []
        for key in self._annotations.exposures_of(self._tables):
            one = self._annotations.rules.exposures[key]
            exposures.append({"id": key, "name": one.name, "type": one.type, "url": one.url, "owners": one.owners})
        notify = sorted(self._names.union(*(one["owners"] for one in exposures)))
        return {"notify": notify, "exposures": exposures} if exposures else {"notify": notify}

    def expose(self, tables: Iterable[str]) -> None:
        """Count in the exposures on these tables, though not the tables' own owners."""
        self._tables.update(tables)

    def _mark(self, entry: Owned | None, names: Iterable[str], notify: bool) -> None:
        listed = sorted(set(names))
        self._names.update(listed if notify else ())
        if listed and entry is not None:
            entry["owners"] = listed


def impact_audience(owners: Owners, found: ImpactFindings, commented: Mapping[str, str | None]) -> Audience:
    """`commented` has the owner that each job's comment gives, also for the jobs that write an affected table."""
    for job in (*found["breaks"], *found["ends"]):
        owners.job(job, commented.get(job["job"]))
    for table in (*found["affected"], *(hazard["table"] for hazard in found["hazards"])):
        owners.table(table)
    for name in commented.values():
        owners.also(name)
    for reader in found["readers"]:
        owners.reader(reader)
    return owners.audience()


def status_audience(read: ReadQuery, answer: StatusAnswer) -> Audience:
    owners, stale = Owners.of(read), [*answer["overdue"], *filter(None, [answer["table"]])]
    causes = [job for table in stale if table["cause"] and (job := table["cause"]["job"])]
    owners.stored_jobs(read, [*answer["broken"], *answer["failing"], *causes])
    for table in stale:
        owners.table(table["id"], table, notify=not table["dormant"] and bool(table["overdue"] or table["cause"]))
    return owners.audience()


def unused_audience(read: ReadQuery, answer: UnusedAnswer) -> Audience:
    owners = Owners.of(read)
    owners.stored_jobs(read, [job for table in answer["tables"] for job in table["jobs"]])
    for table in answer["tables"]:
        owners.table(table["id"], table)
    for column in answer["columns"]:
        owners.column(column["table"], column)
    return owners.audience()


def trace_audience(read: ReadQuery, answer: TraceAnswer) -> Audience:
    """Every table gets its owners, and those of the start and of what lies downstream are to be told."""
    owners = Owners.of(read)
    reached = {answer["trace"]["start"], *(one["id"] for one in answer["trace"].get("downstream", ()))}
    for table in answer["tables"]:
        is_reached = table["id"] in reached or any(column["id"] in reached for column in table["columns"])
        owners.table(table["id"], table, notify=is_reached and not table["dropped"])
    owners.stored_jobs(read, answer["used_by"])
    for reader in answer["queried_by"]:
        owners.reader(reader)
    return owners.audience()
