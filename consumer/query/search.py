"""Tables and columns by name or comment."""

import re
from collections.abc import Iterator
from typing import Any

from typing_extensions import TypedDict

from consumer.query.lookup import require_tables
from consumer.query.session import ReadQuery
from lineage_core.model.names import BUILT_IN_CATALOG

_PART = re.compile(r"`([^`]*)`?|([^.`]+)")
_WORD = re.compile(r"(\w{1,64})\w*")
"""Lucene refuses a wildcard on a very long word."""
_MAX_WORDS = 8
_MAX_CANDIDATES = 2000
"""Of one index look-up whose results are then filtered."""

_MATCH = """RETURN {id: coalesce(c.id, t.id), table: t.id, name: coalesce(c.name, t.name), type: c.type,
    kind: CASE WHEN c IS NULL THEN t.kind ELSE 'column' END,
    comment: CASE WHEN c IS NULL THEN t.comment ELSE c.comment END, dropped: t.dropped_at IS NOT NULL} AS match"""
_AS_TABLE = f"WITH t, null AS c LIMIT $limit {_MATCH}"
_AS_COLUMN = f"MATCH (t:Table)-[:HAS_COLUMN]->(c) WHERE t.dropped_at IS NULL WITH t, c LIMIT $limit {_MATCH}"
_IN_PLACE = """($database IS NULL OR toLower(t.database) = $database)
    AND ($catalog IS NULL OR toLower(t.catalog) = $catalog)"""
_LIVE = f"t.dropped_at IS NULL AND {_IN_PLACE}"

_TABLES_NAMED = f"MATCH (t:Table) USING INDEX t:Table(name) WHERE t.name IN $spellings AND {_IN_PLACE} {_AS_TABLE}"
_TABLES_STARTING = (
    f"MATCH (t:Table) USING RANGE INDEX t:Table(name) WHERE t.name STARTS WITH $text AND {_LIVE} {_AS_TABLE}"
)
_TABLES_HOLDING = f"MATCH (t:Table) USING TEXT INDEX t:Table(name) WHERE t.name CONTAINS $text AND {_LIVE} {_AS_TABLE}"
# The full-text index takes `daily_revenue` as one word, so it cannot find it by `daily revenue`.
_TABLES_HOLDING_ALL = f"""MATCH (t:Table) USING TEXT INDEX t:Table(name) WHERE t.name CONTAINS $text
    AND all(word IN $words WHERE toLower(t.name + ' ' + coalesce(t.comment, '')) CONTAINS word) AND t.dropped_at IS NULL
    {_AS_TABLE}"""
_TABLES_UNDER = f"""MATCH (t:Table) USING INDEX t:Table(id)
    WHERE t.id STARTS WITH $prefix AND t.dropped_at IS NULL AND toLower(t.name) CONTAINS $text {_AS_TABLE}"""
_TABLES_BY_WORDS = f"""CALL db.index.fulltext.queryNodes('lineage_Table_search', $words, {{limit: $candidates}})
    YIELD node AS t WHERE {_LIVE} {_AS_TABLE}"""
_COLUMNS_STARTING = f"""MATCH (c:Column) USING RANGE INDEX c:Column(name) WHERE c.name STARTS WITH $text
    WITH c LIMIT {_MAX_CANDIDATES} {_AS_COLUMN}"""
_COLUMNS_BY_WORDS = f"""CALL db.index.fulltext.queryNodes('lineage_Column_search', $words, {{limit: $candidates}})
    YIELD node AS c {_AS_COLUMN}"""
_COLUMNS_OF_TABLES = f"""MATCH (t:Table) USING INDEX t:Table(name) WHERE t.name IN $spellings AND {_LIVE}
    WITH t LIMIT {_MAX_CANDIDATES} MATCH (t)-[:HAS_COLUMN]->(c) WHERE c.name CONTAINS $text
    WITH t, c LIMIT $limit {_MATCH}"""
# Only the full-text index ignores case, and so finds a table such as DimCustomer.
_IN_ANY_CASE = f"""CALL db.index.fulltext.queryNodes('lineage_Table_search', $words, {{limit: {_MAX_CANDIDATES}}})
    YIELD node AS t WHERE toLower(t.name) = $table AND {_LIVE}"""
_TABLES_IN_ANY_CASE = f"{_IN_ANY_CASE} {_AS_TABLE}"
_COLUMNS_IN_ANY_CASE = f"""{_IN_ANY_CASE} MATCH (t)-[:HAS_COLUMN]->(c) WHERE c.name CONTAINS $text
    WITH t, c LIMIT $limit {_MATCH}"""

