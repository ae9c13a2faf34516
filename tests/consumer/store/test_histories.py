"""Neo4j ends equal to the graph in memory, however the log is cut into batches."""

import random

import pytest

from consumer.query.graph import current_graph, dump
from lineage_core.model.options import DAY, HOUR
from tests.consumer.store.writing import new_writer, size, write
from tests.lineage_core.graph.describing import event, played
from tests.lineage_core.graph.histories import history


def stored_records(writer, keys):
    with writer.transaction() as change:
        change.records.prefetch(keys, keys)
        return {key: (change.records.table(key), change.records.incoming(key)) for key in keys}


@pytest.mark.parametrize("seed", range(8))
def test_batch_sizes_restarts_and_replays_change_nothing(driver, seed):
    log, rng = history(seed, 120, late_share=0.1 * (seed % 2)), random.Random(seed)
    writers = [new_writer(driver), new_writer(driver, cache_bytes=20_000)]
    position = 0
    while position < len(log):
        end = position + rng.choice([1, 1, 2, 5, 30])
        if rng.random() < 0.2:
            writers[0] = new_writer(driver)
        write(writers[rng.random() < 0.4], *log[position:end])
        position = end

    memory = played(*log)
    assert current_graph(driver) == memory.to_dict()
    nodes = {key: table for key, table in memory.store.tables.items() if table.is_node}
    assert stored_records(new_writer(driver), nodes) == {k: (t, memory.store.incoming(k)) for k, t in nodes.items()}

    before = dump(driver)
    for _ in range(3):
        start = rng.randrange(len(log))
        write(new_writer(driver), *log[start : start + rng.randrange(1, 60)])
    assert dump(driver) == before


def daily_job(number, day):
    source, target, date = f"raw.s{number % 40}", f"dw.t{number}", f"2026{1 + day // 31:02}{1 + day % 31:02}"
    query = f"SELECT id, amount * {day} AS amount FROM {source} WHERE id IN ({', '.join(['7'] * (1 + day % 5))})"
    files = f"FILES('path' = 's3://lake/in{number % 7}x/dt={date}/part-{day:05}.parquet')"
    return [
        f"INSERT INTO {target} WITH LABEL load_{date} {query} -- run {day}",
        f"INSERT OVERWRITE {target} PARTITION (p{date}) {query}",
        f"DROP TABLE IF EXISTS {target}; CREATE TABLE {target} AS {query}",
        f"DROP TABLE IF EXISTS w{date}; CREATE TEMPORARY TABLE w{date} AS {query}; "
        f"INSERT INTO {target} SELECT * FROM w{date}",
        f"CREATE TABLE {target}__dbt_tmp_{date} AS {query}; "
        f"INSERT INTO {target} SELECT * FROM {target}__dbt_tmp_{date}; DROP TABLE {target}__dbt_tmp_{date}",
        f"CREATE TABLE {target}_new AS {query}; ALTER TABLE {target} SWAP WITH t{number}_new; DROP TABLE {target}_new",
        f"TRUNCATE TABLE {target}; SUBMIT TASK run_{date}_{number} AS INSERT INTO {target} {query}",
        f"INSERT INTO {target} SELECT id, amount FROM {files}",
    ][number % 8]


def test_a_year_of_200_daily_jobs_leaves_as_much_as_its_first_week(driver):
    writer = new_writer(driver)
    names = [f"raw.s{number}" for number in range(40)] + [f"dw.t{number}" for number in range(200)]
    write(writer, *(event(f"CREATE TABLE {name} (id INT, amount INT)") for name in names))

    def play(days):
        write(
            writer,
            *(
                event(daily_job(number, day), day + number * HOUR / 20 / DAY, connection=f"{day}:{number}")
                for day in days
                for number in range(200)
            ),
        )
        return size(driver)

    after_a_week = play(range(7))
    for first in range(7, 365, 14):
        after_a_year = play(range(first, min(first + 14, 365)))

    assert after_a_year == after_a_week
    assert len(current_graph(driver)["jobs"]) >= 200
