"""Rewrites a statement in Trino's dialect as native SQL with the same lineage.

Under `sql_dialect = 'trino'` StarRocks tries Trino's parser first. It falls back on its own for any statement but a
query, INSERT INTO, CTAS or DROP TABLE, and for any syntax that Trino lacks.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from lineage_core.syntax.client import PLACEHOLDER_MARK

_TOKEN = re.compile(
    rf"""((?:\s++ | --[^\r\n]*+ | /\*(?>.*?\*/))*+)
         ( [xX]?(?:'[^']*+')++ | (?:"[^"]*+")++ | `{PLACEHOLDER_MARK}[^`]*+`
         | (?:[0-9]++\.?[0-9]*+ | \.[0-9]++) (?:[eE][+-]?[0-9]++)? (?!\w) | [A-Za-z_]\w*+
         | <=> | \*\*\* | [<>!]= | <> | [-=]> | \|\| | . | \Z)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_IN_TRINO = re.compile(
    r"""[A-Za-z_]|['"`].|[0-9.]+(?:[eE][+-]?[0-9]+)?$|(?!<=>)[-+*/%<>=,;:?()\[\]]|!=|\|\|""", re.DOTALL
)
_CLOSERS = {"(": ")", "[": "]"}
_MAX_DEPTH = 250

# These patterns match an outline of one level of brackets: words in lower case, ' for a string, 0 for a number,
# ` for a quoted name, () and [] for brackets with their content, and a blank after each.
_NAME = r"(?:[a-z_`]\w* )"
_TABLE = rf"{_NAME}(?:\. {_NAME})*"
_STATEMENT = re.compile(
    rf"(?:select|with|\(\)) |insert into {_TABLE}(?:select|with|values|\(\)) |drop table (?:if exists )?{_TABLE}$"
    rf"|create table (?:if not exists )?{_TABLE}(?:\(\) )?(?:comment ' )?(?:with \(\) )?as "
)
_KEYWORDS = (
    *("select", "distinct", "from", "join", "on", "where", "group", "order", "by", "having", "limit", "union"),
    *("as", "and", "or", "not", "in", "is", "between", "case", "when", "then", "else", "end"),
)
_BEFORE_AN_OPERAND = rf"(?:^|(?:[-+*/%<>=,|]|\b(?:{'|'.join(_KEYWORDS)})) )"
_OPERAND = rf"(?:(?!(?:{'|'.join(_KEYWORDS)}) )[\w'`?]+ |\(\) )"
_ONLY_NATIVE = re.compile(
    rf"""{_BEFORE_AN_OPERAND}\[\] |\b(?:left|right) (?:semi|anti|\(\)) |\b(?:files|partitions?|pivot|exclude) \(\)"""
    r"|\blimit [0?] (?:,|offset) |\binterval (?:- )?(?:0|\(\)) |\b(?:as|separator) ' |\bwith label (?!as )"
    r"|\* except |\binto outfile |\bby name (?:select|with) |\bminus (?:select|\(\)) |\bqualify \w+ \(\) over "
    rf"|(?<![^ ]){_OPERAND}(?:not )?(?:div|mod|rlike|regexp) {_OPERAND}|\b(?:array|map) < [^\[]{{1,200}}> \[\] "
    r"|\bproperties \(\) "
)
_TYPES = (
    "timestamp|time|real|double precision|double|decimal|json|bigint|integer|int|smallint|tinyint|varchar|char"
    "|boolean|varbinary|uuid|ipaddress"
)
_REWRITES = [
    (re.compile(rf"(?<![^ ])(?:{pattern})"), words)
    for pattern, words in (
        (r"array (?=\[\])", ""),
        (rf"(?:{_TYPES}) (?=' )", ""),
        (r"try_cast (?=\(\))", "cast"),
        (r"with(?:out)? time zone ", ""),
        (r"is not distinct from ", "<=>"),
        (r"is distinct from ", "!="),
        (r"offset [0?`] (?:rows? )?(?=limit |fetch |$)|limit all ", ""),
        (r"fetch (?:first|next) (?=rows? )", "limit 1"),
        (r"fetch (?:first|next) (?=[0?`] )", "limit"),
        (r"rows? (?:only|with ties) $", ""),
        (r"escape ' |respect nulls |tablesample \w+ \(\) |with data $|with \(\) (?=as )", ""),
        (r"(?<=group by )(?:distinct|all) (?!$|having |order |limit )|with ordinality ", ""),
        (r"(?:null|absent) on null |with(?:out)? (?:(?:un)?conditional )?(?:array )?wrapper ", ""),
        (r"current_(?:catalog|schema) ", "database()"),
    )
]
_RESERVED_ONLY_NATIVELY = re.compile(
    r"(?<![^ ])(?:(?:add|collate|column|files|index|infile|key|load|outfile|rename|set|terminated|to|update|use) "
    r"|(?:range|rows) (?!between |unbounded |current |interval |0 |only |with |limit |fetch )|partition (?!by ))"
)
_ZONE = re.compile(rf"(?<![^ ])(?:(?:{_NAME}\. ){{0,8}}(?:{_NAME}|' )(?:\[\] )*|\(\) )(?=at time zone )")


class _NotTrino(Exception):
    pass


class _Item(NamedTuple):
    """A token, or brackets with their content."""

    space: str
    """The white space and comments before it."""
    text: str
    word: str
    """What it is in an outline."""
    inside: Sequence[Any] = ()
    """The items between its brackets."""


