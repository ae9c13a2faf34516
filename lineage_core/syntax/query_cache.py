"""Recognising a query that has been read before, several times faster than the parser's own cache does.

Dashboards send the same text with new literals many thousands of times a second. One regular expression cuts out the
literals, comments and quoted names. What is left is looked up whole, and no Python loop runs over the pieces.
"""

from collections.abc import Callable, Sequence
from operator import itemgetter

from stringzilla import contains

from lineage_core.model.record import Record
from lineage_core.syntax.normalize import with_short_lists, with_short_row_lists
from lineage_core.syntax.script import NUMBER_SLOT, SPECIAL, STAND_INS, STRING_SLOT, split
from lineage_core.syntax.statement import Statement

MAX_QUERY_CHARACTERS = 50_000
REMEMBERED_BYTES = 40_000_000

_KINDS = str.maketrans(STAND_INS)
_first_character = itemgetter(0)


_Viewed = tuple[tuple[int, ...], Callable[..., str]]
"""The places of the pieces that a literal's dependency reads, and its view."""


class _Layout(Record):
    """The queries that are alike between their pieces."""

    fixed_pieces: Callable[[Sequence[str]], object]
    """Gives the quoted names and hints, which tell them apart as they are written."""
    viewed: tuple[_Viewed, ...]
    """The literals that bear on lineage."""
    comments: tuple[int, ...]
    statements: dict[object, Statement]

    def key(self, pieces: Sequence[str]) -> object:
        if not self.viewed:
            return self.fixed_pieces(pieces)
        return self.fixed_pieces(pieces), *[view(*[pieces[at] for at in places]) for places, view in self.viewed]


class QueryCache:
    """Knows texts of one query in the native dialect. The statement given back has an earlier query's literals."""

    def __init__(self) -> None:
        self._layouts: dict[tuple[object, ...], _Layout] = {}
        self._size = 0

    def get(self, sql: str) -> tuple[Statement, Sequence[str]] | None:
        """Return the statement if it is known, with the comments of this very text."""
        key, pieces = _cut(sql)
        layout = self._layouts.get(key)
        if layout is not None and (statement := layout.statements.get(layout.key(pieces))) is not None:
            return statement, [pieces[place] for place in layout.comments] if layout.comments else ()
        return None

    def add(self, sql: str, statement: Statement) -> None:
        """Remember a query. A full cache starts again. The parser's is behind it, so refilling it parses little."""
        if len(sql) > MAX_QUERY_CHARACTERS:
            return
        key, pieces = _cut(sql)
        kinds = _kinds(pieces)
        self._size += 1_000 + 6 * len(sql) + 60 * len(pieces)
        if self._size > REMEMBERED_BYTES:
            self._layouts, self._size = {}, 0
        viewed, layout = _viewed(sql, kinds, statement), self._layouts.get(key)
        if layout is None or not set(viewed) <= set(layout.viewed):
            viewed = tuple(dict.fromkeys([*(layout.viewed if layout else ()), *viewed]))
            fixed = [place for place, kind in enumerate(kinds) if kind == "`" or (kind == " " and "/*+" in sql)]
            comments = tuple(place for place, kind in enumerate(kinds) if kind == " ")
            layout = self._layouts[key] = _Layout(itemgetter(*fixed) if fixed else len, viewed, comments, {})
        layout.statements[layout.key(pieces)] = statement.without_tree()


def _cut(sql: str) -> tuple[tuple[object, ...], list[str]]:
    parts = SPECIAL.split(sql)
    pieces = parts[1::2]
    return (_kinds(pieces), contains(sql, "/*+"), NUMBER_SLOT.join(parts[::2])), pieces


def _kinds(pieces: Sequence[str]) -> str:
    return "".join(map(_first_character, pieces)).translate(_KINDS)


def _viewed(sql: str, kinds: str, statement: Statement) -> tuple[_Viewed, ...]:
    dependencies = statement.parsed_template.dependencies
    if not dependencies:
        return ()
    places = [place for place, kind in enumerate(kinds) if kind in (NUMBER_SLOT, STRING_SLOT)]
    if len(statement.literals) < len(places):
        # Its IN lists were cut short before it was parsed, so its slots count only the literals that are left.
        raw = with_short_row_lists(split(sql)[0]._replace(literals=list(map(str, places))))
        raw = with_short_lists(raw)[0] if len(statement.literals) < len(raw.literals) else raw
        places = list(map(int, raw.literals))
    return tuple((tuple(places[slot] for slot in slots), view) for slots, view, _ in dependencies)
