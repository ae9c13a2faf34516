"""Whether Neo4j lets us in, is new enough, takes writes, and holds a graph that this release knows."""

import re
from collections.abc import Iterator

import neo4j
from neo4j.exceptions import Neo4jError

from consumer.doctor.findings import Finding, failed, ok
from consumer.settings.neo4j import Neo4jSettings
from consumer.store import schema as stored_format
from consumer.store.connection import connect, explained
from consumer.text import counted

_OLDEST = (5, 23)  # the first with CALL (...) { ... }


def check(settings: Neo4jSettings) -> Iterator[Finding]:
    with explained(settings), connect(settings) as driver, driver.session(database=settings.neo4j_database) as session:
        agent = session.run("RETURN 1").consume().server.agent
        version = stored_format.stored_version(session)
        stored_format.refuse_newer(version)
        tables = session.run("MATCH (t:Table) RETURN count(t)").single(strict=True)[0]
        held = "no lineage yet" if version is None else counted(tables, "table")
        yield ok(f"{agent} at {settings.neo4j_uri} holds {held}")
        yield from check_version(agent)
        yield from _check_writes(session, settings)


def check_version(agent: str) -> Iterator[Finding]:
    """Aura's `5.x-aura` and the calendar versions, such as `2025.01`, compare rightly as numbers."""
    found = re.search(r"/(\d+)\.(\d+)", agent)
    if found and (int(found[1]), int(found[2])) < _OLDEST:
        yield failed(f"{agent} lacks Cypher that the writer uses", "upgrade to Neo4j 5.26 or later")


def _check_writes(session: neo4j.Session, settings: Neo4jSettings) -> Iterator[Finding]:
    try:
        with session.begin_transaction() as tx:
            tx.run("CREATE ()").consume()  # a label would outlive the rollback
            tx.rollback()
    except Neo4jError as error:
        yield failed(
            f"the user {settings.neo4j_user} cannot write to the database {settings.neo4j_database} ({error.code})",
            "make the database writable and give the user write and schema rights; on a cluster, use a neo4j:// URI",
        )
