"""One statement's text to its tree, or to the problem that says why there is none."""

import re
import sys
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, count
from typing import Any, NamedTuple

from lineage_core.model.problems import Code, Problem
from lineage_core.model.record import Record
from lineage_core.syntax import clauses, runtime
from lineage_core.syntax.client import PLACEHOLDER_MARK
from lineage_core.syntax.commands import CommandBuilder
from lineage_core.syntax.definitions import DefinitionBuilder
from lineage_core.syntax.errors import ENDS_EARLY, NEVER_CLOSED, Malformed, TooLarge, Withheld
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.hints import is_on
from lineage_core.syntax.literals import unquoted
from lineage_core.syntax.nodes import Name, Shown, Values
from lineage_core.syntax.placeholders import Placeholders
from lineage_core.syntax.places import MAX_PLACES, LiteralPlace
from lineage_core.syntax.procedures import ProcedureBuilder
from lineage_core.syntax.queries import QueryBuilder
from lineage_core.syntax.relevance import is_prepared_export
from lineage_core.syntax.samples import Reading
from lineage_core.syntax.script import UNCLOSED, RawStatement, split
from lineage_core.syntax.source import LiteralDependency, Source
from lineage_core.syntax.statement_nodes import (
    BrokerLoad,
    CreateFromQuery,
    Export,
    Insert,
    Node,
    Pipe,
    PlainQuery,
    RoutineLoad,
    RowChange,
    Task,
)
from lineage_core.syntax.tokens import Tokens
from lineage_core.syntax.verbs import Verb, verb_of
from lineage_core.syntax.writes import WriteBuilder

MAX_CHARACTERS = 8_000_000
MAX_TOKENS = 2_200_000
MAX_DEPTH = 250
TOO_DEEP = f"the statement nests more than {MAX_DEPTH} levels deep"

_MAX_NAME_PLACEHOLDERS = 100
_PLACEHOLDER = "a placeholder stands for more than a name or a value; fill it with --var"
_FRAMES = 1000 + 40 * MAX_DEPTH
_NESTING = {
    **dict.fromkeys((Sql.LEFT_PAREN, Sql.LEFT_BRACKET, Sql.LEFT_BRACE, Sql.CASE), 1),
    **dict.fromkeys((Sql.RIGHT_PAREN, Sql.RIGHT_BRACKET, Sql.RIGHT_BRACE, Sql.END), -1),
}
_CLAUSE_WORDS = frozenset(
    {"ALTER", "AS", "CREATE", "DELETE", "DROP", "EXCEPT", "FROM", "GROUP", "HAVING", "INSERT", "INTERSECT", "INTO"}
    | {"JOIN", "LIMIT", "ON", "ORDER", "SELECT", "SET", "TABLE", "UNION", "UPDATE", "VIEW", "WHERE", "WITH"}
)
_DESCRIPTIONS = {Sql.NUMBER: "number", Sql.STRING: "string", Sql.BINARY_STRING: "string"}
_DESCRIPTIONS |= dict.fromkeys((Sql.IDENTIFIER, Sql.QUOTED_IDENTIFIER, Sql.DOT_IDENTIFIER), "name")


class ParsedTemplate(Record, dict=True):
    """What all statements with this template have in common, if their literals meet its `dependencies`."""

    dependencies: tuple[LiteralDependency, ...]
    masked: str
    skeleton: str
    shape: str
    tables: tuple[Name, ...]
    task: Task | None
    comments: tuple[str, ...] = ()
    is_query: bool = False
    verb: Verb = Verb.OTHER
    has_unnamed_columns: bool = False
    """Whether a `*` or a PIVOT takes columns that the text does not name."""
    has_variables: bool = False
    places: tuple[LiteralPlace, ...] = ()
    """Of the literals in a job's or a definition's expressions."""
    is_definition: bool = False
    """It is logged once and then holds, as a view does."""
    shown: frozenset[int | str] = frozenset()
    read_slots: frozenset[int] = frozenset()
    """The slots of all its `dependencies`."""

    @cached_property
    def derived(self) -> dict[object, Any]:
        """What the graph keeps from one run of it for the next."""
        return {}


