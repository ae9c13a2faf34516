"""Notes in the graph about dead letters that never reached the engine, so that answers about their tables can warn."""

from consumer.kafka.dead_letters import DeadLetter
from consumer.pipeline.decode import DecodedMessage
from lineage_core.graph.engine import LineageEngine
from lineage_core.model.problems import Code, Problem

_MAX_PARTS = 100  # of one message
_UNSTORABLE = Problem(Code.TOO_LARGE, "Neo4j refused to store the statement's lineage")


def note_unread(graph: LineageEngine, record: DecodedMessage, letter: DeadLetter) -> None:
    """Note the parts that the engine was not given. It notes for itself the statements that it could not read."""
    parts = list(record.unread)
    if record.unstorable is not None:
        parts += [(event, _UNSTORABLE) for event in record.events if not event.failed]
    for place, (event, problem) in enumerate(parts[:_MAX_PARTS]):
        time = min(event.time, letter.timestamp)
        graph.note_unreadable(f"{letter.key}:{place}", event.sql, problem, time, event.catalog, event.database)


def forget_unread(graph: LineageEngine, record: DecodedMessage, letter: DeadLetter) -> None:
    """Remove the notes on a letter, both these and the engine's own."""
    for place in range(min(len(record.events) + len(record.unread) + 1, _MAX_PARTS)):
        graph.forget_unreadable(f"{letter.key}:{place}")
    for event in record.events:
        graph.forget_unreadable(event.key)
