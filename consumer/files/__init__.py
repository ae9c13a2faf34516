"""SQL scripts and audit logs on disk, as `analyze` and `ingest` read them."""
