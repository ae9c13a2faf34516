"""The demo's servers, with what only tests need: TLS, SASL and restarts."""

from consumer.demo.servers import Certificate, KafkaServer, Neo4jServer

__all__ = ["Certificate", "KafkaServer", "Neo4jServer"]
