"""Recognising BI tools and other clients by the comments that they add to a query.

Only the app and the id of a report are taken: never a person, nor anything that changes from run to run. Keys are
found by pattern, because StarRocks logs a final `--` comment without its last character, which breaks its JSON.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from lineage_core.graph.readers.records import Client
from lineage_core.syntax.relevance import QUOTE_OR_COMMENT

UNKNOWN_CLIENT = Client()

_MAX_COMMENT_CHARACTERS = 4_000
_MAX_NAME_CHARACTERS = 500


class _Signature(NamedTuple):
    marker: str
    """Text that its comments hold."""
    app: str | tuple[re.Pattern[str], ...]
    """Its name, or where to find that. Of several patterns, the first that matches is used."""
    name: tuple[re.Pattern[str], ...] = ()
    is_url_encoded: bool = False


def _patterns(*patterns: str) -> tuple[re.Pattern[str], ...]:
    return tuple(map(re.compile, patterns))


def _json(*keys: str) -> tuple[re.Pattern[str], ...]:
    return _patterns(*(rf'"{key}"\s*:\s*"([^"]+)"' for key in keys))


def _pairs(*keys: str) -> tuple[re.Pattern[str], ...]:
    return _patterns(*(rf"[*, ]{key}='([^']+)'" for key in keys))


_SIGNATURES = (
    _Signature("Query Hash:", "redash", _patterns(r"(?:query_id|Query ID): (\d+)")),
    _Signature("-- Metabas", "metabase", _patterns(r"cardID: (\d+)", r"dashboardID: (\d+)")),
    _Signature("Looker Query Context", "looker"),
    _Signature("Hex query metadata", "hex", _json("project_id")),
    _Signature("modeanalytics.com/", "mode", _patterns(r"/reports/(\w+)")),
    _Signature(".mode.com/", "mode", _patterns(r"/reports/(\w+)")),
    _Signature("tableau-query-origins", "tableau", _json("dashboard-luid", "workbook-luid")),
    _Signature('"app"', _json("app"), _json("node_id")),
    _Signature('"node_id"', "dbt", _json("node_id")),
    # MySQL Connector/J. The name is followed by a version, and in DBeaver by the window.
    _Signature("ApplicationName=", _patterns(r"ApplicationName=(.+?)(?: v?\d| - |,| ?\*/| <)")),
    # sqlcommenter
    _Signature("='", _pairs("application", "framework"), _pairs("route", "controller"), is_url_encoded=True),
)


def client_of(sql: str) -> Client:
    if "/*" not in sql and "--" not in sql:
        return UNKNOWN_CLIENT
    return client_in(found[0] for found in QUOTE_OR_COMMENT.finditer(sql) if sql[found.start()] in "-/")


def client_in(comments: Iterable[str]) -> Client:
    for whole in comments:
        comment = whole[:_MAX_COMMENT_CHARACTERS]
        for marker, app, name, is_url_encoded in _SIGNATURES:
            if marker in comment:
                program = app if isinstance(app, str) else _value(app, comment, is_url_encoded)
                report = _value(name, comment, is_url_encoded)
                if program or report:
                    return Client(program and program.lower(), report)
    return UNKNOWN_CLIENT


def _value(patterns: tuple[re.Pattern[str], ...], comment: str, is_url_encoded: bool) -> str | None:
    for pattern in patterns:
        if found := pattern.search(comment):
            value = unquote(found[1].replace("%%", "%")) if is_url_encoded else found[1]
            # The values are free text, so one could be a person's e-mail address.
            return value[:_MAX_NAME_CHARACTERS] if "@" not in value and value.isprintable() else None
    return None
