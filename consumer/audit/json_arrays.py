"""Cuts a JSON array of audit rows between two rows, so that one of any size can be read in slices."""

import re

import orjson

# An export may wrap the array, as in {"rows": [...]}.
_OPENING = re.compile(r"\s*+(?P<wrapper>\{[^\[{]{0,1000}+)?\[(?=\s*+\{)")
_BETWEEN_ROWS = re.compile(r'\}\s*+,(?=\s*+\{\s*+"[\w@. ]++"\s*+:)')
# AuditLoader does not escape its SQL, so its rows are no valid JSON and are known by their first and last field.
_BETWEEN_LOADER_ROWS = re.compile(
    r'"\s*+,\s*+"digest"\s*+:\s*+"\w*+"[^{}]{0,2000}+\}\s*+,(?=\s*+\{\s*+"\w*id"\s*+:)', re.IGNORECASE
)
_TRIES = 8


def cut_array(text: str) -> tuple[str, str] | None:
    """The whole rows at the start of an unfinished array, as an array, and the array without them."""
    opening = _OPENING.match(text)
    if opening is None:
        return None
    closing = "]}" if opening["wrapper"] else "]"
    ends = [found.end() for found in _BETWEEN_ROWS.finditer(text)][-_TRIES:]
    end = next((end for end in reversed(ends) if _is_json(text[: end - 1] + closing)), None)
    end = end or max((found.end() for found in _BETWEEN_LOADER_ROWS.finditer(text)), default=None)
    if end is None:
        return None
    return text[: end - 1] + closing, opening[0].replace("\n", " ") + text[end:]


def _is_json(text: str) -> bool:
    try:
        orjson.loads(text.encode(errors="replace"))  # bytes of another encoding are decoded later
    except orjson.JSONDecodeError:
        return False
    return True
