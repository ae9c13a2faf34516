"""What is found inside a message, before it is judged."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from lineage_core.model.problems import Code, Problem


class Fields(msgspec.Struct, gc=False):
    """The fields that are read, named in lower case and without underscores. One that is absent or null is None."""

    stmt: str | None = None
    timestamp: str | None = None
    time: str | None = None
    querytime: str | None = None
    state: str | None = None
    errorcode: str | None = None
    errormessage: str | None = None
    user: str | None = None
    authorizeduser: str | None = None
    catalog: str | None = None
    db: str | None = None
    feip: str | None = None
    client: str | None = None
    clientip: str | None = None
    sessionid: str | None = None
    queryid: str | None = None
    id: str | None = None
    stmtid: str | None = None
    preparedstmtid: str | None = None
    querysource: str | None = None
    hitmvs: str | None = None
    cpucostns: str | None = None
    scanrows: str | None = None
    scanbytes: str | None = None
    pendingtimems: str | None = None
    eventtype: str | None = None
    type: str | None = None
    querytype: str | None = None
    module: str | None = None
    bigquerylogcpusecondthreshold: str | None = None
    ctl: str | None = None
    time_ms: str | None = msgspec.field(default=None, name="time(ms)")

    @classmethod
    def of(cls, by_name: Mapping[str, str]) -> "Fields":
        return msgspec.convert(by_name, cls)

    @property
    def is_doris(self) -> bool:
        return self.ctl is not None or self.time_ms is not None


class AuditRecord(msgspec.Struct, gc=False):
    fields: Fields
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


def as_texts(members: Mapping[str, object]) -> dict[str, str]:
    """Return the plain members of a JSON object as the text log would have them, where names are in ASCII."""
    return {
        name: encodable(value) if isinstance(value, str) else str(value)
        for name, value in members.items()
        if name.isascii() and isinstance(value, (str, int, float))
    }


def encodable(text: str) -> str:
    """Replace any half of a surrogate pair, which JSON can hold and nothing downstream could encode."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def field_name(key: str) -> str:
    return key.lower().replace("_", "")
