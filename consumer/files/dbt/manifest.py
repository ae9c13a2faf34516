"""The parts of a dbt manifest that say what runs, and where."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from consumer.errors import UserError
from lineage_core.model.names import BUILT_IN_CATALOG, digest

Relation = tuple[str, str, str]
"""A catalog, a database and a name, in the manifest's own letter case."""

_Model = TypeVar("_Model", bound=BaseModel)
_JSON_OBJECT = re.compile(r'\s*\{\s*["}]')  # no SQL starts so, not even with a `{{ placeholder }}`
_COLUMNS = re.compile(r"(?:`[^`]++`|\w++)(?:, *+(?:`[^`]++`|\w++))*+")
_NAME_PART = re.compile(r'`([^`]++)`|"([^"]++)"|([^.`"]++)')


class Hook(BaseModel):
    sql: str

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, hook: object) -> object:
        return {"sql": hook} if isinstance(hook, str) else hook


def _column_names(value: object) -> list[str]:
    """Take one name or a list. An expression, or another adapter's form of the setting, gives none."""
    names = [str(name or "") for name in (value if isinstance(value, list) else [value])]
    return names if all(map(_COLUMNS.fullmatch, names)) else []


_ColumnNames = Annotated[list[str], BeforeValidator(_column_names)]


class Config(BaseModel):
    materialized: str | None = None
    catalog: str | None = None
    database: str | None = None
    custom_schema: str | None = Field(default=None, alias="schema")
    table_type: object = None
    keys: _ColumnNames = []
    unique_key: _ColumnNames = []
    distributed_by: _ColumnNames = []
    order_by: _ColumnNames = []
    updated_at: _ColumnNames = []
    check_cols: _ColumnNames = []
    pre_hooks: list[Hook] = Field(default=[], alias="pre-hook")
    post_hooks: list[Hook] = Field(default=[], alias="post-hook")


class Dependencies(BaseModel):
    nodes: list[str] = []
    macros: list[str] = []


class Macro(BaseModel):
    macro_sql: str = ""
    depends_on: Dependencies = Dependencies()


class Node(BaseModel):
    resource_type: str
    config: Config = Config()
    depends_on: Dependencies = Dependencies()
    relation_name: str | None = None
    language: str = "sql"
    compiled_code: str | None = None
    raw_code: str | None = None

    @property
    def post_hooks(self) -> list[Hook]:
        """Return the node's post-hooks. An `on-run-start` or `on-run-end` is a node that is nothing but a hook."""
        is_hook = self.resource_type == "operation"
        return [Hook(sql=self.raw_code or self.compiled_code or "")] if is_hook else self.config.post_hooks

    @property
    def hooks(self) -> list[Hook]:
        return [*self.config.pre_hooks, *self.post_hooks]

    @property
    def is_built(self) -> bool:
        """Whether it is a model with a table or view of its own. An ephemeral one is written into its readers."""
        return self.resource_type == "model" and self.config.materialized != "ephemeral"

    @property
    def is_external(self) -> bool:
        return self.config.catalog not in (None, "", BUILT_IN_CATALOG)

    @property
    def relation(self) -> Relation | None:
        """Where the manifest's target builds it. `relation_name` leaves out a catalog of the model's own."""
        parts = ["".join(part) for part in _NAME_PART.findall(self.relation_name or "")]
        if len(parts) < 2:
            return None
        if self.is_external:
            return self.config.catalog or "", self.config.database or parts[-2], parts[-1]
        return parts[-3] if len(parts) > 2 else BUILT_IN_CATALOG, parts[-2], parts[-1]


class _Threshold(BaseModel):
    count: int | None = None


class _Freshness(BaseModel):
    warn_after: _Threshold | None = None
    error_after: _Threshold | None = None
    filter: str | None = None


class SourceTable(BaseModel):
    relation_name: str | None = None
    loaded_at_field: str | None = None
    freshness: _Freshness | None = _Freshness(warn_after=_Threshold(count=1))

    @property
    def freshness_query(self) -> str | None:
        """What `dbt source freshness` asks of it."""
        rule = self.freshness
        if not (rule and self.loaded_at_field and self.relation_name):
            return None
        if not any(limit and limit.count is not None for limit in (rule.warn_after, rule.error_after)):
            return None
        condition = f" WHERE {rule.filter}" if rule.filter else ""
        return f"SELECT max({self.loaded_at_field}) AS max_loaded_at FROM {self.relation_name}{condition}"


class Manifest(BaseModel):
    nodes: dict[str, Node]
    """Each after those that it depends on."""
    sources: dict[str, SourceTable] = {}
    macros: dict[str, Macro] = {}
    earlier: list["Manifest"] = []
    """The project as it has run so far, as far as that is known."""
    place: str = ""
    """The file's name."""
    key: str = ""
    """A hash of its text, so that ingesting it again changes nothing."""

    @property
    def packages(self) -> frozenset[str]:
        return frozenset(key.partition(".")[2].partition(".")[0] for key in (*self.nodes, *self.sources))


def quoted(table: Relation) -> str:
    return ".".join(f"`{part}`" for part in table[table[0] == BUILT_IN_CATALOG :])


def is_manifest(text: str) -> bool:
    return _JSON_OBJECT.match(text) is not None


def parsed_as(model: type[_Model], text: str, place: str) -> _Model:
    """Read the parts of a manifest that the model names. Raises UserError if they are not there."""
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise UserError(f"{place} is no dbt manifest: {cause}") from None


def read_manifest(text: str, place: str, *, needs_sql: bool = True) -> Manifest:
    """Parse a manifest. Raises UserError for anything else, and for one that lacks the compiled SQL that it needs."""
    manifest = parsed_as(Manifest, text, place)
    nodes, manifest.place, manifest.key = manifest.nodes, place, digest(text)
    try:
        order = TopologicalSorter({key: nodes[key].depends_on.nodes for key in sorted(nodes)}).static_order()
        manifest.nodes = {key: nodes[key] for key in order if key in nodes}
    except CycleError as error:
        raise UserError(f"the models in {place} depend on each other: {' -> '.join(error.args[1])}") from None
    for key, node in nodes.items():
        if key.startswith("model.") and node.resource_type != "model":
            raise UserError(f"{place} is no dbt manifest: {key} has the resource_type {node.resource_type!r}")
        if node.is_built and node.compiled_code and node.relation is None:
            raise UserError(f"{place} is no dbt manifest: {key} has no relation_name with a database")
    if needs_sql and not any(node.compiled_code for node in nodes.values()):
        raise UserError(f"{place} holds no compiled SQL: run `dbt compile` (dbt 1.3 or later), not `dbt parse`")
    return manifest
