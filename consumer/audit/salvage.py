"""What can be made out of text that is in no known format, so that answers about its tables can warn."""

import re

from consumer.audit.decoder import event_of
from consumer.audit.records import AuditRecord, Fields
from lineage_core.model.events import Event

_VALUE = r"""(?:=|\\*+" ?: ?\\*+")"""
_SQL = re.compile(rf"\bstmt{_VALUE}(.*?)(?:\|digest=|\Z)", re.IGNORECASE | re.DOTALL)
_PLACE = re.compile(rf"\b(catalog|db){_VALUE}(?:default_cluster:)?([\w-]++)", re.IGNORECASE)
_ESCAPED_SPACE = re.compile(r"\\++[nrt]")


def salvaged(text: str, time: int) -> Event:
    """Return the SQL that the text seems to hold, with its catalog and database. It must not be applied."""
    place = {name.lower(): value for name, value in reversed(_PLACE.findall(text))}
    sql = _ESCAPED_SPACE.sub("\n", "\n;".join(_SQL.findall(text)) or text)
    event = event_of(AuditRecord(Fields.of(place), format=""), sql, time)
    event.key = ""  # its time is a guess, so only its text tells a copy
    return event
