"""From the bytes of audit records, in whatever format they arrive, to events for the graph."""
