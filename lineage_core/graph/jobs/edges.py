"""Jobs are the evidence and edges their summary: every change to a job goes through here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from lineage_core.graph.jobs.edits import with_column_renamed, without_columns
from lineage_core.graph.state.store import Store
from lineage_core.model.incoming import Edge, IncomingLineage
from lineage_core.model.job_lineage import ColumnRename, EdgeKey, EdgeProperties, JobLineage
from lineage_core.model.options import HOUR
from lineage_core.model.records import Job, OffSchemaColumn, Table

JOBS_ON_AN_EDGE = 20


class EdgeAggregator:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._unsettled: set[str] = set()

    def record(self, table: Table, jobs: Iterable[Job], time: int, *, correction: bool = False) -> None:
        """Store new versions of jobs all at once, so that an edge one of them restates never retires.

        An edge left with no evidence retires at `time`; after a correction it was never true, and is deleted.
        """
        incoming = self._store.incoming(table.key)
        affected: set[EdgeKey] = set()
        restated: set[EdgeKey] = set()
        for job in jobs:
            old = incoming.jobs.get(job.id)
            incoming.put_job(job)
            if table.scratch:
                if job.retired_at is not None:
                    incoming.delete_job(job.id)
            elif old is None or _as_evidence(old) != _as_evidence(job):
                if old is not None and old.retired_at is None:
                    affected.update(old.lineage.edge_properties)
                if job.retired_at is None:
                    restated.update(job.lineage.edge_properties)
                    if old is None or old.retired_at is not None or old.lineage != job.lineage:
                        self.register(table, job.lineage, job.rank)
        if affected or restated:
            self._summarise(incoming, affected | restated, restated, time, correction)

    def trimmed(self, lineage: JobLineage, target: Table | None, rank: int) -> JobLineage:
        """Without the columns that have left since it ran, and with the new names of its sources' columns."""
        sources = {}
        for key in lineage.dataflow.tables:
            if (source := self._store.table(key)) and source.off_schema_columns:
                sources[key] = source.gone_columns(rank)
                for old in sorted(sources[key]):
                    if (new := source.present_name(old)) and lineage.reads_column(key, old):
                        lineage = with_column_renamed(lineage, ColumnRename(key, old, new), "")
        return without_columns(lineage, sources, target.gone_columns(rank) if target else ())

    def recovered_jobs(self, table: Table) -> list[Job]:
        return [
            job.recovered()._replace(lineage=self.trimmed(job.lineage, table, job.rank))
            for job in self._store.incoming(table.key).recoverable_jobs()
        ]

    def mark_dropped(self, table: Table) -> None:
        self._unsettled.add(table.key)

    def settle(self, time: int) -> None:
        """A dropped table keeps its upstream exactly as long as it leads to a table that is still there."""
        while self._unsettled:
            key = min(self._unsettled)
            self._unsettled.remove(key)
            table = self._store.table(key)
            if table is None or table.dropped_at is None or table.moved:
                continue
            if self._leads_to_live_table(key):
                self.record(table, self.recovered_jobs(table), time)
            else:
                jobs = self._store.incoming(key).current_jobs()
                self.record(table, [job.retired(time, recoverable=True) for job in jobs], time)

    def _leads_to_live_table(self, key: str) -> bool:
        reached, waiting = {key}, [key]
        while waiting:
            source = waiting.pop()
            for reader in self._store.readers(source) - reached:
                edge = self._store.incoming(reader).edges.get(EdgeKey(source))
                table = self._store.table(reader)
                if table is None or edge is None or edge.retired_at is not None:
                    continue
                if table.dropped_at is None:
                    return True
                reached.add(reader)
                waiting.append(reader)
        return False

    def register(self, table: Table, lineage: JobLineage, rank: int) -> None:
        """Make the job findable from its sources, and give each column it names a node."""
        self._store.note_reader({*lineage.reads, *lineage.dataflow.tables}, table.key)
        sources: defaultdict[str, dict[str, bool]] = defaultdict(dict)
        targets: dict[str, bool] = {}
        for (source, source_column, target_column), properties in lineage.edge_properties.items():
            if source_column is not None:
                sources[source][source_column] = False
            if target_column is not None:
                targets[target_column] = properties.guessed and targets.get(target_column, True)
        _note_columns(table, targets, rank)
        for key, columns in sources.items():
            if source_table := self._store.table(key):
                _note_columns(source_table, columns, rank)

    def _summarise(
        self, incoming: IncomingLineage, keys: set[EdgeKey], restated: set[EdgeKey], time: int, correction: bool
    ) -> None:
        evidence: dict[EdgeKey, list[Job]] = {key: [] for key in keys}
        for job in sorted(incoming.current_jobs(), key=lambda job: (-job.first_seen, job.id)):
            for key in keys.intersection(job.lineage.edge_properties):
                evidence[key].append(job)
        for key, jobs in evidence.items():
            old = incoming.edges.get(key)
            if jobs:
                first_seen = _hour(time) if old is None else old.first_seen
                if key in restated:
                    first_seen = min(first_seen, _hour(time))
                incoming.edges[key] = _summary(key, jobs, first_seen)
            elif old is not None and correction:
                del incoming.edges[key]
            elif old is not None:
                incoming.edges[key] = old._replace(retired_at=time)
            was_current = old is not None and old.retired_at is None
            if key.source_column is None and was_current != bool(jobs):
                self._unsettled.add(key.source)


def _as_evidence(job: Job) -> object:
    return job.retired_at is None and (job.lineage, job.first_seen, _hour(job.last_seen))


def _summary(key: EdgeKey, jobs: Sequence[Job], first_seen: int) -> Edge:
    """The jobs come newest first."""
    if len(jobs) == 1:
        only = jobs[0]
        return Edge(only.lineage.edge_properties[key], (only.id,), first_seen, max(first_seen, _hour(only.last_seen)))
    edge_properties = [job.lineage.edge_properties[key] for job in jobs]
    strongest = max(edge_properties, key=lambda properties: (properties.kind, not properties.guessed))
    properties = EdgeProperties(
        direct=any(properties.direct for properties in edge_properties),
        kind=strongest.kind,
        expression=strongest.expression,
        guessed=all(properties.guessed for properties in edge_properties),
        via=frozenset().union(*(properties.via for properties in edge_properties)),
        kinds=frozenset().union(*(properties.kinds for properties in edge_properties)),
    )
    last_seen = max(first_seen, _hour(max(job.last_seen for job in jobs)))
    return Edge(properties, tuple(job.id for job in jobs[:JOBS_ON_AN_EDGE]), first_seen, last_seen)


def _note_columns(table: Table, guessed_by_name: dict[str, bool], rank: int) -> None:
    """A column that has left is back only if a newer job names it, or if nothing says which columns there are."""
    settled = {*(column.name for column in table.schema), *table.gone_columns(rank)} if table.schema else set()
    for name in guessed_by_name.keys() - settled:
        old = table.off_schema_columns.get(name, OffSchemaColumn(guessed=True))
        table.off_schema_columns[name] = OffSchemaColumn(old.type, guessed=old.guessed and guessed_by_name[name])


def _hour(time: int) -> int:
    return time - time % HOUR
