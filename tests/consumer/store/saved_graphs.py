"""Whole graphs as files, bookkeeping included. A release that brings a new format version saves its own with

    python -m tests.consumer.store.saved_graphs

and never changes those of earlier versions, or the two logs that they were made from.
"""

import json
from datetime import datetime
from pathlib import Path

from consumer.kafka.cluster import Topic
from consumer.settings import Settings
from consumer.store import offsets
from consumer.store.connection import connect
from consumer.store.schema import FORMAT_VERSION
from tests.consumer.store.writing import new_writer, write
from tests.lineage_core.graph.describing import event
from tests.servers.sources import shared_neo4j

FOLDER = Path(__file__).with_name("formats")
TOPIC = Topic(cluster="cluster", id="topic", name="audit", partitions=1)
LOG = [
    event(sql, minute / 1440, key=f"q{minute}", query_id=f"q{minute}", user="etl", connection="one")
    for minute, sql in enumerate(
        [
            "CREATE TABLE s (id INT, a INT, old INT, twice INT AS a * 2) PRIMARY KEY (id)",
            "CREATE ROUTINE LOAD feed ON s COLUMNS (id, raw, old, a = raw + 1) FROM KAFKA ('kafka_topic' = 'k')",
            "CREATE VIEW v AS SELECT id, sum(a) AS total FROM s WHERE old > 0 GROUP BY id",
            '/* {"node_id": "model.blue"} */ CREATE TABLE blue AS SELECT id, total FROM v',
            "CREATE TABLE green AS SELECT id, old AS total FROM s",
            "ALTER TABLE blue SWAP WITH green",
            "ALTER TABLE s RENAME COLUMN old TO new",
            "CREATE TABLE gone AS SELECT id FROM blue; DROP TABLE gone; DROP TABLE IF EXISTS never",
            "CREATE VIEW over_unknown AS SELECT * FROM ancient; INSERT INTO guessed SELECT p FROM over_unknown",
            "CREATE TEMPORARY TABLE pad AS SELECT a FROM s; CREATE TABLE m__dbt_tmp AS SELECT id FROM s",
            "SET dynamic_overwrite = true; CREATE TABLE daily (x INT, y INT)",
            "INSERT OVERWRITE daily PARTITION (p1) (x) SELECT id FROM s WHERE a IN (1, 2) AND new = 'x'",
        ]
    )
]


HISTORY = [
    event(sql, hour / 24, key=f"h{hour}", query_id=f"h{hour}", user="etl", connection="one")
    for hour, sql in enumerate((FOLDER / "history.sql").read_text().splitlines())
]
LOGS = {"version": LOG, "history": HISTORY}


def restore(driver, name):
    graph = json.loads((FOLDER / f"{name}.json").read_text(), object_hook=_typed)
    with driver.session(database="neo4j") as session, session.begin_transaction() as tx:
        create = "UNWIND $nodes AS row CALL (row) { CREATE (n:$(row[0])) SET n = row[1] RETURN n } RETURN elementId(n)"
        ids = tx.run(create, nodes=graph["nodes"]).value()
        link = (
            "UNWIND $links AS row MATCH (a) WHERE elementId(a) = row[0] MATCH (b) WHERE elementId(b) = row[2] "
            "CREATE (a)-[r:$(row[1])]->(b) SET r = row[3]"
        )
        tx.run(link, links=[[ids[a], type_, ids[b], properties] for a, type_, b, properties in graph["relationships"]])
        tx.commit()


def empty(driver):
    driver.execute_query("MATCH (n) DETACH DELETE n")


def _save(driver, path):
    nodes = driver.execute_query("MATCH (n) RETURN elementId(n), labels(n)[0] AS l, properties(n) ORDER BY l, n.id")
    places = {record[0]: place for place, record in enumerate(nodes.records)}
    links = driver.execute_query("MATCH (a)-[r]->(b) RETURN elementId(a), type(r), elementId(b), properties(r)")
    relationships = sorted([places[a], type_, places[b], properties] for a, type_, b, properties in links.records)
    parts = [
        f'"{name}": [\n' + ",\n".join(json.dumps(row, default=_plain, sort_keys=True) for row in rows) + "\n]"
        for name, rows in (("nodes", [record[1:] for record in nodes.records]), ("relationships", relationships))
    ]
    path.write_text("{" + ",\n".join(parts) + "}\n")


def _plain(value):
    return {"$bytes": value.hex()} if isinstance(value, bytes | bytearray) else {"$time": value.to_native().isoformat()}


def _typed(value):
    if "$bytes" in value:
        return bytes.fromhex(value["$bytes"])
    return datetime.fromisoformat(value["$time"]) if "$time" in value else value


if __name__ == "__main__":
    with shared_neo4j() as server, connect(Settings(neo4j_uri=server.uri, neo4j_password=server.password)) as driver:
        for name, log in LOGS.items():
            empty(driver)
            writer = new_writer(driver)
            write(writer, *log)
            with writer.transaction() as change:
                checkpoint = offsets.Checkpoint(len(log), (log[-1].time, log[-1].time), {"applied": len(log)}, "stamp")
                change.defer(*offsets.update(TOPIC, {0: checkpoint}))
            _save(driver, FOLDER / f"{name}-{FORMAT_VERSION}.json")