_Lookup = tuple[str, dict[str, Any]]


class Match(TypedDict):
    id: str
    table: str
    """Of a table, its own id."""
    name: str
    kind: str
    """`column`, or the kind of table."""
    type: str | None
    comment: str | None
    dropped: bool


class SearchAnswer(TypedDict):
    matches: list[Match]
    """The best first."""
    more: bool
    """Whether the limit left some out."""


def search(read: ReadQuery, text: str, *, limit: int) -> SearchAnswer:
    """Tries the closest kinds of match first, and stops when it has enough, so a large graph costs no more.

    `shop.ord` finds tables of the database shop, and `orders.to` columns of the table orders.
    """
    require_tables(read)  # until a writer has started, there is no index to ask
    found: dict[str, Match] = {}
    for query, parameters in _lookups(text.strip()):
        rows = read(query, limit=limit + 1 + len(found), candidates=4 * (limit + 1), **parameters)
        for match in sorted((row["match"] for row in rows), key=lambda m: (m["dropped"], len(m["name"]), m["id"])):
            found.setdefault(match["id"], match)
        if len(found) > limit:
            break
    return {"matches": list(found.values())[:limit], "more": len(found) > limit}


def _lookups(text: str) -> Iterator[_Lookup]:
    parts = [text] if "://" in text else [quoted or bare.strip() for quoted, bare in _PART.findall(text)]
    if text.endswith("."):
        parts.append("")
    if not any(parts):
        return
    *qualifiers, name = parts
    if len(qualifiers) <= 2:
        yield from _table_names(name, qualifiers)
    if qualifiers:
        of_tables = {"spellings": _spellings(qualifiers[-1]), "text": name.lower()}
        yield _COLUMNS_OF_TABLES, of_tables | _place(qualifiers[:-1])
        yield _TABLES_IN_ANY_CASE, _any_case(name) | _place(qualifiers)
        yield _COLUMNS_IN_ANY_CASE, of_tables | _any_case(qualifiers[-1]) | _place(qualifiers[:-1])
        yield _TABLES_HOLDING, {"text": text} | _place([])  # a location's name has dots in it
    else:
        yield _COLUMNS_STARTING, {"text": name.lower()}
    if words := _WORD.findall(text.lower())[:_MAX_WORDS]:
        if len(words) > 1 and not qualifiers:
            yield _TABLES_HOLDING_ALL, {"text": max(words, key=len), "words": words}
        # Quoted, a word is split as the index splits it: Chinese into characters that must follow each other.
        whole = " AND ".join(f'"{word}"' for word in words)
        yield _TABLES_BY_WORDS, {"words": whole} | _place([])
        yield _COLUMNS_BY_WORDS, {"words": whole}
        if not qualifiers:
            yield _TABLES_BY_WORDS, {"words": " AND ".join(f'("{w}" OR {w}*)' for w in words)} | _place([])
            yield _COLUMNS_BY_WORDS, {"words": " AND ".join(f'("{w}" OR {w}* OR name:*{w}*)' for w in words)}
    if not qualifiers:
        yield from _table_names("", [name])


def _table_names(name: str, qualifiers: list[str]) -> Iterator[_Lookup]:
    place = _place(qualifiers)
    if name:
        yield _TABLES_NAMED, {"spellings": _spellings(name)} | place
    if qualifiers:
        prefix = ".".join([BUILT_IN_CATALOG, *qualifiers][-2:]) + "."
        for spelling in dict.fromkeys((prefix, prefix.lower())):
            yield _TABLES_UNDER, {"prefix": spelling, "text": name.lower()}
    if name:
        for query in (_TABLES_STARTING, _TABLES_HOLDING):
            for spelling in dict.fromkeys((name, name.lower())):
                yield query, {"text": spelling} | place


def _spellings(name: str) -> list[str]:
    return sorted({name, name.lower(), name.upper()})


def _any_case(table: str) -> dict[str, Any]:
    return {"table": table.lower(), "words": f'name:"{" ".join(_WORD.findall(table.lower()))}"'}


def _place(qualifiers: list[str]) -> dict[str, str | None]:
    catalog, database = [None, None, *(qualifier.lower() for qualifier in qualifiers)][-2:]
    return {"catalog": catalog, "database": database}
