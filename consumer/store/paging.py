"""Sending long lists to Neo4j a part at a time, since it holds a query's parameters in its heap."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import neo4j

BATCH_SIZE = 5_000
_Item = TypeVar("_Item")


def pages(items: Sequence[_Item], size: int = BATCH_SIZE) -> Iterator[list[_Item]]:
    return (list(items[start : start + size]) for start in range(0, len(items), size))


def run_batched(
    tx: neo4j.Transaction | neo4j.Session, cypher: str, rows: Sequence[Iterable[Any]], **parameters: Any
) -> list[list[Any]]:
    """Run a query for any number of `$rows`, and return all that it gives."""
    return [record for page in pages(rows) for record in tx.run(cypher, parameters, rows=page).values()]
