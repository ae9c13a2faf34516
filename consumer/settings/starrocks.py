"""The optional connection to StarRocks, for tables that are older than the log."""

from pathlib import Path

from pydantic import Field, NonNegativeFloat, PositiveFloat, SecretStr

from consumer.settings.fields import Address, CommaList, Group


class StarRocksSettings(Group):
    starrocks_host: Address | None = None
    """A frontend to read schemas from. Without it, they come from the log alone."""
    starrocks_port: int = Field(9030, ge=1, le=65535)
    """Its MySQL-protocol port."""
    starrocks_user: str = "lineage"
    """A StarRocks user that may see the tables."""
    starrocks_password: SecretStr | None = None
    """Its password."""
    starrocks_password_file: Path | None = None
    """A file that holds the password instead."""
    starrocks_tls: bool = False
    """Require TLS, and check the frontend's certificate and name."""
    starrocks_ca_file: Path | None = None
    """Certificates to trust in place of the system's. Turns TLS on."""
    starrocks_catalogs: CommaList = ()
    """Patterns of external catalogs to read as well; `*` for all."""
    starrocks_timeout_seconds: PositiveFloat = 30
    """How long to wait for StarRocks to connect or to answer."""
    starrocks_sync_seconds: PositiveFloat = 3600
    """How often `run` reads the whole catalog."""
    starrocks_loads_seconds: NonNegativeFloat = 60
    """How often `run` reads the Stream Loads that have finished. With 0, neither it nor `sync` reads them."""
