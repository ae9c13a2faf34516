"""Clearing the lineage for `rebuild`, while readers and whatever users have added stay."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple
from uuid import uuid4

import neo4j
import orjson

from consumer.errors import UserError
from consumer.store import codec, cypher
from consumer.store.readers.state import lock, set_state
from lineage_core.model.options import DAY, HOUR

BATCH_SIZE = 5_000

_BOOKKEEPING = (
    "LineageJob",
    "LineageTable",
    "LineageSeen",
    "LineageConnection",
    "LineageJournal",
    "LineageLiterals",
    "LineageVersion",
)
_MARKERS_OF_QUERIES = ["ingested_queries", "lost_offsets:queries"]

# Writing the state node takes its lock, so no other writer is in a transaction.
_BEGIN = """
MATCH (state:LineageState {id: 'state'})
SET state.rebuilding = $token, state.rebuild_needs = $needs, state.revision = $token, state.graph_id = $token,
    state.settings = null, state.newest_time = null, state.swept_until = null, state.journal = null,
    state.versions_since = null, state.copies_since = null
WITH state MATCH (place:LineageOffset|LineageProgress) DELETE place
"""
_HOLD = """
MATCH (state:LineageState {id: 'state'}) SET state.revision = $revision
RETURN state.rebuilding
"""
_FINISH = """
MATCH (state:LineageState {id: 'state'})
SET state.rebuilding = null, state.rebuild_needs = CASE WHEN $awaits_run THEN state.rebuild_needs END
WITH state MATCH (progress:LineageProgress) DELETE progress
"""
_STATUS = """
MATCH (state:LineageState {id: 'state'})
RETURN state.rebuilding IS NOT NULL, state.journal IS NOT NULL,
       CASE WHEN state.rebuilding IS NOT NULL OR NOT EXISTS { (p:LineageProgress WHERE p.caught_up_at IS NOT NULL) }
            THEN state.rebuild_needs END
"""


def _park(label: str, own: Collection[str]) -> str:
    """Blank what the log gave a node that something else still needs. The writer fills it in again."""
    blanks = ", ".join(f"{name}: null" for name in own if name not in ("id", "catalog", "database", "name"))
    return f"SET found += {{{blanks}}}, found:LineageKept" + (", found.kind = 'unknown'" if label == "Table" else "")


def _is_only_ours(own: Collection[str]) -> str:
    return f"""NOT found:LineageKept AND size(labels(found)) = 1 AND all(key IN keys(found) WHERE key IN {list(own)})"""


_TABLE, _COLUMN = ("id", *cypher.TABLE_PROPERTIES), cypher.COLUMN_PROPERTIES
# Each finds less after its action, so a batch can be repeated until it finds nothing.
_STEPS = (
    (f"MATCH ()-[found:{cypher.EDGE_TYPES}]->() WHERE found.jobs IS NOT NULL", "DELETE found"),
    ("MATCH ()-[found:USED_BY|WAS_USED_BY]->(:Job)", "DELETE found"),
    ("MATCH (:LineageAnnotation)-[found]-(:Table|Column)", "DELETE found"),  # they are made again from the patterns
    ("MATCH (found:Job)", "DETACH DELETE found"),
    *((f"MATCH (found:{label})", "DETACH DELETE found") for label in (*_BOOKKEEPING, "LineageMention")),
    (f"MATCH (found:LineageMarker) WHERE NOT found.id IN {_MARKERS_OF_QUERIES}", "DETACH DELETE found"),
    (f"MATCH (found:Column) WHERE {_is_only_ours(_COLUMN)} AND COUNT {{ (found)--() }} <= 1", "DETACH DELETE found"),
    (
        "MATCH ()-[found:HAD_COLUMN]->()",
        "WITH found, startNode(found) AS t, endNode(found) AS c CREATE (t)-[:HAS_COLUMN]->(c) DELETE found",
    ),
    ("MATCH (found:Column) WHERE coalesce(found.position, found.dropped_at) IS NOT NULL", _park("Column", _COLUMN)),
    (f"MATCH (found:Table) WHERE {_is_only_ours(_TABLE)} AND NOT EXISTS {{ (found)--() }}", "DELETE found"),
    ("MATCH (found:Table) WHERE found.kind <> 'unknown' OR found.dropped_at IS NOT NULL", _park("Table", _TABLE)),
)


class RebuildUnderWay(UserError):
    def __init__(self) -> None:
        super().__init__(
            "another process is rebuilding the graph: wait for it or, if it was stopped, run `rebuild` again"
        )


class Needs(NamedTuple):
    """What an input must hold to give all that the graph has. The field names are stored format."""

    times: list[int]
    """Of logged statements: the first and the last of each hour, in order."""
    scripts: bool
    """Some tables or jobs came from scripts or from StarRocks' catalog."""
    topic: bool
    """`run` has read a topic into it."""


