"""What the writer pays for new lineage, for a long history, for many jobs on a table, and to drop a large database."""

import time
from collections.abc import Callable, Iterator
from statistics import median

from msgspec.structs import replace

from benchmarks import bare_merge, warehouse
from benchmarks.results import Result
from consumer.demo.servers import Neo4jServer
from consumer.settings import Settings
from lineage_core.model.events import Event
from lineage_core.model.options import DAY, HOUR

MAX_RATIO = 2
_ROUNDS = 15
_BATCH, _COPIED_BATCHES = 250, 12
_WITH_EDGES = "MATCH (:Table {database: $database})<-[r:FEEDS]-() RETURN count(r)"
_COLUMNS = ", ".join(f"c{column}" for column in range(20))


def history(settings: Settings, quick: bool) -> Result:
    """Time a write, by a new writer, to a table that has been overwritten from a new source every hour."""

    def overwrite(table: str, number: int, hour: int) -> Event:
        sql = f"INSERT OVERWRITE {table} ({_COLUMNS}) SELECT {_COLUMNS} FROM {table}_stage{number}"
        return _event(sql, table, 2 * DAY + hour * HOUR)

    sizes = {"short": 26, "long": 260} if quick else {"short": 260, "long": 2_600}
    with warehouse.writer(settings) as (writer, _):
        for table, hours in sizes.items():
            warehouse.write(writer, [overwrite(table, hour, hour) for hour in range(hours)], 200)

    def cold_write(table: str, turn: int) -> float:
        with warehouse.writer(settings) as (writer, _):
            return _seconds(warehouse.write, writer, [overwrite(table, sizes[table] - 1, sizes[table] + turn)])

    short, long = _alternating(cold_write, *sizes)
    return _ratio(f"A write to a table with {sizes['long']:,} retired jobs, against a tenth as many", long, short)


def writers(settings: Settings, quick: bool) -> Result:
    """Time batches of 100 runs, each in a new hour, so that every run also moves its edges."""

    def insert(table: str, number: int, moment: int) -> Event:
        return _event(f"INSERT INTO {table} (a, b, c) SELECT a, b, c FROM {table}_source{number}", table, DAY + moment)

    sizes = {"few": 100, "many": 300 if quick else 1_000}
    with warehouse.writer(settings) as (writer, _):
        for table, jobs in sizes.items():
            sources = [f"CREATE TABLE {table}_source{number} (a INT, b INT, c INT)" for number in range(jobs)]
            warehouse.write(
                writer, [_event(sql, sql, DAY) for sql in [f"CREATE TABLE {table} (a INT, b INT, c INT)", *sources]]
            )
            warehouse.write(writer, [insert(table, number, 1 + number) for number in range(jobs)])

        def run_again(table: str, turn: int) -> float:
            numbers = range(100 * turn, 100 * (turn + 1))
            events = [insert(table, number % sizes[table], (1 + turn) * HOUR + number) for number in numbers]
            return _seconds(warehouse.write, writer, events) / len(events)

        few, many = _alternating(run_again, *sizes)
    return _ratio(f"A run of one of a table's {sizes['many']:,} jobs, against one of {sizes['few']}", many, few)


def large_database(settings: Settings, quick: bool) -> Iterator[Result]:
    """Build a database, and have it dropped by a writer that has loaded none of it.

    The bare MERGE copies the first batches, of which the first half only warm Java.
    """
    tables, times, peers = 1_000 if quick else 10_000, [], []
    with warehouse.writer(settings) as (writer, driver):
        for first in range(0, tables, _BATCH):
            batch = range(first, first + _BATCH)
            times.append(_seconds(warehouse.write, writer, list(map(warehouse.creation, batch))))
            if len(peers) < _COPIED_BATCHES:
                peers.append(bare_merge.seconds(driver, [f"default_catalog.{warehouse.name(one)}" for one in batch]))
    ours, peer = (_BATCH / median(some[len(peers) // 2 : len(peers)]) for some in (times, peers))
    work = "New lineage, against a bare MERGE of its nodes and edges"
    yield Result(work, ours, peer, "tables/s", ours / peer, "at least 0.5", ours >= peer / 2)
    with warehouse.writer(settings) as (writer, driver):
        dropped = _seconds(warehouse.write, writer, [warehouse.event(f"DROP DATABASE {warehouse.DATABASE}", tables)])
        if driver.execute_query(_WITH_EDGES, database=warehouse.DATABASE).records[0][0]:
            raise AssertionError("some of the dropped tables still have edges")
    work, built = f"Dropping a database of {tables:,} tables with a 1 GB heap, against building it", sum(times)
    yield Result(work, dropped, built, "s", dropped / built, "at most 1", dropped <= built)


def run(quick: bool) -> Iterator[Result]:
    with Neo4jServer(page_cache="1g", quick_start=False) as server:
        settings = Settings.model_validate({"neo4j_uri": server.uri, "neo4j_password": server.password})
        # Each has a day of its own, in this order, so that no statement is late.
        yield from large_database(settings, quick)
        yield writers(settings, quick)
        yield history(settings, quick)


def _event(sql: str, name: str, moment: int) -> Event:
    return replace(warehouse.event(sql, moment), key=f"{name} {moment}")


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def _alternating(measure: Callable[[str, int], float], small: str, large: str) -> tuple[float, float]:
    """Return the two medians. They take turns, so that Java's warming up favours neither."""
    rounds = [(measure(small, turn), measure(large, turn)) for turn in range(_ROUNDS)]
    return median(first for first, _ in rounds), median(second for _, second in rounds)


def _ratio(work: str, ours: float, peer: float) -> Result:
    return Result(work, 1000 * ours, 1000 * peer, "ms", ours / peer, f"under {MAX_RATIO}", ours < MAX_RATIO * peer)
