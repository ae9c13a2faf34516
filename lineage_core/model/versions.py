"""What a table or a job was during some period.

A table's record and a job's record are their own newest version. Only the versions before those are stored apart.
"""

from collections.abc import Sequence
from typing import Literal

from lineage_core.model.constants import formulas_agree
from lineage_core.model.job_lineage import JobLineage, StoredStatement
from lineage_core.model.layout import TableLayout
from lineage_core.model.lineage import Schema
from lineage_core.model.options import DAY
from lineage_core.model.record import Record

DROPPED = "dropped"
"""The kind of a version during which the name meant nothing."""
_JITTER = 1.1  # a nightly job does not start at the same second each night

Verb = Literal["", "create", "alter", "move"]


class Stamp(Record):
    """When a version began, and by whose statement."""

    time: int = 0
    """0 for what is of unknown age, as from a dump."""
    logged: bool = False
    """False if no logged statement began it, so that it may be older than `time`."""
    user: str | None = None
    query_id: str | None = None
    verb: Verb = ""
    """How a table came by the version. `move` is a RENAME or SWAP into its name."""
    columns: tuple[tuple[str, str | None], ...] = ()
    """The columns that an ALTER renamed, each with its new name, and those that it dropped, with None."""
    made_from: tuple[str, ...] = ()
    """The name that a table was moved from, or the one that it was made LIKE."""
    statement: StoredStatement | None = None
    """An ALTER of columns, so that an older definition can still tell what it left."""


class TableVersion(Record):
    """It holds until the next one begins."""

    began: Stamp
    kind: str
    schema: Schema | None = None
    """None if the columns are not known, which says nothing of whether they changed."""
    definition: JobLineage | None = None
    """The lineage of a view or materialized view, if it is known."""
    signature: str | None = None
    """Of the job that `definition` belongs to."""
    renamed_to: str | None = None
    guessed: bool = False
    """It rests on a CREATE … IF NOT EXISTS of an unknown table, or on columns that were learnt only afterwards."""
    layout: TableLayout | None = None
    """Without the names of its partitions."""

    def is_same(self, other: "TableVersion") -> bool:
        """Return whether the two say the same of the table. Comments, and types that one lacks, do not count."""
        ours, theirs = self.definition, other.definition
        if ours is not None and theirs is not None and not ours.has_same_definition(theirs):
            return False
        if self.layout and other.layout and self.layout.arrangement != other.layout.arrangement:
            return False
        pairs = zip(self.schema or (), other.schema or (), strict=False)
        return self._facts == other._facts and all(
            (a.type == b.type or not (a.type and b.type)) and formulas_agree(a.generated or "", b.generated or "")
            for a, b in pairs
        )

    @property
    def is_certain(self) -> bool:
        return self.kind == DROPPED or (self.schema is not None and not self.guessed)

    @property
    def _facts(self) -> object:
        columns = self.schema and [column.name for column in self.schema]
        return self.kind, columns, self.signature, self.renamed_to


class JobVersion(Record):
    """A period in which a job was current and had one lineage."""

    job_id: str
    kind: str
    name: str | None
    sql: str
    replaces: bool
    lineage: JobLineage
    began: Stamp
    until: int | None
    """None while it lasts."""


def is_short_gap(start: int, end: int, usual_interval: int | None) -> bool:
    """Return whether an absence is only the pause between two runs, which history leaves out."""
    return end - start <= _JITTER * max(DAY, usual_interval or 0)


def version_at(versions: Sequence[TableVersion], time: int) -> TableVersion | None:
    return next((one for one in reversed(versions) if one.began.time <= time), None)


def restated(versions: Sequence[TableVersion], new: TableVersion, usual_interval: int | None) -> int | None:
    """Return the place of the version that `new` only repeats, perhaps after a short absence, or None."""
    place = len(versions) - 1
    if place > 0 and versions[place].kind == DROPPED != new.kind:
        place -= is_short_gap(versions[place].began.time, new.began.time, usual_interval)
    return place if place >= 0 and not new.began.columns and versions[place].is_same(new) else None


def with_version(versions: Sequence[TableVersion], new: TableVersion, usual_interval: int | None) -> list[TableVersion]:
    """Return the versions after one more definition, which adds none if it changes nothing.

    Two definitions with unknown or guessed columns may differ after all. Of a series, the first and last are kept.
    """
    place = restated(versions, new, usual_interval)
    if place is None:
        return [*versions, new]
    kept = list(versions[: place + 1])
    if new.is_certain:
        return kept
    if new.began.verb == "alter":
        return kept if new.began.statement == kept[-1].began.statement else [*kept, new]
    is_series = place > 0 and kept[-2].is_same(new) and kept[-1].began.verb == new.began.verb
    return [*kept[: place if is_series else None], new]
