"""Which statements can affect lineage, judged without the parser.

`may_matter` looks at a record's text and `is_harmless` at one statement's template. They differ on purpose, as on
CREATE USER. Two more filters come before them: `is_plain_query` in `consumer/audit/prefilter.py`
and `RecordFilter` in `consumer/sift/filter.py`.
"""

import re
from typing import get_args

from stringzilla import contains

from lineage_core.model.effects import Setting
from lineage_core.syntax.script import UNCLOSED, WORD_PART, RawStatement

_SETTINGS = get_args(Setting)
WORD_END = f"(?![{WORD_PART}])"
_SPACE = r"[ \t\r\n\u3000]"
_FLAGS = re.VERBOSE | re.IGNORECASE | re.DOTALL | re.ASCII

_DEFINITION = re.compile(
    rf"""{_SPACE}*+ (?:
        (?:create|alter|drop) \s+ (?:or\s+replace\s+)? (?:(?:temporary|external)\s+)?
        (?:table|view|materialized|pipe|routine|dictionary)
      | (?:alter|drop|recover) \s+ (?:database|schema) | drop \s+ task | recover \s+ table
      | refresh \s+ materialized | stop \s+ routine | truncate \s+ table
    ){WORD_END}""",
    _FLAGS,
)
_HARMLESS = re.compile(
    rf"""{_SPACE}*+ (?:
        (?:create|alter|drop) \s+ (?:or\s+replace\s+)? (?:(?:all|global|external|aggregate|full|sample|table)\s+)*
        (?:analyze|backend|baseline|catalog|cngroup|context|database|datacache|file|function|group|index|load|masking
          |multiple|plan|prepare|repository|resource|role|row|schema|security|snapshot|stats|storage|system|task|user
          |warehouse|cluster|sql|histogram|policy|tablet|broker|plugin|statistics)
      | add|admin|analyze|cache|cancel|clean|clear|deallocate|desc|describe|disable|enable
      | execute|explain|grant|help|install|kill|lock|pause|prepare|recover|refresh|resume|revoke
      | show|stop|suspend|sync|trace|translate|uninstall|unlock|truncate\s+plan
      | delete \s+ (?:sqlblacklist|sql|backend|compute)
      | alter \s+ pipe
    ){WORD_END}""",
    _FLAGS,
)
_NOT_A_DEFINITION = re.compile(
    rf"{_SPACE}*+ (?: alter\s+pipe | (?:create|drop)\s+(?:or\s+replace\s+)?(?:global\s+)?table\s+function ){WORD_END}",
    _FLAGS,
)
_SET = re.compile(rf"{_SPACE}*+ set{WORD_END}", _FLAGS)
_SESSION_STATE = re.compile(
    rf"^\s*+set\s+catalog\b | \b(?:catalog|{'|'.join(_SETTINGS)})`?\s*+= | (?:^\s*+set|,) \s*+ @(?!@)", _FLAGS
)
_PREPARE = re.compile(rf"{_SPACE}*+ prepare{WORD_END}", _FLAGS)
_INTO_OUTFILE = re.compile(r"\binto\s+outfile\b", _FLAGS)
_QUERY = re.compile(rf"(?:{_SPACE}|\()*+ (?:select|with){WORD_END}", _FLAGS)
_LOST_SEMICOLON = re.compile(
    r"""\s*+ (?!explain|desc|prepare|grant|revoke|translate) \w++ .*?
        \n [ \t]*+ (?: insert\s+(?:into|overwrite) | (?:create|alter|drop)\s+(?:table|view|materialized|or)
                     | update\s+\S+\s+set | delete\s+from | truncate\s+table | submit\s+task | load\s+label )\b""",
    _FLAGS,
)
_WRITING_WORD = re.compile(r"\b(?:outfile|update|delete|insert)\b", _FLAGS)

TEXT_FLAGS = re.IGNORECASE | re.ASCII | re.DOTALL
_COMMENT = r"--[^\r\n]*+|/\*(?:[^*]++|\*(?!/))*+\*/"
GAP = rf"[\s\u3000]*+(?:(?:{_COMMENT})[\s\u3000]*+)*+"
harmless_opening = re.compile(
    rf"(?:[\s\u3000(]++|{_COMMENT})*+(?:(?P<select>select)|(?P<with>with)|(?P<set>set)|(?P<prepare>prepare)"
    r"|(?P<execute>execute)(?!\s++as\s)|execute|show|explain|desc|describe|trace|help|grant|revoke|kill|analyze"
    rf"|deallocate){WORD_END}",
    TEXT_FLAGS,
).match
"""Matches the first word of a statement that seldom affects lineage. Its `lastgroup` names the words that count."""
_WORDS_THAT_MATTER: dict[str | None, tuple[str, ...]] = {
    "select": ("outfile",),
    "with": ("outfile", "insert", "update", "delete"),
    "set": ("catalog", "@", *_SETTINGS),
    "prepare": ("outfile",),
    "execute": (),
    None: (),
}
_WORDS_THAT_MATTER_IN_QUOTES = (*_SETTINGS, "`catalog`")
_USER_VARIABLE = re.compile(r"(?<![@'\"])@(?!@)")
# Each alternative also takes an unclosed form to the end of the text, so that no start is tried twice.
QUOTE_OR_COMMENT = re.compile(
    r"""'(?:[^'\\]++|\\.)*+(')?|"(?:[^"\\]++|\\.)*+(")?|`[^`]*+(`)?|--[^\r\n]*+()|/\*(?:.*?(\*/)|.*)""", re.DOTALL
)


def is_harmless(raw: RawStatement, *, succeeded: bool) -> bool:
    """Whether it cannot affect lineage. A query that is not known to have `succeeded` is parsed for its errors."""
    template = raw.template
    if not succeeded and (template.endswith(UNCLOSED) or _LOST_SEMICOLON.match(template)):
        return False
    if _DEFINITION.match(template):
        return bool(_NOT_A_DEFINITION.match(template))
    if _SET.match(template):
        return not _SESSION_STATE.search(template)
    if _QUERY.match(template):
        return succeeded and not _WRITING_WORD.search(template)
    return bool(_HARMLESS.match(template)) and not is_prepared_export(raw)


def is_query(template: str) -> bool:
    """Whether it opens as a query does."""
    return bool(_QUERY.match(template))


def is_prepared_export(raw: RawStatement) -> bool:
    return bool(_PREPARE.match(raw.template) and _INTO_OUTFILE.search(raw.text))


def may_matter(sql: str, opening: re.Match[str] | None) -> bool:
    """Return False only when the text, with this `harmless_opening`, surely cannot affect lineage.

    Text that is empty or not recognised may.
    """
    if opening is None:
        return True
    rest = sql[opening.end() :].rstrip("; \t\r\n").lower()
    for word in _WORDS_THAT_MATTER[opening.lastgroup]:
        if contains(rest, word):
            break
    else:
        if ";" not in rest:
            return False
    code = outline(sql)
    if code is None or any(word in rest for word in _WORDS_THAT_MATTER_IN_QUOTES):
        return True
    if "outfile" in rest and "prepare" in code.lower():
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
    head = harmless_opening(code)
    if head is None:
        return True
    # A keyword can follow a number with no space between, so digits are no part of a word here.
    words = _WORDS_THAT_MATTER[head.lastgroup]
    return any(
        _USER_VARIABLE.search(code) if word == "@" else re.search(rf"(?<!_){word}{WORD_END}", code, re.ASCII)
        for word in words
        if word in code
    )
