"""Takes the statements out of what the mysql client prints for SHOW CREATE, in any of its layouts.

Each line of the output gives one line of SQL, so that problems name the file's own lines. Headings and borders
become `;`, since StarRocks does not end every statement with one.
"""

import html
import re
from collections.abc import Iterable, Iterator

from lineage_core.syntax.relevance import QUOTE_OR_COMMENT, outline

_CREATE = r"(?=CREATE [A-Z])"
_FIELD = r"Create (?:[A-Z][a-z]++ ?)++"
_TABBED = re.compile(r"(?P<name>[^\t\n;]++)\t(?=CREATE [A-Z ]++[^(\n]*?(?P=name))")
_ONE_FIELD = re.compile(r"CREATE [A-Z ]++`(?:(?!--|/\*)[^\n'\"#])*?\\n")  # as `cut -f2` leaves it
_VERTICAL = re.compile(rf" *+{_FIELD}: {_CREATE}")
_BOXED = re.compile(rf"\| [^|\n]++\| {_CREATE}")
_MARKUP = re.compile(rf'(?:<field name="{_FIELD}">|<TD>){_CREATE}')
_ROW_NUMBER = re.compile(r"\*{5,} \d++\. row \*{5,}")
_SIGN = re.compile(
    "|".join(f"^(?:{row.pattern})" for row in (_TABBED, _ONE_FIELD, _VERTICAL, _BOXED, _ROW_NUMBER))
    + f"|{_MARKUP.pattern}",
    re.MULTILINE,
)

_PROMPT = re.compile(r"(?:mysql|starrocks|(?:mysql|mariadb) \[.*?\]) ?> ?| {4}-> ", re.IGNORECASE)
_NO_SQL = re.compile(
    rf"""{_ROW_NUMBER.pattern}|[-+]{{5,}}+|(?:[\w ]++\t)?{_FIELD}(?:\t\w++)*+|\|[\w ]++\| {_FIELD} *+\|.*"""
    r"""| *+(?:character_set_client|collation_connection): \w++|\d++ rows? in set.*|Query OK.*|Database changed"""
    r"""|(?i:show create) .*|(?:mysql|mariadb): .*|Reading table information.*|You can turn off this feature.*"""
    r"""|ERROR:|No query specified|Bye|utf8(?:_general_ci)?"""
)
_FURTHER_FIELDS = re.compile(r"\tutf8\w*+\tutf8\w*+$")
_BOX_END = re.compile(r"(?: \| utf8\w*+ *+\| utf8\w*+ *+| )\|$")
_MARKUP_END = re.compile(r"</(?:field|TD)>")
_ESCAPE = re.compile(r"\\([nt0\\])")
_ESCAPED = {"n": "\n", "t": "\t", "0": "\0", "\\": "\\"}
_LINE_BREAK = re.compile(rf"{QUOTE_OR_COMMENT.pattern}|(?P<end>\n)", re.DOTALL)


def is_client_output(start: str) -> bool:
    """A script may quote such output in a comment or a string."""
    sign = _SIGN.search(start)
    if sign is None:
        return False
    line_start = start.rfind("\n", 0, sign.start()) + 1
    return not start.startswith(("--", "#"), line_start) and (
        start.lstrip().startswith("<") or outline(start[: sign.start()]) is not None
    )


def statement_lines(lines: Iterable[str]) -> Iterator[str]:
    is_name_next = in_box = in_markup = in_statement = False
    for whole in lines:
        line = whole.rstrip(" \t\n")
        in_markup = in_markup or line.startswith(("<?xml", "<TABLE"))
        if in_markup and not line.upper().startswith("USE "):
            line, in_statement = _from_markup(line, in_statement)
        elif prompt := _PROMPT.match(line):
            line = ";" if _NO_SQL.fullmatch(line, prompt.end()) else line[prompt.end() :]
        elif is_name_next or _NO_SQL.fullmatch(line):
            line, is_name_next = ";", _ROW_NUMBER.match(line) is not None
        elif row := _VERTICAL.match(line) or _BOXED.match(line):
            line, in_box = ";" + line[row.end() :], row.re is _BOXED
        elif (row := _TABBED.match(line)) or line.startswith("CREATE "):
            line = ";" + _unescaped(_FURTHER_FIELDS.sub(";", line[row.end() if row else 0 :]))
        elif line.startswith(("USE ", "SET CATALOG ", "ERROR ")):
            line = ";" + line
        else:
            line = _FURTHER_FIELDS.sub(";", line)
        if in_box and (end := _BOX_END.search(line)):
            line, in_box = line[: end.start()] + ";", False
        yield line + "\n"


def _from_markup(line: str, in_statement: bool) -> tuple[str, bool]:
    """The SQL in a line of `--xml` or `--html`, and whether a statement goes on in the next."""
    sql, position = "", 0
    while found := (_MARKUP_END if in_statement else _MARKUP).search(line, position):
        sql += line[position : found.start()] + ";" if in_statement else ""
        position, in_statement = found.end(), not in_statement
    return html.unescape(sql + line[position:] if in_statement else sql), in_statement


def _unescaped(field: str) -> str:
    """Undo the client's escapes. With `--raw` there are none, and a backslash can stand only in a string."""
    outside_strings = QUOTE_OR_COMMENT.sub(lambda found: found[0] if found[0][0] in "-/" else "", field)
    if outline(field) is not None and "\\" not in outside_strings:
        return field
    sql = _ESCAPE.sub(lambda escape: _ESCAPED[escape[1]], field)
    return _LINE_BREAK.sub(lambda found: "\r" if found["end"] else found[0], sql)  # it ends a comment, but no line
