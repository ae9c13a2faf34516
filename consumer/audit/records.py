"""What is found inside a message, before it is judged."""

from dataclasses import dataclass

from lineage_core.model.problems import Code, Problem


@dataclass(slots=True)
class AuditRecord:
    fields: dict[str, object]
    """By name, in lower case and without underscores."""
    format: str
    """Its layers from the outside in, such as `filebeat/file/text`."""
    written_at: object = None
    """The time in its prefix, else in its envelope, as it stands there."""
    cut: bool = False
    """The SQL lost its end."""
    is_partial: bool = False
    """Other fields may be lost too."""


@dataclass(slots=True)
class Other:
    """Text that is no audit record. Without a problem it is ordinary logging, which shares the console."""

    problem: Problem | None = None


Found = AuditRecord | Other


def undecodable(message: str) -> Other:
    return Other(Problem(Code.UNDECODABLE, message))


def field_name(key: str) -> str:
    return key.lower().replace("_", "")
