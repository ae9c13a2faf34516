"""From Kafka's messages to steps in event-time order, in bounded memory."""

import logging
import time
from collections.abc import Mapping
from itertools import groupby

from confluent_kafka import KafkaError, Message

from consumer.audit.decoder import Decoder
from consumer.audit.prefilter import is_plain_query
from consumer.kafka.cluster import Cluster, Topic
from consumer.kafka.reader import Reader
from consumer.kafka.sift_progress import SiftProgress
from consumer.pipeline.decode import DecodedMessage, decode
from consumer.pipeline.merge import BatchItem, EndOffsets, PartitionBuffer, release
from consumer.runtime import metrics
from consumer.runtime.metrics import RecordOutcome
from consumer.settings import Settings
from consumer.store.offsets import Checkpoint

log = logging.getLogger(__name__)

_BUFFER_BYTES = 48_000_000
_MAX_FRONTENDS = 100  # a label's values must not be up to the topic


class OrderedSource:
    def __init__(
        self, settings: Settings, cluster: Cluster, topic: Topic, checkpoints: Mapping[int, Checkpoint]
    ) -> None:
        self._cluster = cluster
        self._topic = topic
        self._decoder = Decoder(settings)
        self._max_bytes = settings.max_record_bytes
        self._sift = SiftProgress(settings, cluster, topic)
        self._newest: dict[str, int] = {}
        self.buffers = [
            PartitionBuffer(number, *checkpoints[number][:2])
            if number in checkpoints
            else PartitionBuffer(number, start)
            for number, start in enumerate(cluster.starts(topic))
        ]
        self._out_of_range: set[int] = set()
        self._reader = Reader(settings, topic.name, [buffer.next_offset for buffer in self.buffers])

    def read(self, end_offsets: EndOffsets) -> None:
        """Take in what has arrived, after a short wait at most. Raises KafkaAway."""
        self._restart_out_of_range()
        now = time.monotonic()
        for partition, messages in groupby(self._reader.read(), Message.partition):
            if partition is not None:
                self._take_run(self.buffers[partition], list(messages), end_offsets, now)
            else:
                for error in filter(None, map(Message.error, messages)):
                    self._complain(error)

    def release(self, end_offsets: EndOffsets, wait_seconds: float, room: int, room_bytes: int) -> list[BatchItem]:
        # Behind `sift`, a partition is only as current as the replica that fills it.
        moments = (
            self._sift.complete_until(end_offsets.asked) if wait_seconds else [end_offsets.asked] * len(self.buffers)
        )
        for buffer, moment in zip(self.buffers, moments, strict=True):
            buffer.advance_watermark(end_offsets._replace(asked=moment))
        items = release(self.buffers, wait_seconds, room, room_bytes)
        share = _BUFFER_BYTES // len(self.buffers)
        for buffer in self.buffers:
            limit = share // 2 if self._reader.is_held(buffer.partition) else share
            self._reader.hold(buffer.partition, buffer.size > limit)
        return items

    def tails(self) -> list[BatchItem]:
        return [item for buffer in self.buffers if (item := buffer.tail())]

    def close(self) -> None:
        self._reader.close()
        metrics.NEWEST_EVENT.clear()

    def _take_run(self, buffer: PartitionBuffer, run: list[Message], end_offsets: EndOffsets, now: float) -> None:
        """Nearly every record is a query, and costs no more than the first line here. An error event is never one."""
        kept = [place for place, value in enumerate(map(Message.value, run)) if not (value and is_plain_query(value))]
        last_query, start = None, 0
        for place in (*kept, len(run)):
            if place > start:
                last_query = run[place - 1]
                buffer.passed[RecordOutcome.IRRELEVANT] += place - start
                buffer.next_offset = (last_query.offset() or 0) + 1
            if place < len(run):
                if (error := run[place].error()) is None:
                    self._take(buffer, run[place], end_offsets, now)
                else:
                    self._note_event(buffer, run[place], error)
            start = place + 1
        if last_query is not None:
            self._decode(last_query)  # a sample is enough to tell each frontend's time

    def _take(self, buffer: PartitionBuffer, message: Message, end_offsets: EndOffsets, now: float) -> None:
        record, offset = self._decode(message), message.offset() or 0
        if record.events or record.problems:
            self._sift.note(message)
            buffer.add(offset, record, end_offsets, now)
        else:
            buffer.passed[record.skipped] += 1
            buffer.next_offset = offset + 1

    def _decode(self, message: Message) -> DecodedMessage:
        timestamp = message.timestamp()[1]
        if timestamp <= 0:
            timestamp = int(time.time() * 1000)
        record = decode(self._decoder, message.value() or b"", timestamp, self._max_bytes)
        for frontend, moment in record.newest.items():
            known = self._newest.get(frontend)
            if len(self._newest) < _MAX_FRONTENDS if known is None else moment // 1000 > known:
                self._newest[frontend] = moment // 1000
                metrics.NEWEST_EVENT.labels(ascii(frontend[:64])[1:-1]).set(moment // 1000)
        return record

    def _note_event(self, buffer: PartitionBuffer, message: Message, error: KafkaError) -> None:
        if error.code() == KafkaError._PARTITION_EOF:
            buffer.next_offset = max(buffer.next_offset, message.offset() or 0)
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            self._out_of_range.add(buffer.partition)
        else:
            self._complain(error)

    def _complain(self, error: KafkaError) -> None:
        if error.code() not in (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_PARTITION):
            log.warning("While reading %s: %s", self._topic.name, error.str())

    def _restart_out_of_range(self) -> None:
        if not self._out_of_range:
            return
        starts, ends = self._cluster.starts(self._topic), self._cluster.ends(self._topic)
        if self._cluster.describe(self._topic.name) != self._topic:
            return  # nothing was lost: the topic is a new one, and this intake is about to be replaced
        while self._out_of_range:
            buffer = self.buffers[self._out_of_range.pop()]
            start, place = starts[buffer.partition], f"{self._topic.name} partition {buffer.partition}"
            if not start <= buffer.next_offset <= ends[buffer.partition]:
                if buffer.next_offset < start:
                    metrics.LOST.inc(start - buffer.next_offset)
                    log.error("Kafka deleted offsets %d to %d of %s unread", buffer.next_offset, start - 1, place)
                else:
                    log.error("%s now ends before offset %d; reading it from the start", place, buffer.next_offset)
                metrics.LAST_LOSS.set_to_current_time()
                buffer.next_offset = start
            self._reader.restart(buffer.partition, buffer.next_offset)
