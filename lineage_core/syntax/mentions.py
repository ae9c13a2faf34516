"""A look at a statement's text that spares parsing it, when the text alone settles a question about it."""

import re
from collections.abc import Iterable

# A `*` that stands for columns follows one of these, unlike that of `a * b`, `count(*)` or a hint.
_UNNAMED_COLUMNS = re.compile(r"(?:select|distinct|all|[,.])\s*+\*|pivot").search
_BEFORE_A_VALUE = r"(?:[-+*/%=<>,(.]|\b(?:select|distinct|where|having|and|or|not|on|by|case|when|then|else)\b)"
# What names columns without AS: a list after an alias or a CTE, a lambda, a table function.
_NAMES_COLUMNS = re.compile(r"\)\s*+(?:as\s*+\(|->|(?:as\s++)?[\w`]++\s*+\([\w`\s,]*+\))|unnest|_each|lateral").search
_NO_PARTITION_BY = re.compile(r"partition(?!\s+by\b)").search


def may_take(sql: str, columns: Iterable[str]) -> bool:
    """Whether a query could take one of these columns of a source. False is certain, and True is not."""
    text = sql.lower()
    return has_unnamed_columns(text) or any(
        name in text and re.search(rf"(?<![a-z_]){re.escape(name)}(?![a-z0-9_])", text) for name in columns
    )


def has_unnamed_columns(sql: str) -> bool:
    """Whether it may hold a `*` or a PIVOT, which take columns that it does not name."""
    return _UNNAMED_COLUMNS(sql.lower()) is not None


def is_only_qualified(sql: str, column: str) -> bool:
    """Whether the name always follows a dot, so that it can mean nothing but a column of what stands before that."""
    return re.search(rf"(?<![a-z_.`])`?{re.escape(column)}(?![a-z0-9_])", sql.lower()) is None


def may_define(sql: str, column: str) -> bool:
    """Whether the statement may give the name to something itself, as an alias does. False is certain."""
    text, name = sql.lower(), rf"`?{re.escape(column)}(?![a-z0-9_])`?"
    places = {found.end() for found in re.finditer(rf"(?<![a-z_`]){name}", text)}
    uses = {found.end() for found in re.finditer(rf"{_BEFORE_A_VALUE}\s*+{name}(?!\s*+(?:->|\())", text)}
    return places != uses or _NAMES_COLUMNS(text) is not None


def may_name_partitions(sql: str, *, with_partition_by: bool = True) -> bool:
    """Whether it may hold a PARTITION clause. False is certain."""
    text = sql.lower()
    return "partition" in text and (with_partition_by or _NO_PARTITION_BY(text) is not None)


def is_quoted(sql: str, word: str) -> bool:
    """Whether the word stands alone between quotes anywhere in the text."""
    return re.search(rf"""[`'"]{re.escape(word)}[`'"]""", sql, re.IGNORECASE) is not None
