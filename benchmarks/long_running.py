"""What a write costs after a long history and beside many other writers, and what dropping a large database costs."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median

from msgspec.structs import replace

from benchmarks import warehouse
from benchmarks.results import Result
from consumer.demo.servers import Neo4jServer
from consumer.settings import Settings
from lineage_core.model.events import Event
from lineage_core.model.options import HOUR

MAX_RATIO = 2
_ROUNDS = 15
_COLUMNS = ", ".join(f"c{column}" for column in range(20))


def history(quick: bool) -> list[Result]:
    """An hourly overwrite from a new table each time, which leaves one current job. Every write has a new writer."""

    def overwrite(table: str, number: int, hour: int) -> Event:
        sql = f"INSERT OVERWRITE {table} ({_COLUMNS}) SELECT {_COLUMNS} FROM {table}_stage{number}"
        return _event(sql, table, hour * HOUR)

    sizes = {"short": 26, "long": 260} if quick else {"short": 260, "long": 2_600}
    with _server() as settings:
        with warehouse.writer(settings) as (writer, _):
            for table, hours in sizes.items():
                warehouse.write(writer, [overwrite(table, hour, hour) for hour in range(hours)], 200)

        def cold_write(table: str, turn: int) -> float:
            with warehouse.writer(settings) as (writer, _):
                return _seconds(warehouse.write, writer, [overwrite(table, sizes[table] - 1, sizes[table] + turn)])

        short, long = _alternating(cold_write, *sizes)
    return [_ratio(f"A write to a table with {sizes['long']:,} retired jobs, against a tenth as many", long, short)]


def writers(quick: bool) -> list[Result]:
    """Batches of 100 runs, each in a new hour, so that every run also moves its edges."""

    def insert(table: str, number: int, moment: int) -> Event:
        return _event(f"INSERT INTO {table} (a, b, c) SELECT a, b, c FROM {table}_source{number}", table, moment)

    sizes = {"few": 100, "many": 300 if quick else 1_000}
    with _server() as settings, warehouse.writer(settings) as (writer, _):
        for table, jobs in sizes.items():
            sources = [f"CREATE TABLE {table}_source{number} (a INT, b INT, c INT)" for number in range(jobs)]
            warehouse.write(
                writer, [_event(sql, sql, 0) for sql in [f"CREATE TABLE {table} (a INT, b INT, c INT)", *sources]]
            )
            warehouse.write(writer, [insert(table, number, 1 + number) for number in range(jobs)])

        def run_again(table: str, turn: int) -> float:
            numbers = range(100 * turn, 100 * (turn + 1))
            events = [insert(table, number % sizes[table], (1 + turn) * HOUR + number) for number in numbers]
            return _seconds(warehouse.write, writer, events) / len(events)

        few, many = _alternating(run_again, *sizes)
    return [_ratio(f"A run of one of a table's {sizes['many']:,} jobs, against one of {sizes['few']}", many, few)]


def drop_database(quick: bool) -> list[Result]:
    """The warehouse in one database, dropped by a writer that has loaded none of it."""
    tables = 1_000 if quick else 10_000
    events = [
        replace(event, sql=re.sub(r"\bd\d+\.", "big.", event.sql)) for event in map(warehouse.creation, range(tables))
    ]
    with _server() as settings:
        with warehouse.writer(settings) as (writer, _):
            built = _seconds(warehouse.write, writer, events, 200)
        with warehouse.writer(settings) as (writer, driver):
            dropped = _seconds(warehouse.write, writer, [warehouse.event("DROP DATABASE big", tables)])
            left = driver.execute_query("MATCH ()-[r:FEEDS]->() RETURN count(r)").records[0][0]
    work = f"Dropping a database of {tables:,} tables with a 1 GB heap, against building it"
    return [Result(work, dropped, built, "s", dropped / built, "at most 1", dropped <= built and left == 0)]


def run(quick: bool) -> list[Result]:
    return [*history(quick), *writers(quick), *drop_database(quick)]


@contextmanager
def _server() -> Iterator[Settings]:
    """As `demo` starts it."""
    with Neo4jServer() as started:
        yield Settings.model_validate({"neo4j_uri": started.uri, "neo4j_password": started.password})


def _event(sql: str, name: str, moment: int) -> Event:
    return replace(warehouse.event(sql, moment), key=f"{name} {moment}")


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def _alternating(measure: Callable[[str, int], float], small: str, large: str) -> tuple[float, float]:
    """Medians. The two take turns, so that Java's warming up favours neither."""
    rounds = [(measure(small, turn), measure(large, turn)) for turn in range(_ROUNDS)]
    return median(first for first, _ in rounds), median(second for _, second in rounds)


def _ratio(work: str, ours: float, peer: float) -> Result:
    return Result(work, 1000 * ours, 1000 * peer, "ms", ours / peer, f"under {MAX_RATIO}", ours < MAX_RATIO * peer)
