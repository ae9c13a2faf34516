"""SQL scripts as events, read as a stream so that a dump of any size fits in memory."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import chain
from typing import IO, NamedTuple

from msgspec.structs import replace

from consumer.audit.decoder import GARBLED
from consumer.audit.encoding import REPLACEMENT, to_text
from consumer.audit.logged_sql import has_garbled_name
from consumer.audit.salvage import salvaged
from consumer.files.logs import Advance, Fault
from consumer.files.script_order import definitions_first
from consumer.files.show_create import is_client_output, statement_lines
from consumer.files.sources import Source, as_bytes, opened, without_colours
from lineage_core.model.events import Event
from lineage_core.syntax.client import as_sql, as_typed, fill_placeholders, statement_ends
from lineage_core.syntax.headings import mentions
from lineage_core.syntax.migration_text import what_runs, without_bookkeeping
from lineage_core.syntax.relevance import QUOTE_OR_COMMENT
from lineage_core.syntax.script import split

# A statement's key holds the offset of its part, so this number is stored format and must not change.
PART_STATEMENTS = 200
EVENT_CHARACTERS = 250_000
BLOCK_CHARACTERS = 64 * 1024

_LINE_END = re.compile(r"[ \t]*+\n")
_MAY_CHANGE_SESSION = re.compile(r"\b(?:use|catalog)\b", re.IGNORECASE)
_SESSION_CHANGE = re.compile(
    r"(?:\s++|--[^\r\n]*+|/\*(?>.*?\*/))*+((?:use|set\s++catalog)\b[^;]*+;)", re.IGNORECASE | re.DOTALL
)
_INVISIBLE = re.compile(rf"{QUOTE_OR_COMMENT.pattern}|(?P<space>[\xa0\u2000-\u200b\u202f\ufeff])", re.DOTALL)


class _ScriptStatement(NamedTuple):
    """A statement with its terminator, and with the rest of its line if that is blank."""

    text: str
    delimiter: str
    """In force where it starts."""

    @property
    def sql(self) -> str:
        return as_sql(_delimiter_line(self.delimiter) + self.text)


def in_working_order(sources: Sequence[Source], database: str, variables: Mapping[str, str]) -> list[Source]:
    """Order the plain scripts of folders so that a table is created before its jobs are read."""
    return definitions_first(
        sources, lambda source: mentions((one.sql for one in _pieces(source, variables, lambda count: None)), database)
    )


def script_events(
    sources: Sequence[Source],
    database: str,
    variables: Mapping[str, str],
    advance: Advance = lambda count: None,
    copies: Counter[str] | None = None,
) -> Iterator[Event | Fault]:
    """Yield the events of scripts. Each is read twice, and keyed by its content so that ingesting it again is harmless.

    `copies` counts how often each content has come, across several calls.
    """
    copies = Counter() if copies is None else copies
    for source in sources:
        content = _content_key(_pieces(source, variables, lambda count: None), database)
        if content is None:
            yield Fault(GARBLED, source.name, salvaged("", source.modified))
            advance(source.size)
            continue
        copies[content] += 1
        key = f"{content}/{copies[content]}"
        script = Event(
            sql="", time=source.modified, key=key, database=database, connection=key, logged=False, place=source.name
        )
        yield from _in_parts(script, _pieces(source, variables, advance))


def _content_key(pieces: Iterable[_ScriptStatement], database: str) -> str | None:
    """Work out `digest(database, text)` piece by piece. None if a name in it could not be decoded."""
    content = blake2b(f"{database}\0".encode(errors="replace"), digest_size=12)
    for piece in pieces:
        if REPLACEMENT in piece.text and has_garbled_name(piece.sql):
            return None
        content.update(piece.text.encode(errors="replace"))
    return content.hexdigest()


def _in_parts(script: Event, pieces: Iterable[_ScriptStatement]) -> Iterator[Event]:
    """A part is cut at a line's end. One with long statements comes as several events with the same key."""
    session: dict[str, None] = {}
    event, texts = script, list[str]()
    offset = lines = count = size = places = 0
    for piece in pieces:
        if not texts:
            # An event starts with the USE and SET CATALOG statements in force, which take places of their own.
            preamble = " ".join(session) + "\n" + _delimiter_line(piece.delimiter) if offset else ""
            first_place = places - len(session) if count else 0
            key = event.key if count else f"{script.key}/{offset}"
            event = replace(script, key=key, first_place=first_place, lines_before=lines - preamble.count("\n"))
            texts.append(preamble)
        if _MAY_CHANGE_SESSION.search(piece.text) and (change := _SESSION_CHANGE.match(piece.sql)):
            statement = as_typed(change[1])
            session.pop(statement, None)
            session[statement] = None
        texts.append(piece.text)
        offset, lines = offset + len(piece.text), lines + piece.text.count("\n")
        count, size = count + 1, size + len(piece.text)
        ends_part = count >= PART_STATEMENTS and piece.text.endswith("\n")
        if ends_part or size >= EVENT_CHARACTERS:
            event.sql = "".join(texts)
            count, places = (0, 0) if ends_part else (count, event.first_place + len(split(as_sql(event.sql))))
            yield event
            texts, size = [], 0
    if texts:
        event.sql = "".join(texts)
        yield event


def _delimiter_line(delimiter: str) -> str:
    return "" if delimiter == ";" else f"DELIMITER {delimiter}\n"


def _pieces(source: Source, variables: Mapping[str, str], advance: Advance) -> Iterator[_ScriptStatement]:
    counted = 0
    with opened(source) as (text, position):
        for piece in _split(what_runs(_blocks(text), variables, source.applied_changesets)):
            if (read := position()) > counted:
                advance(read - counted)
                counted = read
            sql = without_bookkeeping(_without_invisibles(piece.text))
            yield piece._replace(text=fill_placeholders(sql, variables))
    advance(source.size - counted)


def _blocks(text: IO[str]) -> Iterator[str]:
    def read() -> str:
        block = text.read(BLOCK_CHARACTERS) + text.readline(16 * EVENT_CHARACTERS)
        return without_colours(to_text(as_bytes(block)))

    first = read()
    blocks = chain([first], iter(read, ""))
    if is_client_output(first.replace("\xa0", " ")):
        return statement_lines(line for block in blocks for line in io.StringIO(block.replace("\xa0", " ")))
    return blocks


def _split(blocks: Iterable[str]) -> Iterator[_ScriptStatement]:
    waiting, size, next_try, delimiter = list[str](), 0, 0, ";"
    for block in chain(blocks, [None]):
        waiting.append(block or "")
        size += len(block or "")
        if block is not None and size < next_try:
            continue
        text, start = "".join(waiting), 0
        for end, following in statement_ends(text, delimiter):
            if text[end - 1] != "\n" and (line_end := _LINE_END.match(text, end)):
                end = line_end.end()
            yield _ScriptStatement(text[start:end], delimiter)
            start, delimiter = end, following
        waiting, size = [text[start:]], len(text) - start
        next_try = 2 * size  # a long statement is not scanned again for every block
    if rest := waiting[0].rstrip("\x1a\0"):
        yield _ScriptStatement(rest, delimiter)


def _without_invisibles(sql: str) -> str:
    """Replace the invisible characters that come of joining files, or of copying from a web page."""
    return sql if sql.isascii() else _INVISIBLE.sub(lambda match: " " if match["space"] else match[0], sql)
