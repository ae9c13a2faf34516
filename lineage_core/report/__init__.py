"""The graph as plain data."""
