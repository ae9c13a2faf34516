"""The stored format's version, constraints and indexes.

The public labels are in docs/graph-model.md. The private ones hold:

- LineageState: the format version and the recorded settings. Every writer locks this node first.
- LineageOffset, LineageProgress: the place in each Kafka partition, and how far behind the log the leader is.
- LineageSeen: the keys of the last million or so statements, by which a replay is recognised.
- LineageTable, LineageJob: schemas, scratch tables, and each job's own lineage and runs by day. NEEDED_BY joins the two
  where a job needs a table that no public relationship shows, as in an unused CTE. COPIED_TO joins a source to the
  tables that hold a copy of it.
- LineageVersion: the versions of a table or job before the one that its record holds.
- LineageConnection: what a client's connection carries between statements, such as its settings and open transaction.
- LineageMarker, LineageMention: facts that belong to no one table, such as a SET GLOBAL, and the tables that they name.
- LineageAnnotation: the annotations' patterns, on the node `rules`.
- LineageLiterals: for each statement, digests of what its literals have held lately.
- LineageKept: marks the tables and columns that `rebuild` left for their readers or for a user's additions, until the
  log shows them again.
- LineageJournal: the part of a very large change that is still to be applied.
- LineageReader, LineageQuery, LineageQueries, LineageQueryNote, LineagePrepared, LineageQueryOffset: query counting.
"""

from typing import Any

import neo4j

from consumer.errors import UserError

FORMAT_VERSION = 3
RESOLVER_VERSION = 1
"""Raise it with a corrected rule that stored jobs should follow. The next writer then resolves them again."""

_UNIQUE_IDS = (
    "Table",
    "Column",
    "Job",
    "LineageState",
    "LineageSeen",
    "LineageTable",
    "LineageJob",
    "LineageConnection",
    "LineageMarker",
    "LineageLiterals",
    "LineageVersion",
    "LineageJournal",
    "LineageAnnotation",
    "Reader",
    "LineageReader",
    "LineageQuery",
    "LineageQueries",
    "LineageQueryNote",
    "LineagePrepared",
)
_INDEXED = (
    ("Table", "name"),
    ("Table", "catalog", "database"),
    ("Table", "dropped_at"),
    ("Table", "kind"),
    ("Column", "name"),
    ("Column", "dropped_at"),
    ("Job", "first_seen"),
    ("Job", "retired_at"),
    ("Job", "expected_until"),
    ("Job", "name"),
    ("Job", "incomplete"),
    ("Job", "broken_at"),
    ("Job", "failing"),
    ("Job", "uses_unknown"),
    ("LineageTable", "home"),
    ("LineageTable", "expires_at"),
    ("LineageJob", "target"),
    ("LineageJob", "live_target"),
    ("LineageJob", "handle"),
    ("LineageTable", "since"),
    ("LineageJob", "since"),
    ("LineageVersion", "table"),
    ("LineageVersion", "until"),
    ("LineageMarker", "expires_at"),
    ("LineageLiterals", "expires_at"),
    ("LineageMention", "table"),
    ("Reader", "user"),
    ("Reader", "last_seen"),
    ("LineageQuery", "last_seen"),
    ("LineageQuery", "expected_until"),
    ("LineageQueryNote", "table"),
    ("LineagePrepared", "last_seen"),
)


# An upgrade raises `format_version` first, which keeps older releases out, and removes `upgraded_to` last.
VERSION_OF_STATE = """CASE WHEN state.format_version > $known THEN state.format_version
ELSE coalesce(state.upgraded_to, state.format_version) END"""


def stored_version(session: neo4j.Session | neo4j.Transaction) -> int | None:
    """Return the last format that the graph has completed, or None for an empty database."""
    query = f"MATCH (state:LineageState) RETURN max({VERSION_OF_STATE})"
    version: int | None = session.run(query, known=FORMAT_VERSION).single(strict=True)[0]
    return version


def state_value(session: neo4j.Session | neo4j.Transaction, name: str) -> Any:
    """Return one property of the state node, or None for an empty database."""
    record = session.run(f"MATCH (state:LineageState {{id: 'state'}}) RETURN state.{name}").single()
    return record and record[0]


def refuse_newer(version: int | None) -> None:
    if version is not None and version > FORMAT_VERSION:
        raise UserError(
            f"the graph is in format version {version}, and this release knows only {FORMAT_VERSION}: "
            "upgrade starrocks-lineage"
        )


def require_current(session: neo4j.Session | neo4j.Transaction) -> None:
    """Raise UserError unless the graph is in today's format or empty."""
    require_format(stored_version(session))


def require_format(version: int | None) -> None:
    refuse_newer(version)
    if version is not None and version < FORMAT_VERSION:
        raise UserError(
            f"the graph is in format version {version} and needs an upgrade to {FORMAT_VERSION}: "
            "start this release's `run`, which upgrades it, and wait until its log says that it has"
        )


def missing_schema(session: neo4j.Session) -> list[str]:
    """Return the statements that would make the constraints and indexes that the database lacks."""
    owners = dict(session.run("SHOW INDEXES YIELD name, owningConstraint").values())
    missing = []
    for name, statement in _schema().items():
        # Stopped while it makes a constraint, Neo4j can keep the constraint's index without it.
        if name in owners and owners[name] is None and statement.startswith("CREATE CONSTRAINT"):
            missing += [f"DROP INDEX {name} IF EXISTS", statement]
        elif name not in owners:
            missing.append(statement)
    return missing


def create_schema(session: neo4j.Session) -> None:
    missing = missing_schema(session)
    for statement in [statement for statement in missing if statement.startswith("DROP")]:
        session.run(statement).consume()
        missing.remove(statement)
    if missing:
        with session.begin_transaction() as tx:
            for statement in missing:
                tx.run(statement).consume()
        session.run("CALL db.awaitIndexes(300)").consume()


def _schema() -> dict[str, str]:
    statements = {}
    for label in _UNIQUE_IDS:
        name = f"lineage_{label}_id"
        statements[name] = f"CREATE CONSTRAINT {name} IF NOT EXISTS FOR (n:{label}) REQUIRE n.id IS UNIQUE"
    for label, *properties in _INDEXED:
        name, keys = "_".join(["lineage", label, *properties]), ", ".join(f"n.{key}" for key in properties)
        statements[name] = f"CREATE INDEX {name} IF NOT EXISTS FOR (n:{label}) ON ({keys})"
    name = "lineage_Table_name_text"
    statements[name] = f"CREATE TEXT INDEX {name} IF NOT EXISTS FOR (n:Table) ON (n.name)"
    for label in ("Table", "Column"):
        name = f"lineage_{label}_search"
        # Updated in the background, so that no commit waits for it.
        statements[name] = (
            f"CREATE FULLTEXT INDEX {name} IF NOT EXISTS FOR (n:{label}) ON EACH [n.name, n.comment] "
            "OPTIONS {indexConfig: {`fulltext.eventually_consistent`: true}}"
        )
    return statements
