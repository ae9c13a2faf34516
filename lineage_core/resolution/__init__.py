"""One statement, and the schemas known when it ran, to its lineage."""
