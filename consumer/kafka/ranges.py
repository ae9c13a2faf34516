"""Reading a fixed stretch of a topic, for a command that then ends."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

from confluent_kafka import KafkaError, Message

from consumer.kafka.errors import KafkaUnavailable
from consumer.kafka.reader import Reader
from consumer.settings.kafka import KafkaSettings

_PATIENCE_SECONDS = 60


def messages_between(
    settings: KafkaSettings, topic: str, starts: Mapping[int, int], ends: Sequence[int]
) -> Iterator[Message]:
    """Yield each partition's messages from its start to before its end. Raises KafkaUnavailable."""
    unread = {partition: start for partition, start in starts.items() if start < ends[partition]}
    if not unread:
        return
    with closing(Reader(settings, topic, unread)) as reader:
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while unread:
            for message in reader.read():
                partition, offset, error = message.partition() or 0, message.offset() or 0, message.error()
                if error is not None and error.code() != KafkaError._PARTITION_EOF:
                    raise KafkaUnavailable(f"cannot read the topic {topic}: {error.str()}")
                if error is None and partition in unread and offset < ends[partition]:
                    yield message
                if error is not None or offset + 1 >= ends[partition]:
                    unread.pop(partition, None)
                give_up = time.monotonic() + _PATIENCE_SECONDS
            if time.monotonic() > give_up:
                raise KafkaUnavailable(f"Kafka stopped sending the topic {topic}; try again")
