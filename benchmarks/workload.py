"""What it costs to know what will run again: an application's INSERTs, and the size of the graph over a year."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from benchmarks.results import Result
from benchmarks.servers import Servers, pipeline, servers
from benchmarks.stream import NO_WAIT, throughput
from benchmarks.traffic import ShippedTraffic
from lineage_core.model.options import DAY
from tests.consumer.pipeline.stored import empty
from tests.consumer.query.shop import invoke
from tests.simulator.logs import write_log
from tests.simulator.simulation import Simulation

_INSERTS = (
    "INSERT INTO sales.orders_{table} (id, customer_id, status, amount) VALUES ({number}, 7, 'paid', {number}.50)",
    "INSERT INTO sales.customers_{table} VALUES ({number}, 'person{number}@example.com', 'north', 'new', now())",
)
_SIZE = "RETURN COUNT { () } + COUNT { ()-->() }"
# The window of statement keys has a fixed limit, which a small company takes years to reach.
_PROPERTIES = """
    MATCH (n) WHERE NOT n:LineageSeen RETURN properties(n) AS properties
    UNION ALL MATCH ()-[r]->() RETURN properties(r) AS properties"""
_START = 1_420_416_000_000
"""Monday 2015-01-05. The whole year must be past: `ingest` dates later records to now, and nothing expires then."""
_LONGER_COUNTS = 1.02
"""A count of runs gains a digit, and 90 days do not always hold equally many runs of a monthly job."""


def run(quick: bool) -> list[Result]:
    with servers() as where:
        return [_inserts(where, 20_000 if quick else 500_000), *_year(where, (8, 9) if quick else (120, 365))]


def _inserts(where: Servers, count: int) -> Result:
    traffic = ShippedTraffic(200)

    def inserts() -> Iterator[tuple[int, bytes]]:
        for number in range(count // 2):
            yield traffic.record(_INSERTS[number % 2].format(table=number // 2 % 20, number=number))

    with pipeline(where, traffic.partitions, NO_WAIT, "--track-queries") as line:
        line.send([*traffic.opening(), *traffic.stream(count // 10, 0)])
        line.wait_until("counted_queries_total", traffic.queries)
        backlogs = (traffic.stream(count // 2, 0) for _ in range(2))
        queries = throughput("", line, backlogs, 0, queries=lambda: traffic.queries).ours
        ours = throughput("", line, [inserts(), inserts()], 0).ours
    work = "Single-row INSERTs from Kafka, against counted queries"
    return Result(work, ours, queries, "records/s", ours / queries, "at least 1", ours >= queries)


def _year(where: Servers, days: tuple[int, int]) -> list[Result]:
    """Nothing is edited and no run fails, since both are history that the graph is meant to keep until it is pruned."""
    simulation, counts, characters = Simulation(seed=1, edits_a_day=0, failure_rate=0, start=_START), [], []
    server = SimpleNamespace(uri=where.uri, user="neo4j", password=where.password)
    with where.driver() as driver, TemporaryDirectory() as folder:
        empty(driver)
        for day in days:
            # The sweep is one transaction behind, so the last one must cover the same time in both.
            for end in (day * DAY - DAY // 2, day * DAY):
                log = write_log(Path(folder, f"fe.audit.log.{end}"), simulation.run_until(_START + end))
                if (done := invoke(server, "ingest", "--track-queries", log)).exit_code:
                    raise AssertionError(done.output)
            counts.append(driver.execute_query(_SIZE).records[0][0])
            records = driver.execute_query(_PROPERTIES).records
            characters.append(sum(len(str(value)) for record in records for value in record[0].values()))
    work = f"The graph after {days[1]} days of one company, against {days[0]} days"
    sizes = (counts, "nodes and edges", 1), (characters, "characters", _LONGER_COUNTS)
    return [
        Result(work, late, early, unit, late / early, f"at most {limit}", late <= limit * early)
        for (early, late), unit, limit in sizes
    ]


if __name__ == "__main__":
    print(*run("--quick" in sys.argv), sep="\n")
