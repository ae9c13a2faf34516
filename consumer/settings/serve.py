"""Where the explorer and the HTTP API listen, and who may use them."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr

from consumer.settings.fields import CommaList, Group


class ServeSettings(Group):
    serve_address: str = "127.0.0.1"
    """The address that `serve` listens on. Any but loopback needs a token or a proxy."""
    serve_port: int = Field(8464, ge=0, le=65535)
    """Its port; 0 takes any free one."""
    serve_token: SecretStr | None = None
    """The token that clients must send, as `Authorization: Bearer TOKEN`."""
    serve_token_file: Path | None = None
    """A file that holds the token instead."""
    serve_proxy_hosts: CommaList = ()
    """Says that a proxy decides who may enter, so that no token is needed: the host names that it sends."""
    serve_query_seconds: PositiveFloat = 30
    """The time after which a request is given up."""
    serve_impact_workers: PositiveInt = 2
    """How many `impact` requests run at once, each in a process of its own. More are refused."""
