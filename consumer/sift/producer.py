"""Writing to the sifted topic. A record may land twice, but never for the first time after a later one.

A producer goes on with the next batch when one is refused. So it is only ever given one batch for each partition,
which lands whole or not at all.
"""

from functools import partial

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from consumer.kafka.config import producer_config
from consumer.kafka.dead_letters import DeadLetter, DeadLetters
from consumer.kafka.errors import KafkaUnavailable, new_client
from consumer.kafka.sift_progress import LOSS_HEADER, origin_headers
from consumer.kafka.sifted_topic import max_message_bytes
from consumer.runtime import metrics
from consumer.settings import Settings
from lineage_core.model.problems import Code

_TIMEOUT_SECONDS = 10
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)
_BATCH_BYTES = 900_000  # a broker takes a megabyte by default
_FRAMING_BYTES = 120
_ONE_BATCH = {
    "batch.size": 1_000_000,
    "batch.num.messages": _BATCH_BYTES // _FRAMING_BYTES,
    "linger.ms": 60_000,  # only `flush` sends
    "message.timeout.ms": 0,  # and only `flush` gives up
}


class OrderedProducer:
    def __init__(self, settings: Settings, dead_letters: DeadLetters) -> None:
        self._source, self._topic = settings.kafka_topic, settings.sifted_topic
        self._headers = origin_headers(settings)
        self._overhead = _FRAMING_BYTES + sum(len(name) + len(value or "") for name, value in self._headers)
        self._dead_letters = dead_letters
        limit = {"message.max.bytes": max(max_message_bytes(settings), 1_000_000)}
        self._config = producer_config(settings) | limit | _ONE_BATCH
        self._producer: Producer | None = None
        self.waiting: list[Message] = []
        self.has_loss_to_report = False
        """The next copies tell `run`, which notes it in the graph."""

    def flush(self) -> None:
        """Return once Kafka holds all that is waiting. After KafkaUnavailable, the rest is still waiting."""
        room = _BATCH_BYTES
        while self.waiting:
            batch = self._first(room)
            if self._send(batch):
                room = min(room * 2, _BATCH_BYTES)
            elif len(batch) > 1:
                room //= 2
            else:
                self._give_up(batch[0])
                del self.waiting[0]

    def _first(self, room: int) -> list[Message]:
        """Return as many of the waiting messages as fit, and one at least."""
        for count, message in enumerate(self.waiting):
            room -= len(message) + len(message.key() or b"") + self._overhead
            if room < 0:
                return self.waiting[: max(count, 1)]
        return self.waiting[:]

    def _send(self, batch: list[Message]) -> bool:
        """Send a batch, and return False if a part was refused for its size."""
        producer, self._producer = self._producer or self._connect(), None
        landed: set[int] = set()
        errors: list[KafkaError] = []

        def report(place: int, error: KafkaError | None, _: Message) -> None:
            if error is None:
                landed.add(place)
            else:
                errors.append(error)

        try:
            for place, message in enumerate(batch):
                producer.produce(
                    self._topic,
                    message.value(),
                    message.key(),
                    partition=message.partition() or 0,
                    timestamp=max(message.timestamp()[1], 0),
                    headers=[*self._headers, (LOSS_HEADER, "1")] if self.has_loss_to_report else self._headers,
                    on_delivery=partial(report, place),
                )
            if producer.flush(_TIMEOUT_SECONDS):
                errors.append(KafkaError(KafkaError._TIMED_OUT))
        except KafkaException as error:
            errors.append(error.args[0])

        self.waiting = [message for place, message in enumerate(self.waiting) if place not in landed]
        metrics.SIFTED.labels("copied").inc(len(landed))
        if not errors:
            self._producer, self.has_loss_to_report = producer, False
            return True
        producer.purge()
        if any(error.code() in _TOO_LARGE for error in errors):
            return False
        raise self._away(errors[0])

    def _connect(self) -> Producer:
        producer = new_client(Producer, self._config)
        try:
            producer.list_topics(self._topic, _TIMEOUT_SECONDS)  # records queued before this could leave in parts
        except KafkaException as error:
            raise self._away(error.args[0]) from None
        return producer

    def _away(self, error: KafkaError) -> KafkaUnavailable:
        return KafkaUnavailable(f"cannot write to the topic {self._topic}: {error.str()}")

    def _give_up(self, message: Message) -> None:
        detail = f"the topic {self._topic} refuses a record of this size: raise its max.message.bytes"
        place = (self._source, message.partition() or 0, message.offset() or 0, message.timestamp()[1])
        self._dead_letters.send([DeadLetter(Code.TOO_LARGE, detail, *place, message.value())])
        metrics.SIFTED.labels("dead_letter").inc()
