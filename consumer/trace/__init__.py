"""Follow one table, view or column through the graph in Neo4j."""
