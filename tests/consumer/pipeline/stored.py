"""What a run has left in Neo4j, read in a form in which two runs can be compared."""

import json
import tempfile
import uuid
from collections import Counter

from consumer.store import markers
from consumer.store.working_set import WorkingSet
from tests.consumer.pipeline.records import create_topic, send
from tests.consumer.pipeline.running import catch_up, command
from tests.dump import dump

ASIDE = "aside"  # the database of what is ingested and pruned beside the stream
ANNOTATIONS = """
[owners]
"db.*" = "warehouse"
"db.t1" = "sales"

[tags.pii]
columns = ["db.*.a", "lab.*.b"]
tables = ["db.t2"]
"""


def counted_queries(driver):
    """By the readers, and by their links to the column that each of `query`'s reads. The two must agree."""
    cypher = """
        CALL () { MATCH (r:Reader) RETURN sum(r.queries) AS by_readers }
        CALL () { MATCH (:Column {name: 'amount'})-[q:QUERIED_BY]->() RETURN sum(q.queries) AS by_links }
        RETURN by_readers, by_links
    """
    with driver.session(database="neo4j", notifications_min_severity="OFF") as session:
        return tuple(session.execute_read(lambda tx: tx.run(cypher).single().values()))


def wait_for_commit(driver):
    """Neo4j shows a commit's properties before its new nodes can be found by label. Its locks go last."""
    with driver.session(database="neo4j") as session, session.begin_transaction() as tx:
        tx.run("MATCH (o:LineageOffset) SET o.outcomes = o.outcomes").consume()
        tx.rollback()


def graph_of_stream(driver):
    return {part: [row for row in rows if f".{ASIDE}." not in str(row)] for part, rows in dump(driver).items()}


def annotated(environment, driver):
    """Run `annotate`, and return the links that the graph then has to owners and tags."""
    with tempfile.NamedTemporaryFile("w", suffix=".toml", buffering=1) as file:
        file.write(ANNOTATIONS)
        command(environment, "annotate", file.name)
    with driver.session(database="neo4j") as session:
        return sorted(session.run("MATCH (a:LineageAnnotation)-[r]-(b) RETURN a.id, type(r), b.id").values())


def empty(driver):
    with driver.session(database="neo4j") as session:
        session.run("MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 2000 ROWS").consume()


def outcomes(driver):
    """As the graph has counted them, over every topic."""
    with driver.session(database="neo4j", notifications_min_severity="OFF") as session:
        texts = session.execute_read(lambda tx: tx.run("MATCH (o:LineageOffset) RETURN o.outcomes").value())
    return sum((Counter(json.loads(text)) for text in texts), Counter())


def marker_keys(driver, table=None):
    with driver.session() as session, session.begin_transaction() as tx:
        records = WorkingSet(tx)
        found = records.markers_on(f"default_catalog.{table}") if table else markers.markers_starting(tx, "")
        return sorted(marker.key for marker in found)


def undisturbed(environment, driver, log, *, annotates=False):
    """The graph and the outcomes of the log, read once from one partition. Empties the graph before and after."""
    topic = f"undisturbed-{uuid.uuid4().hex[:12]}"
    create_topic(environment["LINEAGE_KAFKA_BROKERS"], topic)
    send(environment["LINEAGE_KAFKA_BROKERS"], topic, [value for _, value in log])
    empty(driver)
    catch_up(environment, f"--kafka-topic={topic}", f"--kafka-group={topic}")
    result = graph_of_stream(driver), outcomes(driver)
    if annotates:
        result[0]["annotations"] = annotated(environment, driver)
    empty(driver)
    return result
