"""What writes the graph: `run`, `ingest` and `retry`."""
