"""Which of a table's jobs a statement of the change is a new version of."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from lineage_core.graph.state.store import Store
from lineage_core.model.records import Job

_DEFINITIONS = ("ctas", "view", "materialized_view")
_ALIKE = 0.7
"""The share of their words that two statements must have in common, if nothing else shows that they are one job."""


def restated_by(new: Job, jobs: Sequence[Job], store: Store) -> list[Job]:
    """`jobs` are those that write the new job's target. Taking too few is the safe side: the others are checked."""
    if same := [job for job in jobs if job.id == new.id or (new.dbt_node is not None and job.dbt_node == new.dbt_node)]:
        return same
    if new.kind in _DEFINITIONS:
        return [job for job in jobs if job.kind in _DEFINITIONS]
    rivals = [job for job in jobs if job.kind == new.kind]
    if new.name is not None and (named := [job for job in rivals if job.name == new.name]):
        return named
    sharing = [job for job in rivals if _sources(job, store) & _sources(new, store)]
    if new.kind == "insert" and len(sharing) == 1:
        return sharing
    closest = max(sharing or rivals, key=lambda job: (_likeness(job, new), job.id), default=None)
    return [closest] if closest is not None and _likeness(closest, new) >= _ALIKE else []


def _sources(job: Job, store: Store) -> set[str]:
    """By the names that they have now."""
    return {table.renamed_to or table.key for table in map(store.table, job.lineage.reads) if table}


def _likeness(one: Job, other: Job) -> float:
    if one.kind == "update" and one.lineage.dataflow.columns.keys().isdisjoint(other.lineage.dataflow.columns):
        return 0  # an UPDATE in a migration usually fills a new column, once
    return SequenceMatcher(None, one.sql.lower().split(), other.sql.lower().split()).ratio()
