"""Format 2 adds uses, runs, failures and comments, records the settings, and keeps history out of a writer's way."""

import time
from typing import Any

import orjson

from consumer.store.load import SEGMENT_HEADER
from consumer.store.migrations.step import Batch, Migration, Step
from lineage_core.graph.jobs.clock_repair import unfreeze
from lineage_core.graph.jobs.upgrade import JobUpgrader
from lineage_core.model.options import HOUR

_FORMAT_1_DEFAULTS = {"scratch_tables": ["*__dbt_tmp*", "*__dbt_backup"]}
_SECONDS_PER_BATCH = 5

_STATE = """
MATCH (state:LineageState {id: 'state'})
SET state.settings = $settings, state.graph_id = randomUUID(),
    state.swept_until = CASE WHEN state.swept_until <= $now THEN state.swept_until END
"""
_CLOCKS = """
MATCH (o:LineageOffset) WHERE any(time IN o.clock WHERE time > $now)
WITH o, [time IN o.clock WHERE time <= $now] AS sound
SET o.clock = [time IN o.clock | CASE WHEN time <= $now THEN time ELSE coalesce(sound[0], 0) END]
"""
_JOBS = """
MATCH (record:LineageJob) WHERE record.id > $cursor
RETURN record.id, record.facts, record.runs ORDER BY record.id LIMIT $size
"""
_MARK_JOBS = """
UNWIND $rows AS row
MATCH (record:LineageJob {id: row[0]})
SET record.live_target = CASE WHEN row[1] THEN record.target END
WITH row
MATCH (job:Job {id: row[0]})
SET job.runs = 1, job.failures = 0, job.missing = row[2],
    job.uses_unknown = CASE WHEN job.retired_at IS NULL THEN true END
"""
_NEWEST = """
MATCH (state:LineageState {id: 'state'})
WHERE coalesce(state.newest_time, 0) < $newest SET state.newest_time = $newest
"""
_TABLES = "MATCH (t:LineageTable) WHERE t.id > $cursor RETURN t.id ORDER BY t.id LIMIT $size"
_RETIRED_AHEAD = """
UNWIND $keys AS key
MATCH (:Table {id: key})<-[:WROTE]-(job)
WHERE job.retired_at.epochMillis > $now OR job.last_seen.epochMillis > $now
RETURN key, collect(job.id)
"""
_EDGES = """
MATCH (c:Column) WHERE c.id > $cursor
WITH c ORDER BY c.id LIMIT $size
CALL (c) { MATCH (c)<-[r:FEEDS|FED]-() SET r.via_columns = [] }
RETURN max(c.id)
"""


def _now() -> int:
    return int(time.time() * 1000)


def _record_state(batch: Batch) -> None:
    tx, now = batch.tx, _now()
    tx.run(_STATE, settings=orjson.dumps({"defaults": _FORMAT_1_DEFAULTS}).decode(), now=now)
    tx.run(_CLOCKS, now=now + HOUR)
    # A segment's `newest` is handed on to every later one, so one future time stays in them for good.
    for stored in tx.run("MATCH (seen:LineageSeen) RETURN properties(seen)").value():
        del stored["id"]
        for name, data in stored.items():
            number, oldest, newest = SEGMENT_HEADER.unpack_from(data)
            stored[name] = SEGMENT_HEADER.pack(number, min(oldest, now), min(newest, now)) + data[SEGMENT_HEADER.size :]
        tx.run("MATCH (seen:LineageSeen) SET seen += $segments", segments=stored)


def _mark_jobs(batch: Batch) -> str | None:
    rows: list[list[Any]] = []
    newest, now = 0, _now()
    for job_id, facts, runs in batch.tx.run(_JOBS, cursor=batch.cursor, size=10 * batch.size).values():
        job = orjson.loads(facts) | orjson.loads(runs)
        missing = sorted(name[0] for name in job["work"]["missing"])
        rows.append([job_id, job["retired_at"] is None or job["recoverable"], missing])
        if job["logged"] and job["last_seen"] <= now:
            newest = max(newest, job["last_seen"])
    batch.tx.run(_MARK_JOBS, rows=rows)
    batch.tx.run(_NEWEST, newest=newest)
    return rows[-1][0] if rows else None


def _extend_edges(batch: Batch) -> str | None:
    last: str | None = batch.tx.run(_EDGES, cursor=batch.cursor, size=10 * batch.size).single(strict=True)[0]
    return last


def _fill_in_jobs(batch: Batch) -> str | None:
    keys: list[str] = batch.tx.run(_TABLES, cursor=batch.cursor, size=batch.size).value()
    batch.records.prefetch(keys, keys)
    upgrader = JobUpgrader(batch.records, batch.options, batch.resolver)
    now, give_up = _now(), time.monotonic() + _SECONDS_PER_BATCH
    for key, job_ids in batch.tx.run(_RETIRED_AHEAD, keys=keys, now=now).values():
        if (archive := batch.records.incoming(key).archive) is not None:
            archive.load_edges(None)
            for job_id in job_ids:
                archive.load_job(job_id)
    for key in keys:
        if (table := batch.records.table(key)) is not None:
            unfreeze(batch.records, table, now)
            upgrader.fill_in(table)
        if time.monotonic() > give_up:
            return key
    return keys[-1] if keys else None


MIGRATION = Migration(
    2,
    (
        Step("keep the scratch table patterns that the graph was built with", _record_state),
        Step("set each job's history apart, and give it counts of runs and failures", _mark_jobs),
        Step("add `via_columns` to the column edges", _extend_edges),
        Step("work out from their SQL which columns the jobs use, and mend times in the future", _fill_in_jobs),
    ),
)
