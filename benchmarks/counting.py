"""Counting queries of shapes never seen: the memory of `run`, and the delay of edges meanwhile."""

import sys
from collections.abc import Iterator

from benchmarks.results import Result
from benchmarks.servers import pipeline, servers
from benchmarks.stream import delay, warm_up
from benchmarks.traffic import ShippedTraffic

_MAX_MEGABYTES = 500
_QUERY = "SELECT amount AS figure_{0} FROM sales.orders_{1} WHERE id = {0}"


def run(quick: bool) -> Iterator[Result]:
    traffic, (count, statements) = ShippedTraffic(200), (20_000, 30) if quick else (1_000_000, 200)
    with servers() as where, pipeline(where, traffic.partitions, "--track-queries") as line:
        line.send(traffic.opening())
        warm_up(line, traffic, count // 20)
        line.wait_until("counted_queries_total", traffic.queries)
        delay("while Java compiles the writer's path", line, traffic, statements)
        line.restart("--track-queries")  # so that its memory owes nothing to that backlog
        traffic.queries = 0
        delay("while `run` starts", line, traffic, statements // 10)
        yield delay("with no backlog of queries", line, traffic, statements)
        line.wait_until("counted_queries_total", traffic.queries)
        before = traffic.queries
        line.send(traffic.record(_QUERY.format(number, number % 20)) for number in range(count))
        line.wait_until("consumed_records_total", line.sent)
        line.wait_until("counted_queries_total", before + 1)
        yield delay("while queries of new shapes are counted", line, traffic, statements)
        line.wait_until("counted_queries_total", before + count)
        peak = sum(line.megabytes("VmHWM"))
    work, limit = f"Peak memory of all of `run` over {count:,} queries of shapes never seen", _MAX_MEGABYTES
    yield Result(work, peak, limit, "MB", peak / limit, f"under {limit} MB", peak < limit)


if __name__ == "__main__":
    print(*run("--quick" in sys.argv), sep="\n")
