"""Playing events into the real Neo4j."""

from consumer.settings import Settings
from consumer.store.writer import GraphWriter


def new_writer(driver, settings=None, **arguments):
    writer = GraphWriter(driver, settings or Settings(), **arguments)
    writer.prepare()
    return writer


def write(writer, *events):
    with writer.transaction() as change:
        return change.graph.apply(events)


class Killed(Exception):
    """Raised between or inside transactions, it leaves Neo4j as a killed process would."""


def kill():
    raise Killed


def values(driver, query, **parameters):
    return [record[0] for record in driver.execute_query(query, parameters, database_="neo4j").records]


def size(driver):
    """Bookkeeping included."""
    return values(driver, "RETURN [COUNT { () }, COUNT { ()-->() }]")[0]
