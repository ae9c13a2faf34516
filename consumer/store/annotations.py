"""Annotations in Neo4j: the rules, which answers use, and the nodes and relationships that show them to Cypher.

Every node here has the label LineageAnnotation, so that a user's own Owner and Tag nodes are left alone.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import neo4j

from consumer.annotations.matching import Annotations
from consumer.annotations.patterns import Patterns
from consumer.annotations.rules import Rules
from consumer.store import recorded
from consumer.store.paging import pages, run_batched

Reader = neo4j.Session | neo4j.Transaction

_PUT_RULES = "MERGE (n:LineageAnnotation {id: 'rules'}) SET n.rules = $rules"
_RULES = "MATCH (n:LineageAnnotation {id: 'rules'}) RETURN n.rules"
_DBT_TARGETS = """UNWIND $nodes AS node MATCH (j:Job {name: node})-[:WRITES]->(t:Table) WHERE t.dropped_at IS NULL
    RETURN node, collect(DISTINCT t.id)"""

# Each look-up finds too much, from an index, and Python decides. A row is a start of the id, and a text in it.
_TABLES = "UNWIND $rows AS row MATCH (t:Table) WHERE t.id {} row[0] AND t.id CONTAINS row[1] RETURN t.id, t.dropped_at"
_OWNER = "MATCH (t:Table)-[:HAS_COLUMN|HAD_COLUMN]->(c) RETURN c.id, t.id, c.name, coalesce(c.dropped_at, t.dropped_at)"
_COLUMNS = f"UNWIND $rows AS row MATCH (c:Column) WHERE c.id {{}} row[0] AND c.id CONTAINS row[1] WITH c {_OWNER}"
_COLUMNS_NAMED = f"""UNWIND $rows AS row MATCH (c:Column) USING INDEX c:Column(name)
    WHERE c.name = row[1] AND c.id STARTS WITH row[0] WITH c {_OWNER}"""
_COLUMNS_OF = "UNWIND $ids AS id MATCH (t:Table {id: id})-[:HAS_COLUMN|HAD_COLUMN]->(c) RETURN t.id, c.name"

_PUT_NODES = "UNWIND $rows AS row MERGE (n:LineageAnnotation {{id: row.id}}) SET n:{label}, n += row"
_DELETE_NODES = "MATCH (n:LineageAnnotation) WHERE n.id <> 'rules' AND NOT n.id IN $ids DETACH DELETE n"


class FoundColumn(NamedTuple):
    id: str
    table: str
    name: str
    is_dropped: bool


class _Link(NamedTuple):
    """A relationship between the annotation `a` and the node `b`."""

    pattern: str
    label: str

    def read(self) -> str:
        return f"MATCH (a:LineageAnnotation) MATCH {self.pattern} WHERE b:{self.label} RETURN a.id, b.id"

    def change(self, verb: str, then: str = "") -> str:
        ends = f"MATCH (a:LineageAnnotation {{id: row[0]}}) MATCH (b:{self.label} {{id: row[1]}})"
        return f"UNWIND $rows AS row {ends} WITH a, b SKIP 0 {verb} {self.pattern} {then}"


_OWNS_TABLE = _Link("(a)-[r:OWNS]->(b)", "Table")
_OWNS_EXPOSURE = _Link("(a)-[r:OWNS]->(b)", "LineageAnnotation")
_EXPOSED_IN = _Link("(a)<-[r:EXPOSED_IN]-(b)", "Table")
_TABLE_TAGGED = _Link("(a)<-[r:TAGGED]-(b)", "Table")
_COLUMN_TAGGED = _Link("(a)<-[r:TAGGED]-(b)", "Column")


def replace(session: neo4j.Session, rules: Rules) -> None:
    """Put these rules in place of all others, in one transaction. `link` then brings the relationships up to date."""
    _write(session, _PUT_RULES, rules=rules.model_dump_json(exclude_defaults=True))


def load(reader: Reader) -> Annotations:
    record = reader.run(_RULES).single()
    return bound(reader, Rules.model_validate_json(record[0]) if record else Rules())


def bound(reader: Reader, rules: Rules) -> Annotations:
    """Apply rules, stored or not, to this graph."""
    if rules == Rules():
        return Annotations(rules, ())
    targets = dict(reader.run(_DBT_TARGETS, nodes=list(rules.dbt_nodes)).values()) if rules.dbt_nodes else {}
    return Annotations(rules.bound(targets), recorded.catalog_names(reader))


def tables_matching(reader: Reader, patterns: Patterns) -> dict[str, bool]:
    """Find the tables that the patterns match, and whether each has been dropped."""
    exact, wild = _narrowing(patterns)
    rows = [*run_batched(reader, _TABLES.format("="), exact), *run_batched(reader, _TABLES.format("STARTS WITH"), wild)]
    return {table: dropped_at is not None for table, dropped_at in rows if table in patterns}


def columns_matching(reader: Reader, patterns: Patterns) -> set[FoundColumn]:
    exact, wild = _narrowing(patterns, without_named=True)
    named = [
        [prefix, name]
        for pattern in patterns.all
        if "*" in pattern.rest and (name := _column_name(pattern.rest))
        for prefix in pattern.prefixes(patterns.catalogs)
    ]
    lookups = ((_COLUMNS.format("="), exact), (_COLUMNS.format("STARTS WITH"), wild), (_COLUMNS_NAMED, named))
    rows = (row for query, keys in lookups for row in run_batched(reader, query, keys))
    return {FoundColumn(key, table, name, gone is not None) for key, table, name, gone in rows if key in patterns}


def columns_of(reader: Reader, tables: Iterable[str]) -> list[tuple[str, str]]:
    """List each table with the name of each column that it has or had."""
    return [(table, name) for table, name in reader.run(_COLUMNS_OF, ids=list(tables))]


def refresh(driver: neo4j.Driver, database: str) -> None:
    """Annotate the tables and columns that are new. Call it after writing the graph."""
    with driver.session(database=database, notifications_min_severity="OFF") as session:
        link(session)


def link(session: neo4j.Session) -> Annotations:
    """Bring the nodes and relationships into line with the rules. Safe to repeat, and beside a writer."""
    if session.run(_RULES).single() is None:
        return Annotations(Rules(), ())
    annotations = load(session)
    nodes, links = _nodes(annotations.rules), _links(session, annotations)
    for label, rows in nodes.items():
        _write(session, _PUT_NODES.format(label=label), rows=rows)
    for sort, wanted in links.items():
        present = {(one, other) for one, other in session.run(sort.read())}
        for page in pages(sorted(present - wanted)):
            _write(session, sort.change("MATCH", "DELETE r"), rows=page)
        for page in pages(sorted(wanted - present)):
            _write(session, sort.change("MERGE"), rows=page)
    _write(session, _DELETE_NODES, ids=[row["id"] for rows in nodes.values() for row in rows])
    return annotations


def _nodes(rules: Rules) -> dict[str, list[dict[str, Any]]]:
    lists = (*rules.owners.values(), *rules.account_owners.values(), *(one.owners for one in rules.exposures.values()))
    accounts = sorted(rules.account_owners.items())
    return {
        "Owner": [
            {"id": f"owner:{name}", "name": name, "accounts": [user for user, names in accounts if name in names]}
            for name in sorted({name for names in lists for name in names})
        ],
        "Tag": [{"id": f"tag:{name}", "name": name, "clear_in": tag.clear_in} for name, tag in rules.tags.items()],
        "Exposure": [
            {"id": key, "name": one.name, "type": one.type, "url": one.url} for key, one in rules.exposures.items()
        ],
    }


def _links(session: neo4j.Session, annotations: Annotations) -> dict[_Link, set[tuple[str, str]]]:
    def live(patterns: Patterns) -> list[str]:
        return [table for table, is_dropped in tables_matching(session, patterns).items() if not is_dropped]

    tags, exposures = annotations.tags.items(), annotations.rules.exposures.items()
    return {
        _OWNS_TABLE: {(f"owner:{name}", key) for key in live(annotations.owned) for name in annotations.owners_of(key)},
        _OWNS_EXPOSURE: {(f"owner:{name}", key) for key, exposure in exposures for name in exposure.owners},
        _EXPOSED_IN: {(one, key) for key in live(annotations.exposed) for one in annotations.exposures_of([key])},
        _TABLE_TAGGED: {(f"tag:{name}", key) for name, tag in tags for key in live(tag.tables)},
        _COLUMN_TAGGED: {
            (f"tag:{name}", column.id)
            for name, tag in tags
            for column in columns_matching(session, tag.columns)
            if not column.is_dropped
        },
    }


def _narrowing(patterns: Patterns, *, without_named: bool = False) -> tuple[list[list[str]], list[list[str]]]:
    """Make the rows of the look-ups by whole id and by its start."""
    exact: list[list[str]] = []
    wild: list[list[str]] = []
    for pattern in patterns.all:
        is_wild = "*" in pattern.rest
        if not (is_wild and without_named and _column_name(pattern.rest)):
            longest = max(pattern.rest.split("*"), key=len)
            (wild if is_wild else exact).extend([start, longest] for start in pattern.prefixes(patterns.catalogs))
    return exact, wild


def _column_name(pattern: str) -> str | None:
    name = pattern.rpartition(".")[2]
    return None if "*" in name or "`" in name else name


def _write(session: neo4j.Session, query: str, **parameters: Any) -> None:
    session.execute_write(lambda tx: tx.run(query, parameters).consume())
