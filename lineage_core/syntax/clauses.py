"""Checks the clauses that the grammar skips loosely, so that a misspelt one is an error and not passed over.

Each pattern is matched against an outline of the tokens: words in lower case, `?` for a literal, `()` for brackets
with their content, and a blank after each.
"""

import re
from collections.abc import Iterator

from lineage_core.syntax.errors import Malformed
from lineage_core.syntax.generated.SqlParser import SqlParser as Sql
from lineage_core.syntax.source import Source

_NAME = r"(?:[^ (?,=.]+ (?:\. [^ ]+ )*)"
_GROUP = r"(?:\(\) )"
_VALUE = r"(?:\? )"
_WORD = f"(?:{_NAME}|{_VALUE})"
_OPERAND = rf"(?:(?:[-+] )?(?:{_WORD}|{_GROUP}){_GROUP}*)"
_PARTITION_KEY = f"(?:{_NAME}{_GROUP}?|{_GROUP})"

_COMMENT = f"comment (?:= )?{_VALUE}"
_CHARSET = f"(?:default )?(?:charset|char set|character set|collate) (?:= )?{_WORD}"
_PROPERTIES = f"(?:broker )?(?:tbl)?properties {_GROUP}"
_LAYOUT = (
    f"partition by (?:(?:range|list) {_NAME}?{_GROUP}|{_PARTITION_KEY}(?:, {_PARTITION_KEY})*){_GROUP}?",
    f"distributed by (?:(?:hash|range) {_GROUP}|random )(?:(?:default )?buckets {_VALUE})?",
    f"order by {_GROUP}",
    _COMMENT,
    _PROPERTIES,
)
_KEY = f"(?:duplicate|aggregate|unique|primary) key {_GROUP}"
_REFRESH = (
    "refresh (?:immediate |deferred )?"
    f"(?:manual |incremental |(?:async|schedule) (?:start {_GROUP})?(?:every {_GROUP})?)?"
)
_HIVE = (
    f"partitioned by {_GROUP}",
    f"clustered by {_GROUP}(?:sorted by {_GROUP})?into {_VALUE}buckets ",
    f"stored as {_NAME}",
)
_SECURITY = "security (?:none|invoker) "
_REST = "(?:(?!column )[^ ]+ )*"


def _any_of(*patterns: str) -> str:
    """Join the patterns. They are compiled when first used, since all of them would slow every command's start."""
    return "|".join(patterns)


TABLE = _any_of(f"engine (?:= )?{_WORD}", _CHARSET, _KEY, f"rollup {_GROUP}", *_LAYOUT, *_HIVE)
VIEW = _any_of(_COMMENT, _SECURITY, _PROPERTIES)
MATERIALIZED_VIEW = _any_of(_REFRESH, *_LAYOUT)
VIEW_SETTING = _any_of(f"set (?:{_SECURITY}|{_PROPERTIES})")
REFRESH = _any_of(f"partition (?:start {_GROUP}end )?{_GROUP}", "force ", f"with (?:a?sync mode |priority {_OPERAND})")
EXPORT = _any_of("with a?sync mode ", _PROPERTIES, f"with broker (?:(?!properties ){_WORD})?{_GROUP}?")
TASK = _any_of(f"schedule (?:(?:start|every) {_GROUP})+", _PROPERTIES)
FORCE = _any_of("force ")
TRANSACTION = _any_of(
    "work ", "with consistent snapshot ", f"with label {_WORD}", "and (?:no )?chain ", "(?:no )?release "
)
COLUMN = _any_of(
    "(?:key|(?:not )?null|auto_increment|(?:un)?signed|int|integer) ",
    "(?:sum|min|max|replace|replace_if_not_null|(?:hll|bitmap|percentile)_union) ",
    _CHARSET,
    _COMMENT,
    f"default (?:(?:date|datetime) {_VALUE}|{_OPERAND})(?:[-+*/%] {_OPERAND})*",
    f"(?!properties ){_NAME}{_GROUP}",  # an aggregate state, as in `avg(bigint)`
)
ALTER_ACTION = _any_of(
    f"(?:add|drop|replace) partition column {_REST}",
    f"(?:add|drop|modify|replace|truncate|rename) (?:temporary )?partitions? {_REST}",
    "drop all temporary partitions ",
    f"(?:add|drop|rename) (?:rollup|(?:persistent )?index) {_REST}",
    f"modify column {_NAME}(?:add|drop) field {_REST}",
    f"(?:create (?:or replace )?|drop )(?:branch|tag) {_REST}",
    f"(?:base |cumulative )?compact {_PARTITION_KEY}?",
    f"(?:split|merge) tablets? {_REST}",
    f"set {_GROUP}",
    f"auto_increment = {_VALUE}",
    "(?:in)?active ",
    _REFRESH,
    _KEY,
    *_LAYOUT,
    f"(?:temporary )?partitions? {_PARTITION_KEY}",
    f"(?:default )?buckets {_VALUE}",
    f"(?:where {_NAME})?between {_VALUE}and {_VALUE}",
)
LISTED = _any_of(ALTER_ACTION, f"^{_PARTITION_KEY}", f"from {_NAME}")
"""What follows a comma in an action that takes a list, such as DROP ROLLUP."""

_OPENING = (Sql.LEFT_PAREN, Sql.LEFT_BRACKET, Sql.LEFT_BRACE)
_CLOSING = (Sql.RIGHT_PAREN, Sql.RIGHT_BRACKET, Sql.RIGHT_BRACE)
_LITERALS = (Sql.NUMBER, Sql.STRING, Sql.BINARY_STRING, Sql.PARAMETER, Sql.REDACTED)


def checked(clauses: str, source: Source, start: int, stop: int) -> dict[str, range]:
    """Return the tokens of each clause, by its first word. Raises Malformed at one that is not among `clauses`."""
    if start >= stop:
        return {}
    indexes, words = zip(*_outline(source, start, stop), strict=True)
    outline = " ".join(words) + " "
    found: dict[str, range] = {}
    offset = first = 0
    while offset < len(outline):
        clause = re.compile(clauses).match(outline, offset)
        if clause is None:
            raise Malformed(indexes[first], "StarRocks has no such clause")
        after = first + clause[0].count(" ")
        found[words[first]] = range(indexes[first], indexes[after] if after < len(indexes) else stop)
        offset, first = clause.end(), after
    return found


def _outline(source: Source, start: int, stop: int) -> Iterator[tuple[int, str]]:
    depth = angles = 0
    for index in range(start, stop):
        kind = source.types[index]
        if kind == Sql.LESS and not depth and (angles or source.types[index - 1] in (Sql.ARRAY, Sql.MAP)):
            angles += 1
        elif angles:
            angles -= kind == Sql.GREATER
        elif kind in _OPENING:
            depth += 1
            if depth == 1:
                yield index, "()"
        elif kind in _CLOSING and depth:
            depth -= 1
        elif not depth and kind != Sql.DOT_IDENTIFIER:
            is_quoted = kind == Sql.QUOTED_IDENTIFIER
            yield index, "?" if kind in _LITERALS else "`" if is_quoted else source.texts[index].lower()
