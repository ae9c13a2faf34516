"""Where the graph is kept."""

from pathlib import Path

from pydantic import PositiveFloat, SecretStr

from consumer.settings.fields import Group


class Neo4jSettings(Group):
    neo4j_uri: str = "bolt://localhost:7687"
    """Neo4j's address. Use `bolt+s://` or `neo4j+s://` for TLS."""
    neo4j_user: str = "neo4j"
    """The Neo4j user."""
    neo4j_password: SecretStr | None = None
    """Its password."""
    neo4j_password_file: Path | None = None
    """A file that holds the password instead."""
    neo4j_database: str = "neo4j"
    """The database that holds the graph."""
    neo4j_ca_file: Path | None = None
    """Certificates to trust for TLS, in place of the system's."""
    neo4j_transaction_seconds: PositiveFloat = 60
    """When Neo4j ends a write, and so how long a frozen writer can hold the lock."""
