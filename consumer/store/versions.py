"""The past versions of tables and jobs in Neo4j, one `LineageVersion` node each."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import neo4j

from consumer.store import codec
from consumer.store.load import for_keys
from consumer.store.schema import state_value
from lineage_core.model.names import digest
from lineage_core.model.records import Job
from lineage_core.model.versions import JobVersion, TableVersion

_MAX_CACHED = 20_000
_OF_TABLES = """
UNWIND $keys AS key MATCH (v:LineageVersion {table: key}) WHERE v.place IS NOT NULL
RETURN collect([key, v.place, v.data])
"""
_OF_JOBS = """
UNWIND $keys AS key MATCH (v:LineageVersion {table: key}) WHERE v.place IS NULL RETURN collect([key, v.data])
"""
_RETIRED_JOBS = """
UNWIND $keys AS key MATCH (j:LineageJob {target: key}) WHERE j.live_target IS NULL
RETURN collect([key, j.id, j.facts, j.runs, j.days])
"""
_CHANGED = """
CALL () {
    MATCH (t:LineageTable) WHERE t.since >= $time RETURN t.id AS id
    UNION MATCH (j:LineageJob) WHERE j.since >= $time RETURN j.target AS id
    UNION MATCH (v:LineageVersion) WHERE v.until >= $time RETURN v.table AS id
    UNION MATCH (t:Table) WHERE t.dropped_at >= datetime({epochMillis: $time}) RETURN t.id AS id
    UNION MATCH (j:Job)-[:WROTE]->(t) WHERE j.retired_at >= datetime({epochMillis: $time}) RETURN t.id AS id
}
RETURN collect(id)
"""


def tables_changed_since(tx: neo4j.Transaction, time: int) -> set[str]:
    """Return the tables of which a version, or a version of one of their jobs, began or ended at `time` or later."""
    return set(tx.run(_CHANGED, time=time).single(strict=True)[0])


def known_since(tx: neo4j.Transaction) -> int | None:
    """Return the time before which an upgrade or `prune` has left no versions, or None if all are there."""
    since: int | None = state_value(tx, "versions_since")
    return since


class _Stored(NamedTuple):
    first_place: int
    """`prune` deletes from the front, and the rest keep their places."""
    versions: tuple[TableVersion, ...]


class VersionCache:
    """Loads history when it is asked for. That of tables stays between transactions, and that of jobs does not."""

    def __init__(self) -> None:
        self._stored: dict[str, _Stored] = {}
        self._changed: dict[str, tuple[TableVersion, ...]] = {}
        self._jobs: dict[str, tuple[list[JobVersion], list[Job]]] = {}
        self._ended: list[tuple[str, JobVersion]] = []

    def begin(self) -> None:
        """Start a transaction, once the last one's changes have been written."""
        for key, versions in self._changed.items():
            self._stored[key] = self._stored[key]._replace(versions=versions)
        self._changed, self._jobs, self._ended = {}, {}, []
        if len(self._stored) + sum(len(one.versions) for one in self._stored.values()) > _MAX_CACHED:
            self._stored = {}

    def forget(self, key: str) -> None:
        self._stored.pop(key, None)

    def note_new_table(self, key: str) -> None:
        """Spare the query for a name that the graph does not have."""
        self._stored.setdefault(key, _Stored(0, ()))

    def load_tables(self, tx: neo4j.Transaction, keys: Collection[str]) -> None:
        rows: dict[str, list[tuple[int, str]]] = {key: [] for key in keys if key not in self._stored}
        for key, place, data in for_keys(tx, _OF_TABLES, rows):
            rows[key].append((place, data))
        for key, found in rows.items():
            versions = tuple(codec.decode_table_version(data) for _, data in sorted(found))
            self._stored[key] = _Stored(min(found, default=(0,))[0], versions)

    def load_jobs(self, tx: neo4j.Transaction, keys: Collection[str]) -> None:
        found: dict[str, tuple[list[JobVersion], list[Job]]] = {key: ([], []) for key in keys if key not in self._jobs}
        for key, data in for_keys(tx, _OF_JOBS, found):
            found[key][0].append(codec.decode_job_version(data))
        for key, *row in for_keys(tx, _RETIRED_JOBS, found):
            found[key][1].append(codec.decode_job(*row))
        self._jobs |= found

    def of_table(self, tx: neo4j.Transaction, key: str) -> Sequence[TableVersion]:
        self.load_tables(tx, [key])
        return self._changed.get(key, self._stored[key].versions)

    def put(self, tx: neo4j.Transaction, key: str, versions: Sequence[TableVersion]) -> None:
        self.load_tables(tx, [key])
        self._changed[key] = tuple(versions)

    def of_jobs(self, tx: neo4j.Transaction, key: str) -> list[JobVersion]:
        self.load_jobs(tx, [key])
        return [*self._jobs[key][0], *(version for target, version in self._ended if target == key)]

    def retired_jobs(self, tx: neo4j.Transaction, key: str) -> list[Job]:
        """Return the jobs that had retired for good when the transaction began."""
        self.load_jobs(tx, [key])
        return self._jobs[key][1]

    def add(self, key: str, version: JobVersion) -> None:
        self._ended.append((key, version))

    def changed_tables(self) -> list[str]:
        return [key for key, versions in self._changed.items() if versions != self._stored[key].versions]

    def rows(self, key: str, present_since: int) -> Iterator[list[Any]]:
        """Yield a row for each of a table's versions that has changed. One that has gone has only its id."""
        (first, old), new = self._stored[key], self._changed[key]
        ends = [*(version.began.time for version in new[1:]), present_since]
        for place in range(max(len(old), len(new))):
            node = digest(key, str(first + place))
            if place >= len(new):
                yield [node]
            elif old[place : place + 2] != new[place : place + 2] or place == len(new) - 1:
                yield [node, key, first + place, ends[place], codec.version_data(new[place])]

    def job_rows(self) -> list[list[Any]]:
        return [
            [digest(one.job_id, str(one.began.time), str(one.until)), key, None, one.until, codec.version_data(one)]
            for key, one in self._ended
        ]
