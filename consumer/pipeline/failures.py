"""Whose fault a failed transaction is."""

from collections.abc import Iterator
from contextlib import contextmanager

from neo4j import exceptions

from consumer.errors import UserError
from consumer.settings.neo4j import Neo4jSettings
from consumer.store.connection import explanation, is_outage
from consumer.store.journal import JournalRefused
from consumer.store.rebuild import RebuildUnderWay

# Neo4j calls these passing, but a write that is too large meets them every time.
_EXHAUSTION = ("OutOfMemory", "MemoryLimit", "TransactionTimedOut", "StackOverFlow")


class Neo4jUnavailable(Exception):
    """The same work can succeed later. The message is fit for the log."""


class WriteFailed(Exception):
    """Neo4j was answering, so something in the batch may be the cause."""

    @property
    def may_pass(self) -> bool:
        """Neo4j ran out of memory or time, which other work on the server can cause as well."""
        return self.__cause__ is not None and is_outage(self.__cause__)


@contextmanager
def outages(settings: Neo4jSettings, *, has_answered: bool) -> Iterator[None]:
    """Turn the driver's errors into Neo4jUnavailable, or into UserError where only other settings can help."""
    try:
        yield
    except (RebuildUnderWay, JournalRefused) as error:
        raise Neo4jUnavailable(str(error)) from None
    except (exceptions.Neo4jError, exceptions.DriverError, ValueError) as error:
        reason = explanation(error, settings)
        if reason is None:
            raise
        is_refusal = isinstance(error, exceptions.AuthError | exceptions.Forbidden) and not is_outage(error)
        # A database that was there before may be in the middle of a restore.
        is_misnamed = getattr(error, "code", None) == "Neo.ClientError.Database.DatabaseNotFound" and not has_answered
        if is_refusal or is_misnamed or "SSLCertVerificationError" in str(error):
            raise UserError(reason) from None
        raise Neo4jUnavailable(reason) from None


def blame(error: Exception, settings: Neo4jSettings) -> Exception:
    """Return what to raise for an error met under the lock: WriteFailed, unless the batch is surely innocent."""
    if isinstance(error, UserError | exceptions.Forbidden):
        return error
    if isinstance(error, exceptions.Neo4jError) and _is_full(error):
        return Neo4jUnavailable(
            "Neo4j holds as many nodes or relationships as its plan allows: "
            "run `starrocks-lineage prune`, or move to a larger plan"
        )
    if is_outage(error) and not any(word in (getattr(error, "code", None) or "") for word in _EXHAUSTION):
        return error
    failure = WriteFailed(explanation(error, settings) or f"the graph could not take it: {type(error).__name__}")
    failure.__cause__ = error
    return failure


def _is_full(error: exceptions.Neo4jError) -> bool:
    """Aura Free then refuses whatever adds to the graph, and takes other writes. No record is to blame."""
    return (error.code or "").endswith("TransactionHookFailed") and "logical size limit" in (error.message or "")
