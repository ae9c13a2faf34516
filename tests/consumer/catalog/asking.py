"""The stored graph, in short names."""

from tests.consumer.store.writing import values


def column_edges(driver):
    query = """
    MATCH (s:Table)-[:HAS_COLUMN]->(a)-[:FEEDS]->(b)<-[:HAS_COLUMN]-(t:Table)
    RETURN s.name + '.' + a.name + ' -> ' + t.name + '.' + b.name
    """
    return set(values(driver, query))


def columns_of(driver, table):
    return values(
        driver, "MATCH (:Table {name: $name})-[:HAS_COLUMN]->(c) RETURN c.name ORDER BY c.position", name=table
    )


def problems(driver):
    return values(
        driver, "MATCH (job:Job) WHERE job.retired_at IS NULL UNWIND job.problems AS code RETURN DISTINCT code"
    )
