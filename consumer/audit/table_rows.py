"""The rows of AuditLoader's table, from a tab-separated or CSV export with its header."""

import csv
import re
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from consumer.audit.logged_sql import is_well_formed
from consumer.audit.records import AuditRecord, Fields, Found, field_name, undecodable
from lineage_core.syntax.relevance import outline

FORMAT = "export/auditloader"
NEEDED = ("timestamp", "db", "state", "stmt")
"""Without one of these columns, every row would be misread."""

_MOST_TITLE_LINES = 10
_NAME = re.compile(r"\w[\w ]*+")
_SIGNS = frozenset({"stmt", "queryid", "timestamp", "querytype", "state", "db", "feip"})
_VERTICAL = re.compile(r"^\*++ \d++\. row \*++\n(?: *+\w++:.*+\n)*? *+(?:queryId|stmtId|stmt):", re.I | re.M)
_VERTICAL_WITHIN = 1000
_TIME_CELL = re.compile(r'(?:^|[\t,;])"?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[\d.]*+"?[\t,;](?!\d{3}\b)')  # not log4j's
_STATE_CELL = re.compile(r'[\t,;]"?(?:OK|EOF|ERR)"?[\t,;]')
_NULLS = ("NULL", "\\N")
_ESCAPE = re.compile(r"\\([nrt0\\])")
_UNESCAPED_SPACE = re.compile(r"\t|\n(?!\\n)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "0": "\0", "\\": "\\"}


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(start: str) -> Header | None:
    """Return the line that names the table's columns. A client's warning or a title may stand above it."""
    for number, line in enumerate(start.split("\n", _MOST_TITLE_LINES)[:_MOST_TITLE_LINES], 1):
        delimiter = max("\t,;|", key=line.count)
        names = [field_name(cell.strip(' "\xa0').replace(" ", "")) for cell in line.split(delimiter)]
        is_header = len(_SIGNS.intersection(names)) >= 3
        if is_header and all(_NAME.fullmatch(name) for name in names if name):
            is_select_list = re.search(
                r"\b(?:select|create|insert)\b", "\n".join(start.split("\n", number)[:number]), re.I
            )
            return None if is_select_list and delimiter == "," else Header(number, delimiter, names)
    return None


def unread_form(start: str) -> str | None:
    """Say what is wrong with an export that has no header, and how to make it. None if the text is no export."""
    if _VERTICAL.search(start, 0, _VERTICAL_WITHIN):
        return "it shows the audit table one field to a line; export it with mysql --batch, and end the query with ;"
    line = re.sub(r"\A(?:\s|\w++: \[Warning\].*+)*+", "", start).partition("\n")[0]
    if (time := _TIME_CELL.search(line)) and _STATE_CELL.search(line) and not re.search("[(']|--", line[: time.end()]):
        return "its rows of the audit table have no header; export them with the columns' names (mysql: without -N)"
    return None


def rows(lines: Iterable[str], header: Header) -> Iterator[tuple[int, Found]]:
    """Yield each row with the number of its first line. `lines` follow the header, and keep their ends."""
    csv.field_size_limit(sys.maxsize)
    width, sql_place = len(header.names), header.names.index("stmt")
    is_tabbed = header.delimiter == "\t"
    found = _cells(lines, header)
    for number, cells in _rejoined(found, width, sql_place) if is_tabbed else found:
        if not "".join(cells).strip() or [field_name(cell) for cell in cells] == header.names:
            continue
        if len(cells) < width or any(cells[width:]):
            yield number, undecodable(f"the header has {width} fields, and this row has {len(cells)}")
            continue
        fields = {name: "" if cell in _NULLS else cell.strip() for name, cell in zip(header.names, cells, strict=False)}
        if fields["stmt"]:  # its blanks count towards the length at which it is cut
            fields["stmt"] = _unescaped(cells[sql_place]) if is_tabbed else cells[sql_place]
        yield number, AuditRecord(Fields.of(fields), FORMAT)


def _cells(lines: Iterable[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=header.delimiter != "\t")
    read = 0
    for cells in reader:
        yield header.line + read + 1, cells
        read = reader.line_num


def _rejoined(found: Iterable[tuple[int, list[str]]], width: int, sql_place: int) -> Iterator[tuple[int, list[str]]]:
    """Put together the rows that the SQL's own tabs and line ends have cut. The mysql client never escapes a CR."""
    first, held = 0, list[str]()
    for number, cells in found:
        is_open = len(held) > sql_place and (len(held) < width or sql_place == width - 1)
        if is_open and len(cells) < width:
            held[-1:] = [f"{held[-1]}\n{cells[0]}", *cells[1:]] if cells else [f"{held[-1]}\n"]
            continue
        yield first, _with_whole_sql(held, width, sql_place)
        first, held = number, cells
    yield first, _with_whole_sql(held, width, sql_place)


def _with_whole_sql(cells: list[str], width: int, sql_place: int) -> list[str]:
    end = sql_place + 1 + len(cells) - width
    return [*cells[:sql_place], "\t".join(cells[sql_place:end]), *cells[end:]] if any(cells[width:]) else cells


def _unescaped(sql: str) -> str:
    """Undo the mysql client's escapes. Other clients have none: they leave tabs and line ends, and lone backslashes."""
    plain = _ESCAPE.sub(lambda escape: _ESCAPED[escape[1]], sql.replace("\n\\n", "\n"))
    is_raw = plain != sql and (_UNESCAPED_SPACE.search(sql) or outline(plain) is None) and is_well_formed(sql)
    return sql if is_raw else plain
