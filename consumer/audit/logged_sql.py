"""Signs of what logging did to SQL, read without the parser."""

import re

from stringzilla import contains

from consumer.audit.encoding import REPLACEMENT
from lineage_core.syntax.relevance import outline

_DML = re.compile(r"\s*(?:insert|update|delete)\b[^;]*+[;\s]*+", re.IGNORECASE)
_WORD = re.compile(r"[a-z_]+")
_CLAUSE_WORDS = frozenset({"select", "from", "join", "union", "where"})
_STRING_OR_COMMENT = re.compile(
    r"""(`[^`]*+`?)|'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?|(--[^\r\n]*+)|/\*(?:.*?\*/|.*)""", re.DOTALL
)
_MASSIVE_COMPOUND = re.compile(r"\$massive_compounds\[((?:`[^`]*+`|[\w.,\s])*+)\]\$")


def is_well_formed(sql: str) -> bool:
    """Whether its quotes and parentheses close, but for the stray quote that StarRocks adds after a backslash."""
    code = outline(sql)
    if code is None and "\\" in sql and sql.endswith(("'", '"')):
        code = outline(sql[:-1])
    return code is not None and "\\" not in code and code.count("(") == code.count(")")


def is_lone_dml(sql: str) -> bool:
    return _DML.fullmatch(outline(sql) or "") is not None


def is_flattened(sql: str, *, is_old_log: bool) -> bool:
    """Whether line breaks became spaces, so that a `--` comment swallowed the rest.

    StarRocks did this up to 3.0.3. In a newer log it takes a shipper, and so stronger evidence.
    """
    if not contains(sql, "--") or "\n" in sql or "\r" in sql:
        return False
    comment = next((match[2] for match in _STRING_OR_COMMENT.finditer(sql) if match[2]), "")
    words = set(_WORD.findall(comment.lower()))
    return bool(words & _CLAUSE_WORDS) if is_old_log else {"select", "from"} <= words or {"join", "on"} <= words


def with_compounds_as_calls(sql: str) -> str:
    """The desensitizer shortens a long OR to the list of its columns, which is all that lineage needs of it."""
    return _MASSIVE_COMPOUND.sub(r"massive_compounds(\1)", sql)


def has_garbled_name(sql: str) -> bool:
    """Bytes that could not be decoded do no harm in a string or a comment."""
    return REPLACEMENT in sql and REPLACEMENT in _STRING_OR_COMMENT.sub(r"\1", sql)
