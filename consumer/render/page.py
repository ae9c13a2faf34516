"""One HTML file that needs nothing else. Names reach it only as JSON, and its script sets them only as text."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any

from rich.cells import cell_len

from consumer.render.diagram import Diagram, link_notes, short_name
from consumer.render.layout import lay_out
from consumer.text import printable_json
from lineage_core.report.rows import Record

MAX_TABLES = 1000
MAX_TABLE_PAIRS = 3000
_LOCATION_PLACE = re.compile(r"\w+://([^/]*/(?=.))?")
_SCRIPTS = ("graph.js", "elements.js", "scene.js", "wires.js", "viewport.js", "panel.js", "search.js", "main.js")
_SIZES = {"header": 42, "row": 20, "footer": 6, "rows": 14, "chip": 24}
"""In pixels, but for the most rows in a box. A chip is a table without its columns."""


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
    ends = [(diagram.table_of(link["source"]), diagram.table_of(link["target"])) for link in diagram.links]
    pairs = sorted({(source, target) for source, target in ends if source != target})
    wanted = _tables_worth_drawing(diagram, {table for pair in ends for table in pair})
    tables = _tables_that_fit(wanted, pairs, diagram.table_of(diagram.start or ""))
    notes = list(diagram.left_out)
    if len(tables) < len(wanted):
        notes.append(
            f"Only the {len(tables):,} best-connected of {len(wanted):,} tables are drawn. "
            "Use trace, or fewer files, to see the others."
        )
    return {
        "start": diagram.start,
        "tables": list(tables.values()),
        "links": [
            link | {"notes": link_notes(link)}
            for link, (source, target) in zip(diagram.links, ends, strict=True)
            if source in tables and target in tables
        ],
        "jobs": diagram.jobs,
        "problems": diagram.problems,
        "notes": notes,
        "sizes": _SIZES,
        "layouts": _layouts(tables, [pair for pair in pairs if pair[0] in tables and pair[1] in tables]),
    }


def _layouts(tables: dict[str, Record], pairs: list[tuple[str, str]]) -> dict[str, Any]:
    boxes = {name: _box_height(table) for name, table in tables.items()}
    titles = _width_for(table["title"] for table in tables.values())
    rows = _width_for(column["name"] for table in tables.values() for column in table["columns"])
    chips = dict.fromkeys(tables, _SIZES["chip"])
    return {
        "columns": lay_out(boxes, pairs, width=max(180, titles, rows), gap=80, spacing=26),
        "tables": lay_out(chips, pairs, width=_width_for(map(short_name, tables)), gap=100, spacing=8),
    }


def _tables_worth_drawing(diagram: Diagram, linked: set[str]) -> dict[str, Record]:
    """All but the dropped ones that nothing touches any more."""
    needed = linked | {diagram.table_of(diagram.start or "")}
    return {
        name: table | _caption(table)
        for name, table in diagram.tables.items()
        if name in needed or not table["dropped"]
    }


def _caption(table: Record) -> dict[str, str]:
    """A name in two pieces: `mart.` and `sales`, or `s3://bucket/` and `events/*`."""
    if table["kind"] == "location":
        place = match[0] if (match := _LOCATION_PLACE.match(table["id"])) else ""
        return {"place": place, "title": table["id"].removeprefix(place)}
    return {"place": short_name(f"{table['catalog']}.{table['database']}."), "title": table["name"]}


def _tables_that_fit(tables: dict[str, Record], pairs: list[tuple[str, str]], start: str) -> dict[str, Record]:
    """Layout time grows faster than the graph, so a huge one keeps its hubs and loses its fringe."""
    degree = Counter(table for pair in pairs for table in pair)
    ranked = sorted(tables, key=lambda table: (table != start, -degree[table], table))
    rank = {table: place for place, table in enumerate(ranked)}
    needed = sorted(max(rank[source], rank[target]) for source, target in pairs)
    kept = min(MAX_TABLES, needed[MAX_TABLE_PAIRS]) if len(needed) > MAX_TABLE_PAIRS else MAX_TABLES
    return {name: table for name, table in tables.items() if rank[name] < kept}


def _width_for(names: Iterable[str]) -> int:
    """Wide enough for nine names in ten; the rest are shortened, and whole in the side panel."""
    lengths = sorted(map(cell_len, names)) or [0]
    return max(100, min(320, 32 + 8 * lengths[(len(lengths) - 1) * 9 // 10]))


def _box_height(table: Record) -> int:
    rows = min(len(table["columns"]), _SIZES["rows"])
    return _SIZES["header"] + (rows * _SIZES["row"] + _SIZES["footer"] if rows else 0)
