"""Writing the earlier steps of a calculation into its text, so that a column shows its whole formula.

With `n` defined as `sum(a)` and `d` as `sum(b)`, the step `n / d` becomes `sum(a) / sum(b)`. A formula is plain text,
because those of views are stored and written into later statements in the same way.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from lineage_core.model.lineage import ROWS, Derivation, Kind, Origin

MAX_FORMULA_CHARACTERS = 500

Key = tuple[str, ...]
"""The parts of a dotted name in lower case and without quotes, or the text of a subquery."""
Origins = Mapping[Origin, Derivation]

# Letters, digits, `_`, `$` and all that is not ASCII, but for U+2026, which marks where a text was cut.
_PART = r"(?:`[^`]*+`|[^\x00-#%-/:-@\[-^`{-\x7f\u2026]++)"
_PARTS = re.compile(_PART)
_TOKEN = re.compile(rf"""@*+{_PART}(?:\.{_PART})*+|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|->|\S""")
_UNITS = frozenset(
    {"year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"}
)
_UNIT_COMES_FIRST = ("extract", "timestampadd", "timestampdiff")
_OPENERS = frozenset({"", "(", "[", ",", "when", "then", "else", "distinct", "by", "where"})
_CLOSERS = frozenset({"", ")", "]", ",", "when", "then", "else", "end", "as", "asc", "desc", "order"})
_NESTING = {"(": 1, "[": 1, "{": 1, "case": 1, ")": -1, "]": -1, "}": -1, "end": -1}


class Constant(dict[Origin, Derivation]):
    """The origins of a value that no table feeds: there are none, but it has a formula."""

    def __init__(self, formula: str) -> None:
        self.formula = formula


class Reference(NamedTuple):
    """A place in a formula that may name a column, or that holds a subquery."""

    start: int
    stop: int
    key: Key
    stands_alone: bool
    """No operator is next to it, so whatever replaces it needs no brackets."""


class Formula:
    """One step's text, with what each of its names stands for."""

    def __init__(self, text: str, steps: Mapping[Key, Origins]) -> None:
        self._text = text
        qualifiers = _qualifiers(steps.values()) if len(steps) > 1 else {}
        changing = {key: origins for key, origins in steps.items() if qualifiers or _changes(key, origins)}
        self._steps = {
            key: _Step(key, changing[key], qualifiers)
            for key in {_known(reference.key, steps) for reference in (references(text) if changing else ())}
            if key in changing
        }
        self._branching = [step for step in self._steps.values() if len(step.branches) > 1]
        self._written: dict[tuple[str, ...], str] = {}

    def of(self, origin: Origin | None = None) -> str:
        """Where a step is a UNION, the formula follows the branch that `origin` is in."""
        own = next((step for step in self._branching if origin in step.formulas), None)
        choices = tuple([step.formula(origin, own) for step in self._branching])
        if choices not in self._written:
            formulas = {key: step.formula(origin, own) for key, step in self._steps.items()}
            self._written[choices] = substituted(self._text, lambda key: _with_fields(key, formulas))
        return self._written[choices]


class _Step:
    def __init__(self, key: Key, origins: Origins, qualifiers: Mapping[Origin, str]) -> None:
        groups: dict[str, list[Origin]] = {}
        for origin, derivation in origins.items():
            groups.setdefault(_text_of(derivation), []).append(origin)
        self.formulas: dict[Origin, str] = {}
        self._by_table: dict[str, set[str]] = {}
        self.branches = {origins.formula: 0} if isinstance(origins, Constant) else {}
        """Each different formula, to its position. An empty one leaves the name as it is written."""
        for text, members in groups.items():
            shown = _qualified(text, members, qualifiers) if qualifiers else text
            formula = "" if shown == quoted(key[-1]) else shown
            self.branches.setdefault(formula, len(self.branches))
            for origin in members:
                self.formulas[origin] = formula
                self._by_table.setdefault(origin.table, set()).add(formula)
        self._in_order = list(self.branches)

    def formula(self, origin: Origin | None, own: "_Step | None") -> str:
        """`own` is a step that the origin feeds. The branch that goes with it is known by table, else by position."""
        if len(self.branches) == 1:
            return self._in_order[0]
        if origin is None or own is None:
            return ""
        if origin in self.formulas:
            return self.formulas[origin]
        if len(same_table := self._by_table.get(origin.table, ())) == 1:
            return next(iter(same_table))
        return self._in_order[own.branches[own.formulas[origin]]] if len(own.branches) == len(self.branches) else ""


def substituted(text: str, replacement: Callable[[Key], str]) -> str:
    """Replace each name for which `replacement` is not empty. The work ends at the cap."""
    pieces: list[str] = []
    length = position = 0
    for start, stop, key, stands_alone in references(text):
        if length > MAX_FORMULA_CHARACTERS:
            break
        if new := replacement(key):
            is_subquery = text[start] == "("
            pieces += text[position:start], f"({new})" if is_subquery or not (stands_alone or _is_atom(new)) else new
            length += start - position + len(new)
            position = stop
    whole = "".join(pieces) + text[position:]
    return whole if len(whole) <= MAX_FORMULA_CHARACTERS else whole[: MAX_FORMULA_CHARACTERS - 1] + "…"


