"""Current jobs as OpenLineage events."""
