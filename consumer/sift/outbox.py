"""Writing to the sifted topic. A record may land twice, but never for the first time after a later one."""

from functools import partial

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from consumer import metrics
from consumer.kafka.config import producer_config
from consumer.kafka.dead_letters import DeadLetter, DeadLetters
from consumer.kafka.errors import KafkaAway, new_client
from consumer.settings import Settings
from consumer.sift.progress import origin_headers
from consumer.sift.route import max_message_bytes
from lineage_core.problems import Code

_TIMEOUT_SECONDS = 10
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)

# Once a record has failed, none behind it may be sent. So none times out alone, either: `_send` gives up on all.
_NO_GAPS = {
    "enable.idempotence": True,
    "enable.gapless.guarantee": True,
    "max.in.flight.requests.per.connection": 1,
    "message.timeout.ms": 0,
}


class Outbox:
    def __init__(self, settings: Settings, dead_letters: DeadLetters) -> None:
        self._source, self._topic = settings.kafka_topic, settings.sifted_topic
        self._headers = origin_headers(settings)
        self._dead_letters = dead_letters
        sizes = {"message.max.bytes": max(max_message_bytes(settings), 1_000_000), "batch.size": 512 * 1024}
        self._config = producer_config(settings, sizes) | _NO_GAPS
        self._producer: Producer | None = None
        self.waiting: list[Message] = []

    def flush(self) -> None:
        """Return once Kafka holds all that is waiting. After KafkaAway, the rest is still waiting."""
        count = len(self.waiting)
        while self.waiting:
            before = len(self.waiting)
            if self._send(count):
                count = min(count * 2, before)
            elif count > 1:  # a broker refuses a whole batch for its size
                count //= 2
            else:
                self._give_up(self.waiting[0])
                del self.waiting[0]

    def _send(self, count: int) -> bool:
        """Of the first records waiting. False if any was refused for its size."""
        producer, self._producer = self._producer or new_client(Producer, self._config), None
        landed: set[int] = set()
        errors: list[KafkaError] = []

        def report(place: int, error: KafkaError | None, _: Message) -> None:
            if error is None:
                landed.add(place)
            else:
                errors.append(error)

        try:
            for place, message in enumerate(self.waiting[:count]):
                producer.produce(
                    self._topic,
                    message.value(),
                    message.key(),
                    partition=message.partition() or 0,
                    timestamp=max(message.timestamp()[1], 0),
                    headers=self._headers,
                    on_delivery=partial(report, place),
                )
        except KafkaException as error:
            errors.append(error.args[0])
        except BufferError:
            pass  # the rest goes with the next call
        try:
            if producer.flush(_TIMEOUT_SECONDS):
                errors.append(KafkaError(KafkaError._TIMED_OUT))
        except KafkaException as error:
            errors.append(error.args[0])

        if errors:
            _discard(producer)
        else:
            self._producer = producer
        self.waiting = [message for place, message in enumerate(self.waiting) if place not in landed]
        metrics.SIFTED.labels("copied").inc(len(landed))
        if errors and not any(error.code() in _TOO_LARGE for error in errors):
            raise KafkaAway(f"cannot write to the topic {self._topic}: {errors[0].str()}")
        return not errors

    def _give_up(self, message: Message) -> None:
        detail = f"the topic {self._topic} refuses a record of this size: raise its max.message.bytes"
        place = (self._source, message.partition() or 0, message.offset() or 0, message.timestamp()[1])
        self._dead_letters.send([DeadLetter(Code.TOO_LARGE, detail, *place, message.value())])
        metrics.SIFTED.labels("dead_letter").inc()


def _discard(producer: Producer) -> None:
    """Drop what it still holds, and collect the reports of what had landed."""
    producer.purge()
    try:
        producer.poll(0)
    except KafkaException:  # the fatal error that stopped it comes before the reports
        producer.poll(0)
