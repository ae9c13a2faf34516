"""Current jobs, a page at a time, each with its own lineage and the tables that it names."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import neo4j

from consumer.annotations.matching import Annotations
from consumer.query.graph import job_edges
from consumer.query.session import reading
from consumer.store import annotations as stored
from consumer.store.paging import pages
from lineage_core.report.rows import Record

PAGE_SIZE = 200
_RUNS_PAGE_SIZE = 5000

_LAST_RUNS = """
    MATCH (j:Job) WHERE j.id > $after AND j.retired_at IS NULL
    RETURN j.id AS id, j.last_seen.epochMillis AS time ORDER BY id LIMIT $limit"""
_JOBS = """
    UNWIND $ids AS id MATCH (j:Job {id: id}) WHERE j.retired_at IS NULL
    RETURN j {.id, .kind, .name, .sql, .user, .owner, .last_seen, time: j.last_seen.epochMillis,
              reads: [(j)<-[:READ_BY]-(t) | t.id], writes: [(j)-[:WRITES]->(t) | t.id]} AS job ORDER BY job.id"""
_TABLES = """
    UNWIND $ids AS id MATCH (t:Table {id: id})
    RETURN t {.id, .catalog, .database, .name, .kind, columns: COLLECT {
        MATCH (t)-[:HAS_COLUMN]->(c) RETURN c {.id, .name, .type, .position} ORDER BY c.position, c.name }} AS table"""


class Page(NamedTuple):
    jobs: list[Record]
    """Each has its `table_edges`, `column_edges` and `influences`, and the ends of the edges that are `masked`."""
    tables: dict[str, Record]
    columns: dict[str, tuple[Record, str]]
    """Each column's table and name, by its id."""
    annotations: Annotations


def job_pages(driver: neo4j.Driver, database: str, wanted: Callable[[str, int], bool]) -> Iterator[Page]:
    """`wanted` is given each job's id and last run. No transaction stays open while the caller waits for a receiver."""
    after, annotations = "", None
    while True:
        with reading(driver, database) as read:
            runs = read(_LAST_RUNS, after=after, limit=_RUNS_PAGE_SIZE)
            annotations = annotations or stored.load(read.tx)
        if not runs:
            return
        after = runs[-1]["id"]
        ids = [run["id"] for run in runs if wanted(run["id"], run["time"])]
        for page in pages(ids, PAGE_SIZE):
            yield _page(driver, database, page, annotations)


def _page(driver: neo4j.Driver, database: str, job_ids: list[str], annotations: Annotations) -> Page:
    edges = job_edges(driver, database, job_ids)
    with reading(driver, database) as read:
        jobs = [row["job"] for row in read(_JOBS, ids=job_ids)]
        jobs = [job | edges[job["id"]] for job in jobs if job["id"] in edges]  # one may have been pruned meanwhile
        ids = {table for job in jobs for table in (*inputs_of(job), *job["writes"])}
        tables = {row["table"]["id"]: row["table"] for row in read(_TABLES, ids=list(ids))}
    columns = {column["id"]: (table, column["name"]) for table in tables.values() for column in table["columns"]}
    return Page(jobs, tables, columns, annotations)


def inputs_of(job: Record) -> list[str]:
    """List what the SQL names, views included, and the tables behind those views."""
    return sorted({*job["reads"], *(edge["source"] for edge in job["table_edges"])})
