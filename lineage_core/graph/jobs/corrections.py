"""What a correction to a table's past means for the jobs that were resolved without it."""

from collections.abc import Sequence
from typing import NamedTuple

from lineage_core.graph.jobs.late_changes import named_target
from lineage_core.model.job_lineage import ResolutionInputs
from lineage_core.model.lineage import ColumnSpec, Schema
from lineage_core.model.records import CREATING, Job, Table
from lineage_core.model.versions import DROPPED, TableVersion, version_at
from lineage_core.syntax.mentions import has_unnamed_columns

Versions = Sequence[TableVersion]


class Correction(NamedTuple):
    """A table's versions before and after something was learnt about them, from `time` on."""

    table: Table
    old: Versions
    new: Versions
    time: int

    def was_wrong(self, rank: int) -> bool:
        return rank >= self.time and meaning_at(self.old, rank) not in (None, meaning_at(self.new, rank))

    def misleads(self, job: Job) -> bool:
        """Return whether a newer job may mean something else with the new versions, and cannot be resolved again."""
        if job.rank <= self.time or _is_repairable(job, self.table.key):
            return False
        if not (self.was_wrong(job.rank) or self.was_wrong(max(self.time, job.first_seen))):
            return False
        key, version = self.table.key, version_at(self.new, job.rank)
        if job.kind in CREATING and key not in (*job.lineage.reads, *job.lineage.passed_tables):
            return False  # it gave the table its columns, and took none from it
        follows = version is not None and (version.kind == "table" or version.kind == job.kind == "view")
        if not follows or has_star(job) or named_target(job) == key:
            return True
        return not {column for table, column in job.lineage.uses if table == key} <= set(column_names(version))

    def inputs_to_repair(self, job: Job, target: Table) -> ResolutionInputs | None:
        """Return what it takes to resolve a misread job again, if its last run can stand for all its runs."""
        first, last, statements = (
            version_at(self.new, self.time),
            version_at(self.new, job.rank),
            job.lineage.statements,
        )
        if job.kind != "insert" or len(statements) != 1 or named_target(job) != target.key:
            return None
        if first is None or last is None or not last.is_certain or target.has_changed_since(job.rank):
            return None
        only_renames = bool(first.began.columns) and all(new for _, new in first.began.columns)
        since = max(self.time, job.first_seen) if only_renames else job.first_seen
        is_uniform = since >= self.time and meaning_at(self.new, since) == meaning_at(self.new, job.rank)
        return statements[0].inputs() if job.replaces or is_uniform else None

    def copied_by(self, job: Job) -> Schema | None:
        """Return the columns that a CTAS gets from the new versions, if it took just those of the old ones."""
        had, has = version_at(self.old, job.rank), version_at(self.new, job.rank)
        is_plain = job.kind == "ctas" and job.lineage.reads == (self.table.key,)
        if is_plain and has and has.schema and column_names(had) == list(job.lineage.dataflow.columns):
            return tuple(ColumnSpec(column.name, column.type) for column in has.schema)
        return None

    def last_misleading(self) -> int:
        """Return when the last version began that wrongly lacked a column, or renamed one onto another. Else 0."""
        times = [0]
        for before, one in zip([None, *self.old], self.old, strict=False):
            time, had = one.began.time, set(column_names(one))
            has = set(column_names(version_at(self.new, time)))
            lacked = had and self.was_wrong(time) and not (has and has <= had)
            given = {new for _, new in one.began.columns} - {old for old, _ in one.began.columns}
            if lacked or (time > self.time and given.intersection(column_names(before))):
                times.append(time)
        return max(times)


def _is_repairable(job: Job, key: str) -> bool:
    """Return whether a repair resolves all that the job took from the table again, also through scratch tables."""
    inputs = job.lineage.inputs
    fillings = (one for held in inputs.scratch.values() for one in held.lineages) if inputs else ()
    return inputs is not None and all(one.inputs or key not in one.passed_tables for one in fillings)


def has_star(job: Job) -> bool:
    return any(has_unnamed_columns(one.sql) for one in job.lineage.statements)


def exists(version: TableVersion | None) -> bool:
    return version is not None and version.kind != DROPPED


def column_names(version: TableVersion | None) -> list[str]:
    return [column.name for column in (version and version.schema) or ()]


def meaning_at(versions: Versions, time: int) -> object:
    """Return what the name last meant by then, as far as that bears on edges, or None if nothing is known of that."""
    last = version_at([one for one in versions if exists(one)], time)
    return (last.kind, column_names(last), last.signature) if last and (last.schema or last.signature) else None
