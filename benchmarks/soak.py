"""A million records through one `run`, whose processes must not keep growing.

Among the queries and repeated jobs are statements of shapes never seen, which fill the cache of shapes and ANTLR's
prediction caches, and broken ones, which take the parser's error paths and become dead letters.
"""

import random
import sys

from benchmarks.results import Result
from benchmarks.servers import pipeline, servers
from benchmarks.stream import NO_WAIT
from benchmarks.traffic import ShippedTraffic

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
    traffic, per_round = ShippedTraffic(200 if quick else 1000), 1000 if quick else 20_000
    sizes = []
    with servers() as where, pipeline(where, 3, NO_WAIT, compression_type="lz4") as line:
        line.send(traffic.opening())
        for _ in range(_ROUNDS):
            line.send(traffic.stream(per_round - per_round // 20, 0.02))
            line.send(traffic.record(_novel(traffic.rng)) for _ in range(per_round // 20))
            line.wait_until("consumed_records_total", line.sent)
            sizes.append(sum(line.megabytes()))
    return [_growth(f"The memory of `run` over {line.sent:,} records", sizes)]


def _growth(work: str, megabytes: list[float]) -> Result:
    fifth = _ROUNDS // 5
    middle, last, peak = max(megabytes[2 * fifth : 3 * fifth]), max(megabytes[-fifth:]), max(megabytes)
    target = f"at most {_MAX_GROWTH}, and under {_MAX_MEGABYTES} MB throughout"
    is_met = last / middle <= _MAX_GROWTH and peak < _MAX_MEGABYTES
    return Result(f"{work}: the last fifth against the middle one", last, middle, "MB", last / middle, target, is_met)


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
