"""Neo4j ends equal to the graph in memory, however the log is cut into batches."""

import random

import pytest

from consumer.query.graph import current_graph
from consumer.store import journal
from lineage_core.graph.state.history import job_versions, table_versions
from lineage_core.model.job_lineage import STAND_INS
from lineage_core.model.names import column_id
from lineage_core.model.options import DAY, HOUR
from tests.consumer.store.writing import new_writer, size, values, write
from tests.dump import dump
from tests.lineage_core.graph.describing import arrows, event, played
from tests.lineage_core.graph.histories import history
from tests.lineage_core.graph.warehouse import valid_history


def stored_records(writer, keys):
    """History included."""
    with writer.transaction() as change:
        change.records.prefetch(keys, keys)
        for key, job_id in change.tx.run("MATCH (job:Job)-[:WROTE]->(t) RETURN t.id, job.id").values():
            change.records.incoming(key).job(job_id)
        for key in keys:
            if (archive := change.records.incoming(key).archive) is not None:
                archive.load_edges(None)
        return {key: (change.records.table(key), change.records.incoming(key)) for key in keys}


def versions(store, keys):
    store.prefetch_versions(keys, of_jobs=True)
    return {key: (table_versions(store, key), job_versions(store, key)) for key in keys}


def used_columns(memory):
    jobs = [job for key, table in memory.store.tables.items() if table.is_node for job in all_jobs(memory, key)]
    return sorted(
        ["USED_BY" if job.retired_at is None else "WAS_USED_BY", column_id(*use), job.id]
        for job in jobs
        for use in job.lineage.uses
        if use.column not in STAND_INS
    )


def needed_tables(memory, key):
    return {table for job in memory.store.incoming(key).current_jobs() for table in job.lineage.needed_tables}


def all_jobs(memory, key):
    incoming = memory.store.incoming(key)
    return (incoming.jobs | incoming.retired_jobs).values()


@pytest.mark.parametrize("seed", range(6))
def test_batch_sizes_restarts_and_replays_change_nothing(driver, seed, monkeypatch):
    if seed % 3 == 0:
        monkeypatch.setattr(journal, "MAX_WEIGHT", 150)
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
    with new_writer(driver).transaction() as change:
        assert versions(change.records, nodes) == versions(memory.store, nodes)
    readers = {key: {to for to in nodes if key in needed_tables(memory, to)} for key in nodes}
    assert {key: memory.store.downstream(key) for key in nodes} == readers
    for writer in [*writers, new_writer(driver)]:
        with writer.transaction() as change:
            change.records.prefetch_downstream(nodes)
            assert {key: change.records.downstream(key) for key in nodes} == readers
    uses = values(driver, "MATCH (c)-[r:USED_BY|WAS_USED_BY]->(job) RETURN [type(r), c.id, job.id]")
    assert sorted(uses) == used_columns(memory)

    before = dump(driver)
    for _ in range(3):
        start = rng.randrange(len(log))
        write(new_writer(driver), *log[start : start + rng.randrange(1, 60)])
    assert dump(driver) == before


def test_after_a_restart_a_repair_still_uses_the_view_that_was_behind_a_dropped_one(driver):
    statements = [
        "CREATE TABLE other (a INT)",
        "CREATE VIEW inner_view AS SELECT a FROM s; CREATE VIEW outer_view AS SELECT a FROM inner_view",
        "INSERT INTO t SELECT a FROM outer_view",
        "DROP VIEW outer_view",
        "CREATE OR REPLACE VIEW inner_view AS SELECT a FROM other",
        "CREATE OR REPLACE VIEW outer_view AS SELECT 1 AS a",
        "CREATE TABLE IF NOT EXISTS t (x INT)",
        "CREATE TABLE IF NOT EXISTS s (a INT)",
    ]
    log = [event(sql, day) for day, sql in enumerate(statements)]
    for each in log:
        write(new_writer(driver), each)
    assert current_graph(driver) == played(*log).to_dict()
    assert {edge for edge in arrows(current_graph(driver), "column_edges") if "> t." in edge} == {"s.a -> t.x"}


@pytest.mark.parametrize("seed", [19, 23, 26, 37, 63])
def test_a_backfill_by_a_new_writer_gives_what_it_does_in_memory(driver, seed):
    log, cut = valid_history(seed, 24), random.Random(seed).randrange(6, 24)
    write(new_writer(driver), *log[cut:])
    for start in range(0, cut, 4):
        write(new_writer(driver), *log[start : min(cut, start + 4)])

    assert current_graph(driver) == played(*log[cut:], *log[:cut]).to_dict()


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


def test_four_months_of_daily_jobs_leave_as_much_as_their_first_week(driver):
    writer = new_writer(driver)
    names = [f"raw.s{number}" for number in range(40)] + [f"dw.t{number}" for number in range(24)]
    write(writer, *(event(f"CREATE TABLE {name} (id INT, amount INT)") for name in names))

    def play(days):
        write(
            writer,
            *(
                event(daily_job(number, day), day + number * HOUR / 20 / DAY, connection=f"{day}:{number}")
                for day in days
                for number in range(24)
            ),
        )
        return size(driver)

    play(range(6))
    after_a_week = play([6])
    for first in range(7, 119, 14):
        play(range(first, first + 14))

    assert play([119]) == after_a_week
    assert len(current_graph(driver)["jobs"]) >= 24
