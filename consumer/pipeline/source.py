"""From what the reading process hands over to batch items in event-time order, in bounded memory."""

import logging
from collections.abc import Mapping

from consumer.errors import UserError
from consumer.kafka.cluster import Cluster, Topic
from consumer.kafka.errors import KafkaUnavailable
from consumer.kafka.sift_progress import SiftProgress
from consumer.pipeline.frontends import FrontendTimes
from consumer.pipeline.merge import BatchItem, EndOffsets, PartitionBuffer, release
from consumer.pipeline.reading.process import ReaderEnded, ReadingProcess
from consumer.pipeline.reading.stretches import Stretch
from consumer.runtime import metrics
from consumer.runtime.clock import Clock
from consumer.settings import Settings
from consumer.store.offsets import Checkpoint

log = logging.getLogger(__name__)

_MAX_DEATHS = 3


class OrderedSource:
    def __init__(
        self, settings: Settings, cluster: Cluster, topic: Topic, checkpoints: Mapping[int, Checkpoint], clock: Clock
    ) -> None:
        self._cluster = cluster
        self._topic = topic
        self._clock = clock
        self._settings = settings
        self._sift = SiftProgress(settings, cluster, topic, clock)
        self.frontends = FrontendTimes()
        self.buffers = [
            PartitionBuffer(number, checkpoints[number].offset, checkpoints[number].clock)
            if number in checkpoints
            else PartitionBuffer(number, start)
            for number, start in enumerate(cluster.starts(topic))
        ]
        self._out_of_range: set[int] = set()
        self._deaths = 0
        """Of the reading process, since it last handed over a record."""
        self._reader = self._new_reader()

    def read(self, end_offsets: EndOffsets) -> None:
        """Take in what has arrived, after a short wait at most. Raises KafkaUnavailable."""
        self._restart_out_of_range()
        try:
            stretches = self._reader.read()
        except ReaderEnded as error:
            self._deaths += 1
            if self._deaths >= _MAX_DEATHS:
                raise UserError(f"{error}, {_MAX_DEATHS} times in a row: is there enough memory?") from None
            self._reader, self._out_of_range = self._new_reader(), set()
            raise KafkaUnavailable(f"{error}, and is started again") from None
        for stretch in stretches:
            self._take(self.buffers[stretch.partition], stretch, end_offsets)
        self.frontends.publish()

    def release(self, end_offsets: EndOffsets, wait_seconds: float, room: int, room_bytes: int) -> list[BatchItem]:
        # Behind `sift`, a partition is only as current as the replica that fills it.
        moments = (
            self._sift.complete_until(end_offsets.asked) if wait_seconds else [end_offsets.asked] * len(self.buffers)
        )
        for buffer, moment in zip(self.buffers, moments, strict=True):
            buffer.advance_watermark(end_offsets._replace(asked=moment))
        items = release(self.buffers, wait_seconds, room, room_bytes)
        self._reader.note_held(buffer.size for buffer in self.buffers)
        return items

    def tails(self) -> list[BatchItem]:
        return [item for buffer in self.buffers if (item := buffer.tail())]

    def close(self) -> None:
        self._reader.close()
        self.frontends.close()

    def _new_reader(self) -> ReadingProcess:
        offsets = [buffer.next_offset for buffer in self.buffers]
        return ReadingProcess(self._settings, self._topic.name, offsets, self._clock)

    def _take(self, buffer: PartitionBuffer, stretch: Stretch, end_offsets: EndOffsets) -> None:
        moment, now = self._clock.monotonic(), self._clock.now()
        if stretch.next_offset > buffer.next_offset:
            self._deaths = 0
        for frontend, time, timestamp in stretch.frontend_times:
            self.frontends.note(frontend, time, buffer.clock.arrival(timestamp, now))
        records = [kept.record for kept in stretch.kept]
        for place, kept in enumerate(stretch.kept):
            if kept.passed:
                buffer.skip(kept.passed, kept.offset)
            if kept.follows_loss:
                buffer.lost_at = now
            buffer.correct_times(records, place, now)
            buffer.add(kept.offset, kept.record, end_offsets, moment, now)
        buffer.skip(stretch.passed, stretch.next_offset)
        self._sift.note(stretch.origin)
        if stretch.is_out_of_range:
            self._out_of_range.add(buffer.partition)

    def _restart_out_of_range(self) -> None:
        if not self._out_of_range:
            return
        starts, ends = self._cluster.starts(self._topic), self._cluster.ends(self._topic)
        if self._cluster.describe(self._topic.name) != self._topic:
            return  # nothing was lost: the topic is a new one, and this source is about to be replaced
        while self._out_of_range:
            buffer = self.buffers[self._out_of_range.pop()]
            start, place = starts[buffer.partition], f"{self._topic.name} partition {buffer.partition}"
            if not start <= buffer.next_offset <= ends[buffer.partition]:
                if buffer.next_offset < start:
                    metrics.LOST.inc(start - buffer.next_offset)
                    log.error("Kafka deleted offsets %d to %d of %s unread", buffer.next_offset, start - 1, place)
                else:
                    log.error("%s now ends before offset %d; reading it from the start", place, buffer.next_offset)
                buffer.next_offset, buffer.lost_at = start, self._clock.now()
                metrics.LAST_LOSS.set(buffer.lost_at / 1000)
            self._reader.restart(buffer.partition, buffer.next_offset)
