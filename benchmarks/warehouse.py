"""A seeded warehouse of any size, in which each table is filled from two earlier ones, and a Neo4j to hold it."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import neo4j

from consumer.demo.servers import Neo4jServer
from consumer.settings import Settings
from consumer.store.connection import connect
from consumer.store.writer import GraphWriter, WriteTransaction
from lineage_core.model.events import Event
from lineage_core.model.options import DAY

DATABASE = "big"
COLUMNS = 10
"""Each is fed by two, so a table has 20 column edges."""
_SOURCES = 20
_START = 20_458 * DAY


def name(table: int) -> str:
    return f"{DATABASE}.t{table}"


def _query(table: int) -> str:
    rng = random.Random(table)
    left, right = rng.sample(range(max(0, table - 1000), table), 2)
    items = ", ".join(f"l.c{column} + r.c{column} AS c{column}" for column in range(COLUMNS))
    return f"SELECT {items} FROM {name(left)} l JOIN {name(right)} r ON l.c0 = r.c0 WHERE l.c1 > 0"


def creation(table: int) -> Event:
    columns = ", ".join(f"c{column} INT" for column in range(COLUMNS))
    definition = f"({columns})" if table < _SOURCES else f"AS {_query(table)}"
    return event(f"CREATE TABLE {name(table)} {definition}", table)


def event(sql: str, moment: int) -> Event:
    return Event(sql=sql, time=_START + moment, key=str(moment), query_id=str(moment), user="etl", database="db")


def server() -> Neo4jServer:
    return Neo4jServer(heap="2g", page_cache="2g", quick_start=False)


@contextmanager
def writer(settings: Settings) -> Iterator[tuple[GraphWriter, neo4j.Driver]]:
    with connect(settings) as driver:
        prepared = GraphWriter(driver, settings)
        prepared.prepare()
        yield prepared, driver


def write(into: GraphWriter, events: Sequence[Event], batch: int = 500) -> None:
    for start in range(0, len(events), batch):
        into.run(partial(_apply, events[start : start + batch]))


def _apply(events: Sequence[Event], change: WriteTransaction) -> None:
    change.graph.apply(events)
