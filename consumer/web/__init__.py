"""`serve`: the explorer and a read-only HTTP API over the query layer."""
