"""Playing dead letters again. Replays are harmless, so no place is kept and every run reads them all."""

from collections.abc import Iterator

from consumer.audit.decoder import Decoder
from consumer.audit.ordering import not_after_arrival
from consumer.kafka.cluster import Cluster, Topic
from consumer.kafka.dead_letters import DeadLetter, letter_of
from consumer.kafka.ranges import messages_between
from consumer.pipeline.decode import DecodedMessage, decode
from consumer.pipeline.failures import WriteFailed, blame
from consumer.pipeline.unread import forget_unread, note_unread
from consumer.runtime.clock import Clock
from consumer.runtime.metrics import UNSTORABLE, RecordOutcome
from consumer.settings import Settings
from consumer.store.writer import GraphWriter, WriteTransaction
from lineage_core.graph.engine import LineageEngine

Verdict = tuple[RecordOutcome, tuple[str, str] | None]

_BATCH = 100
_BATCH_BYTES = 200_000  # `run` waits while a batch is analysed


def letters_in(settings: Settings, cluster: Cluster, topic: Topic) -> Iterator[DeadLetter]:
    """Return the letters that the topic holds now. Records that something else put there are passed over."""
    messages = messages_between(settings, topic.name, dict(enumerate(cluster.starts(topic))), cluster.ends(topic))
    return filter(None, map(letter_of, messages))


def replay(
    settings: Settings, writer: GraphWriter, letters: Iterator[DeadLetter], clock: Clock
) -> Iterator[tuple[DeadLetter, Verdict]]:
    decoder = Decoder(settings)
    for batch in _batches(letters):
        records = [decode(decoder, each.value or b"", each.timestamp, settings.max_record_bytes) for each in batch]
        for record in records:
            for event in record.events:
                event.time = not_after_arrival(event.time, record.timestamp, clock.now())
        verdicts = _apply(settings, writer, list(zip(batch, records, strict=True)))
        for letter, verdict in zip(batch, verdicts, strict=True):
            if letter.value is None:
                verdict = (
                    RecordOutcome.DEAD_LETTER,
                    (letter.reason, "its text was not kept; `offsets reset` can go back to it"),
                )
            yield letter, verdict


def _batches(letters: Iterator[DeadLetter]) -> Iterator[list[DeadLetter]]:
    batch, size = [], 0
    for letter in letters:
        batch.append(letter)
        size += len(letter.value or b"")
        if len(batch) >= _BATCH or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _apply(settings: Settings, writer: GraphWriter, records: list[tuple[DeadLetter, DecodedMessage]]) -> list[Verdict]:
    is_locked = False

    def work(transaction: WriteTransaction) -> list[Verdict]:
        nonlocal is_locked
        is_locked = True
        return [_retried(transaction.graph, letter, record) for letter, record in records]

    try:
        return writer.run(work)
    except Exception as error:
        failure = blame(error, settings)
        if not is_locked or not isinstance(failure, WriteFailed):
            raise
    if len(records) == 1:
        return [(RecordOutcome.DEAD_LETTER, (UNSTORABLE, str(failure)))]
    half = len(records) // 2
    return _apply(settings, writer, records[:half]) + _apply(settings, writer, records[half:])


def _retried(graph: LineageEngine, letter: DeadLetter, record: DecodedMessage) -> Verdict:
    """What the graph noted of the letter goes, and is noted anew if it still fails."""
    if letter.value is not None:
        forget_unread(graph, record, letter)
        note_unread(graph, record, letter)
    return record.verdict(graph.apply(record.events))
