"""A dbt `manifest.json` as the statements that would build its models, for `impact`."""

import re
from graphlib import CycleError, TopologicalSorter

import orjson
from pydantic import BaseModel, ValidationError

from consumer.errors import UserError
from lineage_core.model.events import Event

_JSON_OBJECT = re.compile(r'\s*\{\s*["}]')  # no SQL starts so, not even with a `{{ placeholder }}`
_CREATE = {
    "view": "CREATE OR REPLACE VIEW {} AS",
    "materialized_view": "CREATE MATERIALIZED VIEW {} REFRESH MANUAL AS",
}
_CREATE_TABLE = "CREATE TABLE {} AS"


class _Config(BaseModel):
    materialized: str | None = None


class _Dependencies(BaseModel):
    nodes: list[str] = []


class _Node(BaseModel):
    resource_type: str
    config: _Config = _Config()
    depends_on: _Dependencies = _Dependencies()
    relation_name: str | None = None
    language: str = "sql"
    compiled_code: str | None = None


class _Manifest(BaseModel):
    nodes: dict[str, _Node]


def is_manifest(text: str) -> bool:
    return _JSON_OBJECT.match(text) is not None


def manifest_events(text: str, place: str) -> list[Event]:
    """An event for each compiled model, snapshot and test, each after those that it depends on.

    An incremental model is built whole, as by `--full-refresh`. A snapshot or test is given as its query. An ephemeral
    model needs no event, since dbt has written it into its readers.
    """
    try:
        nodes = _Manifest.model_validate_json(text).nodes
        order = list(TopologicalSorter({key: nodes[key].depends_on.nodes for key in sorted(nodes)}).static_order())
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise UserError(f"{place} is no dbt manifest: {cause}") from None
    except CycleError as error:
        raise UserError(f"the models in {place} depend on each other: {' -> '.join(error.args[1])}") from None
    every_node = frozenset(nodes)
    events = [
        Event(sql=sql, time=0, key=key, connection=place, logged=False, place=f"{place}: {key}", dbt_nodes=every_node)
        for key in order
        if key in nodes and (sql := _statement(key, nodes[key]))
    ]
    if not events:
        raise UserError(f"{place} holds no compiled SQL: run `dbt compile` (dbt 1.3 or later), not `dbt parse`")
    return events


def _statement(key: str, node: _Node) -> str | None:
    """It starts with the comment that dbt sends, on the query's first line so that line numbers stay true."""
    if not node.compiled_code or node.language != "sql":
        return None
    comment = f"/* {orjson.dumps({'app': 'dbt', 'node_id': key}).decode()} */"
    if node.resource_type in ("test", "snapshot"):
        return f"{comment} {node.compiled_code}"
    if node.resource_type != "model" or node.config.materialized == "ephemeral" or not node.relation_name:
        return None
    create = _CREATE.get(node.config.materialized or "", _CREATE_TABLE).format(node.relation_name)
    return f"{comment} {create} {node.compiled_code}"
