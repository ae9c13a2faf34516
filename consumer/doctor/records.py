"""What a sample of the topic would give, and what the way from StarRocks has done to it."""

import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from consumer.audit.decoder import FLATTENED, Decoded, Decoder, Skip
from consumer.audit.ordering import SKEW_TOLERANCE
from consumer.doctor.findings import Finding, failed, ok, warning
from consumer.doctor.sampling import SampledMessage
from consumer.settings import Settings
from consumer.text import counted
from lineage_core.analysis import Analysis
from lineage_core.model.events import Status
from lineage_core.model.options import HOUR
from lineage_core.model.problems import Code, Problem
from lineage_core.syntax.logged import EMPTY_SQL

Entry = tuple[SampledMessage, Decoded]

_MINUTE = HOUR // 60
_GRAVE_SHARE = 0.1  # of the records that matter
_FLATTENED = (
    "flattened, so a -- comment hides the rest of the SQL",
    "keep line breaks when the shipper joins lines; StarRocks before 2.5.10 or 3.0.4 flattens by itself, so upgrade it",
)
_EMPTY = (
    "with empty SQL, as StarRocks logs the DDL, CTAS and UPDATE of a batch",
    "have clients send one statement in each request, and check enable_sql_desensitize_in_log = false in fe.conf",
)
_DAMAGED = (
    "whose SQL StarRocks damaged when it logged it ({})",
    "reword the statement; docs/shipping.md says more",
)
_OTHER = ("that could not be applied ({})", "see docs/statements.md")
_LOSSES = {
    Code.TRUNCATED: (
        "cut off",
        "join multi-line records and raise the shipper's size limits, as in docs/shipping.md; "
        "in StarRocks, raise sys_log_json_max_string_length or AuditLoader's max_stmt_length",
    ),
    Code.SQL_WITHHELD: (
        "with the SQL withheld",
        "set enable_audit_sql = true and enable_sql_desensitize_in_log = false in fe.conf",
    ),
    Code.TOO_LARGE: ("too large ({})", "raise LINEAGE_MAX_RECORD_BYTES if that is the limit named, or split the SQL"),
    Code.UNDECODABLE: (
        "that cannot be decoded ({})",
        "send whole records in a format of docs/shipping.md; audit_log_json_format = true in fe.conf is safest",
    ),
    Code.SYNTAX_ERROR: (
        "with SQL that is not understood ({})",
        "upgrade starrocks-lineage, or report the statement; check LINEAGE_SQL_DIALECT",
    ),
}


def check(settings: Settings, records: Sequence[SampledMessage]) -> Iterator[Finding]:
    if not records:
        yield warning("the topic is empty", "start a shipper on each frontend, as in docs/shipping.md")
        return
    decoder = Decoder(settings)
    entries = [(record, found) for record in records for found in decoder.decode(record.value, record.timestamp)]
    audit = [(record, found) for record, found in entries if found.format]
    applied, losses = _play(settings, entries)
    if audit:
        formats = Counter(found.format for _, found in audit)
        named = ", ".join(f"{name} ({count:,})" for name, count in formats.most_common())
        yield ok(f"the newest {counted(len(records), 'message')}: {named}")
        yield _yield(applied, entries)
    else:
        yield failed(
            f"no StarRocks audit record is among the newest {counted(len(records), 'message')}",
            "check LINEAGE_KAFKA_TOPIC, and that the shipper reads fe.audit.log",
        )
    yield from _describe_losses(losses, applied)
    yield from _check_keys(audit)
    yield from _check_times(audit)


def _play(settings: Settings, entries: Sequence[Entry]) -> tuple[int, list[tuple[SampledMessage, Problem]]]:
    """Into an empty graph in memory. Returns how many were applied, and those that could not be read."""
    analysis, applied, losses = Analysis(settings.options()), 0, []
    for record, found in sorted(entries, key=lambda entry: entry[1].time):
        if found.problem:
            losses.append((record, found.problem))
        elif found.event and not found.skipped:
            [outcome] = analysis.apply([found.event])
            applied += outcome.status is Status.APPLIED
            losses += [(record, problem) for problem in outcome.unreadable[:1]]
    return applied, losses


