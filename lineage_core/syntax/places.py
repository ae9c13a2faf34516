"""The literals of a statement's expressions, as far as telling constants from parameters needs them."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from lineage_core.model.record import Record

MAX_PLACES = 1_000
"""Of a statement whose constants are followed."""
_MAX_SHOWN_DIGITS = 6
_REMEMBERED_CHARACTERS = 100
_SHORTEST_DATE = len("202601")

# A date, a time or a run's id: written out, or as a number such as 20260105 or the seconds since 1970.
_OF_ONE_RUN = re.compile(
    r"""['"].*?(?:\d{4}[-/]\d\d|\d\d:\d\d:\d\d|[0-9a-f]{8}-[0-9a-f]{4}-|(?<!\d)20\d\d[01]\d[0-3]\d)
      | ['"]?(?:20\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d(?:\d\d){0,3})?|1[5-9]\d{8}(?:\d{3})?)['"]?\Z""",
    re.VERBOSE | re.DOTALL,
)

Value = int | str
"""Where a literal's value is: its slot, or the very text of one that has no slot."""
Lists = Mapping[int, Sequence[str]]
"""Each IN list that was cut to its first value, by the slot of that."""


class LiteralPlace(NamedTuple):
    value: Value | None
    """None if it is masked."""
    is_operand: bool = False
    """It is a number in a formula, next to an operator of arithmetic."""


class LiteralFacts(Record):
    digest: str
    """16 bits: enough to see a change, and too few to confirm a guess."""
    is_of_one_run: bool
    can_show: bool


class Likeness(Record):
    """What other literals must be to give the same facts, but for the digests of some `loose` places."""

    exact: Sequence[tuple[int, str]]
    """Slots with their literals."""
    lists: Lists
    """The whole IN lists, other than those in loose places."""
    loose: Mapping[int, tuple[bool, bool]]
    """By slot, whether it is an operand and whether it is of one run."""

    @classmethod
    def of(
        cls, places: Sequence[LiteralPlace], loose: Sequence[bool], literals: Sequence[str], lists: Lists
    ) -> "Likeness":
        exact, free = [], {}
        for (slot, is_operand), is_loose in zip(places, loose, strict=True):
            if isinstance(slot, int) and is_loose:
                free[slot] = is_operand, _is_of_one_run(literals[slot], is_operand)
            elif isinstance(slot, int):
                exact.append((slot, literals[slot]))
        return cls(exact, {slot: values for slot, values in lists.items() if slot not in free}, free)

    def holds(self, literals: Sequence[str], lists: Lists) -> bool:
        for slot, literal in self.exact:
            if literals[slot] != literal:
                return False
        for slot, (is_operand, was_of_one_run) in self.loose.items():
            if _is_of_one_run(literals[slot], is_operand) is not was_of_one_run:
                return False
        return self.lists == {slot: values for slot, values in lists.items() if slot not in self.loose}


def read(places: Sequence[LiteralPlace], literals: Sequence[str], lists: Lists) -> list[LiteralFacts | None]:
    """Read what stands in each place. An IN list that was cut to its first value counts whole, in any order."""
    found: list[LiteralFacts | None] = []
    for value, is_operand in places:
        if value is None:
            found.append(None)
            continue
        text = literals[value] if type(value) is int else str(value)
        facts = (_remembered_facts if len(text) <= _REMEMBERED_CHARACTERS else _facts)(text, is_operand)
        if value in lists:
            facts = facts._replace(digest=_digest("\0".join(sorted(map(_bare, lists[int(value)])))))
        found.append(facts)
    return found


def _facts(text: str, is_operand: bool) -> LiteralFacts:
    return LiteralFacts(_digest(_bare(text)), _is_of_one_run(text, is_operand), is_operand and is_short(text))


def _is_of_one_run(text: str, is_operand: bool) -> bool:
    return len(text) >= _SHORTEST_DATE and not (is_operand and is_short(text)) and _OF_ONE_RUN.match(text) is not None


_remembered_facts = lru_cache(maxsize=8192)(_facts)


def _digest(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')) & 0xFFFF:04x}"


def is_short(number: str) -> bool:
    """Return whether a number has too few digits to be an account's or a phone's."""
    return len(number) <= _MAX_SHOWN_DIGITS or sum(map(str.isdigit, number)) <= _MAX_SHOWN_DIGITS


def _bare(literal: str) -> str:
    return f"'{literal[1:-1]}" if literal[0] in "'\"" else literal
