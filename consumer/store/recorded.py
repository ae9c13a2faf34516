"""The settings that a graph was built with. Changing one unnoticed would split it, or change what its edges mean.

They are kept for each cluster, which is known by its name for `default_catalog`.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import neo4j
import orjson

from consumer.errors import UserError
from consumer.settings import Settings
from consumer.store.schema import state_value
from lineage_core.model.options import Options

RECORDED = (
    "fold_case_catalogs",
    "scratch_tables",
    "exclude_tables",
    "exclude_databases",
    "starrocks_version",
    "sql_dialect",
    "dynamic_overwrite",
    "zero_scan_is_empty",
)
_CATALOG_NAME = "default_catalog_name"

Values = dict[str, Any]


@dataclass(slots=True)
class RecordedSettings:
    """The field names are stored format."""

    defaults: Values = field(default_factory=dict)
    """Of the release that made the graph, so that a later release's defaults change nothing."""
    clusters: dict[str, Values] = field(default_factory=dict)
    topics: dict[str, str] = field(default_factory=dict)
    """The cluster whose log each Kafka topic holds. Only this tells a renamed cluster from a new one."""

    @classmethod
    def from_json(cls, text: str | None) -> "RecordedSettings":
        return cls(**orjson.loads(text)) if text else cls()

    def to_json(self) -> str:
        return orjson.dumps(self).decode()

    def options(self, settings: Settings) -> Options:
        """What these settings mean for this graph: one that is not set has the graph's default."""
        unset = {name: value for name, value in self.defaults.items() if name not in settings.model_fields_set}
        return _with_values(settings.options(), unset)

    def disagreements(self, settings: Settings, topic: str | None = None) -> dict[str, tuple[str, str]]:
        """Return the graph's value and this one of each setting that differs, as a user would write them."""
        cluster, ours = settings.default_catalog_name, _values(self.options(settings))
        found = {
            name: (_shown(name, value), _shown(name, ours[name]))
            for name, value in self.clusters.get(cluster, {}).items()
            if _compared(name, value) != _compared(name, ours[name])
        }
        if topic is not None and self.topics.get(topic, cluster) != cluster:
            found[_CATALOG_NAME] = self.topics[topic], cluster
        return found

    def misses_readers(self, settings: Settings) -> bool:
        """Whether these settings give tables ids under which no query was counted: other ones, or excluded ones."""
        theirs, ours = self.clusters.get(settings.default_catalog_name), _values(settings.options())
        if theirs is None:
            return bool(self.clusters)
        old, new = (
            {name: _lowered(values[name]) for name in ("fold_case_catalogs", "exclude_tables", "exclude_databases")}
            for values in (theirs, ours)
        )
        return old["fold_case_catalogs"] != new["fold_case_catalogs"] or any(old[name] - new[name] for name in old)

    def check(self, settings: Settings, topic: str | None, *, may_adopt: bool) -> None:
        adopted = {name.lower().removeprefix("lineage_") for name in settings.adopt_settings} if may_adopt else set()
        refused = {name: pair for name, pair in self.disagreements(settings, topic).items() if name not in adopted}
        if not refused:
            return
        differences = "; ".join(
            f"LINEAGE_{name.upper()} is {ours}, but the graph was built with {theirs}"
            for name, (theirs, ours) in refused.items()
        )
        raise UserError(
            f"{differences}. Set it back, or go on in one of two ways. To adopt the new value for new statements only, "
            f"start once with LINEAGE_ADOPT_SETTINGS={','.join(refused)}. To apply it to the past too, "
            "run `rebuild` with your DDL dumps and old logs (see docs/upgrading.md)"
        )

    def record(self, settings: Settings, topic: str | None) -> None:
        self.defaults = _values(Options()) | self.defaults
        self.clusters[settings.default_catalog_name] = _values(self.options(settings))
        if topic is not None:
            self.topics[topic] = settings.default_catalog_name


def read(session: neo4j.Session | neo4j.Transaction) -> RecordedSettings:
    return RecordedSettings.from_json(state_value(session, "settings"))


def catalog_names(session: neo4j.Session | neo4j.Transaction) -> list[str]:
    """What the clusters in the graph call their built-in catalog."""
    return sorted(read(session).clusters) or [Options().default_catalog_name]


def options_for(session: neo4j.Session | neo4j.Transaction, settings: Settings) -> Options:
    """Return the options that the writer recorded. A reader must name the cluster only if there are several."""
    recorded, cluster = read(session), settings.default_catalog_name
    if recorded.clusters and cluster not in recorded.clusters:
        if len(recorded.clusters) > 1 or _CATALOG_NAME in settings.model_fields_set:
            names = ", ".join(sorted(recorded.clusters))
            raise UserError(f"the graph holds no cluster {cluster}: set LINEAGE_DEFAULT_CATALOG_NAME to one of {names}")
        (cluster,) = recorded.clusters
    return _with_values(recorded.options(settings), {**recorded.clusters.get(cluster, {}), _CATALOG_NAME: cluster})


def options_by_cluster(session: neo4j.Session | neo4j.Transaction) -> dict[str, Options]:
    """Return the options that each cluster's statements were read with, by its name for `default_catalog`."""
    clusters = read(session).clusters or {Options().default_catalog_name: {}}
    return {name: _with_values(Options(), {**values, _CATALOG_NAME: name}) for name, values in sorted(clusters.items())}


def _values(options: Options) -> Values:
    values = {name: getattr(options, name) for name in RECORDED}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def _with_values(options: Options, values: Values) -> Options:
    typed: Values = {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}
    return replace(options, **typed)


def _compared(name: str, value: Any) -> object:
    """Patterns ignore case and order."""
    is_patterns = isinstance(value, list) and name != "starrocks_version"
    return _lowered(value) if is_patterns else value


def _lowered(patterns: list[str]) -> set[str]:
    return {pattern.lower() for pattern in patterns}


def _shown(name: str, value: Any) -> str:
    if isinstance(value, list):
        return ("." if name == "starrocks_version" else ",").join(map(str, value)) or "empty"
    return str(value).lower()
