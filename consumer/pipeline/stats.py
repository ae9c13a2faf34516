"""What a transaction did. It reaches the metrics only once the transaction has committed."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from consumer.errors import UserError
from consumer.kafka.dead_letters import DeadLetter
from consumer.pipeline.decode import DecodedMessage
from consumer.pipeline.merge import BatchItem
from consumer.runtime import metrics
from consumer.runtime.metrics import UNSTORABLE, RecordOutcome
from lineage_core.model.events import Outcome
from lineage_core.model.names import TableName
from lineage_core.model.problems import Code

LIMIT_WINDOW = 500


@dataclass(slots=True)
class BatchStats:
    topic: str
    items: int = 0
    record_outcomes: defaultdict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By partition."""
    kinds: list[str] = field(default_factory=list)
    problems: list[Code] = field(default_factory=list)
    jobs: int = 0
    resolved_jobs: int = 0
    corrected_times: int = 0
    missing: list[TableName] = field(default_factory=list)
    letters: list[tuple[DecodedMessage, DeadLetter]] = field(default_factory=list)

    def add(self, item: BatchItem, outcomes: Sequence[Outcome]) -> None:
        self.items += 1
        counts, record = self.record_outcomes[item.partition], item.record
        for passed, count in item.passed.items():
            counts[passed] += count
        if record is None:
            return
        record_outcome, fault = record.verdict(outcomes)
        counts[record_outcome] += 1
        if fault is not None:
            source = (self.topic, item.partition, item.next_offset - 1, record.timestamp)
            self.letters.append((record, DeadLetter(fault[0], fault[1], *source, record.value)))
        self.corrected_times += record.corrected_times
        if record.unread:
            self.problems += [problem.code for _, problem in record.unread]
        for event, outcome in zip(record.events, outcomes, strict=False):
            if event.failed:
                continue
            self.kinds += outcome.kinds
            if outcome.unreadable or outcome.problems:
                self.problems += [problem.code for problem in (*outcome.unreadable, *outcome.problems)]
            self.jobs += outcome.jobs
            self.resolved_jobs += outcome.resolved_jobs
            self.missing += outcome.missing

    def totals(self) -> Counter[str]:
        return sum(self.record_outcomes.values(), Counter())

    def publish(self) -> None:
        totals = self.totals()
        reasons = Counter(letter.reason for _, letter in self.letters)
        for metric, counts in (
            (metrics.RECORDS, totals),
            (metrics.STATEMENTS, Counter(self.kinds)),
            (metrics.PROBLEMS, Counter(self.problems)),
            (metrics.DEAD_LETTERS, reasons),
        ):
            for label, count in counts.items():
                metric.labels(label).inc(count)
        metrics.CONSUMED.inc(totals.total())
        metrics.CORRECTED_TIMES.inc(self.corrected_times)
        metrics.JOB_RUNS.inc(self.jobs)
        metrics.RESOLVED_JOB_RUNS.inc(self.resolved_jobs)
        metrics.LAST_COMMIT.set_to_current_time()


class DeadLetterLimit:
    """Keeps a wrong topic or a bad release from emptying a whole topic into the dead letters.

    SQL that cannot be parsed does not count: its record was in a format we know.
    """

    def __init__(self, max_share: float) -> None:
        self._max_share = max_share
        self._recent: deque[tuple[int, int]] = deque()

    def check(self, stats: BatchStats) -> None:
        """Raise UserError if this transaction would take the recent records past the limit."""
        recent = [*self._recent, self._weigh(stats)]
        total = bad = 0
        while recent and total < LIMIT_WINDOW:
            records, letters = recent.pop()
            # Of a batch that reaches back beyond the window, only its share counts.
            part = min(1, (LIMIT_WINDOW - total) / records) if total else 1
            total, bad = total + round(records * part), bad + round(letters * part)
        if stats.letters and total >= LIMIT_WINDOW and bad > total * self._max_share:
            letter = stats.letters[-1][1]
            cause = (
                "cannot be stored"
                if letter.reason == UNSTORABLE
                else "cannot be decoded: the topic's format looks wrong"
            )
            raise UserError(
                f"stopped, because {bad:,} of the last {total:,} records in {stats.topic} {cause} "
                f"(partition {letter.partition}, offset {letter.offset}: {letter.detail}). "
                "Run `starrocks-lineage doctor`; to go on regardless, set LINEAGE_MAX_DEAD_LETTER_SHARE=1"
            )

    def note(self, stats: BatchStats) -> None:
        if (weight := self._weigh(stats))[0]:
            self._recent.append(weight)
        if len(self._recent) > LIMIT_WINDOW:
            self._recent.popleft()

    def _weigh(self, stats: BatchStats) -> tuple[int, int]:
        totals = stats.totals()
        bad = [letter for _, letter in stats.letters if letter.reason in (Code.UNDECODABLE, UNSTORABLE)]
        fragments = _count_fragments(bad)
        return totals.total() - totals[RecordOutcome.NOT_AUDIT.value] - fragments, len(bad) - fragments


def _count_fragments(letters: Sequence[DeadLetter]) -> int:
    """A shipper that does not join lines makes many letters of one long statement, up to that with its record's end."""
    count, awaited = 0, set[tuple[int, int]]()
    for letter in reversed(letters):
        value = letter.value or b""
        is_fragment = (letter.partition, letter.offset) in awaited and b"|Digest=" not in value
        count += is_fragment
        if is_fragment or (b"|Digest=" in value and b"|Stmt=" not in value):
            awaited.add((letter.partition, letter.offset - 1))
    return count
