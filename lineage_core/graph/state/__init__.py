"""The `Store` protocol, and look-ups in it."""
