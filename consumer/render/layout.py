"""Where the boxes go and how links pass between them, as Graphviz's `dot` decides. Units are CSS pixels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from consumer.errors import UserError

Point = tuple[float, float]
Pair = tuple[str, str]
MAX_LAYERS_PASSED = 4000
_POINTS_PER_INCH = 72
_SAMPLES_PER_CURVE = 12
_THOROUGH_UP_TO_LINKS = 400
_MAX_STACKED_ISLANDS = 8
"""A few unconnected parts share the layers. More would make a tall strip, so they are packed side by side."""


def lay_out(heights: Mapping[str, int], pairs: Sequence[Pair], *, width: int, gap: int, spacing: int) -> dict[str, Any]:
    """Boxes of one width stand in layers `gap` apart.

    Gives each box's centre, and for each pair that skips layers a free place in each of those layers.
    """
    keys = {table: str(number) for number, table in enumerate(heights)}  # Graphviz never sees a name
    graph = _empty_graph(rankdir="LR", ranksep=_inches(gap), nodesep=_inches(spacing))
    if _count_islands(heights, pairs) > _MAX_STACKED_ISLANDS:
        graph.graph_attr.update(pack=spacing + 10, packmode="node")
    if len(pairs) > _THOROUGH_UP_TO_LINKS:
        graph.graph_attr.update(nslimit=1, mclimit=0.2)
    graph.node_attr.update(fixedsize=True, width=_inches(width))
    graph.edge_attr.update(arrowhead="none")
    for table, height in heights.items():
        graph.add_node(keys[table], height=_inches(height))
    links = _links_to_route(keys, pairs)
    for tail, head, span in links.values():
        graph.add_edge(tail, head, minlen=span)
    if heights:
        graph.layout("dot")
    centres = {table: _point(graph.get_node(key).attr["pos"]) for table, key in keys.items()}
    routes = []
    for (source, target), (tail, head, _) in links.items():
        layers = _layers_between(centres[source][0], centres[target][0], width + gap)
        if layers and (spline := graph.get_edge(tail, head).attr["pos"]):
            routes.append((source, target, _crossings(spline, layers)))
    return {"width": width, "gap": gap, "spacing": spacing, "centres": list(centres.items()), "routes": routes}


def _links_to_route(keys: Mapping[str, str], pairs: Sequence[Pair]) -> dict[Pair, tuple[str, str, int]]:
    """For each pair that is routed, its left and right ends and how many layers apart they stand.

    Graphviz's time grows steeply with the layers that links pass, and a tangle of cycles makes hundreds of layers.
    So it first only assigns the layers, and the longest links, past a budget, are left to run behind the boxes.
    """
    if not pairs:
        return {}
    graph = _empty_graph(phase=1)
    graph.add_edges_from((keys[source], keys[target]) for source, target in pairs)
    graph.layout("dot")
    layer = {str(node): int(node.attr["rank"]) for node in graph}
    spans = {(source, target): abs(layer[keys[source]] - layer[keys[target]]) for source, target in pairs}
    links, passed = {}, 0
    for pair in sorted(pairs, key=spans.__getitem__):
        passed += spans[pair] - 1
        if passed > MAX_LAYERS_PASSED:
            break
        tail, head = sorted((keys[table] for table in pair), key=layer.__getitem__)
        links[pair] = tail, head, spans[pair]
    return links


def _empty_graph(**attributes: object) -> Any:
    try:
        import pygraphviz  # its Linux wheel needs system libraries that a headless server may lack
    except ImportError as error:
        raise UserError(
            f"the html format needs Graphviz, which did not load ({error}). "
            "On Debian or Ubuntu: apt install libexpat1 libglib2.0-0 libxext6 libxrender1"
        ) from None
    graph = pygraphviz.AGraph(directed=True, **attributes)
    graph.node_attr.update(shape="box", label="")  # a label would make Graphviz look for fonts
    return graph


def _count_islands(tables: Iterable[str], pairs: Sequence[Pair]) -> int:
    islands = {table: frozenset([table]) for table in tables}
    for source, target in pairs:
        if target not in islands[source]:
            joined = islands[source] | islands[target]
            islands.update(dict.fromkeys(joined, joined))
    return len(set(islands.values()))


def _inches(pixels: int) -> float:
    return pixels / _POINTS_PER_INCH


def _point(text: str) -> Point:
    x, y = text.split(",")
    return round(float(x)), -round(float(y))  # Graphviz's y grows upwards


def _layers_between(start: float, end: float, step: int) -> list[float]:
    steps = round(abs(end - start) / step)
    return [round(start + (end - start) * layer / steps) for layer in range(1, steps)]


def _crossings(spline: str, layers: list[float]) -> list[Point]:
    """Where a spline crosses the middle of each layer. No box of that layer is at that height."""
    heights: dict[float, float] = {}
    waiting = sorted(layers, reverse=True)
    for (x0, y0), (x1, y1) in pairwise(sorted(_samples([_point(text) for text in spline.split()]))):
        while waiting and waiting[-1] <= x1:
            x = waiting.pop()
            heights[x] = round(y0 + (y1 - y0) * (x - x0) / (x1 - x0 or 1))
    return [(x, heights[x]) for x in layers if x in heights]


def _samples(controls: list[Point]) -> Iterator[Point]:
    """Points along a chain of cubic Bézier curves."""
    for first in range(0, len(controls) - 3, 3):
        (ax, ay), (bx, by), (cx, cy), (dx, dy) = controls[first : first + 4]
        for sample in range(_SAMPLES_PER_CURVE + 1):
            t = sample / _SAMPLES_PER_CURVE
            a, b, c, d = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
            yield a * ax + b * bx + c * cx + d * dx, a * ay + b * by + c * cy + d * dy