class Parsed(NamedTuple):
    node: Node | None
    """None when the statement cannot affect lineage."""
    parsed_template: ParsedTemplate


def parse(raw: RawStatement) -> Parsed | Problem:
    if is_prepared_export(raw):
        message = "a prepared query that writes a file is not followed; send the query itself"
        return Problem(Code.SYNTAX_ERROR, f"line {first_line(raw)}: {message}")
    placeholders = None
    try:
        tokens = _tokens(raw.template)
        if not raw.template.isascii():
            _check_spaces(tokens)
        placeholders = Placeholders(tokens) if PLACEHOLDER_MARK in raw.template else None
        return _parsed(tokens, raw, placeholders)
    except Malformed as error:
        line, column = raw.position(tokens.offset(error.token))
        is_placeholder = placeholders is not None and error.token in placeholders.values
        reason = _PLACEHOLDER if is_placeholder else error.reason or _found(tokens, error.token)
        return Problem(Code.SYNTAX_ERROR, f"line {line}, column {column}: {reason}")
    except (TooLarge, RecursionError) as error:
        return Problem(Code.TOO_LARGE, f"line {first_line(raw)}: {error if isinstance(error, TooLarge) else TOO_DEEP}")
    except Withheld:
        reason = "a placeholder; fill it with --var" if placeholders else "masked in the log"
        return Problem(Code.SQL_WITHHELD, f"line {first_line(raw)}: a path or a name is {reason}")


def _parsed(tokens: Tokens, raw: RawStatement, placeholders: Placeholders | None) -> Parsed:
    for attempt in count():
        source = Source(tokens, raw.literals, placeholders.values if placeholders else (), raw.shown)
        try:
            node, task = _statement(runtime.run("statement", tokens.types), source)
            break
        except Malformed as error:
            if not placeholders or attempt == _MAX_NAME_PLACEHOLDERS or not placeholders.take_as_name(error.token):
                raise
    parsed_template = ParsedTemplate(
        dependencies=tuple(source.dependencies),
        masked=source.masked(),
        skeleton=source.skeleton(),
        shape=source.shape(),
        tables=tuple(dict.fromkeys(source.tables)),
        task=task,
        comments=tuple(source.comments),
        is_query=isinstance(node, PlainQuery),
        verb=verb_of(tokens.types, source.shape_start),
        has_unnamed_columns=source.has_unnamed_columns,
        has_variables=Sql.AT in tokens.types,
        places=places if _computes(node) and len(places := source.places()) <= MAX_PLACES else (),
        is_definition=isinstance(node, RoutineLoad | Pipe)
        or (isinstance(node, CreateFromQuery) and node.kind != "ctas"),
        shown=raw.shown,
        read_slots=frozenset(slot for dependency in source.dependencies for slot in dependency.slots),
    )
    return Parsed(node, parsed_template)


def _computes(node: Node | None) -> bool:
    """Return whether the statement writes what it works out. The rows that an application inserts are data."""
    if isinstance(node, Insert):
        return not isinstance(node.source.first, Values)
    return isinstance(node, CreateFromQuery | RowChange | Export | BrokerLoad | RoutineLoad | Pipe)


def parse_expression(text: str) -> Shown | None:
    """Parse the expression of a generated column. None if it cannot be read."""
    for raw in split(text)[:1]:
        try:
            tokens = _tokens(raw.template)
            source = Source(tokens, raw.literals)
            return DefinitionBuilder(source, QueryBuilder(source)).generated(
                runtime.run("loneExpression", tokens.types).value
            )
        except (Malformed, TooLarge, Withheld, RecursionError):
            break
    return None


def _tokens(template: str) -> Tokens:
    if len(template) > MAX_CHARACTERS:
        raise TooLarge(f"the statement has more than {MAX_CHARACTERS:,} characters besides its literals and comments")
    tokens = Tokens(template)
    if len(tokens.types) > MAX_TOKENS:
        raise TooLarge(f"the statement has more than {MAX_TOKENS:,} tokens")
    if len(tokens.types) > MAX_DEPTH and max(_depths(tokens.types), default=0) > MAX_DEPTH:
        raise TooLarge(TOO_DEEP)
    if sys.getrecursionlimit() < _FRAMES:
        sys.setrecursionlimit(_FRAMES)  # never lowered again, since another thread may be relying on it
    return tokens


