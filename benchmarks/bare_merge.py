"""The peer for writing new lineage: a bare batched UNWIND/MERGE of the nodes and edges that we have stored."""

import time
from collections import defaultdict
from typing import Any

import neo4j

_LABELS = ("Table", "Column", "Job")
_OWN = """
UNWIND $tables AS id MATCH (t:Table {id: id})
UNWIND [t] + [(t)-[:HAS_COLUMN]->(c) | c] + [(j)-[:WRITES]->(t) | j] AS n
"""
_NODES = _OWN + "RETURN labels(n)[0], properties(n)"
_EDGES = _OWN + "MATCH (a)-[r]->(n) RETURN labels(a)[0], type(r), labels(n)[0], [a.id, n.id, properties(r)]"


def seconds(driver: neo4j.Driver, tables: list[str]) -> float:
    """Copy the tables, with their columns, jobs and incoming edges, under other labels. Only the writing is timed."""
    for label in _LABELS:
        driver.execute_query(f"CREATE CONSTRAINT IF NOT EXISTS FOR (n:Bare{label}) REQUIRE n.id IS UNIQUE")
    statements, started = _statements(driver, tables), time.perf_counter()
    with driver.session() as session, session.begin_transaction() as tx:
        for statement, rows in statements.items():
            tx.run(f"UNWIND $rows AS row {statement}", rows=rows).consume()
        tx.commit()
    return time.perf_counter() - started


def _statements(driver: neo4j.Driver, tables: list[str]) -> dict[str, list[Any]]:
    statements: defaultdict[str, list[Any]] = defaultdict(list)
    for label, properties in driver.execute_query(_NODES, tables=tables).records:
        statements[f"MERGE (n:Bare{label} {{id: row.id}}) SET n += row"].append(properties)
    for source, type_, target, row in driver.execute_query(_EDGES, tables=tables).records:
        ends = f"MATCH (a:Bare{source} {{id: row[0]}}) MATCH (b:Bare{target} {{id: row[1]}})"
        statements[f"{ends} MERGE (a)-[r:{type_}]->(b) SET r += row[2]"].append(row)
    return statements
