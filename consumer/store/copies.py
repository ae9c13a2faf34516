"""Which tables hold copies of which: the index from a source to the records that list it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

import neo4j

from consumer.store.paging import pages
from consumer.store.schema import state_value
from lineage_core.model.contents import SAME
from lineage_core.model.lineage import UNKNOWN
from lineage_core.model.records import Table

_ROWS = 1000
_HOLDERS = """
UNWIND $rows AS row MATCH (:LineageTable {id: row[0]})-[copied:COPIED_TO]->(holder)
WHERE $unknown IN row[1] OR any(name IN copied.columns WHERE name IN row[1] OR name IN [$unknown, $same])
RETURN collect(DISTINCT holder.id)"""


def copied_columns(table: Table | None) -> dict[str, list[str]]:
    """List, by source, the columns of other tables that this one has or had a copy of."""
    found = defaultdict(set)
    for copy in table.copies.values() if table else ():
        found[copy.source].update([flow.source for flow in copy.flows])
    return {source: sorted(names) for source, names in found.items() if table and source != table.key}


def holders(tx: neo4j.Session | neo4j.Transaction, columns: Mapping[str, Collection[str]]) -> Iterator[str]:
    """Yield the tables that may have a copy of any of these columns, which are listed by table."""
    for page in pages([[table, list(names)] for table, names in columns.items()], _ROWS):
        yield from tx.run(_HOLDERS, rows=page, unknown=UNKNOWN, same=SAME).single(strict=True)[0]


def known_since(tx: neo4j.Transaction) -> int | None:
    """Return the time of the upgrade, if the graph is older than its record of copies."""
    since: int | None = state_value(tx, "copies_since")
    return since
