"""Current jobs, a page at a time, each with its own lineage and the tables that it names."""

from collections.abc import Iterator
from typing import NamedTuple

import neo4j

from consumer.query.graph import job_edges
from consumer.query.session import reading
from lineage_core.report.rows import Record

PAGE_SIZE = 200

_JOBS = """
    MATCH (j:Job) WHERE j.id > $after AND j.retired_at IS NULL WITH j ORDER BY j.id LIMIT $limit
    RETURN j {.id, .kind, .name, .sql, .last_seen,
              reads: [(j)<-[:READ_BY]-(t) | t.id], writes: [(j)-[:WRITES]->(t) | t.id]} AS job ORDER BY job.id"""
_TABLES = """
    UNWIND $ids AS id MATCH (t:Table {id: id})
    RETURN t {.id, .catalog, .database, .name, .kind, columns: COLLECT {
        MATCH (t)-[:HAS_COLUMN]->(c) RETURN c {.id, .name, .type, .position} ORDER BY c.position, c.name }} AS table"""


class Page(NamedTuple):
    jobs: list[Record]
    """Each with its `table_edges`, `column_edges` and `influences`."""
    tables: dict[str, Record]
    columns: dict[str, tuple[Record, str]]
    """From a column's id to its table and name."""


def job_pages(driver: neo4j.Driver, database: str) -> Iterator[Page]:
    """No transaction stays open while the caller waits for a slow receiver."""
    after = ""
    while True:
        with reading(driver, database) as read:
            jobs = [row["job"] for row in read(_JOBS, after=after, limit=PAGE_SIZE)]
        if not jobs:
            return
        after = jobs[-1]["id"]
        edges = job_edges(driver, database, [job["id"] for job in jobs])
        jobs = [job | edges[job["id"]] for job in jobs if job["id"] in edges]  # one may have been pruned meanwhile
        with reading(driver, database) as read:
            ids = {table for job in jobs for table in (*inputs_of(job), *job["writes"])}
            tables = {row["table"]["id"]: row["table"] for row in read(_TABLES, ids=list(ids))}
        columns = {column["id"]: (table, column["name"]) for table in tables.values() for column in table["columns"]}
        yield Page(jobs, tables, columns)


def inputs_of(job: Record) -> list[str]:
    """What the SQL names, views included, and the tables behind those views, which the column lineage names."""
    return sorted({*job["reads"], *(edge["source"] for edge in job["table_edges"])})
