"""SQL text in, lineage out."""
