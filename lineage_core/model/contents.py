"""What a table's rows were copied from, and when. The JSON is stored format.

Jobs say how a table is filled today. They forget rows that an earlier job left, and sources that have since gone.

Times here are ticks: a million to the millisecond, so that statements of one millisecond keep their order. Each table
has its own clock, and a read at tick `n` sees the rows with `since < n <= until`.
"""

from collections.abc import Mapping
from enum import IntEnum
from functools import lru_cache
from sys import intern
from typing import Any, NamedTuple

from msgspec.structs import astuple

from lineage_core.model.lineage import Form
from lineage_core.model.names import digest
from lineage_core.model.record import Record

TICKS = 1_000_000
FOREVER = 10**30
ALL_MARKS = -1
SAME = "`same`"
"""As both ends of a flow: every column, under its own name."""


class Mode(IntEnum):
    """How a copy follows its source."""

    ONCE = 0
    MOVE = 1
    """A RENAME, SWAP or ALTER gave the same rows another name."""
    REFRESHED = 2
    """A materialized view reads at any time, and keeps what it read until its next logged refresh."""
    STREAM = 3
    """A routine load or pipe reads at any time, and goes on after its target is emptied."""
    VIEW = 4
    """It shows what the source holds, and keeps nothing."""

    @property
    def is_standing(self) -> bool:
        return self >= Mode.REFRESHED


class Flow(NamedTuple):
    """One column's values going into another. Either name may be UNKNOWN."""

    source: str
    target: str
    form: Form


class Copy(NamedTuple):
    """What is taken from one table or view. Only a standing copy has a scratch table as its source."""

    source: str
    flows: tuple[Flow, ...]
    mode: Mode = Mode.ONCE
    unresolved_job: str | None = None
    """The signature of its job, if that had a problem and so may be repaired."""

    def key(self) -> str:
        return _key(self)


@lru_cache(maxsize=1024)
def _key(copy: Copy) -> str:
    flows = [f"{source}\0{target}\0{form:d}" for source, target, form in copy.flows]
    return digest(copy.source, f"{copy.mode:d}", copy.unresolved_job or "", *flows)[:12]


class Stay(Record):
    """A period in which a table held a copy. Runs that found the source unchanged share one."""

    first_read: int
    last_read: int
    """When the source was read, by its clock. The two differ only where the exact time is not known."""
    since: int
    until: int
    stamp: int
    """Stands for the copy and for what the source held."""
    user: str | None
    marks_seen: int = ALL_MARKS
    """The `marks` of the source when it was read. They rule out a copy that a period covers but that was absent."""
    is_in_order: bool = False
    """Whether its writes were applied before any later statement, so that every reader saw the copy's mark."""


class Contents(Record):
    """The stays of a table's copies. A value is replaced, never changed in place."""

    stays: Mapping[str, tuple[Stay, ...]] = {}
    """By the copy's key."""
    clock: int = 0
    """The tick of its last change."""
    emptied: int = 0
    """The tick at which its previous rows went."""
    stamp: int = 0
    """The sum of its open stays' stamps: two equal ones mean rows of the same descent."""
    marks: int = 0
    """A Bloom filter of the copies that it holds now."""


NO_CONTENTS = Contents()


def contents_to_json(contents: Contents) -> list[Any]:
    stays = {key: list(map(_stay_to_json, stays)) for key, stays in contents.stays.items()}
    return [stays, *astuple(contents)[1:]]


def _stay_to_json(stay: Stay) -> tuple[Any, ...]:
    return astuple(stay._replace(until=None) if stay.until == FOREVER else stay)


def contents_from_json(data: list[Any]) -> Contents:
    stays = {
        key: tuple([Stay(first, last, since, until or FOREVER, *rest) for first, last, since, until, *rest in rows])
        for key, rows in data[0].items()
    }
    return Contents(stays, *data[1:])


def copy_to_json(copy: Copy) -> list[Any]:
    """Write a flow that keeps its name and its values as the name alone, as most are."""
    flows = [flow.source if flow == (flow.source, flow.source, Form.CLEAR) else list(flow) for flow in copy.flows]
    return [copy.source, flows, copy.mode, copy.unresolved_job]


def copy_from_json(data: list[Any]) -> Copy:
    source, rows, mode, job = data
    flows = _flows(*[row if type(row) is str else tuple(row) for row in rows])
    return Copy(intern(source), flows, Mode(mode), job)


@lru_cache(maxsize=256)
def _flows(*rows: str | tuple[str, str, int]) -> tuple[Flow, ...]:
    """Build a copy's flows. A table that is filled from a new source each time has the same ones many times."""
    triples = ((row, row, Form.CLEAR) if isinstance(row, str) else row for row in rows)
    return tuple([Flow(intern(start), intern(end), _FORMS[form]) for start, end, form in triples])


_FORMS = {form.value: form for form in Form}
