"""`analyze` and `ingest` of a simulated company's log, dbt included, against an earlier release."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.programs import OURS, RELEASE, Program, release
from benchmarks.results import Result
from benchmarks.servers import Servers, servers
from tests.consumer.pipeline.stored import empty
from tests.simulator.logs import write_log
from tests.simulator.schedule import DAY, START
from tests.simulator.simulation import Sent, Simulation

MIN_SPEED_UP = 2
_LOGS = (
    # Its name, seed, days and layout, how often each query is sent, and the flags that it is read with.
    ("a log of 16% queries", 211, 90, "bare/file", 1, [()]),
    ("a shipped log of 90% queries", 212, 30, "filebeat/file", 50, [(), ("--track-queries",)]),
)


def run(quick: bool) -> Iterator[Result]:
    with TemporaryDirectory() as name, servers() as where:
        folder = Path(name)
        programs = (OURS, release())
        for title, seed, days, layout, copies, ways in _LOGS:
            sent = Simulation(seed, domains=1 if quick else 4).run_until(START + (3 if quick else days) * DAY)
            log = write_log(folder / "fe.audit.log", _with_more_queries(sent, copies), layout)
            for command in ("analyze", "ingest"):
                for flags in ways:
                    # They take turns, so that both meet the same noise. The first round warms Java and the caches.
                    rounds = [
                        [_seconds(program, [command, *flags, log], where) for program in programs]
                        for _ in range(1 if quick else 2)
                    ]
                    ours, theirs = map(min, zip(*rounds, strict=True))
                    work = f"`{' '.join([command, *flags])}` of {title}, against {RELEASE}"
                    target = f"at least {MIN_SPEED_UP} times as fast"
                    yield Result(work, ours, theirs, "s", theirs / ours, target, theirs >= MIN_SPEED_UP * ours)


def _with_more_queries(sent: Iterable[Sent], copies: int) -> Iterator[Sent]:
    for one in sent:
        for copy in range(copies if one.is_query else 1):
            yield one._replace(number=one.number * copies + copy)


def _seconds(program: Program, arguments: list[str], where: Servers) -> float:
    """Time the command from its start to its end, on an empty graph."""
    with where.driver() as driver:
        empty(driver)
        for (name,) in driver.execute_query("SHOW CONSTRAINTS YIELD name").records:
            driver.execute_query("DROP CONSTRAINT $name", name=name)
        for (name,) in driver.execute_query("SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP' RETURN name").records:
            driver.execute_query("DROP INDEX $name", name=name)
    return program.run(arguments, where.uri, where.password)[0]
