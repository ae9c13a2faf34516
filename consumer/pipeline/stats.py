"""What a transaction did. It reaches the metrics only once the transaction has committed."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from consumer.errors import UserError
from consumer.kafka.dead_letters import DeadLetter
from consumer.pipeline.decode import Record
from consumer.pipeline.merge import Step
from consumer.runtime import metrics
from consumer.runtime.metrics import UNSTORABLE, Fate
from lineage_core.model.events import Outcome
from lineage_core.model.names import TableName
from lineage_core.model.problems import Code

GUARD_WINDOW = 500


@dataclass(slots=True)
class Tally:
    topic: str
    steps: int = 0
    fates: defaultdict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By partition."""
    kinds: list[str] = field(default_factory=list)
    problems: list[Code] = field(default_factory=list)
    jobs: int = 0
    resolved_jobs: int = 0
    missing: list[TableName] = field(default_factory=list)
    letters: list[tuple[Record, DeadLetter]] = field(default_factory=list)

    def add(self, step: Step, outcomes: Sequence[Outcome]) -> None:
        self.steps += 1
        fates, record = self.fates[step.partition], step.record
        for passed, count in step.passed.items():
            fates[passed.value] += count
        if record is None:
            return
        fate, fault = record.verdict(outcomes)
        fates[fate.value] += 1
        if fault is not None:
            source = (self.topic, step.partition, step.next_offset - 1, record.timestamp)
            self.letters.append((record, DeadLetter(fault[0], fault[1], *source, record.value)))
        self.problems += [problem.code for problem in record.problems]
        for outcome in outcomes:
            self.kinds += outcome.kinds
            self.problems += [problem.code for problem in (*outcome.unreadable, *outcome.problems)]
            self.jobs += outcome.jobs
            self.resolved_jobs += outcome.resolved_jobs
            self.missing += outcome.missing

    def totals(self) -> Counter[str]:
        return sum(self.fates.values(), Counter())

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
        metrics.JOB_RUNS.inc(self.jobs)
        metrics.RESOLVED_JOB_RUNS.inc(self.resolved_jobs)
        metrics.LAST_COMMIT.set_to_current_time()


class Guard:
    """Keeps a wrong topic or a bad release from emptying a whole topic into the dead letters.

    SQL that cannot be parsed does not count: its record was in a format we know.
    """

    def __init__(self, max_share: float) -> None:
        self._max_share = max_share
        self._recent: deque[tuple[int, int]] = deque()

    def check(self, tally: Tally) -> None:
        """Raises UserError if this transaction would take the recent records past the limit."""
        recent = [*self._recent, self._weigh(tally)]
        total = bad = 0
        while recent and total < GUARD_WINDOW:
            records, letters = recent.pop()
            # Of a batch that reaches back beyond the window, only its share counts.
            part = min(1, (GUARD_WINDOW - total) / records) if total else 1
            total, bad = total + round(records * part), bad + round(letters * part)
        if tally.letters and total >= GUARD_WINDOW and bad > total * self._max_share:
            letter = tally.letters[-1][1]
            cause = (
                "cannot be stored"
                if letter.reason == UNSTORABLE
                else "cannot be decoded: the topic's format looks wrong"
            )
            raise UserError(
                f"stopped, because {bad:,} of the last {total:,} records in {tally.topic} {cause} "
                f"(partition {letter.partition}, offset {letter.offset}: {letter.detail}). "
                "Run `starrocks-lineage doctor`; to go on regardless, set LINEAGE_MAX_DEAD_LETTER_SHARE=1"
            )

    def note(self, tally: Tally) -> None:
        if (weight := self._weigh(tally))[0]:
            self._recent.append(weight)
        if len(self._recent) > GUARD_WINDOW:
            self._recent.popleft()

    def _weigh(self, tally: Tally) -> tuple[int, int]:
        totals = tally.totals()
        bad = [letter for _, letter in tally.letters if letter.reason in (Code.UNDECODABLE, UNSTORABLE)]
        fragments = _count_fragments(bad)
        return totals.total() - totals[Fate.NOT_AUDIT.value] - fragments, len(bad) - fragments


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
