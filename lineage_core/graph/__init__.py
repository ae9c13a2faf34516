"""What a statement at a given time does to tables, jobs and edges."""
