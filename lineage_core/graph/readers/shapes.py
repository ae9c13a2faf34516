"""The links of each shape of query. A shape is resolved once, and again when one of its names means another thing."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

from cachetools import LRUCache

from lineage_core.graph.readers.links import Linker
from lineage_core.graph.readers.recent import Recent
from lineage_core.graph.readers.records import Query, QueryLinks
from lineage_core.graph.readers.timeline import Timeline
from lineage_core.graph.state.lookup import TableLookup
from lineage_core.graph.state.meanings import Meaning
from lineage_core.model.effects import Read, Session
from lineage_core.model.options import Options
from lineage_core.model.problems import Code, Problem
from lineage_core.resolution.resolver import Resolver
from lineage_core.syntax.statement import Statement
from lineage_core.syntax.table_names import lacks_sources

MAX_SQL_CHARACTERS = 10_000
MAX_SKELETON_CHARACTERS = 200_000
REMEMBERED_BYTES = 50_000_000
_REMEMBERED_SHAPES = 30_000
_CUT_BEFORE_FROM = Problem(Code.TRUNCATED, "the query has columns and no FROM, so its text was cut off")

QueryKey = tuple[str, Session, tuple[str, ...], str]
"""All that links depend on besides the tables: skeleton, session, `HitMvs`, and a connection with TEMPORARY tables."""


@dataclass(slots=True)
class Resolved:
    links: QueryLinks
    notes: Mapping[tuple[str, Code], Problem]
    meanings: Mapping[str, Meaning | None]
    """What it was resolved against, by table key."""
    valid_from: float
    valid_until: float
    version: object
    """That of the timeline which gave the span."""


class ShapeCache:
    """Keeps a shape from its second use on, so that one-off queries take no room."""

    def __init__(self, options: Options, resolver: Resolver) -> None:
        self._options = options
        self._resolver = resolver
        self._known: LRUCache[QueryKey, Resolved] = LRUCache(REMEMBERED_BYTES, _size)
        self._recent = Recent(_REMEMBERED_SHAPES)

    def get(self, timeline: Timeline, shape: QueryKey, time: int) -> Resolved | None:
        """Return the shape's links if its names meant the same at `time`, and set the span in which they did."""
        resolved = self._known.get(shape)
        if resolved is None:
            return None
        if resolved.version is timeline.version and resolved.valid_from <= time < resolved.valid_until:
            return resolved
        start, end = -inf, inf
        for key, old in resolved.meanings.items():
            meaning, since, until = timeline.at(key, time)
            if meaning is not old and meaning != old:
                return None
            start, end = max(start, since), min(end, until)
        resolved.valid_from, resolved.valid_until, resolved.version = start, end, timeline.version
        return resolved

    def resolve(self, timeline: Timeline, shape: QueryKey, statement: Statement, time: int) -> Resolved | Problem:
        skeleton, session, hit_mvs, connection = shape
        timeline.store.prefetch(self._resolver.mentions(statement, session))
        linker = Linker(timeline, TableLookup(timeline.store, self._options), connection, time)
        read = self._resolver.resolve_read(statement, session, linker, typed=False)
        if not isinstance(read, Read):
            return read.problem if read else Problem(Code.SYNTAX_ERROR, "it is not a query")
        if _lost_its_from(statement, read):
            return _CUT_BEFORE_FROM
        linker.link(read)
        is_complete = linker.link_rewrites(hit_mvs, session)
        links = QueryLinks(_query(statement, session, linker.scratch), linker.links, linker.tables, read.is_empty)
        resolved = Resolved(
            links, linker.notes, linker.consulted, linker.valid_from, linker.valid_until, timeline.version
        )
        is_kept = is_complete and len(skeleton) <= MAX_SKELETON_CHARACTERS and self._recent.is_repeat(shape)
        if is_kept and _size(resolved) <= REMEMBERED_BYTES:
            self._known[shape] = resolved
        return resolved


def _lost_its_from(statement: Statement, read: Read) -> bool:
    """Whether it takes columns from no table. StarRocks ran it, so the log has only its start."""
    takes_columns = statement.skeleton.endswith("*") or any(one.code is Code.UNKNOWN_COLUMN for one in read.problems)
    return takes_columns and lacks_sources(statement.skeleton)


def _query(statement: Statement, session: Session, scratch: Mapping[str, Meaning]) -> Query:
    sql, native = statement.masked[:MAX_SQL_CHARACTERS], session._replace(dialect="starrocks")  # a skeleton is native
    tables = sorted(scratch.items())
    steps = tuple(dict.fromkeys(step for _, table in tables for filling in table.fillings for step in filling.steps))
    if len(statement.skeleton) + sum(len(text) for text, _ in steps) > MAX_SKELETON_CHARACTERS:
        return Query(sql, None, native)
    columns = tuple((key, tuple(column.name for column in table.schema)) for key, table in tables if table.schema)
    return Query(sql, statement.skeleton, native, steps, columns)


def _size(resolved: Resolved) -> int:
    query = resolved.links.query
    text = len(query.sql) + len(query.skeleton or "") + sum(len(sql) for sql, _ in query.steps)
    return 1_800 + text + 250 * len(resolved.links.accesses) + 400 * len(resolved.meanings)
