"""The parts of a change that could not be checked. `consumer/query/unchecked.py` puts them into words."""

from enum import StrEnum, auto
from typing import NamedTuple


class Reason(StrEnum):
    """Each is public, as the `reason` of a caveat."""

    ASSUMED_MEND = auto()
    BROKEN_ALREADY = auto()
    DATED_PARTITION = auto()
    DBT_HOOK = auto()
    DBT_NOT_COMPILED = auto()
    DBT_TARGET = auto()
    DROPPED_SOURCE = auto()
    DROPPED_TARGET = auto()
    GLOBAL_SETTING = auto()
    INDEXED_COLUMN = auto()
    LOAD_FIELDS = auto()
    NOT_FOLLOWED = auto()
    NOTHING_TO_DROP = auto()
    OPEN_TRANSACTION = auto()
    QUERIES_NOT_KEPT = auto()
    REMADE_BREAKS_JOB = auto()
    REMADE_BREAKS_READER = auto()
    ROUTINE_LOAD_REPLACED = auto()
    STILL_REWRITING = auto()
    TEMPLATE = auto()
    UNKNOWN_COLUMNS = auto()
    UNKNOWN_DATABASE = auto()
    UNKNOWN_FUNCTION = auto()
    UNKNOWN_LAYOUT = auto()
    UNKNOWN_PROPERTY = auto()
    UNKNOWN_SOURCE = auto()
    UNKNOWN_TYPE = auto()


class Unchecked(NamedTuple):
    reason: Reason
    table: str | None = None
    job: str | None = None
    detail: str = ""
    """A name, or why a statement would be rejected."""
