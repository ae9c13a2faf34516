"""Format 3 adds versions, runs and costs over time, query shapes, types, layout and annotations."""

import re

import orjson

from consumer.store.migrations.readers_to_format_3 import keep_latest_queries
from consumer.store.migrations.step import Batch, Json, Migration, Step, decoded, next_records, put_records

_HOUR = 3_600_000
_DAY = 24 * _HOUR
_COMPARES_ROWS = re.compile(r"\b(select\s+distinct|union(?!\s+all)|intersect|except|minus)\b", re.IGNORECASE)
_OVERWRITE = re.compile(r"\binsert\s+overwrite\b", re.IGNORECASE)


def _add_run_times(batch: Batch) -> str | None:
    records = next_records(batch, "LineageJob")
    for _, facts, runs in records:
        runs.pop("usual_interval", None)
        if facts["kind"] in ("ctas", "view", "materialized_view") or _OVERWRITE.search(facts["sql"]):
            runs["replaces"] = True
        if facts["logged"]:
            runs.setdefault("times", _run_times(facts["first_seen"], runs))
    return put_records(batch, "LineageJob", records)


def _run_times(first: int, runs: Json) -> list[object]:
    """Estimate the days and the longest gap. Only the first run and the latest few have known times."""
    last = runs["last_seen"]
    total = max(runs.get("runs", 1), 1 + (first < last))
    gap = max([*runs.get("intervals", ()), (last - first) // max(total - 1, 1)]) // _HOUR
    day, clock = divmod(last, _DAY)
    gaps = [[last // _HOUR - gap, last // _HOUR]] if gap else []
    last_day = [day, 1, 1 << clock // _HOUR, clock, clock, 0, None, None, None]
    return [first, last, min(total, day - first // _DAY + 1), gaps, last_day]


def _note_tables_made_anew(batch: Batch) -> str | None:
    """Mark the dropped tables that a job makes again in each run, and their jobs. Its rhythm gives the drop before."""
    tables = next_records(batch, "LineageTable")
    dropped = {
        table.id: table
        for table in tables
        if table.facts["dropped_at"] and table.facts.get("before_drop") and not table.facts["moved"]
    }
    query = "MATCH (j:LineageJob) WHERE j.target IN $keys RETURN j.target, collect([j.id, j.facts, j.runs])"
    for key, rows in batch.tx.run(query, keys=list(dropped)).values():
        table = dropped[key]
        made, end = table.facts["before_drop"][1], table.facts["dropped_at"]
        jobs = [job for job in decoded(rows) if _made_it_again(job.facts, job.runs, made, end - made)]
        if jobs and 0 < table.facts.get("first_defined", 0) < made:
            table.runs["last_absence"] = [min(made, end - jobs[0].runs["intervals"][-1]), made]
            put_records(batch, "LineageTable", [table])
            put_records(batch, "LineageJob", [job._replace(facts=job.facts | {"outlived_drop": True}) for job in jobs])
    return tables[-1].id if tables else None


def _made_it_again(facts: Json, runs: Json, made: int, lifetime: int) -> bool:
    """Whether a job's last run followed a DROP. A CTAS must have; for the others a short life of the table shows it."""
    if not runs.get("intervals") or not facts["first_seen"] < made <= runs["last_seen"]:
        return False
    return facts["kind"] == "ctas" or lifetime < min(_HOUR, runs["intervals"][-1] // 4)


def _add_compared_columns(batch: Batch) -> str | None:
    """Take every column that a job with DISTINCT or a set operation uses to decide rows, until it is resolved again."""
    records = next_records(batch, "LineageJob")
    for _, facts, _ in records:
        work = facts["work"]
        if any(_COMPARES_ROWS.search(sql) for sql, *_ in work.get("statements", ())):
            for lineage in filter(None, (work, work["definition"])):
                lineage["lineage"]["compared"] = work.get("uses", [])
    return put_records(batch, "LineageJob", records)


def _note_start_of_versions(batch: Batch) -> None:
    batch.tx.run(
        "MATCH (state:LineageState {id: 'state'}) "
        "SET state.versions_since = state.newest_time, state.copies_since = state.newest_time"
    ).consume()


def _drop_guessed_pasts(batch: Batch) -> str | None:
    records = next_records(batch, "LineageTable")
    for _, facts, _ in records:
        facts.pop("past", None)
        facts.pop("column_changes", None)
    return put_records(batch, "LineageTable", records)


def _drop_marks_of_jobs(batch: Batch) -> str | None:
    records = next_records(batch, "LineageJob")
    for _, facts, _ in records:
        facts.pop("spared_by", None)
        if recipe := facts["work"]["recipe"]:
            del recipe[9:]  # the tables whose columns were learnt afterwards
    return put_records(batch, "LineageJob", records)


def _drop_backfill_markers(batch: Batch) -> str | None:
    query = """MATCH (m:LineageMarker) WHERE m.id STARTS WITH 'depends_on_unknown:' WITH m LIMIT $size
    CALL (m) { MATCH (mention)-[:MENTIONED_IN]->(m) DETACH DELETE mention } DELETE m RETURN count(*)"""
    return "more" if batch.tx.run(query, size=batch.size).single(strict=True)[0] else None


def _drop_outlines_of_backups(batch: Batch) -> str | None:
    """A table's versions now say which columns it had at a BACKUP."""
    query = """MATCH (m:LineageMarker) WHERE m.id STARTS WITH 'backup:' AND m.id > $cursor
    RETURN m.id, m.data ORDER BY m.id LIMIT $size"""
    rows = []
    for key, text in batch.tx.run(query, cursor=batch.cursor, size=batch.size).values():
        data = orjson.loads(text)
        if data["rank"]:
            data["columns"] = {name: [] for name in data["columns"]}
        rows.append([key, orjson.dumps(data).decode()])
    batch.tx.run("UNWIND $rows AS row MATCH (m:LineageMarker {id: row[0]}) SET m.data = row[1]", rows=rows).consume()
    return rows[-1][0] if rows else None


MIGRATION = Migration(
    3,
    (
        Step("note when each job has run", _add_run_times),
        Step("note which dropped tables are made again in each run", _note_tables_made_anew),
        Step("note the columns by which jobs compare rows", _add_compared_columns),
        Step("note from when versions are known", _note_start_of_versions),
        Step("drop the guesses at tables' pasts", _drop_guessed_pasts),
        Step("drop the marks that jobs kept for a backfill", _drop_marks_of_jobs),
        Step("drop the markers kept for a backfill", _drop_backfill_markers),
        Step("drop the outlines of backups", _drop_outlines_of_backups),
        Step("keep each reader's latest query as a shape", keep_latest_queries),
    ),
)
