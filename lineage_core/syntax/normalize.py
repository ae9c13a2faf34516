"""Taking out of a template what differs between two runs of a job and does not bear on lineage."""

import re

from lineage_core.syntax.script import NUMBER_SLOT, STRING_SLOT, UNCLOSED, RawStatement

_FLAGS = re.VERBOSE | re.IGNORECASE | re.ASCII
_FEW_ROWS_CHARACTERS = 500
_UP_TO_ROWS = re.compile(
    r"\s*+ insert\s (?:[^`vs]++ | `[^`]*+` | (?!\bvalues\b|\bselect\b)[vs])*+ values\s*+\(", _FLAGS
)
_NOT_ONLY_ROWS = ("select", "insert", "dict_mapping", "dictionary_get", "@", UNCLOSED)

_SLOT = f"[{NUMBER_SLOT}{STRING_SLOT}]"
_LIST = re.compile(rf"\( \s*+ {_SLOT} ((?: \s*+ , \s*+ {_SLOT} )++) \s*+ \)", _FLAGS)
_ROW = rf"\( (?: [-\s,]++ | {_SLOT} | null )++ \)"
_ROW_LIST = re.compile(rf"\( \s*+ {_ROW} ((?: \s*+ , \s*+ {_ROW} )++) \s*+ \)", _FLAGS)
_IN = re.compile(r"[\s`)]in\s*\Z", _FLAGS)

# A name with a digit in it is no keyword, so one such name parses as any other does.
_NUMBERED = r"[a-z_]++[0-9]\w*+"
_DATED = r"(?=(?:[a-z_]*+[0-9]){6})[a-z_]\w*+"
_RUN_NAMES = re.compile(
    rf"""( \s*+ insert \s++ (?:into|overwrite) \s++ (?:\w++|`[^`]*+`|\.)++ \s++ )
         (?: (partitions? \s*+ \( \s*+) {_DATED} (?: \s*+ , \s*+ {_DATED} )*+ (\s*+ \) \s*+) )?
         (?: (with \s++ label \s++) {_NUMBERED} (?=\s) )?""",
    _FLAGS,
)


def without_rows(raw: RawStatement) -> RawStatement:
    """An INSERT … VALUES of constants means the same with one row, whatever its size."""
    template = raw.template
    may_be_rows = len(template) > _FEW_ROWS_CHARACTERS and template.rstrip().endswith(")")
    if not may_be_rows or (head := _UP_TO_ROWS.match(template)) is None:
        return raw
    rows = template[head.end() :].lower()
    if any(word in rows for word in _NOT_ONLY_ROWS):
        return raw
    return raw._replace(template=f"{head[0]}?)")


def with_short_lists(raw: RawStatement) -> tuple[RawStatement, dict[int, list[str]]]:
    """Cut each IN list of literals to its first, and give the whole lists too, by the slot of that first."""
    return _shortened(raw, _LIST)


def with_short_row_lists(raw: RawStatement) -> RawStatement:
    """Cut each list such as `IN ((1, 2), (3, 4))` to its first row. Only for queries: it would change a job's id."""
    return _shortened(raw, _ROW_LIST)[0]


def _shortened(raw: RawStatement, lists: re.Pattern[str]) -> tuple[RawStatement, dict[int, list[str]]]:
    template, literals = raw.template, raw.literals
    parts: list[str] = []
    kept: list[str] = []
    wholes: dict[int, list[str]] = {}
    position = slot = 0
    for found in lists.finditer(template):
        if _IN.search(template, max(0, found.start() - 20), found.start()):
            parts.append(template[position : found.start(1)])
            before = _count_slots(parts[-1])
            kept += literals[slot : slot + before]
            position, first, slot = found.end(1), slot + before - 1, slot + before + _count_slots(found[1])
            wholes[len(kept) - 1] = literals[first:slot]
    if not wholes:
        return raw, wholes
    return raw._replace(template="".join(parts) + template[position:], literals=kept + literals[slot:]), wholes


def without_run_names(template: str) -> str:
    """Put `?` for an INSERT's dated partitions and numbered label."""
    head = _RUN_NAMES.match(template)
    if head is None or head.lastindex == 1:
        return template
    start, opening, closing, label = head.groups("")
    return f"{start}{opening and f'{opening}?{closing}'}{label and f'{label}?'}{template[head.end() :]}"


def is_dated(name: str) -> bool:
    """Whether a partition's name has digits enough for a month, so that the next run may name another."""
    return sum(map(str.isdigit, name)) >= 6


def _count_slots(text: str) -> int:
    return text.count(NUMBER_SLOT) + text.count(STRING_SLOT)
