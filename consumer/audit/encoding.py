"""Bytes to text, when nothing names the encoding."""

from charset_normalizer import from_bytes

REPLACEMENT = "\ufffd"

_NARROW = ["utf_8", "gb18030"]  # GB 18030 includes GBK
_WIDE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def encoding_of(data: bytes) -> str:
    """UTF-8 when none fits. SQL always holds ASCII characters, so UTF-16 and UTF-32 always hold zeros."""
    best = from_bytes(data, cp_isolation=_WIDE if 0 in data else _NARROW, preemptive_behaviour=False).best()
    return best.encoding if best else "utf_8"


def to_text(data: bytes) -> str:
    """Bytes that cannot be decoded become REPLACEMENT."""
    text = data.decode(errors="replace")
    is_utf_8 = REPLACEMENT not in text and "\0" not in text  # asking the library would cost more than the whole record
    return text if is_utf_8 else data.decode(encoding_of(data), errors="replace")


def wide_encoding(start: bytes) -> str | None:
    """Return a stream's encoding if it is UTF-16 or UTF-32, which must be decoded before it is cut into lines."""
    found = encoding_of(start) if 0 in start else ""
    return found if found.startswith(("utf_16", "utf_32")) else None
