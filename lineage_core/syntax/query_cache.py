"""Recognising a query that has been read before, several times faster than the parser's own cache does.

Dashboards send the same text with new literals many thousands of times a second. One regular expression cuts out the
literals, comments and quoted names. What is left is looked up whole, and no Python loop runs over the pieces.
"""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

from lineage_core.syntax.normalize import with_short_lists
from lineage_core.syntax.script import NUMBER_SLOT, SPECIAL, STAND_INS, STRING_SLOT, split
from lineage_core.syntax.statement import Statement

MAX_QUERY_CHARACTERS = 50_000
REMEMBERED_BYTES = 60_000_000

_KINDS = str.maketrans(STAND_INS)
_first_character = itemgetter(0)


class _Layout(NamedTuple):
    """Of the queries that are alike between their pieces."""

    fixed: frozenset[int]
    """The pieces that tell them apart: quoted names, hints, and literals that bear on lineage."""
    fixed_pieces: Callable[[Sequence[str]], object]
    comments: tuple[int, ...]
    statements: dict[object, Statement]


class QueryCache:
    """For texts of one query in the native dialect. The statement given back has an earlier query's literals."""

    def __init__(self) -> None:
        self._layouts: dict[tuple[object, ...], _Layout] = {}
        self._size = 0

    def get(self, sql: str) -> tuple[Statement, list[str]] | None:
        """With the comments of this very text."""
        key, pieces = _cut(sql)
        layout = self._layouts.get(key)
        if layout is not None and (statement := layout.statements.get(layout.fixed_pieces(pieces))) is not None:
            return statement, [pieces[place] for place in layout.comments]
        return None

    def add(self, sql: str, statement: Statement) -> None:
        """When it is full it starts again. The parser's cache is behind it, so refilling it parses nothing."""
        if len(sql) > MAX_QUERY_CHARACTERS:
            return
        key, pieces = _cut(sql)
        kinds = _kinds(pieces)
        self._size += 1_000 + 6 * len(sql) + 120 * len(pieces)
        if self._size > REMEMBERED_BYTES:
            self._layouts, self._size = {}, 0
        fixed = _fixed(sql, kinds, statement)
        layout = self._layouts.get(key)
        if layout is None or not fixed <= layout.fixed:
            fixed |= layout.fixed if layout else frozenset()
            comments = tuple(place for place, kind in enumerate(kinds) if kind == " ")
            layout = self._layouts[key] = _Layout(fixed, itemgetter(*fixed) if fixed else len, comments, {})
        layout.statements[layout.fixed_pieces(pieces)] = statement.without_tree()


def _cut(sql: str) -> tuple[tuple[object, ...], list[str]]:
    parts = SPECIAL.split(sql)
    pieces = parts[1::2]
    return (_kinds(pieces), "/*+" in sql, *parts[::2]), pieces


def _kinds(pieces: Sequence[str]) -> str:
    return "".join(map(_first_character, pieces)).translate(_KINDS)


def _fixed(sql: str, kinds: str, statement: Statement) -> frozenset[int]:
    fixed = {place for place, kind in enumerate(kinds) if kind == "`" or (kind == " " and "/*+" in sql)}
    if dependencies := statement.parsed_template.dependencies:
        literals = [place for place, kind in enumerate(kinds) if kind in (NUMBER_SLOT, STRING_SLOT)]
        if len(statement.literals) < len(literals):
            # Its IN lists were cut short before it was parsed, so its slots count only the literals that are left.
            short, _ = with_short_lists(split(sql)[0]._replace(literals=list(map(str, literals))))
            literals = list(map(int, short.literals))
        fixed.update(literals[dependency.slot] for dependency in dependencies)
    return frozenset(fixed)
