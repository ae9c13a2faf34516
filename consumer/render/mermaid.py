"""A Mermaid flowchart: of columns for a column's trace, else of tables."""

import re
from collections.abc import Iterator

from consumer.render.diagram import Diagram, link_notes, short_name
from consumer.text import printable
from lineage_core.report.rows import Record, grouped

_SHAPES = {"view": '(["{}"])', "materialized_view": '[["{}"]]', "location": '[/"{}"/]'}
_DEFAULT_MAX_EDGES = 500
# Labels are read as Markdown and HTML, and `direction` is a keyword even in quotes.
# Only letters, digits and marks that mean nothing inside a word stay as they are.
_MARKUP = re.compile(r"[^\w .,]|(?<![^\W_])_|_(?![^\W_])|(?<=\d)\.(?= )|(?<=www)\.|(?<=direction) |^ | $")


def flowchart(diagram: Diagram) -> str:
    of_columns = diagram.start in diagram.columns
    links = [link for link in diagram.links if (link["source"] in diagram.columns) == of_columns]
    nodes = {link[end] for link in links for end in ("source", "target")} | (
        {diagram.start} if diagram.start else set()
    )
    keys = {node: f"n{number}" for number, node in enumerate(sorted(nodes | set(map(diagram.table_of, nodes))))}
    lines = [*_boxes(diagram, keys), *(_arrow(link, keys) for link in links), *_styles(diagram, keys)]
    notes = [caveat["message"] for caveat in diagram.caveats] if keys else ["No lineage"]
    lines += [f'note{number}>"{_label(note)}"]' for number, note in enumerate(notes)]
    if len(links) > _DEFAULT_MAX_EDGES:
        lines.insert(0, f"%% {len(links)} edges: raise Mermaid's maxEdges and maxTextSize, or use --format html")
    return "flowchart LR\n" + "".join(f"    {line}\n" for line in lines)


def _boxes(diagram: Diagram, keys: dict[str, str]) -> Iterator[str]:
    columns = grouped((diagram.columns[node] for node in keys if node in diagram.columns), "table")
    for table in (node for node in keys if node not in diagram.columns):
        notes = diagram.node_notes(table)
        label = _label(short_name(table)) + (f"<br>{_label(', '.join(notes))}" if notes else "")
        if table in columns:
            yield f'subgraph {keys[table]}["{label.replace("<br>", ", ")}"]'
            yield from (f'    {keys[column["id"]]}["{_label(column["name"])}"]' for column in columns[table])
            yield "end"
        else:
            yield keys[table] + _SHAPES.get(diagram.tables[table]["kind"], '["{}"]').format(label)


def _arrow(link: Record, keys: dict[str, str]) -> str:
    weak = link["type"] in ("influence", "view") or link.get("direct") is False
    arrow = "-.->" if weak or link.get("guessed") or link.get("retired_at") else "-->"
    notes = link_notes(link)
    label = f'|"{_label(", ".join(notes))}"|' if notes else ""
    return f"{keys[link['source']]} {arrow}{label} {keys[link['target']]}"


def _styles(diagram: Diagram, keys: dict[str, str]) -> Iterator[str]:
    for node, key in keys.items():
        if "dropped" in diagram.node_notes(node):
            yield f"style {key} stroke-dasharray:4 4"
        if node == diagram.start:
            yield f"style {key} stroke-width:3px"


def _label(text: str) -> str:
    return _MARKUP.sub(lambda match: f"#{ord(match[0])};", printable(text))
