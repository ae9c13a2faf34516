"""Whether Neo4j lets us in, is new enough, takes writes, and holds a graph that this release knows."""

import re
from collections.abc import Iterator, Sequence

import neo4j
from neo4j.exceptions import ClientError, Forbidden, Neo4jError

from consumer.doctor.findings import Finding, failed, ok, warning
from consumer.errors import UserError
from consumer.settings import Settings
from consumer.store import migrations, recorded
from consumer.store import schema as stored_format
from consumer.store.connection import connected
from consumer.text import counted

_OLDEST = (5, 23)  # the first with CALL (...) { ... }
_PRIVILEGE = re.compile(r"(GRANT|DENY) (?:IMMUTABLE )?(.+?) ON (?:HOME DATABASE|DATABASE `?(.+?)`?) TO ")
# Each right that a writer needs, with the wider one that includes it.
_NAME_RIGHTS = {
    f"CREATE NEW {name}": "NAME MANAGEMENT" for name in ("NODE LABEL", "RELATIONSHIP TYPE", "PROPERTY NAME")
}
_INDEX_RIGHTS = {"CREATE INDEX": "INDEX MANAGEMENT", "CREATE CONSTRAINT": "CONSTRAINT MANAGEMENT"}


def check(settings: Settings) -> Iterator[Finding]:
    with connected(settings) as driver, driver.session(database=settings.neo4j_database) as session:
        agent = session.run("RETURN 1").consume().server.agent
        version = stored_format.stored_version(session)
        stored_format.refuse_newer(version)
        tables = session.run("MATCH (t:Table) RETURN count(t)").single(strict=True)[0]
        held = "no lineage yet" if version is None else counted(tables, "table")
        yield ok(f"{agent} at {settings.neo4j_uri} holds {held}")
        yield from check_version(agent)
        yield from _check_writes(session, settings)
        yield from check_rights(_privileges(driver), settings, lacks_indexes=_lacks_indexes(session))
        if version is not None:
            yield from _check_format(session, version)
            yield from _check_settings(session, settings)


def check_version(agent: str) -> Iterator[Finding]:
    """Aura's `5.x-aura` and the calendar versions, such as `2025.01`, compare rightly as numbers."""
    found = re.search(r"/(\d+)\.(\d+)", agent)
    if found and (int(found[1]), int(found[2])) < _OLDEST:
        yield failed(f"{agent} lacks Cypher that the writer uses", "upgrade to Neo4j 5.26 or later")


def _check_writes(session: neo4j.Session, settings: Settings) -> Iterator[Finding]:
    try:
        with session.begin_transaction() as tx:
            tx.run("CREATE ()").consume()  # a label would outlive the rollback
            tx.rollback()
    except Neo4jError as error:
        yield failed(
            f"the user {settings.neo4j_user} cannot write to the database {settings.neo4j_database} ({error.code})",
            "make the database writable and give the user the role architect; on a cluster, use a neo4j:// URI",
        )


def check_rights(privileges: Sequence[str] | None, settings: Settings, *, lacks_indexes: bool) -> Iterator[Finding]:
    """The roles `editor` and `publisher` can write a node, yet cannot make labels or indexes."""
    if privileges is None:
        return
    held: dict[str, set[str]] = {"GRANT": set(), "DENY": set()}
    for found in filter(None, map(_PRIVILEGE.match, privileges)):
        if found[3] in (None, "*", settings.neo4j_database.lower()):
            held[found[1]].add(found[2])
    lacking = []
    for right, wider in (_NAME_RIGHTS | _INDEX_RIGHTS if lacks_indexes else _NAME_RIGHTS).items():
        names = {right, wider, "ALL DATABASE PRIVILEGES"}
        if not names & held["GRANT"] or names & held["DENY"]:
            lacking.append(right)
    if lacking:
        # A graph in use has most of its labels and property names already.
        yield (failed if lacks_indexes else warning)(
            f"the user {settings.neo4j_user} lacks the rights {', '.join(lacking)}", "give it the role architect"
        )


def _privileges(driver: neo4j.Driver) -> list[str] | None:
    """List the user's privileges. Community Edition and a server that asks for no password give None."""
    try:
        with driver.session(database="system") as session:
            return session.run("SHOW USER PRIVILEGES AS COMMANDS").value() or None
    except ClientError:
        return None


def _lacks_indexes(session: neo4j.Session) -> bool:
    try:
        return bool(stored_format.missing_schema(session))
    except Forbidden:
        return True


def _check_format(session: neo4j.Session, version: int) -> Iterator[Finding]:
    if version < stored_format.FORMAT_VERSION:
        steps = "; ".join(migrations.remaining_steps(session, version))
        yield warning(
            f"the graph is in format {version}. The first writer to start upgrades it to format "
            f"{stored_format.FORMAT_VERSION}, and will: {steps}",
            "back up Neo4j, then start `run`. Older releases cannot use the graph afterwards",
        )


def _check_settings(session: neo4j.Session, settings: Settings) -> Iterator[Finding]:
    stored = recorded.read(session)
    try:
        stored.check(settings, None, may_adopt=True)
    except UserError as error:
        yield failed(str(error), "")
    if stored.clusters and settings.default_catalog_name not in stored.clusters:
        yield warning(
            f"the graph holds {', '.join(stored.clusters)}; {settings.default_catalog_name} would be another cluster",
            "check LINEAGE_DEFAULT_CATALOG_NAME, unless the clusters are meant to share the graph",
        )
