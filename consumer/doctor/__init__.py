"""Checks of the servers and the topic. They change nothing, and each fault comes with its fix."""
