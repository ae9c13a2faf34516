"""Schemas and definitions from StarRocks itself, for the tables that are older than the log."""
