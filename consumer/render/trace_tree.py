"""The walks as one tree. A node's links are listed once, where it is nearest to the start."""

from collections.abc import Mapping, Sequence

from consumer.query.lookup import Start
from consumer.query.walk import Walk
from consumer.render.diagram import Diagram, link_notes, short_name
from consumer.render.tree import Branch, forest, noted
from lineage_core.report.rows import Record


def trace_tree(diagram: Diagram, start: Start, walks: Sequence[Walk]) -> str:
    notes = diagram.node_notes(start.id) + ([f"renamed to {short_name(start.renamed_to)}"] if start.renamed_to else [])
    root = Branch(noted(short_name(start.id), notes), [_side(diagram, start.id, walk) for walk in walks])
    return forest([root, *map(Branch, diagram.left_out)])


def _side(diagram: Diagram, start: str, walk: Walk) -> Branch:
    branches = {
        start: Branch(walk.direction if walk.links.get(start) or walk.more[start] else f"{walk.direction}: none")
    }
    parents: dict[str, str] = {}
    for node in walk.depths:
        for link in walk.links.get(node, ()):
            far = walk.far_end(link)
            branch = Branch(
                _label(diagram, link, far, _repetition(walk, parents, node, far) if far in branches else [])
            )
            branches[node].children.append(branch)
            if far not in branches:
                branches[far], parents[far] = branch, node
        if walk.more[node]:
            branches[node].children.append(Branch(f"… {walk.more[node]:,} more"))
    return branches[start]


def _repetition(walk: Walk, parents: Mapping[str, str], node: str, far: str) -> list[str]:
    """Why a node that the tree already holds is not opened again."""
    ancestor: str | None = node
    while ancestor is not None and ancestor != far:
        ancestor = parents.get(ancestor)
    if ancestor == far:
        return ["cycle"]
    return ["continued elsewhere"] if walk.links.get(far) or walk.more[far] else []


def _label(diagram: Diagram, link: Record, far: str, repetition: list[str]) -> str:
    label = noted(short_name(far), diagram.node_notes(far) + link_notes(link) + repetition)
    return f"{label}  {link['expression']}" if link.get("kind", "identity") != "identity" else label
