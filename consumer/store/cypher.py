"""The Cypher that writes the graph. Each statement takes `$rows`, a list of lists, which packs faster than maps."""

from enum import IntEnum
from typing import NamedTuple

_TIMES = (
    *("written_at", "dropped_at", "first_seen", "last_seen", "retired_at"),
    *("last_failed_at", "broken_at", "expected_until"),
)
_LISTS_OF_TIMES = ("away_from", "away_until")
_EDGE = ("jobs", "first_seen", "last_seen", "retired_at", *_LISTS_OF_TIMES)
EDGE_TYPES = "FEEDS|FED|INFLUENCES|INFLUENCED"
COLUMN_PROPERTIES = ("id", "name", "position", "type", "comment", "dropped_at")


class Phase(IntEnum):
    WHOLE_TABLES = 0
    UNLINK = 1
    NODES = 2
    COLUMNS = 3
    LINK = 4
    USES = 5


class Statement(NamedTuple):
    phase: Phase
    cypher: str
    is_nested: bool = False
    """Each row stands for many nodes or relationships, and ends with their number."""


class Link(NamedTuple):
    """A type of relationship. Its rows hold the ids of the two ends, then its properties."""

    create: Statement
    update: Statement
    delete: Statement


def _properties(names: tuple[str, ...], first: int = 0, row: str = "row") -> str:
    def value(name: str, cell: str) -> str:
        if name in _LISTS_OF_TIMES:
            return f"[time IN {cell} | datetime({{epochMillis: time}})]"
        return f"CASE WHEN {cell} IS NOT NULL THEN datetime({{epochMillis: {cell}}}) END" if name in _TIMES else cell

    return "{" + ", ".join(f"{name}: {value(name, f'{row}[{place}]')}" for place, name in enumerate(names, first)) + "}"


def _each_row(cypher: str, phase: Phase = Phase.NODES, *, is_nested: bool = False) -> Statement:
    return Statement(phase, f"UNWIND $rows AS row {cypher}", is_nested)


def _put(label: str, *names: str, then: str = "") -> Statement:
    """`+=` leaves alone whatever users have added to a node."""
    return _each_row(f"MERGE (n:{label} {{id: row[0]}}) SET n += {_properties(names, 1)} {then}")


def _delete(label: str) -> Statement:
    return _each_row(f"MATCH (n:{label} {{id: row[0]}}) DETACH DELETE n")


def _ran(label: str, *names: str) -> Statement:
    return _each_row(
        f"MATCH (record:Lineage{label} {{id: row[0]}}), (n:{label} {{id: row[0]}}) "
        f"SET record.runs = row[1], n += {_properties(names, 2)}"
    )


def _link(source: str, type_: str, target: str, *names: str) -> Link:
    ends = f"MATCH (a:{source} {{id: row[0]}}) MATCH (b:{target} {{id: row[1]}})"
    values = _properties(names, 2)
    # WITH makes the planner find both ends first and then search from the one with fewer relationships.
    found = f"{ends} WITH a, b, row SKIP 0 MATCH (a)-[r:{type_}]->(b)"
    return Link(
        _each_row(f"{ends} CREATE (a)-[:{type_} {values}]->(b)", Phase.LINK),
        _each_row(f"{found} SET r += {values}"),
        _each_row(f"{found} DELETE r", Phase.UNLINK),
    )


def _links(source: str, current: str, retired: str, target: str, *names: str) -> tuple[Link, Link]:
    """Index the pair with whether the relationship is retired."""
    return _link(source, current, target, *names), _link(source, retired, target, *names)


def _uses(type_: str) -> tuple[Statement, Statement]:
    """Return the statements that create and delete uses. A row holds a job's id and the ids of columns."""
    job = "MATCH (job:Job {id: row[0]})"
    create = f"{job} UNWIND row[1] AS id MATCH (c:Column {{id: id}}) CREATE (c)-[:{type_}]->(job)"
    delete = f"{job}<-[r:{type_}]-(c) WHERE c.id IN row[1] DELETE r"
    return _each_row(create, Phase.USES, is_nested=True), _each_row(delete, Phase.UNLINK, is_nested=True)


def _retire(pattern: str, retired: str) -> str:
    return (
        f"CALL (t, time) {{ MATCH {pattern} CREATE (a)-[copy:{retired}]->(b) "
        "SET copy = properties(r), copy.retired_at = time DELETE r } "
    )


# `rebuild` labels the nodes that it leaves for their readers or a user's additions, until they are written again.
TABLE_PROPERTIES = ("catalog", "database", "name", "kind", "written_at", "dropped_at", "renamed_to", "comment", "bytes")
PUT_TABLE = _put("Table", *TABLE_PROPERTIES, then="REMOVE n:LineageKept")
PUT_TABLE_RECORD = _put("LineageTable", "home", "facts", "runs", "expires_at", "idle_since", "since", "sketch")
TABLE_RAN = _ran("Table", "written_at", "bytes")
DELETE_TABLE_RECORD = _delete("LineageTable")

