"""Reading the versions of tables and jobs, and the catalog as it was at some time."""

from math import inf

from lineage_core.graph.state.store import Store
from lineage_core.model.job_lineage import JobLineage
from lineage_core.model.lineage import Schema
from lineage_core.model.names import TableName
from lineage_core.model.records import Table
from lineage_core.model.versions import DROPPED, JobVersion, Stamp, TableVersion, version_at


def table_versions(store: Store, key: str) -> list[TableVersion]:
    """Return all that is known of a name's past and present, oldest first. A scratch table has no versions."""
    table = store.table(key)
    return [*store.past_versions(key), *present_versions(store, table)] if table and table.is_node else []


def present_versions(store: Store, table: Table) -> list[TableVersion]:
    """Return the versions that the record itself holds: its last definition if that is known, and its drop."""
    versions = []
    defined = last_definition(store, table)
    if table.began is not None or defined.schema is not None or defined.definition is not None:
        versions.append(defined)
    if table.dropped_at is not None:
        by = table.dropped_by
        began = by if by is not None and by.time == table.dropped_at else Stamp(table.defined_rank)
        versions.append(TableVersion(began, DROPPED, renamed_to=table.renamed_to))
    return versions


def last_definition(store: Store, table: Table) -> TableVersion:
    """Return what the table is, or was until it was dropped."""
    jobs = store.incoming(table.key).definitions() if table.kind in ("view", "materialized_view") else []
    job = next((job for job in reversed(jobs) if job.kind == table.kind or not job.lineage.statements), None)
    return TableVersion(
        table.began or Stamp(max(table.first_defined, table.reshaped_rank)),
        table.kind,
        table.schema,
        definition=job and job.lineage,
        signature=job and job.signature,
        guessed=table.guessed,
        layout=table.layout and table.layout.without_partition_names(),
    )


def job_versions(store: Store, key: str) -> list[JobVersion]:
    """Return every period of every job that has written the table, in the order in which they began."""
    versions = [*store.past_job_versions(key), *(job.version() for job in store.all_jobs(key))]
    return sorted(versions, key=lambda one: (one.began.time, inf if one.until is None else one.until, one.job_id))


def name_today(table: Table | None, column: str) -> str:
    """Return one name for a column through all its renames. One that was dropped keeps its own."""
    return (table and table.present_name(column)) or column


class CatalogAt:
    """Implements resolution's `Catalog` for the permanent tables as they were at one time.

    Versions are loaded only for a table that has changed since.
    """

    def __init__(self, store: Store, time: int) -> None:
        self._store = store
        self._time = time

    def version(self, key: str) -> TableVersion | None:
        """Return the definition that held, or None if it is not known. A name that is dropped now keeps its last."""
        table = self._store.table(key)
        if table is None:
            return None
        if not table.has_changed_since(self._time):
            return last_definition(self._store, table)
        return version_at(table_versions(self._store, key), self._time)

    def schema(self, table: TableName) -> Schema | None:
        version = self.version(table.id)
        return version and version.schema

    def view(self, key: str) -> JobLineage | None:
        """Return a view's own lineage, in which other views are ordinary tables. None if it is no known view."""
        version = self.version(key)
        if version is None or version.kind != "view" or version.definition is None:
            return None
        return version.definition.definition or version.definition

    def span(self, key: str) -> tuple[float, float]:
        """Return the times from and until which `version` gives the same, for as long as the store is unchanged."""
        table = self._store.table(key)
        if table is None:
            return -inf, inf
        if not table.has_changed_since(self._time):
            return max(table.first_defined, table.reshaped_rank), inf
        times = [version.began.time for version in table_versions(self._store, key)]
        start = max((time for time in times if time <= self._time), default=-inf)
        return start, min((time for time in times if time > self._time), default=inf)

    def routine_load(self, handle: str) -> tuple[TableName, TableName] | None:
        return None
