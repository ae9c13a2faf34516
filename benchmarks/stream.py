"""`run` from real Kafka to real Neo4j, against a bare consume loop on the same records.

The bare loop is the fastest we know: batched `consume()`, our own fetch settings, and no work but taking each value.
"""

import signal
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from confluent_kafka import Consumer, TopicPartition

from benchmarks.results import Result
from benchmarks.servers import Pipeline, Servers, pipeline, servers
from benchmarks.traffic import ShippedTraffic, Traffic
from consumer.kafka.config import FETCHING
from consumer.settings import Settings
from lineage_core.model.options import HOUR

# On several partitions the last records of a backlog wait for earlier ones that might still come. That takes the
# same time for any size of backlog, and `delay` measures it.
NO_WAIT = "--merge-wait-seconds=0"
_MAX_DELAY_SECONDS = 2
_ARRIVED = "UNWIND $ids AS id MATCH (:Column)-[:FEEDS]->(:Column {id: id}) RETURN DISTINCT id"

Backlog = Iterable[tuple[int, bytes]]


def run(quick: bool) -> Iterator[Result]:
    with servers() as where:
        yield from _bare_records(where, quick)
        yield from _shipped_records(where, quick)


def _bare_records(where: Servers, quick: bool) -> Iterator[Result]:
    traffic, count = (Traffic(200), 30_000) if quick else (Traffic(2000), 1_200_000)
    with pipeline(where, traffic.partitions) as line:
        line.send(traffic.opening())
        warm_up(line, traffic, count // 5)
        yield throughput("Bare records, 2% jobs", line, [traffic.stream(count, 0.02)], 0.2)
        yield throughput("Bare records, SELECTs only", line, [traffic.stream(count, 0)], 0.2)


def _shipped_records(where: Servers, quick: bool) -> Iterator[Result]:
    traffic, count = (ShippedTraffic(200), 30_000) if quick else (ShippedTraffic(500), 900_000)
    with pipeline(where, traffic.partitions, NO_WAIT, "--track-queries") as line:
        line.send(traffic.opening())
        warm_up(line, traffic, count // 10)
        line.wait_until("counted_queries_total", traffic.queries)
        work, backlogs = "Shipped records, 2% jobs, counting queries", _backlogs(traffic, count, 2)
        yield throughput(work, line, backlogs, 0.05, queries=lambda: traffic.queries)
        line.restart(NO_WAIT)
        warm_up(line, traffic, count // 30)
        yield throughput("Shipped records, 2% jobs", line, _backlogs(traffic, count, 3), 0.2)
        line.restart()
        warm_up(line, traffic, count // 100)
        yield delay("three partitions, one idle", line, traffic, 30 if quick else 200)


def warm_up(line: Pipeline, traffic: Traffic, count: int) -> None:
    """The first runs of jobs, and Java's compiler, are not what is measured."""
    line.send(traffic.stream(count, 0.1))
    line.wait_until("consumed_records_total", line.sent)


def _backlogs(traffic: Traffic, count: int, rounds: int) -> Iterator[Backlog]:
    """Yield backlogs that are each in a new hour of the log, so that each rewrites every edge's `last_seen`."""
    for _ in range(rounds):
        traffic.skip(HOUR)
        yield traffic.stream(count, 0.02)


def throughput(
    work: str, line: Pipeline, backlogs: Iterable[Backlog], share: float, queries: Callable[[], int] | None = None
) -> Result:
    """`run` is held still while each backlog is made, and is then timed until the graph holds all of it.

    It takes turns with the bare loop, so that both meet the same noise.
    """
    before, our_seconds, bare_seconds = line.sent, 0.0, 0.0
    for records in backlogs:
        starts, first = line.ends(), line.sent
        line.signal(signal.SIGSTOP)
        line.send(records)
        bare_seconds += min(_bare_seconds(line, starts, line.sent - first) for _ in range(2))
        started = time.perf_counter()
        line.signal(signal.SIGCONT)
        line.wait_until("consumed_records_total", line.sent)
        if queries is not None:
            line.wait_until("counted_queries_total", queries())
        our_seconds += time.perf_counter() - started
    if any(map(line.replica.metric, ("dead_letters_total", "problems_total", "unreadable_queries_total"))):
        raise AssertionError(f"the workload was not understood:\n{line.replica.log}")
    ours, bare = (line.sent - before) / our_seconds, (line.sent - before) / bare_seconds
    target = f"at least {share} of a bare consume loop"
    return Result(work, ours, bare, "records/s", ours / bare, target, ours / bare >= share)


def _bare_seconds(line: Pipeline, starts: list[int], count: int) -> float:
    consumer = Consumer({"bootstrap.servers": line.servers.brokers, "group.id": "bare", "log_level": 3, **FETCHING})
    consumer.list_topics(line.topic, timeout=60)
    consumer.assign([TopicPartition(line.topic, *place) for place in enumerate(starts)])
    consumer.consume(1, 60)  # connecting is not timed
    started, left = time.perf_counter(), count - 1
    while left:
        messages = consumer.consume(min(2000, left), 0.05)
        for message in messages:
            message.value()
        left -= len(messages)
    seconds = time.perf_counter() - started
    consumer.close()
    return seconds


def delay(setting: str, line: Pipeline, traffic: Traffic, count: int) -> Result:
    """Ten new statements a second among 500 other records, each timed from before it is sent until its edge is read.

    Nothing is sent to the last of several partitions.
    """
    sent: dict[str, float] = {}
    busy = max(1, traffic.partitions - 1)

    def produce() -> None:
        for number in range(count):
            line.send((partition % busy, value) for partition, value in traffic.stream(50, 0.02))
            name = f"mart.new_{line.sent}"
            sent[f"default_catalog.{name}.id"] = time.perf_counter()
            line.send([traffic.record(f"CREATE TABLE {name} AS SELECT * FROM sales.orders_1", number % busy)])
            time.sleep(0.1)

    delays: dict[str, float] = {}
    with line.servers.driver() as driver:
        driver.execute_query(_ARRIVED, ids=[])
        threading.Thread(target=produce, daemon=True).start()

        def have_all_arrived() -> bool:
            for (key,) in driver.execute_query(_ARRIVED, ids=list(sent.copy().keys() - delays.keys())).records:
                delays[key] = time.perf_counter() - sent[key]
            return len(delays) == count

        line.replica.wait_for(have_all_arrived, seconds=60 + count, interval=0.05)
    slow = statistics.quantiles(delays.values(), n=100, method="inclusive")[-1]
    limit = _MAX_DELAY_SECONDS + (Settings().merge_wait_seconds if traffic.partitions > 1 else 0)
    work = f"From a record's arrival to its edge, 99th percentile, {setting}"
    return Result(work, slow, limit, "s", slow / limit, f"at most {limit:g} s", slow <= limit)


if __name__ == "__main__":
    print(*run("--quick" in sys.argv), sep="\n")
