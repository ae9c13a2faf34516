"""SQL scripts as events."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from consumer.audit.decoder import GARBLED
from consumer.audit.encoding import to_text
from consumer.audit.logged_sql import has_garbled_name
from consumer.files.logs import Advance, Fault
from consumer.files.sources import Source, opened, without_colours
from lineage_core.model.events import Event
from lineage_core.model.names import digest
from lineage_core.model.problems import Problem
from lineage_core.syntax.relevance import QUOTE_OR_COMMENT

_END_OF_STATEMENT = re.compile(rf"{QUOTE_OR_COMMENT.pattern}|(?P<end>;(?:[ \t]*+\n)?)", re.DOTALL)
_SESSION_CHANGE = re.compile(
    r"(?:\s++|--[^\n]*+|/\*(?>.*?\*/))*+((?:use|set\s++catalog)\b[^;]*+;)", re.IGNORECASE | re.DOTALL
)
_INVISIBLE = re.compile(rf"{QUOTE_OR_COMMENT.pattern}|(?P<space>[\xa0\u2000-\u200b\u202f\ufeff])", re.DOTALL)
_LINE_NUMBER = re.compile(r"^line (\d+)")


def script_events(sources: Sequence[Source], database: str, advance: Advance) -> Iterator[Event | Fault]:
    """One event a file, keyed by its content, so that ingesting it again changes nothing."""
    copies = Counter[str]()
    for source in sources:
        with opened(source) as (text, _):
            sql = _as_typed(to_text(text.read().encode(errors="surrogateescape")))
        content = digest(database, sql)
        copies[content] += 1
        key = f"{content}/{copies[content]}"
        if has_garbled_name(sql):
            yield Fault(GARBLED, source.name)
        else:
            yield Event(
                sql=sql,
                time=source.modified,
                key=key,
                database=database,
                connection=key,
                logged=False,
                place=source.name,
            )
        advance(source.size)


def _as_typed(sql: str) -> str:
    """Without the invisible characters that come of joining files, or of copying from a web page or a terminal."""
    sql = without_colours(sql).rstrip("\x1a\0")
    if sql.isascii():
        return sql
    return _INVISIBLE.sub(lambda match: " " if match["space"] else match[0], sql)


def in_parts(script: Event, statements: int) -> Iterator[tuple[Event, int]]:
    """The script in parts of about so many statements, each with what to add to the line numbers in it.

    A part after the first starts with a line that repeats the USE and SET CATALOG statements in force.
    """
    sql, session, preamble = script.sql, dict[str, None](), ""
    part_start = statement_start = count = lines_before = 0

    def part(end: int) -> tuple[Event, int]:
        event = replace(script, sql=preamble + sql[part_start:end], key=f"{script.key}/{part_start}")
        return event, lines_before - preamble.count("\n")

    for match in _END_OF_STATEMENT.finditer(sql):
        if match["end"] is None:
            continue
        if change := _SESSION_CHANGE.match(sql, statement_start, match.end()):
            session.pop(change[1], None)
            session[change[1]] = None
        statement_start, count = match.end(), count + 1
        if count >= statements and match["end"].endswith("\n"):
            yield part(match.end())
            lines_before += sql.count("\n", part_start, match.end())
            part_start, count, preamble = match.end(), 0, " ".join(session) + "\n"
    if part_start < len(sql):
        yield part(len(sql))


def moved_down(problem: Problem, lines: int) -> Problem:
    return problem._replace(message=_LINE_NUMBER.sub(lambda line: f"line {int(line[1]) + lines}", problem.message))
