"""Recognising BI tools and other clients by the comments that they add to a query.

Only the app and the id of a report are taken: never a person, nor anything that changes from run to run. Keys are
found by pattern, because StarRocks logs a final `--` comment without its last character, which breaks its JSON.
"""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from lineage_core.graph.readers.records import Client
from lineage_core.syntax.relevance import QUOTE_OR_COMMENT

UNKNOWN_CLIENT = Client()

_MAX_COMMENT_CHARACTERS = 4_000
_MAX_NAME_CHARACTERS = 500


class _Signature(NamedTuple):
    marker: re.Pattern[str]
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
    _Signature(re.compile(r"^-- Metabas"), "metabase", _patterns(r"cardID: (\d+)", r"dashboardID: (\d+)")),
    _Signature(re.compile(r"^-- Looker Query Context"), "looker"),
    _Signature(re.compile(r"^-- Hex query metadata"), "hex", _json("project_id")),
    _Signature(
        re.compile(r"(?s)^(?=.*Query Hash:)(?=.*(?:Job|Task) ID:)"),
        "redash",
        _patterns(r"(?:query_id|Query ID): (\d+)"),
    ),
    _Signature(
        re.compile(r'"url"\s*:\s*"https://[\w.]*?\bmode(?:analytics)?\.com/'), "mode", _patterns(r"/reports/(\w+)")
    ),
    _Signature(re.compile(r"tableau-query-origins"), "tableau", _json("dashboard-luid", "workbook-luid")),
    _Signature(re.compile(r'"app"\s*:'), _json("app"), _json("node_id")),
    _Signature(re.compile(r'"node_id"\s*:'), "dbt", _json("node_id")),
    # MySQL Connector/J. The name is followed by a version, and in DBeaver by the window.
    _Signature(re.compile(r"ApplicationName="), _patterns(r"ApplicationName=(.+?)(?: v?\d| - |,| ?\*/| <)")),
    # sqlcommenter
    _Signature(re.compile(r"^/\* ?\w+='"), _pairs("application", "framework"), _pairs("route", "controller"), True),
)


def client_of(sql: str) -> Client:
    if "/*" in sql or "--" in sql:
        for found in QUOTE_OR_COMMENT.finditer(sql):
            if sql[found.start()] in "-/" and (client := _client_in(found[0][:_MAX_COMMENT_CHARACTERS])):
                return client
    return UNKNOWN_CLIENT


@lru_cache(maxsize=4096)
def _client_in(comment: str) -> Client | None:
    for signature in _SIGNATURES:
        if signature.marker.search(comment):
            app = signature.app if isinstance(signature.app, str) else _value(signature, signature.app, comment)
            name = _value(signature, signature.name, comment)
            if app or name:
                return Client(app and app.lower(), name)
    return None


def _value(signature: _Signature, patterns: tuple[re.Pattern[str], ...], comment: str) -> str | None:
    value = next((found[1] for pattern in patterns if (found := pattern.search(comment))), "")
    if signature.is_url_encoded:
        value = unquote(value.replace("%%", "%"))
    # The values are free text, so one could be a person's e-mail address.
    return value[:_MAX_NAME_CHARACTERS] if value and "@" not in value and value.isprintable() else None
