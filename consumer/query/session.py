"""How this package reads Neo4j. Names reach Cypher only as parameters."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import neo4j
from neo4j.time import DateTime

Row = dict[str, Any]


class ReadQuery(Protocol):
    def __call__(self, query: str, /, **parameters: Any) -> list[Row]: ...


@contextmanager
def reading(driver: neo4j.Driver, database: str) -> Iterator[ReadQuery]:
    # A young graph has no FED or HAD_COLUMN yet, which Neo4j would warn about.
    with (
        driver.session(
            database=database, default_access_mode=neo4j.READ_ACCESS, notifications_min_severity="OFF"
        ) as session,
        session.begin_transaction() as transaction,
    ):
        yield lambda query, /, **parameters: [dict(row) for row in transaction.run(query, parameters)]


def plain(properties: Row) -> Row:
    """Ready for JSON: times become ISO 8601 text, and nulls go."""
    return {
        key: value.to_native().isoformat(timespec="seconds") if isinstance(value, DateTime) else value
        for key, value in sorted(properties.items())
        if value is not None
    }
