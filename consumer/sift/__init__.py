"""Stateless replicas that copy the few records that matter to a second topic, partition for partition."""
