"""What a client's connection carries from one statement to the next."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Connection(NamedTuple):
    """Kept only for a connection that has changed a setting, begun a transaction or made a TEMPORARY table."""

    expires_at: int
    dynamic_overwrite: bool | None = None

    def to_json(self) -> dict[str, Any]:
        """The keys are stored format."""
        return {"expires_at": self.expires_at, "dynamic_overwrite": self.dynamic_overwrite}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Connection":
        """Only `expires_at` is required."""
        return cls(data["expires_at"], data.get("dynamic_overwrite"))
