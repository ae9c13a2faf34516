"""A statement that has been read, and the memory that spares parsing one whose template has been met."""

import re
from typing import NamedTuple

from cachetools import LRUCache

from lineage_core.model.ids import task_handle
from lineage_core.model.problems import Problem
from lineage_core.syntax.normalize import with_short_lists, without_rows, without_run_names
from lineage_core.syntax.parsing import Parsed, ParsedTemplate, parse
from lineage_core.syntax.relevance import is_harmless
from lineage_core.syntax.script import RawStatement, split
from lineage_core.syntax.statement_nodes import Node

REMEMBERED_CHARACTERS = 12_000_000
_OVERHEAD_CHARACTERS = 300
_PARSES_PER_TEMPLATE = 8

_HARMLESS = Parsed(None, ParsedTemplate((), "", "", "", (), None))
_DBT_NODE = re.compile(r'"node_id"\s*:\s*"([^"]{1,500})"')
_DYNAMIC_OVERWRITE = re.compile(r"""/\*\+.*?\bdynamic_overwrite["'`]?\s*=\s*["']?(\w+)""", re.IGNORECASE | re.DOTALL)


class Task(NamedTuple):
    name: str | None
    handle: str | None
    scheduled: bool


class Statement:
    def __init__(self, raw: RawStatement, parsed_template: ParsedTemplate, tree: Parsed | Problem | None) -> None:
        self.parsed_template = parsed_template
        self._raw = raw
        self._tree = tree
        self.text = raw.text.strip()
        self.terminated = raw.terminated
        self.masked = parsed_template.masked
        self.shape = parsed_template.shape
        self.skeleton = parsed_template.skeleton
        """SQL that resolves as this does, without the literals that do not bear on it."""

    def tree(self) -> Node | Problem | None:
        if self._tree is None:
            self._tree = parse(self._raw)
        return self._tree.node if isinstance(self._tree, Parsed) else self._tree

    @property
    def task(self) -> Task | None:
        task = self.parsed_template.task
        if task is None:
            return None
        name = task.name[-1] if task.name else None
        return Task(name, task_handle(name) if name else None, task.scheduled)

    @property
    def dbt_node(self) -> str | None:
        return next((found[1] for comment in self._raw.comments if (found := _DBT_NODE.search(comment))), None)

    @property
    def dynamic_overwrite(self) -> bool | None:
        """What its hint says."""
        for comment in self._raw.comments:
            if found := _DYNAMIC_OVERWRITE.match(comment):
                return found[1].lower() in ("true", "on", "1")
        return None


class StatementParser:
    def __init__(self, *, remember: bool) -> None:
        self._parsed_templates: LRUCache[str, tuple[ParsedTemplate, ...]] = LRUCache(
            REMEMBERED_CHARACTERS * remember, _weight
        )

    def read(self, text: str, *, succeeded: bool, dialect: str = "starrocks") -> list[Statement]:
        return [self._statement(raw, succeeded) for raw in split(text)]

    def _statement(self, raw: RawStatement, succeeded: bool) -> Statement:
        if is_harmless(raw.template, succeeded=succeeded):
            return Statement(raw, _HARMLESS.parsed_template, _HARMLESS)
        raw = without_rows(raw)
        short, lists = with_short_lists(raw)
        parsed_template, tree = self._parsed_template(short)
        # A list's values can matter, as PIVOT's do, and an error's position is counted in the whole text.
        if lists and (
            isinstance(tree, Problem) or any(dependency.slot in lists for dependency in parsed_template.dependencies)
        ):
            return Statement(raw, *self._parsed_template(raw))
        return Statement(short, parsed_template, tree)

    def _parsed_template(self, raw: RawStatement) -> tuple[ParsedTemplate, Parsed | Problem | None]:
        key = without_run_names(raw.template)
        parsed_templates = self._parsed_templates.get(key, ())
        literals = raw.literals
        for parsed_template in parsed_templates:
            if all(view(literals[slot]) == value for slot, view, value in parsed_template.dependencies):
                return parsed_template, None
        parsed = parse(raw)
        if isinstance(parsed, Problem):
            return _HARMLESS.parsed_template, parsed
        parsed_templates = (parsed.parsed_template, *parsed_templates[: _PARSES_PER_TEMPLATE - 1])
        if _weight(parsed_templates) * 100 <= self._parsed_templates.maxsize:
            self._parsed_templates[key] = parsed_templates
        return parsed.parsed_template, parsed


def _weight(parsed_templates: tuple[ParsedTemplate, ...]) -> int:
    return sum(len(parsed_template.skeleton) + _OVERHEAD_CHARACTERS for parsed_template in parsed_templates)
