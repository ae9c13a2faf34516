"""Reaching Neo4j, and telling an outage from a mistake."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import neo4j
from neo4j import exceptions

from consumer.errors import UserError
from consumer.settings.fields import password_from
from consumer.settings.neo4j import Neo4jSettings
from lineage_core.model.credentials import redact

_CONNECT_SECONDS = 5
_PASSING_CODES = (
    "Neo.ClientError.Transaction.LockClientStopped",
    "Neo.ClientError.Transaction.Terminated",
    "Neo.ClientError.Transaction.TransactionTimedOut",
)


def connect(settings: Neo4jSettings) -> neo4j.Driver:
    """Make a driver, which opens no connection yet."""
    uri = settings.neo4j_uri
    if "@" in uri:
        raise UserError("LINEAGE_NEO4J_URI holds a user or password: use LINEAGE_NEO4J_USER and LINEAGE_NEO4J_PASSWORD")
    password = password_from(settings.neo4j_password, settings.neo4j_password_file)
    try:
        if not uri.startswith(("bolt", "neo4j")):
            raise ValueError
        tls: dict[str, Any] = {}
        if settings.neo4j_ca_file is not None:
            if not settings.neo4j_ca_file.is_file():
                raise UserError(f"LINEAGE_NEO4J_CA_FILE: there is no file {settings.neo4j_ca_file}")
            # The driver takes certificates only with a scheme that says nothing about TLS.
            parts = urlsplit(uri)
            uri = parts._replace(scheme=parts.scheme.partition("+")[0]).geturl()
            tls = {"encrypted": True, "trusted_certificates": neo4j.TrustCustomCAs(str(settings.neo4j_ca_file))}
        return neo4j.GraphDatabase.driver(
            uri,
            auth=None if password is None else (settings.neo4j_user, password),
            connection_timeout=_CONNECT_SECONDS,
            notifications_min_severity=neo4j.NotificationMinimumSeverity.OFF,
            telemetry_disabled=True,
            **tls,
        )
    except (exceptions.ConfigurationError, ValueError):
        raise UserError(f"LINEAGE_NEO4J_URI should look like bolt://host:7687, not {redact(uri)}") from None


def is_outage(error: BaseException) -> bool:
    """Whether the same work can succeed later. After a lost connection it may even have been committed."""
    if isinstance(error, exceptions.Neo4jError):
        return error.is_retryable() or (error.code or "").startswith(_PASSING_CODES)
    return isinstance(error, exceptions.DriverError) and (
        error.is_retryable() or isinstance(error, exceptions.IncompleteCommit | exceptions.ConnectionPoolError)
    )


@contextmanager
def connected(settings: Neo4jSettings) -> Iterator[neo4j.Driver]:
    """Give a command its driver. The driver's errors become UserError."""
    with explained(settings), connect(settings) as driver:
        yield driver


@contextmanager
def explained(settings: Neo4jSettings) -> Iterator[None]:
    """Turn the driver's errors into UserError."""
    try:
        yield
    except Exception as error:
        if (words := explanation(error, settings)) is None:
            raise
        raise UserError(words) from None


def explanation(error: Exception, settings: Neo4jSettings) -> str | None:
    """Word one of the driver's errors as one line that names the fix. Any other error gives None."""
    place, user, database = f"Neo4j at {redact(settings.neo4j_uri)}", settings.neo4j_user, settings.neo4j_database
    match error:
        case exceptions.AuthError():
            advice = f"check LINEAGE_NEO4J_USER and LINEAGE_NEO4J_PASSWORD{_aura_hint(settings, user)}"
            return f"{place} refused the user {user}: {advice}"
        case exceptions.Neo4jError(code="Neo.ClientError.Database.DatabaseNotFound"):
            return f"{place} has no database {database}: check LINEAGE_NEO4J_DATABASE{_aura_hint(settings, database)}"
        case exceptions.Neo4jError():
            return f"{place} answered {refusal(error)}"
        case exceptions.DriverError() if "SSLCertVerificationError" in str(error):
            return f"the certificate of {place} is not trusted: check LINEAGE_NEO4J_CA_FILE"
        case exceptions.DriverError():
            return f"cannot reach {place}: check LINEAGE_NEO4J_URI ({_first_line(str(error))})"
        case ValueError() if "resolve address" in str(error):
            return f"cannot reach {place}: its host name is unknown; check LINEAGE_NEO4J_URI"
    return None


def refusal(error: exceptions.Neo4jError) -> str:
    """Return the code and the start of Neo4j's own message."""
    return f"{error.code}: {_first_line(error.message or '')}"


def _aura_hint(settings: Neo4jSettings, refused: str) -> str:
    instance, _, domain = (urlsplit(settings.neo4j_uri).hostname or "").partition(".")
    is_likely = domain == "databases.neo4j.io" and refused != instance
    return f". A new Aura instance names its user and its database after its id, {instance}" if is_likely else ""


def _first_line(message: str) -> str:
    return redact(message).partition("\n")[0][:300].rstrip(":")
