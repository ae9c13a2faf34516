"""From an event's text to its statements, allowing for what the audit log does to SQL."""

from typing import NamedTuple

from lineage_core.model.events import Event
from lineage_core.model.problems import Code, Problem
from lineage_core.syntax.statement import Statement, StatementParser


class ParsedEvent(NamedTuple):
    statements: list[Statement]
    problem: Problem | None = None


def read(event: Event, parser: StatementParser, dialect: str = "starrocks") -> ParsedEvent:
    if event.logged and not event.cut and _is_withheld(event.sql):
        message = "the record holds no SQL: see enable_audit_sql and enable_sql_desensitize_in_log in fe.conf"
        return ParsedEvent([], Problem(Code.SQL_WITHHELD, message))
    statements = parser.read(event.sql, succeeded=event.logged, dialect=dialect)
    if event.cut:
        # Even if it parses, its last name may have lost letters and its last source may be gone.
        whole = [statement for statement in statements if statement.terminated]
        return ParsedEvent(
            whole, Problem(Code.TRUNCATED, "the record is cut off, so its last statement was not applied")
        )
    return ParsedEvent(statements)


def without_stray_quote(event: Event) -> str | None:
    """After a literal that ends in a backslash, StarRocks can add a quote to the end of the text it logs."""
    sql = event.sql.rstrip()
    return sql[:-1] if event.logged and not event.cut and sql.endswith(("'", '"')) and "\\" in sql else None


def _is_withheld(sql: str) -> bool:
    start = sql[:80].strip().lower()
    return (start in ("", "?") and len(sql) <= 80) or start.startswith("this is a desensitized")
