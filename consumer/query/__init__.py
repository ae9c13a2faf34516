"""Every read of the graph for a user. It returns rows, never rendered text."""
