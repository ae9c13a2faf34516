"""The shapes of a graph given as plain data."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

Graph = dict[str, Any]
"""As `Analysis.to_dict()` gives it. A trace adds `trace`, `view_reads` and `left_out`."""
Record = dict[str, Any]
"""One table, column, job or edge of a Graph."""

LINK_TYPES = {"table_edges": "table", "column_edges": "column", "influences": "influence", "view_reads": "view"}


def grouped(records: Iterable[Record], key: str) -> defaultdict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record[key]].append(record)
    return groups