def as_native(text: str) -> str | None:
    """Rewrite Trino's SQL as StarRocks', on the same lines. Return None if StarRocks would read the batch natively."""
    tokens = _TOKEN.findall(text)
    levels: list[list[_Item]] = [[]]
    openers: list[tuple[str, str]] = []
    statements: list[str] = []
    try:
        for space, token in tokens:
            if token in _CLOSERS and len(levels) <= _MAX_DEPTH:
                openers.append((space, token))
                levels.append([])
            elif openers and token == _CLOSERS[openers[-1][1]]:
                (before, opener), inside = openers.pop(), levels.pop()
                content = _bracketed(inside, levels[-1][-1].word if levels[-1] else "")
                levels[-1].append(_Item(before, opener + content + space + token, opener + token, inside))
            elif token in (";", "") and not openers:
                statements.append(_statement(levels[0]) + space + token)
                levels[0] = []
            elif _IN_TRINO.match(token) and token not in "()[];":
                levels[-1].append(_item(space, token))
            else:
                return None
    except _NotTrino:
        return None
    return "".join(statements)


def _item(space: str, token: str) -> _Item:
    if token[-1] == "'":
        return _Item(space, token.replace("\\", "\\\\"), "'")  # a backslash escapes nothing in Trino
    if token[0] == '"':
        return _Item(space, "`" + token[1:-1].replace('""', '"').replace("`", "").lower() + "`", "`")
    if token[0] == "`":
        return _Item(space, token, "`")
    return _Item(space, token.lower(), "0" if token.lstrip(".")[:1].isdigit() else token.lower())


def _statement(items: list[_Item]) -> str:
    if not items:
        return ""
    if not _STATEMENT.match(_outline(items)):
        raise _NotTrino
    return _rewritten(items)


def _bracketed(items: list[_Item], function: str) -> str:
    if function in ("trim", "substring"):
        # As in `trim(BOTH 'x' FROM a)` and `substring(a FROM 1 FOR 2)`.
        if len(items) > 1 and items[0].word in ("both", "leading", "trailing"):
            items = items[2:] if items[1].word == "from" else items[1:]
        items = [_Item(item.space, ",", ",") if item.word in ("from", "for") else item for item in items]
    if function == "unnest":
        items = [_transposed(item) for item in items]
    text = _rewritten(items)
    is_query = function in ("as", "in") and items and items[0].word == "values"
    return f"select * from ({text}) v" if is_query else text


def _transposed(array: _Item) -> _Item:
    """`UNNEST(ARRAY[ROW(a, b), ROW(c, d)])` gives two columns, as `UNNEST([a, c], [b, d])` does."""
    rows = _elements(array.inside) if array.word == "[]" else []
    if not rows or any(_outline(row) not in ("row () ", "() ") for row in rows):
        return array
    columns = zip(*(_elements(row[-1].inside) for row in rows), strict=False)
    return array._replace(text=", ".join(f"[{','.join(map(_rewritten, cells))}]" for cells in columns))


def _elements(items: Sequence[_Item]) -> list[list[_Item]]:
    return [list(element) for is_comma, element in groupby(items, lambda item: item.word == ",") if not is_comma]


def _rewritten(items: list[_Item]) -> str:
    outline = _outline(items)
    if _ONLY_NATIVE.search(outline):
        raise _NotTrino
    texts = [item.text for item in items]
    for index, _ in _matches(_RESERVED_ONLY_NATIVELY, outline):
        texts[index] = f"`{texts[index]}`"
    for pattern, words in _REWRITES:
        for index, count in _matches(pattern, outline):
            texts[index : index + count] = [words] + [""] * (count - 1)
    if "at time zone " in outline:
        _convert_zones(items, texts, outline)
    if "values " in outline:
        _bracket_rows(items, texts)
    return "".join(item.space + text for item, text in zip(items, texts, strict=True))


def _convert_zones(items: list[_Item], texts: list[str], outline: str) -> None:
    """`a AT TIME ZONE z` is `convert_tz(a, z)`."""
    for first, count in _matches(_ZONE, outline):
        at = first + count
        before = items[first - 1].word if first else ""
        is_call = items[first].word == "()" and before.isidentifier() and before not in _KEYWORDS
        first -= is_call or (items[first].word == "'" and before == "date")
        last = at + 3
        while last + 1 < len(items) and (items[last + 1].word in (".", "()") or items[last].word == "."):
            last += 1
        if last < len(items):
            texts[first] = "convert_tz(" + texts[first]
            texts[at : at + 3] = ",", "", ""
            texts[last] += ")"


def _bracket_rows(items: list[_Item], texts: list[str]) -> None:
    """Put each row in parentheses. In Trino, `VALUES 1, 2` is two rows, and so is `VALUES ROW(1), ROW(2)`."""
    words = [item.word for item in items]
    if "values" not in words:
        return
    ends = [index for index, word in enumerate(words) if word in ("values", ",")] + [len(words)]
    for before, end in pairwise(ends):
        row = words[before + 1 : end]
        if row == ["row", "()"]:
            texts[before + 1] = ""
        elif row and row[0] != "()":
            texts[before + 1] = "(" + texts[before + 1]
            texts[end - 1] += ")"


def _matches(pattern: re.Pattern[str], outline: str) -> Iterator[tuple[int, int]]:
    """The first item of each match, and how many it has."""
    index = position = 0
    for found in pattern.finditer(outline):
        index, position = index + outline.count(" ", position, found.start()), found.start()
        yield index, found[0].count(" ")


def _outline(items: list[_Item]) -> str:
    return "".join(f"{item.word} " for item in items)
