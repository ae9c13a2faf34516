"""The task and the owner that a scheduler's comment gives, as in `/* dag_id=sales, task_id=load, owner=ann */`."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

_MAX_COMMENT_CHARACTERS = 4000
_MAX_NAME_CHARACTERS = 250
_KEYS = {"dag_id": "dag", "dag": "dag", "task_id": "task", "task": "task", "owner": "owner"}

# Commented-out SQL can hold the same words, with a customer's values, so the whole comment must be JSON or pairs.
_PAIR = r"""([\w.-]++)(?:=|\s*+:\s*+)(?:"([^"]*+)"|'([^']*+)'|([^\s,;|'"]*+))[\s,;|]*+"""
_PAIRS = re.compile(rf"(?:(?i:airflow|dolphinscheduler|superset):?\s++)?((?:{_PAIR})++)")
_JSON_PAIR = re.compile(r'"(\w++)"\s*+:\s*+(?:"([^"]*+)"|\[([^\][{}]*+)\])')
# Airflow joins several owners with commas. The last word before a `=` or `:` is the next key.
_OWNERS = re.compile(r"(\bowner(?:=|: *+))([\w.@-]++(?:, *+[\w.@-]++(?!\s*+[=:]))++)", re.IGNORECASE)


class Scheduled(NamedTuple):
    name: str | None = None
    """The DAG and the task, joined by a dot."""
    owner: str | None = None


def scheduled(comments: Iterable[str]) -> Scheduled:
    found: dict[str, str] = {}
    for comment in comments:
        if "dag" in (lower := comment.lower()) or "task" in lower or "owner" in lower:
            found |= _values(comment[:_MAX_COMMENT_CHARACTERS])
    if not found:
        return _NOTHING
    return Scheduled(".".join(found[key] for key in ("dag", "task") if key in found) or None, found.get("owner"))


_NOTHING = Scheduled()


@lru_cache(maxsize=1024)
def _values(comment: str) -> Mapping[str, str]:
    body = comment[2:].removesuffix("*/").strip()
    if body.startswith("{"):
        found = _JSON_PAIR.findall(body)
        pairs = [(key, text or ", ".join(re.findall('"([^"]*)"', listed))) for key, text, listed in found]
    elif whole := _PAIRS.fullmatch(_OWNERS.sub(r"\1'\2'", body)):
        pairs = [(key, unquote("".join(values))) for key, *values in re.findall(_PAIR, whole[1])]
    else:
        pairs = []
    return {
        _KEYS[key.lower()]: value.strip()[:_MAX_NAME_CHARACTERS]
        for key, value in pairs
        if key.lower() in _KEYS and value.strip() and value.isprintable()
    }
