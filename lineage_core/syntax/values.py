"""An INSERT of constants, reduced to what it says about its target. Applications send these all day."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from stringzilla import contains

from lineage_core.syntax.relevance import GAP, QUOTE_OR_COMMENT, TEXT_FLAGS, WORD_END
from lineage_core.syntax.script import WORD_PART

_NAME = rf"(?:[{WORD_PART}]++|`[^`]*+`)"
_NAMES = rf"\({GAP}{_NAME}{GAP}(?:,{GAP}{_NAME}{GAP})*+\)"
_PARTITIONS = rf"(?:temporary\s++)?partitions?{WORD_END}{GAP}(?:{_NAMES}|{_NAME})"
_HEAD = re.compile(
    rf"({GAP})insert{GAP}(?:into|(overwrite)){WORD_END}{GAP}({_NAME}(?:\.{_NAME})*+){GAP}"
    # Atomic and not possessive, since `re` loses a group's span in a possessive repeat whose next round lacks it.
    rf"(?>(?:(?:({_NAMES})|with\s++label\s++{_NAME}|({_PARTITIONS})){GAP})*)values{WORD_END}",
    TEXT_FLAGS,
).match
_NAME_OR_COMMENT = re.compile(rf"{GAP}({_NAME})?", TEXT_FLAGS)
_BRACKET_OR_COMMA = re.compile(r"[(\[{)\]},]")
_FLAT_ROW = re.compile(r"[^(]*+\(([^(\[{<)]*+)\)").match
_TYPE_ARGUMENTS = re.compile(r"\b(?:array|map|struct)\s*+<[\w\s,<>()]{1,200}?>(?=\s*+[\[{])", TEXT_FLAGS)
_NAMES_A_JOB = re.compile(r"node_id|\b(?:dag|task|owner)", re.IGNORECASE).search
_CHANGES_NO_TABLE = re.compile(r"\s*+(?:commit|rollback|begin|start|use|set\s++(?!@))\b[^;]*+\Z", TEXT_FLAGS).match
_CHANGES_ONLY_ROWS = re.compile(rf"{GAP}(?:insert|update|delete)\b[^;]*+[;\s]*+\Z", TEXT_FLAGS).match
_MAX_VALUES = 10_000
_USUAL_ROW = 4000


def without_values(sql: str) -> str | None:
    """Return a lone INSERT INTO … VALUES of constants with one row of `?`, and None for any other text.

    The text may be cut off anywhere after its first row, or after its column list.
    """
    head = _HEAD(sql)
    if head is None or head[2] or (head[1] and _NAMES_A_JOB(head[1])):
        return None
    table, columns = head[3], head[4]
    if head[5]:
        table += " " + QUOTE_OR_COMMENT.sub(lambda found: found[0] if found[0][0] == "`" else " ", head[5])
    rows = sql[head.end() :].rstrip("; \t\r\n")
    if _may_hold_more(rows):
        has_lookup, rows = "`dict" in rows.lower(), QUOTE_OR_COMMENT.sub(" ", rows)
        if has_lookup or _may_hold_more(rows):
            return None
    if columns is not None:
        return _with_columns(table, columns)
    width = _first_row_width(rows)
    return None if width is None or width > _MAX_VALUES else f"INSERT INTO {table} VALUES {_placeholders(width)}"


@lru_cache(maxsize=4096)
def target_of(sql: str, database: str) -> tuple[str, str, frozenset[str] | int]:
    """Return the database, the table, and the columns or their count, given what `without_values` returned.

    They are the same for every spelling of one INSERT.
    """
    head = _HEAD(sql)
    assert head is not None
    *_, database, table = database.lower(), *_plain_names(head[3])
    return database, table, frozenset(_plain_names(head[4])) if head[4] else row_width(sql) or 0


def names_touched(sql: str, names: Iterable[str]) -> list[str] | None:
    """Return those names, as `target_of` gives them, whose tables some other statement may read or write.

    None if it may do more than that, such as change what a name means.
    """
    if _CHANGES_NO_TABLE(sql):
        return []
    if not _CHANGES_ONLY_ROWS(sql):
        return None
    text = sql.lower().encode(errors="replace")
    return [name for name in names if contains(text, name)]


def row_width(sql: str) -> int | None:
    """Count the values in the first row of an INSERT … VALUES. None for any other statement."""
    head = _HEAD(sql)
    return head and _first_row_width(sql[head.end() :])


def insert_of_constants(table: Sequence[str], partitions: Sequence[str], columns: Sequence[str], width: int) -> str:
    """Write an INSERT that fits its target exactly when those of these values do.

    It has a SELECT, since the resolver does not count the values of rows, which may have been cut short.
    """
    listed = f" ({', '.join(map(_quoted, columns))})" if columns else ""
    if partitions:  # `?` stands for dated names
        listed = f" PARTITION ({', '.join(name if name == '?' else _quoted(name) for name in partitions)}){listed}"
    return f"INSERT INTO {'.'.join(map(_quoted, table))}{listed} SELECT {', '.join('?' * width)}"


def _may_hold_more(rows: str) -> bool:
    """Return whether the rows may hold more than constants: a variable, a subquery, a look-up or another statement."""
    if "@" in rows or ";" in rows or "$" in rows:
        return True
    lower = rows.lower()
    return bool(contains(lower, "select") or contains(lower, "dict_mapping") or contains(lower, "dictionary_get"))


def _first_row_width(rows: str) -> int | None:
    """Count the values of the first row. None if the row is not whole."""
    if len(rows) > _USUAL_ROW and (width := _first_row_width(rows[:_USUAL_ROW])):
        return width
    rows = QUOTE_OR_COMMENT.sub(" ", rows)
    if flat := _FLAT_ROW(rows):
        return flat[1].count(",") + 1
    depth, width = 0, 1
    for mark in _BRACKET_OR_COMMA.finditer(_TYPE_ARGUMENTS.sub(" ", rows)):
        if mark[0] in "([{":
            depth += 1
        elif mark[0] in ")]}":
            depth -= 1
            if depth == 0:
                return width
        elif mark[0] == "," and depth == 1:
            width += 1
    return None


@lru_cache(maxsize=64)
def _placeholders(width: int) -> str:
    return f"({', '.join('?' * width)})"


@lru_cache(maxsize=4096)
def _with_columns(table: str, columns: str) -> str:
    names = [name for name in _NAME_OR_COMMENT.findall(columns) if name]
    return f"INSERT INTO {table} ({', '.join(names)}) VALUES {_placeholders(len(names))}"


def _plain_names(text: str) -> list[str]:
    return [name.strip("`").lower() for name in _NAME_OR_COMMENT.findall(text) if name]


def _quoted(name: str) -> str:
    return f"`{name}`"
