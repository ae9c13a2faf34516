"""`run` from real Kafka to real Neo4j, against a bare consume loop on the same records.

The bare loop is the fastest we know: batched `consume()`, our own fetch settings, and no work but taking each value.
"""

import signal
import statistics
import sys
import threading
import time

from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks.results import Result
from benchmarks.traffic import Pipeline, Traffic, pipeline
from consumer.kafka.config import FETCHING
from tests.consumer.pipeline.records import send

_MAX_DELAY_SECONDS = 2
_ARRIVED = "UNWIND $ids AS id MATCH (:Column)-[:FEEDS]->(:Column {id: id}) RETURN DISTINCT id"


def run(quick: bool) -> list[Result]:
    traffic, count, rounds = (Traffic(200), 300_000, 1) if quick else (Traffic(2000), 1_200_000, 3)
    with pipeline() as line:
        # The first runs of jobs, and Java's compiler, are not what is measured.
        opening = [*traffic.opening(), *traffic.stream(count // 5, 0.1)]
        send(line.kafka.brokers, line.topic, opening)
        _wait_until_consumed(line, len(opening))
        return [
            _throughput("98% SELECTs and 2% repeated jobs", line, traffic, 0.02, count, rounds, share=0.2),
            _throughput("SELECTs only", line, traffic, 0, count, rounds, share=0.4),
            _delay(line, traffic, 100 if quick else 600),
        ]


def _throughput(
    work: str, line: Pipeline, traffic: Traffic, job_share: float, count: int, rounds: int, share: float
) -> Result:
    """In turns, so that both meet the same noise. A full run is an hour of log, so each edge is rewritten once."""
    our_seconds = bare_seconds = 0.0
    for _ in range(rounds):
        first = int(line.replica.metric("consumed_records_total"))
        line.replica.process.send_signal(signal.SIGSTOP)
        send(line.kafka.brokers, line.topic, traffic.stream(count, job_share))
        bare_seconds += min(_bare_seconds(line, first, count) for _ in range(2))
        started = time.perf_counter()
        line.replica.process.send_signal(signal.SIGCONT)
        _wait_until_consumed(line, first + count)
        our_seconds += time.perf_counter() - started
    ours, bare = rounds * count / our_seconds, rounds * count / bare_seconds
    target = f"at least {share} of a bare consume loop"
    return Result(f"Kafka to Neo4j, {work}", ours, bare, "records/s", ours / bare, target, ours / bare >= share)


def _wait_until_consumed(line: Pipeline, count: int) -> None:
    replica = line.replica
    replica.wait_for(lambda: replica.metric("consumed_records_total") >= count, seconds=900, interval=0.1)
    if replica.metric("dead_letters_total") or replica.metric("problems_total"):
        raise AssertionError(f"the workload was not understood:\n{replica.log}")


def _bare_seconds(line: Pipeline, first: int, count: int) -> float:
    consumer = Consumer({"bootstrap.servers": line.kafka.brokers, "group.id": "bare", "log_level": 3, **FETCHING})
    consumer.list_topics(line.topic, timeout=60)
    consumer.assign([TopicPartition(line.topic, 0, first)])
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


def _delay(line: Pipeline, traffic: Traffic, count: int) -> Result:
    """Ten new statements a second among 500 other records, each timed from before it is sent until its edge is read."""
    sent: dict[str, float] = {}

    def produce() -> None:
        producer = Producer({"bootstrap.servers": line.kafka.brokers, "enable.idempotence": True, "log_level": 3})
        producer.list_topics(line.topic, timeout=60)
        for number in range(count):
            for value in traffic.stream(50, 0.02):
                producer.produce(line.topic, value)
            sent[f"default_catalog.mart.new_{number}.id"] = time.perf_counter()
            producer.produce(
                line.topic, traffic.record(f"CREATE TABLE mart.new_{number} AS SELECT * FROM sales.orders_1")
            )
            producer.flush()
            time.sleep(0.1)

    delays: dict[str, float] = {}
    with line.neo4j.driver() as driver:
        driver.execute_query(_ARRIVED, ids=[])
        threading.Thread(target=produce, daemon=True).start()

        def have_all_arrived() -> bool:
            for (key,) in driver.execute_query(_ARRIVED, ids=list(sent.copy().keys() - delays.keys())).records:
                delays[key] = time.perf_counter() - sent[key]
            return len(delays) == count

        line.replica.wait_for(have_all_arrived, seconds=count, interval=0.02)
    slow = statistics.quantiles(delays.values(), n=100, method="inclusive")[-1]
    work, limit = "From a record's arrival to its edge, 99th percentile", _MAX_DELAY_SECONDS
    return Result(work, slow, limit, "s", slow / limit, f"at most {limit} s", slow <= limit)


if __name__ == "__main__":
    print(*run("--quick" in sys.argv), sep="\n")
