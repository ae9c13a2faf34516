"""A short cut for the usual message: one whole text record of `fe.audit.log`, bare or in one shipper's JSON.

It finds what `envelopes.unwrap_message` would, in a fraction of the time, or else nothing.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from consumer.audit.envelopes import layer_of
from consumer.audit.framing import starts_record
from consumer.audit.records import AuditRecord, field_name
from consumer.audit.text_body import read_text_body

_PREFIX = re.compile(
    r"(\d\d\d\d-\d\d-\d\d \d\d:\d\d:\d\d[.,]\d\d\d(?:Z|[+-]\d\d:\d\d|)) \[query\] (?=\|Timestamp=)", re.ASCII
).match
_MAX_MEMBERS = 100
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class UsualForm:
    """Expects each envelope to have the members of the one before, which spares building those that are not read."""

    def __init__(self) -> None:
        self._open, self._layers = _opener(frozenset({"message"}))

    def record(self, text: str) -> AuditRecord | None:
        layers = "file/text"
        if text.startswith('{"'):
            try:
                text = self._open(text).content
            except (ValueError, RecursionError):
                text = self._opened_anew(text)
            layers = self._layers
        prefix = _PREFIX(text)
        if prefix is None or "\r" in text or "\0" in text or "\ufeff" in text:
            return None
        if "\n" in text and not _is_one_record(text):
            return None
        fields, is_cut, rest = read_text_body(text, prefix.end())
        if is_cut or rest or fields.time is None or fields.is_doris:
            return None
        return AuditRecord(fields, layers, prefix[1])

    def _opened_anew(self, text: str) -> str:
        """Return the text inside an envelope. It is empty if the envelope is of no usual kind."""
        try:
            self._open, self._layers = _opener(frozenset(_members(text)))
            return str(self._open(text).content)
        except (ValueError, RecursionError):
            return ""


@lru_cache(maxsize=32)
def _opener(keys: frozenset[str]) -> tuple[Callable[[str], Any], str]:
    """Make a decoder for envelopes with just these members, and name their format. Raises ValueError if unusual.

    Their order does not count, since a shipper may write them in another one each time.
    """
    names = [field_name(key) for key in keys]
    content = "message" if "message" in names else "log"
    if names.count(content) != 1 or "stmt" in names or content not in keys or len(keys) > _MAX_MEMBERS:
        raise ValueError
    written = {"content" if key == content else f"other{place}": key for place, key in enumerate(keys)}
    members = [(name, str if name == "content" else msgspec.Raw) for name in written]
    envelope = msgspec.defstruct("Envelope", members, rename=written, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(envelope).decode, f"{layer_of(names)}/file/text"


def _is_one_record(text: str) -> bool:
    """Return whether the line breaks are all in the SQL, and none of the lines after them starts a record."""
    first = text.find("\n")
    if not 0 < text.find("|Stmt=") < first or text.rfind("\n") > text.rfind("|Digest="):
        return False
    return not any(map(starts_record, text[first + 1 :].split("\n")))
