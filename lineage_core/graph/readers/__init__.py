"""Counting who queries each table and column."""
