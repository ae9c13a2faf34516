"""The stored format's version, constraints and indexes."""

import neo4j

from consumer.errors import UserError

FORMAT_VERSION = 1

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
)
_INDEXED = (
    ("Table", "name"),
    ("Table", "catalog", "database"),
    ("Table", "dropped_at"),
    ("Column", "name"),
    ("Column", "dropped_at"),
    ("Job", "first_seen"),
    ("Job", "retired_at"),
    ("Job", "incomplete"),
    ("LineageTable", "home"),
    ("LineageTable", "expires_at"),
    ("LineageJob", "target"),
    ("LineageJob", "handle"),
    ("LineageMarker", "expires_at"),
    ("LineageMention", "table"),
)


def stored_version(session: neo4j.Session | neo4j.Transaction) -> int | None:
    record = session.run("MATCH (state:LineageState) RETURN max(state.format_version)").single(strict=True)
    version: int | None = record[0]
    return version


def refuse_newer(version: int | None) -> None:
    if version is not None and version > FORMAT_VERSION:
        raise UserError(
            f"the graph is in format version {version}, and this release knows only {FORMAT_VERSION}: "
            "upgrade starrocks-lineage"
        )


def require_current(session: neo4j.Session | neo4j.Transaction) -> None:
    """For readers. An empty database passes."""
    require_format(stored_version(session))


def require_format(version: int | None) -> None:
    refuse_newer(version)
    if version is not None and version < FORMAT_VERSION:
        raise UserError(
            f"the graph is in format version {version} and needs an upgrade to {FORMAT_VERSION}: "
            "start `starrocks-lineage run` of this release, which upgrades it"
        )


def create_schema(session: neo4j.Session) -> None:
    owners = dict(session.run("SHOW INDEXES YIELD name, owningConstraint").values())
    missing = []
    for name, statement in _schema().items():
        # Stopped while it makes a constraint, Neo4j can keep the constraint's index without it.
        if name in owners and owners[name] is None and statement.startswith("CREATE CONSTRAINT"):
            session.run(f"DROP INDEX {name} IF EXISTS").consume()
            del owners[name]
        if name not in owners:
            missing.append(statement)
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
    return statements
