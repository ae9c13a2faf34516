"""A statement that has been read, and the memory that spares parsing one whose template has been met."""

import re
from typing import NamedTuple

from cachetools import LRUCache

from lineage_core.model.ids import task_handle
from lineage_core.model.problems import Problem
from lineage_core.syntax.normalize import with_short_lists, without_rows, without_run_names
from lineage_core.syntax.parsing import Form, Parsed, parse
from lineage_core.syntax.relevance import is_harmless
from lineage_core.syntax.script import Piece, split
from lineage_core.syntax.statement_nodes import Node

REMEMBERED_CHARACTERS = 12_000_000
_OVERHEAD_CHARACTERS = 300
_FORMS_PER_TEMPLATE = 8

_HARMLESS = Parsed(None, Form((), "", "", "", (), None))
_DBT_NODE = re.compile(r'"node_id"\s*:\s*"([^"]{1,500})"')
_DYNAMIC_OVERWRITE = re.compile(r"""/\*\+.*?\bdynamic_overwrite["'`]?\s*=\s*["']?(\w+)""", re.IGNORECASE | re.DOTALL)


class Task(NamedTuple):
    name: str | None
    handle: str | None
    scheduled: bool


class Statement:
    def __init__(self, piece: Piece, form: Form, tree: Parsed | Problem | None) -> None:
        self.form = form
        self._piece = piece
        self._tree = tree
        self.text = piece.text.strip()
        self.terminated = piece.terminated
        self.masked = form.masked
        self.shape = form.shape
        self.skeleton = form.skeleton
        """SQL that resolves as this does, without the literals that do not bear on it."""

    def tree(self) -> Node | Problem | None:
        if self._tree is None:
            self._tree = parse(self._piece)
        return self._tree.node if isinstance(self._tree, Parsed) else self._tree

    @property
    def task(self) -> Task | None:
        task = self.form.task
        if task is None:
            return None
        name = task.name[-1] if task.name else None
        return Task(name, task_handle(name) if name else None, task.scheduled)

    @property
    def dbt_node(self) -> str | None:
        return next((found[1] for comment in self._piece.comments if (found := _DBT_NODE.search(comment))), None)

    @property
    def dynamic_overwrite(self) -> bool | None:
        """What its hint says."""
        for comment in self._piece.comments:
            if found := _DYNAMIC_OVERWRITE.match(comment):
                return found[1].lower() in ("true", "on", "1")
        return None


class Reader:
    def __init__(self, *, remember: bool) -> None:
        self._forms: LRUCache[str, tuple[Form, ...]] = LRUCache(REMEMBERED_CHARACTERS * remember, _weight)

    def read(self, text: str, *, succeeded: bool) -> list[Statement]:
        return [self._statement(piece, succeeded) for piece in split(text)]

    def _statement(self, piece: Piece, succeeded: bool) -> Statement:
        if is_harmless(piece.template, succeeded=succeeded):
            return Statement(piece, _HARMLESS.form, _HARMLESS)
        piece = without_rows(piece)
        short, lists = with_short_lists(piece)
        form, tree = self._form(short)
        # A list's values can matter, as PIVOT's do, and an error's position is counted in the whole text.
        if lists and (isinstance(tree, Problem) or any(reading.slot in lists for reading in form.readings)):
            return Statement(piece, *self._form(piece))
        return Statement(short, form, tree)

    def _form(self, piece: Piece) -> tuple[Form, Parsed | Problem | None]:
        key = without_run_names(piece.template)
        forms = self._forms.get(key, ())
        literals = piece.literals
        for form in forms:
            if all(view(literals[slot]) == value for slot, view, value in form.readings):
                return form, None
        parsed = parse(piece)
        if isinstance(parsed, Problem):
            return _HARMLESS.form, parsed
        forms = (parsed.form, *forms[: _FORMS_PER_TEMPLATE - 1])
        if _weight(forms) * 100 <= self._forms.maxsize:
            self._forms[key] = forms
        return parsed.form, parsed


def _weight(forms: tuple[Form, ...]) -> int:
    return sum(len(form.skeleton) + _OVERHEAD_CHARACTERS for form in forms)
