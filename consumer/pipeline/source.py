"""From Kafka's messages to steps in event-time order, in bounded memory."""

import logging
import time
from collections.abc import Mapping
from itertools import groupby

from confluent_kafka import KafkaError, Message

from consumer.audit.decoder import Decoder
from consumer.audit.prefilter import dismiss
from consumer.kafka.cluster import Cluster, Topic
from consumer.kafka.reader import Reader
from consumer.kafka.sift_progress import SiftProgress
from consumer.pipeline.decode import Record, decode
from consumer.pipeline.merge import Lane, Step, Survey, release
from consumer.runtime import metrics
from consumer.runtime.metrics import Fate
from consumer.settings import Settings
from consumer.store.offsets import Position

log = logging.getLogger(__name__)

_BUFFER_BYTES = 48_000_000
_MAX_FRONTENDS = 100  # a label's values must not be up to the topic


class Intake:
    def __init__(self, settings: Settings, cluster: Cluster, topic: Topic, positions: Mapping[int, Position]) -> None:
        self._cluster = cluster
        self._topic = topic
        self._decoder = Decoder(settings)
        self._max_bytes = settings.max_record_bytes
        self._sift = SiftProgress(settings, cluster, topic)
        self._newest: dict[str, int] = {}
        self.lanes = [
            Lane(number, *positions[number][:2]) if number in positions else Lane(number, start)
            for number, start in enumerate(cluster.starts(topic))
        ]
        self._out_of_range: set[int] = set()
        self._reader = Reader(settings, topic.name, [lane.next_offset for lane in self.lanes])

    def read(self, survey: Survey) -> None:
        """Take in what has arrived, after a short wait at most. Raises KafkaAway."""
        self._restart_out_of_range()
        now = time.monotonic()
        for partition, messages in groupby(self._reader.read(), Message.partition):
            if partition is not None:
                self._take_run(self.lanes[partition], list(messages), survey, now)
            else:
                for error in filter(None, map(Message.error, messages)):
                    self._complain(error)

    def release(self, survey: Survey, wait_seconds: float, room: int, room_bytes: int) -> list[Step]:
        # Behind `sift`, a partition is only as current as the replica that fills it.
        moments = self._sift.complete_until(survey.asked) if wait_seconds else [survey.asked] * len(self.lanes)
        for lane, moment in zip(self.lanes, moments, strict=True):
            lane.measure(survey._replace(asked=moment))
        steps = release(self.lanes, wait_seconds, room, room_bytes)
        share = _BUFFER_BYTES // len(self.lanes)
        for lane in self.lanes:
            limit = share // 2 if self._reader.is_held(lane.partition) else share
            self._reader.hold(lane.partition, lane.size > limit)
        return steps

    def tails(self) -> list[Step]:
        return [step for lane in self.lanes if (step := lane.tail())]

    def close(self) -> None:
        self._reader.close()
        metrics.NEWEST_EVENT.clear()

    def _take_run(self, lane: Lane, run: list[Message], survey: Survey, now: float) -> None:
        """Nearly every record is a query, and costs no more than the first line here. An error event is never one."""
        kept = [place for place, value in enumerate(map(Message.value, run)) if not (value and dismiss(value))]
        last_query, start = None, 0
        for place in (*kept, len(run)):
            if place > start:
                last_query = run[place - 1]
                lane.passed[Fate.IRRELEVANT] += place - start
                lane.next_offset = (last_query.offset() or 0) + 1
            if place < len(run):
                if (error := run[place].error()) is None:
                    self._take(lane, run[place], survey, now)
                else:
                    self._note_event(lane, run[place], error)
            start = place + 1
        if last_query is not None:
            self._decode(last_query)  # a sample is enough to tell each frontend's time

    def _take(self, lane: Lane, message: Message, survey: Survey, now: float) -> None:
        record, offset = self._decode(message), message.offset() or 0
        if record.events or record.problems:
            self._sift.note(message)
            lane.add(offset, record, survey, now)
        else:
            lane.passed[record.skipped] += 1
            lane.next_offset = offset + 1

    def _decode(self, message: Message) -> Record:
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

    def _note_event(self, lane: Lane, message: Message, error: KafkaError) -> None:
        if error.code() == KafkaError._PARTITION_EOF:
            lane.next_offset = max(lane.next_offset, message.offset() or 0)
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            self._out_of_range.add(lane.partition)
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
            lane = self.lanes[self._out_of_range.pop()]
            start, place = starts[lane.partition], f"{self._topic.name} partition {lane.partition}"
            if not start <= lane.next_offset <= ends[lane.partition]:
                if lane.next_offset < start:
                    metrics.LOST.inc(start - lane.next_offset)
                    log.error("Kafka deleted offsets %d to %d of %s unread", lane.next_offset, start - 1, place)
                else:
                    log.error("%s now ends before offset %d; reading it from the start", place, lane.next_offset)
                metrics.LAST_LOSS.set_to_current_time()
                lane.next_offset = start
            self._reader.restart(lane.partition, lane.next_offset)
