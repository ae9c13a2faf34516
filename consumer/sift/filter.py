"""Which records matter."""

from confluent_kafka import Message

from consumer.audit.batch_filter import BatchFilter
from consumer.audit.decoder import Decoder
from consumer.settings.audit import AuditSettings


class RecordFilter:
    def __init__(self, settings: AuditSettings) -> None:
        self._filter = BatchFilter()
        self._decoder = Decoder(settings)

    def kept(self, messages: list[Message]) -> list[Message]:
        """Those that hold an event, or something unreadable for `run` to report."""
        values = list(map(Message.value, messages))
        return [messages[at] for at in self._filter.kept(values) if (value := values[at]) and self._matters(value)]

    def _matters(self, payload: bytes) -> bool:
        try:
            return any(found.event or found.problem for found in self._decoder.decode(payload, 0))
        except Exception:
            return True  # it would stop each replica in turn, and `run` knows how to report it