def _check_spaces(tokens: Tokens) -> None:
    """StarRocks takes a no-break space for a letter, so `a FROM s` typed with one can pass for `a` and an alias."""
    for index, text in enumerate(tokens.texts):
        words = text.upper().split() if tokens.types[index] == Sql.IDENTIFIER else []
        if len(words) > 1 and not _CLAUSE_WORDS.isdisjoint(words):
            raise Malformed(index, "a no-break or wide space joins two words into one name; use a plain space")


def _depths(types: list[int]) -> Iterator[int]:
    """END can also be a name, so the depth is kept from going below zero."""
    return accumulate(filter(None, map(_NESTING.get, types)), lambda depth, step: max(depth + step, 0))


def _statement(context: runtime.Context, source: Source) -> tuple[Node | None, Task | None]:
    queries = QueryBuilder(source)
    writes, definitions = WriteBuilder(source, queries), DefinitionBuilder(source, queries)
    if context.createTable_ or context.createView_ or context.alterView_ or context.submitTask_:
        queries.reading = Reading.TYPE
    if context.submitTask_ is not None:
        return _task(context.submitTask_, source, writes, definitions)
    if context.change is not None:
        return writes.row_change(context.change, context.ctes), None
    if context.export is not None:
        return writes.query_export(context.export, context.ctes), None
    builders = (
        (context.insert_, writes.insert),
        (context.exportTable_, writes.export_table),
        (context.createPipe_, writes.pipe),
        (context.brokerLoad_, writes.broker_load),
        (context.routineLoad_, writes.routine_load),
        (context.createDictionary_, writes.dictionary),
        (context.createTable_, definitions.create_table),
        (context.createView_, definitions.create_view),
        (context.alterView_, definitions.alter_view),
        (context.alterTable_, definitions.alter_table),
        (context.callProcedure_, ProcedureBuilder(source, queries).call),
        (context.command_, CommandBuilder(source, queries).command),
    )
    return next(build(part) for part, build in builders if part is not None), None


def _task(
    context: runtime.Context, source: Source, writes: WriteBuilder, definitions: DefinitionBuilder
) -> tuple[Node | None, Task | None]:
    body = context.insert_ or context.createTable_
    if body is None:
        return None, None
    if context.scheduled is not None:
        clauses.checked(clauses.TASK, source, context.scheduled, body.start - 1)
    source.shape_start = body.start  # its runs are logged as the body alone, and are the same job
    name: Name = ()
    if context.task is not None:
        indexes = [index for index in range(context.task.start, context.task.stop) if source.texts[index] != "."]
        name = tuple(source.word_at(index).removeprefix(".") for index in indexes)
    node = writes.insert(body) if context.insert_ else definitions.create_table(body)
    return node, Task(name, context.scheduled is not None, _dynamic_overwrite(context.settings, source))


def _dynamic_overwrite(property_lists: list[runtime.Context], source: Source) -> bool | None:
    for properties in property_lists:
        for key, value in zip(properties.keys, properties.values, strict=True):
            name = unquoted(source.literal(key.start) or "''").lower().removeprefix("session.")
            if name == "dynamic_overwrite" and (literal := source.literal(value.start)):
                return is_on(unquoted(literal))
    return None


def _found(tokens: Tokens, index: int) -> str:
    """Names are not quoted either: after a stray quote, a string's content reads as names."""
    if UNCLOSED in tokens.texts[index : index + 1]:
        return NEVER_CLOSED
    if index >= len(tokens.types):
        return ENDS_EARLY
    text = tokens.texts[index]
    what = _DESCRIPTIONS.get(tokens.types[index]) or (text.upper() if text.isprintable() else "control character")
    rest = "; a quote or comment after it is never closed, so the rest could not be read" * (
        tokens.texts[-1] == UNCLOSED
    )
    return f"unexpected {what}{rest}"


def first_line(raw: RawStatement) -> int:
    start = re.search(r"\S", raw.template)
    return raw.position(start.start() if start else 0)[0]
