"""Five million records through one process, which must not keep growing.

Among the queries and repeated jobs are statements of shapes never seen, which fill the cache of shapes and ANTLR's
prediction caches, and broken ones, which take the parser's error paths and become dead letters.
"""

import random
import sys

from benchmarks.results import Result
from benchmarks.traffic import Traffic, pipeline
from tests.consumer.pipeline.records import send

_ROUNDS = 50
_MAX_GROWTH = 1.1
_MAX_MEGABYTES = 500
_FORMS = (
    "{} + {}",
    "({}) * {}",
    "coalesce({}, {})",
    "CASE WHEN {} > 1 THEN {} END",
    "CAST({} AS BIGINT) - {}",
    "if({} IS NULL, {}, 0)",
    "array_sum(array_map(x -> x + {}, [{}]))",
    "(SELECT max(id) FROM sales.customers_0) + {} / {}",
    "if({} BETWEEN 1 AND 9, 0, {})",
)


def run(quick: bool) -> list[Result]:
    traffic, per_round = Traffic(200 if quick else 1000), 5000 if quick else 100_000
    megabytes = []
    with pipeline(compression_type="lz4") as line:
        replica, batch, sent = line.replica, traffic.opening(), 0
        for _ in range(_ROUNDS):
            novel = [_novel(traffic.rng) for _ in range(per_round // 100)]
            batch += traffic.stream(per_round - len(novel), 0.02)
            batch += map(traffic.record, novel)
            send(line.kafka.brokers, line.topic, batch)
            sent, batch = sent + len(batch), []
            replica.wait_for(lambda n=sent: replica.metric("consumed_records_total") >= n, seconds=900, interval=0.2)
            megabytes.append(replica.metric("process_resident_memory_bytes") / 1e6)
            print(f"{sent:>9,} records: {megabytes[-1]:.0f} MB", file=sys.stderr)
    fifth = _ROUNDS // 5
    middle, last, peak = max(megabytes[2 * fifth : 3 * fifth]), max(megabytes[-fifth:]), max(megabytes)
    work = f"Memory over {sent:,} records: the last fifth against the middle one"
    target = f"at most {_MAX_GROWTH}, and under {_MAX_MEGABYTES} MB throughout"
    return [
        Result(work, last, middle, "MB", last / middle, target, last / middle <= _MAX_GROWTH and peak < _MAX_MEGABYTES)
    ]


def _novel(rng: random.Random) -> str:
    """All are analysed, but most write to an excluded database: a graph that grows is another benchmark's subject."""
    database = "lab" if rng.random() < 0.02 else "_statistics_"
    items = ", ".join(f"{_expression(rng, 3)} AS c{number}" for number in range(4))
    sql = (
        f"CREATE TABLE {database}.trial_{rng.randrange(300)} AS SELECT {items} "
        f"FROM sales.orders_{rng.randrange(200)} WHERE {_expression(rng, 2)} > 0"
    )
    return sql[: rng.randrange(40, len(sql))] + " )(" if rng.random() < 0.05 else sql


def _expression(rng: random.Random, depth: int) -> str:
    if depth == 0 or rng.random() < 0.25:
        return rng.choice(["amount", "discount", "tax", "quantity", "shop_id"])
    return rng.choice(_FORMS).format(_expression(rng, depth - 1), _expression(rng, depth - 1))


if __name__ == "__main__":
    print(*run("--quick" in sys.argv), sep="\n")
