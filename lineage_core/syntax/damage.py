"""Signs that StarRocks changed a statement's text while logging it."""

import re
from enum import Enum, auto

from lineage_core.syntax.relevance import QUOTE_OR_COMMENT

_FLAGS = re.IGNORECASE | re.DOTALL

# The log's own idea of quotes and comments, in which every quote after a backslash is escaped.
_AS_THE_LOG_SEES_IT = re.compile(r"""(['"`]).*?(?:(?<!\\)\1|\Z)|((?:--|#)[^\n]*+\n?|/\*.*?(?:\*/|\Z))""", _FLAGS)
_COMPLETE = re.compile(r"""(?:[;)\]'"`]|(?<![\w$])(?:[0-9.]+|null|true|false|asc|desc|end))\Z""", _FLAGS)
_SWALLOWED = re.compile(r"""[^'"]*+['"].*\b(?:select|from|join|union|where)\b""", _FLAGS)

_WORD_OR_BRACKET = re.compile(r"\w++|\*\*\*|[()]")
_PROPERTY = r"""(?:''|"")\s*+=\s*+(?:''|""|\*\*\*)"""
_PROPERTY_LIST = re.compile(rf"""((?<!\w)\w++|''|""|``)\s*+\(\s*+{_PROPERTY}(?:\s*+,\s*+{_PROPERTY})*+\s*+\)""")
_BEFORE_A_CONDITION = frozenset({"select", "where", "having", "on", "and", "or", "not", "when"})
_COMPARED = re.compile(r"""['"] ?= ?\*\*\*(?:[,()\n]|\Z)""")

_PRINTED_OVERWRITE = re.compile(r"INSERT INTO ((?:`[^`]++`\.){1,2}`([^`]++)`) PARTITION \(([^()]++)\) ")
_TEMPORARY_PARTITION = re.compile(r"(.+)_(?!20[0-9]{2}(?:0[1-9]|1[0-2])(?:[0-9]{2}){0,2}$)([0-9]{5,})")


class Erasure(Enum):
    NONE = auto()
    IN_A_CONDITION = auto()
    """Sources may be missing, but those that are left still feed the same columns."""
    ANYWHERE = auto()


def has_lost_text(sql: str) -> bool:
    """Whether text was lost after a literal that ends in a backslash, where the log confuses SQL and quoted text.

    A `#` or `/*` in a later literal then opens a comment that eats the last character, so `FROM s2` becomes
    `FROM s`. And a quote in a later `--` comment makes the log drop the line break that ends the comment.
    """
    if "\\" not in sql or ("\\\\'" not in sql and '\\\\"' not in sql):
        return False
    is_confused, ends_in_comment = False, False
    for found in QUOTE_OR_COMMENT.finditer(sql):
        text = found[0]
        is_confused = is_confused or (text[0] in "'\"" and text[-2:-1] == "\\")
        if is_confused and text.startswith("--") and _SWALLOWED.match(text):
            return True
        ends_in_comment = text[0] in "-/" and found.end() >= len(sql.removesuffix("\n"))
    if not is_confused or ends_in_comment or not sql.endswith(("\n", "*/")):
        return False
    *_, last = _AS_THE_LOG_SEES_IT.finditer(sql)
    return bool(last[2]) and last.end() == len(sql) and not _COMPLETE.search(sql[-20:].removesuffix("\n"))


def without_stray_quote(sql: str) -> str | None:
    """Return the text without the last quote that the log may add after a literal ending in a backslash, or None."""
    sql = sql.rstrip()
    return sql[:-1] if sql.endswith(("'", '"')) and "\\" in sql else None


def erasure(sql: str) -> Erasure:
    """What the filter for credentials may have erased from one statement.

    It takes `'password' = b UNION SELECT …` for a secret, and writes `***` for all that follows the `=`, up to the
    next comma, bracket or line break. So `***` before anything else, or in a list of properties, was only a string.
    """
    if "***" not in sql:
        return Erasure.NONE
    code = QUOTE_OR_COMMENT.sub(lambda found: " " if found[0][0] in "-/" else found[0][0] * 2, sql)
    code = _PROPERTY_LIST.sub(lambda found: found[0] if found[1].lower() in _BEFORE_A_CONDITION else found[1], code)
    ends = {found.start() + found[0].index("*") for found in _COMPARED.finditer(code)}
    result = Erasure.NONE
    clauses = ["statement"]  # the clause that is open at each level of brackets; empty in a call
    for found in _WORD_OR_BRACKET.finditer(code) if ends else ():
        word = found[0].lower()
        if word == "(":
            clauses.append("")
        elif word == ")" and len(clauses) > 1:
            clauses.pop()
        elif word in ("select", "where", "having", "on", "by"):
            clauses[-1] = word
        elif found.start() in ends:
            after = code[found.end() : found.end() + 1]
            ends_a_query = clauses[-1] in ("where", "having", "on") and after in (")", "")
            if not ends_a_query and (clauses[-1] or after == "("):
                return Erasure.ANYWHERE
            result = Erasure.IN_A_CONDITION
    return result


def printed_overwrite(sql: str) -> tuple[str, bool] | None:
    """An INSERT OVERWRITE that StarRocks printed from its tree, and whether it is known to be of the whole table.

    It is logged as an INSERT INTO temporary partitions, each named after a real one and the id of the overwrite. The
    one partition of a table that is not partitioned has the table's name.
    """
    head = _PRINTED_OVERWRITE.match(sql)
    if head is None:
        return None
    partitions = [_TEMPORARY_PARTITION.fullmatch(name.strip(" `")) for name in head[3].split(",")]
    names = [partition[1] for partition in partitions if partition]
    if len(names) < len(partitions) or len({partition[2] for partition in partitions if partition}) > 1:
        return None
    return (f"INSERT OVERWRITE {head[1]} {sql[head.end() :]}", True) if names == [head[2]] else (sql, False)
