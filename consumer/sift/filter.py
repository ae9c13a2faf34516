"""Which records matter."""

from confluent_kafka import Message

from consumer.audit.decoder import Decoder
from consumer.audit.prefilter import is_plain_query
from consumer.settings.audit import AuditSettings


class RecordFilter:
    def __init__(self, settings: AuditSettings) -> None:
        self._decoder = Decoder(settings)

    def kept(self, messages: list[Message]) -> list[Message]:
        """Return the messages that hold an event, or something unreadable for `run` to report."""
        return [
            one for one in messages if (value := one.value()) and not is_plain_query(value) and self._matters(value)
        ]

    def _matters(self, payload: bytes) -> bool:
        try:
            return any(found.event or found.problem for found in self._decoder.decode(payload, 0))
        except Exception:
            return True  # it would stop each replica in turn, and `run` knows how to report it
