"""The definitions that StarRocks' catalog shows, as statements that can be resolved."""

import re

from lineage_core.model.events import Snapshot
from lineage_core.syntax.relevance import QUOTE_OR_COMMENT

_HEAD_TOKEN = re.compile(rf"{QUOTE_OR_COMMENT.pattern}|[()]|(?P<as>\bAS\b)", re.DOTALL | re.IGNORECASE)
# An incremental materialized view lists these among its columns, though its query does not give them.
_HIDDEN_NAME = r"""`?(?:__ROW_ID__|__AGG_STATE(?:\w*+|[^`]*+(?=`)))`?(?:\s++COMMENT\s++"(?:[^"\\]|\\.)*+")?"""
_HIDDEN_COLUMN = re.compile(rf"(?<=\()(?:\s*+{_HIDDEN_NAME}\s*+,)++|,\s*+{_HIDDEN_NAME}(?=\s*+[,)])")


def statements_for(found: Snapshot) -> list[str]:
    """Return the statements that may define the view, the likeliest first.

    A `*` in the original text can have grown since, and then only names can match it to the view's columns.
    """
    text = (found.definition or "").rstrip("; \t\r\n")
    columns = ", ".join(f"`{column.name}`" for column in found.schema)
    if found.kind == "view":
        create, query = f"CREATE VIEW `{found.name}`", text
        by_position = [f"{create} ({columns}) AS {query}" if columns else f"{create} AS {query}"]
    else:
        create, (head, query) = f"CREATE MATERIALIZED VIEW `{found.name}`", _split_at_query(text)
        by_position = list(dict.fromkeys([_HIDDEN_COLUMN.sub("", head) + query, text]))
    by_name = f"{create} AS SELECT {columns} FROM ({query}\n) definition"
    return [*by_position, by_name] if columns and query else by_position


def _split_at_query(statement: str) -> tuple[str, str]:
    """Split the statement after the first AS outside quotes and parentheses."""
    depth = 0
    for found in _HEAD_TOKEN.finditer(statement):
        depth += (found[0] == "(") - (found[0] == ")")
        if depth == 0 and found["as"]:
            return statement[: found.end()], statement[found.end() :]
    return statement, ""
