"""New lineage written to Neo4j, against a bare batched UNWIND/MERGE of the same nodes and edges.

Ours runs from SQL text to the commit, bookkeeping included. The peer is handed the rows that ours stored.
"""

import time
from collections import defaultdict
from statistics import median
from typing import Any

import neo4j

from benchmarks import warehouse
from benchmarks.results import Result

_BATCH = 500
_LABELS = ("Table", "Column", "Job")
_OWN = """
UNWIND $tables AS id MATCH (t:Table {id: id})
UNWIND [t] + [(t)-[:HAS_COLUMN]->(c) | c] + [(j)-[:WRITES]->(t) | j] AS n
"""
_NODES = _OWN + "RETURN labels(n)[0], properties(n)"
_EDGES = _OWN + "MATCH (a)-[r]->(n) RETURN labels(a)[0], type(r), labels(n)[0], [a.id, n.id, properties(r)]"


def run(quick: bool) -> list[Result]:
    rounds = []
    with warehouse.server() as settings, warehouse.writer(settings) as (writer, driver):
        for label in _LABELS:
            driver.execute_query(f"CREATE CONSTRAINT FOR (n:Bare{label}) REQUIRE n.id IS UNIQUE")
        for first in range(0, _BATCH * (2 if quick else 12), _BATCH):
            tables = range(first, first + _BATCH)
            events = [warehouse.creation(table) for table in tables]
            started = time.perf_counter()
            warehouse.write(writer, events, _BATCH)
            ours = time.perf_counter() - started
            statements = _bare_statements(driver, [f"default_catalog.{warehouse.name(table)}" for table in tables])
            started = time.perf_counter()
            _write_bare(driver, statements)
            count = sum(map(len, statements.values()))
            rounds.append((count / ours, count / (time.perf_counter() - started)))
    settled = rounds[len(rounds) // 3 :]  # Java compiles as it goes
    ours, peer = median(rate for rate, _ in settled), median(rate for _, rate in settled)
    unit = "nodes and edges/s"
    return [Result("New lineage written to Neo4j", ours, peer, unit, ours / peer, "at least 0.5", ours >= peer / 2)]


def _bare_statements(driver: neo4j.Driver, tables: list[str]) -> dict[str, list[Any]]:
    statements: defaultdict[str, list[Any]] = defaultdict(list)
    for label, properties in driver.execute_query(_NODES, tables=tables).records:
        statements[f"MERGE (n:Bare{label} {{id: row.id}}) SET n += row"].append(properties)
    for source, type_, target, row in driver.execute_query(_EDGES, tables=tables).records:
        ends = f"MATCH (a:Bare{source} {{id: row[0]}}) MATCH (b:Bare{target} {{id: row[1]}})"
        statements[f"{ends} MERGE (a)-[r:{type_}]->(b) SET r += row[2]"].append(row)
    return statements


def _write_bare(driver: neo4j.Driver, statements: dict[str, list[Any]]) -> None:
    with driver.session() as session, session.begin_transaction() as tx:
        for statement, rows in statements.items():
            tx.run(f"UNWIND $rows AS row {statement}", rows=rows).consume()
        tx.commit()
