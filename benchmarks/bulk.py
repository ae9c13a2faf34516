"""A large graph made directly in Cypher, for the benchmarks that only read. The writer would take twenty minutes."""

import json
import subprocess
import sys

import neo4j

from benchmarks.programs import Program
from consumer.store import codec, schema, sketches
from lineage_core.analysis import Analysis
from lineage_core.model.events import Event
from lineage_core.model.options import DAY, Options
from lineage_core.model.runs import Cost

CHAIN = 20
"""Tables come in chains of this length, each copied from the one before by a daily job."""
COLUMNS = 10
NOW = 20_500 * DAY
_CHAINS_PER_TRANSACTION = 25
_COST = Cost(777_777_777, 1000, 1000)
"""Each chain's jobs get a processor time of their own in place of this one, and a few take most of it."""

# In every tenth chain nothing is queried, and in every hundredth a job has been failing for a week.
_CHAINS = """
    UNWIND $chains AS chain
    CALL (chain) {
        UNWIND range(0, $length - 1) AS place
        WITH chain, place, 'chain' + chain AS database, 'orders_' + chain + '_' AS stem, 10 ^ 9 / (chain + 1) AS cpu
        WITH *, stem + place AS name
        WITH *, 'default_catalog.' + database + '.' + name AS id,
             datetime({epochMillis: $now}) - duration({days: CASE chain % 100 WHEN 1 THEN 7 ELSE 0 END}) AS written
        WITH *, $records[CASE WHEN chain % 100 <> 1 THEN 0 WHEN place <> 1 THEN 1 ELSE 2 END][sign(place)] AS record
        WITH *, [text IN record[..3] + $table_record | replace(replace(replace(replace(text,
                    'the_job', id), 'the_database', database), 'the_target', name), 'the_source', stem + (place - 1))
                ] + [text IN record[3..] | replace(text, $cpu, toString(toInteger(cpu)))] AS record
        CREATE (:LineageTable {id: id, facts: record[3], runs: record[4]}),
               (t:Table {id: id, catalog: 'default_catalog', database: database, name: name, kind: 'table',
                         written_at: written, comment: '每天的订单汇总 kept for ' + database}),
               (j:Job {id: id, kind: 'insert', sql: 'INSERT INTO ' + name, runs: 90, failures: 0, problems: [],
                       problem_details: [], first_seen: written - duration('P90D'), last_seen: written,
                       usual_interval_seconds: 86400, cpu_seconds: 90 * cpu / 10 ^ 6, seconds: 90.0})-[:WRITES]->(t),
               (:LineageJob {id: id, target: id, live_target: id, facts: record[0], sketch: record[1],
                             needs: record[2], runs: record[5], days: record[6]})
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
_WATCHED = """CREATE (:LineageState {id: 'state', format_version: 2, newest_time: $now}),
    (:LineageQueries {id: 'queries', watched: [$start, $now]})"""
_TABLE_RECORD_OF_FORMAT_2 = f"""
import json
from consumer.store import codec
from lineage_core import analyze
columns = ", ".join(f"c{{number + 1}} DOUBLE" for number in range({COLUMNS}))
[table] = analyze(f"CREATE TABLE the_target ({{columns}})", "the_database").store.tables.values()
print(json.dumps([codec.table_facts(table), codec.table_runs(table)]))"""
_TO_THIS_FORMAT = """
    MATCH (t:Table) CALL (t) {
        MATCH (record:LineageTable {id: t.id})
        WITH record, toInteger(split(t.name, '_')[2]) AS place, 'orders_' + split(t.name, '_')[1] + '_' AS stem
        WITH record, [text IN $records[sign(place)] | replace(replace(replace(text,
            'the_database', t.database), 'the_target', t.name), 'the_source', stem + (place - 1))] AS texts
        SET record.facts = texts[0], record.runs = texts[1], record.sketch = texts[2], record.since = 0
    } IN TRANSACTIONS OF 5000 ROWS"""


def build(driver: neo4j.Driver, tables: int, release: Program) -> None:
    """Fill an empty database in format 2, with the tables' records as the release writes them.

    `tables` is a multiple of CHAIN. The jobs' records are in today's format, since the release reads none of them.
    """
    written = subprocess.check_output([sys.executable, "-c", _TABLE_RECORD_OF_FORMAT_2], cwd=release.folder)
    records = [
        [_records(has_source=has_source, silent_days=days, fails=fails)[1] for has_source in (False, True)]
        for days, fails in ((0, False), (7, False), (7, True))
    ]
    fixed = {"records": records, "table_record": json.loads(written), "cpu": str(_COST.cpu_microseconds)}
    chains = range(tables // CHAIN)
    for start in range(0, len(chains), _CHAINS_PER_TRANSACTION):
        some = list(chains[start : start + _CHAINS_PER_TRANSACTION])
        driver.execute_query(_CHAINS, fixed, chains=some, length=CHAIN, columns=COLUMNS, now=NOW)
    driver.execute_query(_WATCHED, now=NOW, start=NOW - 90 * DAY)
    with driver.session() as session:
        schema.create_schema(session)  # an index is filled far faster at once than row by row


def to_this_format(driver: neo4j.Driver) -> None:
    """Do what an upgrade would, without resolving each job again."""
    records = [_records(has_source=has_source)[0] for has_source in (False, True)]
    versions = {"format_version": schema.FORMAT_VERSION, "resolver_version": schema.RESOLVER_VERSION}
    with driver.session() as session:
        session.run(_TO_THIS_FORMAT, records=records).consume()
        session.run("MATCH (state:LineageState) SET state += $versions", versions=versions).consume()


def _records(*, has_source: bool, silent_days: int = 0, fails: bool = False) -> list[list[str | None]]:
    """Return the stored texts of a table and of the job that has filled it for 90 days, with names to replace."""
    names = [f"c{number}" for number in range(1, COLUMNS + 1)]
    schema = ", ".join(f"{name} DOUBLE" for name in names)
    rows = f"SELECT {', '.join(names)} FROM the_source" if has_source else f"VALUES ({', '.join('0' * COLUMNS)})"
    job = f"INSERT INTO the_target {rows}"
    log = [(200, f"CREATE TABLE the_source ({schema}); CREATE TABLE the_target ({schema})", False)]
    log += [(silent_days + day, job, False) for day in reversed(range(90))] + [(0, job, True)] * fails
    analysis = Analysis(Options())
    analysis.apply(
        [
            Event(sql=sql, time=NOW - days * DAY, key=str(days), database="the_database", failed=failed, cost=_COST)
            for days, sql, failed in log
        ]
    )
    table = analysis.store.tables["default_catalog.the_database.the_target"]
    [writer] = analysis.store.incoming(table.key).current_jobs()
    sketch = sketches.job_sketch(writer._replace(id="the_job"), table.key)
    return [
        [codec.table_facts(table), codec.table_runs(table), sketches.table_sketch(table)],
        [codec.job_facts(writer), *sketch, codec.job_runs(writer), writer.stats.earlier_days],
    ]
