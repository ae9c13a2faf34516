"""Building a job's lineage, retiring jobs, and keeping edges in step with them."""
