"""A statement that has been read, and the cache that spares parsing one whose template has been met before."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from cachetools import LRUCache
from msgspec import Struct, structs

from lineage_core.model.constants import SHOWN, Marks, hint, marks_of
from lineage_core.model.ids import task_handle
from lineage_core.model.problems import Code, Problem
from lineage_core.syntax import client, hints, places, trino
from lineage_core.syntax.nodes import Name
from lineage_core.syntax.normalize import with_short_lists, with_short_row_lists, without_rows, without_run_names
from lineage_core.syntax.parsing import Parsed, ParsedTemplate, first_line, parse
from lineage_core.syntax.relevance import is_harmless, is_query
from lineage_core.syntax.scheduler_comments import Scheduled, scheduled
from lineage_core.syntax.script import RawStatement, split
from lineage_core.syntax.side_statements import side_node
from lineage_core.syntax.source import all_hold
from lineage_core.syntax.statement_nodes import Assignment, Node, SetSetting, SetVariables
from lineage_core.syntax.verbs import Verb

REMEMBERED_CHARACTERS = 14_000_000
MAX_QUERY_TOKENS = 60_000
"""Far less than a job may have: a token takes over a kilobyte while it is parsed, and anyone can send a query."""
_OVERHEAD_CHARACTERS = 900
_TEXTS_SHARE = 7  # of the parses' room, one part in so many
_FEW_LITERALS = 4
_PARSES_PER_TEMPLATE = 8

_NO_TEMPLATE = ParsedTemplate((), "", "", "", (), None)
_QUERY_TOO_LARGE = Problem(
    Code.TOO_LARGE, f"the query has more than {MAX_QUERY_TOKENS:,} tokens besides its lists of values"
)
_TOKEN = re.compile(r"\w++|`[^`]*+`|\S")
_GROUP_BY_ALIAS = "enable_groupby_use_output_alias"
_TAGS = (client.BLOCK_START, client.BLOCK_END, client.OTHER_TAG)
_TEMPLATE_LOGIC = "the statement holds or is inside template logic ({% … %}); compile the template first"


class Task(NamedTuple):
    name: str | None
    handle: str | None
    scheduled: bool


class Statement(Struct, eq=False):
    """Build one with `of`."""

    parsed_template: ParsedTemplate
    _raw: RawStatement
    _tree: Parsed | Problem | None
    masked: str
    shape: str
    skeleton: str
    """Native SQL that resolves as this does, without the literals that do not bear on lineage."""
    verb: Verb
    tables: tuple[Name, ...]
    """Every name that may be a table's, the written one first."""
    dbt_node: str | None
    task: Task | None = None
    dynamic_overwrite: bool | None = None
    """What its hint says, or else the hint or property of its SUBMIT TASK."""
    group_by_alias: bool | None = None
    """What its hint says."""
    marks: Marks = ()
    """For each of the template's `places`, whether it holds a constant. Empty until it has been marked."""
    _hinted: Sequence["Statement"] = ()
    _lists: Mapping[int, Sequence[str]] = {}

    @classmethod
    def of(cls, raw: RawStatement, template: ParsedTemplate, tree: Parsed | Problem | None) -> "Statement":
        node = hints.dbt_node(raw.comments) if raw.comments else None
        texts = template.masked, template.shape, template.skeleton
        statement = cls(template, raw, tree, *texts, template.verb, template.tables, node)
        if (task := template.task) is not None:
            name = task.name[-1] if task.name else None
            statement.task = Task(name, task_handle(name) if name else None, task.scheduled)
            statement.dynamic_overwrite = task.dynamic_overwrite
        return statement

    def tree(self) -> Node | Problem | None:
        if self._tree is None:
            self._tree = parse(self._raw)
        return self._tree.node if isinstance(self._tree, Parsed) else self._tree

    def copy(self) -> "Statement":
        return structs.replace(self)

    def without_tree(self) -> "Statement":
        """Return a copy for a cache. The tree is far larger than the rest, and is parsed again if it is needed."""
        lean = self.copy()
        lean._tree = None
        return lean

    def literal_facts(self) -> list[places.LiteralFacts | None]:
        return places.read(self.parsed_template.places, self._raw.literals, self._lists)

    def likeness(self, loose: Sequence[bool]) -> places.Likeness:
        """Return what another run needs to have the same `literal_facts`, but for the `loose` places' digests."""
        return places.Likeness.of(self.parsed_template.places, loose, self._raw.literals, self._lists)

    def has(self, likeness: places.Likeness) -> bool:
        return likeness.holds(self._raw.literals, self._lists)

    def hinted_variables(self) -> list[Assignment]:
        trees = [statement.tree() for statement in self._hinted]
        return [assignment for tree in trees if isinstance(tree, SetVariables) for assignment in tree.assignments]

    def unreadable(self, problem: Problem) -> "Statement":
        """Return a statement to take this one's place in the batch, which is reported and not applied."""
        return Statement.of(self._raw, _NO_TEMPLATE, problem)

    def take_hints(self, settings: dict[str, bool], variables: Sequence["Statement"]) -> None:
        """Hints that bear on resolution go into the skeleton. They stay out of the shape, as all comments do."""
        self.dynamic_overwrite = settings.get("dynamic_overwrite", self.dynamic_overwrite)
        self.group_by_alias = settings.get(_GROUP_BY_ALIAS)
        if self.group_by_alias is not None:
            self.skeleton += f" /*+ SET_VAR({_GROUP_BY_ALIAS} = {self.group_by_alias}) */"
        self._hinted = variables
        for statement in variables:
            assignments = statement.skeleton.removeprefix("SET").replace("*/", "*\\/")
            self.skeleton += f" /*+ SET_USER_VARIABLE({assignments}) */"
            self.tables += statement.tables

    @property
    def text(self) -> str:
        return client.as_typed(self._raw.text.strip())

    @property
    def template(self) -> str:
        return self._raw.template

    @property
    def literals(self) -> Sequence[str]:
        return self._raw.literals

    @property
    def is_query(self) -> bool:
        """Whether it is a query that writes nothing, and was parsed."""
        return self.parsed_template.is_query

    @property
    def is_unreadable_query(self) -> bool:
        return isinstance(self._tree, Problem) and is_query(self._raw.template)

    @property
    def is_malformed(self) -> bool:
        return isinstance(self._tree, Problem) and self._tree.code is Code.SYNTAX_ERROR

    @property
    def terminated(self) -> bool:
        return self._raw.terminated

    @property
    def scheduled(self) -> Scheduled:
        """The name of its scheduled task, in StarRocks or by a comment, and the owner that a comment gives."""
        found, task = scheduled(self._raw.comments), self.task
        return found._replace(name=task.name) if task and task.scheduled else found


