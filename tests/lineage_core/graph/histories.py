"""Seeded logs in which a few names are created, written, altered, renamed and dropped in every order."""

import random

from lineage_core.model.events import Event
from lineage_core.model.options import DAY, HOUR
from tests.lineage_core.graph.describing import START

TABLES = ["t1", "t2", "t3", "t4", "t5", "lab.t6", "t1__dbt_tmp", "t1__dbt_backup"]
VIEWS = ["v1", "v2", "v3"]
COLUMNS = ["a", "b", "c", "d"]


def history(seed, length, *, late_share=0.0):
    """Not every statement could have succeeded, which is how a log with gaps looks."""
    rng = random.Random(seed)
    events, time = [], START
    for number in range(length):
        time += rng.choice([0, 1, 900, HOUR, HOUR, 9 * DAY])
        is_late = rng.random() < late_share
        events.append(
            Event(
                sql=_statement(rng, is_late),
                time=time - (rng.randrange(2 * HOUR) if is_late else 0),
                key=f"{seed}-{number}",
                query_id=f"{seed}-{number}",
                database="db",
                connection="late" if is_late else rng.choice(["one", "two"]),
                user=rng.choice(["ana", "bo"]),
            )
        )
    return events


def _query(rng):
    source, other = rng.choice([*TABLES, *VIEWS, "pad", "mv"]), rng.choice(TABLES + VIEWS)
    x, y, z = rng.sample(COLUMNS, 3)
    return rng.choice(
        [
            f"SELECT * FROM {source}",
            f"SELECT {x}, {y} FROM {source}",
            f"SELECT a, b FROM {source}",
            f"SELECT a, {y} + {rng.randrange(9)} AS b FROM {source} WHERE {z} > {rng.randrange(9)}",
            f"SELECT l.a, sum(r.{y}) AS b FROM {source} l JOIN {other} r ON l.a = r.a GROUP BY l.a",
            f"SELECT count(*) AS a, 1 AS b FROM {source}",
        ]
    )


def _statement(rng, is_late):
    table, other = rng.sample(TABLES, 2)
    view, column = rng.choice(VIEWS), rng.choice(COLUMNS)
    sibling = other.rpartition(".")[2]
    columns = ", ".join(f"{name} INT" for name in ["a", *rng.sample(COLUMNS[1:], rng.choice([1, 1, 3]))])
    node = rng.choice(["", "", '/* {"app": "dbt", "node_id": "model.m"} */ '])
    weighted = [
        (4, f"CREATE TABLE {rng.choice(['', 'IF NOT EXISTS '])}{table} ({columns})"),
        (4, f"{node}CREATE TABLE {table} AS {_query(rng)}"),
        (7, f"{node}INSERT INTO {table} {rng.choice(['', '(a, b) '])}{_query(rng)}"),
        (3, f"INSERT OVERWRITE {table} {_query(rng)}"),
        (3, f"CREATE OR REPLACE VIEW {view} AS {_query(rng)}"),
        (1, f"CREATE MATERIALIZED VIEW mv REFRESH MANUAL AS {_query(rng)}; REFRESH MATERIALIZED VIEW mv"),
        (1, f"UPDATE {table} SET b = o.{column} FROM {other} o WHERE o.a = 1"),
        (1, f"DELETE FROM {table} WHERE a IN (SELECT a FROM {other})"),
        (3, f"DROP TABLE {table if is_late else rng.choice([table, f'IF EXISTS {table}', 'IF EXISTS pad'])}"),
        (1, f"DROP VIEW {view}"),
        (1, f"RECOVER TABLE {table}"),
        (1, f"TRUNCATE TABLE {table}"),
        (2, f"ALTER TABLE {table} RENAME {sibling}"),
        (2, f"ALTER TABLE {table} SWAP WITH {sibling}"),
        (1, f"ALTER TABLE {table} ADD COLUMN {column} INT"),
        (1, f"ALTER TABLE {table} DROP COLUMN {rng.choice(COLUMNS[1:])}"),
        (1, f"ALTER TABLE {table} RENAME COLUMN {column} TO e{rng.randrange(99)}"),
        (1, rng.choice(["DROP DATABASE lab", "RECOVER DATABASE lab", "ALTER DATABASE lab RENAME lab2"])),
        (
            1,
            rng.choice(
                [
                    f"CREATE ROUTINE LOAD db.feed ON {sibling} FROM KAFKA ('kafka_topic' = 'k')",
                    "STOP ROUTINE LOAD FOR feed",
                ]
            ),
        ),
    ]
    if not is_late:
        weighted += [
            (2, f"CREATE TEMPORARY TABLE pad AS {_query(rng)}; INSERT INTO {table} SELECT * FROM pad"),
            (1, f"SET dynamic_overwrite = {rng.choice(['true', 'false'])}"),
        ]
    weights, statements = zip(*weighted, strict=True)
    return rng.choices(statements, weights)[0]
