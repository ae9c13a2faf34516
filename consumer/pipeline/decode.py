"""One Kafka record, decoded, and the one outcome that it is counted under."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from consumer.audit.decoder import Decoded, Decoder, Skip
from consumer.audit.salvage import salvaged
from consumer.runtime.metrics import DEAD_LETTER_REASONS, UNSTORABLE, RecordOutcome
from lineage_core.model.events import Event, Outcome, Status
from lineage_core.model.problems import Code, Problem

log = logging.getLogger(__name__)

TimesByFrontend = defaultdict[str, list[tuple[int, int]]]

ITEM_BYTES = 1000
_MAX_UNREAD_BYTES = 65_536
_PRECEDENCE = {record_outcome: place for place, record_outcome in enumerate(RecordOutcome)}
_OUTCOMES = {
    status: RecordOutcome.DEAD_LETTER if status is Status.UNREADABLE else RecordOutcome(status.value)
    for status in Status
}
_SKIPS = {skip: RecordOutcome(skip) for skip in Skip}
_NOT_AUDIT = RecordOutcome.NOT_AUDIT


class DecodedMessage(msgspec.Struct, array_like=True, gc=False):
    value: bytes | None
    """Kept in case it becomes a dead letter. None when it is too large."""
    timestamp: int
    events: list[Event] = msgspec.field(default_factory=list)
    skipped: RecordOutcome = _NOT_AUDIT
    """The outcome of the parts that are no events."""
    unread: tuple[tuple[Event, Problem], ...] = ()
    """Each part that could not be decoded: what could be made out of it, and its problem."""
    size: int = ITEM_BYTES
    """Roughly how many bytes it takes, with the objects around it."""
    corrected_times: int = 0
    strikes: int = 0
    """How often it failed alone in a transaction while Neo4j took other writes."""
    failing_since: float | None = None
    unstorable: str | None = None
    is_dead_lettered: bool = False

    def verdict(self, outcomes: Sequence[Outcome]) -> tuple[RecordOutcome, tuple[str, str] | None]:
        """Return its outcome, given its events' outcomes, and for a dead letter the reason and the detail."""
        if self.unstorable is not None:
            if not self.unread and all(event.failed for event in self.events):
                return self.skipped, None
            return RecordOutcome.DEAD_LETTER, (UNSTORABLE, self.unstorable)
        if len(outcomes) == 1 and not (self.unread or outcomes[0].unreadable or self.events[0].failed):
            return _later(self.skipped, _OUTCOMES[outcomes[0].status]), None
        record_outcome = self.skipped
        # A failed statement is counted as `failed` whatever the engine made of it, and is never a dead letter.
        outcomes = [outcome for event, outcome in zip(self.events, outcomes, strict=True) if not event.failed]
        for outcome in outcomes:
            record_outcome = _later(record_outcome, _OUTCOMES[outcome.status])
        problems = [problem for _, problem in self.unread]
        problems += [problem for outcome in outcomes for problem in outcome.unreadable]
        for code, message in problems:
            if code is not Code.SQL_WITHHELD:
                return RecordOutcome.DEAD_LETTER, (code if code in DEAD_LETTER_REASONS else Code.SYNTAX_ERROR, message)
        # Withheld SQL is no dead letter, since no later release could read it.
        if problems:
            record_outcome = (
                RecordOutcome.APPLIED
                if any(outcome.status is Status.APPLIED for outcome in outcomes)
                else RecordOutcome.WITHHELD
            )
        return record_outcome, None


def count_outcome(counts: dict[RecordOutcome, int], outcome: RecordOutcome, records: int) -> None:
    """Add to counts that are a plain dict, since a Counter is slow to make and MessagePack cannot decode one."""
    counts[outcome] = counts.get(outcome, 0) + records


def _later(one: RecordOutcome, other: RecordOutcome) -> RecordOutcome:
    return one if _PRECEDENCE[one] > _PRECEDENCE[other] else other


def decode(
    decoder: Decoder, value: bytes, timestamp: int, max_bytes: int, times: TimesByFrontend | None = None
) -> DecodedMessage:
    """Decode one message. It never raises. It adds each part's time, with `timestamp`, to its frontend's `times`."""
    record = DecodedMessage(value if len(value) <= max_bytes else None, timestamp)
    record.size += len(record.value or b"")
    try:
        parts = decoder.decode(value, timestamp)
    except Exception as error:
        log.exception("The decoder failed on a record; please report this")
        problem = Problem(Code.UNDECODABLE, f"the decoder failed with {type(error).__name__}")
        parts = [Decoded(None, None, problem, timestamp)]
    unread = []
    for part in parts:
        if part.event is not None:
            record.events.append(part.event)
            record.size += len(part.event.sql)
        if part.problem is not None:
            event = part.unread or salvaged(value[:_MAX_UNREAD_BYTES].decode(errors="replace"), part.time)
            unread.append((event, part.problem))
            record.size += len(event.sql)
        if part.skipped is not None:
            record.skipped = _later(record.skipped, _SKIPS[part.skipped])
        if part.frontend and times is not None:
            times[part.frontend].append((part.time, timestamp))
    if unread:
        record.unread = tuple(unread)
    return record
