"""Data and ids, with no rules."""
