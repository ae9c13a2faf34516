"""Talking to Kafka. Nothing here knows what an audit record is."""