class Unfinished(NamedTuple):
    """Why the graph holds only part of what it should."""

    is_rebuilding: bool = False
    has_journal: bool = False
    needs: Needs | None = None
    """What the last rebuild set out to restore, until `run` has caught up after it."""


def unfinished(tx: neo4j.Session | neo4j.Transaction) -> Unfinished:
    is_rebuilding, has_journal, needs = tx.run(_STATUS).single() or (False, False, None)
    return Unfinished(is_rebuilding, has_journal, needs and Needs(**orjson.loads(needs)))


def needs(session: neo4j.Session) -> Needs:
    """Find what the graph was made from, counting what an unfinished rebuild has cleared already."""
    earlier = unfinished(session).needs or Needs([], False, False)
    scripts = earlier.scripts
    hours: dict[int, tuple[int, int]] = {}

    def note(*times: int) -> None:
        for time in filter(None, times):
            first, last = hours.get(time // HOUR, (time, time))
            hours[time // HOUR] = min(first, time), max(last, time)

    note(*earlier.times)
    for row in _records(session, "LineageJob"):
        job = codec.decode_job(*row)
        scripts |= not job.logged and job.retired_at is None  # an overruled IF NOT EXISTS never ran
        if job.logged and job.kind != "stream_load":
            runs = (day.number * DAY + clock for day in job.stats.days() for clock in (day.first, day.last))
            note(job.first_seen, job.last_seen, *runs)
    for row in _records(session, "LineageTable"):
        table = codec.decode_table(*row[:3])
        scripts |= table.is_node and table.schema is not None and not table.defined_rank
        note(table.first_defined, table.defined_rank, table.written_rank)
    topic = earlier.topic or session.run("RETURN EXISTS { (:LineageOffset) }").single(strict=True)[0]
    return Needs(sorted({time for pair in hours.values() for time in pair}), scripts, topic)


def forget_watching(session: neo4j.Session) -> None:
    """Make all time count as not watched, so that the files' queries are counted again. The readers stay."""
    with session.begin_transaction() as tx:
        if lock(tx):
            set_state(tx, [])
        tx.run("MATCH (marker:LineageMarker {id: $key}) DETACH DELETE marker", key=_MARKERS_OF_QUERIES[0])


def begin(session: neo4j.Session, needed: Needs) -> str:
    """Shut out every other writer, an earlier rebuild too, and return the token that lets this one in."""
    token = uuid4().hex
    session.run(_BEGIN, token=token, needs=orjson.dumps(needed._asdict()).decode()).consume()
    return token


def clear(session: neo4j.Session, token: str) -> None:
    """Delete the lineage in batches. Raises RebuildUnderWay if another rebuild takes over."""
    for find, action in _STEPS:
        count = BATCH_SIZE
        while count == BATCH_SIZE:
            with session.begin_transaction() as tx:
                if tx.run(_HOLD, revision=uuid4().hex).single(strict=True)[0] != token:
                    raise RebuildUnderWay
                query = f"{find} WITH found LIMIT {BATCH_SIZE} {action} RETURN count(*)"
                count = tx.run(query).single(strict=True)[0]


def finish(tx: neo4j.Transaction, *, awaits_run: bool) -> None:
    """Let the other writers in again. With `awaits_run`, answers have a caveat until `run` has caught up."""
    tx.run(_FINISH, awaits_run=awaits_run).consume()


def _records(session: neo4j.Session, label: str) -> Iterator[list[Any]]:
    return (row.values() for row in session.run(f"MATCH (n:{label}) RETURN n.id, n.facts, n.runs, n.days"))
