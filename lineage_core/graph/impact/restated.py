"""Which of a table's jobs a statement of the change is a new version of."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from lineage_core.graph.state.store import Store
from lineage_core.model.records import CREATING, VALUES, Job, Table

_ALIKE = 0.7
"""The share of their words that two statements must have in common, if nothing else shows that they are one job."""


def restated_by(new: Job, target: Table, jobs: Sequence[Job], store: Store) -> list[Job]:
    """Pick from the jobs of the new job's target. Taking too few is the safe side: the others are checked."""
    same = [job for job in jobs if job.id == new.id]
    if new.dbt_node is not None and (new.kind in CREATING or not same):
        # An incremental model's INSERT is given as its CREATE. A hook's UPDATE, DELETE or VALUES is a job of its own.
        kinds = (*CREATING, "insert") if new.kind in (*CREATING, "insert") else (new.kind,)
        same = [job for job in jobs if job in same or (job.dbt_node == new.dbt_node and job.kind in kinds)]
    if same or new.kind == VALUES:  # a migration's INSERT of constants says nothing of an application's
        return same
    if new.kind in CREATING:
        return [job for job in jobs if job.kind in CREATING]
    rivals = [job for job in jobs if job.kind == new.kind]
    if new.name is not None and (named := [job for job in rivals if job.name == new.name]):
        return named
    rivals = [job for job in rivals if not _is_backfill(new, job, target)]
    sharing = [job for job in rivals if _sources(job, store) & _sources(new, store)]
    if new.kind == "insert" and len(sharing) == 1:
        return sharing
    closest = max(sharing or rivals, key=lambda job: (_likeness(job, new), job.id), default=None)
    return [closest] if closest is not None and _likeness(closest, new) >= _ALIKE else []


def is_guess(new: Job, old: Job) -> bool:
    """Whether `new`, which was taken to restate `old`, could as well be a statement that a migration runs once."""
    if new.id == old.id or new.kind in CREATING or (new.name is not None and new.name == old.name):
        return False
    return new.kind in ("update", "delete") or _likeness(old, new) < _ALIKE


def _is_backfill(new: Job, old: Job, target: Table) -> bool:
    """An INSERT that copies the table's own rows, or fills none of the columns that the job fills, is not the job."""
    if new.kind != "insert":
        return False
    filled = set(filter(None, map(target.present_name, old.lineage.dataflow.columns)))
    is_copy = target.key in new.lineage.value_sources - old.lineage.value_sources
    return is_copy or (bool(filled) and filled.isdisjoint(new.lineage.dataflow.columns))


def _sources(job: Job, store: Store) -> set[str]:
    """Return the tables that the job reads, by the names that they have now."""
    return {table.renamed_to or table.key for table in map(store.table, job.lineage.reads) if table}


def _likeness(one: Job, other: Job) -> float:
    if one.kind == "update" and one.lineage.dataflow.columns.keys().isdisjoint(other.lineage.dataflow.columns):
        return 0  # an UPDATE in a migration usually fills a new column, once
    return SequenceMatcher(None, one.sql.lower().split(), other.sql.lower().split()).ratio()
