"""What a statement's comments say: the hints that bear on lineage, and dbt's name for the model."""

import re
from collections.abc import Iterator, Sequence

from lineage_core.syntax.relevance import QUOTE_OR_COMMENT

_DBT_NODE = re.compile(r'"node_id"\s*:\s*"([^"]{1,500})"')
_SETTING = re.compile(
    r"""\b(dynamic_overwrite|enable_groupby_use_output_alias)["'`]?\s*=\s*["']?(\w+)""", re.IGNORECASE
)
_USER_VARIABLES = re.compile(r"\bset_user_variable\s*\(", re.IGNORECASE)
_BRACKET = re.compile(rf"{QUOTE_OR_COMMENT.pattern}|[()]", re.DOTALL)


def is_on(value: str) -> bool:
    return value.lower() in ("true", "on", "1")


def dbt_node(comments: Sequence[str]) -> str | None:
    for comment in comments:
        if found := _DBT_NODE.search(comment):
            return found[1]
    return None


def settings(hints: Sequence[str]) -> dict[str, bool]:
    """The last one counts, so an INSERT's hint beats that of its SUBMIT."""
    return {name.lower(): is_on(value) for hint in hints for name, value in _SETTING.findall(hint)}


def user_variables(hints: Sequence[str]) -> Iterator[str]:
    """The assignments of each SET_USER_VARIABLE, such as `@a = 1, @b = 2`."""
    for hint in hints:
        position = 0
        while opening := _USER_VARIABLES.search(hint, position):
            position, depth = len(hint), 1
            for found in _BRACKET.finditer(hint, opening.end()):
                depth += (found[0] == "(") - (found[0] == ")")
                if depth == 0:
                    yield hint[opening.end() : found.start()]
                    position = found.end()
                    break
