"""From Kafka's messages to the little that the leader needs of them."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec
from confluent_kafka import KafkaError, Message

from consumer.audit.decoder import Decoder
from consumer.audit.ordering import not_after_arrival
from consumer.audit.prefilter import is_plain_query
from consumer.kafka.reader import arrival
from consumer.kafka.sift_progress import origin_of, reports_loss
from consumer.pipeline.decode import DecodedMessage, TimesByFrontend, count_outcome, decode
from consumer.runtime.metrics import RecordOutcome
from consumer.settings import Settings

log = logging.getLogger(__name__)


_IRRELEVANT = RecordOutcome.IRRELEVANT


class Kept(msgspec.Struct, array_like=True, gc=False):
    """A record that needs work."""

    passed: dict[RecordOutcome, int]
    """The records since the previous one, which are only counted."""
    offset: int
    record: DecodedMessage
    follows_loss: bool


class Stretch(msgspec.Struct, array_like=True):
    """Consecutive records of one partition."""

    partition: int
    kept: list[Kept] = msgspec.field(default_factory=list)
    passed: dict[RecordOutcome, int] = msgspec.field(default_factory=dict)
    """The records after the last that is kept."""
    next_offset: int = 0
    """0 if nothing was read."""
    frontend_times: list[tuple[str, int, int]] = msgspec.field(default_factory=list)
    """Each frontend with the event time and the Kafka timestamp of its newest sound record, and then of its last."""
    size: int = 0
    origin: tuple[str, str] | None = None
    """The topic that `sift` copied them from, and its group."""
    is_out_of_range: bool = False
    """Kafka does not hold the next record, and nothing more is read until the partition is restarted."""


class StretchMaker:
    def __init__(self, settings: Settings) -> None:
        self._decoder = Decoder(settings)
        self._max_bytes = settings.max_record_bytes
        self._topic = settings.kafka_topic

    def stretches(self, messages: Sequence[Message], now: int) -> Iterator[Stretch]:
        for partition, run in groupby(messages, Message.partition):
            if partition is not None:
                yield self._stretch(partition, list(run), now)
            else:
                for error in filter(None, map(Message.error, run)):
                    self._complain(error)

    def _stretch(self, partition: int, run: list[Message], now: int) -> Stretch:
        # Nearly every record is a query, and costs no more than this line. An error event is never one.
        places = [place for place, value in enumerate(map(Message.value, run)) if not is_plain_query(value or b"")]
        stretch, start, query = Stretch(partition), 0, None
        times: TimesByFrontend = defaultdict(list)
        for place in (*places, len(run)):
            if place > start:
                query = run[place - 1]
                count_outcome(stretch.passed, _IRRELEVANT, place - start)
                stretch.next_offset = (query.offset() or 0) + 1
            if place < len(run):
                self._take(stretch, run[place], now, times)
            start = place + 1
        if query is not None:
            self._decode(query, now, times)  # one query is enough to tell its frontend's time
        for frontend, met in times.items():
            sound = (one for one in sorted(met, reverse=True) if not_after_arrival(*one, now) == one[0])
            stretch.frontend_times += [(frontend, *next(sound, met[-1])), (frontend, *met[-1])]
        return stretch

    def _take(self, stretch: Stretch, message: Message, now: int, times: TimesByFrontend) -> None:
        offset, error = message.offset() or 0, message.error()
        if error is None:
            record, stretch.next_offset = self._decode(message, now, times), offset + 1
            if record.events or record.unread:
                stretch.kept.append(Kept(stretch.passed, offset, record, reports_loss(message)))
                stretch.passed, stretch.origin = {}, origin_of(message) or stretch.origin
                stretch.size += record.size
            else:
                count_outcome(stretch.passed, record.skipped, 1)
        elif error.code() == KafkaError._PARTITION_EOF:
            stretch.next_offset = max(stretch.next_offset, offset)
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            stretch.is_out_of_range = True
        else:
            self._complain(error)

    def _decode(self, message: Message, now: int, times: TimesByFrontend) -> DecodedMessage:
        return decode(self._decoder, message.value() or b"", arrival(message, now), self._max_bytes, times)

    def _complain(self, error: KafkaError) -> None:
        if error.code() not in (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_PARTITION):
            log.warning("While reading %s: %s", self._topic, error.str())
