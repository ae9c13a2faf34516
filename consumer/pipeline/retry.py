"""Playing dead letters again. Replays are harmless, so no place is kept and every run reads them all."""

import time
from collections.abc import Iterator
from contextlib import closing

from confluent_kafka import KafkaError

from consumer.audit.decoder import Decoder
from consumer.kafka.cluster import Cluster, Topic
from consumer.kafka.dead_letters import DeadLetter, letter_of
from consumer.kafka.errors import KafkaUnavailable
from consumer.kafka.reader import Reader
from consumer.pipeline.decode import DecodedMessage, decode
from consumer.pipeline.failures import WriteFailed, blame
from consumer.runtime.metrics import RecordOutcome
from consumer.settings import Settings
from consumer.store.writer import GraphWriter

Verdict = tuple[RecordOutcome, tuple[str, str] | None]

_BATCH = 100
_BATCH_BYTES = 200_000  # `run` waits while a batch is analysed
_SILENCE_SECONDS = 30


def letters_in(settings: Settings, cluster: Cluster, topic: Topic) -> Iterator[DeadLetter]:
    """All that the topic holds now. Records that something else put there are passed over."""
    starts = cluster.starts(topic)
    unread = {number: end for number, end in enumerate(cluster.ends(topic)) if end > starts[number]}
    with closing(Reader(settings, topic.name, starts)) as reader:
        heard = time.monotonic()
        while unread:
            for message in reader.read():
                number, offset, error = message.partition(), message.offset() or 0, message.error()
                if error is not None and error.code() != KafkaError._PARTITION_EOF:
                    raise KafkaUnavailable(f"cannot read the topic {topic.name}: {error.str()}")
                if number in unread:
                    if error is None and (letter := letter_of(message)):
                        yield letter
                    if error is not None or offset + 1 >= unread[number]:
                        del unread[number]
                heard = time.monotonic()
            if time.monotonic() - heard > _SILENCE_SECONDS:
                raise KafkaUnavailable(f"Kafka stopped sending the topic {topic.name}; try again")


def replay(
    settings: Settings, writer: GraphWriter, letters: Iterator[DeadLetter]
) -> Iterator[tuple[DeadLetter, Verdict]]:
    decoder = Decoder(settings)
    for batch in _batches(letters):
        records = [decode(decoder, each.value or b"", each.timestamp, settings.max_record_bytes) for each in batch]
        for letter, verdict in zip(batch, _apply(settings, writer, records), strict=True):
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


def _apply(settings: Settings, writer: GraphWriter, records: list[DecodedMessage]) -> list[Verdict]:
    is_locked = False
    try:
        with writer.transaction() as transaction:
            is_locked = True
            return [record.verdict(transaction.graph.apply(record.events)) for record in records]
    except Exception as error:
        failure = blame(error, settings)
        if not is_locked or not isinstance(failure, WriteFailed):
            raise
    if len(records) == 1:
        records[0].unstorable = str(failure)
        return [records[0].verdict(())]
    half = len(records) // 2
    return _apply(settings, writer, records[:half]) + _apply(settings, writer, records[half:])
