"""From an event's text to its statements, allowing for what the audit log does to SQL."""

from lineage_core.model.events import Event
from lineage_core.model.problems import CUT_RECORD, Code, Problem
from lineage_core.model.record import Record
from lineage_core.syntax import damage
from lineage_core.syntax.damage import Erasure
from lineage_core.syntax.statement import Statement, StatementParser

_HIDDEN = Problem(
    Code.SQL_WITHHELD, "the record holds no SQL: see enable_audit_sql and enable_sql_desensitize_in_log in fe.conf"
)
EMPTY_SQL = Problem(
    Code.SQL_WITHHELD,
    "the record's SQL is empty: StarRocks logs DDL, CTAS and UPDATE that way when they share a request with other "
    "statements, or when enable_sql_desensitize_in_log is on. Send one statement in each request",
)
_LOST_TEXT = Problem(
    Code.TRUNCATED,
    "StarRocks damages the text that it logs after a string that ends in a backslash, and this record shows the "
    "signs, so its last statement was not applied. Write the backslash as char(92)",
)
_ERASED = "StarRocks took a comparison with a word such as password for a credential, and may have erased SQL after it"
_ERASURES = {
    Erasure.IN_A_CONDITION: Problem(Code.SQL_WITHHELD, f"{_ERASED}, so some sources may be missing"),
    Erasure.ANYWHERE: Problem(Code.SQL_WITHHELD, f"{_ERASED}, so the statement was not applied"),
}
_OVERWRITE = Problem(
    Code.SQL_WITHHELD,
    "StarRocks logged an INSERT OVERWRITE as an INSERT INTO, and does not show whether it was of the whole table, "
    "so the table's older edges stay: see enable_sql_desensitize_in_log in fe.conf",
)


class ParsedEvent(Record):
    statements: list[Statement]
    problem: Problem | None = None


def read(event: Event, parser: StatementParser, dialect: str = "starrocks") -> ParsedEvent:
    """`dialect` is the connection's when the event began."""
    sql = event.sql
    if not event.logged:
        return ParsedEvent(parser.read(sql, succeeded=False, dialect=dialect))
    if not event.cut and (withheld := _withheld(sql)):
        return ParsedEvent([], withheld)
    problem = None
    if event.source != "MV" and (overwrite := damage.printed_overwrite(sql)):
        sql, problem = overwrite[0], None if overwrite[1] else _OVERWRITE
    statements = parser.read(sql, succeeded=True, dialect=dialect)
    if event.source == "TASK" and statements and statements[0].terminated:
        # A task keeps the rest of the batch that submitted it, and logs all of it, but runs only this.
        statements = statements[:1]
    elif event.cut or damage.has_lost_text(sql):
        # Even if it parses, its last name may have lost letters and its last source may be gone.
        statements = [statement for statement in statements if statement.terminated]
        problem = CUT_RECORD if event.cut else _LOST_TEXT
    elif statements and statements[-1].is_malformed and (repaired := damage.without_stray_quote(sql)):
        again = parser.read(repaired, succeeded=True, dialect=dialect)
        statements = again if again and not again[-1].is_malformed else statements
    return _allowing_for_erasures(statements, problem) if "***" in sql else ParsedEvent(statements, problem)


def _allowing_for_erasures(statements: list[Statement], problem: Problem | None) -> ParsedEvent:
    for place, statement in enumerate(statements):
        erasure = damage.erasure(statement.text) if statement.skeleton else Erasure.NONE
        if erasure is Erasure.ANYWHERE:
            statements[place] = statement.unreadable(_ERASURES[erasure])
        elif erasure is Erasure.IN_A_CONDITION:
            statement.dynamic_overwrite = True  # an overwrite must not retire the sources that were erased
            problem = problem or _ERASURES[erasure]
    return ParsedEvent(statements, problem)


def _withheld(sql: str) -> Problem | None:
    start = sql[:80].strip().lower()
    if start.startswith("this is a desensitized") or (start == "?" and len(sql) <= 80):
        return _HIDDEN
    return EMPTY_SQL if not start and len(sql) <= 80 else None