PUT_COLUMN = _put("Column", *COLUMN_PROPERTIES[1:], then="REMOVE n:LineageKept")
# A process that counts queries also adds columns, under the table's lock, while the table's schema is unknown.
CREATE_COLUMNS = _each_row(
    "MATCH (t:Table {id: row[0]}) SET t.locked = true REMOVE t.locked "
    "WITH t, row[1] AS columns, EXISTS { (t)-[:HAS_COLUMN]->() } AS has_some "
    "FOREACH (column IN CASE WHEN has_some THEN [] ELSE columns END | "
    f"  CREATE (t)-[:HAS_COLUMN]->(:Column {_properties(COLUMN_PROPERTIES[:-1], row='column')})) "
    "FOREACH (column IN CASE WHEN has_some THEN columns ELSE [] END | "
    f"  MERGE (c:Column {{id: column[0]}}) SET c += {_properties(COLUMN_PROPERTIES[:-1], row='column')} "
    "  REMOVE c:LineageKept MERGE (t)-[:HAS_COLUMN]->(c))",
    Phase.COLUMNS,
    is_nested=True,
)
# Those that only queries named, once the schema shows that the table lacks them. A row lists the ones to keep.
DELETE_OTHER_COLUMNS = _each_row(
    "MATCH (:Table {id: row[0]})-[:HAS_COLUMN]->(c) "
    "WHERE c.position IS NULL AND NOT c.name IN row[1] AND NOT c:LineageKept DETACH DELETE c",
    Phase.USES,
)
DELETE_COLUMN = _delete("Column")

_RUN = ("last_seen", "user", "query_id", "runs", "usual_interval_seconds", "cpu_seconds", "seconds", "scan_bytes")
PUT_JOB = _put(
    "Job",
    *_RUN,
    *("kind", "name", "owner", "sql", "first_seen", "retired_at", "expected_until"),
    *("problems", "problem_details", "incomplete", "missing", "uses_unknown"),
    *("failures", "last_failed_at", "last_error", "failing", "broken_at", "broken_reason"),
)
# `live_target` is unset once a job has retired for good, so loading a table's jobs passes over its history.
PUT_JOB_RECORD = _put("LineageJob", "target", "live_target", "handle", "facts", "runs", "since", "sketch", "needs")
JOB_RAN = _ran("Job", *_RUN)
PUT_JOB_DAYS = _each_row("MATCH (n:LineageJob {id: row[0]}) SET n.days = row[1]", Phase.COLUMNS)
DELETE_JOB_RECORD = _delete("LineageJob")

# These two are far cheaper than finding each edge from its two ends.
EDGES_RETIRED = _each_row(
    "MATCH (t:Table {id: row[0]}) WITH t, datetime({epochMillis: row[1]}) AS time "
    + _retire("(a)-[r:FEEDS]->(t) WITH a, r, t AS b", "FED")
    + _retire("(a)-[r:INFLUENCES]->(t) WITH a, r, t AS b", "INFLUENCED")
    + _retire("(t)-[:HAS_COLUMN|HAD_COLUMN]->(b)<-[r:FEEDS]-(a)", "FED"),
    Phase.WHOLE_TABLES,
    is_nested=True,
)
EDGES_SEEN = _each_row(
    "MATCH (t:Table {id: row[0]}) WITH t, row[1] AS job, datetime({epochMillis: row[2]}) AS seen "
    "CALL (t) { MATCH (t)<-[r:FEEDS|INFLUENCES]-() RETURN r "
    "UNION ALL MATCH (t)-[:HAS_COLUMN|HAD_COLUMN]->()<-[r:FEEDS]-() RETURN r } "
    "WITH r, seen WHERE job IN r.jobs SET r.last_seen = seen",
    Phase.WHOLE_TABLES,
    is_nested=True,
)

PUT_VERSION = _put("LineageVersion", "table", "place", "until", "data")
DELETE_VERSION = _delete("LineageVersion")

PUT_LITERALS = _put("LineageLiterals", "expires_at", "data")
PUT_CONNECTION = _put("LineageConnection", "expires_at", "data")
DELETE_CONNECTION = _delete("LineageConnection")
DELETE_MARKER = _each_row(
    "MATCH (m:LineageMarker {id: row[0]}) CALL (m) { MATCH (n)-[:MENTIONED_IN]->(m) DETACH DELETE n } DELETE m",
    Phase.UNLINK,
)
CREATE_MARKER = _each_row(
    f"CREATE (m:LineageMarker {_properties(('id', 'data', 'tables', 'expires_at', 'at'))}) "
    "FOREACH (name IN row[2] | CREATE (:LineageMention {table: name})-[:MENTIONED_IN]->(m))"
)
PUT_SEEN = _each_row("MERGE (n:LineageSeen {id: 'seen'}) SET n += row[0]")

HAS_COLUMN = _links("Table", "HAS_COLUMN", "HAD_COLUMN", "Column")
READ_BY = _links("Table", "READ_BY", "WAS_READ_BY", "Job")
# For a current job that needs a table, where no relationship of the public graph says so.
NEEDED_BY = _link("LineageTable", "NEEDED_BY", "LineageJob")
COPIED_TO = _link("LineageTable", "COPIED_TO", "LineageTable", "columns")
USED_BY = (_uses("USED_BY"), _uses("WAS_USED_BY"))
USES_RETIRED = _each_row(
    "MATCH (job:Job {id: row[0]})<-[r:USED_BY]-(c) CREATE (c)-[:WAS_USED_BY]->(job) DELETE r",
    Phase.WHOLE_TABLES,
    is_nested=True,
)
WRITES = _links("Job", "WRITES", "WROTE", "Table")
TABLE_FEEDS = _links("Table", "FEEDS", "FED", "Table", *_EDGE, "direct", "via")
COLUMN_FEEDS = _links("Column", "FEEDS", "FED", "Column", *_EDGE, "kind", "expression", "guessed", "via", "via_columns")
INFLUENCES = _links("Column", "INFLUENCES", "INFLUENCED", "Table", *_EDGE, "kinds")
