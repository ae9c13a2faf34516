"""Asking StarRocks over the MySQL protocol, with every failure as one line that names its fix."""

import math
import ssl
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pymysql
from pymysql.constants import CR, ER
from pymysql.cursors import SSCursor

from consumer.errors import UserError
from consumer.settings.fields import password_from
from consumer.settings.starrocks import StarRocksSettings
from lineage_core.model.credentials import redact

# A cluster may cap the rows of every SELECT, and a cut reply would read as dropped columns.
_NO_ROW_LIMIT = f"SET sql_select_limit = {2**63 - 1}"
_LONGEST_QUERY_TIMEOUT = 259_200


class CatalogError(UserError):
    """A question went unanswered. The next one may fare better."""


class UnreachableError(CatalogError):
    """No connection could be made."""


class Connection:
    """Connects when first asked, and again after a failure. For one thread at a time."""

    def __init__(self, settings: StarRocksSettings) -> None:
        """Check the settings, without connecting. Raises UserError for those that can never work."""
        if not settings.starrocks_host:
            raise UserError("no StarRocks frontend is named: set LINEAGE_STARROCKS_HOST")
        self._settings = settings
        self._tls = _tls_context(settings)
        self._password()
        self._open: pymysql.Connection[SSCursor] | None = None
        self.place = f"StarRocks at {settings.starrocks_host}:{settings.starrocks_port}"

    def rows(self, query: str, *parameters: str) -> Iterator[tuple[Any, ...]]:
        """Stream the rows of a query. Read them all before the next question."""
        connection = self._open = self._open or self._connect()
        cursor = connection.cursor()
        try:
            cursor.execute(query, parameters)
            yield from cursor.fetchall_unbuffered()
        except BaseException as error:
            _abandon_reply(connection)
            self.close()
            if isinstance(error, pymysql.Error | OSError | UnicodeError):
                raise CatalogError(self._unanswered(error)) from None
            raise

    def close(self) -> None:
        connection, self._open = self._open, None
        if connection is not None:
            with suppress(pymysql.Error):
                connection.close()

    def _connect(self) -> "pymysql.Connection[SSCursor]":
        settings, seconds = self._settings, self._settings.starrocks_timeout_seconds
        try:
            connection = pymysql.connect(
                host=settings.starrocks_host,
                port=settings.starrocks_port,
                user=settings.starrocks_user,
                password=self._password(),
                ssl=self._tls,
                charset="utf8mb4",
                autocommit=None,
                init_command=_NO_ROW_LIMIT,
                cursorclass=SSCursor,
                connect_timeout=seconds,
                read_timeout=seconds,
                write_timeout=seconds,
            )
            # Otherwise StarRocks' own limit of 300 seconds would end a query that we still wait for.
            connection.query(f"SET query_timeout = {min(math.ceil(seconds) + 1, _LONGEST_QUERY_TIMEOUT)}")
            return connection
        except UserError as error:
            raise UnreachableError(str(error)) from None
        except (pymysql.Error, OSError, ValueError, struct.error) as error:  # the last two: it is no MySQL server
            raise UnreachableError(self._refused(error)) from None

    def _password(self) -> bytes:
        """Read the password for each connection, so that a rotated file counts. PyMySQL would send text as Latin-1."""
        return (password_from(self._settings.starrocks_password, self._settings.starrocks_password_file) or "").encode()

    def _refused(self, error: BaseException) -> str:
        code, reason = _parts(error)
        if code == ER.ACCESS_DENIED_ERROR:
            return (
                f"{self.place} refused the user {self._settings.starrocks_user}: "
                "check LINEAGE_STARROCKS_USER and LINEAGE_STARROCKS_PASSWORD"
            )
        if "CERTIFICATE_VERIFY_FAILED" in reason:
            if "mismatch" in reason:
                return f"the certificate of {self.place} is for another name: put that one in LINEAGE_STARROCKS_HOST"
            return f"the certificate of {self.place} is not trusted: check LINEAGE_STARROCKS_CA_FILE"
        if code == CR.CR_SSL_CONNECTION_ERROR:
            return (
                f"{self.place} does not offer TLS: set ssl_keystore_location in fe.conf, "
                "or unset LINEAGE_STARROCKS_TLS and LINEAGE_STARROCKS_CA_FILE"
            )
        return (
            f"cannot reach {self.place}: check LINEAGE_STARROCKS_HOST, "
            f"and that LINEAGE_STARROCKS_PORT is the frontend's query_port ({reason})"
        )

    def _unanswered(self, error: BaseException) -> str:
        code, reason = _parts(error)
        if code == CR.CR_SERVER_LOST and "timed out" in reason:
            return (
                f"{self.place} did not answer within {self._settings.starrocks_timeout_seconds:g} seconds: "
                "raise LINEAGE_STARROCKS_TIMEOUT_SECONDS"
            )
        if code in (CR.CR_SERVER_LOST, CR.CR_SERVER_GONE_ERROR):
            return f"the connection to {self.place} was lost"
        return f"{self.place} answered: {reason}"


def _tls_context(settings: StarRocksSettings) -> ssl.SSLContext | None:
    if not (settings.starrocks_tls or settings.starrocks_ca_file):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.starrocks_ca_file)
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise UserError(f"LINEAGE_STARROCKS_CA_FILE: cannot use {settings.starrocks_ca_file}: {reason}") from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # from Python 3.13 it rejects much of what keytool makes
    return context


def _abandon_reply(connection: Any) -> None:
    """PyMySQL would otherwise read the rest when the cursor is collected, even from a closed socket."""
    if connection._result is not None:
        connection._result.unbuffered_active = False


def _parts(error: BaseException) -> tuple[int | None, str]:
    code, message = error.args if isinstance(error, pymysql.Error) and len(error.args) == 2 else (None, error)
    return code, redact(str(message)).partition("\n")[0][:300]
