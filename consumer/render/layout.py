"""Which layer each table stands in, and in what order. The page measures the boxes and turns this into pixels."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from fast_sugiyama import from_edges

MAX_LAYERS_PASSED = 3000
"""Past this, links that skip layers no longer bear on the order: untangling them takes too long."""


class Place(NamedTuple):
    layer: int
    """From the left."""
    order: float
    """Rises from top to bottom."""


def lay_out(pairs: Iterable[tuple[str, str]]) -> dict[str, Place]:
    """Data flows rightwards, except where it closes a cycle. A table with no link gets no place."""
    links = {(source, target) for source, target in pairs if source != target}
    # The library tells tables from points on a long link only if they are numbered from 0 without a gap.
    tables = sorted({table for link in links for table in link})
    numbers = {table: number for number, table in enumerate(tables)}
    edges = sorted((numbers[source], numbers[target]) for source, target in links)
    if not edges:
        return {}
    places = _places(edges, long_links=False)
    if sum(abs(places[source].layer - places[target].layer) - 1 for source, target in edges) <= MAX_LAYERS_PASSED:
        places = _places(edges, long_links=True)
    return {tables[number]: place for number, place in sorted(_with_sources_pulled_in(places, edges).items())}


def _places(edges: list[tuple[int, int]], *, long_links: bool) -> dict[int, Place]:
    # The library's default ranking never ends on some graphs.
    parts = from_edges(
        edges, vertex_spacing=1, dummy_vertices=long_links, ranking_type="up", transpose=long_links, check_layout=False
    )
    tables = {table for edge in edges for table in edge}
    places: dict[int, Place] = {}
    start = 0.0
    for points, *_ in sorted(parts, key=lambda part: (-len(part[0]), min(node for node, _ in part[0]))):
        top = max(y for _, (_, y) in points)
        left = min(x for _, (x, _) in points)
        places |= {int(node): Place(round(top - y), start + x - left) for node, (x, y) in points if node in tables}
        start += max(x for _, (x, _) in points) - left + 1
    return places


def _with_sources_pulled_in(places: dict[int, Place], edges: list[tuple[int, int]]) -> dict[int, Place]:
    """A table that nothing feeds stands just before its first reader, not at the far left."""
    fed = {target for _, target in edges}
    readers = defaultdict(list)
    for source, target in edges:
        if source not in fed:
            readers[source].append(places[target].layer)
    return places | {source: places[source]._replace(layer=min(layers) - 1) for source, layers in readers.items()}
