"""With `track_queries`: whether the queries can be reached, and whether they can be read."""

from collections import Counter
from collections.abc import Iterator, Sequence

from confluent_kafka.admin import AclOperation  # type: ignore[attr-defined]

from consumer.audit.decoder import Decoder
from consumer.doctor import topics
from consumer.doctor.brokers import Brokers
from consumer.doctor.findings import Finding, failed, ok, warning
from consumer.doctor.sampling import SampledMessage, newest_records
from consumer.kafka.cluster import Cluster
from consumer.settings import Settings
from consumer.text import counted
from lineage_core.graph.readers.counter import QueryCounter
from lineage_core.graph.state.store import MemoryStore
from lineage_core.model.problems import Code
from lineage_core.resolution.resolver import Resolver

_UNREADABLE = (Code.SYNTAX_ERROR, Code.TRUNCATED, Code.TOO_LARGE, Code.SQL_WITHHELD)


def check(
    settings: Settings, brokers: Brokers, cluster: Cluster, sample: Sequence[SampledMessage], sample_size: int
) -> Iterator[Finding]:
    """`sift` copies no queries, so behind it they are read from the topic that it reads."""
    yield from brokers.check_group(f"{settings.kafka_group}-queries")
    if source := next((message.sifted_from for message in sample if message.sifted_from), None):
        if topics.is_denied(brokers, source, AclOperation.READ):
            yield failed(f"this user may not read {source}, which holds the queries", "grant it Describe and Read")
            return
        sample = newest_records(settings.model_copy(update={"kafka_topic": source}), cluster, sample_size)
    yield from _check_sample(settings, sample)


def _check_sample(settings: Settings, sample: Sequence[SampledMessage]) -> Iterator[Finding]:
    decoder, options = Decoder(settings, track_queries=True), settings.options()
    decoded = (found for message in sample for found in decoder.decode(message.value, message.timestamp))
    queries = [found.event for found in decoded if found.event and found.event.is_query]
    if not queries:
        yield warning(
            f"no query is among the newest {counted(len(sample), 'message')}, so tables may look unused",
            "check that the shipper drops no records, and that audit_log_modules in fe.conf holds query",
        )
        return
    counter = QueryCounter(MemoryStore(), options, Resolver(options))
    counter.count(queries)
    counts = counter.take()
    yield ok(f"queries in the sample: {len(queries):,}, from {counted(len(counts.readers), 'reader')}")
    if counts.unreadable:
        causes = Counter(note.message for note in counts.notes.values() if note.code in _UNREADABLE)
        cause = "".join(f" ({message})" for message, _ in causes.most_common(1))
        yield warning(
            f"{counts.unreadable:,} of them cannot be read{cause}",
            "check LINEAGE_SQL_DIALECT and the shipper's size limits, or report the query",
        )
