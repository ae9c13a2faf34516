"""Transactions: a write after BEGIN waits in its connection's record, and is applied at the COMMIT.

StarRocks lets only INSERT INTO, UPDATE and DELETE into a transaction. So any other change that succeeds proves that
none is open, and that the waiting writes were committed one by one.
"""

import json
from collections.abc import Sequence

from lineage_core.graph.handlers.context import StatementContext
from lineage_core.graph.state.connections import Connections
from lineage_core.model import effects
from lineage_core.model.connection import Connection, PendingStatement
from lineage_core.model.credentials import redact
from lineage_core.model.effects import Effect, Write
from lineage_core.model.events import Status
from lineage_core.model.options import HOUR, Options
from lineage_core.syntax.script import split
from lineage_core.syntax.verbs import Verb

# Past any of these, the COMMIT is taken to have been missed, and what waits is applied.
MAX_STATEMENTS = 1000
MAX_CHARACTERS = 1_000_000
MAX_AGE = 4 * HOUR

_FIRST_VERSION = (3, 5)
_ALLOWED_INSIDE = (effects.Begin, effects.SetSetting, effects.SetDynamicOverwrite, effects.Use, effects.Unreadable)


class Transactions:
    def __init__(self, connections: Connections, options: Options) -> None:
        self._connections = connections
        self._options = options

    def begin(self, context: StatementContext) -> Status:
        connection, at = context.event.connection, context.at
        known = self._connections.opened(connection, at)
        is_enabled = self._connections.settings(connection, at)["enable_sql_transaction"]
        if self._options.starrocks_version < _FIRST_VERSION or not is_enabled or known.begun_at is not None:
            return Status.IRRELEVANT
        self._connections.put(connection, known._replace(begun_at=at.time, begun_in=context.event.place))
        return Status.APPLIED

    def is_open(self, connection: str, time: int) -> bool:
        known = self._connections.get(connection, time)
        return known is not None and known.begun_at is not None and known.begun_at <= time

    def close_before(self, found: Sequence[Effect], context: StatementContext) -> list[PendingStatement] | None:
        """What to apply if this statement ends the open transaction, and None if the transaction goes on."""
        known = self._connections.opened(context.event.connection, context.at)
        if isinstance(found[0], effects.Rollback):
            return self.close(context, commit=False)
        if _is_overdue(known, context.at.time) or not all(_may_be_inside(effect, context) for effect in found):
            return self.close(context, commit=True)
        return None

    def close(self, context: StatementContext, *, commit: bool) -> list[PendingStatement]:
        connection = context.event.connection
        known = self._connections.opened(connection, context.at)
        self._connections.put(connection, known._replace(begun_at=None, begun_in="", pending=()))
        return [statement for statement in known.pending if commit or statement.survives_rollback]

    def hold(self, found: Sequence[Effect], context: StatementContext) -> bool:
        """Keep the statement for the COMMIT if it can bear on lineage, and say whether it was kept."""
        event, statement = context.event, context.statement
        has_variables = statement.parsed_template.has_variables
        # An INSERT of constants makes no edge, and an application can put thousands in one transaction.
        writes = [effect for effect in found if isinstance(effect, Write) and (effect.reads or effect.kind != "insert")]
        writes = writes or [effect for effect in found if isinstance(effect, Write) and has_variables]
        # A variable whose assignment is itself waiting looks like a constant for now.
        if not any(write.reads or write.uses or write.problems or has_variables for write in writes):
            return False
        as_written = _redacted(statement.text) if self._options.keep_literals else None
        if as_written is not None:
            sql = as_written
        elif any(names := (statement.dbt_node, *statement.scheduled)):
            comment = {key: name for key, name in zip(("node_id", "task", "owner"), names, strict=True) if name}
            sql = f"/* {json.dumps(comment, ensure_ascii=False).replace('*/', '* /')} */ {statement.skeleton}"
        else:
            sql = statement.skeleton
        pending = PendingStatement(
            sql=sql,
            session=context.session._replace(dialect="starrocks") if as_written is None else context.session,
            time=event.time,
            logged=event.logged,
            user=event.user,
            query_id=event.query_id,
            scanned_nothing=event.scanned_nothing,
            survives_rollback=all(write.target.is_variable for write in writes),
            cost=event.cost,
        )
        known = self._connections.opened(event.connection, context.at)
        self._connections.put(event.connection, known._replace(pending=(*known.pending, pending)))
        return True


def _is_overdue(connection: Connection, time: int) -> bool:
    return (
        len(connection.pending) >= MAX_STATEMENTS
        or sum(len(statement.sql) for statement in connection.pending) >= MAX_CHARACTERS
        or time - (connection.begun_at or 0) > MAX_AGE
    )


def _may_be_inside(effect: Effect, context: StatementContext) -> bool:
    if not isinstance(effect, Write):
        return isinstance(effect, _ALLOWED_INSIDE)
    statement = context.statement
    is_plain_insert = effect.kind == "insert" and statement.verb is not Verb.INSERT_OVERWRITE
    is_dml = statement.task is None and (is_plain_insert or effect.kind in ("update", "delete"))
    return is_dml or effect.target.is_variable


def _redacted(sql: str) -> str | None:
    """Mask the credentials. Return None if more than literals and comments would go, as after an unclosed quote."""
    redacted = redact(sql)
    is_whole = redacted == sql or [raw.template for raw in split(redacted)] == [raw.template for raw in split(sql)]
    return redacted if is_whole else None
