"""Who reads a view. No edge leaves one, so this is worked out from jobs and from `via`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any


def view_reads(graph: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Links from views to the tables written from them, and from their columns to what may use them."""
    views = {table["id"] for table in graph["tables"] if table["kind"] == "view"}
    jobs = defaultdict(list)
    for job in graph["jobs"]:
        for view in views.intersection(job["reads"]):
            for target in job["writes"]:
                jobs[view, target].append(job["id"])
    certain = [
        {"source": view, "target": target, "certain": True, "jobs": ids} for (view, target), ids in sorted(jobs.items())
    ]
    columns = {
        column["id"]: table["id"] for table in graph["tables"] if table["id"] in views for column in table["columns"]
    }
    return certain + possible_reads(columns, graph)


def possible_reads(view_of: Mapping[str, str], graph: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For the given columns of views, each column or table that all their sources reach through the view.

    The graph records which view an edge passed, not which of its columns. With `v.x = s.a` and
    `v.y = s.a + s.b`, a reader of `v.y` looks like a reader of `v.x` too, so none of these is certain.
    """
    sources = defaultdict(set)
    for edge in graph["column_edges"]:
        if edge["target"] in view_of:
            sources[edge["target"]].add(edge["source"])
    reached: defaultdict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)
    for view, edge in _edges_through_views(graph):
        reached[view, edge["source"]][edge["target"]] = edge["jobs"]
    links = []
    for column, origins in sorted(sources.items()):
        first, *others = (reached[view_of[column], origin] for origin in sorted(origins))
        links += [
            {"source": column, "target": target, "certain": False, "jobs": jobs}
            for target, jobs in sorted(first.items())
            if all(target in other for other in others)
        ]
    return links


def _edges_through_views(graph: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for edge in graph["column_edges"]:
        for view in edge["via"]:
            yield view, edge
    # An influence has no `via`, so it may have come through any view that its target is fed through.
    views_into = defaultdict(set)
    for edge in graph["table_edges"]:
        views_into[edge["target"]].update(edge["via"])
    for edge in graph["influences"]:
        for view in views_into[edge["target"]]:
            yield view, edge
