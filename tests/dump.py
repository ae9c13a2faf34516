"""The whole public graph as lists, so that two graphs can be compared."""

_NODES = "MATCH (n:Table|Column|Job) RETURN labels(n)[0], n.id, properties(n)"
_RELATIONSHIPS = "MATCH (a:Table|Column|Job)-[r]->(b:Table|Column|Job) RETURN type(r), a.id, b.id, properties(r)"


def dump(driver, database="neo4j"):
    """Every table, column and job, and the relationships among them, history included, in a fixed order."""
    with driver.session(database=database) as session:
        nodes, relationships = session.execute_read(lambda tx: [tx.run(q).values() for q in (_NODES, _RELATIONSHIPS)])
    return {
        "nodes": sorted(nodes, key=lambda row: row[:-1]),
        "relationships": sorted(relationships, key=lambda row: row[:-1]),
    }
