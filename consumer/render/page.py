"""One HTML file that needs nothing else. Names reach it only as JSON, and its script sets them only as text."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any

from rich.cells import cell_len

from consumer.render.diagram import Diagram, Record, link_notes
from consumer.render.escaping import printable_json
from consumer.render.layout import lay_out

MAX_TABLES = 1000
MAX_TABLE_PAIRS = 3000
_SCRIPTS = ("graph.js", "elements.js", "scene.js", "wires.js", "viewport.js", "panel.js", "search.js", "main.js")
_HEADER, _ROW, _FOOTER, _MAX_ROWS = 42, 20, 6, 14


def page(diagram: Diagram) -> str:
    script = "\n".join(map(_asset, _SCRIPTS))
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        data=printable_json(_data(diagram)).replace("<", "\\u003c"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _data(diagram: Diagram) -> dict[str, Any]:
    pairs = sorted(
        {
            (diagram.table_of(link["source"]), diagram.table_of(link["target"]))
            for link in diagram.links
            if link.get("certain", True)
        }
    )
    tables = _tables_that_fit(diagram, pairs)
    notes = list(diagram.left_out)
    if len(tables) < len(diagram.tables):
        notes.append(
            f"Only the {len(tables):,} best-connected of {len(diagram.tables):,} tables are drawn. "
            "Use trace, or fewer files, to see the others."
        )
    pairs = [(source, target) for source, target in pairs if source != target and source in tables and target in tables]
    width = _box_width(list(tables.values()))
    heights = {name: _box_height(table) for name, table in tables.items()}
    return {
        "start": diagram.start,
        "tables": list(tables.values()),
        "links": [
            link | {"notes": link_notes(link)}
            for link in diagram.links
            if diagram.table_of(link["source"]) in tables and diagram.table_of(link["target"]) in tables
        ],
        "jobs": diagram.jobs,
        "problems": diagram.problems,
        "notes": notes,
        "sizes": {"header": _HEADER, "row": _ROW, "footer": _FOOTER, "rows": _MAX_ROWS},
        "layouts": {
            "columns": lay_out(heights, pairs, width=width, gap=96, spacing=26),
            "tables": lay_out(dict.fromkeys(tables, _HEADER), pairs, width=width, gap=72, spacing=12),
        },
    }


def _tables_that_fit(diagram: Diagram, pairs: list[tuple[str, str]]) -> dict[str, Record]:
    """Layout time grows faster than the graph, so a huge one keeps its hubs and loses its fringe."""
    degree = Counter(table for pair in pairs for table in pair)
    start = diagram.table_of(diagram.start or "")
    ranked = sorted(diagram.tables, key=lambda table: (table != start, -degree[table], table))
    rank = {table: place for place, table in enumerate(ranked)}
    needed = sorted(max(rank[source], rank[target]) for source, target in pairs)
    kept = min(MAX_TABLES, needed[MAX_TABLE_PAIRS]) if len(needed) > MAX_TABLE_PAIRS else MAX_TABLES
    return {name: table for name, table in diagram.tables.items() if rank[name] < kept}


def _box_width(tables: list[Record]) -> int:
    """Wide enough for nine names in ten; the rest are shortened, and whole in the side panel."""
    lengths = sorted(cell_len(table["name"]) for table in tables) or [0]
    return max(176, min(300, 30 + 8 * lengths[len(lengths) * 9 // 10]))


def _box_height(table: Record) -> int:
    rows = min(len(table["columns"]), _MAX_ROWS)
    return _HEADER + (rows * _ROW + _FOOTER if rows else 0)
