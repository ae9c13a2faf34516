"""Telling a statement's constants from its parameters, without keeping their values.

Each literal of an expression has a place, and a stored statement has a mark for each place. The marks stand in a hint
at the end of its skeleton, so they go wherever its SQL goes.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from lineage_core.model.lineage import Dataflow
from lineage_core.model.options import DAY
from lineage_core.model.record import Record

UNKNOWN = "-"
"""The mark of a literal that has not yet been seen often enough."""
PARAMETER = "~"
SHOWN = "="
"""A constant's mark is its digest, with this in front if formulas show its value."""
DAYS_TO_SETTLE = 3

_CHANGES_OF_A_PARAMETER = 3  # fewer would take an edit and its undoing for one
_HINT = re.compile(r"/\*\+ CONSTANTS\(((?:(?:[-~]|=?[0-9a-f]{4}),?)++)\) \*/\Z")
_NUMBER = re.compile(r"(\?|(?<![\w.`])(?:[0-9]++\.?+|\.)[0-9]*+(?:[eE][+-]?[0-9]++)?)")
_CUT = re.compile(r"[0-9.eE+-]{0,40}…\Z")

Marks = tuple[str, ...]


def hint(marks: Marks) -> str:
    return f" /*+ CONSTANTS({','.join(marks)}) */"


@lru_cache(maxsize=4096)
def marks_of(sql: str) -> Marks:
    """Read the marks at the end of a skeleton. There are none if it was stored before constants were."""
    found = _HINT.match(sql, max(0, sql.rfind("/*+")))
    return tuple(found[1].split(",")) if found else ()


def digest_in(mark: str) -> str | None:
    """Return the digest of a constant, and None for any other literal."""
    return None if mark in (UNKNOWN, PARAMETER) else mark.removeprefix(SHOWN)


def has_changed_constant(before: str, after: str) -> bool:
    """Return whether two skeletons of one statement have different constants in some place."""
    ours, theirs = marks_of(before), marks_of(after)
    pairs = zip(map(digest_in, ours), map(digest_in, theirs), strict=True) if len(ours) == len(theirs) else ()
    return any(one and other and one != other for one, other in pairs)


def formulas_agree(one: str, other: str) -> bool:
    """Return whether two formulas differ only where one has `?` and the other shows the number."""
    if one == other:
        return True
    # Each was cut after as many characters, and so in another place, perhaps within a number.
    ours, theirs = (_NUMBER.split(_CUT.sub("", formula)) for formula in (one, other))
    if one.endswith("…") or other.endswith("…"):
        shared = min(len(ours), len(theirs))
        length = min(len(ours[shared - 1]), len(theirs[shared - 1]))
        ours, theirs = ([*parts[: shared - 1], parts[shared - 1][:length]] for parts in (ours, theirs))
    return len(ours) == len(theirs) and all(a == b or "?" in (a, b) for a, b in zip(ours, theirs, strict=True))


def flows_agree(one: Dataflow, other: Dataflow) -> bool:
    """Return whether two dataflows are equal, but for a constant that only one of them has learnt to show."""
    if one == other:
        return True
    (bare, ours), (other_bare, theirs) = _without_formulas(one), _without_formulas(other)
    return bare == other_bare and all(formulas_agree(ours[key], theirs[key]) for key in ours)


def _without_formulas(dataflow: Dataflow) -> tuple[Dataflow, dict[object, str]]:
    columns = dataflow.columns.items()
    formulas: dict[object, str] = {
        (name, origin): step.expression for name, steps in columns for origin, step in steps.items()
    }
    bare = {name: {origin: step._replace(expression="") for origin, step in steps.items()} for name, steps in columns}
    formulas.update(dataflow.formulas.items())
    return replace(dataflow, columns=bare, formulas=dict.fromkeys(dataflow.formulas, "")), formulas


class Place(Record):
    """What one place has held lately. The fields are stored format."""

    digest: str
    """Empty if it has held several values on the latest day."""
    days: int = 1
    """On how many different days it has held this value. 0 if only a script has."""
    changes: int = 0
    """Since it last held one value for `DAYS_TO_SETTLE` days."""
    is_constant: bool = False

    @property
    def mark(self) -> str:
        return self.digest if self.is_constant else PARAMETER if self.changes else UNKNOWN

    def after(self, digest: str, days_later: int, is_definition: bool) -> "Place":
        """Return the place once it has held a value with this digest.

        A constant that changes stays one, so that an edit shows at once, unless it goes on changing.
        """
        if digest == self.digest:
            if self.days == DAYS_TO_SETTLE or (self.days and not days_later):
                return self
            is_settled = self.days in (0, DAYS_TO_SETTLE - 1)
            return Place(digest, DAYS_TO_SETTLE, 0, True) if is_settled else self._replace(days=self.days + 1)
        if not self.days:
            return Place(digest, is_constant=is_definition)
        if is_definition:  # it holds until it is logged again, and a person may edit it many times in a day
            changes = 1 if days_later >= DAYS_TO_SETTLE else self.changes + (days_later > 0)
        else:
            changes = self.changes + 1
        if (self.is_constant or is_definition) and changes < _CHANGES_OF_A_PARAMETER:
            return Place(digest, 1, changes, True)
        return Place(digest if days_later else "", 1, _CHANGES_OF_A_PARAMETER)


class LiteralHistory(Record):
    """The places of one statement."""

    day: int
    """Of the run that last changed it, counted from 1970."""
    places: Sequence[Place]

    @property
    def expires_at(self) -> int:
        """Return when to forget it. One that has run on a single day may never run again, so it goes sooner."""
        has_recurred = any(place.days > 1 or place.changes for place in self.places)
        return (self.day + (400 if has_recurred else 100)) * DAY
