"""Tells, without the parser, SQL that cannot affect lineage."""

import re

_FLAGS = re.IGNORECASE | re.ASCII | re.DOTALL
_COMMENT = r"--[^\r\n]*+|/\*(?>.*?\*/)"
_GAP = rf"(?:[\s\u3000]++|{_COMMENT})*+"
_WORD_END = r"(?![\w$\x80-\U0010ffff])"
_NAME = r"(?:[\w$\x80-\U0010ffff]++|`[^`]*+`)"
_NAMES = rf"\({_GAP}{_NAME}{_GAP}(?:,{_GAP}{_NAME}{_GAP})*+\)"
_INSERT_VALUES = (
    rf"insert{_GAP}into{_WORD_END}{_GAP}{_NAME}(?:\.{_NAME})*+{_GAP}"
    rf"(?:(?:{_NAMES}|with\s++label\s++{_NAME}|(?:temporary\s++)?partitions?{_WORD_END}){_GAP})*+values"
)
_HEAD = re.compile(
    rf"{_GAP}(?:\({_GAP})*+(?:(?P<select>select)|(?P<with>with)|(?P<values>{_INSERT_VALUES})|(?P<set>set)"
    r"|show|explain|desc|describe|trace|help|begin|start|commit|rollback|grant|revoke|kill|analyze"
    rf"|prepare|execute|deallocate){_WORD_END}",
    _FLAGS,
)
_WORDS_THAT_MATTER: dict[str | None, tuple[str, ...]] = {
    "select": ("outfile",),
    "with": ("outfile", "insert", "update", "delete"),
    "values": ("select",),
    "set": ("catalog", "dynamic_overwrite"),
    None: (),
}
# Each alternative also takes an unclosed form to the end of the text, so that no start is tried twice.
QUOTE_OR_COMMENT = re.compile(
    r"""'(?:[^'\\]++|\\.)*+(')?|"(?:[^"\\]++|\\.)*+(")?|`[^`]*+(`)?|--[^\r\n]*+()|/\*(?:.*?(\*/)|.*)""", re.DOTALL
)


def may_matter(sql: str) -> bool:
    """False only when the text surely cannot affect lineage. Text that is empty or not recognised may."""
    head = _HEAD.match(sql)
    if head is None:
        return True
    words = _WORDS_THAT_MATTER[head.lastgroup]
    rest = sql[head.end() :].rstrip("; \t\r\n").lower()
    if ";" not in rest and not any(word in rest for word in words):
        return False
    code = outline(sql)
    if code is None or "dynamic_overwrite" in rest:
        return True
    return any(_statement_may_matter(statement) for statement in code.lower().split(";") if statement.strip())


def outline(sql: str) -> str | None:
    """The text with its comments blanked and its quotes emptied, or None if one of them is never closed."""
    is_closed = True

    def emptied(match: re.Match[str]) -> str:
        nonlocal is_closed
        is_closed = match.lastindex is not None and is_closed
        return " " if match[0][0] in "-/" else match[0][0] * 2

    code = QUOTE_OR_COMMENT.sub(emptied, sql)
    return code if is_closed else None


def _statement_may_matter(code: str) -> bool:
    head = _HEAD.match(code)
    if head is None:
        return True
    # A keyword can follow a number with no space between, so digits are no part of a word here.
    words = _WORDS_THAT_MATTER[head.lastgroup]
    return any(word in code and re.search(rf"(?<!_){word}{_WORD_END}", code, re.ASCII) for word in words)