@lru_cache(maxsize=512)
def references(text: str) -> tuple[Reference, ...]:
    """Keywords are among them: they do no harm, since no column that they could be taken for is looked up."""
    tokens = list(_TOKEN.finditer(text, 0, MAX_FORMULA_CHARACTERS))
    words = [token[0].lower() for token in tokens] + ["", ""]
    parameters = set(_lambda_parameters(words)) if "->" in text else ()
    found = []
    place = 0
    while place < len(tokens):
        word, start = words[place], tokens[place].start()
        if word == "(" and words[place + 1] in ("select", "with"):
            place = _closing(words, place, len(tokens) - 1)
            found.append(Reference(start, tokens[place].end(), (text[start : tokens[place].end()],), True))
        elif _PARTS.match(word.lstrip("@")) and word.partition(".")[0] not in parameters and _is_value(words, place):
            key = (word,) if word[0] == "@" else parts_of(word)
            stands_alone = words[place - 1] in _OPENERS and words[place + 1] in _CLOSERS
            found.append(Reference(start, tokens[place].end(), key, stands_alone))
        place += 1
    return tuple(found)


def parts_of(name: str) -> Key:
    return tuple([part.strip("`") for part in _PARTS.findall(name)])


def quoted(name: str) -> str:
    return name if _PARTS.fullmatch(name) else f"`{name}`"


def formula_without_columns(origins: Origins) -> str | None:
    """Return the formula of a value such as `now()` or `count(*)`, which has no column edge to show it on."""
    if isinstance(origins, Constant):
        return origins.formula
    if any(origin.column != ROWS for origin in origins):
        return None
    return next((derivation.expression for derivation in origins.values()), None)


def _is_value(words: list[str], place: int) -> bool:
    """Return whether the word is no function, field, type, unit of time or word that was cut."""
    before, after = words[place - 1], words[place + 1]
    if after in ("(", "…", "?") or before in ("as", "."):
        return False
    if words[place] not in _UNITS:
        return True
    follows_amount = before in ("?", ")") or words[place - 2] == "interval"
    return not follows_amount and not (before == "(" and words[place - 2] in _UNIT_COMES_FIRST)


def _closing(words: list[str], place: int, last: int) -> int:
    depth = 0
    for index in range(place, last):
        depth += (words[index] == "(") - (words[index] == ")")
        if not depth:
            return index
    return last


def _lambda_parameters(words: list[str]) -> Iterator[str]:
    for place, word in enumerate(words):
        if word == "->" and words[place + 1] != "?":
            first = place - 1
            while words[place - 1] == ")" and first > 0 and words[first] != "(":
                first -= 1
            yield from words[first:place]


@lru_cache(maxsize=512)
def _is_atom(formula: str) -> bool:
    """A name, a call, a CASE or something in brackets: an operator next to it cannot split it."""
    depth = outside = 0
    for token in _TOKEN.findall(formula.lower()):
        change = _NESTING.get(token, 0)
        outside += depth == 0 and (change == 0 or token == "case" or (token == "(" and not outside))
        depth += change
    return outside <= 1


def _text_of(derivation: Derivation) -> str:
    text = derivation.expression
    return quoted(text) if text and derivation.kind is Kind.IDENTITY else text


def _changes(key: Key, origins: Origins) -> bool:
    return isinstance(origins, Constant) or any(one.expression != key[-1] for one in origins.values())


def _known(key: Key, known: Collection[Key]) -> Key:
    """The longest start of a dotted name that is known. The rest are a struct's fields."""
    while key and key not in known:
        key = key[:-1]
    return key


def _with_fields(key: Key, formulas: Mapping[Key, str]) -> str:
    column = _known(key, formulas)
    formula = formulas.get(column, "")
    if not formula or column == key:
        return formula
    return ".".join([formula if _is_atom(formula) else f"({formula})", *map(quoted, key[len(column) :])])


def _qualifiers(steps: Iterable[Origins]) -> dict[Origin, str]:
    """A table's name for each column that could be taken for another table's, in another step of the formula."""
    first: dict[str, set[str]] = {}
    clashes: dict[str, set[str]] = {}
    for origins in steps:
        tables: dict[str, set[str]] = {}
        for table, column in origins:
            tables.setdefault(column, set()).add(table)
        for column, owners in tables.items():
            if first.setdefault(column, owners) != owners:
                clashes.setdefault(column, set(first[column])).update(owners)
    qualifiers: dict[Origin, str] = {}
    for column, owners in clashes.items():
        names = {table: parts_of(table) for table in owners if "/" not in table and table[0] != "@"}
        length = next((n for n in (1, 2) if len({name[-n:] for name in names.values()}) == len(names)), 3)
        qualifiers |= {Origin(table, column): ".".join(map(quoted, name[-length:])) for table, name in names.items()}
    return qualifiers


def _qualified(text: str, origins: Collection[Origin], qualifiers: Mapping[Origin, str]) -> str:
    """A name that stands for columns of several tables is already qualified, or is a UNION's."""
    owners: dict[str, list[Origin]] = {}
    for origin in origins:
        owners.setdefault(origin.column, []).append(origin)
    names = {
        column: f"{qualifiers[found[0]]}.{quoted(column)}"
        for column, found in owners.items()
        if len(found) == 1 and found[0] in qualifiers
    }
    return substituted(text, lambda key: names.get(key[-1], "")) if names else text
