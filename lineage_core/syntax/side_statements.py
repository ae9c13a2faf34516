"""The statements that move no data, and that the grammar therefore leaves out: indexes, functions, grants and the like.

Each is matched against its template, in which literals are slots and comments are blanks.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lineage_core.model.layout import IndexEdit
from lineage_core.syntax.nodes import Name
from lineage_core.syntax.script import NUMBER_SLOT, STRING_SLOT, WORD_PART, WORD_PART_OR_DOT
from lineage_core.syntax.source import plain
from lineage_core.syntax.statement_nodes import AlterTable, FunctionCommand

_FLAGS = re.VERBOSE | re.IGNORECASE | re.DOTALL
_WORD = rf"(?:[{WORD_PART}]++|`[^`]*+`)"
_NAME = rf"{_WORD}(?:\s*+\.\s*+{_WORD}){{0,2}}+"
_NAMES = rf"{_NAME}(?:\s*+,\s*+{_NAME})*+"
_TEXT = STRING_SLOT
_ACCOUNT = rf"(?:{_WORD}|{_TEXT})(?:@(?:{_WORD}|{_TEXT}))?"
_PROPERTIES = rf"\(\s*+{_TEXT}\s*+=\s*+{_TEXT}(?:\s*+,\s*+{_TEXT}\s*+=\s*+{_TEXT})*+\s*+\)"
_PRIVILEGE = r"""(?:all(?:\s+privileges)?|select|insert|update|delete|alter|drop|export|refresh|usage|apply|operate
    |create\s+(?:table|view|materialized\s+view|database|function|pipe)|impersonate)"""
_GRANTEE = rf"\s+to\s+(?:(?:user|role|external\s+group)\s+)?{_ACCOUNT}(?:\s+with\s+grant\s+option)?"

_CREATE_INDEX = re.compile(
    rf"""\s*+ create\s+index\s+ (?P<name>{_WORD}) \s+on\s+ (?P<tables>{_NAME})
         \s*+ \( \s*+ (?P<columns>{_NAMES}) \s*+ \)
         (?: \s*+ using\s+ (?P<kind>bitmap|gin|ngrambf|vector) \s*+ (?:{_PROPERTIES})? )?
         (?: \s*+ comment\s*+{_TEXT} )? \s*+""",
    _FLAGS,
)
_DROP_INDEX = re.compile(rf"\s*+ drop\s+index\s+ (?P<name>{_WORD}) \s+on\s+ (?P<tables>{_NAME}) \s*+", _FLAGS)
_FUNCTION = re.compile(
    rf"""\s*+ (?P<verb>create|drop) \s+ (?:or\s+replace\s+)? (?:(?:global|aggregate|table)\s+)* function \s+
         (?:if\s+(?:not\s+)?exists\s+)? (?P<name>{_NAME}) \s*+ \(""",
    _FLAGS,
)
_WITHOUT_EFFECT = [
    rf"\s*+ (?:{pattern}) \s*+"  # compiled when first used, which only `impact` does
    for pattern in (
        rf"""grant\s+ {_PRIVILEGE}(?:\s*+,\s*+{_PRIVILEGE})*+ \s+on\s+ (?:
              all\s+(?:tables|views|materialized\s+views|functions)\s+in\s+
                (?:all\s+databases|database\s+(?P<database>{_NAME}))
            | all\s+(?:databases|catalogs) | catalog\s+{_WORD} | (?:\*|(?P<starred>{_WORD}))\.\*
            | database\s+(?P<named>{_NAME})
            | (?:(?:table|view|materialized\s+view)\s+)? (?P<tables>{_NAMES})
            ) {_GRANTEE}""",
        rf"grant\s+ (?!{_PRIVILEGE}\b) (?:{_WORD}|{_TEXT})(?:\s*+,\s*+(?:{_WORD}|{_TEXT}))*+ {_GRANTEE}",
        rf"""create\s+(?:database|schema)\s+ (?:if\s+not\s+exists\s+)? (?P<created>{_NAME})
             (?:\s+properties\s*+{_PROPERTIES})?""",
        rf"create\s+role\s+ (?:if\s+not\s+exists\s+)? {_ACCOUNT} (?:\s+comment\s*+{_TEXT})?",
        rf"""create\s+user\s+ (?:if\s+not\s+exists\s+)? {_ACCOUNT} (?:\s+identified\s+by\s*+{_TEXT})?
             (?:\s+default\s+role\s+{_ACCOUNT})?""",
        rf"""analyze\s+ (?:(?:full|sample)\s+)? table\s+ (?P<tables>{_NAME}) (?:\s*+\(\s*+(?P<columns>{_NAMES})\s*+\))?
             (?:\s+with\s+a?sync\s+mode)?""",
        rf"(?:desc|describe|show\s+create\s+(?:table|view|materialized\s+view))\s+ (?P<tables>{_NAME})",
        r"show\s+ (?:tables|databases|warnings|alter\s+table\s+column) | sync",
        rf"""set\s+ (?:names\s+(?:{_WORD}|{_TEXT}) | (?:session\s+|@@(?:session\.)?)?
             (?:autocommit|foreign_key_checks|(?:query|insert|new_planner_optimize)_timeout|query_mem_limit|time_zone
               |sql_mode|enable_insert_strict|enable_spill|spill_mode|pipeline_dop|enable_profile|warehouse)
             \s*+=\s*+ (?:{_TEXT}|{NUMBER_SLOT}|true|false|on|off|default))""",
    )
]
_HEAD = re.compile(
    rf"""`[^`]*+` | (?<![{WORD_PART_OR_DOT}]) (?P<head>
        (?:create|alter|drop|truncate|recover) \s+ (?:or\s+replace\s+)? (?:table|view|materialized\s+view|database)
      | insert\s+(?:into|overwrite) | delete\s+from | update\s+{_NAME}\s+set
      | submit\s+task | drop\s+index\s+{_WORD}\s+on
    ) (?![{WORD_PART}]) (?!\s*+,|\s+on\s)""",
    _FLAGS,
)
_HOLDS_A_STATEMENT = re.compile(r"\s*+(?:explain|show|desc|describe|prepare|trace|translate|cancel)\b", _FLAGS)


class SideStatement(NamedTuple):
    """A statement that changes nothing that a job or a query needs. What it names must exist."""

    tables: Sequence[Name] = ()
    columns: Sequence[str] = ()
    """These are columns of its one table."""
    database: Name = ()
    creates_database: bool = False


def side_node(template: str) -> AlterTable | FunctionCommand | None:
    """Return the node of a statement that the graph takes note of, although it has no lineage."""
    if index := _CREATE_INDEX.fullmatch(template):
        edit = IndexEdit("add", plain(index["name"]).lower(), tuple(_columns(index["columns"])))
        return AlterTable(_name(index["tables"]), False, [edit._replace(kind=(index["kind"] or edit.kind).lower())])
    if index := _DROP_INDEX.fullmatch(template):
        return AlterTable(_name(index["tables"]), False, [IndexEdit("drop", plain(index["name"]).lower())])
    if function := _FUNCTION.match(template):
        return FunctionCommand(_name(function["name"])[-1].lower(), function["verb"].lower() == "create")
    return None


def without_effect(template: str) -> SideStatement | None:
    """Read a statement that is known to be harmless from its first word to its last. None for any other."""
    match = next(filter(None, (re.fullmatch(pattern, template, _FLAGS) for pattern in _WITHOUT_EFFECT)), None)
    if match is None:
        return None
    parts = {name: text for name, text in match.groupdict().items() if text}
    database = next((parts[name] for name in ("database", "starred", "named", "created") if name in parts), "")
    tables = [_name(name) for name in re.findall(_NAME, parts.get("tables", ""))]
    return SideStatement(tables, _columns(parts.get("columns", "")), _name(database), "created" in parts)


def swallowed_statement(template: str) -> str | None:
    """Return the first words of a second statement inside this one, as after a lost semicolon."""
    start = len(template) - len(template.lstrip())
    heads = [found["head"] for found in _HEAD.finditer(template) if found["head"] and found.start() > start]
    first = heads[bool(_HOLDS_A_STATEMENT.match(template)) :][:1]
    return " ".join(first[0].upper().split()[:2]) if first else None


def first_words(template: str) -> str:
    return " ".join(re.findall(r"(?i)\A\s*+([a-z]+)(?:\s++((?:global\s+)?[a-z]+)\b)?|\A", template)[0]).upper().strip()


def _name(text: str) -> Name:
    return tuple(map(plain, re.findall(_WORD, text)))


def _columns(text: str) -> list[str]:
    return [name.lower() for name in _name(text)]
