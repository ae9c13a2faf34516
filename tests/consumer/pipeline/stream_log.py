"""The log that the fault runs feed to `run`, and records that no decoder can take."""

import random

from tests.consumer.pipeline.records import START, record, records
from tests.lineage_core.graph.histories import history

PARTITIONS = 3
POISON = [
    b"",
    b"\x00\xff\xfe binary \x80",
    b'{"message": "2026-01-05 08:00:00.000Z [query] |Timestamp=1|State=',
    b"[" * 100_000,
    record("INSERT INTO t1 SELECT FROM WHERE ("),
    record("INSERT INTO t1 SELECT a FROM t2")[:-90],
    record("INSERT INTO t1 SELECT " + "(" * 20_000 + "a" + ")" * 20_000 + " FROM t2"),
]


def audit_log(seed, length):
    """(partition, record) in time order: statements whose order matters, among queries, VALUES and failures."""
    rng, log, moment, partition = random.Random(seed), [], START, 0
    log.append((0, record("CREATE TABLE dashboard.sales (day DATE, amount INT)", moment)))
    for event in history(seed, length):
        moment += rng.choice([2500, 2500, 60_000, 3_600_000])
        partition = rng.choice([partition, rng.randrange(PARTITIONS)])
        fields = {"user": event.user, "port": 50_000 + (event.connection == "one")}
        log.append((partition, record(event.sql, moment, **fields)))
        log += [(partition, query(number, moment + 1)) for number in range(rng.randrange(4))]
        if rng.random() < 0.3:
            table = rng.choice(["t1 (a, b)", "t2 (a, b)", "dashboard.sales"])
            inserts = [f"INSERT INTO {table} VALUES (20260105, {number})" for number in range(rng.randrange(1, 5))]
            log += [(partition, line) for line in records(*inserts, start=moment + 3, step=1, user="app")]
        if rng.random() < 0.05:
            log.append((partition, record("DROP TABLE t1", moment + 9, state="ERR")))
    return log


def query(number, time):
    return record(f"SELECT amount + {number} FROM dashboard.sales", time, user=f"analyst{number % 3}")


def is_query(value):
    return b"|Stmt=SELECT amount" in value
