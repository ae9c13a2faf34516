"""Playing events into the real Neo4j."""

from consumer.settings import Settings
from consumer.store.writer import GraphWriter


def new_writer(driver, **arguments):
    writer = GraphWriter(driver, Settings(), **arguments)
    writer.prepare()
    return writer


def write(writer, *events):
    with writer.transaction() as change:
        return change.graph.apply(events)


def values(driver, query, **parameters):
    return [record[0] for record in driver.execute_query(query, parameters, database_="neo4j").records]


def size(driver):
    """Bookkeeping included."""
    return values(driver, "RETURN [COUNT { () }, COUNT { ()-->() }]")[0]
