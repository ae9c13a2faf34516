"""How this package reads Neo4j. Names reach Cypher only as parameters."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import neo4j
from neo4j.time import DateTime

from consumer.store.paging import pages
from consumer.store.schema import require_current

Row = dict[str, Any]

_IDS_PER_QUERY = 1000


class ReadQuery:
    """Runs queries in one read transaction."""

    def __init__(self, tx: neo4j.Transaction) -> None:
        self.tx = tx

    def __call__(self, query: str, /, **parameters: Any) -> list[Row]:
        return [dict(row) for row in self.tx.run(query, parameters)]

    def each(self, query: str, ids: Sequence[str], /, **parameters: Any) -> Iterator[Row]:
        """Run the query for any number of `$ids`, a page at a time."""
        for page in pages(ids, _IDS_PER_QUERY):
            yield from self(query, ids=page, **parameters)


@contextmanager
def reading(driver: neo4j.Driver, database: str, timeout: float | None = None) -> Iterator[ReadQuery]:
    """Open a read transaction, which Neo4j ends after `timeout` seconds. Raises UserError for another format."""
    # A young graph has no FED or HAD_COLUMN yet, which Neo4j would warn about.
    with (
        driver.session(
            database=database, default_access_mode=neo4j.READ_ACCESS, notifications_min_severity="OFF"
        ) as session,
        session.begin_transaction(timeout=timeout) as tx,
    ):
        require_current(tx)
        yield ReadQuery(tx)


def plain(properties: Row) -> Row:
    """Ready for JSON: times become ISO 8601 text, and nulls go."""
    return {key: _as_json(value) for key, value in sorted(properties.items()) if value is not None}


def with_nulls(properties: Row) -> Any:
    """Like `plain`, but every key stays. The query that made the row gives it its type."""
    return {key: _as_json(value) for key, value in properties.items()}


def _as_json(value: object) -> object:
    if isinstance(value, list) and value and isinstance(value[0], DateTime):
        return list(map(_as_json, value))
    return value.to_native().isoformat(timespec="seconds") if isinstance(value, DateTime) else value
