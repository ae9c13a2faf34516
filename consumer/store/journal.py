"""A change too large for one transaction, such as dropping a database of thousands of tables.

Neo4j holds a transaction in its heap. So the change is committed as compressed chunks, which take little room,
together with the offsets. Each chunk is then applied and deleted in a transaction of its own. Every writer does that
before anything else, so a writer that is killed loses nothing.
"""

import zlib
from collections.abc import Iterator

import neo4j
import orjson

from consumer.errors import UserError
from consumer.store.connection import is_outage, refusal
from consumer.store.cypher import Phase, Statement
from consumer.store.save import ChangeSet, Rows, run_statement

MAX_WEIGHT = 60_000
"""Of a change that is written in one transaction: about so many nodes and relationships."""
_CHUNKS_PER_MAX_WEIGHT = 3

_APPEND = "CREATE (:LineageJournal {id: $number, data: $data})"
_OPEN = "MATCH (state:LineageState {id: 'state'}) SET state.journal = [0, $chunks]"
_TAKE = """
MATCH (state:LineageState {id: 'state'})
MATCH (chunk:LineageJournal {id: state.journal[0]})
WITH state, chunk, chunk.data AS data, state.journal[0] + 1 AS next, state.journal[1] AS chunks
SET state.journal = CASE WHEN next < chunks THEN [next, chunks] END
DELETE chunk
RETURN data
"""


class JournalRefused(UserError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"Neo4j refuses part of a very large change that is already committed ({cause}). Nothing is lost, and "
            "nothing else can be written until it is accepted: remove the cause, such as a constraint of your own "
            "(see docs/graph-model.md); or run `rebuild`, which discards the change, and exclude the tables at fault"
        )


def append(tx: neo4j.Transaction, changes: ChangeSet) -> None:
    chunks = 0
    for statement, rows in _chunks(changes):
        data = zlib.compress(orjson.dumps([statement.phase, statement.cypher, rows]), 1)
        tx.run(_APPEND, number=chunks, data=data)
        chunks += 1
    tx.run(_OPEN, chunks=chunks).consume()


def apply_next(tx: neo4j.Transaction) -> None:
    phase, cypher, rows = orjson.loads(zlib.decompress(tx.run(_TAKE).single(strict=True)[0]))
    try:
        run_statement(tx, Statement(Phase(phase), cypher), rows)
    except neo4j.exceptions.Neo4jError as error:
        # Its offsets are committed, so it cannot be dead-lettered, and skipping it would leave the graph half written.
        if is_outage(error):
            raise
        raise JournalRefused(refusal(error)) from error


def _chunks(changes: ChangeSet) -> Iterator[tuple[Statement, Rows]]:
    for statement, rows in changes:
        start = weight = 0
        for end, row in enumerate(rows, 1):
            weight += row[-1] if statement.is_nested else 1
            if weight * _CHUNKS_PER_MAX_WEIGHT >= MAX_WEIGHT or end == len(rows):
                yield statement, rows[start:end]
                start, weight = end, 0
