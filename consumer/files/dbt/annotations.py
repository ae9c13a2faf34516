"""The owners, tags and exposures of a dbt `manifest.json`. None of them needs compiled SQL."""

from typing import Any

from pydantic import BaseModel

from consumer.annotations.rules import DbtNode, Exposure, Rules
from consumer.files.dbt.manifest import Dependencies, parsed_as
from lineage_core.graph.traversal import one_by_one, reach

_WITH_TABLES = ("model", "seed", "snapshot", "source")


class _Config(BaseModel):
    tags: list[str] | str = []
    meta: dict[str, Any] | None = None
    group: str | None = None
    catalog: str | None = None


class _Described(_Config):
    """dbt keeps these both on the thing itself and under its `config`, and which one is filled varies by version."""

    config: _Config | None = None

    def all_tags(self) -> list[str]:
        lists = (self.tags, self.config.tags if self.config else [])
        return sorted({tag for tags in lists for tag in ([tags] if isinstance(tags, str) else tags)})

    def meta_owners(self) -> list[str]:
        metas = (self.meta, self.config and self.config.meta)
        return next(filter(None, (_names((meta or {}).get("owner")) for meta in metas)), [])


class _Group(BaseModel):
    name: str
    owner: Any = None


class _Node(_Described):
    resource_type: str
    relation_name: str | None = None
    depends_on: Dependencies = Dependencies()
    columns: dict[str, _Described] = {}
    source_meta: dict[str, Any] | None = None


class _Exposure(BaseModel):
    depends_on: Dependencies = Dependencies()
    name: str
    label: str | None = None
    type: str | None = None
    url: str | None = None
    owner: Any = None


class _Manifest(BaseModel):
    nodes: dict[str, _Node]
    sources: dict[str, _Node] = {}
    groups: dict[str, _Group] = {}
    exposures: dict[str, _Exposure] = {}


def manifest_rules(text: str, place: str) -> Rules:
    """Read a manifest. A node belongs to its `meta.owner`, else to its group's owner. Raises UserError."""
    manifest = parsed_as(_Manifest, text, place)
    groups = {group.name: _names(group.owner) or [group.name] for group in manifest.groups.values()}
    every_node = manifest.nodes | manifest.sources
    nodes = {
        key: DbtNode(
            relation=_table_of(node),
            owners=node.meta_owners()
            or _names((node.source_meta or {}).get("owner"))
            or groups.get(node.group or (node.config and node.config.group) or "", []),
            tags=node.all_tags(),
            column_tags={
                name.strip("`").lower(): tags for name, one in node.columns.items() if (tags := one.all_tags())
            },
        )
        for key, node in every_node.items()
        if node.resource_type in _WITH_TABLES and node.relation_name
    }

    def behind(key: str) -> list[str]:
        """An ephemeral model has no table, so what depends on it depends on its sources."""
        return every_node[key].depends_on.nodes if key in every_node and key not in nodes else []

    exposures = {}
    for key, one in manifest.exposures.items():
        exposures[key] = Exposure(name=one.label or one.name, type=one.type, url=one.url, owners=_names(one.owner))
        for used in nodes.keys() & reach(one.depends_on.nodes, one_by_one(behind)).depths.keys():
            nodes[used].exposures.append(key)
    annotated = {key: node for key, node in nodes.items() if node != DbtNode(relation=node.relation)}
    return Rules(exposures=exposures, dbt_nodes=annotated)


def _table_of(node: _Node) -> str:
    """Return its relation with the catalog, which `relation_name` leaves out."""
    catalog, relation = node.config and node.config.catalog, (node.relation_name or "").replace('"', "`")
    return f"{catalog}.{relation}" if catalog and relation.count(".") == 1 else relation


def _names(owner: object) -> list[str]:
    """Read an owner of any usual shape: a name, a list, or a mapping with a name or else e-mail addresses."""
    if isinstance(owner, list):
        return [name for one in owner for name in _names(one)]
    if isinstance(owner, dict):
        return next(filter(None, (_names(owner.get(key)) for key in ("name", "team", "email", *owner))), [])
    return [owner.strip()] if isinstance(owner, str) and owner.strip() else []
