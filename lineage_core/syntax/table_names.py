"""The tables that a text seems to name, found without the parser."""

import re
from itertools import islice
from typing import NamedTuple

from lineage_core.model.names import bounded_name
from lineage_core.syntax.nodes import Name

MAX_NAMES = 200

_PART = r"""(?:[\w$]++|`[^`]++`|"[^"\n]{1,256}+")"""
# An unclosed quote is passed over, since the text may be cut off or hold a stray one.
_TOKEN = re.compile(
    rf"""--[^\r\n]*+ | /\*.*?(?:\*/|\Z) | '(?:[^'\\]++|\\.){{0,1000}}+' | ({_PART}(?:\s*+\.\s*+{_PART})*+ | [(),;])""",
    re.VERBOSE | re.DOTALL,
)
_AS_QUERY = re.compile(r"\bas[\s(]++(?:sel|with)", re.IGNORECASE)
_PARTS = re.compile(_PART)
_BEFORE_A_TABLE = frozenset(
    {"from", "join", "into", "overwrite", "update", "table", "view", "using", "swap", "rename", "truncate"}
)
_SKIPPED = frozenset({"if", "not", "exists", "with", "lateral", "to"})
_NOT_TABLES = frozenset({"column", "partition", "rollup", "outfile", "files", "unnest", "dual", "values"})
_AFTER_FROM = frozenset({"select", "where", "group", "order", "having", "qualify", "limit", "set"})
_TAKE_FROM = ("extract", "trim", "substring")


class WrittenTable(NamedTuple):
    kind: str
    """The kind of job that it would be."""
    table: Name


def written_table(text: str) -> WrittenTable | None:
    """Tell from its first words what a statement that does not parse was to write. None if it is no write."""
    words = [token.lower() for token in islice(filter(None, (found[1] for found in _TOKEN.finditer(text))), 6)]
    kind = None
    if words[:1] in (["insert"], ["update"], ["delete"]):
        kind = words[0]
    elif words[:1] == ["create"] and "temporary" not in words and _AS_QUERY.search(text):
        kind = "materialized_view" if "materialized" in words else "view" if "view" in words else "ctas"
    names = tables_named_in(text) if kind else []
    return WrittenTable(kind, names[0]) if kind and names else None


def lacks_sources(text: str) -> bool:
    """Whether it has a SELECT and no FROM at all, as when it was cut off in between."""
    words = {token.lower() for token in _TOKEN.findall(text)}
    return "select" in words and "from" not in words


def ends_among_tables(text: str) -> bool:
    """Whether a query's text stops before its FROM clause or a subquery's is over, so that a cut may hide tables."""
    is_among_tables = [True]  # for each level of brackets
    for word in map(str.lower, _TOKEN.findall(text)):
        if word == "(":
            is_among_tables.append(False)
        elif word == ")" and len(is_among_tables) > 1:
            is_among_tables.pop()
        elif word in ("select", "union", "intersect", "except", "minus"):
            is_among_tables[-1] = True
        elif word in _AFTER_FROM:
            is_among_tables[-1] = False
    return any(is_among_tables)


def tables_named_in(text: str) -> list[Name]:
    """A best effort for text that does not parse. A CTE or an alias may be among the names."""
    names: dict[Name, None] = {}
    in_from = [False]  # for each level of brackets
    functions = [""]
    expects_table, previous = False, ""
    for token in filter(None, _TOKEN.findall(text)):
        word = token.lower()
        if word == "(":
            expects_table = expects_table and previous != "using"
            in_from.append(expects_table)
            functions.append(previous)
        elif word in (")", ";"):
            expects_table, depth = False, max(len(in_from) - 1, 1) if word == ")" else 1
            del in_from[depth:], functions[depth:]
            in_from[-1] = in_from[-1] and word == ")"
        elif word == ",":
            expects_table = in_from[-1]
        elif word in _AFTER_FROM or (word == "with" and previous == "("):
            expects_table = in_from[-1] = False
        elif word in _BEFORE_A_TABLE:
            expects_table = functions[-1] not in _TAKE_FROM
            in_from[-1] = in_from[-1] or (expects_table and word in ("from", "using"))
        elif expects_table and word not in _SKIPPED:
            expects_table = False
            if word not in _NOT_TABLES and not word.isdigit():
                names[tuple(bounded_name(part.strip('`"')) for part in _PARTS.findall(token))[-3:]] = None
        if len(names) == MAX_NAMES:
            break
        previous = word
    return list(names)
