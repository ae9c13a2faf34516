"""What a change says about dbt's nodes, whose ids read `kind.package.name`."""

from lineage_core.graph.readers.records import Query, ReaderKey


class DbtNodes:
    def __init__(self) -> None:
        self._manifests: set[frozenset[str]] = set()
        self._packages: set[str] = set()
        self.restated: set[str] = set()
        """The nodes whose SQL the change gives."""
        self.queries: dict[str, Query] = {}
        """Those of them that are given as a query: tests and snapshots."""

    @property
    def has_manifest(self) -> bool:
        return bool(self._packages)

    def add_manifest(self, nodes: frozenset[str]) -> None:
        if nodes not in self._manifests:
            self._manifests.add(nodes)
            self._packages.update(map(_package, nodes))

    def is_deleted(self, node: str | None) -> bool:
        """Whether a manifest holds the node's package, and no longer the node."""
        if node is None or _package(node) not in self._packages:
            return False
        return not any(node in nodes for nodes in self._manifests)

    def supersedes(self, reader: ReaderKey) -> bool:
        """Whether the change says what this reader will send from now on, so that its past queries do not count."""
        return reader.app == "dbt" and (reader.name in self.restated or self.is_deleted(reader.name))


def _package(node: str) -> str:
    return node.partition(".")[2].partition(".")[0]
