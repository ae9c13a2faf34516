"""A large graph made directly in Cypher, for the benchmarks that only read. The writer would take twenty minutes."""

import neo4j

from consumer.store import codec
from lineage_core.model.lineage import ColumnSpec
from lineage_core.model.names import table_name
from lineage_core.model.options import DAY
from lineage_core.model.records import Table

CHAIN = 20
"""Tables come in chains of this length, each copied from the one before by a daily job."""
COLUMNS = 10
NOW = 20_500 * DAY
_CHAINS_PER_TRANSACTION = 25

# In every tenth chain nothing is queried, and in every hundredth a job has been failing for a week.
_CHAINS = """
    UNWIND $chains AS chain
    CALL (chain) {
        UNWIND range(0, $length - 1) AS place
        WITH chain, place, 'chain' + chain AS database, 't' + place AS name
        WITH *, 'default_catalog.' + database + '.' + name AS id,
             datetime({epochMillis: $now}) - duration({days: CASE chain % 100 WHEN 1 THEN 7 ELSE 0 END}) AS written
        CREATE (:LineageTable {id: id, runs: $runs, facts: replace(replace($facts, '<d>', database), '<t>', name)}),
               (t:Table {id: id, catalog: 'default_catalog', database: database, name: name, kind: 'table',
                         written_at: written}),
               (j:Job {id: id, kind: 'insert', sql: 'INSERT INTO ' + name, runs: 90, failures: 0, problems: [],
                       problem_details: [], first_seen: written - duration('P90D'), last_seen: written,
                       usual_interval_seconds: 86400})-[:WRITES]->(t),
               (:LineageJob {id: id, target: id})
        FOREACH (_ IN CASE WHEN chain % 100 = 1 AND place = 1 THEN [1] ELSE [] END |
            SET j.failing = true, j.last_error = 'TIMEOUT', j.last_failed_at = datetime({epochMillis: $now}))
        WITH t, j, place
        CALL (t) {
            UNWIND range(1, $columns) AS position
            CREATE (t)-[:HAS_COLUMN]->(c:Column {id: t.id + '.c' + position, name: 'c' + position, position: position})
            RETURN collect(c) AS columns
        }
        RETURN collect({table: t, job: j, columns: columns}) AS steps
    }
    CALL (steps) {
        UNWIND range(1, size(steps) - 1) AS place
        WITH steps[place - 1] AS before, steps[place] AS after
        WITH *, before.table AS source, after.table AS target, after.job AS job
        CREATE (source)-[:FEEDS {direct: true, via: [], jobs: [job.id]}]->(target), (source)-[:READ_BY]->(job)
        WITH * UNWIND range(0, $columns - 1) AS position
        WITH job, before.columns[position] AS a, after.columns[position] AS b
        CREATE (a)-[:FEEDS {kind: 'identity', jobs: [job.id]}]->(b), (a)-[:USED_BY]->(job)
    }
    WITH chain, steps[-1] AS last WHERE chain % 10 <> 0
    CREATE (reader:Reader {id: 'reader' + chain, user: 'bi'})
    WITH * UNWIND [last.table] + last.columns[1..] AS node
    CREATE (node)-[:QUERIED_BY {queries: 1, last_seen: datetime({epochMillis: $now})}]->(reader)"""


def add_tables(driver: neo4j.Driver, first: int, last: int, columns: int = COLUMNS) -> None:
    """Both are multiples of CHAIN. Each table has its stored record; a job's record holds only its target."""
    name = table_name("default_catalog", "<d>", "<t>")
    table = Table(name.id, name, "table", schema=tuple(ColumnSpec(f"c{n}") for n in range(1, columns + 1)))
    fixed = {"facts": codec.table_facts(table), "runs": codec.table_runs(table), "length": CHAIN, "columns": columns}
    chains = range(first // CHAIN, last // CHAIN)
    for start in range(0, len(chains), _CHAINS_PER_TRANSACTION):
        driver.execute_query(_CHAINS, fixed, chains=list(chains[start : start + _CHAINS_PER_TRANSACTION]), now=NOW)