def _yield(applied: int, entries: Sequence[Entry]) -> Finding:
    text = f"{applied:,} of {counted(len(entries), 'record')} ({applied / len(entries):.1%}) would yield lineage"
    if applied:
        return ok(text)
    if any(found.skipped is Skip.EXCLUDED for _, found in entries):
        return warning(text, "check LINEAGE_EXCLUDE_USERS, which leaves out the others that could")
    return warning(text, "try a larger --sample, and check that every frontend ships its log, with the query module")


def _describe_losses(losses: Sequence[tuple[SampledMessage, Problem]], applied: int) -> Iterator[Finding]:
    kinds: dict[tuple[str, str], list[tuple[SampledMessage, Problem]]] = defaultdict(list)
    for record, problem in losses:
        kinds[_kind_of(problem)].append((record, problem))
    for (what, fix), [(record, problem), *others] in kinds.items():
        count = 1 + len(others)
        level = failed if count >= _GRAVE_SHARE * (applied + len(losses)) else warning
        place = f"partition {record.partition}, offset {record.offset}"
        yield level(f"{counted(count, 'record')} {what.format(problem.message)}; see {place}", fix)


def _kind_of(problem: Problem) -> tuple[str, str]:
    """What happened, and its fix."""
    if problem in (FLATTENED, EMPTY_SQL):
        return _FLATTENED if problem == FLATTENED else _EMPTY
    if problem.code in (Code.TRUNCATED, Code.SQL_WITHHELD) and problem.message.startswith("StarRocks "):
        return _DAMAGED
    return _LOSSES.get(problem.code, _OTHER)


def _check_keys(audit: Sequence[Entry]) -> Iterator[Finding]:
    partitions = Counter(frontend for frontend, _ in {(found.frontend, r.partition) for r, found in audit} if frontend)
    for frontend, count in partitions.most_common(1):
        if count > 1:
            yield warning(
                f"the frontend {frontend} is spread over {count} partitions, so only times order its records",
                "key the messages by frontend, or use a topic with one partition",
            )


def _check_times(audit: Sequence[Entry]) -> Iterator[Finding]:
    """Kafka's timestamps say when the records were shipped."""
    leads = [found.time - record.timestamp for record, found in audit if record.timestamp > 0]
    if not leads:
        return
    lead = statistics.median_low(leads)
    # A backlog is behind too, but hardly by whole hours.
    whole_hours = round(lead / HOUR) * HOUR
    is_zone_behind = -12 * HOUR <= whole_hours < 0 and all(abs(each - whole_hours) < 2 * _MINUTE for each in leads)
    if lead > 10 * _MINUTE or is_zone_behind:
        yield warning(
            f"their times are {abs(lead) / HOUR:.1f} h {'ahead of' if lead > 0 else 'behind'} Kafka's",
            "set LINEAGE_TIME_ZONE to the frontends' zone, and check their clocks",
        )
    else:
        yield from _check_clocks(audit)
    if (age := time.time() * 1000 - max(record.timestamp for record, _ in audit)) > HOUR:
        yield warning(f"the newest arrived {age / HOUR:,.0f} h ago", "check that the shippers are running")


def _check_clocks(audit: Sequence[Entry]) -> Iterator[Finding]:
    """Compare each frontend's clock with Kafka's, since one can be wrong while the others are right."""
    leads: dict[str, list[int]] = defaultdict(list)
    for record, found in audit:
        if record.timestamp > 0:
            leads[found.frontend].append(found.time - record.timestamp)
    for frontend, its_leads in sorted(leads.items()):
        if (lead := statistics.median_low(its_leads)) > SKEW_TOLERANCE:
            yield warning(
                f"the clock of {f'the frontend {frontend}' if frontend else 'a frontend'} "
                f"is {lead / _MINUTE:,.0f} min ahead of Kafka's",
                "correct it; until then, its statements may be ordered wrongly against other frontends'",
            )
