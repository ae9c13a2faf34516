"""Real Kafka and Neo4j servers on loopback, and a sample audit log to play through them."""
