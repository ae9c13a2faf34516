"""The process: logs, metrics, health, shutdown and time."""
