"""All the checks, in order. One that fails holds back only those that depend on it."""

from collections.abc import Generator, Iterator
from contextlib import closing

from consumer.catalog import scan
from consumer.catalog.connection import Connection
from consumer.catalog.stream_loads import describe_load_tables
from consumer.doctor import graph, queries, records, topics
from consumer.doctor.brokers import Brokers
from consumer.doctor.findings import Finding, ok, warning
from consumer.doctor.sampling import newest_records
from consumer.errors import UserError
from consumer.kafka.cluster import Cluster
from consumer.settings import Settings

Findings = Iterator[tuple[str, Finding]]
"""Each with its subject."""


def examine(settings: Settings, sample_size: int) -> Findings:
    yield "Settings", ok(f"{len(settings.model_fields_set)} given, all valid")
    yield from _kafka(settings, sample_size)
    yield from _about("Neo4j", graph.check(settings))
    yield from _about("StarRocks", _starrocks(settings))


def _kafka(settings: Settings, sample_size: int) -> Findings:
    try:
        brokers, cluster = Brokers(settings), Cluster(settings)
    except UserError as error:
        yield "Kafka", Finding("failed", str(error))
        return
    if not (yield from _about("Kafka", brokers.check())):
        return
    yield from _about("Kafka", brokers.check_group(settings.kafka_group))
    if (yield from _about("Topic", topics.check_access(settings, brokers, cluster))):
        yield from _about("Topic", topics.check_configuration(settings, cluster))
        yield from _about("Topic", topics.check_sifted(settings, brokers, cluster))
        yield from _sampled(settings, brokers, cluster, sample_size)
    yield from _about("Dead letters", topics.check_dead_letters(settings, brokers, cluster))


def _sampled(settings: Settings, brokers: Brokers, cluster: Cluster, sample_size: int) -> Findings:
    try:
        sample = newest_records(settings, cluster, sample_size)
    except UserError as error:
        yield "Records", Finding("failed", str(error))
        return
    yield from _about("Records", records.check(settings, sample))
    if settings.track_queries:
        yield from _about("Queries", queries.check(settings, brokers, cluster, sample, sample_size))


def _starrocks(settings: Settings) -> Iterator[Finding]:
    if settings.starrocks_host:
        yield ok(scan.check(settings))
        if settings.starrocks_loads_seconds:
            yield _stream_loads(settings)
    else:
        yield warning(
            "no connection is set, so tables that are older than the log have unknown columns",
            "set LINEAGE_STARROCKS_HOST, or load their DDL with `starrocks-lineage ingest`",
        )


def _stream_loads(settings: Settings) -> Finding:
    with closing(Connection(settings)) as connection:
        readable, missing = describe_load_tables(connection)
    if not missing:
        return ok(f"Stream Loads are read from {' and '.join(readable)}")
    return warning(
        f"{' and '.join(missing)} cannot be read, so {'some' if readable else 'all'} Stream Loads are missed",
        "use StarRocks 3.4.5 or later, and grant SELECT on _statistics_.loads_history; "
        "or set LINEAGE_STARROCKS_LOADS_SECONDS=0",
    )


def _about(subject: str, findings: Iterator[Finding]) -> Generator[tuple[str, Finding], None, bool]:
    """Returns whether none failed. A UserError is the check's last finding."""
    passed = True
    try:
        for finding in findings:
            passed &= finding.level != "failed"
            yield subject, finding
    except UserError as error:
        yield subject, Finding("failed", str(error))
        return False
    return passed
