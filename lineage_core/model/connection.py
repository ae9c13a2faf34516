"""What a client's connection carries from one statement to the next."""

from typing import NamedTuple


class Connection(NamedTuple):
    """Kept only for a connection that has set `dynamic_overwrite` or made a TEMPORARY table."""

    expires_at: int
    dynamic_overwrite: bool | None = None
