"""The short cut for a repeated job leaves exactly what the long way leaves."""

import random
from dataclasses import replace

from lineage_core.analysis import Analysis
from lineage_core.graph.handlers.repeats import Repeats
from lineage_core.model.options import Options
from tests.lineage_core.graph.describing import event
from tests.lineage_core.graph.histories import history

PIPELINES = [
    "INSERT INTO t SELECT a FROM s1 WHERE a > 1",
    "INSERT OVERWRITE u SELECT a FROM s2",
    "INSERT OVERWRITE w SELECT a FROM t",
    "INSERT OVERWRITE w SELECT a FROM s2",
    "INSERT OVERWRITE x SELECT a + 1 FROM x",
    "INSERT OVERWRITE y SELECT a FROM w",
    "UPDATE z SET a = 1",
]
UPSETS = [
    "TRUNCATE TABLE t",
    "ALTER TABLE t SWAP WITH u",
    "DROP TABLE s1; CREATE TABLE s1 (a INT)",
    "CREATE TEMPORARY TABLE s2 AS SELECT a FROM s1",
    "DROP TEMPORARY TABLE IF EXISTS s2",
    "SET dynamic_overwrite = true",
    "SET dynamic_overwrite = false",
]


def pipelines(rng):
    log = [event("; ".join(f"CREATE TABLE {name} (a INT)" for name in ("s1", "s2", *"tuwxyz")))]
    for step in range(1, 150):
        sql = rng.choice(UPSETS if rng.random() < 0.08 else PIPELINES)
        log.append(event(sql, (step - 3 * (rng.random() < 0.05)) / 1440, user=rng.choice("pq")))
    return log


def result(log):
    analysis = Analysis(Options())
    outcomes, store = analysis.apply(log), analysis.store
    return outcomes, {key: (table, store.incoming(key)) for key, table in store.tables.items()}


def test_the_short_cut_changes_nothing(monkeypatch):
    logs = [pipelines(random.Random(seed)) for seed in range(8)]
    for seed in range(3):
        log = history(seed, 60, late_share=0.1)
        logs.append([replace(one, time=one.time + n, key=f"{one.key}/{n}") for one in log for n in range(2)])
    count, taken = Repeats.count, []
    monkeypatch.setattr(Repeats, "count", lambda *arguments: taken.append(count(*arguments)) or taken[-1])
    short = list(map(result, logs))
    monkeypatch.setattr(Repeats, "count", lambda *_: False)

    assert sum(taken) > 100
    assert short == list(map(result, logs))