class StatementParser:
    def __init__(self, *, remember: bool, characters: int = REMEMBERED_CHARACTERS) -> None:
        self._parsed_templates: LRUCache[str, tuple[ParsedTemplate, ...]] = LRUCache(characters * remember, _weight)
        self._texts: LRUCache[tuple[str, bool, str], tuple[Statement, int]]
        """Those of one statement that may well come again word for word, as a DROP or a job's stored SQL does."""
        self._texts = LRUCache(characters * remember // _TEXTS_SHARE, itemgetter(1))

    def read(self, text: str, *, succeeded: bool, dialect: str = "starrocks", queries: bool = False) -> list[Statement]:
        """Text that is not known to have `succeeded` is a script. In other text, `queries` are parsed on request."""
        key, size = (text, succeeded, dialect), len(text) + _OVERHEAD_CHARACTERS // 2
        if queries or size * 100 > self._texts.maxsize:
            return self._read(*key, queries)
        if key in self._texts:
            return [self._texts[key][0].copy()]
        statements = self._read(*key, queries)
        is_one = len(statements) == 1 and statements[0].skeleton
        if is_one and (not succeeded or len(statements[0].literals) <= _FEW_LITERALS):
            self._texts[key] = statements[0].without_tree(), size
        return statements

    def _read(self, text: str, succeeded: bool, dialect: str, queries: bool) -> list[Statement]:
        if not succeeded:
            return list(self._script(text, dialect))
        native = trino.as_native(text) if dialect == "trino" else None
        if native is None:
            return [self._statement(raw, succeeded, queries) for raw in split(text)]
        statements = [self._statement(raw, succeeded, queries) for raw in split(native)]
        if any(statement.is_malformed for statement in statements):
            again = self.read(text, succeeded=True, queries=queries)
            return statements if any(statement.is_malformed for statement in again) else again
        return statements

    def with_marks(self, statement: Statement, marks: Marks) -> Statement:
        """Return a copy whose skeleton has the marks, and whose formulas show the constants that they say to."""
        template = statement.parsed_template
        marked, marks_hint = statement.copy(), hint(marks)
        if SHOWN in marks_hint:
            shown = [value for (value, _), mark in zip(template.places, marks, strict=True) if mark[0] == SHOWN]
            marked._raw = statement._raw._replace(shown=frozenset(value for value in shown if value is not None))
            marked.parsed_template, marked._tree = self._parsed_template(marked._raw)
        other_hints = statement.skeleton[len(template.skeleton) :]
        marked.skeleton, marked.marks = f"{marked.parsed_template.skeleton}{other_hints}{marks_hint}", marks
        return marked

    def _script(self, script: str, default_dialect: str) -> Iterator[Statement]:
        """A client sends a script's statements one by one, so SET sql_dialect governs those after it."""
        dialects: dict[bool, bool | str | None] = {}  # by whether it was set globally
        dialect, open_blocks = default_dialect, 0
        for raw in split(client.as_sql(script)):
            if open_blocks and (after := client.after_blocks(raw, open_blocks)) is not None:
                raw, open_blocks = after, 0
                if not raw.template.strip():
                    continue
            template = raw.template
            if open_blocks or any(tag in template for tag in _TAGS):
                open_blocks = max(
                    open_blocks + template.count(client.BLOCK_START) - template.count(client.BLOCK_END), 0
                )
                problem = Problem(Code.SYNTAX_ERROR, f"line {first_line(raw)}: {_TEMPLATE_LOGIC}")
                yield Statement.of(raw, _NO_TEMPLATE, problem)
                continue
            statement = self._in_trino(raw) if dialect == "trino" else self._statement(raw, succeeded=False)
            if "sql_dialect" in statement.shape and isinstance(tree := statement.tree(), SetVariables):
                for setting in tree.settings:
                    if isinstance(setting, SetSetting) and setting.name == "sql_dialect":
                        dialects[setting.is_global] = setting.value
                dialect = str(dialects.get(False) or dialects.get(True) or default_dialect)
            yield statement

    def _in_trino(self, raw: RawStatement) -> Statement:
        translated = split(trino.as_native(raw.text) or "")
        if len(translated) != 1:
            return self._statement(raw, succeeded=False)
        native = translated[0]._replace(line=raw.line, column=raw.column, terminated=raw.terminated)
        statement = self._statement(native._replace(comments=raw.comments), succeeded=False)
        if statement.is_malformed and not (again := self._statement(raw, succeeded=False)).is_malformed:
            return again
        return statement

    def _statement(self, raw: RawStatement, succeeded: bool, queries: bool = False) -> Statement:
        if queries and is_query(raw.template):
            raw = with_short_row_lists(raw)
            if len(raw.template) > MAX_QUERY_TOKENS and _is_too_large(with_short_lists(raw)[0].template):
                return Statement.of(raw, _NO_TEMPLATE, _QUERY_TOO_LARGE)
        elif is_harmless(raw, succeeded=succeeded):
            return Statement.of(raw, _NO_TEMPLATE, Parsed(side_node(raw.template), _NO_TEMPLATE))
        statement = self._parsed(raw)
        if raw.comments and statement.skeleton and (found := [one for one in raw.comments if one.startswith("/*+")]):
            # StarRocks ignores a hint that it cannot parse.
            assignments = [self._parsed(one) for text in hints.user_variables(found) for one in split(f"SET {text}")]
            statement.take_hints(hints.settings(found), [one for one in assignments if one.skeleton])
            if (marks := marks_of(found[-1])) and len(marks) == len(statement.parsed_template.places):
                return self.with_marks(statement, marks)
        return statement

    def _parsed(self, raw: RawStatement) -> Statement:
        raw = without_rows(raw)
        short, lists = with_short_lists(raw)
        parsed_template, tree = self._parsed_template(short)
        # A list's values can matter, as PIVOT's do, and an error's position is counted in the whole text.
        if lists and (isinstance(tree, Problem) or not parsed_template.read_slots.isdisjoint(lists)):
            return Statement.of(raw, *self._parsed_template(raw))
        statement = Statement.of(short, parsed_template, tree)
        statement._lists = lists
        return statement

    def _parsed_template(self, raw: RawStatement) -> tuple[ParsedTemplate, Parsed | Problem | None]:
        key = without_run_names(raw.template)
        try:
            parsed_templates = self._parsed_templates[key]
        except KeyError:
            parsed_templates = ()
        for parsed_template in parsed_templates:
            if parsed_template.shown == raw.shown and all_hold(parsed_template.dependencies, raw.literals):
                return parsed_template, None
        parsed = parse(raw)
        if isinstance(parsed, Problem):
            return _NO_TEMPLATE, parsed
        parsed_templates = (parsed.parsed_template, *parsed_templates[: _PARSES_PER_TEMPLATE - 1])
        if _weight(parsed_templates) * 100 <= self._parsed_templates.maxsize:
            self._parsed_templates[key] = parsed_templates
        return parsed.parsed_template, parsed


def _is_too_large(template: str) -> bool:
    return any(islice(_TOKEN.finditer(template), MAX_QUERY_TOKENS, None))


def _weight(parsed_templates: tuple[ParsedTemplate, ...]) -> int:
    return sum(len(one.skeleton) + sum(map(len, one.comments)) + _OVERHEAD_CHARACTERS for one in parsed_templates)
