"""Counting queries from Kafka, in a process beside the lineage writer."""
