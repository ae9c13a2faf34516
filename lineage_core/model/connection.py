"""What a client's connection carries from one statement to the next. The field names are stored format."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, get_args

from lineage_core.model.effects import Session, Setting
from lineage_core.model.runs import UNKNOWN_COST, Cost

Settings = Mapping[str, bool | str]


class PendingStatement(NamedTuple):
    """A statement inside a transaction, which waits for the COMMIT."""

    sql: str
    """Without its literals, unless the options keep them."""
    session: Session
    time: int
    logged: bool
    user: str | None
    query_id: str | None
    scanned_nothing: bool
    survives_rollback: bool
    """It assigns user variables, and waits only so that the writes before it see the earlier values."""
    cost: Cost = UNKNOWN_COST

    def to_json(self) -> dict[str, Any]:
        data = self._asdict() | {"session": list(self.session), "cost": list(self.cost)}
        if self.cost == UNKNOWN_COST:
            del data["cost"]
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "PendingStatement":
        return cls(**{**data, "session": Session(*data["session"]), "cost": Cost(*data.get("cost", ()))})


class Connection(NamedTuple):
    """Kept only while a connection has a changed setting, an open transaction or TEMPORARY tables."""

    expires_at: int
    settings: Settings = MappingProxyType({})
    """By StarRocks' own names. Never changed in place."""
    settings_since: int = 0
    """The time of its first SET. An older event, as from an old log, comes from another client on the same port."""
    has_temporary_tables: bool = False
    """User variables count as such."""
    begun_at: int | None = None
    """The time of the BEGIN, while a transaction is open."""
    begun_in: str = ""
    """Where the BEGIN was read, for messages."""
    pending: tuple[PendingStatement, ...] = ()
    changed_at: int = 0
    """When something that bears on its queries last changed, if what it was before has been kept."""

    @property
    def is_empty(self) -> bool:
        return not (self.settings or self.has_temporary_tables or self.changed_at) and self.begun_at is None

    def to_json(self) -> dict[str, Any]:
        return {
            **self.settings,
            "expires_at": self.expires_at,
            "settings_since": self.settings_since,
            "has_temporary_tables": self.has_temporary_tables,
            "begun_at": self.begun_at,
            "begun_in": self.begun_in,
            "pending": [statement.to_json() for statement in self.pending],
            **({"changed_at": self.changed_at} if self.changed_at else {}),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Connection":
        """Format 1 stored only `expires_at` and `dynamic_overwrite`."""
        return cls(
            expires_at=data["expires_at"],
            settings={name: data[name] for name in get_args(Setting) if data.get(name) is not None},
            settings_since=data.get("settings_since", 0),
            has_temporary_tables=data.get("has_temporary_tables", True),
            begun_at=data.get("begun_at"),
            begun_in=data.get("begun_in", ""),
            pending=tuple(map(PendingStatement.from_json, data.get("pending", ()))),
            changed_at=data.get("changed_at", 0),
        )
